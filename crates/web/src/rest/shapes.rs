//! The forms that many replies share.

use std::collections::HashMap;

use niddy_records::{QueueReport, Resource};
use niddy_service::figures::lineage;
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};

use crate::http::Failure;
use crate::moment::Moment;

/// Java's `Integer.MAX_VALUE`, which stands for no limit.
pub(super) const UNLIMITED: u32 = i32::MAX as u32;

/// A resource with an entry for each type. It is most of a long list, so it is written without
/// being built first.
pub(super) struct Size<'a> {
    moment: &'a Moment<'a>,
    size: Resource,
    has_bounds: bool,
}

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Amount<'a> {
    name: &'a str,
    value: i64,
    units: &'a str,
    resource_type: &'static str,
    minimum_allocation: i64,
    maximum_allocation: i64,
}

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Amounts<'a> {
    resource_information: Vec<Amount<'a>>,
}

impl Serialize for Size<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { moment, size, has_bounds } = self;
        let settings = moment.view.config.settings();
        let bound =
            |size: &Resource, name| Some(size.get(name)).filter(|&it| *has_bounds && it > 0);
        let further = settings.resource_types().iter();
        let types = [(Resource::MEMORY, "Mi"), (Resource::VCORES, "")].into_iter();
        let amount = |(name, units)| Amount {
            name,
            value: size.get(name),
            units,
            resource_type: "COUNTABLE",
            minimum_allocation: bound(settings.minimum_allocation(), name).unwrap_or(0),
            maximum_allocation: bound(settings.maximum_allocation(), name).unwrap_or(i64::MAX),
        };
        let amounts = types.chain(further.map(|it| (it.name(), it.unit().symbol()))).map(amount);
        let mut map = serializer.serialize_map(Some(3))?;
        map.serialize_entry("memory", &size.memory_mb())?;
        map.serialize_entry("vCores", &size.vcores())?;
        map.serialize_entry(
            "resourceInformations",
            &Amounts { resource_information: amounts.collect() },
        )?;
        map.end()
    }
}

impl Moment<'_> {
    pub(super) fn size(&self, resource: &Resource) -> Size<'_> {
        Size { moment: self, size: resource.clone(), has_bounds: false }
    }

    /// A queue's configured size. Only these have the smallest and largest container in Hadoop's replies.
    pub(super) fn configured_size(&self, resource: &Resource) -> Size<'_> {
        Size { has_bounds: true, ..self.size(resource) }
    }
}

/// The items of a list in a request, where one alone needs no brackets.
pub(super) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

/// The queues of the view below each parent's path, in order.
pub(super) fn children<'a>(moment: &'a Moment) -> HashMap<&'a str, Vec<&'a QueueReport>> {
    let mut children = HashMap::<_, Vec<_>>::new();
    for queue in &moment.view.queues {
        if let Some(parent) = lineage(&queue.path).nth(1) {
            children.entry(parent).or_default().push(queue);
        }
    }
    children
}

/// `{"name": [...]}`, or `{}` with no item.
pub(super) fn short_list(name: &str, items: impl Iterator<Item = Value>) -> Value {
    match Vec::from_iter(items) {
        items if items.is_empty() => json!({}),
        items => json!({name: items}),
    }
}

/// A Java map.
pub(super) fn entries(pairs: impl IntoIterator<Item = (impl Serialize, impl Serialize)>) -> Value {
    short_list("entry", pairs.into_iter().map(|(key, value)| json!({"key": key, "value": value})))
}

/// The fields of two objects, without those that are null, which Hadoop leaves out.
pub(crate) fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut object, more) {
        fields.extend(more);
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// A 32-bit fraction with the digits that it has, and none from being widened.
pub(crate) fn fraction(number: f32) -> f64 {
    number.to_string().parse().unwrap_or_default()
}

/// `given` in capitals, if each is one of `known`.
pub(super) fn choices(given: &[&str], known: &[&str], what: &str) -> Result<Vec<String>, Failure> {
    let choice = |name: &&str| {
        Some(name.to_uppercase()).filter(|it| known.contains(&it.as_str())).ok_or_else(|| {
            let known = known.join(", ");
            Failure::bad(format!("Invalid {what} {name} specified. It should be one of [{known}]"))
        })
    };
    given.iter().map(choice).collect()
}

/// An empty filter lets all through.
pub(super) fn admits(wanted: &[impl AsRef<str>], name: &str) -> bool {
    wanted.is_empty() || wanted.iter().any(|it| it.as_ref().eq_ignore_ascii_case(name))
}
