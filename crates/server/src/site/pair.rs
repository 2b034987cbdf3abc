//! High availability: which servers there are, and which of them this is.

use std::net::{ToSocketAddrs, UdpSocket};

use niddy_config::Properties;

use super::listen::{self, ADMIN, CLIENTS};

const ENABLED: &str = "yarn.resourcemanager.ha.enabled";
const IDS: &str = "yarn.resourcemanager.ha.rm-ids";
const ID: &str = "yarn.resourcemanager.ha.id";
const CLUSTER: &str = "yarn.resourcemanager.cluster-id";
const AUTOMATIC: &str = "yarn.resourcemanager.ha.automatic-failover.";

pub(crate) struct Pair {
    pub(crate) id: String,
    pub(crate) cluster: String,
    /// The znode of the election, unless an administrator chooses.
    pub(crate) election: Option<String>,
    pub(crate) peers: Vec<Peer>,
}

/// Another server.
pub(crate) struct Peer {
    pub(crate) admin: (String, u16),
    pub(crate) pages: (String, u16),
}

impl Pair {
    pub(super) fn read(keys: &Properties) -> Option<Self> {
        if !keys.is_on(ENABLED) {
            return None;
        }
        let ids = keys.list(IDS).unwrap_or_default();
        if ids.len() < 2 {
            keys.refuse(ENABLED, &format!("{IDS} must name two or more servers"));
        }
        for id in ids.iter().filter(|id| !listen::has_address(keys, id)) {
            keys.refuse(
                IDS,
                &format!("set yarn.resourcemanager.hostname.{id}, or its five addresses"),
            );
        }
        let id = own_id(keys, &ids);
        let peer = |id: &String| {
            // Its other addresses are for nodes and clients.
            listen::SERVICES.iter().for_each(|it| drop(listen::address(keys, *it, Some(id))));
            let pages = listen::address(keys, listen::pages_key(keys), Some(id));
            Peer { admin: listen::address(keys, ADMIN, Some(id)), pages }
        };
        let peers = ids.iter().filter(|other| **other != id).map(peer).collect();
        let cluster = keys.trimmed(CLUSTER);
        let automatic = |name| format!("{AUTOMATIC}{name}");
        let base =
            keys.trimmed(&automatic("zk-base-path")).unwrap_or("/yarn-leader-election".to_owned());
        let is_automatic = keys.boolean(&automatic("enabled")) != Some(false);
        if is_automatic && cluster.is_none() {
            keys.refuse(ENABLED, &format!("an election needs {CLUSTER}"));
        }
        if is_automatic && keys.boolean(&automatic("embedded")) == Some(false) {
            keys.refuse(&automatic("embedded"), "niddy has no other elector than the embedded one");
        }
        let curator = "yarn.resourcemanager.ha.curator-leader-elector.enabled";
        if keys.is_on(curator) && is_automatic {
            keys.refuse(
                curator,
                "niddy elects as Hadoop does by default, so each side would win its own election",
            );
        }
        let queues = "yarn.scheduler.configuration.store.class";
        if keys.trimmed(queues).is_some_and(|store| store != "file") {
            keys.refuse(
                queues,
                "niddy reads queues from their file, so a fail-over would change them",
            );
        }
        let cluster = cluster.unwrap_or_default();
        let election = is_automatic.then(|| format!("{}/{cluster}", base.trim_end_matches('/')));
        Some(Self { id, cluster, election, peers })
    }
}

/// The id that is set, or else the one whose address is this machine's.
fn own_id(keys: &Properties, ids: &[String]) -> String {
    if let Some(id) = keys.trimmed(ID) {
        if !ids.contains(&id) {
            keys.refuse(ID, &format!("it is not among {IDS}"));
        }
        return id;
    }
    let is_local = |id: &&String| {
        let (host, _) = listen::address(keys, CLIENTS, Some(id));
        (&*host, 0)
            .to_socket_addrs()
            .is_ok_and(|mut found| found.any(|it| UdpSocket::bind(it).is_ok()))
    };
    match Vec::from_iter(ids.iter().filter(is_local))[..] {
        [id] => id.clone(),
        ref found => {
            keys.refuse(
                IDS,
                &format!("{} of them have an address of this machine, so set {ID}", found.len()),
            );
            ids.first().cloned().unwrap_or_default()
        }
    }
}
