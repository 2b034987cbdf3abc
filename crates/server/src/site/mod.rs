//! The site around the server: its configuration files, its users and its racks.

mod cache;
mod groups;
mod hosts;
mod listen;
mod lookups;
mod node_sizes;
mod options;
mod pair;
mod proxy_users;
mod racks;
mod renewal;
mod secrets;
mod security;
mod service_acls;
mod switch_over;
mod unread;
mod web;
mod zookeeper;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use niddy_config::{Diagnostic, Loaded, Properties, Scheduler, Severity, Sources};
use niddy_rm_core::Config;
use niddy_service::HostLists;
use niddy_yarn_protocol::admin::NodeSize;
use parking_lot::{Mutex, RwLock};

use self::cache::Cache;
pub(crate) use self::hosts::address_of;
pub(crate) use self::options::{Options, max_priority};
pub(crate) use self::pair::Peer;
pub(crate) use self::proxy_users::{ProxyUsers, lists_address};
pub(crate) use self::security::Kerberos;
pub(crate) use self::service_acls::ServiceAcls;
pub(crate) use self::zookeeper::ZooKeeper;

/// The configuration as it was read at one moment, with no error in it.
#[derive(Clone)]
pub(crate) struct Reading {
    pub(crate) loaded: Arc<Loaded>,
    pub(crate) config: Arc<Config>,
    pub(crate) options: Arc<Options>,
    pub(crate) proxy_users: Arc<ProxyUsers>,
    pub(crate) service_acls: Arc<ServiceAcls>,
}

pub(crate) struct Site {
    sources: Sources,
    current: RwLock<Reading>,
    refreshing: Mutex<()>,
    groups: Cache<Vec<String>>,
    racks: Cache<String>,
}

/// Reads every key that the server has, and the lists of hosts, for what is wrong with them.
pub(crate) fn check(keys: &Properties, loaded: &Loaded) -> HostLists {
    let hosts = hosts::read(keys, &HostLists::default());
    read_keys(keys, loaded);
    hosts
}

fn read_keys(keys: &Properties, loaded: &Loaded) -> (Options, ProxyUsers, ServiceAcls) {
    let read =
        (Options::read(keys, loaded), ProxyUsers::read(keys), ServiceAcls::read(keys, loaded));
    hosts::paths(keys);
    // After an error the scheduling keys are unread too.
    if loaded.config().is_some() {
        unread::warn(keys);
    }
    read
}

/// What was read, unless that found errors. It logs the warnings.
pub(crate) fn checked<T>((read, diagnostics): (T, Vec<Diagnostic>)) -> Result<T, String> {
    let (errors, warnings): (Vec<_>, Vec<_>) = diagnostics.iter().partition(|it| is_error(it));
    if !errors.is_empty() {
        return Err(Vec::from_iter(errors.iter().map(ToString::to_string)).join("\n"));
    }
    warnings.iter().for_each(|warning| tracing::warn!("{}", warning.to_string().escape_debug()));
    Ok(read)
}

fn is_error(diagnostic: &Diagnostic) -> bool {
    diagnostic.severity() == Severity::Error
}

impl Reading {
    /// It is `None` if the files have an error. The server's own keys may still have some.
    fn of(loaded: Loaded) -> (Option<Self>, Vec<Diagnostic>) {
        let ((options, proxy_users, service_acls), own) =
            loaded.read(|keys| read_keys(keys, &loaded));
        let diagnostics = [loaded.diagnostics(), &own].concat();
        let (options, proxy_users) = (Arc::new(options), Arc::new(proxy_users));
        let service_acls = Arc::new(service_acls);
        let config = loaded.config().cloned().map(Arc::new);
        (
            config.map(|config| Self {
                loaded: Arc::new(loaded),
                config,
                options,
                proxy_users,
                service_acls,
            }),
            diagnostics,
        )
    }
}

impl Site {
    /// Reads the files at a start. Either way it gives all the diagnostics.
    pub(crate) fn load(sources: Sources) -> (Option<(Self, HostLists)>, Vec<Diagnostic>) {
        let loaded = sources.load();
        let (hosts, of_hosts) = loaded.read(|keys| hosts::read(keys, &HostLists::default()));
        let (reading, mut diagnostics) = Reading::of(loaded);
        diagnostics.extend(of_hosts);
        let site = reading.filter(|_| !diagnostics.iter().any(is_error)).map(|reading| {
            let (refreshing, groups, racks) = Default::default();
            (Self { sources, current: RwLock::new(reading), refreshing, groups, racks }, hosts)
        });
        (site, diagnostics)
    }

    pub(crate) fn reading(&self) -> Reading {
        self.current.read().clone()
    }

    pub(crate) fn config(&self) -> Arc<Config> {
        Arc::clone(&self.current.read().config)
    }

    pub(crate) fn options(&self) -> Arc<Options> {
        Arc::clone(&self.current.read().options)
    }

    pub(crate) fn loaded(&self) -> Arc<Loaded> {
        Arc::clone(&self.current.read().loaded)
    }

    /// So that no refresh undoes another.
    pub(crate) fn one_at_a_time<T>(&self, refresh: impl FnOnce() -> T) -> T {
        let _guard = self.refreshing.lock();
        refresh()
    }

    /// Reads the files again, and puts nothing in force. The error lists what is wrong. It blocks.
    pub(crate) fn read_again(&self) -> Result<Reading, String> {
        let loaded = self.sources.load();
        let queues = match loaded.scheduler() {
            Scheduler::Fair => loaded.value("yarn.scheduler.fair.allocation.file"),
            _ => None,
        };
        let queues = queues.as_deref().unwrap_or("fair-scheduler.xml").trim().rsplit('/').next();
        self.check_present(&["capacity-scheduler.xml", queues.unwrap_or_default()])?;
        let reading = checked(Reading::of(loaded))?.ok_or("the configuration is not valid")?;
        if self.reading().service_acls.has_file && !reading.service_acls.has_file {
            return Err(format!("{} is gone or off, so nothing was changed", service_acls::FILE));
        } else if reading.options.fixed() != self.options().fixed() {
            return Err(
                "Kerberos, HTTPS, signing in and high availability change only at a restart"
                    .to_owned(),
            );
        }
        Ok(reading)
    }

    /// The service ACLs as they are now. It blocks.
    pub(crate) fn service_acls_again(&self) -> Result<ServiceAcls, String> {
        let loaded = self.read_site()?;
        let acls = checked(loaded.read(|keys| ServiceAcls::read(keys, &loaded)))?;
        match (acls.is_on(), self.reading().service_acls.has_file && !acls.has_file) {
            (false, _) => {
                Err("Service Authorization (hadoop.security.authorization) not enabled.".to_owned())
            }
            (_, true) => {
                Err(format!("{} is gone, so nothing was changed: put it back", service_acls::FILE))
            }
            _ => Ok(acls),
        }
    }

    /// The same for the keys alone, without the queue file.
    pub(crate) fn read_site(&self) -> Result<Loaded, String> {
        self.check_present(&[])?;
        site_keys(&self.sources)
    }

    /// Without a file its keys would fall back on their defaults, which let everybody in.
    fn check_present(&self, further: &[&str]) -> Result<(), String> {
        let names = [&["core-site.xml", "yarn-site.xml", "resource-types.xml"], further].concat();
        let is_gone = |file: &&PathBuf| names.iter().any(|it| file.ends_with(it)) && !file.exists();
        self.loaded().files().iter().find(is_gone).map_or(Ok(()), |file| {
            Err(format!("{} is gone, so nothing was changed: put it back", file.display()))
        })
    }

    /// The lists of hosts as they are now. It blocks.
    pub(crate) fn hosts_again(&self, in_force: &HostLists) -> Result<HostLists, String> {
        checked(self.read_site()?.read(|keys| hosts::read(keys, in_force)))
    }

    /// The sizes in the file for that, if there is one beside the others. It blocks.
    pub(crate) fn node_sizes(&self) -> Result<Vec<NodeSize>, String> {
        let loaded = self.loaded();
        let beside = loaded.files().iter().map(|file| file.with_file_name(node_sizes::FILE));
        let sources =
            beside.filter(|it| it.exists()).take(1).fold(self.sources.clone(), Sources::with_path);
        checked(site_keys(&sources)?.read(node_sizes::read))
    }

    pub(crate) fn put_in_force(&self, reading: Reading) {
        *self.current.write() = reading;
    }
}

/// Has `read` read the site's keys together with those of a file beside them, if that is there.
fn beside<T>(
    keys: &Properties,
    loaded: &Loaded,
    name: &str,
    read: impl FnOnce(&Properties, &Loaded) -> T,
) -> T {
    let is_site =
        |file: &&PathBuf| file.ends_with("core-site.xml") || file.ends_with("yarn-site.xml");
    let file =
        loaded.files().iter().map(|file| file.with_file_name(name)).find(|file| file.exists());
    let files = loaded.files().iter().filter(is_site).cloned().chain(file);
    let overridden = loaded
        .keys()
        .filter_map(|key| Some((key, loaded.setting(key).filter(|it| it.file().is_none())?)));
    let sources = files.filter(|file| file.exists()).fold(Sources::new(), Sources::with_path);
    let all = overridden
        .fold(sources, |all, (key, setting)| all.with_override(key, setting.value()))
        .load_site_keys();
    let (result, diagnostics) = all.read(|keys| read(keys, &all));
    let of_file = all
        .diagnostics()
        .iter()
        .filter(|it| is_error(it) && it.file().is_some_and(|it| it.ends_with(name)));
    of_file.cloned().chain(diagnostics).for_each(|diagnostic| keys.report(diagnostic));
    result
}

fn site_keys(sources: &Sources) -> Result<Loaded, String> {
    let loaded = sources.load_site_keys();
    let errors = loaded.diagnostics().iter().filter(|it| is_error(it)).cloned().collect();
    checked((loaded, errors))
}

/// Reports an error in a file that a key names.
fn refuse_file(keys: &Properties, file: &Path, line: Option<u32>, why: impl Into<String>) {
    keys.report(Diagnostic::new(Severity::Error, why).with_place(file, line));
}
