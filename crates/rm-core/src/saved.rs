//! The stored form of an application and its attempts: Hadoop's `ApplicationStateData` and
//! `ApplicationAttemptStateData`. Every later release reads what any release wrote.

use niddy_records::{
    ApplicationId, ApplicationReport, ApplicationState, AttemptId, AttemptReport, AttemptState,
    Container, FinalStatus, Millis,
};
use serde::{Deserialize, Serialize};

use crate::Submission;
use crate::submission::MasterKind;

/// All that must outlive a restart about one application. Its containers need not: the nodes
/// report them.
///
/// Store it with serde, in a format that keeps field names, and give it back to
/// [`ResourceManager::restore`](crate::ResourceManager::restore). It carries its format's version,
/// and a record of an earlier format is converted as it is read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "AnyFormat")]
pub struct SavedApplication {
    pub(crate) format: Format,
    pub(crate) submission: Submission,
    pub(crate) submitted_at: Millis,
    pub(crate) queue: Box<str>,
    pub(crate) priority: i32,
    pub(crate) expires_at: Option<Millis>,
    /// The latest, oldest first. All but the last have ended.
    pub(crate) attempts: Vec<SavedAttempt>,
    /// When masters failed in ways that count towards the limit on attempts.
    pub(crate) failures: Box<[Millis]>,
    pub(crate) diagnostics: Box<str>,
    pub(crate) outcome: Option<Outcome>,
}

/// One attempt of a [`SavedApplication`], for a store that keeps each in a record of its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedAttempt {
    pub(crate) id: AttemptId,
    pub(crate) state: AttemptState,
    pub(crate) master: Option<Container>,
    pub(crate) started_at: Millis,
    pub(crate) ended_at: Option<Millis>,
    pub(crate) diagnostics: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub(crate) state: ApplicationState,
    pub(crate) status: FinalStatus,
    pub(crate) at: Millis,
}

/// The version of the stored form. A record from a later release is refused, not misread.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub(crate) struct Format;

const VERSION: u32 = 2;

impl From<Format> for u32 {
    fn from(_: Format) -> Self {
        VERSION
    }
}

impl TryFrom<u32> for Format {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        match version {
            1..=VERSION => Ok(Self),
            _ => Err(format!("the record has format {version}, and this release reads {VERSION}")),
        }
    }
}

/// The fields of every format so far.
#[derive(Deserialize)]
struct AnyFormat {
    format: Format,
    submission: Submission,
    submitted_at: Millis,
    queue: Box<str>,
    priority: i32,
    expires_at: Option<Millis>,
    failures: Box<[Millis]>,
    diagnostics: Box<str>,
    outcome: Option<Outcome>,
    #[serde(default)]
    attempts: Vec<SavedAttempt>,
    /// Format 1 had only the number of the last attempt that had a master, or 0.
    #[serde(default)]
    attempt: u32,
    /// With it came that master's container, until it failed.
    master: Option<Container>,
}

impl From<AnyFormat> for SavedApplication {
    fn from(any: AnyFormat) -> Self {
        let record = Self {
            format: any.format,
            submission: any.submission,
            submitted_at: any.submitted_at,
            queue: any.queue,
            priority: any.priority,
            expires_at: any.expires_at,
            attempts: any.attempts,
            failures: any.failures,
            diagnostics: any.diagnostics,
            outcome: any.outcome,
        };
        if any.attempt == 0 { record } else { record.with_only_attempt(any.attempt, any.master) }
    }
}

impl SavedApplication {
    /// The record of an application that another ResourceManager has accepted, to rebuild its state.
    pub fn observed(submission: Submission, master: Option<Container>) -> Self {
        let record = Self {
            format: Format,
            submitted_at: 0,
            queue: submission.queue.clone().unwrap_or_default(),
            priority: submission.priority.map_or(0, niddy_records::Priority::value),
            expires_at: None,
            attempts: Vec::new(),
            failures: Box::default(),
            diagnostics: Box::default(),
            outcome: None,
            submission,
        };
        if master.is_some() { record.with_only_attempt(1, master) } else { record }
    }

    /// The record of an application that was stored in another form, without its attempts.
    ///
    /// `report` gives what [`report`](Self::report) would, but for the name and the user. `failures`
    /// are [as in a record](Self::failures).
    pub fn from_report(
        submission: Submission,
        report: &ApplicationReport,
        failures: Vec<Millis>,
    ) -> Self {
        let outcome = report.state.has_ended().then(|| Outcome {
            state: report.state,
            status: report.final_status.unwrap_or(FinalStatus::Undefined),
            at: report.ended_at.unwrap_or(report.submitted_at),
        });
        Self {
            submitted_at: report.submitted_at,
            queue: report.queue.as_str().into(),
            priority: report.priority.value(),
            expires_at: report.expires_at,
            failures: failures.into(),
            diagnostics: report.diagnostics.as_str().into(),
            outcome,
            ..Self::observed(submission, None)
        }
    }

    /// When its masters failed in ways that count towards the limit on attempts.
    pub fn failures(&self) -> &[Millis] {
        &self.failures
    }

    /// Adds an attempt whose times are unknown. A managed one without a `master` has failed.
    fn with_only_attempt(mut self, number: u32, master: Option<Container>) -> Self {
        let is_managed = matches!(self.submission.master, MasterKind::Managed(_));
        let has_failed = is_managed && master.is_none();
        let mut attempt = AttemptReport::new(self.id().attempt(number), self.submitted_at);
        (attempt.state, attempt.master) = (AttemptState::Launched, master);
        self.attempts = vec![attempt.into()];
        if has_failed {
            let at = self.failures.last().copied().unwrap_or(self.submitted_at);
            self.end_attempt(AttemptState::Failed, at);
        }
        self
    }

    /// The application, which is also the key to store the record under.
    pub fn id(&self) -> ApplicationId {
        self.submission.id
    }

    /// Its latest attempts, oldest first.
    pub fn attempts(&self) -> &[SavedAttempt] {
        &self.attempts
    }

    /// The same record with these attempts, in any order, in place of its own.
    #[must_use]
    pub fn with_attempts(mut self, attempts: impl IntoIterator<Item = SavedAttempt>) -> Self {
        self.attempts = attempts.into_iter().collect();
        self.attempts.sort_by_key(SavedAttempt::id);
        self
    }

    /// What the record says of the application. It knows of no container, and of no running master.
    pub fn report(&self) -> ApplicationReport {
        let mut report = ApplicationReport::new(self.id());
        report.attempt = self.attempts.last().map(SavedAttempt::id);
        (report.name, report.user) =
            (self.submission.name.to_string(), self.submission.user.to_string());
        report.queue = self.queue.to_string();
        report.priority = self.priority.into();
        report.state = self.outcome.map_or(ApplicationState::Accepted, |outcome| outcome.state);
        report.final_status = self.outcome.map(|outcome| outcome.status);
        report.diagnostics = self.diagnostics.to_string();
        (report.submitted_at, report.expires_at) = (self.submitted_at, self.expires_at);
        report.ended_at = self.outcome.map(|outcome| outcome.at);
        report
    }

    /// The attempt that has not ended.
    pub(crate) fn current_attempt(&mut self) -> Option<&mut SavedAttempt> {
        self.attempts.last_mut().filter(|attempt| !attempt.state.has_ended())
    }

    /// The container of that attempt's master.
    pub(crate) fn master(&self) -> Option<&Container> {
        self.attempts.last().filter(|attempt| !attempt.state.has_ended())?.master.as_ref()
    }

    /// Ends the current attempt, for the reason in the application's diagnostics.
    pub(crate) fn end_attempt(&mut self, state: AttemptState, at: Millis) {
        if let Some(last) = self.attempts.last_mut().filter(|last| !last.state.has_ended()) {
            (last.state, last.ended_at) = (state, Some(at));
            last.diagnostics = self.diagnostics.to_string();
        }
    }

    /// Ends the current attempt in the way that the application has ended.
    pub(crate) fn end_attempt_with_outcome(&mut self, at: Millis) {
        match self.outcome.map(|outcome| outcome.state) {
            Some(ApplicationState::Finished) => self.end_attempt(AttemptState::Finished, at),
            Some(ApplicationState::Killed) => self.end_attempt(AttemptState::Killed, at),
            Some(_) => self.end_attempt(AttemptState::Failed, at),
            None => {}
        }
    }
}

impl SavedAttempt {
    /// The attempt, which is also the key to store the record under.
    pub fn id(&self) -> AttemptId {
        self.id
    }

    /// What the record says of the attempt.
    pub fn report(&self) -> AttemptReport {
        let mut report = AttemptReport::new(self.id, self.started_at);
        (report.state, report.ended_at) = (self.state, self.ended_at);
        (report.master, report.diagnostics) = (self.master.clone(), self.diagnostics.clone());
        report
    }
}

/// For an attempt that was stored in another form.
impl From<AttemptReport> for SavedAttempt {
    fn from(report: AttemptReport) -> Self {
        let AttemptReport { id, state, master, started_at, ended_at, diagnostics, .. } = report;
        Self { id, state, master, started_at, ended_at, diagnostics }
    }
}
