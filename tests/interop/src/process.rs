//! Processes with a log file each, and waiting for what they do.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

/// How long anything may take, on two cores that are busy with a dozen JVMs.
const TIMEOUT: Duration = Duration::from_secs(240);

/// Tries until there is a result.
pub(crate) fn eventually<T>(
    what: &str,
    mut attempt: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    let began = Instant::now();
    while began.elapsed() < TIMEOUT {
        if let Some(result) = attempt().with_context(|| format!("waiting for {what}"))? {
            return Ok(result);
        }
        std::thread::sleep((began.elapsed() / 20).clamp(Duration::from_millis(1), TIMEOUT / 1000));
    }
    bail!("gave up waiting for {what}")
}

pub(crate) fn until(what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    eventually(what, || Ok(holds()?.then_some(())))
}

/// To drop it is `kill -9`.
pub(crate) struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Its standard output goes to `log`, and its standard error to a file beside that.
    pub(crate) fn start(command: &mut Command, log: &Path) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(File::create(log)?);
        command.stderr(File::options().create(true).append(true).open(log.with_extension("err"))?);
        let child = command.spawn().with_context(|| format!("{:?}", command.get_program()))?;
        Ok(Self { child, log: log.to_owned() })
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    /// `name` is such as `TERM`.
    pub(crate) fn signal(&self, name: &str) -> Result<()> {
        let kill =
            Command::new("sh").args(["-c", &format!("kill -{name} {}", self.id())]).status()?;
        ensure!(kill.success(), "it cannot be signalled");
        Ok(())
    }

    pub(crate) fn send_line(&mut self, line: &str) -> Result<()> {
        Ok(writeln!(self.child.stdin.as_mut().context("it has no input")?, "{line}")?)
    }

    pub(crate) fn output(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(&self.log)?).into())
    }

    pub(crate) fn errors(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(self.log.with_extension("err"))?).into())
    }

    pub(crate) fn must_run(&mut self) -> Result<()> {
        match self.child.try_wait()? {
            None => Ok(()),
            Some(status) => bail!("it ended early with {status}: {}", self.last_errors()?),
        }
    }

    /// Waits for its end, and gives whether it succeeded.
    pub(crate) fn wait(&mut self) -> Result<bool> {
        let what = format!("the end of {}", self.log.display());
        Ok(eventually(&what, || Ok(self.child.try_wait()?))?.success())
    }

    /// Waits for it to succeed, and gives its output.
    pub(crate) fn succeed(mut self) -> Result<String> {
        ensure!(self.wait()?, "it failed: {}", self.last_errors()?);
        self.output()
    }

    fn last_errors(&self) -> Result<String> {
        let errors = self.errors()?;
        let lines = Vec::from_iter(errors.lines().filter(|line| !line.starts_with("\tat ")));
        let last = lines[lines.len().saturating_sub(12)..].join("\n");
        Ok(format!("see {}\n{last}", self.log.with_extension("err").display()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
