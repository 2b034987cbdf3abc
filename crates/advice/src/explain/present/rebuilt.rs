//! A core that stands as the cluster does, and has granted whatever it can from there.
//!
//! It is started as after a restart: from records of the applications, and nodes that report their
//! containers. Nothing finishes while it plays, so what still waits then is held by something.

use std::collections::BTreeMap;
use std::time::Duration;

use niddy_records::{
    ApplicationId, ApplicationReport, Container, ContainerStatus, ExitStatus, Millis, NodeId,
    ResourceRequest,
};
use niddy_rm_core::{
    Config, Effect, Event, MasterHeartbeat, NodeHeartbeat, NodeRegistration, ResourceManager,
    SavedApplication, Submission,
};
use niddy_simulator::Error;
use niddy_workload::{Ask, LiveApp, Snapshot};

use super::packing::Packing;

/// Long enough for preemption's timeouts and for a node that takes one container a heartbeat.
const PLAYED_MS: Millis = 300_000;
const HEARTBEAT_MS: Millis = 1000;
const STEP_MS: usize = 250;

pub(super) fn id_of(place: usize) -> ApplicationId {
    ApplicationId::new(0, place as u32 + 1)
}

pub(super) fn place_of(id: ApplicationId) -> usize {
    id.sequence() as usize - 1
}

pub(super) struct Rebuilt {
    pub(super) core: ResourceManager,
    /// Why the configuration does not take an application or its asks, by its place.
    pub(super) misfits: BTreeMap<usize, String>,
    nodes: Vec<NodeId>,
    /// What each node will report of the containers that it was told to stop.
    stopped: BTreeMap<NodeId, Vec<ContainerStatus>>,
}

impl Rebuilt {
    pub(super) fn play(
        config: &Config,
        snapshot: &Snapshot,
        packing: &Packing,
    ) -> Result<Self, Error> {
        let config = niddy_simulator::fit(config.clone(), &snapshot.nodes);
        // The cluster has admitted them all, and knows groups that we do not.
        let settings = config.settings().clone().with_acls_enabled(false);
        let config = config.with_settings(settings.with_recovery_wait(Duration::ZERO));
        let declared = config.settings().resource_types().to_vec();

        let nodes = Vec::from_iter(snapshot.nodes.list.iter().map(|it| NodeId::new(&it.name, 0)));
        let mut joining =
            Vec::from_iter(snapshot.nodes.list.iter().zip(&nodes).map(|(node, id)| {
                let basic = niddy_records::Resource::new(node.size.memory_mb(), node.size.vcores());
                let size = declared
                    .iter()
                    .fold(basic, |all, it| all.with(it.name(), node.size.get(it.name())));
                let joining = NodeRegistration::new(id.clone(), size).with_rack(&node.rack);
                joining.with_label(node.label_name().unwrap_or_default())
            }));
        let scheduled = snapshot.apps.iter().enumerate().filter(|(_, app)| app.is_scheduled());
        let (running, waiting): (Vec<_>, Vec<_>) = scheduled
            .partition(|&(place, app)| app.is_unmanaged || !packing.pieces[place].is_empty());
        let mut records = Vec::new();
        for &(place, app) in &running {
            let mut master = None;
            for ((node, size), number) in packing.pieces[place].iter().zip(1..) {
                let id = id_of(place).attempt(1).container(number);
                let mut container = Container::new(id, nodes[*node].clone(), size.clone());
                container.master = number == 1 && !app.is_unmanaged;
                container.label = snapshot.nodes.list[*node].label_name().map(Into::into);
                master = master.or(container.master.then(|| container.clone()));
                joining[*node].running.push(container);
            }
            records.push(SavedApplication::observed(submission(place, app, packing), master));
        }
        let core = ResourceManager::restore(config, 1, 0, records)?;
        let mut rebuilt = Self { core, misfits: BTreeMap::new(), nodes, stopped: BTreeMap::new() };
        for node in joining {
            rebuilt.core.apply(0, &node.into())?;
        }
        for (place, app) in running {
            let attempt = id_of(place).attempt(1);
            let mut heartbeat = MasterHeartbeat::new(attempt);
            heartbeat.requests = app.asks.iter().zip(0..).map(request).collect();
            rebuilt.tell(place, &Event::MasterRegistered(attempt));
            rebuilt.tell(place, &heartbeat.into());
        }
        for (place, app) in waiting {
            rebuilt.tell(place, &submission(place, app, packing).into());
        }
        rebuilt.offer_nodes()?;
        Ok(rebuilt)
    }

    pub(super) fn application(&self, place: usize) -> Option<ApplicationReport> {
        self.core.application(id_of(place))
    }

    fn tell(&mut self, place: usize, event: &Event) {
        if let Err(error) = self.core.apply(0, event) {
            let ended = self.application(place).filter(|app| app.state.has_ended());
            let why = ended.map_or(error.to_string(), |app| app.diagnostics);
            self.misfits.entry(place).or_insert(why);
        }
    }

    fn offer_nodes(&mut self) -> Result<(), Error> {
        let all = self.nodes.len();
        for now in (0..=PLAYED_MS).step_by(STEP_MS) {
            if self.core.next_deadline().is_some_and(|due| due <= now) {
                self.core.apply(now, &Event::Tick)?;
            }
            // Fair's shares follow the first update, and no offer should come before.
            if now == 0 || now % HEARTBEAT_MS != 0 {
                continue;
            }
            for (node, ended) in std::mem::take(&mut self.stopped) {
                let mut heartbeat = NodeHeartbeat::new(node);
                heartbeat.ended = ended;
                self.core.apply(now, &heartbeat.into())?;
            }
            let mut from = 0;
            while let Some(node) = self.core.next_offer(from..all) {
                self.core.apply(now, &NodeHeartbeat::new(self.nodes[node].clone()).into())?;
                from = node + 1;
            }
            for effect in self.core.effects() {
                if let Effect::StopContainer { node, container, .. } = effect {
                    let status = ContainerStatus::new(container, ExitStatus::ABORTED);
                    self.stopped.entry(node).or_default().push(status);
                }
            }
            if self.stopped.is_empty() && self.core.is_stalled() {
                break;
            }
        }
        Ok(())
    }
}

fn submission(place: usize, app: &LiveApp, packing: &Packing) -> Submission {
    let (id, size) = (id_of(place), packing.masters[place].clone());
    let mut master = ResourceRequest::builder(size);
    if let Some(label) = &app.master_label {
        master = master.label(label);
    }
    let submission = match app.is_unmanaged {
        true => Submission::unmanaged(id, &app.user),
        false => Submission::with_master_requests(id, &app.user, [master.build()]),
    };
    let submission = submission.with_recorded_queue(&app.queue).with_priority(app.priority);
    app.label.iter().fold(submission, |submission, label| submission.with_label(label))
}

fn request((ask, number): (&Ask, i64)) -> ResourceRequest {
    let request = ResourceRequest::builder(ask.size.clone()).count(ask.count);
    let request = request.priority(ask.priority).request_id(number).relax_locality(!ask.is_strict);
    ask.label.iter().fold(request, |request, label| request.label(label)).build()
}
