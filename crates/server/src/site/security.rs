//! The settings of Kerberos, of RPC's protection, and of HTTPS and signing in to the pages.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use niddy_config::{Diagnostic, Loaded, Properties, Severity};
use niddy_gssapi::{Credentials, Login};
use niddy_hadoop_rpc::Protection;
use niddy_security::{LdapGroups, NameRules, ServerConfig};
use niddy_yarn_protocol::token::Key;

use super::listen::{self, Listen};
use super::options::{OWN_USER, positive};
use super::renewal::Renewal;
use super::{beside, groups, secrets};

const AUTHENTICATION: &str = "hadoop.security.authentication";
const RULES: &str = "hadoop.security.auth_to_local";
const NODES: &str = "yarn.nodemanager.principal";
const HTTP: &str = "hadoop.http.authentication.";

/// Signs cookies where no file gives a secret.
static OWN_SECRET: LazyLock<Vec<u8>> = LazyLock::new(|| Key::random().secret);

pub(crate) struct Security {
    pub(crate) kerberos: Option<Kerberos>,
    /// In order of preference.
    pub(crate) protection: Vec<Protection>,
    pub(crate) names: NameRules,
    pub(crate) ldap: Option<LdapGroups>,
    pub(crate) https: Option<Arc<ServerConfig>>,
    pub(crate) sign_in: Option<SignIn>,
}

pub(crate) struct Kerberos {
    pub(crate) login: Login,
    /// The principals of every ResourceManager and of every node, each with its `_HOST`.
    pub(crate) servers: String,
    pub(crate) nodes: String,
    pub(crate) renewal: Renewal,
}

/// SPNEGO, and the cookie that it earns.
pub(crate) struct SignIn {
    pub(crate) login: Login,
    pub(crate) secret: Vec<u8>,
    pub(crate) validity: Duration,
    pub(crate) cookie_domain: Option<String>,
}

impl Security {
    pub(super) fn read(keys: &Properties, loaded: &Loaded, listen: &Listen) -> Self {
        let is_on = keys.parsed(AUTHENTICATION, |method| match &*method.to_ascii_lowercase() {
            "simple" => Ok(false),
            "kerberos" => Ok(true),
            _ => Err("expected simple or kerberos".to_owned()),
        });
        let kerberos =
            (is_on == Some(true)).then(|| Kerberos::read(keys, loaded, listen)).flatten();
        let sign_in = SignIn::read(keys, listen);
        let level = |name: &String| {
            let known =
                Protection::ALL.into_iter().find(|it| format!("{it:?}").eq_ignore_ascii_case(name));
            known.or_else(|| {
                keys.refuse(
                    "hadoop.rpc.protection",
                    "expected authentication, integrity or privacy",
                );
                None
            })
        };
        let levels = keys.list("hadoop.rpc.protection").filter(|names| !names.is_empty());
        let security = Self {
            protection: levels.map_or(vec![Protection::Authentication], |it| {
                it.iter().filter_map(level).collect()
            }),
            names: name_rules(keys, is_on == Some(true), sign_in.is_some()),
            ldap: groups::read(keys),
            https: listen::is_https(keys).then(|| https(keys, loaded)).flatten(),
            kerberos,
            sign_in,
        };
        if let Some(Err(why)) = security.login().map(|it| security.names.short_name(&it.principal))
        {
            keys.refuse(
                "yarn.resourcemanager.principal",
                &format!("{RULES} gives it no user: {why}"),
            );
        }
        security
    }

    pub(crate) fn login(&self) -> Option<&Login> {
        self.kerberos.as_ref().map(|it| &it.login)
    }

    /// The user that the server is to others.
    pub(crate) fn own_user(&self) -> Option<String> {
        self.login().map_or(OWN_USER.clone(), |it| self.names.short_name(&it.principal).ok())
    }
}

impl Kerberos {
    fn read(keys: &Properties, loaded: &Loaded, listen: &Listen) -> Option<Self> {
        let own = ["yarn.resourcemanager.principal", "yarn.resourcemanager.keytab"];
        for key in [own[0], own[1], NODES].into_iter().filter(|key| keys.trimmed(key).is_none()) {
            keys.refuse(AUTHENTICATION, &format!("it needs {key}"));
        }
        let (login, renewal) = (login(keys, own, &listen.own_host), Renewal::read(keys, loaded));
        let [servers, nodes] = [own[0], NODES].map(|key| keys.trimmed(key).map(with_realm));
        Some(Self { login: login?, servers: servers?, nodes: nodes?, renewal })
    }
}

impl SignIn {
    fn read(keys: &Properties, listen: &Listen) -> Option<Self> {
        let key = |name| format!("{HTTP}{name}");
        let is_on = keys.parsed(&key("type"), |kind| match kind {
            "simple" => Ok(false),
            "kerberos" => Ok(true),
            _ => Err("niddy has simple and kerberos, and will not serve its pages more weakly"
                .to_owned()),
        });
        if is_on != Some(true) {
            return None;
        }
        let own = [key("kerberos.principal"), key("kerberos.keytab")];
        for lacking in own.iter().filter(|key| keys.trimmed(key).is_none()) {
            keys.refuse(&key("type"), &format!("it needs {lacking}"));
        }
        // Every byte counts, the last line's end too.
        let secret = keys.parsed(&key("signature.secret.file"), |path| match std::fs::read(path) {
            Ok(secret) if secret.trim_ascii().is_empty() => Err("the file is empty".to_owned()),
            read => read.map_err(|why| format!("cannot read it: {why}")),
        });
        let idle = key("token.max-inactive-interval");
        if keys.long(&idle).is_some_and(|seconds| seconds > 0) {
            keys.refuse(
                &idle,
                &format!(
                    "niddy's cookies last for {}, whether or not they are used",
                    key("token.validity")
                ),
            );
        }
        let domain = |text: &str| match text
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || "-.".contains(it))
        {
            true => Ok(text.to_owned()),
            false => Err("expected a domain's name".to_owned()),
        };
        Some(Self {
            login: login(keys, [&own[0], &own[1]], &listen.pages.0)?,
            secret: secret.unwrap_or_else(|| OWN_SECRET.clone()),
            validity: Duration::from_secs(positive(keys, &key("token.validity"), 36_000)),
            cookie_domain: keys.parsed(&key("cookie.domain"), domain),
        })
    }
}

fn with_realm(principal: String) -> String {
    match principal == "*" || principal.contains('@') {
        true => principal,
        false => format!("{principal}@{}", niddy_gssapi::default_realm().unwrap_or_default()),
    }
}

/// A principal, with `host` for its `_HOST`, and a keytab that has its keys.
pub(super) fn login(
    keys: &Properties,
    [principal, keytab]: [&str; 2],
    host: &str,
) -> Option<Login> {
    let name = with_realm(keys.trimmed(principal)?)
        .replace("/_HOST@", &format!("/{}@", host.to_ascii_lowercase()));
    let login = Login { principal: name, keytab: keys.trimmed(keytab)? };
    if let Err(why) = Credentials::to_accept(&login) {
        keys.refuse(keytab, &format!("it cannot serve for {}: {why}", login.principal));
    }
    Some(login)
}

fn name_rules(keys: &Properties, is_kerberos: bool, signs_in: bool) -> NameRules {
    let is_needed = is_kerberos || signs_in;
    let realm = (is_needed || keys.trimmed(RULES).is_some()).then(niddy_gssapi::default_realm);
    if let Some(Err(why)) = realm.as_ref().filter(|_| is_needed) {
        keys.report(Diagnostic::new(
            Severity::Error,
            format!("Kerberos has no default realm: {why}"),
        ));
    }
    let realm = realm.and_then(Result::ok).unwrap_or_default();
    let is_lenient =
        keys.parsed(&format!("{RULES}.mechanism"), |name| match &*name.to_ascii_lowercase() {
            "hadoop" => Ok(false),
            "mit" => Ok(true),
            _ => Err("expected hadoop or mit".to_owned()),
        });
    let parse = |text: &str| NameRules::parse(text, &realm, is_lenient == Some(true));
    let usual = if is_needed { "DEFAULT" } else { NameRules::SIMPLE };
    keys.parsed(RULES, parse).unwrap_or_else(|| parse(usual).expect("they are valid"))
}

fn https(keys: &Properties, loaded: &Loaded) -> Option<Arc<ServerConfig>> {
    const STORE: &str = "ssl.server.keystore";
    let file = keys.trimmed("hadoop.ssl.server.conf").unwrap_or("ssl-server.xml".to_owned());
    beside(keys, loaded, &file, |keys, _| {
        let location = format!("{STORE}.location");
        if keys.trimmed(&location).is_none() {
            keys.refuse("yarn.http.policy", &format!("it needs {location} in {file}"));
        }
        let config = secrets::key_store(keys, STORE)?.server_config();
        config.map_err(|why| keys.refuse(&location, &(why + &secrets::provider_hint(keys)))).ok()
    })
}
