//! Signing in, trying a change, and moving and killing an application.

use anyhow::{Result, ensure};
use niddy_records::ApplicationId;

use super::SECRET;
use crate::Suite;
use crate::browser::Browser;
use crate::cluster::{WEB, rest};
use crate::site::Policy;

/// `id` waits in `batch` for the limit on masters.
pub(super) fn check(suite: &Suite, browser: &mut Browser, id: ApplicationId) -> Result<()> {
    let own_page = format!("{WEB}/cluster/app/{id}");
    suite.check("a change is tried from a queue's page, and its lines are copied", || {
        browser.open(&format!("{WEB}/cluster/queue/root.batch"))?;
        browser.click("Try a change")?;
        let name =
            if suite.policy == Policy::Fair { "maxAMShare" } else { "maximum-am-resource-percent" };
        browser.fill(name, "0.9")?;
        browser.click("Try it")?;
        browser.await_text("Containers that would start")?;
        browser.assert("document.getElementById('copy').click(); true")?;
        browser.await_text("Copied")?;
        browser.assert(&format!("/{name}[^]*>0.9</.test(getSelection())"))
    })?;
    suite.check("signing in leads back to the application", || {
        browser.open(&own_page)?;
        browser.click("Sign in")?;
        browser.await_text("You act as the user that you name")?;
        browser.fill("user", "ann")?;
        browser.fill("secret", SECRET)?;
        browser.assert("document.forms[0].requestSubmit(); true")?;
        browser.await_text("Kill…")
    })?;
    // A master's pages, through the proxy, have this power.
    suite.check("a script on our own site gets no proof with which to confirm", || {
        browser.assert(&format!(
            "fetch('{own_page}/kill', {{method: 'POST'}}).then(async reply =>
                 reply.url.includes('/confirm/') && !reply.url.includes('#')
                 && (await fetch(reply.url, {{method: 'POST'}})).status == 403)"
        ))?;
        browser.assert(
            "window.other = open('', 'other');
             { const form = document.querySelector('.actions form').cloneNode();
               form.target = 'other'; document.body.append(form); form.submit(); true }",
        )?;
        browser.await_value("try { other.location.href != 'about:blank' } catch { true }")?;
        browser.assert("try { other.location.hash; false } catch { other.close(); true }")?;
        ensure!(rest(&format!("apps/{id}/state"))?["state"] != "KILLED", "it was killed");
        Ok(())
    })?;
    suite.check("an application is moved and killed, each after a confirmation", || {
        browser.open(&own_page)?;
        browser.fill("queue", "root.default")?;
        browser.click("Move…")?;
        browser.await_text("Move this application to root.default?")?;
        ensure!(
            rest(&format!("apps/{id}/queue"))?["queue"] == "root.batch",
            "it has moved already"
        );
        browser.click("Move")?;
        browser.await_text("Kill…")?;
        ensure!(rest(&format!("apps/{id}/queue"))?["queue"] == "root.default", "it has not moved");
        browser.click("Kill…")?;
        browser.await_text("Kill this application?")?;
        browser.click("Kill")?;
        browser.await_text("was killed by user ann")
    })
}
