//! Acts on what the core decides: starts and stops containers, and keeps the figures.

use niddy_records::{ApplicationState, Container, ContainerId, ExitStatus, Millis, Resource};
use niddy_rm_core::driver::Brief;
use niddy_rm_core::{Effect, Explanation};

use super::Simulation;
use super::jobs::{Process, index_of};
use crate::loops::{Claimant, Kill};
use crate::master::{Master, Task};
use crate::statistics::Owner;
use crate::{Error, Event, EventKind, Observer, State};

/// A container that was granted and has not ended.
#[derive(Clone, Copy, Default)]
pub(super) struct Grant<'w> {
    node: u32,
    /// When it started or, until then, when it was granted.
    since_ms: Millis,
    /// What it runs, once a master has taken it.
    task: Option<Task<'w>>,
}

impl Grant<'_> {
    /// A master starts as it is granted.
    fn has_started(&self, container: &Container) -> bool {
        container.master || self.task.is_some()
    }

    fn task_end_ms(&self) -> Option<Millis> {
        self.task.map(|task| self.since_ms.saturating_add(task.kind.duration_ms))
    }
}

impl<'w, O: Observer> Simulation<'w, O> {
    pub(super) fn take_effects(&mut self) -> Result<(), Error> {
        self.steps += 1;
        self.steps_since_change += 1;
        while let Some(brief) = self.core.next_brief() {
            self.take_brief(brief);
        }
        loop {
            let effect = self.core.effects().next();
            let Some(effect) = &effect else { return Ok(()) };
            self.take_effect(effect)?;
        }
    }

    #[inline(always)]
    fn take_brief(&mut self, brief: Brief) {
        match brief {
            Brief::Granted { application, slot, position, size: (memory, vcores) } => {
                self.granted(index_of(application), slot, position, &Resource::new(memory, vcores));
            }
            Brief::Fetched { container, slot, request_id } => {
                self.start_task(container, slot, request_id)
            }
            Brief::Finished { application, size: (memory, vcores) } => {
                self.finished(index_of(application), &Resource::new(memory, vcores), false);
            }
            Brief::Reserved(application) => self.reserved(index_of(application)),
        }
    }

    #[inline(never)]
    fn take_effect(&mut self, effect: &Effect) -> Result<(), Error> {
        let job = |container: &Container| index_of(container.id.application());
        match effect {
            _ if self.live_nodes.is_some() => self.take_live_effect(effect)?,
            Effect::Accepted { application, queue, .. } => {
                self.place(index_of(*application), queue);
                self.open_apps += 1;
                self.sampled_singly.insert(index_of(*application));
            }
            &Effect::Granted { ref container, position, slot, .. } => {
                self.granted(job(container), slot, position, &container.resource);
                if container.master {
                    self.start_master(container.id, slot, position);
                }
                self.emit(EventKind::Allocate, container, None)?;
            }
            Effect::MasterReply(reply) => {
                for container in &reply.granted {
                    if let Some(slot) = self.core.slot(container.id) {
                        self.start_task(container.id, slot, container.request_id);
                    }
                }
            }
            Effect::Reserved(container) => {
                self.reserved(job(container));
                self.emit(EventKind::Reserve, container, None)?;
            }
            Effect::Unreserved(container) => self.emit(EventKind::Unreserve, container, None)?,
            Effect::Marked { container, explanation, .. } => {
                self.emit(EventKind::Mark, container, Some(explanation))?;
            }
            Effect::Preempted { container, explanation, slot, .. } => {
                self.preempted(container, *slot, explanation)?
            }
            Effect::ContainerEnded { container, exit: ExitStatus::SUCCESS, .. } => {
                self.finished(job(container), &container.resource, container.master);
                self.emit(EventKind::Finish, container, None)?;
            }
            Effect::ContainerEnded { container, slot, .. } => self.aborted(container, *slot)?,
            Effect::ApplicationEnded { application, state, diagnostics, .. } => {
                self.ended(index_of(*application), *state, diagnostics);
            }
            _ => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn granted(&mut self, index: usize, slot: u32, node: usize, size: &Resource) {
        let (now, app) = (self.now, &mut self.apps[index]);
        let Some(owner) = app.owner else { return };
        app.containers_held += 1;
        app.containers_kept += 1;
        self.statistics.granted(now, owner, size);
        if self.grants.len() <= slot as usize {
            self.grants.resize(slot as usize + 1, Grant::default());
        }
        self.grants[slot as usize] = Grant { node: node as u32, since_ms: now, task: None };
        self.changed();
        self.wake_master(index, self.timers_from);
    }

    fn start_master(&mut self, container: ContainerId, slot: u32, node: usize) {
        let (now, index) = (self.now, index_of(container.application()));
        self.sample_singly(index);
        let app = &mut self.apps[index];
        (app.state, app.is_master_preempted, app.master_end_ms) = (State::Running, false, None);
        app.start_ms.get_or_insert(now);
        app.reasons.sample(now, None);
        app.master.get_or_insert_with(|| Box::new(Master::new(app.job, now))).start_attempt(now);
        app.process = Some(Process { container, node, is_registered: false, beat_ms: None });
        self.heartbeats.start(node, container, slot);
        self.wake_master(index, self.timers_from);
    }

    /// A master has taken a container.
    #[inline(always)]
    fn start_task(&mut self, container: ContainerId, slot: u32, request_id: i64) {
        let (app, grant) =
            (&mut self.apps[index_of(container.application())], &mut self.grants[slot as usize]);
        let (Some(master), Some(owner)) = (&mut app.master, app.owner) else { return };
        let node = grant.node as usize;
        let Some((task, asked_ms)) = master.take(request_id as u32, node, &self.topology) else {
            return;
        };
        let granted_ms = std::mem::replace(&mut grant.since_ms, self.now);
        grant.task = Some(task);
        self.statistics.tasks_waited(owner, granted_ms.saturating_sub(asked_ms), 1);
        self.heartbeats.start(node, container, slot);
        self.heartbeats.end_at(node, slot, self.now.saturating_add(task.kind.duration_ms));
        if master.waiting_count() == 0 {
            app.reasons.sample(granted_ms, None);
        }
    }

    /// A job that awaits its master waits for a reason of its own once it holds a node.
    #[inline]
    fn reserved(&mut self, index: usize) {
        if self.apps[index].process.is_none() {
            self.sample_singly(index);
        }
    }

    /// A container has run to its end.
    #[inline(always)]
    fn finished(&mut self, index: usize, size: &Resource, is_master: bool) {
        let app = &mut self.apps[index];
        let Some(owner) = app.owner else { return };
        app.containers_held -= 1;
        app.containers_finished += 1;
        self.statistics.freed(self.now, owner, size, true);
        if is_master {
            (app.state, app.process) = (State::Waiting, None);
        } else if let Some(master) = &mut app.master {
            master.task_finished();
            self.wake_master(index, self.timers_from);
        }
        self.changed();
    }

    /// Enters the end of a container that was cut short, and tells its master and its node.
    fn cut_short(&mut self, container: &Container, slot: u32) -> Option<Owner> {
        let index = index_of(container.id.application());
        let app = &mut self.apps[index];
        let (owner, grant) = (app.owner?, &self.grants[slot as usize]);
        app.containers_held -= 1;
        self.statistics.freed(self.now, owner, &container.resource, false);
        if grant.has_started(container) {
            self.heartbeats.kill(grant.node as usize, container.id);
        }
        if let Some(end_ms) = if container.master { app.master_end_ms } else { grant.task_end_ms() }
        {
            self.heartbeats.cancel_end(grant.node as usize, slot, end_ms);
        }
        if container.master {
            (app.state, app.process) = (State::Waiting, None);
        } else if let (Some(master), Some(task)) = (&mut app.master, grant.task) {
            master.task_killed(task);
            self.wake_master(index, self.timers_from);
        }
        self.changed();
        Some(owner)
    }

    fn preempted(
        &mut self,
        container: &Container,
        slot: u32,
        explanation: &Explanation,
    ) -> Result<(), Error> {
        let Some(owner) = self.cut_short(container, slot) else { return Ok(()) };
        let grant = self.grants[slot as usize];
        let ran_ms = if grant.has_started(container) { self.now - grant.since_ms } else { 0 };
        let app = &mut self.apps[index_of(container.id.application())];
        app.is_master_preempted |= container.master;
        app.containers_kept -= 1;
        self.statistics.preempted(owner);
        self.statistics.lost(owner, &container.resource, ran_ms);
        if let Some(claimant) = self.claimant(explanation, owner) {
            let (victim, finished_anywhere) =
                (owner.queue, self.statistics.all_containers_finished());
            self.loops
                .killed(claimant, &Kill { at_ms: self.now, victim, ran_ms, finished_anywhere });
        }
        self.emit(EventKind::Preempt, container, Some(explanation))
    }

    /// Whom a kill is for. Within one queue only an application can gain by it.
    fn claimant(&mut self, explanation: &Explanation, victim: Owner) -> Option<Claimant> {
        let queue = self.statistics.queue(explanation.for_queue()?);
        if queue != victim.queue {
            let (used, finished) =
                (self.statistics.used(queue), self.statistics.containers_finished(queue));
            return Some(Claimant { queue, app: None, used, finished });
        }
        let index = index_of(explanation.claimant()?.application_id?);
        let app = &self.apps[index];
        let (used, finished) = (vec![app.containers_held.into()], app.containers_finished.into());
        Some(Claimant { queue, app: Some(index), used, finished })
    }

    /// A container ended because its application was killed, or its master was.
    fn aborted(&mut self, container: &Container, slot: u32) -> Result<(), Error> {
        let grant = self.grants[slot as usize];
        let Some(owner) = self.cut_short(container, slot).filter(|_| grant.has_started(container))
        else {
            return self.emit(EventKind::Finish, container, None);
        };
        if self.apps[index_of(container.id.application())].is_master_preempted {
            self.statistics.lost(owner, &container.resource, self.now - grant.since_ms);
        }
        self.stopping.insert(container.id, container.clone());
        Ok(())
    }

    /// A node reports the end of a container that was aborted.
    pub(super) fn stopped(&mut self, container: &Container) -> Result<(), Error> {
        self.changed();
        self.emit(EventKind::Finish, container, None)
    }

    fn ended(&mut self, index: usize, state: ApplicationState, diagnostics: &str) {
        self.changed();
        self.sample_singly(index);
        self.open_apps -= usize::from(self.sampled_singly.remove(&index));
        let app = &mut self.apps[index];
        (app.finish_ms, app.process) = (Some(self.now), None);
        app.reasons.sample(self.now, None);
        if state == ApplicationState::Finished {
            app.state = State::Finished;
        } else {
            app.state = State::Killed;
            app.refusal.get_or_insert_with(|| Box::new((None, diagnostics.to_owned())));
        }
        self.count_unstarted_tasks(index, self.now);
    }

    /// Counts the waits of the tasks that will never start, up to `end_ms`.
    pub(super) fn count_unstarted_tasks(&mut self, index: usize, end_ms: Millis) {
        let app = &mut self.apps[index];
        let (Some(master), Some(owner)) = (app.master.take(), app.owner) else { return };
        // Tasks whose ask was refused did not wait.
        if !matches!(app.refusal.as_deref(), Some((Some(_), _))) {
            self.statistics.catch_up(end_ms);
            for batch in master.waiting_batches() {
                self.statistics.tasks_waited(owner, end_ms - batch.asked_ms, batch.count);
            }
        }
    }

    fn emit(
        &mut self,
        event: EventKind,
        container: &Container,
        explanation: Option<&Explanation>,
    ) -> Result<(), Error> {
        if self.is_brief {
            return Ok(());
        }
        let app = &self.apps[index_of(container.id.application())];
        Ok(self.observer.event(&Event {
            at_ms: self.now,
            event,
            app: &app.job.id,
            queue: app.owner.map_or("", |owner| self.statistics.name(owner.queue)),
            user: &app.job.user,
            container: container.id,
            node: container.node.host(),
            resource: &container.resource,
            master: container.master,
            for_queue: explanation.and_then(Explanation::for_queue),
            rule: explanation.map(|explanation| explanation.rule().code()),
            explanation,
        })?)
    }
}
