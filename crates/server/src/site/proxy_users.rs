//! Who may act for whom, as services such as Livy and Oozie do.

use std::collections::HashMap;
use std::net::IpAddr;

use niddy_config::Properties;

use super::listen::network;
use niddy_service::User;

/// The second overrides the first.
const PREFIXES: [&str; 2] = ["hadoop.proxyuser.", "yarn.resourcemanager.proxyuser."];

/// The lists under keys such as `livy.hosts`.
pub(crate) struct ProxyUsers(HashMap<String, Vec<String>>);

impl ProxyUsers {
    pub(crate) fn read(keys: &Properties) -> Self {
        let mut lists = HashMap::new();
        for prefix in PREFIXES {
            for key in keys.keys_under(prefix) {
                lists.insert(key[prefix.len()..].to_owned(), keys.list(&key).unwrap_or_default());
            }
        }
        Self(lists)
    }

    /// Whether `real`, connecting from `address`, may act for `user`.
    pub(crate) async fn allow(&self, real: &str, address: IpAddr, user: &User) -> bool {
        let list =
            |kind: &str| self.0.get(&format!("{real}.{kind}")).map_or(&[][..], Vec::as_slice);
        let named = list("users").iter().any(|name| name == "*" || *name == user.name)
            || list("groups").iter().any(|group| group == "*" || user.groups.contains(group));
        named && lists_address(list("hosts"), address).await
    }
}

/// Whether a list of addresses, ranges, host names and `*` has this address.
pub(crate) async fn lists_address(hosts: &[String], address: IpAddr) -> bool {
    for host in hosts {
        let is_there = match network(host) {
            Some(network) => network.contains(&address),
            None if host == "*" => true,
            None => (tokio::net::lookup_host((&**host, 0)).await)
                .is_ok_and(|mut found| found.any(|it| it.ip() == address)),
        };
        if is_there {
            return true;
        }
    }
    false
}
