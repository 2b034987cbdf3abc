//! The fields of REST replies, and their types.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::cluster::rest;

/// Every gap must be owned up to there.
const MANUAL: &str = include_str!("../../../../docs/web.md");

/// Each field's route, by its place in the visit, then its path and its type.
#[derive(Default)]
pub(super) struct Shapes {
    routes: Vec<String>,
    fields: BTreeSet<(usize, String, &'static str)>,
}

impl Shapes {
    pub(super) fn add(&mut self, routes: &[&str]) -> Result<()> {
        for route in routes {
            self.note(String::new(), &rest(route)?);
            self.routes.push((*route).to_owned());
        }
        Ok(())
    }

    fn note(&mut self, path: String, value: &Value) {
        let kind = match value {
            Value::Object(fields) => {
                fields.iter().for_each(|(name, it)| self.note(format!("{path}.{name}"), it));
                "object"
            }
            Value::Array(items) => {
                items.iter().for_each(|item| self.note(format!("{path}[]"), item));
                "array"
            }
            Value::Number(number) if number.is_f64() => "fraction",
            Value::Number(_) => "integer",
            Value::String(_) => "string",
            Value::Bool(_) => "boolean",
            Value::Null => "null",
        };
        self.fields.insert((self.routes.len(), path, kind));
    }

    /// Nine in ten of Hadoop's fields must be here, the rest in the manual, and no others.
    pub(super) fn cover(&self, hadoop: &Self) -> Result<()> {
        let missing = Vec::from_iter(hadoop.fields.difference(&self.fields));
        let (all, same) = (hadoop.fields.len(), hadoop.fields.len() - missing.len());
        println!("    {same} of Hadoop's {all} fields are in our replies, with the same type");
        let is_listed = |path: &str| {
            let gaps = MANUAL.split("\n### Gaps").nth(1).and_then(|it| it.split("\n#").next());
            let names = path.split('.').map(|name| format!("`{}`", name.trim_end_matches("[]")));
            names.into_iter().any(|name| gaps.unwrap_or_default().contains(&name))
        };
        let describe = |sign, (route, path, kind): &(usize, String, &str)| {
            format!("{sign} {} {path}: {kind}\n", self.routes[*route])
        };
        let unlisted = missing.iter().filter(|it| !is_listed(&it.1)).map(|it| describe('-', it));
        let extra = self.fields.difference(&hadoop.fields).filter(|it| !is_listed(&it.1));
        let faults = String::from_iter(unlisted.chain(extra.map(|it| describe('+', it))));
        ensure!(faults.is_empty(), "these are not among the gaps of docs/web.md:\n{faults}");
        ensure!(same * 10 >= all * 9, "that is under nine in ten");
        Ok(())
    }
}
