//! The layering of the crates, and how little each policy brings with it.

use std::collections::BTreeSet;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::workspace::{Workspace, refuse};

/// From the bottom up, as docs/architecture.md draws them.
const FLOORS: [&[&str]; 9] = [
    &["records", "gssapi", "store", "charts"],
    &["cluster", "workload", "yarn-protocol", "hadoop-rpc", "security", "zookeeper"],
    &["policy-fair", "policy-capacity", "preemption"],
    &["global"],
    &["rm-core"],
    &["config", "service", "fakes"],
    &["simulator", "server", "web"],
    &["advice"],
    &["cli"],
];

/// The most packages of other people's that the core with one feature may bring in.
const MOST_STRANGERS: usize = 20;

pub(crate) fn check(shell: &Shell, workspace: &Workspace) -> Result<()> {
    let mut faults = upward_dependencies(workspace);
    for (feature, own) in
        [("fair", "policy-fair"), ("capacity", "policy-capacity"), ("preemption", "preemption")]
    {
        let tree = cmd!(shell, "cargo tree --locked -p niddy-rm-core --edges no-dev --prefix none")
            .args(["--no-default-features", "--features", feature])
            .read()?;
        faults.extend(
            ballast(&tree, own).into_iter().map(|fault| format!("{feature} alone {fault}")),
        );
    }
    refuse(&faults)
}

fn floor(package: &str) -> Option<usize> {
    let name = package.strip_prefix("niddy-")?;
    FLOORS.iter().position(|floor| floor.contains(&name)).map(|index| index + 1)
}

fn upward_dependencies(workspace: &Workspace) -> Vec<String> {
    let mut faults = Vec::new();
    for package in workspace.product() {
        let name = &package.name;
        let Some(own) = floor(name) else {
            faults.push(format!("{name} is on no floor: give it one in xtask/src/floors.rs"));
            continue;
        };
        for other in package.own_dependencies().map(|dependency| &dependency.name) {
            if floor(other).is_none_or(|theirs| theirs >= own) {
                faults.push(format!(
                    "{name}, on floor {own}, depends on {other}, which is not below it"
                ));
            }
        }
    }
    faults
}

/// What is in the `tree` of the core that its one crate of floor 3, `own`, should not need.
fn ballast(tree: &str, own: &str) -> Vec<String> {
    let names = BTreeSet::from_iter(tree.lines().filter_map(|line| line.split(' ').next()));
    let unwanted = |name: &str| match name.strip_prefix("niddy-") {
        Some(ours) => ours != own && FLOORS[2].contains(&ours),
        None => ["tokio", "xml", "futures"].iter().any(|kind| name.contains(kind)),
    };
    let unwanted = names.iter().filter(|name| unwanted(name));
    let mut faults = Vec::from_iter(unwanted.map(|name| format!("brings in {name}")));
    let strangers = names.iter().filter(|name| !name.starts_with("niddy-")).count();
    if strangers > MOST_STRANGERS {
        faults.push(format!("brings in {strangers} other packages; the limit is {MOST_STRANGERS}"));
    }
    faults
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn faults(package: &str, dependency: &str) -> Vec<String> {
        let dependencies = [json!({"name": dependency, "req": "*", "path": "somewhere"})];
        let packages = [json!({"name": package, "version": "1.0.0", "dependencies": dependencies})];
        let workspace = json!({"target_directory": "target", "packages": packages});
        upward_dependencies(&serde_json::from_value(workspace).unwrap())
    }

    #[test]
    fn only_a_dependency_on_a_lower_floor_passes() {
        assert_eq!(faults("niddy-policy-fair", "niddy-cluster"), [""; 0]);
        assert_eq!(faults("niddy-policy-fair", "niddy-preemption").len(), 1);
        assert_eq!(faults("niddy-cluster", "niddy-rm-core").len(), 1);
        assert_eq!(faults("niddy-cli", "niddy-tests").len(), 1);
        assert_eq!(faults("niddy-new", "niddy-records").len(), 1);
    }

    #[test]
    fn the_other_policy_and_xml_are_ballast() {
        let tree = "niddy-policy-fair v1\nniddy-policy-capacity v1\nquick-xml v1\nserde v1";
        let expected = ["brings in niddy-policy-capacity", "brings in quick-xml"];
        assert_eq!(ballast(tree, "policy-fair"), expected);
    }
}
