//! Trying a take-over on a copy of ZooKeeper's state, for `niddy check`.

use std::sync::Arc;

use niddy_config::Sources;
use niddy_records::ApplicationId;
use niddy_service::{Records, Service, Stored};
use niddy_yarn_protocol::token::Key;

use crate::clock::wall_time;
use crate::site::{Options, Site, ZooKeeper};
use crate::{as_served, label_files, renewer, state};

/// What would become of the jobs if this configuration's server became active now.
pub struct TakeOver {
    /// Those that have not ended.
    pub jobs: Vec<Job>,
    /// The records that it would set aside, each with what is wrong.
    pub damage: Vec<String>,
}

/// A job that has not ended.
pub struct Job {
    /// Its id.
    pub id: ApplicationId,
    /// Its owner.
    pub user: String,
    /// Its queue after the take-over.
    pub queue: String,
    /// Why it would not carry on as it is. There is none if it would.
    pub problems: Vec<String>,
}

/// Reads the state in ZooKeeper. It writes nothing, and stands in no election.
pub fn try_take_over(sources: Sources) -> Result<TakeOver, String> {
    let (site, _) = Site::load(as_served(sources)).0.ok_or("the configuration cannot be served")?;
    let (options, now) = (site.options(), wall_time());
    let settings =
        options.zookeeper.as_ref().ok_or("the configuration keeps no state in ZooKeeper")?;
    let config = site.config();
    let stored = Stored::read_in_hadoop_layout(
        read(&options, settings)?,
        settings.layout,
        (&config, &options.service),
        now,
    )?;
    let (live, damage) = (stored.live(), stored.damage.clone());
    let (service, _) =
        Service::start(stored, (config, Arc::clone(&options.service)), false, now, Key::random)?;
    let tokens =
        if options.security.kerberos.is_some() { service.job_tokens() } else { Vec::new() };
    let tokens = std::collections::HashMap::<_, _>::from_iter(
        tokens.into_iter().map(|it| (it.id, it.tokens)),
    );
    let job = |(id, has_reservation): (ApplicationId, bool)| {
        let report = service
            .core()
            .application(id)
            .unwrap_or_else(|| niddy_records::ApplicationReport::new(id));
        let ended = service.ends_with(id);
        let reservation =
            has_reservation.then(|| "it would run without its advance reservation".to_owned());
        let kinds = tokens
            .get(&id)
            .into_iter()
            .flatten()
            .filter(|token| renewer::only_hadoop_renews(token));
        let unrenewed = kinds.map(|token| format!("its {} token would not be renewed", token.kind));
        let problems = ended.into_iter().chain(reservation).chain(unrenewed).collect();
        Job { id, user: report.user, queue: report.queue, problems }
    };
    Ok(TakeOver { jobs: live.into_iter().map(job).collect(), damage })
}

fn read(options: &Options, settings: &ZooKeeper) -> Result<Records, String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let mut records = runtime.map_err(|why| why.to_string())?.block_on(async {
        let session = state::connect(options).await?;
        let records = niddy_zookeeper::read_only(&session, &settings.store).await;
        session.close().await;
        records
    })?;
    if let Some(folder) = &settings.labels {
        records.extend(
            label_files::read(folder).map_err(|why| format!("{}: {why}", folder.display()))?,
        );
    }
    Ok(records)
}
