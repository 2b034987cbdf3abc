//! The pages as a person meets them, and the metrics as Prometheus does.

mod actions;
mod hundreds;
mod links;
mod refreshing;

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use niddy_fakes::{User, slots};
use niddy_records::ApplicationId;
use niddy_yarn_protocol::client::Submission;

use crate::Suite;
use crate::browser::Browser;
use crate::cluster::{CLIENTS, Cluster, WEB, await_app, get, text};
use crate::site::{Policy, Site};

const NAME: &str = r#"<img src=x onerror="document.title='run'"> & <b>bold</b>"#;
const SECRET: &str = "purl";

pub(crate) fn run(suite: &Suite) -> Result<()> {
    let mut browser = Browser::start(&suite.folder)?;
    // Masters may have 1% of a queue, so a large one waits for as long as the demo's jobs run.
    let mut cluster = Cluster::new(suite, "demo", &Site { master_share: 0.01, ..Site::default() })?;
    fs::write(cluster.path("secret"), SECRET)?;
    let secret = format!("--set=niddy.web.secret-file={}", cluster.path("secret"));
    cluster.serve(cluster.niddy().args(["serve", "--demo", &cluster.path("conf"), &secret]))?;
    // By then four jobs are ahead of ours in its queue.
    await_app("train-ranker-2", "be submitted", |_| true)?;
    let id = submit(NAME)?;
    await_app(NAME, "be listed", |_| true)?;
    read(suite, &mut browser, id)?;
    actions::check(suite, &mut browser, id)?;
    check_metrics(suite, &cluster)?;
    refreshing::check(suite, &mut browser, cluster)?;
    hundreds::check(suite, &mut browser)?;
    if suite.policy == Policy::Capacity {
        check_demo(suite, &mut browser)?;
        links::check(suite, &mut browser)?;
    }
    Ok(())
}

/// Submits an application of ann's, whose master is large.
fn submit(name: &str) -> Result<ApplicationId> {
    let (name, queue) = (name.to_owned(), "batch".to_owned());
    let job = Submission { name, queue, master_size: Some(slots(4)), ..Submission::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    Ok(runtime.block_on(async { User::connect(CLIENTS, "ann").await?.submit(job).await })?)
}

fn read(suite: &Suite, browser: &mut Browser, id: ApplicationId) -> Result<()> {
    suite.check("from the overview to a waiting application, by keyboard", || {
        browser.open(&format!("{WEB}/cluster"))?;
        let is_there = format!("document.activeElement.href?.endsWith('/app/{id}')");
        for _ in 0..100 {
            if browser.value(&is_there)? != true {
                browser.press("Tab", 9)?;
            }
        }
        ensure!(browser.value(&is_there)? == true, "the keyboard does not reach its link");
        browser.press("Enter", 13)?;
        let reason = browser.await_value("document.querySelector('#why')?.innerText")?;
        let key = match suite.policy {
            Policy::Capacity => "maximum-am-resource-percent",
            Policy::Fair => "maxAMShare",
        };
        ensure!(text(&reason).contains(key), "it says {reason}");
        Ok(())
    })?;
    suite.check("a name with HTML shows as text, and no page is wider than a phone", || {
        browser.resize(360)?;
        let own = format!("/app/{id}");
        for page in ["", "/apps", &own, "/scheduler", "/queue/root.batch", "/nodes", "/preemptions"]
        {
            browser.open(&format!("{WEB}/cluster{page}"))?;
            let words = browser.value("document.body.innerText")?;
            let has_name = text(&words).contains(NAME) || !["", "/apps", &own].contains(&page);
            let elements = browser.value("document.querySelectorAll('main img, main b').length")?;
            ensure!(has_name && elements == 0, "{page} shows {words}");
            let width = browser.value("document.documentElement.scrollWidth")?;
            ensure!(width.as_u64() <= Some(360), "{page} is {width} wide");
        }
        Ok(())
    })
}

fn check_demo(suite: &Suite, browser: &mut Browser) -> Result<()> {
    let mut cluster = Cluster::new(suite, "built-in", &Site::default())?;
    cluster.serve(cluster.niddy().args(["serve", "--demo"]))?;
    suite.check("the demo has GPUs in use on a label, and preempts", || {
        browser.open(&format!("{WEB}/cluster/scheduler?label=gpu"))?;
        browser.await_value("/root on gpu\\s+100.0%\\s+8 GPUs/.test(document.body.innerText)")?;
        browser.open(&format!("{WEB}/cluster/preemptions?search=ingest-1"))?;
        browser.await_text("and was due")
    })
}

fn check_metrics(suite: &Suite, cluster: &Cluster) -> Result<()> {
    suite.check("promtool check metrics", || {
        let metrics = get(&format!("{WEB}/metrics"), "*/*")?;
        ensure!(metrics.contains("niddy_queue_memory_bytes{"), "the metrics are:\n{metrics}");
        fs::write(cluster.path("metrics"), metrics)?;
        let mut promtool = Command::new("sh");
        cluster
            .spawn("promtool", promtool.args(["-c", "promtool check metrics <metrics"]))?
            .succeed()
            .map(drop)
    })
}
