//! The settings that the server reads beyond the core's.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use niddy_config::{Loaded, Properties, Scheduler};
use niddy_hadoop_rpc::Limits;
use niddy_records::Millis;
use niddy_service::{Rolling, TokenLifetimes, WebOptions};
use nix::unistd;

use super::listen::Listen;
use super::pair::Pair;
use super::racks::Racks;
use super::security::Security;
use super::zookeeper::ZooKeeper;
use super::{switch_over, web};

const WITHIN: &str =
    "yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled";
const OWN_PREFIXES: [&str; 2] = ["niddy.server.", "niddy.web."];
const MINUTE: Millis = 60_000;
/// So that sums and small multiples of times never overflow. It is over 200 years of milliseconds.
const LARGEST_NUMBER: u64 = 1 << 43;

pub(super) static OWN_USER: LazyLock<Option<String>> =
    LazyLock::new(|| Some(unistd::User::from_uid(unistd::geteuid()).ok()??.name));

pub(crate) struct Options {
    pub(crate) listen: Listen,
    pub(crate) pair: Option<Pair>,
    pub(crate) zookeeper: Option<ZooKeeper>,
    pub(crate) security: Security,
    pub(crate) web: Arc<WebOptions>,
    pub(crate) sensitive_keys: Vec<regex_lite::Regex>,
    pub(crate) limits: Limits,
    pub(crate) racks: Racks,
    /// How long a node that cannot be reached is tried, to launch a master.
    pub(crate) launch_timeout: Duration,
    pub(crate) launch_interval: Duration,
    /// How long a user's groups are remembered, and how long that a user is not known.
    pub(crate) groups_kept: [Duration; 2],
    pub(crate) log_folder: Option<PathBuf>,
    pub(crate) log_level: Option<tracing::Level>,
    pub(crate) service: Arc<niddy_service::Options>,
}

impl Options {
    /// They count only if `keys` then has no error.
    pub(super) fn read(keys: &Properties, loaded: &Loaded) -> Self {
        switch_over::review(keys);
        let pair = Pair::read(keys);
        let listen = Listen::read(keys, pair.as_ref().map(|pair| &*pair.id));
        let security = Security::read(keys, loaded, &listen);
        let kept = |name, default: i64| {
            let seconds = keys.long(&format!("hadoop.security.groups.{name}.secs"));
            Duration::from_secs(seconds.unwrap_or(default).max(0).unsigned_abs())
        };
        let connect = |name| format!("yarn.client.nodemanager-connect.{name}");
        let time = |key: &str, default| Duration::from_millis(positive(keys, key, default));
        let level = |text: &str| {
            text.parse().map_err(|_| "expected error, warn, info, debug or trace".to_owned())
        };
        let options = Self {
            web: Arc::new(web::read(keys, &listen, &security)),
            sensitive_keys: web::sensitive_keys(keys),
            limits: limits(keys),
            service: Arc::new(for_service(keys, loaded.scheduler(), &listen, &security)),
            zookeeper: ZooKeeper::read(keys, pair.as_ref(), security.login()),
            pair,
            security,
            listen,
            racks: Racks::read(keys),
            launch_timeout: match keys.long(&connect("max-wait-ms")) {
                Some(-1) => Duration::MAX,
                _ => time(&connect("max-wait-ms"), 3 * MINUTE),
            },
            launch_interval: time(&connect("retry-interval-ms"), 2000),
            groups_kept: [kept("cache", 300), kept("negative-cache", 30)],
            log_folder: keys.trimmed("niddy.server.log-dir").map(PathBuf::from),
            log_level: keys.parsed("niddy.server.log-level", level),
        };
        OWN_PREFIXES.iter().for_each(|prefix| keys.warn_of_unread(prefix));
        options
    }

    /// What no refresh may change.
    pub(super) fn fixed(&self) -> impl PartialEq + use<> {
        let Security { kerberos, https, sign_in, .. } = &self.security;
        (
            kerberos.is_some(),
            https.is_some(),
            sign_in.is_some(),
            self.pair.as_ref().map(|it| it.id.clone()),
        )
    }
}

pub(crate) fn max_priority(keys: &Properties) -> i32 {
    let whole = |text: &str| text.parse().map_err(|_| "expected a whole number".to_owned());
    keys.parsed("yarn.cluster.max-application-priority", whole).unwrap_or(0)
}

pub(super) fn positive(keys: &Properties, key: &str, default: u64) -> u64 {
    let Some(number) = keys.long(key) else { return default };
    if number < 1 {
        keys.refuse(key, "it must be at least 1");
        return default;
    }
    number.unsigned_abs().min(LARGEST_NUMBER)
}

fn limits(keys: &Properties) -> Limits {
    let time = |key, default| Duration::from_millis(positive(keys, key, default));
    Limits {
        handshake: time("niddy.server.handshake-timeout-ms", 10_000),
        idle: time("niddy.server.idle-timeout-ms", 2 * MINUTE),
        frame: positive(keys, "ipc.maximum.data.length", 16 << 20) as usize,
        connections: positive(keys, "niddy.server.max-connections", 20_000) as usize,
    }
}

fn for_service(
    keys: &Properties,
    scheduler: Scheduler,
    listen: &Listen,
    security: &Security,
) -> niddy_service::Options {
    let size = |key, default| positive(keys, key, default) as usize;
    let calculator = keys.trimmed("yarn.scheduler.capacity.resource-calculator");
    let node_expiry = positive(keys, "yarn.nm.liveness-monitor.expiry-interval-ms", 10 * MINUTE);
    let master_expiry = expiry(keys, "yarn.am.liveness-monitor.expiry-interval-ms", 15 * MINUTE);
    let unused = "yarn.resourcemanager.rm.container-allocation.expiry-interval-ms";
    let drain = "yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs";
    let untracked = "yarn.resourcemanager.node-removal-untracked.timeout-ms";
    let lowers = "yarn.resourcemanager.application-tag-based-placement.force-lowercase";
    niddy_service::Options {
        node_expiry,
        master_expiry,
        container_expiry: positive(keys, unused, 10 * MINUTE),
        drain_seconds: keys.long(drain).unwrap_or(3600),
        log_timeout: positive(keys, "yarn.log-aggregation-status.time-out.ms", 10 * MINUTE),
        container_key: rolling(keys, "container-tokens", node_expiry),
        node_key: rolling(keys, "nm-tokens", node_expiry),
        master_key: rolling(keys, "am-rm-tokens", master_expiry),
        untracked_timeout: positive(keys, untracked, MINUTE),
        own_user: security.own_user(),
        security: niddy_service::Security {
            kerberos: security.kerberos.is_some(),
            https: security.https.is_some(),
            tokens: token_lifetimes(keys),
        },
        lowers_tags: keys.boolean(lowers) != Some(false),
        pages: listen.pages.clone(),
        proxy: listen.proxy.clone(),
        largest_submission: size("niddy.server.max-submission-bytes", 4 << 20),
        most_tags: size("yarn.resourcemanager.application.max-tags", 10),
        longest_tag: size("yarn.resourcemanager.application.max-tag.length", 100),
        aggregates_logs: keys.is_on("yarn.log-aggregation-enable"),
        nodes_label_themselves: (keys.trimmed("yarn.node-labels.configuration-type"))
            .is_some_and(|kind| kind == "distributed"),
        hides_others: keys.is_on("yarn.webapp.filter-entity-list-by-user"),
        preempts_within: keys.is_on("yarn.resourcemanager.scheduler.monitor.enable")
            && keys.is_on(WITHIN),
        counts_vcores: scheduler == Scheduler::Fair
            || calculator.is_some_and(|class| class.ends_with("DominantResourceCalculator")),
    }
}

fn token_lifetimes(keys: &Properties) -> TokenLifetimes {
    let time =
        |name, usual| positive(keys, &format!("yarn.resourcemanager.delegation.{name}"), usual);
    let usual = TokenLifetimes::default();
    TokenLifetimes {
        renewal: time("token.renew-interval", usual.renewal),
        longest: time("token.max-lifetime", usual.longest),
        key: time("key.update-interval", usual.key),
    }
}

/// Hadoop's `AMLivelinessMonitor.serviceInit` takes a unit in this one key: `600000` or `10m`.
fn expiry(keys: &Properties, key: &str, default: Millis) -> Millis {
    let with_unit = keys.trimmed(key).and_then(|text| humantime::parse_duration(&text).ok());
    let millis = with_unit.and_then(|time| u32::try_from(time.as_millis()).ok());
    millis.filter(|&millis| millis > 0).map_or_else(|| positive(keys, key, default), Millis::from)
}

fn rolling(keys: &Properties, tokens: &str, expiry: Millis) -> Rolling {
    let key = format!("yarn.resourcemanager.{tokens}.master-key-rolling-interval-secs");
    let rolling = Rolling { interval: positive(keys, &key, 86_400) * 1000, notice: expiry * 3 / 2 };
    if rolling.interval <= 2 * rolling.notice && keys.trimmed(&key).is_some() {
        let why = format!("it must be over three times the holders' expiry of {expiry} ms");
        keys.refuse(&key, &why);
    }
    rolling
}
