//! The audit log and the application summary log, which other programs parse. Their lines are those
//! of Hadoop's `RMAuditLogger` and `RMAppManager.ApplicationSummary`, under its usual log pattern.

mod files;

use std::fmt::{self, Display, Write};
use std::io;
use std::path::Path;
use std::sync::Arc;

use niddy_records::ApplicationState;
use niddy_service::figures::{java_resource, timestamp};
use niddy_service::{Holding, Refusal, Summary, User};

use self::files::{Files, Log};
use crate::clock::wall_time;

const AUDIT: &str = "resourcemanager.RMAuditLogger";
/// Callers choose some values, such as a queue's name.
const LONGEST_VALUE: usize = 4096;

/// An entry of the audit log, up to its result.
pub(crate) struct Audit {
    start: String,
    end: String,
}

impl Audit {
    /// `target` is the class that serves `operation` in Hadoop.
    pub(crate) fn new(user: &User, operation: &str, target: &str) -> Self {
        let address = user.address.map(|address| format!("\tIP={address}")).unwrap_or_default();
        let (name, operation) = (Value(&user.name), Value(operation));
        let start = format!("USER={name}{address}\tOPERATION={operation}\tTARGET={target}");
        Self { start, end: String::new() }
    }

    pub(crate) fn with(mut self, key: &str, value: impl Display) -> Self {
        let _ = write!(self.end, "\t{key}={}", Value(&value.to_string()));
        self
    }
}

/// Shows text so that it can start no other field and no other line.
struct Value<'a>(&'a str);

impl Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().take(LONGEST_VALUE).try_for_each(|character| match character.is_control() {
            true => write!(out, "{}", character.escape_default()),
            false => out.write_char(character),
        })
    }
}

#[derive(Clone)]
pub(crate) struct Logs(Arc<Files>);

impl Logs {
    /// Opens the files, and gives the work of the thread that writes them. With no folder there are none.
    pub(crate) fn open(folder: Option<&Path>) -> io::Result<(Self, impl FnOnce() + use<>)> {
        Files::open(folder).map(|(files, work)| (Self(files), work))
    }

    pub(crate) fn audit(&self, entry: &Audit, result: Result<(), &Refusal>) {
        match result {
            Ok(()) => self.enter(entry, None),
            Err(Refusal::Forbidden(why)) => self.enter(entry, Some(("Unauthorized user", why))),
            Err(other) => self.enter(entry, Some((&other.to_string(), "UNKNOWN"))),
        }
    }

    /// A failure has a description, and the permissions that were lacking.
    fn enter(&self, Audit { start, end }: &Audit, failure: Option<(&str, &str)>) {
        let (level, result) = match failure {
            None => ("INFO", "SUCCESS".to_owned()),
            Some((description, permissions)) => {
                let (why, lacking) = (Value(description), Value(permissions));
                ("WARN", format!("FAILURE\tDESCRIPTION={why}\tPERMISSIONS={lacking}"))
            }
        };
        self.line(Log::Audit, format_args!("{level} {AUDIT}: {start}\tRESULT={result}{end}"));
    }

    pub(crate) fn ended(&self, Summary { report, line }: &Summary) {
        self.line(
            Log::Summary,
            format_args!("INFO resourcemanager.RMAppManager$ApplicationSummary: {line}"),
        );
        let (how, failure) = match report.state {
            ApplicationState::Finished => ("Succeeded", None),
            ApplicationState::Killed => ("Killed", None),
            _ => ("Failed", Some(("App failed with state: FAILED", &*report.diagnostics))),
        };
        let owner = User { name: report.user.clone(), ..User::default() };
        let entry = Audit::new(&owner, &format!("Application Finished - {how}"), "RMAppManager");
        self.enter(&entry.with("APPID", report.id), failure);
    }

    pub(crate) fn container(&self, operation: &str, Holding { container, user, queue }: &Holding) {
        let (id, size) = (container.id, java_resource(&container.resource));
        let (user, application, queue) = (Value(user), id.application(), Value(queue));
        let label = container.label.as_deref().map(|label| format!("\tNODELABEL={}", Value(label)));
        self.line(
            Log::Containers,
            format_args!(
                "INFO {AUDIT}: USER={user}\tOPERATION={operation}\tTARGET=SchedulerApp\t\
                 RESULT=SUCCESS\tAPPID={application}\tCONTAINERID={id}\tRESOURCE={size}\t\
                 QUEUENAME={queue}{}",
                label.unwrap_or_default()
            ),
        );
    }

    fn line(&self, log: Log, text: fmt::Arguments) {
        let time = timestamp(wall_time());
        let (day, second, millis) = (&time[..10], &time[11..19], &time[20..23]);
        self.0.append(log, |lines| {
            let _ = writeln!(lines, "{day} {second},{millis} {text}");
        });
    }

    /// For after another program has moved the files away.
    pub(crate) fn reopen(&self) {
        self.0.reopen();
    }

    /// Ends the thread, once it has written all so far.
    pub(crate) fn close(&self) {
        self.0.close();
    }
}
