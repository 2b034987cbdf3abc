//! Replies of a ResourceManager's REST API, in the forms that Hadoop 2 and 3 write.

mod apps;
mod nodes;
mod snapshot;
pub(crate) mod xml;

use std::borrow::Cow;

use niddy_records::Resource;

pub use self::apps::{Ask, LiveApp};
pub(crate) use self::nodes::read_nodes;
pub use self::snapshot::{Snapshot, hadoop_version, hadoop_version_in, read_reply};
use crate::json::Object;
use crate::{Error, limits};

/// The items of `{"apps": {"app": [...]}}`, or of any part of that which `jq` may have left.
pub(crate) fn items<'a>(
    mut reply: Object<'a>,
    plural: &str,
    singular: &str,
) -> Result<Vec<Object<'a>>, Error> {
    let mut found = Vec::new();
    let wrappers = if reply.wraps(plural) { reply.under(&[plural])? } else { vec![reply] };
    for mut wrapper in wrappers {
        if wrapper.has(singular) {
            found.extend(wrapper.under(&[singular])?);
        } else if !wrapper.is_empty() {
            found.push(wrapper);
        }
    }
    Ok(found)
}

/// A label expression, unless it is one of Hadoop's ways to say that there is none.
pub(crate) fn label(written: Option<Cow<str>>) -> Option<Cow<str>> {
    written.filter(|label| !label.starts_with('<') && label != "null")
}

/// What an application has on one partition, which only the Capacity Scheduler shows.
pub(crate) struct Usage {
    label: Option<String>,
    used: Resource,
    master: Resource,
}

pub(crate) fn usages(app: &mut Object) -> Result<Vec<Usage>, Error> {
    let read = |mut usage: Object| {
        let mut size = |name| usage.under(&[name])?.pop().map(resource).transpose();
        let (used, master) = (size("used")?.unwrap_or_default(), size("amUsed")?);
        let label = label(usage.name("partitionName")?).map(String::from);
        Ok(Usage { label, used, master: master.unwrap_or_default() })
    };
    app.under(&["resourceInfo", "resourceUsagesByPartition"])?.into_iter().map(read).collect()
}

/// The size of a running application's master.
pub(crate) fn master_size(usages: &[Usage]) -> Option<Resource> {
    usages.iter().map(|usage| &usage.master).find(|size| size.memory_mb() > 0).cloned()
}

/// `{"memory": 1024, "vCores": 1, "resourceInformations": ...}`.
fn resource(mut object: Object) -> Result<Resource, Error> {
    let cores = if object.has("virtualCores") { "virtualCores" } else { "vCores" };
    let mut size = pair(&mut object, "memory", cores)?;
    let types = object.under(&["resourceInformations", "resourceInformation"])?;
    for mut kind in types.into_iter().take(limits::FURTHER_TYPES) {
        if let (Some(name), Some(amount @ 1..)) =
            (kind.name("name")?, kind.known("value", limits::AMOUNT)?)
            && ![Resource::MEMORY, Resource::VCORES].contains(&&*name)
        {
            size = size.with(&name, amount as i64);
        }
    }
    Ok(size)
}

/// Memory and vcores from two fields. What is missing or unknown is 0.
fn pair(object: &mut Object, memory: &str, vcores: &str) -> Result<Resource, Error> {
    let mut amount = |name| Ok(object.known(name, limits::AMOUNT)?.unwrap_or(0) as i64);
    Ok(Resource::new(amount(memory)?, amount(vcores)?))
}
