//! Which rack a node is in. Masters ask for racks by name, so this must agree with their own lookup.

use std::collections::HashMap;
use std::net::ToSocketAddrs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::output_of;
use super::reader::Reader;

pub(super) const DEFAULT: &str = "/default-rack";
const MAPPING: &str = "net.topology.node.switch.mapping.impl";
const SCRIPT: &str = "net.topology.script.file.name";
const TABLE: &str = "net.topology.table.file.name";

pub(crate) enum Racks {
    Flat,
    Script(PathBuf),
    Table(HashMap<String, String>),
}

impl Racks {
    pub(super) fn read(keys: &mut Reader) -> Self {
        let class = keys.text(MAPPING);
        match class.as_deref().map(|class| class.trim_start_matches("org.apache.hadoop.net.")) {
            None | Some("ScriptBasedMapping") => {
                let Some(script) = keys.text(SCRIPT).map(PathBuf::from) else { return Self::Flat };
                let runs = script.metadata().is_ok_and(|it| it.permissions().mode() & 0o111 != 0);
                if script.is_absolute() && !runs {
                    keys.warn(
                        SCRIPT,
                        "it cannot be run, so every node will be in the default rack",
                    );
                }
                Self::Script(script)
            }
            Some("TableMapping") => Self::Table(table(keys)),
            Some(_) => {
                let why = format!(
                    "niddy runs no Java class, so every node will be in the default rack; use {SCRIPT}"
                );
                keys.warn(MAPPING, &why);
                Self::Flat
            }
        }
    }

    pub(super) fn is_flat(&self) -> bool {
        matches!(self, Self::Flat)
    }

    /// As in Hadoop, it goes by the host's address where that can be found. It blocks.
    pub(super) fn look_up(&self, host: &str) -> Result<String, String> {
        let addresses = (host, 0).to_socket_addrs().into_iter().flatten();
        let address = addresses.min_by_key(|it| it.is_ipv6()).map(|it| it.ip().to_string());
        let name = address.as_deref().unwrap_or(host);
        let rack = match self {
            Self::Flat => None,
            Self::Table(table) => table.get(name).or_else(|| table.get(host)).cloned(),
            Self::Script(script) => {
                let output = output_of(script, &[name])?;
                let first = output.split_whitespace().next().ok_or("the script printed nothing")?;
                Some(first.to_owned())
            }
        };
        Ok(rack.unwrap_or_else(|| DEFAULT.to_owned()))
    }
}

fn table(keys: &mut Reader) -> HashMap<String, String> {
    let path = keys.text(TABLE).unwrap_or_default();
    let text = std::fs::read_to_string(&path).unwrap_or_else(|why| {
        keys.warn(TABLE, &format!("every node will be in the default rack: {why}"));
        String::new()
    });
    let mut table = HashMap::new();
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        match Vec::from_iter(line.split('#').next().unwrap_or_default().split_whitespace())[..] {
            [] => {}
            [host, rack] => drop(table.insert(host.to_owned(), rack.to_owned())),
            _ => keys.error_in(Path::new(&path), Some(number), "expected a host and a rack".into()),
        }
    }
    table
}
