//! `niddy explain`.

mod fetch;
mod plain;

use std::io;
use std::path::PathBuf;

use niddy_advice::{Answer, Listing, Progress, RebuiltCluster};
use niddy_config::{Loaded, Rules, Severity, Sources};
use niddy_simulator::Options;
use niddy_workload::Snapshot;

use self::fetch::Server;
use crate::arguments::{self, Explain};
use crate::diagnostics::{self, Excerpts};
use crate::inputs::{self, Invalid};
use crate::{Outcome, example, terminal};

enum Reply {
    One(Box<Answer>),
    All(Listing),
}

pub(crate) fn run(arguments: &Explain) -> io::Result<Outcome> {
    let (app, config) = split(&arguments.names);
    let is_live = arguments.server.is_some() || arguments.snapshot.is_some();
    let is_example = !is_live && arguments.jobs.workload.is_empty();
    if is_example && !config.is_empty() {
        arguments::lacks("explain", "say where the jobs are: --workload, --server or --snapshot");
    }
    let base = if is_example { example::sources() } else { Sources::new() };
    let files = arguments.common.files(base.clone(), config);
    let sources = arguments.common.sources(base, config);
    // A running cluster shows its own queues.
    let sources = (!is_live || !config.is_empty()).then_some(sources);
    let loaded = sources.clone().unwrap_or_default().load();
    if sources.is_some() {
        diagnostics::print(loaded.diagnostics(), Excerpts::ErrorsOnly);
    }
    let reply = match sources {
        Some(sources) if !is_live => {
            of_replay(arguments, app.as_deref(), [&files, &sources], &loaded)
        }
        _ if loaded.config().is_none() => Err(Invalid::default()),
        sources => of_running_cluster(arguments, app.as_deref(), sources),
    };
    match (reply, arguments.common.json) {
        (Err(invalid), _) => return invalid.report(&loaded, &arguments.common),
        (Ok(Reply::One(answer)), true) => terminal::print_json(&answer),
        (Ok(Reply::One(answer)), false) => terminal::print(|out| plain::write_answer(out, &answer)),
        (Ok(Reply::All(listing)), true) => terminal::print_json(&listing),
        (Ok(Reply::All(listing)), false) => {
            terminal::print(|out| plain::write_listing(out, &listing))
        }
    }?;
    Ok(Outcome::Done)
}

/// The first name is the application's, unless it is or looks like a configuration.
fn split(names: &[PathBuf]) -> (Option<String>, &[PathBuf]) {
    let is_config = |name: &PathBuf| {
        let is_folder_of_xml = || {
            let mut files = name.read_dir().into_iter().flatten().flatten();
            files.any(|file| file.path().extension().is_some_and(|it| it == "xml"))
        };
        name.as_os_str() == "-"
            || name.metadata().is_ok_and(|it| !it.is_dir())
            || name.extension().is_some_and(|it| it == "xml")
            || is_folder_of_xml()
    };
    match names {
        [first, rest @ ..] if !is_config(first) => (Some(first.to_string_lossy().into()), rest),
        _ => (None, names),
    }
}

fn of_replay(
    arguments: &Explain,
    app: Option<&str>,
    [files, sources]: [&Sources; 2],
    loaded: &Loaded,
) -> Result<Reply, Invalid> {
    let options = Options { until_ms: arguments.at, ..Options::default() };
    let replay =
        inputs::replay("explain", (&arguments.jobs, &arguments.common), options, (files, loaded))?;
    let bar = terminal::Bar::new();
    let progress: Progress = &|words, part| bar.show(words, part);
    Ok(match app {
        Some(app) => Reply::One(
            niddy_advice::explain_replay(app, &replay, (sources, loaded), progress)?.into(),
        ),
        None => Reply::All(niddy_advice::list_replay(&replay, loaded, progress)?),
    })
}

fn of_running_cluster(
    arguments: &Explain,
    app: Option<&str>,
    mut sources: Option<Sources>,
) -> Result<Reply, Invalid> {
    let (mut overrides, encoding) = (arguments.common.set.clone(), arguments.common.encoding());
    let snapshot = match (&arguments.snapshot, &arguments.server) {
        (Some(folder), _) => Snapshot::read(folder, encoding)?,
        (None, address) => {
            let server = Server::at(address.as_deref().unwrap_or_default())?;
            let as_it_is = app.filter(|_| sources.is_none() && overrides.is_empty());
            if let Some(answer) = as_it_is.and_then(|app| server.own_answer(app)) {
                return Ok(Reply::One(answer.into()));
            }
            let snapshot = server.snapshot(app, encoding)?;
            let is_chosen = overrides.iter().any(|(key, _)| key.trim() == Rules::KEY);
            if let Some(rules) = server.own_rules().filter(|_| !is_chosen) {
                sources = sources.map(|sources| sources.with_override(Rules::KEY, &rules));
                overrides.push((Rules::KEY.to_owned(), rules));
            }
            snapshot
        }
    };
    let cluster = match sources {
        Some(sources) => {
            let shown = snapshot.hadoop_version.as_ref().and_then(|version| version.parse().ok());
            let (known, release) = (sources.load(), arguments.common.hadoop.or(shown));
            let cluster = RebuiltCluster::new(
                &snapshot,
                release.into_iter().fold(sources, Sources::with_release),
            )?;
            let mut further = cluster.loaded().diagnostics().to_vec();
            further.retain(|it| {
                it.severity() == Severity::Warning && !known.diagnostics().contains(it)
            });
            diagnostics::print(&further, Excerpts::ErrorsOnly);
            cluster
        }
        None => RebuiltCluster::as_shown(&snapshot, &overrides)?,
    };
    if cluster.loaded().config().is_none() {
        return Err(Invalid(diagnostics::errors(cluster.loaded().diagnostics())));
    }
    let bar = terminal::Bar::new();
    Ok(match app {
        Some(app) => Reply::One(cluster.explain(app, &|words, part| bar.show(words, part))?.into()),
        None => Reply::All(cluster.list()?),
    })
}
