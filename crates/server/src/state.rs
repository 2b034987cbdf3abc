//! Opening the store, in a folder or in ZooKeeper, and starting a service from what it has.

use std::sync::Arc;

use niddy_records::Millis;
use niddy_service::{HadoopLayout, Service, Stored, Written};
use niddy_store::{Error, RedbStore, Store};
use niddy_yarn_protocol::token::Key;
use niddy_zookeeper::{Session, ZkStore};
use tokio::runtime::Handle;

use crate::label_files::WithLabelFiles;
use crate::site::{Options, Site, ZooKeeper};
use crate::{Setup, StartError, State};

/// A store that this server alone may write.
pub(crate) struct OpenStore {
    pub(crate) store: Box<dyn Store>,
    /// If its records are Hadoop's.
    layout: Option<HadoopLayout>,
    /// For messages.
    name: String,
}

fn settings(options: &Options) -> Result<&ZooKeeper, String> {
    options
        .zookeeper
        .as_ref()
        .ok_or_else(|| "the configuration keeps no state in ZooKeeper".to_owned())
}

pub(crate) async fn connect(options: &Options) -> Result<Session, String> {
    let settings = settings(options)?;
    if let Some(login) = settings.login.clone() {
        login.use_for_process();
    }
    Session::connect(&settings.session).await
}

/// Whether a folder has been given a state, which is then never passed over.
pub(crate) fn folder_has_state(setup: &Setup) -> bool {
    matches!(&setup.state, State::Folder(path) if RedbStore::exists(path))
}

impl OpenStore {
    /// For a server that is not one of a pair. `runtime` keeps any connection.
    pub(crate) fn alone(
        options: &Options,
        setup: &Setup,
        runtime: &Handle,
    ) -> Result<Self, StartError> {
        match &options.zookeeper {
            Some(_) if !setup.demo && !folder_has_state(setup) => {
                let session = runtime.block_on(connect(options)).map_err(StartError::Other)?;
                return Self::in_zookeeper(&session, options);
            }
            Some(_) if !setup.demo => tracing::warn!(
                "The state stays in its folder. For ZooKeeper's, move the folder away"
            ),
            _ => {}
        }
        let name = match &setup.state {
            State::Folder(path) => format!("the state in {}", path.display()),
            State::Memory(_) => "the state".to_owned(),
        };
        Ok(Self { store: Box::new(open_file(setup, &name)?), layout: None, name })
    }

    /// Fences every other server. It blocks.
    pub(crate) fn in_zookeeper(session: &Session, options: &Options) -> Result<Self, StartError> {
        let (settings, name) =
            (settings(options).map_err(StartError::Other)?, "the state in ZooKeeper");
        let store =
            ZkStore::take_over(session, &settings.store).map_err(|why| unusable(name, why))?;
        let store = Box::new(WithLabelFiles { store, folder: settings.labels.clone() });
        Ok(Self { store, layout: Some(settings.layout), name: name.to_owned() })
    }

    /// Reads the state, and notes this start in it.
    pub(crate) fn recover(
        &mut self,
        site: &Site,
        setup: &Setup,
        now: Millis,
    ) -> Result<Service, StartError> {
        let (name, settings) = (&self.name, (site.config(), Arc::clone(&site.options().service)));
        let records = self.store.read_all().map_err(|why| unusable(name, why))?;
        let stored = match self.layout {
            Some(layout) => {
                Stored::read_in_hadoop_layout(records, layout, (&settings.0, &settings.1), now)
            }
            None => Stored::read(records),
        };
        let stored = stored.map_err(|why| unusable(name, why))?;
        let (damage, keys) = (stored.damage.clone(), stored.unusable.clone());
        // A take-over cannot wait for somebody to say so.
        if !damage.is_empty() && !setup.skip_damaged && self.layout.is_none() {
            return Err(StartError::Damaged(damage));
        }
        let (mut service, first) = Service::start(stored, settings, setup.demo, now, Key::random)
            .map_err(|why| unusable(name, why))?;
        damage
            .iter()
            .for_each(|damage| tracing::warn!(damage, "Starting without a damaged record"));
        if !keys.is_empty() {
            self.store.set_aside(&keys).map_err(|why| unusable(name, why))?;
        }
        let mut batch = first.batch;
        let too_large = crate::writer::write(&mut *self.store, &mut batch)
            .map_err(|why| unusable(name, why))?;
        service.written(first.up_to, Written::Durable);
        too_large.iter().for_each(|key| service.record_too_large(key));
        Ok(service)
    }
}

fn open_file(setup: &Setup, name: &str) -> Result<RedbStore, StartError> {
    let store = match &setup.state {
        State::Memory(disk) => RedbStore::in_memory(disk),
        State::Folder(path) => match RedbStore::open(path) {
            Err(Error::Damaged(damage)) if setup.skip_damaged => {
                tracing::warn!(damage, "Starting with what can still be read of the state");
                RedbStore::salvage(path)
            }
            Err(Error::Damaged(damage)) => {
                let stored = Stored::read(RedbStore::readable(path)).unwrap_or_default();
                let whole = format!(
                    "{}, of which {} applications can be read",
                    unusable(name, damage),
                    stored.applications()
                );
                return Err(StartError::Damaged([vec![whole], stored.damage].concat()));
            }
            opened => opened,
        },
    };
    store.map_err(|why| unusable(name, why))
}

fn unusable(name: &str, why: impl std::fmt::Display) -> StartError {
    StartError::Other(format!("cannot use {name}: {why}"))
}
