//! Gangs and selectors of applications that have a master. Hadoop has no gangs.
//!
//! The cycle starts and preempts a gang as a whole. This keeps it whole between those: when a task
//! is lost, and while its master has yet to ask for the lost tasks again.

use std::collections::BTreeMap;

use niddy_cluster::{AppKey, ContainerKey, Rules};
use niddy_records::{AttemptId, ContainerState};

use super::{Deferred, ResourceManager};
use crate::{Error, Explanation, Job, Rule, Submission};

impl ResourceManager {
    /// Refuses constraints that cannot be met, or that the rules in force would pass over.
    pub(super) fn check_constraints(&self, submission: &Submission) -> Result<(), Error> {
        let Some(constraints) = &submission.constraints else { return Ok(()) };
        let rules = self.cluster.rules();
        let problem = if rules != Rules::Global {
            let key = Rules::KEY;
            format!("gangs, selectors and expected run times need {key}=global, not {rules}")
        } else if constraints.gang == Some(0) {
            "a gang has at least one task".to_owned()
        } else if let Some((name, _)) = constraints.selectors.iter().find(|it| it.1.is_empty()) {
            format!("no value of the attribute {name:?} is accepted")
        } else {
            return Ok(());
        };
        Err(Error::Invalid(problem))
    }

    /// Refuses `self.requests` if a gang's asks could then not start together.
    pub(super) fn check_gang_requests(&self, key: AppKey) -> Result<(), Error> {
        let app = &self.cluster[key];
        let Some(least) = app.constraints().gang else { return Ok(()) };
        let old = app.asks.iter().map(|ask| (ask.key, (ask.any.count, ask.partition)));
        let new = self.requests.iter().filter(|request| request.place.is_none());
        let mut asks = BTreeMap::from_iter(old);
        asks.extend(new.map(|request| (request.key, (request.level.count, request.partition))));
        let asks = Vec::from_iter(asks.into_values().filter(|&(count, _)| count > 0));
        let tasks = asks.iter().fold(0u32, |sum, &(count, _)| sum.saturating_add(count));
        if tasks.min(least) > Job::MAX_GANG {
            Err(Error::Invalid(format!("a gang has at most {} tasks", Job::MAX_GANG)))
        } else if asks.windows(2).any(|pair| pair[0].1 != pair[1].1) {
            Err(Error::Invalid("all the tasks of a gang need the same label".to_owned()))
        } else {
            Ok(())
        }
    }

    /// Notes that a container is about to be stopped, which neither it nor its master chose.
    pub(super) fn note_interruption(&mut self, key: ContainerKey) {
        let container = &self.cluster[key];
        let app = &self.cluster[container.app];
        let falls_short = app.constraints().gang.is_some_and(|least| app.tasks() <= least as usize);
        let is_task = !container.master && container.state != ContainerState::Reserved;
        if falls_short && is_task && !app.is_gang_stopped {
            self.deferred.push_back(Deferred::GangInterrupted(container.app, app.attempt));
            self.cluster.set_gang_stopped(container.app, true);
        }
    }

    /// Stops what is left of a gang, unless its attempt has ended meanwhile.
    pub(super) fn stop_gang(&mut self, key: AppKey, attempt: AttemptId) {
        let current = self.applications.get(&attempt.application()).and_then(|it| it.key);
        if current != Some(key) || !self.cluster[key].is_gang_stopped {
            return;
        }
        for container in self.cluster.by_id(&self.cluster[key].containers) {
            if !self.cluster[container].master {
                self.kill_container(container, Explanation::for_nobody(Rule::Gang, None));
            }
        }
    }

    /// Lets a stopped gang start again, and says whether it did. Its master hears of the stop in one
    /// heartbeat and asks again in the next. Until then the asks are only a part of the gang.
    #[inline]
    pub(super) fn resume_gang(&mut self, key: AppKey) -> bool {
        let has_answered =
            self.cluster[key].is_gang_stopped && self.attempts[key].ended_containers.is_empty();
        if has_answered {
            self.cluster.set_gang_stopped(key, false);
        }
        has_answered
    }
}
