//! The links that leave our pages, followed to real NodeManagers and a real master.

use std::fs;

use anyhow::Result;

use crate::Suite;
use crate::browser::Browser;
use crate::cluster::{Cluster, Maker, WEB, await_app, text};
use crate::process::until;
use crate::site::Site;

pub(super) fn check(suite: &Suite, browser: &mut Browser) -> Result<()> {
    let cluster = Cluster::start(suite, Maker::Niddy, &Site::default(), 2)?;
    fs::create_dir(cluster.path("words"))?;
    fs::write(cluster.path("words/a"), "knit one purl two\n")?;
    // Its task waits in its JVM's command line, and so keeps the job running.
    let mut client = cluster.client("org.apache.hadoop.examples.WordCount")?;
    client.args(["-D", "mapreduce.map.java.opts=$(sleep 3600)", "words", "counts"]);
    let _client = cluster.spawn("word-count", &mut client)?;
    let app = await_app("word count", "run a task", |app| app["runningContainers"] == 2)?;
    let own_page = format!("{WEB}/cluster/app/{}", text(&app["id"]));

    suite.check("the links to logs lead to the NodeManagers' pages of them", || {
        browser.open(&own_page)?;
        browser.click("Its master's logs")?;
        browser.await_text("syslog : Total file length is")?;
        browser.assert(
            "[...document.links].find(it => it.innerText.startsWith('syslog')).click(); true",
        )?;
        browser.await_text("INFO [")?;
        browser.open(&own_page)?;
        let task =
            "document.querySelectorAll('#containers + div tbody tr')[1]?.querySelector('a')?.href";
        let address = browser.await_value(task)?;
        // A node reports a container as running while it still fetches its files.
        until("the task's logs", || {
            browser.open(text(&address))?;
            Ok(browser.value("document.body.innerText.includes('launch_container.sh')")? == true)
        })?;
        browser.assert("location.pathname.includes('_000002/')")
    })?;
    suite.check("the link to a node leads to its own page", || {
        browser.open(&format!("{WEB}/cluster/nodes"))?;
        browser.click("localhost:8141")?;
        browser.await_text("Total Pmem allocated for Container")
    })?;
    suite.check("the master's pages and their links work through the proxy", || {
        browser.open(&own_page)?;
        browser.click("Open")?;
        browser.await_text("MapReduce Application")?;
        browser.await_value("{ const link = [...document.links].find(it => it.innerText.startsWith('job_')); link?.click(); !!link }")?;
        browser.await_text("Job Overview")?;
        browser.assert(&format!("location.href.startsWith('{WEB}/proxy/')"))
    })
}
