//! The service's state, and how a driver runs it. In Hadoop this is `RMActiveServiceContext`.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use niddy_records::{ApplicationId, ContainerId, Millis, NodeId, Resource};
use niddy_rm_core::{Config, Error, Event, MasterReply, ResourceManager};
use niddy_yarn_protocol::Units;
use niddy_yarn_protocol::token::Key;
use rustc_hash::FxHashMap;

use crate::application::Application;
use crate::delegation::Delegation;
use crate::job_tokens::Fetched;
use crate::keys::Keys;
use crate::nodes::{Labels, Node, NodeUpdates};
use crate::saving::Saving;
use crate::stored::Stored;
use crate::{
    Counts, Holding, HostLists, Launch, Options, Preemption, Refusal, Summary, Ticket, View, Write,
};

/// How often silence, drains and keys are looked at.
const EXPIRY_INTERVAL: Millis = 1000;

/// The core, and all about nodes and applications that the core has no use for.
///
/// For each call a driver [sets the time](Self::set_time), makes the call, and carries out every
/// [output](Self::next_output). It also calls [`tick`](Self::tick) at each deadline.
pub struct Service {
    pub(crate) core: ResourceManager,
    pub(crate) now: Millis,
    pub(crate) wall_time: Millis,
    pub(crate) cluster_timestamp: Millis,
    /// The configuration in force: `configured`, with saving and the labels.
    pub(crate) config: Arc<Config>,
    pub(crate) configured: Arc<Config>,
    pub(crate) options: Arc<Options>,
    pub(crate) units: Units,

    pub(crate) applications: FxHashMap<ApplicationId, Application>,
    pub(crate) last_application: u32,
    pub(crate) nodes: FxHashMap<NodeId, Node>,
    pub(crate) node_updates: NodeUpdates,
    /// The sizes of `dynamic-resources.xml`, which replace those that nodes register with.
    pub(crate) node_sizes: FxHashMap<NodeId, Resource>,
    /// The nodes that masters were on before the restart, until those nodes register.
    pub(crate) awaited_masters: FxHashMap<NodeId, Vec<ContainerId>>,
    /// When each container that a master has and no node has reported will be taken back.
    pub(crate) unstarted: FxHashMap<ContainerId, Millis>,
    next_expiry: Millis,
    /// They change only with `refreshNodes`, whatever else is read again.
    pub(crate) hosts: HostLists,
    pub(crate) labels: Arc<Labels>,

    pub(crate) container_keys: Keys,
    pub(crate) node_keys: Keys,
    pub(crate) master_keys: Keys,
    /// Each master's key for its clients is made from this.
    pub(crate) client_keys: Key,
    pub(crate) delegation: Delegation,
    pub(crate) fetched: Fetched,

    pub(crate) counts: BTreeMap<String, Counts>,
    pub(crate) preemptions: VecDeque<Arc<Preemption>>,
    /// The last view, while it has all that callers were told.
    pub(crate) view: Option<Arc<View>>,

    /// The core's answer to the master's heartbeat that is being served.
    pub(crate) reply: Option<MasterReply>,
    /// The first event that the core refused although it was in order here.
    pub(crate) disagreement: Option<Error>,
    pub(crate) saving: Saving,
    pub(crate) outputs: VecDeque<Output>,
}

/// Something for the driver to do.
pub enum Output {
    /// Store this after all earlier writes, then call [`Service::written`].
    Write(Write),
    /// Start a master on its node, then call [`Service::master_launched`].
    Launch(Box<Launch>),
    /// Answer the call that was given this ticket. Tickets are answered in order.
    Reply(Ticket, Result<(), Refusal>),
    /// Log that an application has ended.
    Ended(Box<Summary>),
    /// Log that it has been granted a container.
    Granted(Box<Holding>),
    /// Log that it has that container no longer.
    Released(Box<Holding>),
}

impl Service {
    /// Carries on from what was stored. The write has the new epoch and any migration, and must be
    /// durable before the first call. `new_key` makes secret keys.
    pub fn start(
        stored: Stored,
        (configured, options): (Arc<Config>, Arc<Options>),
        demo: bool,
        now: Millis,
        mut new_key: impl FnMut() -> Key,
    ) -> Result<(Self, Write), String> {
        let run = stored.next_run(demo, now)?;
        let config = stored.labels.complete(&configured);
        let records = stored.applications.iter().filter_map(Application::saved);
        let core = ResourceManager::restore(config.clone(), run.epoch, now, records);
        let saving = Saving::new(stored.migration, stored.hadoop);
        let mut service = Self {
            core: core.map_err(|why| why.to_string())?,
            now,
            wall_time: now,
            cluster_timestamp: run.started_at,
            config: Arc::new(config),
            units: Units::new(configured.settings().resource_types()),
            configured,
            hosts: HostLists::default(),
            options,
            applications: stored.applications.into_iter().map(|it| (it.id, it)).collect(),
            last_application: 0,
            nodes: FxHashMap::default(),
            node_updates: NodeUpdates::default(),
            node_sizes: FxHashMap::default(),
            awaited_masters: FxHashMap::default(),
            unstarted: FxHashMap::default(),
            next_expiry: now,
            labels: Arc::new(stored.labels),
            container_keys: Keys::new(new_key(), run.started_at),
            node_keys: Keys::new(new_key(), run.started_at),
            master_keys: stored
                .master_keys
                .unwrap_or_else(|| Keys::new(saving.master_key(new_key()), now)),
            client_keys: new_key(),
            delegation: stored.delegation,
            fetched: Fetched::default(),
            counts: BTreeMap::new(),
            preemptions: VecDeque::new(),
            view: None,
            reply: None,
            disagreement: None,
            saving,
            outputs: VecDeque::new(),
        };
        service.saving.put_run(&run);
        service.saving.put_master_keys(&service.master_keys);
        if service.saving.hadoop.is_some() && service.config.settings().labels_enabled() {
            service.saving.put_labels(&service.labels);
        }
        service.take_effects();
        for application in service.applications.values_mut() {
            service.saving.applications.extend(application.is_unsaved.then_some(application.id));
            if let Some(master) = application.resume(&service.core, now) {
                service.awaited_masters.entry(master.node).or_default().push(master.id);
            }
        }
        let write = service.take_write();
        service.summarize_overdue();
        Ok((service, write))
    }

    /// Sets the time of the calls that follow. `now` never steps, and is for all timeouts.
    /// `wall_time` goes into tokens, which nodes compare with their own clocks.
    pub fn set_time(&mut self, now: Millis, wall_time: Millis) {
        (self.now, self.wall_time) = (now, wall_time);
        // A tick that is this late means that the process stood still, and heard nobody.
        if now > self.next_expiry + EXPIRY_INTERVAL {
            self.excuse_silence(now - self.next_expiry);
            self.next_expiry = now;
        }
    }

    /// When [`tick`](Self::tick) next has something to do.
    pub fn next_deadline(&self) -> Millis {
        self.core.next_deadline().map_or(self.next_expiry, |due| due.min(self.next_expiry))
    }

    /// Does the periodic work that is due.
    pub fn tick(&mut self, new_key: impl FnMut() -> Key) {
        if self.next_expiry <= self.now {
            self.next_expiry = self.now + EXPIRY_INTERVAL;
            self.expire_nodes();
            self.expire_applications();
            self.expire_tokens();
            self.roll_keys(new_key);
        }
        if self.core.next_deadline().is_some_and(|due| due <= self.now) {
            self.tell(Event::Tick);
        }
    }

    /// The next thing to do. All that the calls so far have changed comes as one write.
    pub fn next_output(&mut self) -> Option<Output> {
        let output = self.outputs.pop_front();
        output.or_else(|| self.saving.has_news().then(|| Output::Write(self.take_write())))
    }

    /// The core, for questions.
    pub fn core(&self) -> &ResourceManager {
        &self.core
    }

    /// Why an application ends, from before that is durable.
    pub fn ends_with(&self, id: ApplicationId) -> Option<String> {
        let report = self.applications.get(&id)?.record.as_ref()?.report();
        report.state.has_ended().then_some(report.diagnostics)
    }

    /// The time of this call.
    pub fn now(&self) -> Millis {
        self.now
    }

    /// Says which port the pages got, for the tracking URLs.
    pub fn set_web_port(&mut self, port: u16) {
        (Arc::make_mut(&mut self.options).pages.1, self.view) = (port, None);
    }

    /// Gives the core an event, and enters its effects.
    pub(crate) fn apply(&mut self, event: impl Into<Event>) -> Result<(), Error> {
        let event = event.into();
        if !matches!(event, Event::NodeHeartbeat(_) | Event::MasterHeartbeat(_) | Event::Tick) {
            self.view = None;
        }
        let result = self.core.apply(self.now, &event);
        self.take_effects();
        result
    }

    /// The same, for an event that is known to be in order. A refusal fails the audit.
    pub(crate) fn tell(&mut self, event: impl Into<Event>) {
        if let Err(why) = self.apply(event) {
            self.disagreement.get_or_insert(why);
        }
    }
}
