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
        let parameters = json!({"expression": expression, "returnByValue": true});
        Ok(self.call("Runtime.evaluate", parameters)?["result"]["value"].take())
    }

    /// Waits until an expression has a value other than `false`.
    pub(crate) fn await_value(&mut self, expression: &str) -> Result<Value> {
        eventually(expression, || {
            Ok(Some(self.value(expression)?).filter(|it| !it.is_null() && *it != false))
        })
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
