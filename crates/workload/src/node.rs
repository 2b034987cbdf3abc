//! The nodes of a cluster to replay on.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use niddy_records::Resource;

use crate::error::excerpt;
use crate::input::Input;
use crate::precheck::{self, Loader};
use crate::shorthand::{self, Shorthand};
use crate::source::Source;
use crate::{Encoding, Error, formats, limits};

const GENERATED_NODES_PER_RACK: usize = 40;

/// A cluster's nodes, in the order in which they join.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Nodes {
    /// The nodes. No two have the same name.
    pub list: Vec<Node>,
    /// What was guessed or ignored, one sentence each.
    pub assumptions: Vec<String>,
}

/// One machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    /// Its host name.
    pub name: String,
    /// Its rack, with Hadoop's leading slash.
    pub rack: String,
    /// What it offers to containers.
    pub size: Resource,
    /// Its partition, unless that is the default one.
    pub label: Option<Label>,
    /// What jobs can select it by.
    pub attributes: Attributes,
}

/// Values by name. Nodes that are alike share them.
pub type Attributes = Arc<BTreeMap<String, String>>;

impl Node {
    /// The name of its label.
    pub fn label_name(&self) -> Option<&str> {
        self.label.as_ref().map(|label| label.name.as_str())
    }
}

/// A node label, which names a partition of the cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// The label's name.
    pub name: String,
    /// Whether its idle nodes are closed to asks that have no label.
    pub exclusive: bool,
}

impl Nodes {
    /// Joins the values of `--nodes`. Each is `COUNTxMEMORY:VCORES[,TYPE=N][+NAME=VALUE][@LABEL]`
    /// or the path of an SLS topology file or of a saved `nodes` reply.
    pub fn from_arguments(arguments: &[impl AsRef<str>]) -> Result<Self, Error> {
        Self::from_arguments_in(arguments, Encoding::default())
    }

    /// As [`Nodes::from_arguments`], where files may not be UTF-8.
    pub fn from_arguments_in(
        arguments: &[impl AsRef<str>],
        encoding: Encoding,
    ) -> Result<Self, Error> {
        let given = arguments.iter().map(|argument| Given::of(argument.as_ref()));
        Self::join(&given.collect::<Result<Vec<_>, _>>()?, encoding)
    }

    /// Reads a file of nodes that is in memory. Messages call it `name`.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        Self::join(&[Given::File(Input::of_bytes(name, bytes))], Encoding::default())
    }

    fn join(given: &[Given], encoding: Encoding) -> Result<Self, Error> {
        let (mut files, mut alike) = (Vec::new(), 0);
        for one in given {
            match one {
                Given::File(input) => files.push(input),
                Given::Alike(argument, nodes) => {
                    alike += nodes.count as u64;
                    check_count(alike).map_err(|why| refusal(argument, why))?;
                }
            }
        }
        // Files are loaded first, so that no node is made before all are known to be within the limit.
        let check = || precheck::nodes(files.iter().copied(), encoding, alike);
        let mut loader = Loader::new(check).beside_nodes(alike);
        let loaded = files.iter().map(|input| loader.load(input)).collect::<Result<Vec<_>, _>>()?;
        let (mut builder, mut loaded) = (NodesBuilder::default(), loaded.into_iter());
        for one in given {
            match one {
                Given::File(Input { name, .. }) => {
                    let bytes = loaded.next().unwrap_or_default();
                    Source::with(name, &bytes, encoding, |it| {
                        formats::read_nodes(it, &mut builder)
                    })?;
                }
                Given::Alike(argument, nodes) => {
                    builder.add_alike(nodes).map_err(|why| refusal(argument, why))?
                }
            }
        }
        Ok(builder.nodes)
    }

    /// How many nodes have `label`, or with `None` no label.
    pub fn count_of(&self, label: Option<&str>) -> usize {
        self.list.iter().filter(|node| node.label_name() == label).count()
    }

    /// The same cluster without the last `count` of those nodes.
    #[must_use]
    pub fn without(&self, count: usize, label: Option<&str>) -> Self {
        let (mut kept, mut nodes) = (0..self.count_of(label).saturating_sub(count), self.clone());
        nodes.list.retain(|node| node.label_name() != label || kept.next().is_some());
        nodes
    }
}

/// One value of `--nodes`.
enum Given<'a> {
    File(Input<'a>),
    Alike(&'a str, Shorthand),
}

impl<'a> Given<'a> {
    fn of(argument: &'a str) -> Result<Self, Error> {
        let path = Path::new(argument);
        if path.exists() || !shorthand::resembles(argument) {
            return Input::at(path).map(Self::File);
        }
        Ok(Self::Alike(argument, Shorthand::parse(argument).map_err(|why| refusal(argument, why))?))
    }
}

fn refusal(argument: &str, why: String) -> Error {
    Error::in_argument(format!("nodes `{}`: {why}", excerpt(argument)))
}

pub(crate) fn check_count(nodes: u64) -> Result<(), String> {
    match nodes > limits::NODES {
        true => Err(format!("a cluster may have at most {} nodes", limits::NODES)),
        false => Ok(()),
    }
}

/// Nodes being gathered from one or more inputs, with what it takes to see that they agree.
#[derive(Default)]
pub(crate) struct NodesBuilder {
    pub(crate) nodes: Nodes,
    names: HashSet<String>,
    exclusive: HashMap<String, bool>,
    /// How many were given their names here.
    generated: usize,
}

impl NodesBuilder {
    pub(crate) fn has(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    fn add_alike(
        &mut self,
        Shorthand { count, size, label, attributes }: &Shorthand,
    ) -> Result<(), String> {
        self.nodes.list.reserve(*count);
        for number in self.generated..self.generated + count {
            let name = format!("node{number}");
            let rack = format!("/rack{}", number / GENERATED_NODES_PER_RACK);
            let (size, label, attributes) = (size.clone(), label.clone(), attributes.clone());
            self.add(Node { name, rack, size, label, attributes })?;
        }
        self.generated += count;
        Ok(())
    }

    /// Adds a node, or says why it cannot join the others.
    pub(crate) fn add(&mut self, node: Node) -> Result<(), String> {
        check_count(self.nodes.list.len() as u64 + 1)?;
        if !self.names.insert(node.name.clone()) {
            return Err(format!("there is already a node named `{}`", excerpt(&node.name)));
        }
        if let Some(Label { name, exclusive }) = &node.label
            && self.exclusive.entry(name.clone()).or_insert(*exclusive) != exclusive
        {
            let name = excerpt(name);
            return Err(format!("the label `{name}` is exclusive on some nodes and not on others"));
        }
        self.nodes.list.push(node);
        Ok(())
    }
}

impl Label {
    /// Reads `gpu` or `gpu(exclusive=false)`, as `yarn rmadmin` does.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let (name, option) = text.split_once('(').unwrap_or((text, "exclusive=true)"));
        let name = name.trim();
        let exclusive = match option.replace(' ', "").to_lowercase().as_str() {
            "exclusive=true)" => true,
            "exclusive=false)" => false,
            _ => {
                return Err(format!(
                    "write the label `{}` as NAME(exclusive=false)",
                    excerpt(text)
                ));
            }
        };
        let is_valid = name.len() <= 255
            && name.starts_with(|first: char| first.is_ascii_alphanumeric())
            && name.chars().all(|next| next.is_ascii_alphanumeric() || matches!(next, '-' | '_'));
        if !is_valid {
            return Err(format!(
                "the label `{}` must be 1 to 255 letters, digits, `-` or `_`, and start with a \
                 letter or a digit",
                excerpt(name)
            ));
        }
        Ok(Self { name: name.to_owned(), exclusive })
    }
}
