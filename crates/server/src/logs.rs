//! The audit log and the application summary log, which other programs parse. Their lines are those
//! of Hadoop's `RMAuditLogger` and `RMAppManager.ApplicationSummary`, under its usual log pattern.

use std::fmt::{Display, Write as _};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};

use niddy_records::ApplicationState;
use niddy_service::figures::{java_resource, timestamp};
use niddy_service::{Holding, Refusal, Summary, User};

use crate::link::wall_time;

const FILES: [&str; 2] = ["rm-audit.log", "rm-appsummary.log"];
/// At this size a file becomes `NAME.1`, and so on up to the last that is kept.
const LARGEST_FILE: u64 = 64 << 20;
const OLD_FILES_KEPT: usize = 10;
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
        let mut start = field("USER", &user.name).split_off(1);
        start.extend(user.address.map(|address| field("IP", address)));
        start.extend([field("OPERATION", operation), field("TARGET", target)]);
        Self { start, end: String::new() }
    }

    pub(crate) fn with(mut self, key: &str, value: impl Display) -> Self {
        self.end += &field(key, value);
        self
    }
}

/// No value can start another field or another line.
fn field(key: &str, value: impl Display) -> String {
    let mut text = format!("\t{key}=");
    for character in value.to_string().chars().take(LONGEST_VALUE) {
        match character.is_control() {
            true => text.extend(character.escape_default()),
            false => text.push(character),
        }
    }
    text
}

enum Message {
    /// For the file with this index in [`FILES`].
    Line(usize, String),
    Reopen,
    Close,
}

/// The way to the thread that writes both logs.
#[derive(Clone)]
pub(crate) struct Logs(Sender<Message>);

impl Logs {
    /// Opens the files, and gives the work of the thread that writes them. With no folder there are none.
    pub(crate) fn open(folder: Option<&Path>) -> io::Result<(Self, impl FnOnce() + use<>)> {
        let mut files = Vec::new();
        if let Some(folder) = folder {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            for name in FILES {
                files.push(LogFile::open(folder.join(name))?);
            }
        }
        let (sender, messages) = mpsc::channel();
        Ok((Self(sender), move || keep_writing(files, &messages)))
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
            None => ("INFO", field("RESULT", "SUCCESS")),
            Some((description, permissions)) => {
                let why = field("DESCRIPTION", description) + &field("PERMISSIONS", permissions);
                ("WARN", field("RESULT", "FAILURE") + &why)
            }
        };
        self.line(0, format_args!("{level} resourcemanager.RMAuditLogger: {start}{result}{end}"));
    }

    pub(crate) fn ended(&self, Summary { report, line }: &Summary) {
        self.line(1, format_args!("INFO resourcemanager.RMAppManager$ApplicationSummary: {line}"));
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
        let (owner, size) = (User { name: user.clone(), ..User::default() }, &container.resource);
        let mut entry = Audit::new(&owner, operation, "SchedulerApp")
            .with("APPID", container.id.application())
            .with("CONTAINERID", container.id)
            .with("RESOURCE", java_resource(size))
            .with("QUEUENAME", queue);
        if let Some(label) = &container.label {
            entry = entry.with("NODELABEL", label);
        }
        self.enter(&entry, None);
    }

    fn line(&self, file: usize, text: std::fmt::Arguments) {
        let mut line = timestamp(wall_time()).replace(['T', 'Z'], " ").replace('.', ",");
        let _ = writeln!(line, "{text}");
        let _ = self.0.send(Message::Line(file, line));
    }

    /// For after another program has moved the files away.
    pub(crate) fn reopen(&self) {
        let _ = self.0.send(Message::Reopen);
    }

    /// Ends the thread, once it has written all so far.
    pub(crate) fn close(&self) {
        let _ = self.0.send(Message::Close);
    }
}

fn keep_writing(mut files: Vec<LogFile>, messages: &Receiver<Message>) {
    for message in messages {
        match message {
            Message::Line(index, line) => {
                if let Some(Err(error)) = files.get_mut(index).map(|file| file.write(&line)) {
                    tracing::error!(%error, file = FILES[index], line, "Cannot write this line");
                }
            }
            Message::Reopen => {
                if let Err(error) = files.iter_mut().try_for_each(LogFile::reopen) {
                    tracing::error!(%error, "Cannot open the logs again");
                }
            }
            Message::Close => return,
        }
    }
}

struct LogFile {
    path: PathBuf,
    file: File,
}

impl LogFile {
    fn open(path: PathBuf) -> io::Result<Self> {
        let file = File::options().append(true).create(true).mode(0o640).open(&path)?;
        Ok(Self { path, file })
    }

    fn reopen(&mut self) -> io::Result<()> {
        *self = Self::open(self.path.clone())?;
        Ok(())
    }

    fn write(&mut self, line: &str) -> io::Result<()> {
        self.file.write_all(line.as_bytes())?;
        if self.file.metadata()?.len() < LARGEST_FILE {
            return Ok(());
        }
        let named = |age: usize| match age {
            0 => self.path.clone(),
            _ => self.path.with_extension(format!("log.{age}")),
        };
        for age in (0..OLD_FILES_KEPT).rev().filter(|&age| named(age).exists()) {
            fs::rename(named(age), named(age + 1))?;
        }
        self.reopen()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_file_is_moved_aside_and_only_so_many_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = LogFile::open(folder.path().join("a.log")).unwrap();
        for _ in 0..OLD_FILES_KEPT + 2 {
            log.file.set_len(LARGEST_FILE).unwrap();
            log.write("the last line of a file\n").unwrap();
        }
        log.write("the first\n").unwrap();
        assert_eq!(fs::read_to_string(&log.path).unwrap(), "the first\n");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1 + OLD_FILES_KEPT);
    }
}
