//! Spark's event log, which gives an application's real containers: its master and its executors.

use std::collections::BTreeMap;

use niddy_records::Resource;
use serde::Deserialize;
use serde_json::Value;

use crate::error::excerpt;
use crate::gather::{DEFAULT_PRIORITY, FileOfJobs};
use crate::source::Source;
use crate::{Error, Group, Job, Master, Record, Tasks, limits};

/// The least that Spark adds to a heap, and the part of the heap that it adds by default.
const LEAST_OVERHEAD_MB: f64 = 384.0;
const OVERHEAD_FACTOR: f64 = 0.1;

pub(crate) fn is_event_log(text: &str) -> bool {
    let start = text.get(..text.len().min(200)).unwrap_or_default();
    start.starts_with('{') && start.contains("\"Event\"") && start.contains("SparkListener")
}

#[derive(Deserialize)]
struct Kind {
    #[serde(rename = "Event")]
    event: String,
}

struct Executor {
    added_ms: u64,
    removed_ms: Option<u64>,
    cores: Option<i64>,
    profile: u64,
}

/// What the events so far say of one application.
#[derive(Default)]
struct Application {
    start: Value,
    end_ms: Option<u64>,
    /// The latest time of any event that was read.
    last_ms: u64,
    properties: Value,
    /// The executors' requests of each resource profile but the default.
    profiles: BTreeMap<u64, Value>,
    executors: BTreeMap<String, Executor>,
}

/// Logs may follow each other in one file.
pub(crate) fn read(source: &Source, file: &mut FileOfJobs) -> Result<(), Error> {
    let (mut app, mut first_line) = (Application::default(), &source.text[..0]);
    let mut lines = source.text.lines().filter(|line| !line.trim().is_empty()).peekable();
    while let Some(line) = lines.next() {
        let kind = match serde_json::from_str::<Kind>(line) {
            Ok(kind) => kind.event,
            // The application still runs, and writes.
            Err(cause) if cause.is_eof() && lines.peek().is_none() => break,
            Err(_) => {
                return Err(source.error(
                    line,
                    "this line is not one of Spark's events, each of which has a line",
                ));
            }
        };
        if kind == "SparkListenerLogStart" && !app.start.is_null() {
            std::mem::take(&mut app).add_to(file).map_err(|why| source.error(first_line, why))?;
            first_line = line;
        }
        app.take(kind.strip_prefix("SparkListener").unwrap_or_default(), line)
            .map_err(|why| source.error(line, why))?;
    }
    app.add_to(file).map_err(|why| source.error(first_line, why))
}

fn time(value: &Value) -> Option<u64> {
    value.as_u64().filter(|&time| time <= limits::MILLISECONDS)
}

impl Application {
    fn take(&mut self, kind: &str, line: &str) -> Result<(), &'static str> {
        let wanted = ["Application", "Executor", "Environment", "ResourceProfile", "JobEnd"];
        if !wanted.iter().any(|start| kind.starts_with(start)) {
            return Ok(());
        }
        let mut event: Value =
            serde_json::from_str(line).map_err(|_| "this event nests too deep")?;
        let at = time(&event["Timestamp"])
            .or(time(&event["Completion Time"]))
            .ok_or("this event has no `Timestamp`");
        self.last_ms = self.last_ms.max(at.unwrap_or(0));
        let id = event["Executor ID"].as_str().unwrap_or_default().to_owned();
        match kind {
            "ApplicationStart" => self.start = at.map(|_| event)?,
            "ApplicationEnd" => self.end_ms = Some(at?),
            "EnvironmentUpdate" => self.properties = event["Spark Properties"].take(),
            "ResourceProfileAdded" => {
                let profile = event["Resource Profile Id"].as_u64().filter(|&profile| profile > 0);
                self.profiles
                    .extend(profile.map(|it| (it, event["Executor Resource Requests"].take())));
            }
            "ExecutorAdded" if id != "driver" => {
                let info = &event["Executor Info"];
                let (cores, profile) = (
                    info["Total Cores"].as_i64(),
                    info["Resource Profile Id"].as_u64().unwrap_or(0),
                );
                self.executors
                    .insert(id, Executor { added_ms: at?, removed_ms: None, cores, profile });
            }
            "ExecutorRemoved" => {
                self.executors.get_mut(&id).into_iter().for_each(|it| it.removed_ms = at.ok())
            }
            _ => {}
        }
        Ok(())
    }

    fn property(&self, key: &str) -> Option<&str> {
        self.properties[format!("spark.{key}")].as_str().map(str::trim)
    }

    /// A size such as `4g`, in megabytes, which is also the unit of a bare number.
    fn megabytes(&self, key: &str) -> Result<Option<f64>, String> {
        let Some(text) = self.property(key).map(str::to_lowercase) else { return Ok(None) };
        let digits = text.trim_end_matches(char::is_alphabetic);
        let power = match text[digits.len()..].trim_end_matches('b') {
            "" if text.ends_with('b') || key.ends_with("offHeap.size") => Some(-2),
            "k" => Some(-1),
            "" | "m" => Some(0),
            "g" => Some(1),
            "t" => Some(2),
            _ => None,
        };
        let size = digits
            .parse::<u64>()
            .ok()
            .zip(power)
            .map(|(number, power)| number as f64 * 1024_f64.powi(power));
        size.map(Some)
            .ok_or_else(|| format!("spark.{key} is `{}`, not a size such as 4g", excerpt(&text)))
    }

    /// The container of a `role`, whose heap, overhead and cores a resource profile may replace.
    fn container(&self, role: &str, default_mb: f64, profile: &Value) -> Result<Resource, String> {
        let asked = |name: &str| profile[name]["Amount"].as_f64();
        let number = |name: &str| self.property(&format!("{role}.{name}"))?.parse::<f64>().ok();
        let heap =
            asked("memory").or(self.megabytes(&format!("{role}.memory"))?).unwrap_or(default_mb);
        let overhead = asked("memoryOverhead")
            .or(self.megabytes(&format!("{role}.memoryOverhead"))?)
            .or(self.megabytes(&format!("yarn.{role}.memoryOverhead"))?)
            .unwrap_or(
                (heap * number("memoryOverheadFactor").unwrap_or(OVERHEAD_FACTOR))
                    .max(LEAST_OVERHEAD_MB),
            );
        let is_on = |key| role == "executor" && self.property(key) == Some("true");
        let off_heap =
            self.megabytes("memory.offHeap.size")?.filter(|_| is_on("memory.offHeap.enabled"));
        let python = self.megabytes("executor.pyspark.memory")?.filter(|_| is_on("yarn.isPython"));
        let memory = heap + overhead + off_heap.unwrap_or(0.0) + python.unwrap_or(0.0);
        let bounded = |amount: f64| amount.clamp(0.0, limits::INTEGER as f64) as i64;
        let size = Resource::new(
            bounded(memory),
            bounded(asked("cores").or(number("cores")).unwrap_or(1.0)),
        );
        Ok(size.with(
            "yarn.io/gpu",
            bounded(asked("gpu").or(number("resource.gpu.amount")).unwrap_or(0.0)),
        ))
    }

    /// The log does not say when an executor was asked for. Those that an application starts with
    /// are asked for at once, and each other as long after those as it came.
    fn groups(&self, end_ms: u64) -> Result<Vec<Group>, String> {
        let mut executors = Vec::from_iter(self.executors.values());
        executors.sort_by_key(|executor| executor.added_ms);
        let count = |key| self.property(key).and_then(|it| it.parse::<usize>().ok());
        let at_start = match self.property("dynamicAllocation.enabled") {
            Some("true") => count("dynamicAllocation.initialExecutors")
                .max(count("dynamicAllocation.minExecutors"))
                .max(count("executor.instances"))
                .unwrap_or(0),
            _ => count("executor.instances").unwrap_or(2),
        };
        let (mut groups, mut sizes) = (Vec::new(), Vec::new());
        for (index, executor) in executors.iter().enumerate() {
            let profile = self.profiles.get(&executor.profile).unwrap_or(&Value::Null);
            let size = self.container("executor", 1024.0, profile)?;
            let cores = executor.cores.filter(|cores| (1..=limits::INTEGER as i64).contains(cores));
            let size =
                cores.into_iter().fold(size, |size, cores| size.with(Resource::VCORES, cores));
            let ask = sizes.iter().position(|known| *known == size).unwrap_or(sizes.len());
            sizes.extend((ask == sizes.len()).then(|| size.clone()));
            let delay_ms =
                if index < at_start { 0 } else { executor.added_ms - executors[0].added_ms };
            let duration_ms =
                executor.removed_ms.unwrap_or(end_ms).saturating_sub(executor.added_ms);
            let tasks = vec![Tasks { count: 1, duration_ms, preferred_nodes: Vec::new() }];
            groups.push(Group {
                ask: ask as u32,
                size,
                priority: DEFAULT_PRIORITY,
                label: None,
                stage: 0,
                delay_ms,
                tasks,
            });
        }
        Ok(groups)
    }

    fn add_to(self, file: &mut FileOfJobs) -> Result<(), String> {
        let text =
            |field: &str| self.start[field].as_str().filter(|it| it.len() <= limits::NAME_BYTES);
        let (id, submit_ms) = text("App ID").zip(time(&self.start["Timestamp"])).ok_or(
            "this Spark event log has no start of an application: of a rolled one, give the folder",
        )?;
        let end_ms = self.end_ms.unwrap_or(self.last_ms).max(submit_ms);
        if self.end_ms.is_none() {
            file.assumptions
                .note("a Spark application that had not ended runs until its last event");
        }
        let size = match self.property("submit.deployMode") {
            Some("cluster") => self.container("driver", 1024.0, &Value::Null)?,
            _ => self.container("yarn.am", 512.0, &Value::Null)?,
        };
        let mut label = |role| {
            self.property(&format!("yarn.{role}.nodeLabelExpression")).map(|it| file.intern(it))
        };
        let (master_label, label) = (label("am"), label("executor"));
        let groups = self
            .groups(end_ms)?
            .into_iter()
            .map(|it| Group { label: label.clone(), ..it })
            .collect();
        let record = Record {
            name: text("App Name").map(str::to_owned),
            elapsed_ms: Some(end_ms - submit_ms),
            has_ended: self.end_ms.is_some(),
            ..Record::default()
        };
        file.has_unique_ids = true;
        let job = Job {
            id: id.to_owned(),
            queue: file.or_default(self.property("yarn.queue"), "spark.yarn.queue"),
            user: file.or_default(text("User"), "User"),
            submit_ms,
            master: Master { size, label: master_label, least_lifetime_ms: end_ms - submit_ms },
            groups,
            record: Some(Box::new(record)),
            constraints: None,
        };
        file.add(job)
    }
}
