//! Simulated nodes and jobs. They make the calls that real ones make, only without a socket.

mod job;
mod node;

use std::collections::BTreeMap;
use std::time::Duration;

use niddy_fakes::Node;
use niddy_records::{ApplicationId, Millis, NodeId};
use niddy_service::{Launch, Service};
use niddy_yarn_protocol::common::Amount;
use tokio::sync::mpsc::UnboundedReceiver;

use self::job::Job;
use crate::link::Link;

const STEP: Duration = Duration::from_millis(250);
/// The early jobs have a head start in which to fill the cluster, so that preemption has work to do
/// for the rest of the first. More arrive while fewer than the most are unfinished.
const EARLY_JOBS: usize = 2;
const HEAD_START: Millis = 10_000;
const FIRST_JOBS: usize = 9;
const MOST_JOBS: usize = 14;
const JOB_INTERVAL: Millis = 8000;
const GPU: &str = "yarn.io/gpu";
const GPU_LABEL: &str = "gpu";

type Nodes = BTreeMap<NodeId, Node<()>>;

struct Demo {
    started_at: Millis,
    nodes: Nodes,
    jobs: BTreeMap<ApplicationId, Job>,
    submitted: usize,
    next_job_at: Millis,
    random: fastrand::Rng,
}

pub(crate) async fn run(link: &Link, mut launches: UnboundedReceiver<Launch>) {
    let (nodes, jobs, random) = (Nodes::new(), BTreeMap::new(), fastrand::Rng::with_seed(1));
    link.call(node::add_label);
    let mut demo =
        Demo { started_at: link.clock.now(), nodes, jobs, submitted: 0, next_job_at: 0, random };
    loop {
        let launched = Vec::from_iter(std::iter::from_fn(|| launches.try_recv().ok()));
        link.call(|service| demo.step(service, launched));
        tokio::time::sleep(STEP).await;
    }
}

/// Whether the configuration knows of GPUs. Only then are there nodes and jobs with some.
fn has_gpus(service: &Service) -> bool {
    service.core().settings().resource_types().iter().any(|kind| kind.name() == GPU)
}

fn gpus(count: i64) -> Vec<Amount> {
    let amount = Amount { name: GPU.to_owned(), value: count, unit: String::new() };
    Vec::from_iter((count > 0).then_some(amount))
}

impl Demo {
    fn step(&mut self, service: &mut Service, launched: Vec<Launch>) {
        for Launch { container, .. } in launched {
            let job = self.jobs.entry(container.id.application());
            let job = job.or_insert_with(|| Job::new(service, self.submitted, &mut self.random));
            job.start(service, container, &mut self.nodes);
        }
        self.jobs.retain(|id, _| {
            service.core().application(*id).is_some_and(|it| !it.state.has_ended())
        });
        for job in self.jobs.values_mut() {
            job.heartbeat(service, &mut self.nodes, &mut self.random);
        }
        let age = service.now().saturating_sub(self.started_at);
        node::fail_a_disk(&mut self.nodes, age);
        self.nodes.retain(|_, node| node::heartbeat(service, node));
        node::register_missing(service, &mut self.nodes);
        let is_due = match self.submitted {
            ..EARLY_JOBS => true,
            EARLY_JOBS..FIRST_JOBS => age >= HEAD_START,
            _ => self.jobs.len() < MOST_JOBS && self.next_job_at <= service.now(),
        };
        if is_due {
            let job = Job::new(service, self.submitted, &mut self.random);
            self.jobs.insert(job.submit(service, self.submitted), job);
            (self.submitted, self.next_job_at) = (self.submitted + 1, service.now() + JOB_INTERVAL);
        }
    }
}
