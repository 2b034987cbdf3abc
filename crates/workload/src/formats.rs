//! Tells the formats apart by their contents, and names a file that is something else.

use crate::assumptions::Assumptions;
use crate::gather::FileOfJobs;
use crate::json::{self, Object};
use crate::node::NodesBuilder;
use crate::source::Source;
use crate::{Error, Reading, dynoyarn, history, rest, sls, spark, table};

/// What a JSON object at the top of a file is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    SlsJob,
    SlsRack,
    DynoYarn,
    Apps,
    Nodes,
    /// Hadoop's or ours, but of no use here.
    Other(&'static str),
    Unknown,
}

impl Kind {
    fn of(object: &Object) -> Self {
        let has = |names: &[&str]| names.iter().any(|name| object.has(name));
        match () {
            () if has(&["job.tasks"]) => Self::SlsJob,
            () if has(&["rack"]) && has(&["nodes"]) => Self::SlsRack,
            () if has(&["resourceRequestSpecs", "amResourceRequest"]) => Self::DynoYarn,
            () if object.wraps("apps") || has(&["app", "startedTime"]) => Self::Apps,
            () if object.wraps("nodes") || has(&["node", "nodeHostName"]) => Self::Nodes,
            () if has(&["scheduler"]) => Self::Other("a saved `scheduler` reply"),
            () if has(&["clusterMetrics"]) => Self::Other("a saved `metrics` reply"),
            () if has(&["clusterInfo"]) => Self::Other("a saved `info` reply"),
            () if has(&["RemoteException"]) => Self::Other("a ResourceManager's error reply"),
            () if has(&["property", "properties"]) => Self::Other("a saved configuration"),
            () if object.wraps("jobs") || has(&["mapsTotal"]) => Self::Other(
                "MapReduce's `jobs` reply, which has no sizes (the ResourceManager's `apps` reply has)",
            ),
            () if has(&["attempts"]) => Self::Other(
                "Spark's `applications` reply, which has no sizes (its event logs have)",
            ),
            () if has(&["Classification", "Blueprints", "queuePlacementRules"]) => {
                Self::Other("a configuration")
            }
            () if has(&["jobID"]) => Self::Other("a Rumen trace, which rumen2sls.sh converts"),
            () => Self::Unknown,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::SlsJob => "an SLS workload",
            Self::SlsRack => "an SLS topology of nodes",
            Self::DynoYarn => "a DynoYARN workload",
            Self::Apps => "a saved `apps` reply",
            Self::Nodes => "a saved `nodes` reply",
            Self::Other(name) => name,
            Self::Unknown => "something else",
        }
    }
}

/// Reads a workload of any format.
pub(crate) fn read_jobs(source: &Source, reading: &Reading) -> Result<FileOfJobs, Error> {
    refuse_other_text(source)?;
    let mut file = FileOfJobs::new(source.name);
    let start = source.text.trim_start();
    if spark::is_event_log(start) {
        spark::read(source, &mut file)?;
    } else if is_json(start) {
        read_json_jobs(source, reading, &mut file)?;
    } else if history::is_summary_log(start) {
        history::read_summary_log(source, reading, &mut file)?;
    } else {
        table::read(source, reading, &mut file)?;
    }
    Ok(file)
}

/// Whether a text is meant as JSON, by its `start`. A log's line may start with a bracket too.
pub(crate) fn is_json(start: &str) -> bool {
    let in_list = start.strip_prefix('[').map_or(start, str::trim_start);
    in_list.is_empty() || in_list.starts_with(['{', '[', ']']) || start.starts_with('/')
}

pub(crate) fn read_json_jobs(
    source: &Source,
    reading: &Reading,
    file: &mut FileOfJobs,
) -> Result<(), Error> {
    json::for_each_object(source, |object| match Kind::of(&object) {
        Kind::SlsJob | Kind::Unknown => sls::read_object(object, file),
        Kind::DynoYarn => dynoyarn::read_job(object, file),
        Kind::Apps => history::read_apps(object, reading, file),
        other => Err(object.error(format!("this is {}, not a workload", other.name()))),
    })
}

/// Adds one node that was cut out of a topology or a reply.
pub(crate) fn read_lone_node(source: &Source, builder: &mut NodesBuilder) -> Result<(), Error> {
    let assumptions = &mut Assumptions::default();
    json::for_each_object(source, |object| match object.has("nodeHostName") {
        true => rest::read_nodes(object, builder, assumptions).map(drop),
        false => sls::add_node(object, "", builder, assumptions),
    })
}

/// Adds the nodes of an SLS topology or of a saved reply to `builder`.
pub(crate) fn read_nodes(source: &Source, builder: &mut NodesBuilder) -> Result<(), Error> {
    refuse_other_text(source)?;
    let mut assumptions = Assumptions::default();
    let (earlier_nodes, mut is_reply) = (builder.nodes.list.len(), false);
    json::for_each_object(source, |object| match Kind::of(&object) {
        Kind::SlsRack | Kind::Unknown => sls::read_rack(object, builder, &mut assumptions),
        Kind::Nodes => {
            is_reply = true;
            rest::read_nodes(object, builder, &mut assumptions).map(drop)
        }
        other => Err(object.error(format!("this is {}, not a topology of nodes", other.name()))),
    })?;
    // A cluster really can be without a running node, and then that is why its jobs wait.
    if builder.nodes.list.len() == earlier_nodes {
        if !is_reply {
            return Err(source.file_error("it holds no nodes"));
        }
        assumptions.note("it holds no node that can run anything");
    }
    builder.nodes.assumptions.extend(assumptions.into_sentences(source.name));
    Ok(())
}

/// Names what comes of fetching a reply the wrong way.
pub(crate) fn refuse_other_text(source: &Source) -> Result<(), Error> {
    const FETCH: &str = "save it with curl -L -H 'Accept: application/json' URL";
    let start = source.text.trim_start();
    let message = if start.starts_with('<') {
        format!("this is a page, or XML that is no ResourceManager's reply: {FETCH}")
    } else if start.starts_with("HTTP/") {
        format!("this starts with HTTP's headers: {FETCH}, without -i")
    } else if start.starts_with("This is standby RM") {
        format!("this is a standby ResourceManager's redirection: {FETCH}")
    } else {
        return Ok(());
    };
    Err(source.file_error(message))
}
