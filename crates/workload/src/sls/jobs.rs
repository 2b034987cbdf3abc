//! SLS workloads: one object for each job, and perhaps one that gives the size of the cluster.

use std::collections::HashMap;
use std::sync::Arc;

use niddy_records::Resource;

use super::{MASTER, NODE, TASK};
use crate::constraints::{selectors, yes_or_no};
use crate::error::excerpt;
use crate::gather::{DEFAULT_PRIORITY, FileOfJobs};
use crate::json::Object;
use crate::{Attributes, Constraints, Error, Gang, Group, Job, Master, Node, Nodes, Tasks, limits};

/// What tasks must have in common to share an ask.
#[derive(Clone, PartialEq, Eq, Hash)]
struct AskKind {
    stage: u32,
    priority: i32,
    size: Resource,
    allocation_id: Option<i64>,
}

/// Adds the job or the cluster that `object` describes.
pub(crate) fn read_object(mut object: Object, file: &mut FileOfJobs) -> Result<(), Error> {
    let describes_cluster = object.has("num.nodes");
    if describes_cluster {
        file.read_cluster(&mut object)?;
    }
    if !describes_cluster || object.has("job.tasks") {
        file.read_job(&mut object)?;
    }
    object.ignore_the_rest(&mut file.assumptions);
    Ok(())
}

/// These fields are niddy's own, and Hadoop's SLS passes over them.
fn read_constraints(job: &mut Object) -> Result<Constraints, Error> {
    let is_gang = job.parsed("job.gang", yes_or_no)?;
    let least = job.integer("job.gang.min", 1, limits::TASKS)?;
    Ok(Constraints {
        gang: Gang::new(is_gang, least).map_err(|why| job.error(why))?,
        within: job.name("job.within")?.map(String::from),
        selectors: job.parsed("job.selector", selectors)?.unwrap_or_default(),
        expected_ms: job.count("job.expected.ms", limits::MILLISECONDS)?,
    })
}

/// The cluster of `num.nodes` and `num.racks`.
#[derive(Clone, Copy)]
pub(crate) struct Cluster {
    count: i64,
    racks: i64,
}

impl Cluster {
    pub(crate) fn nodes(self) -> Nodes {
        let node = |number| Node {
            name: format!("node{number}"),
            rack: format!("/rack{}", number % self.racks),
            size: Resource::new(NODE.memory_mb, NODE.vcores),
            label: None,
            attributes: Attributes::default(),
        };
        let assumption = format!(
            "the nodes of `num.nodes` have {} MB and {} vcores",
            NODE.memory_mb, NODE.vcores
        );
        Nodes { list: (0..self.count).map(node).collect(), assumptions: vec![assumption] }
    }
}

impl FileOfJobs {
    fn read_cluster(&mut self, object: &mut Object) -> Result<(), Error> {
        if self.cluster.is_some() {
            return Err(object.error("`num.nodes` was given before: keep one"));
        }
        let count = object.integer("num.nodes", 1, limits::NODES)?.unwrap_or(1);
        let racks = object.integer("num.racks", 1, limits::NODES)?.unwrap_or(1);
        self.cluster = Some(Cluster { count, racks });
        Ok(())
    }

    fn read_job(&mut self, job: &mut Object) -> Result<(), Error> {
        let submit_ms = job.count("job.start.ms", limits::MILLISECONDS)?;
        let submit_ms = submit_ms.ok_or_else(|| job.missing("SLS job", "job.start.ms"))?;
        let id = job.name("job.id")?.map(String::from).unwrap_or_else(|| {
            self.assumptions.note("a job without `job.id` is named by its place: job1, job2, ...");
            format!("job{}", self.job_count() + 1)
        });
        let queue = self.name_or_default(job, "job.queue.name")?;
        let user = self.name_or_default(job, "job.user")?;
        let label = job.name("job.label.expression")?.map(|label| self.intern(&label));
        let copies = job.count("job.count", limits::JOBS)?.unwrap_or(1);
        self.read_kind(job)?;
        let groups: Arc<[Group]> = self.read_groups(job, label.as_ref())?.into();
        let constraints = read_constraints(job)?.checked(&groups).map_err(|why| job.error(why))?;
        let size = MASTER.read(job, &mut self.assumptions)?;
        let master = Master { size, label, least_lifetime_ms: 0 };
        let read = Job { id, queue, user, submit_ms, master, groups, constraints, record: None };
        if copies == 0 {
            self.assumptions.note("skipped a job whose `job.count` is 0");
            return Ok(());
        }
        self.add_copies(read, copies).map_err(|why| job.error(why))
    }

    /// All kinds replay alike, since their delays and task types say all that sets them apart.
    fn read_kind(&mut self, job: &mut Object) -> Result<(), Error> {
        for field in ["am.type", "yarn.sls.am.type"] {
            if let Some(kind) = job.name(field)?
                && !["mapreduce", "dag"].iter().any(|known| kind.eq_ignore_ascii_case(known))
            {
                let kind = excerpt(&kind);
                self.assumptions
                    .note(&format!("a job of the unknown kind `{kind}` runs as MapReduce"));
            }
        }
        Ok(())
    }

    fn read_groups(
        &mut self,
        job: &mut Object,
        label: Option<&Arc<str>>,
    ) -> Result<Vec<Group>, Error> {
        let mut groups: Vec<Group> = Vec::new();
        let mut asks: HashMap<AskKind, u32> = HashMap::new();
        let mut places: HashMap<(u32, u64), usize> = HashMap::new();
        for task in job.objects("job.tasks")?.ok_or_else(|| job.missing("job", "job.tasks"))? {
            let mut task = task?;
            let tasks = self.read_tasks(&mut task)?;
            let delay_ms =
                task.count("container.request.delay", limits::MILLISECONDS)?.unwrap_or(0);
            let kind = self.read_ask_kind(&mut task)?;
            task.ignore_the_rest(&mut self.assumptions);
            let next_ask = asks.len() as u32;
            let ask = *asks.entry(kind.clone()).or_insert(next_ask);
            let place = *places.entry((ask, delay_ms)).or_insert(groups.len());
            if place == groups.len() {
                let AskKind { stage, priority, size, .. } = kind;
                let label = label.cloned();
                groups.push(Group {
                    ask,
                    size,
                    priority,
                    label,
                    stage,
                    delay_ms,
                    tasks: Vec::new(),
                });
            }
            if tasks.count > 0 {
                groups[place].tasks.push(tasks);
            }
        }
        groups.iter_mut().for_each(|group| group.tasks.shrink_to_fit());
        Ok(groups)
    }

    fn read_tasks(&mut self, task: &mut Object) -> Result<Tasks, Error> {
        let count = task.count("count", limits::TASKS)?.unwrap_or(1) as u32;
        let start_ms = task.count("container.start.ms", limits::MILLISECONDS)?;
        let end_ms = task.count("container.end.ms", limits::MILLISECONDS)?;
        let given_ms = task.count("container.duration.ms", limits::MILLISECONDS)?;
        let duration_ms = match (given_ms, start_ms, end_ms) {
            (Some(duration_ms), ..) => duration_ms,
            (None, Some(start), Some(end)) => end.checked_sub(start).ok_or_else(|| {
                task.error(format!("this task ends at {end} ms, before its start at {start} ms"))
            })?,
            (None, Some(_), None) => return Err(task.missing("task", "container.end.ms")),
            (None, None, Some(_)) => return Err(task.missing("task", "container.start.ms")),
            (None, None, None) => return Err(task.missing("task", "container.duration.ms")),
        };
        // The rack before the host is dropped: the cluster's own nodes say where each stands.
        let place = task.name("container.host")?.unwrap_or_default();
        let host = place.rsplit('/').next().filter(|host| !matches!(*host, "" | "*"));
        let preferred_nodes = host.map(|host| self.intern(host)).into_iter().collect();
        Ok(Tasks { count, duration_ms, preferred_nodes })
    }

    fn read_ask_kind(&mut self, task: &mut Object) -> Result<AskKind, Error> {
        let stage = match task.name("container.type")? {
            Some(kind) if kind.eq_ignore_ascii_case("reduce") => 1,
            Some(kind) if !kind.eq_ignore_ascii_case("map") => {
                let kind = excerpt(&kind);
                self.assumptions.note(&format!("a task of the unknown type `{kind}` is a map"));
                0
            }
            _ => 0,
        };
        let execution = task.name("container.execution.type")?;
        if execution.is_some_and(|execution| !execution.eq_ignore_ascii_case("guaranteed")) {
            self.assumptions.note("a task of another `container.execution.type` is GUARANTEED");
        }
        let priority = match task.integer("container.priority", i32::MIN.into(), limits::INTEGER)? {
            Some(priority) => priority as i32,
            None => {
                let note = format!("a task without `container.priority` has {DEFAULT_PRIORITY}");
                self.assumptions.note(&note);
                DEFAULT_PRIORITY
            }
        };
        let allocation_id = task.integer("container.allocation.id", -1, i64::MAX as u64)?;
        let size = TASK.read(task, &mut self.assumptions)?;
        Ok(AskKind { stage, priority, size, allocation_id })
    }
}
