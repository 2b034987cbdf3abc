//! A page keeps itself fresh or says that it is not, and its form matches its rows.

use anyhow::Result;

use super::submit;
use crate::Suite;
use crate::browser::Browser;
use crate::cluster::{Cluster, WEB};

const NOTICE: &str = "document.getElementById('stale')";

/// It ends the server.
pub(super) fn check(suite: &Suite, browser: &mut Browser, cluster: Cluster) -> Result<()> {
    suite.check("a page refreshes itself, and its counts", || {
        browser.open(&format!("{WEB}/cluster/apps?search=latecomer"))?;
        browser.await_text(&submit("latecomer")?.to_string())?;
        browser.await_value("document.forms[1].user?.innerText.includes('ann (1)')").map(drop)
    })?;
    suite.check("after Back, the search box and the lists match the rows", || {
        browser.open(&format!("{WEB}/cluster/apps?user=pipeline"))?;
        browser.fill("search", "latecomer")?;
        browser.fill("user", "ann")?;
        browser.fill("state", "waiting")?;
        browser.click("Filter")?;
        browser.await_value("location.search == '?search=latecomer&state=waiting&user=ann' && document.readyState == 'complete'")?;
        browser.value("history.back()")?;
        browser.await_text("ingest-1")?;
        browser.await_value("{ const { search, state, user } = document.forms[1].elements; [search.value, state.value, user.value].join() == ',,pipeline' }").map(drop)
    })?;
    suite.check(
        "with text selected, a page says that it is stale, and that the server is dead",
        || {
            browser.open(&format!("{WEB}/cluster"))?;
            browser.value("getSelection().selectAllChildren(document.getElementById('server'))")?;
            browser
                .await_value(&format!("{NOTICE}.innerText.includes('while text is selected')"))?;
            browser.assert("getSelection().toString().includes('The active server')")?;
            drop(cluster);
            browser.await_value(&format!(
                "/does not answer. This page is \\d+ seconds old/.test({NOTICE}.innerText)"
            ))?;
            browser.assert(&format!(
                "[0, 500, 1e6].every(y => {{
                 scrollTo(0, y);
                 return document.elementFromPoint(20, innerHeight - 20) == {NOTICE};
             }}) && scrollY > 500"
            ))
        },
    )
}
