//! How the cast acts each second, and reacts to the core.

use niddy_rm_core::records::{
    ApplicationId, ApplicationState, Container, ExitStatus, FinalStatus, Millis, NodeId, Resource,
};
use niddy_rm_core::{Effect, Error, Event, Explanation, MasterHeartbeat, MasterReply};

use super::Story;
use crate::cast::{Agent, Master};

impl Story {
    pub(super) fn play_second(&mut self) {
        let next = self.now + 1000;
        self.send("core", Event::Tick);
        for id in Vec::from_iter(self.masters.keys().copied()) {
            self.play_master(id);
        }
        if self.node_delay > 0 {
            self.tick_until(self.now + self.node_delay);
            self.send("core", Event::Tick);
        }
        for index in 0..self.agents.len() {
            let heartbeat = self.agents[index].heartbeat(self.now);
            self.send(heartbeat.node.clone().host(), heartbeat);
        }
        self.tell_new_reasons();
        self.tick_until(next);
    }

    /// Sends the ticks that fall due before `next`, and sets the clock to it.
    fn tick_until(&mut self, next: Millis) {
        while let Some(due) = self.core.next_deadline().filter(|&due| due < next) {
            assert!(due > self.now, "a deadline outlived its tick");
            self.now = due;
            self.send("core", Event::Tick);
        }
        self.now = next;
    }

    fn play_master(&mut self, id: ApplicationId) {
        let Some(attempt) = self.masters[&id].attempt else { return };
        let name = self.masters[&id].name.clone();
        let starting = !std::mem::replace(&mut self.master(id).registered, true);
        if starting {
            self.send(&name, Event::MasterRegistered(attempt));
        }
        self.send(&name, MasterHeartbeat::new(attempt));
        if starting {
            let alive = self.core.containers(id);
            self.master(id).start_over(|task| alive.iter().any(|held| held.container.id == task));
        }
        let mut call = MasterHeartbeat::new(attempt);
        call.requests = self.master(id).changed_requests();
        if !call.requests.is_empty() {
            self.send(&name, call);
        }
        if self.masters[&id].is_done() {
            self.unregister(id);
        }
    }

    pub(super) fn unregister(&mut self, id: ApplicationId) {
        let Master { name, attempt: Some(attempt), .. } = &self.masters[&id] else { return };
        let (status, diagnostics) = (FinalStatus::Succeeded, String::new());
        self.send(&name.clone(), Event::MasterFinished { attempt: *attempt, status, diagnostics });
        self.exit_master(id, ExitStatus::SUCCESS);
    }

    pub(super) fn exit_master(&mut self, id: ApplicationId, exit: ExitStatus) {
        self.master(id).attempt = None;
        if let Some(container) = self.master(id).container.take()
            && let Some(agent) = self.agent(&container.node)
        {
            agent.end(container.id, exit);
        }
    }

    /// Tells of each application whose reason is not the one that was last told.
    fn tell_new_reasons(&mut self) {
        for (&id, master) in &self.masters {
            let wait = self.core.wait(id);
            assert_eq!(self.core.reason(id), wait.as_ref().map(|wait| wait.reason()));
            let Some(wait) = wait else { continue };
            if self.reasons.insert(id, wait.reason()) != Some(wait.reason()) {
                let key = wait.key().map(|key| key.trim_start_matches("yarn.scheduler.capacity."));
                let key = key.map(|key| format!(" ({key})")).unwrap_or_default();
                self.narrator.say(self.now, &master.name, format!("waits: {}{key}", wait.reason()));
            }
        }
    }

    pub(super) fn apply(&mut self, event: &Event) -> Result<(), Error> {
        self.apply_for_headroom(event).map(drop)
    }

    pub(super) fn apply_for_headroom(&mut self, event: &Event) -> Result<Option<Resource>, Error> {
        let result = self.core.apply(self.now, event);
        if let Err(broken) = self.core.check_invariants() {
            panic!("{broken}\nafter {event:?}\nin this story:\n{self}");
        }
        let headroom = self.react();
        result.map(|()| headroom)
    }

    /// Carries out the core's effects, and returns the headroom if a master was told one.
    pub(super) fn react(&mut self) -> Option<Resource> {
        let (mut headroom, mut saved, mut replies) = (None, None, Vec::new());
        for effect in Vec::from_iter(self.core.effects()) {
            self.narrate(&effect);
            match effect {
                Effect::AttemptStarted(attempt) => {
                    let master = self.master(attempt.application());
                    (master.attempt, master.registered) =
                        ((!master.managed).then_some(attempt), false);
                }
                Effect::AttemptEnded(attempt) => self.master(attempt.application()).attempt = None,
                Effect::LaunchMaster(container) => {
                    let master = self.master(container.id.application());
                    master.attempt = Some(container.id.attempt());
                    master.container = Some(container.clone());
                    self.start(container, None);
                }
                Effect::StopContainer { node, container, .. } => {
                    if let Some(agent) = self.agent(&node) {
                        agent.end(container, ExitStatus::KILLED_BY_RESOURCE_MANAGER);
                    }
                }
                Effect::MasterReply(reply) => replies.push(reply),
                Effect::Save { revision, record, .. } => {
                    let json = serde_json::to_string(&record).expect("a record serialises");
                    self.store.insert(record.id(), json);
                    saved = Some(revision);
                }
                Effect::Forget(id) => drop(self.store.remove(&id)),
                _ => {}
            }
        }
        if let Some(revision) = saved {
            self.send("core", Event::Saved(revision));
        }
        for reply in replies {
            headroom = Some(reply.headroom.clone());
            self.hear(reply);
        }
        headroom
    }

    fn hear(&mut self, reply: MasterReply) {
        let id = reply.attempt.application();
        let mut surplus = MasterHeartbeat::new(reply.attempt);
        for container in reply.granted {
            match self.master(id).take(&container) {
                Some(seconds) => self.start(container, seconds),
                None => surplus.release.push(container.id),
            }
        }
        for status in reply.ended {
            self.master(id).task_ended(status.id, status.exit == ExitStatus::SUCCESS);
        }
        self.master(id).marked = reply.marked;
        if !surplus.release.is_empty() {
            self.send("core", surplus);
        }
    }

    fn start(&mut self, container: Container, seconds: Option<u64>) {
        let ends_at = seconds.map(|seconds| self.now + seconds * 1000);
        if let Some(agent) = self.agent(&container.node) {
            agent.start(container, ends_at);
        }
    }

    fn narrate(&mut self, effect: &Effect) {
        match effect {
            Effect::Accepted { application, queue, .. } => {
                self.say(*application, format!("joins {queue}"))
            }
            Effect::Moved { application, queue, .. } => {
                self.say(*application, format!("moves to {queue}"))
            }
            Effect::ApplicationEnded { application, state, diagnostics, .. } => {
                let what = match state {
                    ApplicationState::Finished => "finishes",
                    ApplicationState::Failed => "fails",
                    _ => "is killed",
                };
                let why = if diagnostics.is_empty() { "" } else { ". " };
                self.say(*application, format!("{what}{why}{diagnostics}"));
            }
            Effect::Granted { container, .. } => self.count("starts", container, ""),
            Effect::Reserved(container) => self.count("reserves", container, ""),
            Effect::Unreserved(container) => self.count("unreserves", container, ""),
            Effect::Marked { container, explanation, .. } => {
                self.count("is warned of", container, &cause(explanation));
            }
            Effect::Preempted { container, explanation, .. } => {
                self.count("loses", container, &cause(explanation));
            }
            Effect::ContainerEnded { container, exit, .. } => match *exit {
                ExitStatus::SUCCESS if container.master => {}
                ExitStatus::SUCCESS => self.count("completes", container, ""),
                _ => self.count("drops", container, ""),
            },
            _ => {}
        }
    }

    fn say(&mut self, id: ApplicationId, what: String) {
        self.narrator.say(self.now, &self.masters[&id].name, what);
    }

    fn count(&mut self, what: &str, container: &Container, tail: &str) {
        let id = container.id.application();
        match container.master {
            true => self.say(id, format!("{what} its master on {}{tail}", container.node.host())),
            false => self.narrator.count(self.now, &self.masters[&id].name, what, container, tail),
        }
    }

    pub(super) fn master(&mut self, id: ApplicationId) -> &mut Master {
        self.masters.get_mut(&id).expect("the story submitted it")
    }

    pub(super) fn agent(&mut self, id: &NodeId) -> Option<&mut Agent> {
        self.agents.iter_mut().find(|agent| agent.registration.id == *id)
    }
}

fn cause(explanation: &Explanation) -> String {
    match explanation.for_queue() {
        Some(queue) => format!(" for {queue} ({})", explanation.rule().code()),
        None => format!(" ({})", explanation.rule().code()),
    }
}
