//! Reading files again. As in Hadoop's `AdminService`, each refresh puts in force only what it is
//! named for, and a mistake in another's file does not stop it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use niddy_config::Scheduler;
use niddy_rm_core::{Acl, Config};
use niddy_service::{Refusal, Service};
use niddy_yarn_protocol::admin::{RefreshNodes, manner};

use crate::link::Link;
use crate::site::{self, Reading, Site};

/// How often Fair's allocation file is looked at, and how long it must have been left alone.
const LOOK_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) enum Refresh {
    /// The queues, and every setting that has no file of its own.
    Queues,
    /// The Fair Scheduler's own settings.
    Allocations,
    Nodes(RefreshNodes),
    NodeSizes,
    Admins,
    MaxPriority,
    ProxyUsers,
    ServiceAcls,
    Groups,
}

impl Link {
    /// Carries out a refresh, or changes nothing.
    pub(crate) async fn refresh(&self, refresh: Refresh) -> Result<(), Refusal> {
        let link = self.clone();
        self.look_up(move |site| site.one_at_a_time(|| link.refresh_now(refresh))).await?
    }

    /// It blocks.
    fn refresh_now(&self, refresh: Refresh) -> Result<(), Refusal> {
        let site = self.site();
        let mut reading = site.reading();
        let (config, settings) =
            (Config::clone(&reading.config), reading.config.settings().clone());
        match refresh {
            Refresh::Queues => {
                reading = Reading { service_acls: reading.service_acls, ..site.read_again()? };
                site.forget_lookups();
            }
            Refresh::Allocations => {
                let Reading { loaded, config: new, .. } = site.read_again()?;
                let mut new = Config::new(new.policy().clone()).with_settings(settings);
                if let Some(preemption) = config.preemption() {
                    new = new.with_preemption(preemption.clone());
                }
                (reading.loaded, reading.config) = (loaded, Arc::new(new));
            }
            Refresh::Nodes(request) => return self.refresh_nodes(&request),
            Refresh::NodeSizes => {
                let sizes = site.node_sizes()?;
                return self.call(|it| it.set_node_sizes(&sizes)).ok_or(Refusal::NotActive)?;
            }
            Refresh::Admins => {
                let admins = site.read_site()?.value("yarn.admin.acl");
                let admins = admins.as_deref().map_or_else(Acl::everyone, Acl::parse);
                reading.config = Arc::new(config.with_settings(settings.with_admins(admins)));
            }
            Refresh::MaxPriority => {
                let most = site::checked(site.read_site()?.read(site::max_priority))?;
                reading.config = Arc::new(config.with_settings(settings.with_max_priority(most)));
            }
            Refresh::ProxyUsers => {
                let lists = site::checked(site.read_site()?.read(site::ProxyUsers::read))?;
                site.put_in_force(Reading { proxy_users: Arc::new(lists), ..reading });
                return Ok(());
            }
            Refresh::ServiceAcls => {
                site.put_in_force(Reading {
                    service_acls: Arc::new(site.service_acls_again()?),
                    ..reading
                });
                return Ok(());
            }
            Refresh::Groups => {
                site.forget_lookups();
                return Ok(());
            }
        }
        let apply = |service: &mut Service| {
            service
                .reconfigure(Arc::clone(&reading.config), Arc::clone(&reading.options.service))?;
            site.put_in_force(reading);
            Ok(())
        };
        self.call(apply).ok_or(Refusal::NotActive)?
    }

    fn refresh_nodes(&self, request: &RefreshNodes) -> Result<(), Refusal> {
        let known = self.call(|it| (it.hosts().clone(), it.view()));
        let (mut hosts, view) = known.ok_or(Refusal::NotActive)?;
        if request.manner != manner::END_GRACE {
            hosts = self.site().hosts_again(&hosts)?;
            self.site().forget_lookups();
        }
        let names = view.node_details.keys().map(|id| id.host()).filter(|_| hosts.has_addresses());
        let address = |name: &str| Some((name.to_owned(), site::address_of(name)?));
        let addresses =
            HashMap::from_iter(BTreeSet::from_iter(names).into_iter().filter_map(address));
        let apply = |service: &mut Service| {
            service.set_host_addresses(&addresses);
            service.refresh_nodes(request, hosts);
        };
        self.call(apply).ok_or(Refusal::NotActive)
    }

    /// The Fair Scheduler takes up a changed allocation file without being told.
    pub(crate) async fn follow_allocation_file(&self) {
        let times = |site: &Site| {
            let loaded = site.loaded();
            let files =
                loaded.files().iter().filter(|it| !it.to_string_lossy().ends_with("-site.xml"));
            Vec::from_iter(files.map(|file| file.metadata().and_then(|it| it.modified()).ok()))
        };
        if self.site().loaded().scheduler() != Scheduler::Fair {
            return;
        }
        let mut in_force: Vec<Option<SystemTime>> = self.look_up(times).await.unwrap_or_default();
        // One that has gone already is a change.
        in_force.retain(Option::is_some);
        let mut last_seen = in_force.clone();
        loop {
            tokio::time::sleep(LOOK_INTERVAL).await;
            let seen = self.look_up(times).await.unwrap_or_default();
            if seen == last_seen && seen != in_force {
                if let Err(why) = self.refresh(Refresh::Allocations).await {
                    let why = why.to_string();
                    tracing::error!(why, "The allocation file changed, and is refused");
                }
                in_force.clone_from(&seen);
            }
            last_seen = seen;
        }
    }
}
