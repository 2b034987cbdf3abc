//! `resource-types.xml`, and the least and the most that one container may have.

use niddy_records::{Resource, ResourceType, Unit};
use niddy_rm_core::Settings;

use crate::java;
use crate::loaded::Scheduler;
use crate::properties::{Properties, Property};

const TYPES: &str = "yarn.resource-types";
const BASIC_TYPES: [&str; 2] = [Resource::MEMORY, Resource::VCORES];
/// Hadoop's `ResourceUtils` fixes these types' unit, which is none.
const DEVICE_TYPES: [&str; 2] = ["yarn.io/gpu", "yarn.io/fpga"];
/// The tag of a type that nodes do not count, but only pass on to a storage driver.
const VOLUME_TAG: &str = "system:csi-volume";
/// The most further types. Every node, queue and request holds a number for each.
const MAX_TYPES: usize = 100;

pub(super) fn read(properties: &Properties, scheduler: Scheduler) -> Settings {
    let mut settings = Settings::default();
    let mut minimum = settings.minimum_allocation().clone();
    let mut maximum = settings.maximum_allocation().clone();
    let mut names = properties.first_items(TYPES, MAX_TYPES + 1).unwrap_or_default();
    if names.len() > MAX_TYPES {
        properties.error(TYPES, format!("{TYPES} lists more types than the limit of {MAX_TYPES}"));
        names.clear();
    }
    for name in names.extract_if(.., |name| name == "memory" || BASIC_TYPES.contains(&&**name)) {
        properties.error(TYPES, format!("{TYPES} must not list {name}, which every cluster has"));
    }
    for name in &names {
        settings = settings.with_resource_type(resource_type(properties, name));
    }
    for name in BASIC_TYPES.into_iter().chain(names.iter().map(String::as_str)) {
        for (bound, size) in [("minimum", &mut minimum), ("maximum", &mut maximum)] {
            if let Some(amount) = allocation(properties, bound, name) {
                *size = size.clone().with(name, amount);
            }
        }
    }
    for name in BASIC_TYPES.into_iter().filter(|name| minimum.get(name) == 0) {
        if scheduler == Scheduler::Capacity {
            let key = Settings::allocation_key("minimum", name);
            properties
                .error(&key, format!("{key} is \"0\": the Capacity Scheduler needs at least 1"));
        }
    }
    settings.with_minimum_allocation(minimum).with_maximum_allocation(maximum)
}

fn resource_type(properties: &Properties, name: &str) -> ResourceType {
    if !is_valid_name(name) {
        let message = format!(
            "{TYPES} has {name:?}: a name is a letter and then letters, digits, '.', '_' or '-', \
             and may follow a domain and a slash, as in yarn.io/gpu"
        );
        properties.error(TYPES, message);
    }
    properties.parsed(&format!("{TYPES}.{name}.type"), |kind| match kind {
        "COUNTABLE" => Ok(()),
        _ => Err("the only type is COUNTABLE".to_owned()),
    });
    let tags = format!("{TYPES}.{name}.tags");
    if properties.list(&tags).is_some_and(|tags| tags.iter().any(|tag| tag == VOLUME_TAG)) {
        properties.unsupported(&tags, "storage volumes, so nodes need an amount of this type");
    }
    let unit = properties.parsed(&format!("{TYPES}.{name}.units"), |text| {
        let unit: Unit = text.parse().map_err(|_| {
            "expected one of p, n, u, m, k, M, G, T, P, Ki, Mi, Gi, Ti and Pi".to_owned()
        })?;
        match DEVICE_TYPES.contains(&name) && unit != Unit::NONE {
            true => Err(format!("{name} is counted in whole devices, with no unit")),
            false => Ok(unit),
        }
    });
    ResourceType::new(name).with_unit(unit.unwrap_or_default())
}

fn is_valid_name(name: &str) -> bool {
    let is_domain_part = |part: &str| {
        !part.is_empty()
            && part.trim_matches('-') == part
            && part.chars().all(|it| it.is_ascii_alphanumeric() || it == '-')
    };
    let (domain, name) = name.split_once('/').map_or((None, name), |(it, name)| (Some(it), name));
    domain.is_none_or(|domain| domain.split('.').all(is_domain_part))
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '.' | '_' | '-'))
}

/// Memory and vcores each have two keys, of which that of `resource-types.xml` wins.
fn allocation(properties: &Properties, bound: &str, name: &str) -> Option<i64> {
    let typed_key = format!("{TYPES}.{name}.{bound}-allocation");
    let typed = properties.long(&typed_key);
    if !BASIC_TYPES.contains(&name) {
        return typed;
    }
    let site_key = Settings::allocation_key(bound, name);
    let site = properties.int(&site_key).map(i64::from);
    let typed = typed.filter(|amount| *amount != -1);
    if typed.is_some() && site.is_some() && typed != site {
        properties.no_effect(&site_key, &format!("{typed_key} overrides it"));
    }
    typed.or(site)
}

pub(crate) fn declares_resource_types(properties: &Properties) -> bool {
    properties.list(TYPES).is_some_and(|names| !names.is_empty())
}

/// The key whose line to show for a builder's error about `key`, which may be at its default and
/// at odds with one that is not.
pub(crate) fn key_to_blame(key: &str, properties: &Properties) -> String {
    if key.ends_with(".resource-calculator") && !properties.contains(key) {
        return TYPES.to_owned();
    }
    let is_its_minimum = |name: &&str| key == Settings::allocation_key("minimum", name);
    let Some(name) = BASIC_TYPES.into_iter().find(is_its_minimum) else { return key.to_owned() };
    let suspects = ["minimum", "maximum"].into_iter().flat_map(|bound| {
        [format!("{TYPES}.{name}.{bound}-allocation"), Settings::allocation_key(bound, name)]
    });
    suspects.into_iter().find(|key| properties.contains(key)).unwrap_or_else(|| key.to_owned())
}

/// Hadoop fixes the resource types and container sizes from the `site` files, before it opens
/// `capacity-scheduler.xml`. All that this file can still do is lower a maximum.
pub(crate) fn is_lost_in_capacity_file(property: &Property, site: &Properties) -> bool {
    let raises_maximum = |name: &str| {
        let default = Settings::default().maximum_allocation().get(name);
        let amount = property.value.as_deref().map(java::trim).and_then(java::long);
        property.key == Settings::allocation_key("maximum", name)
            && amount > allocation(site, "maximum", name).or(Some(default))
    };
    let key = &property.key;
    let fixes_size =
        key.starts_with(TYPES) || key.starts_with("yarn.scheduler.minimum-allocation-");
    (fixes_size && site.trimmed(key).as_deref() != property.value.as_deref().map(java::trim))
        || BASIC_TYPES.into_iter().any(raises_maximum)
}
