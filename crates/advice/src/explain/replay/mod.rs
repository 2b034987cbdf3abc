//! A job in a replay.

mod followed;
mod forks;

use std::cmp::Reverse;

use niddy_charts::figures::duration;
use niddy_config::{Loaded, Sources};
use niddy_records::Millis;
use niddy_simulator::ApplicationReport;

use self::followed::{FollowedJob, time_held};
use self::forks::{Forks, LEAST_ALLOWANCE};
use super::listing::Groups;
use super::{Answer, Listing, complete, valid};
use crate::{Error, Progress, Replay, code_of};

/// Why the job `app` waits at the end of `replay`, or else why it waited.
pub fn explain_replay(
    app: &str,
    replay: &Replay,
    (sources, loaded): (&Sources, &Loaded),
    progress: Progress,
) -> Result<Answer, Error> {
    explain_within(LEAST_ALLOWANCE, app, replay, (sources, loaded), progress)
}

fn explain_within(
    least_allowance: u64,
    app: &str,
    replay: &Replay,
    (sources, loaded): (&Sources, &Loaded),
    progress: Progress,
) -> Result<Answer, Error> {
    let followed = FollowedJob::find(app, replay)?;
    let (forks, ended) = Forks::record(&followed, loaded, least_allowance, progress)?;
    let report = &ended.report;
    let turn = wait_for_turn(report);
    let unheld = if turn.is_some() { "no limit held it" } else { "nothing held it back" };
    let words = report.message.as_deref().unwrap_or(unheld);
    let remedy = forks.remedy(sources, &ended, progress);
    let answer = Answer {
        changed_at_ms: forks.changed_at_ms().filter(|_| remedy.is_some()),
        assumptions: ended.assumptions.iter().cloned().chain(forks.shortcuts()).collect(),
        notes: Vec::from_iter(turn),
        warnings: replay.warnings.clone(),
        ..Answer::unheld(app, &report.queue, &report.user, &code_of(report.state), words)
    };
    Ok(complete(answer, &ended.outcome, remedy, loaded))
}

/// A sentence, if no reason accounts for most of a long wait for the master.
fn wait_for_turn(app: &ApplicationReport) -> Option<String> {
    /// Reasons are sampled, so a shorter time may have had one.
    const LEAST_MS: Millis = 30_000;
    let wait_ms = app.start_ms? - app.submit_ms;
    let turn_ms = wait_ms.saturating_sub(app.held_ms.iter().map(|(_, time)| time).sum());
    (turn_ms >= LEAST_MS.max(wait_ms / 2)).then(|| {
        let time = duration(turn_ms);
        format!("For {time} a node had room for its master, which waited to be offered that node.")
    })
}

/// The jobs that wait at the end of `replay`, and those that waited before.
pub fn list_replay(replay: &Replay, loaded: &Loaded, progress: Progress) -> Result<Listing, Error> {
    let report = replay.run_showing(valid(loaded)?, progress, "replaying")?;
    let (mut waiting, mut waited, mut earlier) = (Groups::default(), Groups::default(), Vec::new());
    for app in &report.applications {
        let time = app.reason.and_then(|reason| time_held(app, reason));
        match (&app.wait, app.reason) {
            (Some(wait), _) => waiting.add_wait(&app.id, wait, time, loaded),
            (None, Some(reason)) => earlier.push((time, reason, app)),
            (None, None) => {}
        }
    }
    earlier.sort_by_key(|&(time, ..)| Reverse(time));
    for (time, reason, app) in earlier {
        let cause = format!("in {}, {}", app.queue, reason.description());
        waited.add(&app.id, (reason, cause, None), time);
    }
    let (waiting, waited) = (waiting.largest_first(), waited.largest_first());
    Ok(Listing {
        waiting,
        waited,
        rules: report.rules,
        assumptions: report.assumptions,
        warnings: replay.warnings.clone(),
        unknown: Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use niddy_simulator::Options;
    use niddy_workload::{Nodes, Workload};

    use super::*;

    const QUEUES: &str = "<allocations><queue name='busy'/>
        <queue name='capped'><maxResources>3072 mb, 9 vcores</maxResources></queue></allocations>";

    /// A day of small jobs in `busy`, and at noon one in `capped`, which has room for two of its
    /// tasks at a time.
    fn explain(least_allowance: u64, tasks: u32) -> Answer {
        let mut jobs = format!(
            "id,submit,queue,user,tasks,memory_mb,vcores,seconds\njob,43200,capped,ann,{tasks},1024,1,30\n"
        );
        jobs.extend((0..144).map(|it| format!("j{it},{},busy,bo,40,1024,1,5\n", 600 * it + 300)));
        let replay = Replay {
            workload: Workload::parse("jobs.csv", jobs.as_bytes()).unwrap(),
            nodes: Nodes::from_arguments(&["4x8g:8"]).unwrap(),
            options: Options::default(),
            warnings: Vec::new(),
        };
        let sources = Sources::new().with_text("fair-scheduler.xml", QUEUES);
        explain_within(least_allowance, "job", &replay, (&sources, &sources.load()), &|_, _| {})
            .unwrap()
    }

    #[test]
    fn a_change_made_just_before_the_job_comes_gives_the_remedy_of_a_whole_replay() {
        let (whole, forked) = (explain(u64::MAX, 8), explain(30_000, 8));
        assert_eq!(whole.remedy.as_ref().unwrap().key, "root.capped.maxResources");
        assert_eq!(whole.changed_at_ms, None);
        assert!((1..43_200_000).contains(&forked.changed_at_ms.unwrap()));
        assert_eq!(Answer { changed_at_ms: None, ..forked }, whole);
    }

    #[test]
    fn a_long_job_is_searched_on_its_start_and_the_remedy_is_run_to_its_end() {
        let answer = explain(40_000, 600);
        assert_eq!(answer.remedy.unwrap().key, "root.capped.maxResources");
        let [before, after] = [answer.before, answer.after.unwrap()].map(|it| it.runtime_ms);
        assert!(after.unwrap() < before.unwrap() / 2, "{after:?}, from {before:?}");
        assert!(answer.assumptions.iter().any(|it| it.contains("remedies were compared at")));
    }
}
