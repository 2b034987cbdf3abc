//! Cloudera Manager's dynamic resource pools, from which it writes the Fair Scheduler's allocation
//! file. Most of their fields have the names of that file's elements.

use super::json::{Json, Text};
use super::{Converted, element};
use crate::diagnostic::Diagnostic;
use crate::xml::Element;

/// The setting that holds the pools, as a string of JSON.
const SETTING: &str = "yarn_fs_scheduled_allocations";

/// Reads the pools themselves, or a reply or a template that has the setting somewhere.
pub(super) fn read(root: Json) -> Option<Result<Converted, Diagnostic>> {
    if root.get(&["queues"]).is_some_and(Json::is_list) {
        return Some(convert(root));
    }
    let mut found = Vec::new();
    root.search(&mut |_, object| {
        if object.text_of(&["name"]).is_some_and(|name| name == SETTING) {
            found.extend(
                object.get(&["value", "default"]).map(|it| object.get(&["value"]).unwrap_or(it)),
            );
        }
        true
    });
    let (value, text) = (found.first()?, found[0].scalar()?);
    if let Some(again) = found.get(1) {
        return Some(Err(
            again.error(format!("this is a second {SETTING}; keep only one cluster's"))
        ));
    }
    Some(Text::new(&text, value.place()).and_then(|text| text.root().and_then(convert)))
}

fn convert(pools: Json) -> Result<Converted, Diagnostic> {
    let mut warnings = Vec::new();
    let root = owner("allocations", pools, &mut warnings)?;
    Ok(Converted { root, warnings, is_partial: false })
}

/// The element `tag` for an object, with an attribute or a child for each of its fields.
fn owner(tag: &str, object: Json, warnings: &mut Vec<Diagnostic>) -> Result<Element, Diagnostic> {
    if !object.is_object() {
        return Err(object.error(format!("a {tag} must be an object")));
    }
    let mut own = element(tag, String::new(), &object.place());
    let mut fields = object.fields();
    if let Some(place) = fields.iter().position(|(name, _)| name == "schedulablePropertiesList") {
        let schedules = fields.remove(place).1;
        fields.extend(default_schedule(schedules, warnings));
    }
    for (name, value) in fields {
        let mut each = |tag| -> Result<Vec<_>, _> {
            if !value.is_list() {
                return Err(value.error(format!("{name} must be a list")));
            }
            value.items().into_iter().map(|item| owner(tag, item, warnings)).collect()
        };
        let is_attribute = tag == "rule" || name == "name" || name == "type";
        match (name.as_str(), value.scalar()) {
            ("queues", _) => own.children.extend(each("queue")?),
            ("users", _) => own.children.extend(each("user")?),
            ("rules", _) => own.children.extend(each("rule")?),
            ("queuePlacementRules", _) => {
                let children = each("rule")?;
                let policy = element("queuePlacementPolicy", String::new(), &value.place());
                own.children
                    .extend((!children.is_empty()).then_some(Element { children, ..policy }));
            }
            ("scheduleName", _) => {}
            (name, _) if name.starts_with("impala") => {}
            (_, Some(text)) if is_attribute => own.attributes.push((name, text)),
            (_, Some(text)) => {
                // Some writers of JSON give every number a fraction.
                let whole = text.strip_suffix(".0").filter(|it| it.parse::<i64>().is_ok());
                own.children.push(element(&name, whole.unwrap_or(&text).into(), &value.place()));
            }
            (_, None) => {
                own.children.push(element(&name, resources(&name, value)?, &value.place()))
            }
        }
    }
    Ok(own)
}

/// A pool has one set of limits for each schedule. `default` is in force whenever no other is.
fn default_schedule<'a>(
    schedules: Json<'a>,
    warnings: &mut Vec<Diagnostic>,
) -> Vec<(String, Json<'a>)> {
    let mut fields = Vec::new();
    for schedule in schedules.items() {
        match schedule.text_of(&["scheduleName"]).filter(|name| name != "default") {
            None => fields.extend(schedule.fields()),
            Some(name) => {
                let message =
                    format!("the schedule {name:?} is left out: only the default one is read");
                warnings.push(Diagnostic::warning(&schedule.place().whole_file(), message));
            }
        }
    }
    fields
}

fn resources(name: &str, value: Json) -> Result<String, Diagnostic> {
    let number = |field| value.text_of(&[field])?.parse::<f64>().ok();
    match (
        number("memory").zip(number("vcores")),
        number("memoryPercent").zip(number("cpuPercent")),
    ) {
        (Some((memory, vcores)), None) => {
            Ok(format!("{} mb, {} vcores", memory as i64, vcores as i64))
        }
        (None, Some((memory, cpu))) => Ok(format!("{memory}% memory, {cpu}% cpu")),
        _ => Err(value.error(format!(
            "{name} needs a plain value, memory and vcores, or memoryPercent and cpuPercent"
        ))),
    }
}
