//! 500 queues and 200 users, on the server's pages and in the reports, on a phone.

use std::fs;

use anyhow::Result;

use crate::Suite;
use crate::browser::Browser;
use crate::cluster::{Cluster, WEB};
use crate::site::Site;

const QUEUES: usize = 500;
const USERS: usize = 200;

/// Scrolls `table` to its far corner, where its headings and its names must still show.
const KEEPS_NAMES_IN_VIEW: &str = "{
    const box = table.closest('.scroll');
    box.scrollIntoView();
    box.scrollTo(1e6, 1e6);
    const shows = cell => {
        const { left, top, bottom } = cell.getBoundingClientRect();
        return cell.contains(document.elementFromPoint(left + 9, (top + bottom) / 2));
    };
    box.scrollLeft > 0 && box.scrollTop > 1000 && document.documentElement.scrollWidth <= 390
        && shows(table.rows[0].cells[0]) && shows([...table.rows].at(-1).cells[0])
}";
const NAMES: &str =
    "[...table.tBodies[0].rows].filter(it => !it.hidden).map(it => it.cells[0].innerText)";

pub(super) fn check(suite: &Suite, browser: &mut Browser) -> Result<()> {
    // The last queue has twice the share of any other, and the first has none to spare.
    let share =
        |number| [0.2, 0.3, 0.1][usize::from(number == QUEUES - 1) + 2 * usize::from(number == 0)];
    let queues = (0..QUEUES).map(|number| (format!("q{number}"), share(number))).collect();
    let mut cluster = Cluster::new(suite, "hundreds", &Site { queues, ..Site::default() })?;
    cluster.serve(cluster.niddy().args(["serve", "--demo", &cluster.path("conf")]))?;
    browser.resize(390)?;
    suite.check("500 queues can be sorted, and their names stay in view", || {
        browser.open(&format!("{WEB}/cluster/scheduler"))?;
        browser.await_text("320 GB")?;
        browser.click("Guaranteed")?;
        browser.await_value(
            "location.search == '?sort=-guaranteed' && document.readyState == 'complete'",
        )?;
        let with_table = |expression: &str| {
            format!("window.table = document.querySelector('table'); {expression}")
        };
        browser.assert(&with_table(&format!(
            "[1, 500].map(at => {NAMES}[at]).join() == 'root.q499,root.q0'"
        )))?;
        browser.assert(&with_table(KEEPS_NAMES_IN_VIEW))
    })?;
    suite.check("so can those of the reports, whose queues and users can be searched", || {
        write_reports(&cluster)?;
        for report in ["replay.html", "comparison.html"] {
            browser.open(&format!("file://{}", cluster.path(report)))?;
            for (kind, wanted, found) in [("user", "u199", "u199"), ("queue", "q499", "root.q499")] {
                browser.value(&format!("window.table = document.querySelector('tr[data-{kind}]').closest('table')"))?;
                browser.assert(KEEPS_NAMES_IN_VIEW)?;
                browser.assert(&format!("table.querySelector('thead button').click(); {NAMES}.at(-1) == '{found}'"))?;
                browser.assert(&format!(
                    "{{ const field = document.querySelector('[data-finds={kind}]');
                        field.value = '{wanted}'; field.dispatchEvent(new Event('input')); {NAMES}.join() == '{found}' }}"
                ))?;
            }
        }
        Ok(())
    })
}

/// Each queue has a job, and afterwards there are a quarter of the nodes.
fn write_reports(cluster: &Cluster) -> Result<()> {
    let job = |number| format!("j{number},0,q{number},u{},6,1024,1,60\n", number % USERS);
    let jobs = String::from_iter((0..QUEUES).map(job));
    fs::write(
        cluster.path("jobs.csv"),
        format!("id,submit,queue,user,tasks,memory_mb,vcores,seconds\n{jobs}"),
    )?;
    for command in [
        "simulate conf --html replay.html",
        "compare --before conf --after conf --drop-nodes 12 --html comparison.html",
    ] {
        let arguments = format!("{command} --workload jobs.csv --nodes 16x256g:256");
        cluster.spawn("report", cluster.niddy().args(arguments.split(' ')))?.succeed()?;
    }
    Ok(())
}
