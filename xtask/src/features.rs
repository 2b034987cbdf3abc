//! Each way of picking features works.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::workspace::Workspace;

const STORY_FEATURES: [&str; 4] = ["fair", "capacity", "fair,preemption", "capacity,preemption"];

pub(crate) fn check(shell: &Shell, workspace: &Workspace) -> Result<()> {
    let declared = workspace.package("niddy-rm-core")?.features.keys();
    let features = Vec::from_iter(declared.filter(|feature| *feature != "default"));
    for chosen in 0..1_usize << features.len() {
        let picked = features.iter().enumerate().filter(|(index, _)| chosen >> index & 1 == 1);
        let list = Vec::from_iter(picked.map(|(_, feature)| feature.as_str())).join(",");
        cmd!(shell, "cargo clippy --locked -p niddy-rm-core --all-targets --no-default-features")
            .args(["--features", &list, "--", "-D", "warnings"])
            .run()?;
    }
    for list in STORY_FEATURES {
        cmd!(shell, "cargo test --locked --quiet -p niddy-tests --tests --no-default-features")
            .args(["--features", list])
            // These two are built anew for each list, and that takes longer than the stories do.
            .args(["--config", "profile.dev.package.niddy-tests.opt-level=0"])
            .args(["--config", "profile.dev.package.niddy-rm-core.opt-level=0"])
            .run()?;
    }
    Ok(())
}
