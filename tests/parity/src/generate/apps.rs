//! The applications of a scenario: when they come and go, and what their masters keep asking for.

use super::draw::Draw;
use super::nodes::Cluster;
use super::tree::{self, Kind, Queue};
use super::{TreeVersion, USERS};
use crate::scenario::{Action, Allocate, Ask, Policy, Size, Step, Submission};

pub(super) fn steps(draw: &mut Draw, cluster: &Cluster, versions: &[TreeVersion]) -> Vec<Step> {
    let count = draw.number(14..=36);
    // Whole seconds make start times tie, and fall together with periodic work.
    let grain = draw.one(&[1, 1000, 5000]);
    let mut arrivals: Vec<u64> = (0..count)
        .map(|index| {
            draw.number(0..=if index < 4 { 3000 } else { cluster.end * 9 / 10 }) / grain * grain
        })
        .collect();
    arrivals.sort_unstable();
    let mut steps = Vec::new();
    for (at, app) in arrivals.into_iter().zip(1..) {
        let root = tree::at(versions, at);
        let submission = submission(draw, cluster, root, app);
        let mut end = (at + draw.number(cluster.end / 8..=cluster.end * 3 / 5)).min(cluster.end);
        // Capacity refuses to take away a queue that has applications, so most leave in time.
        let retired = versions.get(2).map(|version| version.from).filter(|from| at < *from);
        let must_go = retired.filter(|_| tree::retires(&submission.queue) && draw.percent(80));
        end = end.min(must_go.map_or(end, |from| from - 1));
        let mut life = AppSteps {
            draw,
            cluster,
            app,
            steps: &mut steps,
            labels: labels_of(cluster, root, &submission.queue),
        };
        life.step(at, Action::Submit(Box::new(submission)));
        life.master(at, end);
        life.interventions(versions, at, end);
        life.finish(end, must_go.is_some());
    }
    steps
}

fn labels_of<'a>(cluster: &'a Cluster, root: &Queue, queue: &str) -> Vec<&'a str> {
    let leaf = root.leaves().into_iter().find(|leaf| leaf.path == queue || leaf.name == queue);
    leaf.map(|leaf| cluster.labels_of(&leaf.path)).unwrap_or_default()
}

fn submission(draw: &mut Draw, cluster: &Cluster, root: &Queue, app: u32) -> Submission {
    let queue = queue_name(draw, root);
    let labels = labels_of(cluster, root, &queue);
    let label = if draw.uses("invalid-asks", 5) && draw.has("labels") {
        Some("fast")
    } else {
        (!labels.is_empty() && draw.percent(25)).then(|| draw.one(&labels))
    };
    let memory = if draw.uses("invalid-asks", 5) {
        50_000
    } else {
        draw.one(&[512, 1024, 1024, 1536, 2048])
    };
    Submission {
        app,
        queue,
        user: draw.one(&USERS).into(),
        name: draw.one(&["job", "job", "job", "report", "junk", "etl"]).into(),
        master: (!draw.uses("unmanaged-masters", 25)).then(|| vec![memory, 1]),
        priority: draw.uses("app-priorities", 60).then(|| draw.one(&[0, 1, 2, 3, 7, 20])),
        label: label.map(String::from),
        lifetime: if draw.uses("lifetimes", 30) { draw.number(10..=120) } else { 0 },
        tags: if draw.uses("workflow-priorities", 40) {
            vec!["workflowid:nightly".into()]
        } else {
            Vec::new()
        },
        keep_containers: draw.uses("kept-containers", 60),
        attempts: if draw.uses("failed-masters", 20) { 1 } else { 0 },
    }
}

fn queue_name(draw: &mut Draw, root: &Queue) -> String {
    let fair = draw.suite.policy() == Policy::Fair;
    let mapped = [
        "placement-rules",
        "placement-flags",
        "legacy-mappings",
        "json-mappings",
        "managed-parents",
    ];
    if draw.uses("wrong-queues", 12) {
        let parent = &draw.one(&root.all()).path;
        // An empty part is an uncaught exception in Hadoop's Fair Scheduler.
        let odd = if fair { "etl." } else { "root..etl" };
        return draw.one(&[parent, "root.nowhere", "root.default.below", odd, "misc"]).into();
    }
    if mapped.iter().any(|feature| draw.has(feature)) && draw.percent(40) {
        return "default".into();
    }
    if root.children.iter().any(|queue| queue.kind == Kind::Dynamic) && draw.percent(35) {
        let parent = draw.one(&[
            "root.auto",
            "root.auto",
            "root.auto.team",
            if fair { "root" } else { "root.auto.a.b" },
        ]);
        return format!("{parent}.made{}", draw.count(1..=3));
    }
    let leaf = draw.one(&root.leaves());
    match draw.percent(20) {
        true if fair => leaf.path["root.".len()..].into(),
        true => leaf.name.clone(),
        false => leaf.path.clone(),
    }
}

/// Writes the steps of one application.
struct AppSteps<'a> {
    draw: &'a mut Draw,
    cluster: &'a Cluster,
    app: u32,
    labels: Vec<&'a str>,
    steps: &'a mut Vec<Step>,
}

impl AppSteps<'_> {
    fn step(&mut self, at: u64, action: Action) {
        self.steps.push(Step { at, action });
    }

    fn master(&mut self, from: u64, until: u64) {
        let mut wants: Vec<Ask> =
            (0..self.draw.count(1..=3)).map(|index| self.want(index)).collect();
        let appetite = self.draw.one(&[3, 8, 15, 40]) * self.draw.scale;
        let local = self.draw.uses("locality", 70);
        let pace = self.draw.one(&[1000, 1500, 2500]);
        for at in (from + self.draw.number(1..=pace)..until).step_by(pace as usize) {
            let mut allocate = Allocate { app: self.app, ..Allocate::default() };
            for want in &mut wants {
                if !self.draw.percent(40) {
                    continue;
                }
                if self.draw.uses("resized-asks", 8) {
                    want.size = self.size();
                }
                let cancels = self.draw.uses("cancelled-asks", 15);
                want.count = if cancels { 0 } else { self.draw.count(1..=appetite) };
                let mut ask = want.clone();
                if self.draw.uses("invalid-asks", 2) {
                    ask.size[self.draw.count(0..=1) as usize] = self.draw.one(&[-1, 99_999]);
                }
                if local && self.draw.percent(75) {
                    allocate.asks.extend(self.nearby(&mut ask));
                }
                allocate.asks.push(ask);
            }
            if self.draw.uses("releases", 12) {
                allocate.release =
                    (0..self.draw.count(1..=2)).map(|_| self.draw.count(0..=7)).collect();
            }
            if self.draw.uses("blacklists", 6) {
                allocate.avoid.push(self.place());
            } else if self.draw.uses("blacklists", 15) {
                allocate.forgive.push(self.place());
            }
            allocate.idle = self.draw.uses("expiry", 6);
            if allocate.idle {
                self.step(at + 6000, Action::Expire { app: self.app });
            }
            self.step(at, Action::Allocate(Box::new(allocate)));
        }
    }

    fn want(&mut self, index: u32) -> Ask {
        let labelled = !self.labels.is_empty() && self.draw.percent(35);
        Ask {
            priority: self.draw.one(&[1, 5, 5, 20]),
            id: index.into(),
            place: "*".into(),
            size: self.size(),
            label: labelled.then(|| self.draw.one(&self.labels).into()),
            ..Ask::default()
        }
    }

    fn size(&mut self) -> Size {
        let mut size = match self.draw.uses("large-asks", 25) {
            true => vec![self.draw.one(&[4096, 4096, 5000, 6144, 8192]), self.draw.one(&[1, 2, 4])],
            false => vec![
                self.draw.one(&[700, 1024, 1024, 1500, 2048, 3072]),
                self.draw.one(&[1, 1, 1, 2]),
            ],
        };
        size.extend(self.cluster.types.iter().map(|_| self.draw.one(&[0, 0, 0, 0, 1, 2])));
        size
    }

    /// The host and rack rows that go with an ask for `*`, as a MapReduce master sends them.
    fn nearby(&mut self, anywhere: &mut Ask) -> Vec<Ask> {
        anywhere.strict = self.draw.uses("strict-locality", 30);
        let only_hosts = anywhere.strict && self.draw.percent(50);
        let mut rows: Vec<Ask> = Vec::new();
        for _ in 0..self.draw.count(1..=3) {
            let node = &self.cluster.nodes
                [self.draw.count(0..=self.cluster.nodes.len() as u32 - 1) as usize];
            let count = self.draw.count(0..=anywhere.count);
            for (place, strict) in [(&node.name, false), (&node.rack, only_hosts)] {
                match rows.iter_mut().find(|row| row.place == *place) {
                    Some(row) => row.count += count,
                    None => rows.push(Ask {
                        place: place.clone(),
                        count,
                        strict,
                        label: None,
                        ..anywhere.clone()
                    }),
                }
            }
        }
        rows
    }

    fn place(&mut self) -> String {
        let node = &self.cluster.nodes[self.draw.count(0..=4) as usize];
        if self.draw.percent(15) { node.rack.clone() } else { node.name.clone() }
    }

    fn interventions(&mut self, versions: &[TreeVersion], from: u64, until: u64) {
        let app = self.app;
        for _ in 0..2 {
            let at = self.draw.number(from..=until);
            if self.draw.uses("failed-masters", 18) {
                self.step(at, Action::StopMaster { app, status: 1 });
            } else if self.draw.uses("moves", 20) {
                let leaves = tree::at(versions, at).lasting_leaves();
                let queue =
                    if self.draw.percent(8) { "root" } else { &self.draw.one(&leaves).path };
                self.step(at, Action::Move { app, queue: queue.into() });
            } else if self.draw.uses("priority-changes", 35) {
                let priority = self.draw.one(&[0, 1, 2, 3, 15]);
                self.step(at, Action::Prioritize { app, priority });
            }
        }
    }

    /// A master that starts late is told to finish again and again.
    fn finish(&mut self, at: u64, at_once: bool) {
        let app = self.app;
        if at_once || self.draw.uses("kills", 25) {
            return self.step(at, Action::Kill { app });
        }
        for at in (at..self.cluster.end).step_by(10_000).take(8) {
            self.step(at, Action::Unregister { app });
            self.step(at, Action::StopMaster { app, status: 0 });
        }
    }
}
