//! A user's groups as the operating system gives them. It takes a file of groups of the test's own, and
//! so the suite's mount namespace.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use niddy_hadoop_rpc::{Client, Identity};
use niddy_yarn_protocol::admin::{self, Groups, OfUser};

use super::servers::start_ours;
use crate::Suite;

/// Split at its space, the name would let its members pass for those of `admins`.
pub(super) fn a_name_with_a_space_is_one_group(suite: &Suite) -> Result<()> {
    let file = suite.folder.join("group");
    fs::write(&file, "root:x:0:\ndomain admins:x:5000:root\n")?;
    let mounted = Command::new("mount").arg("--bind").arg(&file).arg("/etc/group").status()?;
    ensure!(mounted.success(), "cannot replace the file of groups");
    let (_process, server) = start_ours(suite, "groups")?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let Groups { groups } = runtime.block_on(async {
        let mut client =
            Client::connect(server.admin, admin::PROTOCOL, Identity::User("ann")).await?;
        client.call("getGroupsForUser", &OfUser { user: "root".to_owned() }).await
    })?;
    ensure!(groups == ["root", "domain admins"], "root is in {groups:?}");
    Ok(())
}
