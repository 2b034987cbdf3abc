//! Simulated nodes and jobs. They make the calls that real ones make, only without a socket.

mod job;
mod node;

use std::collections::BTreeMap;
use std::time::Duration;

use niddy_records::{ApplicationId, Millis, NodeId};
use tokio::sync::mpsc::UnboundedReceiver;

use self::job::Job;
use self::node::Node;
use crate::books::Turn;
use crate::launcher::Launch;
use crate::link::Link;

const NODES: usize = 10;
const STEP: Duration = Duration::from_millis(250);
/// The cluster starts with so many jobs, and more arrive while fewer than the most are unfinished.
const FIRST_JOBS: usize = 9;
const MOST_JOBS: usize = 14;
const JOB_INTERVAL: Millis = 8000;

struct Demo {
    nodes: BTreeMap<NodeId, Node>,
    jobs: BTreeMap<ApplicationId, Job>,
    submitted: usize,
    next_job_at: Millis,
    dice: fastrand::Rng,
}

pub(crate) async fn run(link: &Link, mut launches: UnboundedReceiver<Launch>) {
    let mut demo = Some(Demo {
        nodes: (0..NODES).map(Node::new).map(|node| (node.id.clone(), node)).collect(),
        jobs: BTreeMap::new(),
        submitted: 0,
        next_job_at: 0,
        dice: fastrand::Rng::with_seed(1),
    });
    while let Some(mut state) = demo {
        let launched = Vec::from_iter(std::iter::from_fn(|| launches.try_recv().ok()));
        let step = move |turn: &mut Turn| {
            state.step(turn, launched);
            state
        };
        demo = link.ask(step).await;
        tokio::time::sleep(STEP).await;
    }
}

impl Demo {
    fn step(&mut self, turn: &mut Turn, launched: Vec<Launch>) {
        for Launch { container, .. } in launched {
            let job = self.jobs.entry(container.id.application());
            job.or_insert_with(|| Job::new(&mut self.dice)).start(
                turn,
                &container,
                &mut self.nodes,
            );
        }
        self.jobs
            .retain(|id, _| turn.core.application(*id).is_some_and(|it| !it.state.has_ended()));
        for job in self.jobs.values_mut() {
            job.heartbeat(turn, &mut self.nodes, &mut self.dice);
        }
        self.nodes.values_mut().for_each(|node| node.heartbeat(turn));
        while self.submitted < FIRST_JOBS
            || (self.jobs.len() < MOST_JOBS && self.next_job_at <= turn.now)
        {
            let job = Job::new(&mut self.dice);
            self.jobs.insert(job.submit(turn, self.submitted), job);
            (self.submitted, self.next_job_at) = (self.submitted + 1, turn.now + JOB_INTERVAL);
        }
    }
}
