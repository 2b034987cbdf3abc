//! The JSON files of Hadoop's Scheduler Load Simulator (SLS): jobs, and the topology of nodes.

mod jobs;
mod topology;

use niddy_records::Resource;

pub(crate) use self::jobs::{Cluster, read_object};
pub(crate) use self::topology::{add_node, read_rack};
use crate::assumptions::Assumptions;
use crate::json::Object;
use crate::{Error, limits};

/// How one kind of thing states its size, and the size that SLS gives it otherwise.
struct Sizing {
    kind: &'static str,
    /// What stands before the name of each resource type.
    prefix: &'static str,
    memory_mb: i64,
    vcores: i64,
}

const MASTER: Sizing = Sizing { kind: "master", prefix: "am.", memory_mb: 1024, vcores: 1 };
const TASK: Sizing = Sizing { kind: "task", prefix: "container.", memory_mb: 1024, vcores: 1 };
const NODE: Sizing = Sizing { kind: "node", prefix: "", memory_mb: 10_240, vcores: 10 };

impl Sizing {
    /// Reads a size. Call it last: any number left under the prefix counts as a resource type,
    /// since only the scheduler's config knows which types exist.
    fn read(&self, object: &mut Object, assumptions: &mut Assumptions) -> Result<Resource, Error> {
        let Self { kind, prefix, .. } = self;
        let mut amount = |name: &str, default: i64| {
            let field = [prefix, name].concat();
            Ok(object.integer(&field, 0, limits::INTEGER)?.unwrap_or_else(|| {
                assumptions.note(&format!("a {kind} without `{field}` has {default}"));
                default
            }))
        };
        let memory_mb = amount("memory-mb", self.memory_mb)?;
        let mut size = Resource::new(memory_mb, amount("vcores", self.vcores)?);
        for (name, amount) in object.amounts(prefix, limits::AMOUNT)? {
            size = size.with(&name, amount);
        }
        Ok(size)
    }
}
