//! A cluster at one moment, from its `apps`, `nodes` and `scheduler` replies.

use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use niddy_records::Resource;
use serde_json::Value;

use super::LiveApp;
use crate::assumptions::Assumptions;
use crate::input::Input;
use crate::json::{self, Object};
use crate::node::NodesBuilder;
use crate::source::Source;
use crate::{Encoding, Error, Nodes, formats, limits};

/// What a ResourceManager showed of its cluster.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The nodes that were running.
    pub nodes: Nodes,
    /// What was in use on each of them.
    pub used: Vec<Resource>,
    /// Each node's place in those lists, by any of its addresses.
    pub addresses: HashMap<String, usize>,
    /// The applications, in order of submission.
    pub apps: Vec<LiveApp>,
    /// The `schedulerInfo` of the `scheduler` reply.
    pub scheduler: Option<Value>,
    /// The version that the `info` reply gives.
    pub hadoop_version: Option<String>,
}

/// A reply: what messages call it, and its bytes.
type Reply = (String, Vec<u8>);

impl Snapshot {
    /// Reads the replies in a folder: `apps.json`, `nodes.json` and, if it is there,
    /// `scheduler.json`. A file of another name will do if it alone has that word in its name.
    pub fn read(folder: &Path, encoding: Encoding) -> Result<Self, Error> {
        let refuse = |why| Error::in_file(&folder.display().to_string(), None, why);
        let entries = fs::read_dir(folder)
            .map_err(|cause| refuse(format!("cannot read this folder: {cause}")))?;
        let files: Vec<PathBuf> =
            entries.flatten().map(|it| it.path()).filter(|it| it.is_file()).collect();
        let find = |word| reply_among(&files, word).map(read_saved).transpose();
        let required = |word| {
            find(word)?.ok_or_else(|| {
                refuse(format!(
                    "this folder has no {word}.json: save it with curl -o {word}.json \
                 http://RESOURCEMANAGER:8088/ws/v1/cluster/{word}"
                ))
            })
        };
        let (apps, nodes, scheduler) = (required("apps")?, required("nodes")?, find("scheduler")?);
        // Many a file has `info` in its name, so one that is something else is no error.
        let hadoop_version = find("info")?.and_then(|info| hadoop_version(&info, encoding).ok());
        Ok(Self { hadoop_version, ..Self::parse(&apps, &nodes, scheduler.as_ref(), encoding)? })
    }

    /// As [`Snapshot::read`], for replies that are in memory, each with what messages call it.
    pub fn parse(
        apps: &Reply,
        nodes: &Reply,
        scheduler: Option<&Reply>,
        encoding: Encoding,
    ) -> Result<Self, Error> {
        let (mut snapshot, mut builder) = (Self::default(), NodesBuilder::default());
        let (mut assumptions, mut containers) = (Assumptions::default(), 0);
        for_each_reply(nodes, "nodes", encoding, |reply| {
            for node in super::read_nodes(reply, &mut builder, &mut assumptions)? {
                let place = snapshot.used.len();
                snapshot.addresses.extend(node.addresses.into_iter().map(|it| (it, place)));
                snapshot.used.push(node.used);
            }
            Ok(())
        })?;
        snapshot.nodes =
            Nodes { assumptions: assumptions.into_sentences(&nodes.0), ..builder.nodes };
        for_each_reply(apps, "apps", encoding, |reply| {
            for mut object in super::items(reply, "apps", "app")? {
                let app = LiveApp::read(&mut object)?;
                containers += u64::from(app.containers);
                if containers > limits::LIVE_CONTAINERS {
                    let most = limits::LIVE_CONTAINERS;
                    return Err(
                        object.error(format!("a cluster may run at most {most} containers"))
                    );
                }
                snapshot.apps.push(app);
            }
            Ok(())
        })?;
        snapshot
            .apps
            .sort_by(|one, other| (one.submit_ms, &one.id).cmp(&(other.submit_ms, &other.id)));
        let read = |(name, bytes): &Reply| Source::with(name, bytes, encoding, scheduler_info);
        snapshot.scheduler = scheduler.map(read).transpose()?;
        Ok(snapshot)
    }
}

/// Takes in a reply as it arrives, unless it is past the limit on a file. Messages call it `name`.
pub fn read_reply(name: &str, body: impl Read) -> Result<Reply, Error> {
    Ok((name.to_owned(), Input::of_stream(name, body)?.read()?))
}

fn read_saved(file: &Path) -> Result<Reply, Error> {
    let input = Input::at(file)?;
    input.read().map(|bytes| (input.name, bytes))
}

/// The version of Hadoop in an `info` reply.
pub fn hadoop_version(reply: &Reply, encoding: Encoding) -> Result<String, Error> {
    let mut version = None;
    for_each_reply(reply, "clusterInfo", encoding, |mut reply| {
        for mut info in reply.under(&["clusterInfo"])? {
            version = info
                .name("resourceManagerVersion")?
                .or(info.name("hadoopVersion")?)
                .map(String::from);
        }
        Ok(())
    })?;
    version
        .ok_or_else(|| Error::in_file(&reply.0, None, "it gives no version of Hadoop".to_owned()))
}

/// The same, for a reply that was saved in a file.
pub fn hadoop_version_in(file: &Path) -> Result<String, Error> {
    hadoop_version(&read_saved(file)?, Encoding::default())
}

fn reply_among<'a>(files: &'a [PathBuf], word: &str) -> Option<&'a Path> {
    let name = |file: &Path| file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_other = |name: &str| {
        name.ends_with(".xml") && name.strip_suffix(".xml") != Some(word)
            || name.contains("scheduler-conf")
    };
    let mentions = files.iter().filter(|it| name(it).contains(word) && !is_other(&name(it)));
    let mentions = Vec::from_iter(mentions.map(PathBuf::as_path));
    let exact = mentions.iter().filter(|file| name(file).split('.').next() == Some(word)).min();
    exact.or(mentions.first().filter(|_| mentions.len() == 1)).copied()
}

fn for_each_reply(
    (name, bytes): &Reply,
    word: &str,
    encoding: Encoding,
    mut visit: impl FnMut(Object) -> Result<(), Error>,
) -> Result<(), Error> {
    Source::with(name, bytes, encoding, |source| {
        formats::refuse_other_text(source)?;
        if source.text.trim().is_empty() {
            return Err(source.file_error("it is empty: save it again, with curl -L"));
        }
        // With nothing to list, Hadoop 3.5 leaves even the word out.
        json::for_each_object(source, |reply| match reply.wraps(word) || reply.is_empty() {
            true => visit(reply),
            false if reply.has("RemoteException") => {
                Err(reply.error("this is a ResourceManager's error reply: save it again"))
            }
            false => Err(reply.error(format!(
                "this is not a reply of /ws/v1/cluster/{}",
                word.replace("clusterInfo", "info")
            ))),
        })
    })
}

fn scheduler_info(source: &Source) -> Result<Value, Error> {
    formats::refuse_other_text(source)?;
    let mut reply: Value =
        serde_json::from_str(&source.text).map_err(|cause| json::syntax_error(source, &cause))?;
    let info = reply.pointer_mut("/scheduler/schedulerInfo").map(Value::take);
    info.ok_or_else(|| source.file_error("this is not a reply of /ws/v1/cluster/scheduler"))
}
