//! Headless Chromium, driven over its debugging pipe.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::process::eventually;

pub(crate) struct Browser {
    child: Child,
    commands: ChildStdin,
    replies: BufReader<ChildStdout>,
    session: Value,
}

impl Browser {
    pub(crate) fn start(folder: &Path) -> Result<Self> {
        // It takes commands on descriptor 3, and answers on 4.
        let mut child = Command::new("sh")
            .args(["-c", r#"exec chromium "$@" 3<&0 4>&1 >&2"#, "sh", "--remote-debugging-pipe"])
            .args(["--headless", "--no-sandbox", "--disable-gpu", "--no-proxy-server"])
            .arg(format!("--user-data-dir={}", folder.join("chromium").display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(folder.join("chromium.err"))?)
            .spawn()?;
        let (commands, replies) = child.stdin.take().zip(child.stdout.take()).context("no pipe")?;
        let mut browser =
            Self { child, commands, replies: BufReader::new(replies), session: Value::Null };
        let mut tab = browser.call("Target.createTarget", json!({"url": "about:blank"}))?;
        tab["flatten"] = true.into();
        browser.session = browser.call("Target.attachToTarget", tab)?["sessionId"].take();
        Ok(browser)
    }

    pub(crate) fn call(&mut self, method: &str, parameters: Value) -> Result<Value> {
        let mut command = json!({"id": 1, "method": method, "params": parameters});
        if !self.session.is_null() {
            command["sessionId"] = self.session.clone();
        }
        write!(self.commands, "{command}\0").context("is chromium installed?")?;
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes)?;
            ensure!(bytes.pop().is_some(), "chromium has ended, or is not installed");
            let mut reply: Value = serde_json::from_slice(&bytes)?;
            if reply["id"] == 1 {
                return Ok(reply["result"].take());
            }
        }
    }

    pub(crate) fn open(&mut self, url: &str) -> Result<()> {
        self.call("Page.navigate", json!({"url": url}))?;
        let is_there = format!("location.href == {url:?} && document.readyState == 'complete'");
        self.await_value(&is_there).map(drop)
    }

    pub(crate) fn value(&mut self, expression: &str) -> Result<Value> {
        let parameters = json!({"expression": expression, "returnByValue": true, "awaitPromise": true, "userGesture": true});
        Ok(self.call("Runtime.evaluate", parameters)?["result"]["value"].take())
    }

    /// Waits until an expression has a value other than `false`.
    pub(crate) fn await_value(&mut self, expression: &str) -> Result<Value> {
        let value = eventually(expression, || {
            Ok(Some(self.value(expression)?).filter(|it| !it.is_null() && *it != false))
        });
        value.with_context(|| self.whereabouts())
    }

    /// The page's address and its first words, for a failure.
    fn whereabouts(&mut self) -> String {
        let page = self.value("`at ${location.href}: ${document.body.innerText}`");
        format!("{:.2000}", page.unwrap_or_default().to_string())
    }

    /// Waits until the page shows `words`.
    pub(crate) fn await_text(&mut self, words: &str) -> Result<()> {
        self.await_value(&format!(
            "document.readyState == 'complete' && document.body.innerText.includes({words:?})"
        ))
        .map(drop)
    }

    /// Fails unless an expression is true.
    pub(crate) fn assert(&mut self, expression: &str) -> Result<()> {
        let value = self.value(expression)?;
        ensure!(value == true, "{expression} is {value} {}", self.whereabouts());
        Ok(())
    }

    /// Clicks the first link, button or summary with this text.
    pub(crate) fn click(&mut self, words: &str) -> Result<()> {
        let all = "[...document.querySelectorAll('a, button:enabled, summary')]";
        self.assert(&format!("{{ const found = {all}.find(it => it.textContent == {words:?}); found && setTimeout(() => found.click()) > 0 }}"))
    }

    /// Gives the field with this name a value.
    pub(crate) fn fill(&mut self, name: &str, value: &str) -> Result<()> {
        let field = format!("document.getElementsByName({name:?})[0]");
        self.assert(&format!("{field}.value = {value:?}; {field}.value == {value:?}"))
    }

    pub(crate) fn resize(&mut self, width: u32) -> Result<()> {
        let screen =
            json!({"width": width, "height": 740, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen).map(drop)
    }

    pub(crate) fn press(&mut self, key: &str, code: u8) -> Result<()> {
        let text = if code == 13 { "\r" } else { "" };
        ["keyDown", "keyUp"].iter().try_for_each(|kind| {
            let event =
                json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code});
            self.call("Input.dispatchKeyEvent", event).map(drop)
        })
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
