//! The service's entry for one application.

use std::sync::Arc;

use niddy_records::{
    ApplicationId, AttemptId, AttemptState, Container, ContainerId, Millis, NodeId, Priority,
};
use niddy_rm_core::{ResourceManager, SavedApplication, SavedAttempt};
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::common::log_status;
use niddy_yarn_protocol::master::Allocation;
use rustc_hash::FxHashMap;

use crate::stored::HadoopParts;
use crate::{ApplicationDetails, LogStatus, MasterAddresses};

pub(crate) struct Application {
    pub(crate) id: ApplicationId,
    /// Shared with the view, until it changes.
    pub(crate) details: Arc<ApplicationDetails>,
    /// It is dropped once the outcome is settled, since it holds the user's credentials.
    pub(crate) submission: Option<Box<Submission>>,
    /// From that, for as long as its master may call.
    pub(crate) keeps_containers: bool,
    /// The core's last record, taken apart as it is stored.
    pub(crate) record: Option<Box<SavedApplication>>,
    pub(crate) attempts: Vec<SavedAttempt>,
    /// What else its records have, if they are Hadoop's.
    pub(crate) hadoop: Option<Box<HadoopParts>>,
    /// Whether it was read as ended from a record that does not say so yet.
    pub(crate) is_unsaved: bool,
    /// When a node last said that it still needs its tokens, to gather its logs.
    pub(crate) kept_alive_at: Option<Millis>,
    /// These three are from that record, for tokens, counters and masters' replies.
    pub(crate) user: String,
    pub(crate) queue: String,
    pub(crate) priority: Priority,
    /// When its end was durable, and it held nothing more.
    pub(crate) ended_at: Option<Millis>,
    /// The number of the first change to a node that its masters have not been told of.
    pub(crate) next_node_update: Option<u64>,
    /// Why it waits for its master, and when that was worked out.
    pub(crate) wait: Option<(Millis, Arc<str>)>,
    /// The master of its current attempt.
    pub(crate) master: Option<Master>,
    /// Its containers, and since when it has each.
    pub(crate) containers: FxHashMap<ContainerId, Millis>,
    /// The nodes that it has run on, and what each last said of its logs.
    pub(crate) nodes: FxHashMap<NodeId, i32>,
    /// Ends that its master will learn of in its next reply, and those that were in its last. A node
    /// keeps each until the master calls again, so that a restart in between loses none. They are
    /// `justFinishedContainers` and `finishedContainersSentToAM` in `RMAppAttemptImpl`.
    pub(crate) unsent_ends: Vec<(NodeId, ContainerId)>,
    pub(crate) sent_ends: Vec<(NodeId, ContainerId)>,
}

pub(crate) struct Master {
    pub(crate) attempt: AttemptId,
    /// When it was last heard of, from its launch on.
    pub(crate) heard_at: Option<Millis>,
    /// The last reply, for a call that is repeated. It is `None` until the master registers.
    pub(crate) last_reply: Option<Box<Allocation>>,
    /// For each node that it has a token for: the key's id, and when the node registered.
    pub(crate) node_tokens: FxHashMap<NodeId, (i32, Millis)>,
    /// The first change to a node that was in that reply, which is kept without them.
    pub(crate) first_node_update: u64,
    /// The first that came after it had finished. It is told of none from there on.
    pub(crate) end_of_node_updates: u64,
    /// Whether a user has asked for its attempt to fail.
    pub(crate) is_failed_by_user: bool,
    /// Earlier attempts' containers that turned up after it registered.
    pub(crate) inherited: Vec<Container>,
}

impl Master {
    pub(crate) fn new(attempt: AttemptId, heard_at: Option<Millis>) -> Self {
        let (last_reply, node_tokens, first_node_update, inherited) = Default::default();
        Self {
            attempt,
            heard_at,
            last_reply,
            node_tokens,
            first_node_update,
            end_of_node_updates: u64::MAX,
            is_failed_by_user: false,
            inherited,
        }
    }
}

impl Application {
    pub(crate) fn new(
        id: ApplicationId,
        details: ApplicationDetails,
        submission: Option<Submission>,
    ) -> Self {
        let (record, attempts, user, queue, priority, ended_at) = Default::default();
        let (master, containers, nodes, unsent_ends, sent_ends) = Default::default();
        Self {
            id,
            details: Arc::new(details),
            keeps_containers: submission.as_ref().is_some_and(|it| it.keep_containers),
            submission: submission.map(Box::new),
            record,
            attempts,
            hadoop: None,
            is_unsaved: false,
            kept_alive_at: None,
            user,
            queue,
            priority,
            ended_at,
            next_node_update: None,
            wait: None,
            master,
            containers,
            nodes,
            unsent_ends,
            sent_ends,
        }
    }

    pub(crate) fn details_mut(&mut self) -> &mut ApplicationDetails {
        Arc::make_mut(&mut self.details)
    }

    pub(crate) fn addresses_mut(&mut self, attempt: AttemptId) -> &mut MasterAddresses {
        let masters = &mut self.details_mut().masters;
        let index = masters.iter().rposition(|(id, _)| *id == attempt).unwrap_or(masters.len());
        if index == masters.len() {
            masters.reserve_exact(1);
            masters.push((attempt, MasterAddresses::default()));
        }
        &mut masters[index].1
    }

    /// The core's last record, whole.
    pub(crate) fn saved(&self) -> Option<SavedApplication> {
        Some(self.record.clone()?.with_attempts(self.attempts.clone()))
    }

    /// Keeps the core's latest record, and says whether more than its attempts has changed.
    pub(crate) fn set_saved(&mut self, record: SavedApplication) -> bool {
        let report = record.report();
        self.submission.take_if(|_| report.state.has_ended());
        (self.user, self.queue, self.priority) = (report.user, report.queue, report.priority);
        self.attempts = record.attempts().to_vec();
        let before = self.record.replace(Box::new(record.with_attempts([])));
        before != self.record
    }

    /// Takes up where it was before a restart. Gives its master's container, if it has one.
    pub(crate) fn resume(&mut self, core: &ResourceManager, now: Millis) -> Option<Container> {
        let report = core.application(self.id)?;
        self.ended_at = report.ended_at;
        let attempt =
            core.attempt(report.attempt?).filter(|it| it.state == AttemptState::Launched)?;
        self.master = Some(Master::new(attempt.id, Some(now)));
        attempt.master
    }

    pub(crate) fn hold(&mut self, now: Millis, container: &Container) {
        if self.containers.insert(container.id, now).is_none() {
            let details = self.details_mut();
            details.usage.take(now, &container.resource);
            details.attempt_has_run = true;
            details.labelled_containers += usize::from(container.label.is_some());
        }
    }

    /// Notes that it has run on a node, which must be told of its end.
    pub(crate) fn ran_on(&mut self, node: &NodeId) {
        if !self.nodes.contains_key(node) {
            self.nodes.insert(node.clone(), log_status::NOT_START);
        }
    }

    /// Works out how far its logs are from what its nodes have said, and says whether that is news.
    pub(crate) fn review_logs(&mut self, is_overdue: bool) -> bool {
        let has = |wanted: &[i32]| self.nodes.values().any(|status| wanted.contains(status));
        let is_done = |status: &i32| [log_status::SUCCEEDED, log_status::FAILED].contains(status);
        let status = match self.details.logs {
            LogStatus::NotStarted | LogStatus::Running => match self.ended_at {
                Some(_) if self.nodes.is_empty() && !is_overdue => self.details.logs,
                Some(_) if !self.nodes.is_empty() && self.nodes.values().all(is_done) => {
                    if has(&[log_status::FAILED]) {
                        LogStatus::Failed
                    } else {
                        LogStatus::Succeeded
                    }
                }
                Some(_) if is_overdue => LogStatus::TimedOut,
                _ if self.nodes.values().all(|it| *it == log_status::NOT_START) => {
                    self.details.logs
                }
                _ => LogStatus::Running,
            },
            settled => settled,
        };
        if self.ended_at.is_some() && !matches!(status, LogStatus::NotStarted | LogStatus::Running)
        {
            self.nodes = FxHashMap::default();
        }
        let is_news = status != self.details.logs;
        if is_news {
            self.details_mut().logs = status;
        }
        is_news
    }
}
