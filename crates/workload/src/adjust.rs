//! Changes to a workload that answer "what if": more load, other queues, users' groups.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use crate::error::excerpt;
use crate::input::Input;
use crate::source::Source;
use crate::{Encoding, Error, Job, Workload, gather};

impl Workload {
    /// Gives each queue `factor` times its jobs over the same time, by leaving out or copying evenly
    /// spaced ones. Copies are named `id#2` and so on, and arrive between their original and the
    /// queue's next job.
    pub fn scale(&mut self, factor: f64) -> Result<(), Error> {
        let refuse = |why| Error::in_argument(format!("--scale {factor}: {why}"));
        let scaled = |count: u64| (count as f64 * factor).round() as u64;
        let tasks = self.jobs.iter().map(Job::task_count).sum();
        gather::check_counts(scaled(self.jobs.len() as u64), scaled(tasks)).map_err(refuse)?;
        self.jobs.sort_by_key(|job| job.submit_ms);
        let mut arrivals: HashMap<Arc<str>, (u64, Vec<u64>)> = HashMap::new();
        for job in &self.jobs {
            arrivals.entry(job.queue.clone()).or_default().1.push(job.submit_ms);
        }
        for job in std::mem::take(&mut self.jobs) {
            let (seen, times) = arrivals.entry(job.queue.clone()).or_default();
            *seen += 1;
            let copies = scaled(*seen) - scaled(*seen - 1);
            let gap_ms = times.get(*seen as usize).map_or(0, |next_ms| next_ms - job.submit_ms);
            self.jobs.extend((copies > 0).then(|| job.clone()));
            self.jobs.extend((1..copies).map(|number| copy(&job, number, gap_ms / copies)));
        }
        if self.jobs.is_empty() {
            return Err(refuse("no job is left".to_owned()));
        }
        self.assumptions
            .push(format!("the load is scaled by {factor}, to {} jobs", self.jobs.len()));
        Ok(())
    }

    /// Has every job name no queue, so that the placement rules choose.
    pub fn forget_queues(&mut self) {
        let default: Arc<str> = "default".into();
        for job in &mut self.jobs {
            job.queue = default.clone();
            job.record.iter_mut().for_each(|record| record.is_placed = false);
        }
    }

    /// Reads users' groups from a file. See [`Workload::parse_groups`].
    pub fn read_groups(&mut self, path: &Path, encoding: Encoding) -> Result<(), Error> {
        let input = Input::at(path)?;
        self.parse_groups(&input.name, &input.read()?, encoding)
    }

    /// Takes lines of `user : group group`, as `hdfs groups` prints them, or `user=group,group`.
    pub fn parse_groups(
        &mut self,
        name: &str,
        bytes: &[u8],
        encoding: Encoding,
    ) -> Result<(), Error> {
        Source::with(name, bytes, encoding, |source| {
            let entries = source.text.split(['\n', '\r']).filter(|it| !it.trim().starts_with('#'));
            for entry in entries.flat_map(|line| line.split(';')).filter(|it| !it.trim().is_empty())
            {
                // A second separator is that of /etc/group or of `id`, whose fields mean otherwise.
                let sides = entry.split_once([':', '=']).map(|(user, rest)| (user.trim(), rest));
                let Some((user, groups)) =
                    sides.filter(|(user, rest)| !user.is_empty() && !rest.contains([':', '=']))
                else {
                    let found = excerpt(entry.trim());
                    let message = format!(
                        "expected `USER : GROUP GROUP`, as `hdfs groups` prints, not `{found}`"
                    );
                    return Err(source.error(entry, message));
                };
                let groups = groups.split(',').flat_map(str::split_whitespace).map(str::to_owned);
                self.user_groups.entry(user.to_owned()).or_default().extend(groups);
            }
            if self.user_groups.is_empty() {
                Err(source.file_error("it names no user"))
            } else {
                Ok(())
            }
        })
    }
}

/// A job like `job`, `number` steps later, of which no time was ever recorded.
fn copy(job: &Job, number: u64, step_ms: u64) -> Job {
    let (id, submit_ms) = (format!("{}#{}", job.id, number + 1), job.submit_ms + number * step_ms);
    let mut copy = Job { id, submit_ms, ..job.clone() };
    copy.record.iter_mut().for_each(|it| (it.wait_ms, it.elapsed_ms) = (None, None));
    copy
}
