//! `niddy check --serve --zookeeper`: what a take-over would make of each running job.

use std::io::{self, Write};

use niddy_config::{Diagnostic, Severity};
use niddy_server::{Job, TakeOver};
use serde_json::{Value, json};

use crate::table::{Column, Table};

/// A job that would not carry on as it is makes the check fail.
pub(crate) fn diagnostics(tried: &Result<TakeOver, String>) -> Vec<Diagnostic> {
    let error = |message: String| Diagnostic::new(Severity::Error, message);
    let TakeOver { jobs, damage } = match tried {
        Ok(tried) => tried,
        Err(why) => return vec![error(format!("cannot try a take-over: {why}"))],
    };
    let of_jobs =
        jobs.iter().flat_map(|job| job.problems.iter().map(|why| format!("{}: {why}", job.id)));
    of_jobs
        .chain(damage.iter().map(|why| format!("a take-over would set this aside: {why}")))
        .map(error)
        .collect()
}

pub(crate) fn json(TakeOver { jobs, .. }: &TakeOver) -> Value {
    let job = |Job { id, user, queue, problems }: &Job| json!({"id": id.to_string(), "user": user, "queue": queue, "carries_on": problems.is_empty(), "problems": problems});
    jobs.iter().map(job).collect()
}

pub(crate) fn write(out: &mut dyn Write, TakeOver { jobs, .. }: &TakeOver) -> io::Result<()> {
    if jobs.is_empty() {
        return writeln!(out, "ZooKeeper has no running job.");
    }
    let mut table =
        Table::new(["running job", "user", "queue", "after a take-over"].map(Column::Text));
    for Job { id, user, queue, problems } in jobs {
        let verdict = if problems.is_empty() { "carries on" } else { "see its error" };
        table.row([id.to_string(), user.clone(), queue.clone(), verdict.to_owned()]);
    }
    writeln!(out, "{table}")
}
