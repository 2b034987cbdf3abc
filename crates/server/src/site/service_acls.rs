//! Who may call each protocol at all: `hadoop-policy.xml`, and Hadoop's `ServiceAuthorizationManager`.

use std::collections::HashMap;
use std::net::IpAddr;

use niddy_config::{Loaded, Properties};
use niddy_rm_core::Acl;
use niddy_service::User;
use niddy_yarn_protocol::{admin, client, ha, master, tracker};

use super::beside;
use super::proxy_users::lists_address;

pub(super) const FILE: &str = "hadoop-policy.xml";
const PROTOCOLS: [(&str, &str); 5] = [
    (client::PROTOCOL, "applicationclient"),
    (master::PROTOCOL, "applicationmaster"),
    (tracker::PROTOCOL, "resourcetracker"),
    (admin::PROTOCOL, "resourcemanager-administration"),
    (ha::PROTOCOL, "ha.service"),
];

/// It is empty while `hadoop.security.authorization` is off.
#[derive(Default)]
pub(crate) struct ServiceAcls {
    by_protocol: HashMap<&'static str, Rule>,
    pub(super) has_file: bool,
}

/// Each has those who are let in, and those who are blocked.
struct Rule {
    users: [Acl; 2],
    hosts: [Vec<String>; 2],
}

impl ServiceAcls {
    pub(crate) fn read(keys: &Properties, loaded: &Loaded) -> Self {
        if !keys.is_on("hadoop.security.authorization") {
            return Self::default();
        }
        beside(keys, loaded, FILE, |_, policy| {
            let rule = |name: &str| {
                // In an ACL, a blank value lets nobody in.
                let value = |kind: &str, default: &str| {
                    let own = policy.value(&format!("security.{name}.protocol.{kind}"));
                    let general =
                        || policy.value(&format!("security.service.authorization.default.{kind}"));
                    own.or_else(general).unwrap_or(default.to_owned())
                };
                let list = |text: String| {
                    text.split(',')
                        .map(str::trim)
                        .filter(|it| !it.is_empty())
                        .map(str::to_owned)
                        .collect()
                };
                Rule {
                    users: [value("acl", "*"), value("acl.blocked", " ")].map(|it| Acl::parse(&it)),
                    hosts: [value("hosts", "*"), value("hosts.blocked", "")].map(list),
                }
            };
            let by_protocol =
                PROTOCOLS.iter().map(|(protocol, name)| (*protocol, rule(name))).collect();
            Self { by_protocol, has_file: policy.files().iter().any(|file| file.ends_with(FILE)) }
        })
    }

    pub(crate) fn is_on(&self) -> bool {
        !self.by_protocol.is_empty()
    }

    /// The error is in Hadoop's words.
    pub(crate) async fn check(
        &self,
        protocol: &str,
        user: &User,
        address: IpAddr,
    ) -> Result<(), String> {
        let Some(Rule { users, hosts }) = self.by_protocol.get(protocol) else { return Ok(()) };
        let has = |acl: &Acl| {
            acl.allows(&user.name, &user.groups) || acl.allows_through(user.real_user.as_deref())
        };
        if !has(&users[0]) || has(&users[1]) {
            let name = &user.name;
            return Err(format!(
                "User {name} is not authorized for protocol {protocol}: denied by configured ACL"
            ));
        }
        if !lists_address(&hosts[0], address).await || lists_address(&hosts[1], address).await {
            return Err(format!("Host {address} is not authorized for protocol {protocol}"));
        }
        Ok(())
    }
}
