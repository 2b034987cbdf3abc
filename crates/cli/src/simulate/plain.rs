//! A replay's report, for a person.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use niddy_advice::{describe_loop, percentiles};
use niddy_simulator::{ApplicationReport, Ending, QueueReport, Report, State};

use crate::table::Column::{Figure, Text};
use crate::table::Table;
use crate::text::{count, duration, number, printable, resource, some_of, time, write_assumptions};

/// How many messages are listed for one reason.
const MOST_LISTED: usize = 5;

pub(super) fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    writeln!(out, "{}", summary(report))?;
    write!(out, "\n{}\n{}", use_table(&report.queues), time_table(report))?;
    write_legend(out, &report.queues)?;
    if report.queues.iter().any(|it| it.figures.recorded_runtime_p50_ms.is_some()) {
        write!(out, "\nAs the cluster recorded them:\n{}", recorded_table(&report.queues))?;
    }
    if report.containers_preempted > 0 {
        write!(out, "\n{}", preemption_table(&report.queues))?;
    }
    if let Some(found) = &report.preemption_loop {
        writeln!(out, "\n{}", printable(&describe_loop(found)))?;
    }
    write_unfinished(out, &report.applications)?;
    write_assumptions(out, &report.assumptions)
}

fn summary(report: &Report) -> String {
    let jobs = count(report.applications.len() as u64, "job");
    let finished = report.applications.iter().filter(|it| it.state == State::Finished).count();
    let containers = count(report.containers_allocated, "container");
    let outcome = format!("{} of {jobs} finished, with {containers}", number(finished as u64));
    let end = duration(report.end_ms);
    match report.ending {
        Ending::Complete => format!("{outcome}, in {end}."),
        Ending::TimeLimit => format!("Stopped at {end}. So far {outcome}."),
        Ending::Stuck => format!("{outcome}. After {end} nothing more can happen."),
        Ending::PreemptionLoop => format!("{outcome}. At {end} preemption was found to loop."),
    }
}

fn use_table(queues: &[QueueReport]) -> Table {
    let mut table =
        Table::new([Text("queue"), Figure("guaranteed"), Figure("mean use"), Figure("peak use")]);
    for QueueReport { path, guaranteed, figures } in queues {
        let amounts = [guaranteed, &figures.use_mean, &figures.use_peak].map(resource);
        table.row([path.clone()].into_iter().chain(amounts));
    }
    table
}

fn time_table(report: &Report) -> Table {
    let mut table = Table::new([
        Text("queue"),
        Figure("jobs"),
        Figure("wait p50"),
        Figure("wait p95"),
        Figure("task wait p95"),
        Figure("run p50"),
        Figure("run p95"),
        Text("commonest reason"),
    ]);
    for (QueueReport { path, figures, .. }, times) in report.queues.iter().zip(percentiles(report))
    {
        let [wait_p50, wait_p95, runtime_p50, runtime_p95] =
            times.map(|it| it.unwrap_or_else(|| time(None)));
        table.row([
            path.clone(),
            number(figures.applications),
            wait_p50,
            wait_p95,
            time(figures.task_wait_p95_ms),
            runtime_p50,
            runtime_p95,
            figures.commonest_reason.map_or("-", |reason| reason.code()).to_owned(),
        ]);
    }
    table
}

/// Beside the replay's own times, these show how far it can be trusted.
fn recorded_table(queues: &[QueueReport]) -> Table {
    let headings = [
        "wait p50", "replayed", "wait p95", "replayed", "run p50", "replayed", "run p95",
        "replayed",
    ];
    let mut table = Table::new([Text("queue")].into_iter().chain(headings.map(Figure)));
    for QueueReport { path, figures, .. } in queues.iter().filter(|it| it.figures.applications > 0)
    {
        let times = [
            figures.recorded_wait_p50_ms,
            figures.wait_p50_ms,
            figures.recorded_wait_p95_ms,
            figures.wait_p95_ms,
            figures.recorded_runtime_p50_ms,
            figures.runtime_p50_ms,
            figures.recorded_runtime_p95_ms,
            figures.runtime_p95_ms,
        ];
        table.row([path.clone()].into_iter().chain(times.map(time)));
    }
    table
}

fn write_legend(out: &mut dyn Write, queues: &[QueueReport]) -> io::Result<()> {
    writeln!(
        out,
        "\n  wait: until a job's master starts; task wait: from ask to grant; run: until the job ends"
    )?;
    let reasons: BTreeSet<_> = queues.iter().filter_map(|it| it.figures.commonest_reason).collect();
    reasons.iter().try_for_each(|reason| writeln!(out, "  {reason}: {}", reason.description()))
}

fn preemption_table(queues: &[QueueReport]) -> Table {
    let mut table = Table::new([
        Text("queue"),
        Figure("containers killed"),
        Figure("their run time"),
        Figure("work lost"),
    ]);
    for QueueReport { path, figures, .. } in queues {
        if figures.containers_preempted > 0 {
            let gigabyte_hours = figures.lost_work.memory_mb() as f64 / 1024.0 / 3600.0;
            table.row([
                path.clone(),
                number(figures.containers_preempted),
                duration(figures.lost_work_ms),
                format!("{gigabyte_hours:.2} GB-hours"),
            ]);
        }
    }
    table
}

/// A few jobs for each reason, so that a thousand with one cause do not hide one with another.
fn write_unfinished(out: &mut dyn Write, jobs: &[ApplicationReport]) -> io::Result<()> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for job in jobs {
        let state = match job.state {
            State::Finished => continue,
            State::Rejected => "Rejected",
            State::Killed => "Killed",
            State::Waiting => "Still waiting",
            State::Running => "Still running",
        };
        // Without a message, the reason is what held the job earlier, not what does now.
        groups.entry((state, job.reason.filter(|_| job.message.is_some()))).or_default().push(job);
    }
    for ((state, reason), jobs) in groups {
        let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
        writeln!(out, "\n{state}{reason}: {}", count(jobs.len() as u64, "job"))?;
        write_by_message(out, &jobs)?;
    }
    Ok(())
}

/// Jobs that one limit holds have one message, which is printed once, under their ids.
fn write_by_message(out: &mut dyn Write, jobs: &[&ApplicationReport]) -> io::Result<()> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for job in jobs {
        groups.entry((&job.queue, &job.message)).or_default().push(job.id.as_str());
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, ids)| Reverse(ids.len()));
    let (shown, others) = groups.split_at(groups.len().min(MOST_LISTED));
    for ((queue, message), ids) in shown {
        writeln!(out, "  {}: {}", printable(queue), some_of(ids))?;
        message.iter().try_for_each(|message| writeln!(out, "    {}", printable(message)))?;
    }
    match others.iter().map(|(_, ids)| ids.len() as u64).sum::<u64>() {
        0 => Ok(()),
        more => writeln!(out, "  and {} more, which --json lists", number(more)),
    }
}
