//! The settings of the state in ZooKeeper.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use niddy_config::{Diagnostic, Properties, Severity};
use niddy_gssapi::Login;
use niddy_service::HadoopLayout;
use niddy_zookeeper::{Acl, Fencing, Permission, Settings, StoreSettings, Tls, parse_acls};

use super::listen::{self, CLIENTS};
use super::options::{OWN_USER, positive};
use super::pair::Pair;
use super::{secrets, security};

const CLASS: &str = "yarn.resourcemanager.store.class";
const RECOVERY: &str = "yarn.resourcemanager.recovery.enabled";
const LABELS: &str = "yarn.node-labels.fs-store.root-dir";

pub(crate) struct ZooKeeper {
    pub(crate) session: Arc<Settings>,
    /// Who the session is, under SASL.
    pub(crate) login: Option<Login>,
    pub(crate) store: StoreSettings,
    pub(crate) layout: HadoopLayout,
    /// Where Hadoop keeps its labels, if this machine has that as a folder.
    pub(crate) labels: Option<PathBuf>,
}

/// The key that is set, of the two that Hadoop has had for one setting.
fn either(keys: &Properties, name: &str) -> String {
    let [old, new] = [format!("yarn.resourcemanager.zk-{name}"), format!("hadoop.zk.{name}")];
    match [&old, &new].map(|key| keys.trimmed(key)) {
        [Some(_), _] => old,
        _ => new,
    }
}

impl ZooKeeper {
    /// It is `None` where the state is kept in a folder.
    pub(super) fn read(
        keys: &Properties,
        pair: Option<&Pair>,
        login: Option<&Login>,
    ) -> Option<Self> {
        let class = keys.trimmed(CLASS);
        let is_named = class.as_ref().is_some_and(|class| class.ends_with(".ZKRMStateStore"));
        match (pair, class) {
            (Some(_), Some(_)) if !is_named => {
                keys.refuse(CLASS, "a pair shares its state only through ZKRMStateStore")
            }
            (Some(_), _) if !is_named || !keys.is_on(RECOVERY) => {
                let why = format!(
                    "without ZKRMStateStore and {RECOVERY}, Hadoop's ResourceManager shares no job with niddy"
                );
                keys.warn_of("yarn.resourcemanager.ha.enabled", &why);
            }
            (Some(_), _) => {}
            (None, _) if is_named && keys.is_on(RECOVERY) => {}
            (None, class) => {
                if class.is_some() {
                    keys.warn_of(CLASS, "niddy keeps its own state and does not import this store's, so drain the cluster first");
                }
                if keys.trimmed(LABELS).is_some() {
                    keys.warn_of(
                        LABELS,
                        "niddy keeps labels in its own state, so add them again with yarn rmadmin",
                    );
                }
                return None;
            }
        }
        let (session, login) = session(keys, login);
        Some(Self {
            session: Arc::new(session),
            login,
            store: store(keys, pair),
            layout: layout(keys),
            labels: labels(keys),
        })
    }
}

/// A value, or what is in the file that it names after `@`. An error does not quote it.
fn indirect<T>(
    keys: &Properties,
    key: &str,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Option<T> {
    let value = keys.trimmed(key)?;
    let text = match value.strip_prefix('@') {
        Some(path) => secrets::read_file(path.trim()),
        None => Ok(value),
    };
    text.and_then(|text| parse(&text)).map_err(|why| keys.refuse_secret(key, &why)).ok()
}

fn session(keys: &Properties, login: Option<&Login>) -> (Settings, Option<Login>) {
    let address = keys.list(&either(keys, "address")).map(|servers| servers.join(","));
    if address.is_none() {
        let why = "the state is in ZooKeeper, so set yarn.resourcemanager.zk-address";
        keys.report(Diagnostic::new(Severity::Error, why));
    }
    let open = || parse_acls("world:anyone:rwcda").unwrap_or_default();
    let acl: Vec<Acl> = indirect(keys, &either(keys, "acl"), parse_acls).unwrap_or_else(open);
    if acl.iter().any(|acl| acl.scheme() == "world" && acl.permission().has(Permission::READ)) {
        let why = "whoever can reach ZooKeeper can read the signing keys and jobs' credentials there: set hadoop.zk.acl";
        keys.warn_of(&either(keys, "address"), why);
    }
    let auth = indirect(keys, &either(keys, "auth"), |text| {
        let entries = text.split(',').map(str::trim).filter(|entry| !entry.is_empty());
        let pairs = entries.map(|it| {
            it.split_once(':').map(|(scheme, secret)| (scheme.to_owned(), secret.to_owned()))
        });
        pairs
            .collect::<Option<_>>()
            .ok_or_else(|| "expected SCHEME:SECRET between commas".to_owned())
    });
    // Hadoop has its JVM's flags say so. Without SASL, an ACL that names a principal would lock us out.
    let own = keys.trimmed("hadoop.zk.kerberos.principal").and_then(|_| {
        security::login(
            keys,
            ["hadoop.zk.kerberos.principal", "hadoop.zk.kerberos.keytab"],
            &listen::own_name(),
        )
    });
    let is_needed = own.is_some() || acl.iter().any(|acl| acl.scheme() == "sasl");
    let (key, login) = ("niddy.server.zookeeper-sasl", own.or(login.cloned()));
    let has_sasl = keys.boolean(key).unwrap_or(is_needed);
    if has_sasl && login.is_none() {
        let why = "ZooKeeper's ACL needs SASL, and so Kerberos or hadoop.zk.kerberos.principal";
        keys.report(Diagnostic::new(Severity::Error, why));
    }
    let server = keys.trimmed("hadoop.zk.server.principal").unwrap_or("zookeeper".to_owned());
    let mut parts = server.split('@').next().unwrap_or_default().split('/').map(str::to_owned);
    let server = (parts.next().unwrap_or_default(), parts.next().filter(|host| host != "_HOST"));
    let settings = Settings {
        address: address.unwrap_or_default(),
        timeout: Duration::from_millis(
            positive(keys, &either(keys, "timeout-ms"), 10_000).min(i32::MAX as u64),
        ),
        acl,
        auth: auth.unwrap_or_default(),
        kerberos: has_sasl.then_some(server),
        tls: tls(keys),
    };
    (settings, login.filter(|_| has_sasl))
}

fn tls(keys: &Properties) -> Option<Tls> {
    let is_on = keys.is_on("yarn.resourcemanager.zk-client-ssl.enabled");
    if !keys.boolean("hadoop.zk.ssl.enabled").unwrap_or(is_on) {
        return None;
    }
    let own = secrets::key_store(keys, "hadoop.zk.ssl.keystore");
    let identity = own.and_then(|it| {
        it.identity_pem().map_err(|why| keys.refuse("hadoop.zk.ssl.keystore.location", &why)).ok()
    });
    let trusted = secrets::key_store(keys, "hadoop.zk.ssl.truststore");
    Some(Tls {
        authorities: trusted.unwrap_or_else(niddy_security::KeyStore::of_system).authorities_pem(),
        identity,
    })
}

fn store(keys: &Properties, pair: Option<&Pair>) -> StoreSettings {
    let split = |what| {
        let key = format!("yarn.resourcemanager.zk-{what}-node.split-index");
        let index = keys.long(&key).unwrap_or(0);
        usize::try_from(index).ok().filter(|index| *index <= 4).unwrap_or_else(|| {
            keys.warn_of(&key, "it must be from 0 to 4, so 0 applies");
            0
        })
    };
    let path = |text: &str| {
        text.starts_with('/').then(|| text.to_owned()).ok_or("it must begin with /".to_owned())
    };
    let parent = keys.parsed("yarn.resourcemanager.zk-state-store.parent-path", path);
    let fencing = pair.map_or(Fencing::None, |Pair { id, .. }| {
        let key = "yarn.resourcemanager.zk-state-store.root-node.acl";
        let given = indirect(keys, &format!("{key}.{id}"), parse_acls)
            .or_else(|| indirect(keys, key, parse_acls));
        let (host, port) = listen::address(keys, CLIENTS, Some(id));
        given.map_or_else(|| Fencing::AsUser(format!("{host}:{port}")), Fencing::Given)
    });
    let splits = [split("appid"), split("delegation-token")];
    StoreSettings { parent: parent.unwrap_or("/rmstore".to_owned()), splits, fencing }
}

fn layout(keys: &Properties) -> HadoopLayout {
    let count = |text: &str| text.parse().map_err(|_| "expected a whole number from 0".to_owned());
    let length = keys.parsed("hadoop.security.secret-manager.key-length", |text| {
        match text.parse::<usize>() {
            Ok(bits @ 64..=256) if bits % 8 == 0 => Ok(bits / 8),
            _ => Err("expected a multiple of 8 from 64 to 256".to_owned()),
        }
    });
    HadoopLayout {
        largest_record: positive(keys, "yarn.resourcemanager.zk-max-znode-size.bytes", 1 << 20)
            as usize,
        key_bytes: length.unwrap_or(8),
        first_epoch: keys.parsed("yarn.resourcemanager.epoch", count).unwrap_or(0),
        epoch_range: keys.parsed("yarn.resourcemanager.epoch.range", count).unwrap_or(0),
    }
}

fn labels(keys: &Properties) -> Option<PathBuf> {
    let usual =
        || format!("file:///tmp/hadoop-yarn-{}/node-labels", OWN_USER.as_deref().unwrap_or("yarn"));
    let address = keys.trimmed(LABELS).unwrap_or_else(usual);
    let is_local = keys.trimmed("fs.defaultFS").is_none_or(|system| system.starts_with("file:"));
    let folder = match address.strip_prefix("file:") {
        Some(path) => Some(format!("/{}", path.trim_start_matches('/'))),
        None => (is_local && !address.contains("://")).then_some(address),
    };
    let is_on = keys.is_on("yarn.node-labels.enabled");
    if is_on && folder.is_none() {
        let why = "niddy reads no HDFS and keeps its labels in ZooKeeper, so Hadoop's ResourceManager and niddy each have their own";
        keys.warn_of(LABELS, &format!("{why}: make each change under both"));
    }
    folder.filter(|_| is_on).map(PathBuf::from)
}
