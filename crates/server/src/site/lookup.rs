//! Asking the operating system or a site's script, and remembering the answer.

use std::collections::HashMap;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const TIME_LIMIT: Duration = Duration::from_secs(10);
/// Callers choose the names, so what is remembered needs a bound.
const MOST_REMEMBERED: usize = 50_000;

/// What a program prints, if it succeeds in time. It blocks. No shell sees the arguments.
pub(super) fn output_of(program: &Path, arguments: &[&str]) -> Result<String, String> {
    let run = async {
        let mut command = tokio::process::Command::new(program);
        command.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
        tokio::time::timeout(TIME_LIMIT, command.output()).await?
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let output = runtime.and_then(|runtime| runtime.block_on(run));
    let output = output.map_err(|why| format!("{}: {why}", program.display()))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(format!("{} ended with {}", program.display(), output.status)),
    }
}

#[derive(Default)]
pub(super) struct Memory<T>(Mutex<HashMap<String, (T, Instant, Duration)>>);

impl<T: Clone> Memory<T> {
    pub(super) fn get(&self, name: &str) -> Option<T> {
        let entries = self.0.lock();
        let (value, since, kept) = entries.get(name)?;
        (since.elapsed() < *kept).then(|| value.clone())
    }

    pub(super) fn put(&self, name: &str, value: T, kept: Duration) {
        let mut entries = self.0.lock();
        if entries.len() >= MOST_REMEMBERED {
            entries.clear();
        }
        entries.insert(name.to_owned(), (value, Instant::now(), kept));
    }

    pub(super) fn clear(&self) {
        self.0.lock().clear();
    }
}
