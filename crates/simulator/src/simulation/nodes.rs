//! Plays the nodes: their heartbeats, and the starts and ends that those report.

use niddy_records::{ContainerStatus, ExitStatus};
use niddy_rm_core::Event as Input;

use super::Simulation;
use crate::heartbeats::Beat;
use crate::{Error, Observer};

impl<O: Observer> Simulation<'_, O> {
    pub(super) fn skip_to(&mut self, beat: Beat) {
        self.start_containers_before(beat);
        if beat.round > self.heartbeats.next().round {
            self.heartbeats
                .ending_in(beat.round)
                .for_each(|(slot, node)| self.core.prefetch(slot, node));
        }
        self.heartbeats.skip_to(beat);
    }

    /// Tells the core of the starts that the beats before `beat` would have reported.
    #[inline]
    pub(super) fn start_containers_before(&mut self, beat: Beat) {
        self.heartbeats.take_starts_before(beat, |id, slot| self.core.container_started(id, slot));
    }

    #[inline]
    pub(super) fn node_heartbeat(&mut self, node: usize) -> Result<(), Error> {
        let beat = Beat { node, ..self.heartbeats.next() };
        self.now = self.heartbeats.time_of(beat);
        self.timers_from = self.now + 1;
        if !self.options.every_heartbeat {
            self.start_containers_before(Beat { node: node + 1, ..beat });
        }
        if self.is_brief && !self.heartbeats.reports_killed(node) {
            self.core.node_heartbeat_briefly(self.now, node, self.heartbeats.beat(node));
            return self.take_effects();
        }
        self.send_heartbeat(node)
    }

    #[inline(never)]
    fn send_heartbeat(&mut self, node: usize) -> Result<(), Error> {
        let Input::NodeHeartbeat(news) = &mut self.node_input else {
            unreachable!("it is made so")
        };
        news.node.clone_from(&self.node_ids[node]);
        if self.options.every_heartbeat {
            let after = Beat { node: node + 1, ..self.heartbeats.next() };
            news.started.clear();
            self.heartbeats.take_starts_before(after, |id, _| news.started.insert(0, id));
        }
        news.ended.clear();
        let killed = self.heartbeats.take_killed(node).into_iter();
        news.ended.extend(killed.map(|id| ContainerStatus::new(id, ExitStatus::ABORTED)));
        let finished = self.heartbeats.beat(node).filter_map(|slot| self.core.container_in(slot));
        news.ended.extend(finished.map(|id| ContainerStatus::new(id, ExitStatus::SUCCESS)));
        if !self.stopping.is_empty() {
            let stopped = news.ended.iter().filter_map(|status| self.stopping.remove(&status.id));
            for container in stopped.collect::<Vec<_>>() {
                self.stopped(&container)?;
            }
        }
        self.core.apply(self.now, &self.node_input)?;
        if !self.is_brief {
            self.observer.step(self.now, &self.node_input, &self.core);
        }
        self.take_effects()
    }
}
