//! No key that Hadoop's ResourceManager reads is ignored in silence. One that nothing has read is
//! warned of, unless it has no meaning here.

use niddy_config::Properties;

/// Where the ResourceManager's keys are. A site's files also configure its nodes and clients.
const PREFIXES: [&str; 26] = [
    "hadoop.http.",
    "hadoop.security.groups.",
    "hadoop.zk.",
    "ipc.",
    "net.topology.",
    "yarn.acl.",
    "yarn.am.",
    "yarn.app.attempt.",
    "yarn.apps.",
    "yarn.client.nodemanager-connect.",
    "yarn.dispatcher.",
    "yarn.fail-fast",
    "yarn.federation.",
    "yarn.http.",
    "yarn.intermediate-data-encryption.",
    "yarn.is.minicluster",
    "yarn.nm.",
    "yarn.node-attribute.",
    "yarn.node-labels.",
    "yarn.resourcemanager.",
    "yarn.rm.",
    "yarn.scheduler.",
    "yarn.tracking.",
    "yarn.web-proxy.",
    "yarn.webapp.",
    "yarn.workflow-id.",
];

/// The beginnings of keys that have no meaning here, with `rm.` for `yarn.resourcemanager.`.
const MEANINGLESS: [&[&str]; 4] = [
    // They tune the threads, queues, caches and timers of Hadoop's own process.
    &[
        "hadoop.security.groups.cache.",
        "ipc.server.handler.",
        "ipc.server.listen.",
        "ipc.server.read.",
        "ipc.server.metrics.",
        "ipc.server.purge.",
        "ipc.server.reuseaddr",
        "ipc.server.tcpnodelay",
        "ipc.server.max.response.size",
        "net.topology.script.number.args",
        "yarn.apps.cache.",
        "yarn.dispatcher.",
        "rm.admin.client.thread-count",
        "rm.amlauncher.thread-count",
        "rm.application-timeouts.monitor.",
        "rm.client.thread-count",
        "rm.container.liveness-monitor.",
        "rm.decommissioning-nodes-watcher.",
        "rm.history-writer.",
        "rm.node-ip-cache.",
        "rm.resource-tracker.client.",
        "rm.scheduler.client.",
    ],
    // They are for clients, nodes or a proxy that runs apart.
    &["ipc.client.", "rm.connect.", "yarn.web-proxy."],
    // They are for Hadoop's other stores.
    &[
        "rm.fs.state-store.",
        "rm.leveldb-state-store.",
        "rm.nodestore-rootdir.",
        "yarn.node-attribute.fs-store.",
        "yarn.node-labels.fs-store.",
    ],
    // They are details of a feature that is off, or whose own switch is refused or warned of.
    &[
        "hadoop.zk.",
        "rm.zk-",
        "rm.epoch",
        "rm.proxy-user-privileges.",
        "rm.system-credentials.",
        "rm.webapp.address",
        "hadoop.http.authentication.",
        "rm.delayed.delegation-token.",
        "rm.delegation",
        "rm.ha.",
        "rm.keytab",
        "rm.nm-container-queuing.",
        "rm.principal",
        "rm.system-metrics-publisher.",
        "rm.webapp.delegation-token-auth-filter.",
        "rm.webapp.https.",
        "rm.webapp.spnego-",
        "yarn.federation.",
        "yarn.rm.system-metrics-publisher.",
        "yarn.scheduler.configuration.",
    ],
];

/// What niddy always does, so that only `false` asks for something else.
const ALWAYS_ON: [&str; 2] = [
    "yarn.resourcemanager.recovery.enabled",
    "yarn.resourcemanager.work-preserving-recovery.enabled",
];

/// It must come after every other reader.
pub(super) fn warn(keys: &Properties) {
    for key in ALWAYS_ON.into_iter().filter(|key| keys.boolean(key) == Some(false)) {
        keys.no_effect(key, "niddy always keeps its state, and jobs run on through a restart");
    }
    let is_ours = |key: &&str| PREFIXES.iter().any(|prefix| key.starts_with(prefix));
    for key in keys.unread().filter(is_ours).filter(|key| !is_meaningless(key)) {
        keys.no_effect(key, "niddy does not support it");
    }
}

fn is_meaningless(key: &str) -> bool {
    let short = key.replacen("yarn.resourcemanager.", "rm.", 1);
    MEANINGLESS.iter().copied().flatten().any(|start| short.starts_with(start))
}

#[cfg(test)]
mod tests {
    use niddy_config::Sources;

    use super::is_meaningless;
    use crate::site::check;

    /// The keys of Hadoop 3.5.0's `yarn-default.xml` and `core-default.xml` that its ResourceManager reads.
    const KEYS: &str = include_str!("keys.txt");

    #[test]
    fn every_key_of_hadoops_is_read_or_named_or_has_no_meaning() {
        let is_ignored = |key: &&str| {
            let file =
                format!(r#"<configuration><property name="{key}" value="1"/></configuration>"#);
            let loaded = Sources::new().with_text("yarn-site.xml", file).load();
            // A warning counts as a reading.
            let is_unread = |keys: &niddy_config::Properties| {
                (check(keys, &loaded), keys.unread().any(|it| it == *key)).1
            };
            loaded.read(is_unread).0
                && !loaded.diagnostics().iter().any(|it| it.to_string().contains(key))
        };
        let ignored = KEYS.lines().filter(|key| !is_meaningless(key)).filter(is_ignored);
        assert_eq!(Vec::from_iter(ignored), [""; 0]);
    }
}
