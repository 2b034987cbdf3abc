//! The settings of the web port.

use niddy_config::Properties;
use niddy_service::{CrossOrigin, WebOptions};
use regex_lite::Regex;

use super::listen::{Listen, networks};
use super::security::Security;

const TRUSTED: &str = "niddy.web.trusted-addresses";
const INITIALIZERS: &str = "hadoop.http.filter.initializers";

pub(super) fn read(keys: &Properties, listen: &Listen, security: &Security) -> WebOptions {
    let secret = keys.parsed("niddy.web.secret-file", secret_in);
    let trusted = networks(keys, TRUSTED).unwrap_or_default();
    let takes_submissions = keys.boolean("yarn.webapp.enable-rest-app-submissions") != Some(false);
    let believes_names = security.kerberos.is_none() && security.sign_in.is_none();
    for key in
        [TRUSTED, "niddy.web.secret-file"].into_iter().filter(|key| keys.trimmed(key).is_some())
    {
        if !believes_names {
            keys.refuse(key, "it lets a caller be any user, so under Kerberos set hadoop.http.authentication.type instead");
        }
    }
    if !trusted.is_empty() {
        let more = if takes_submissions { "submit, kill and move" } else { "kill and move" };
        let why =
            format!("as in Hadoop, whoever calls from there may {more} as any user they name");
        keys.warn_of(TRUSTED, &why);
    }
    let named = keys.list("niddy.web.host-names").unwrap_or_default();
    let own = listen.host_names().flat_map(|name| {
        let short = name.split('.').next().unwrap_or_default().to_owned();
        [name, short]
    });
    let csrf = |name| format!("yarn.resourcemanager.webapp.rest-csrf.{name}");
    let csrf_header = keys.trimmed(&csrf("custom-header")).unwrap_or("X-XSRF-Header".to_owned());
    let static_user = keys.trimmed("hadoop.http.staticuser.user").unwrap_or("dr.who".to_owned());
    let admits_anonymous = keys.boolean("hadoop.http.authentication.simple.anonymous.allowed");
    WebOptions {
        hosts: named.into_iter().chain(own).map(|name| name.to_ascii_lowercase()).collect(),
        static_user: (admits_anonymous != Some(false)).then_some(static_user),
        needs_sign_in: security.sign_in.is_some(),
        believes_names,
        secret,
        trusted,
        csrf_header: keys.is_on(&csrf("enabled")).then_some(csrf_header),
        takes_submissions,
        gateways: networks(keys, "niddy.web.gateway-addresses").unwrap_or_default(),
        cross_origin: cross_origin(keys),
    }
}

fn secret_in(path: &str) -> Result<String, String> {
    let text = std::fs::read_to_string(path).map_err(|why| format!("cannot read it: {why}"))?;
    let secret = text.trim_start_matches('\u{feff}').trim();
    match !secret.is_empty() && secret.bytes().all(|byte| byte.is_ascii_graphic()) {
        true => Ok(secret.to_owned()),
        false => Err("it must hold one word of printable ASCII".to_owned()),
    }
}

fn cross_origin(keys: &Properties) -> Option<CrossOrigin> {
    let key = |name| format!("hadoop.http.cross-origin.{name}");
    let list = |name, default: &str| {
        keys.list(&key(name)).unwrap_or_else(|| default.split(',').map(str::to_owned).collect())
    };
    let origins = list("allowed-origins", "*").into_iter().filter_map(|origin| {
        let plain = || regex_lite::escape(&origin).replace(r"\*", ".*");
        let pattern = origin.strip_prefix("regex:").map_or_else(plain, str::to_owned);
        compile(keys, &key("allowed-origins"), &format!("^(?:{pattern})$"))
    });
    let settings = CrossOrigin {
        origins: origins.collect(),
        methods: list("allowed-methods", "GET,POST,HEAD"),
        headers: list("allowed-headers", "X-Requested-With,Content-Type,Accept,Origin"),
        max_age: keys.long(&key("max-age")).unwrap_or(1800).max(0).unsigned_abs(),
    };
    let filters = keys.list(INITIALIZERS).unwrap_or_default();
    let has = |class: &str| filters.iter().any(|it| it.ends_with(class));
    let known = [
        ".HttpCrossOriginFilterInitializer",
        ".StaticUserWebFilter",
        "AuthenticationFilterInitializer",
    ];
    if !filters.iter().all(|it| known.iter().any(|class| it.ends_with(class))) {
        keys.warn_of(INITIALIZERS, "niddy runs no Java filter");
    }
    // The ResourceManager's own key adds the filter, and switches it on.
    let is_on = keys.is_on(&key("enabled")) && has(known[0]);
    (keys.is_on("yarn.resourcemanager.webapp.cross-origin.enabled") || is_on).then_some(settings)
}

fn compile(keys: &Properties, key: &str, pattern: &str) -> Option<Regex> {
    Regex::new(pattern).inspect_err(|why| keys.refuse(key, &why.to_string())).ok()
}

/// The keys whose values `/conf` hides: any that might hold a secret, and those that the site adds.
pub(super) fn sensitive_keys(keys: &Properties) -> Vec<Regex> {
    const KEY: &str = "hadoop.security.sensitive-config-keys";
    const ALWAYS: &str = r"(?i)secret|passw|pass$|pwd|credential|token$|[._-]key($|\.)|zk[.-]auth|oauth|encryption|fs\.gs\.(auth|proxy)|\.sas\.";
    let own = keys.list(KEY).unwrap_or_default();
    let patterns = own.iter().map(String::as_str).filter(|it| !it.is_empty()).chain([ALWAYS]);
    patterns.filter_map(|pattern| compile(keys, KEY, pattern)).collect()
}
