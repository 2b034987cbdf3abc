//! The `niddy` binary, run as a user or a script runs it.

mod check;
mod compare;
mod explain;
mod records;
mod reports;
mod simulate;
mod snapshot;
mod traps;
mod trust;
mod tune;
mod usage;

use std::process::Command;
use std::{fmt, fs};

use serde_json::Value;
use tempfile::TempDir;

/// Two queues whose keys are on lines 2, 3 and 4.
const CAPACITY: &str = r#"<configuration>
  <property name="yarn.scheduler.capacity.root.queues" value="etl,adhoc"/>
  <property name="yarn.scheduler.capacity.root.etl.capacity" value="75"/>
  <property name="yarn.scheduler.capacity.root.adhoc.capacity" value="25"/>
  <property name="yarn.scheduler.capacity.schedule-asynchronously.enable" value="false"/>
</configuration>"#;

const FAIR: &str = r#"<allocations>
  <queue name="etl"><weight>3</weight></queue>
  <queue name="adhoc"><maxResources>4096 mb, 4 vcores</maxResources></queue>
</allocations>"#;

/// A file of `KEY=VALUE` settings under `yarn.scheduler.capacity.`, one a line from line 2.
fn capacity(settings: &[&str]) -> String {
    let property = |(key, value)| {
        format!("<property name='yarn.scheduler.capacity.{key}' value='{value}'/>\n")
    };
    let properties =
        String::from_iter(settings.iter().filter_map(|it| it.split_once('=')).map(property));
    format!("<configuration>\n{properties}</configuration>")
}

/// One line of a workload: a job whose master and tasks have the default 1 GB and 1 vcore.
fn job(id: &str, queue: &str, start_seconds: u32, tasks: u32, task_seconds: u32) -> String {
    let job = serde_json::json!({
        "job.id": id, "job.queue.name": queue, "job.user": "ann", "job.start.ms": start_seconds * 1000,
        "am.memory-mb": 1024, "am.vcores": 1,
        "job.tasks": [{"count": tasks, "container.duration.ms": task_seconds * 1000,
                       "container.memory-mb": 1024, "container.vcores": 1, "container.priority": 20}],
    });
    format!("{job}\n")
}

/// A user's working folder.
struct Desk(TempDir);

impl Desk {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Self(folder)
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_niddy"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.env_remove("RUST_LOG").env_remove("CLICOLOR_FORCE").env_remove("COLUMNS");
        command
    }

    fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

/// What a command did. It displays as a terminal would show it, and then any status but 0.
struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self}"))
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.stderr, self.stdout)?;
        if self.status == 0 { Ok(()) } else { write!(f, "[status {}]", self.status) }
    }
}
