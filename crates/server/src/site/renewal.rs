//! The settings for renewing jobs' tokens.

use std::collections::BTreeMap;
use std::time::Duration;

use niddy_config::{Loaded, Properties};
use niddy_records::Millis;
use niddy_security::KeyStore;

use super::options::positive;
use super::{beside, secrets};

pub(crate) struct Renewal {
    /// The keys of HDFS's clients that say where NameNodes are, and who.
    pub(crate) hdfs: BTreeMap<String, String>,
    /// The KMS, for a token that names only its address.
    pub(crate) key_provider: Option<String>,
    /// Who vouches for a KMS.
    pub(crate) trusted: KeyStore,
    /// How long one renewal may take.
    pub(crate) timeout: Duration,
    /// How long before its last day an HDFS token is replaced, if the server may fetch one for its owner.
    pub(crate) replaces_within: Option<Millis>,
}

impl Renewal {
    pub(super) fn read(keys: &Properties, loaded: &Loaded) -> Self {
        let hdfs = beside(keys, loaded, "hdfs-site.xml", |keys, _| {
            let prefixes = [
                "fs.defaultFS",
                "dfs.ha.namenodes.",
                "dfs.namenode.rpc-address",
                "dfs.namenode.kerberos.principal",
            ];
            let names = prefixes.into_iter().flat_map(|prefix| keys.keys_under(prefix));
            names.filter_map(|key| Some((key.clone(), keys.trimmed(&key)?))).collect()
        });
        let file = keys.trimmed("hadoop.ssl.client.conf").unwrap_or("ssl-client.xml".to_owned());
        let trusted = beside(keys, loaded, &file, |keys, _| {
            secrets::key_store(keys, "ssl.client.truststore")
        });
        let timeout =
            keys.parsed("yarn.resourcemanager.delegation-token-renewer.thread-timeout", |text| {
                let time = text
                    .parse()
                    .map(Duration::from_millis)
                    .or_else(|_| humantime::parse_duration(text));
                time.ok()
                    .filter(|it| (1..86_400).contains(&it.as_secs()))
                    .ok_or("expected a time such as 60s".to_owned())
            });
        let remaining = positive(
            keys,
            "yarn.resourcemanager.system-credentials.valid-time-remaining",
            3 * 3_600_000,
        );
        Self {
            hdfs,
            key_provider: keys.trimmed("hadoop.security.key.provider.path"),
            trusted: trusted.unwrap_or_else(KeyStore::of_system),
            timeout: timeout.unwrap_or(Duration::from_secs(60)),
            replaces_within: keys
                .is_on("yarn.resourcemanager.proxy-user-privileges.enabled")
                .then_some(remaining),
        }
    }
}
