//! Where the server listens, and who may connect.

use std::net::IpAddr;

use ipnet::IpNet;
use niddy_config::Properties;

const ALLOWED: &str = "niddy.allowed-addresses";
const HOSTNAME: &str = "yarn.resourcemanager.hostname";
const BIND_HOST: &str = "yarn.resourcemanager.bind-host";
const LOOPBACK: &str = "127.0.0.1";
/// Each a key and its usual port.
pub(super) const CLIENTS: (&str, u16) = ("yarn.resourcemanager.address", 8032);
pub(super) const ADMIN: (&str, u16) = ("yarn.resourcemanager.admin.address", 8033);
const HTTP: (&str, u16) = ("yarn.resourcemanager.webapp.address", 8088);
const HTTPS: (&str, u16) = ("yarn.resourcemanager.webapp.https.address", 8090);
/// For clients, masters, nodes and administrators.
pub(super) const SERVICES: [(&str, u16); 4] = [
    CLIENTS,
    ("yarn.resourcemanager.scheduler.address", 8030),
    ("yarn.resourcemanager.resource-tracker.address", 8031),
    ADMIN,
];

pub(crate) struct Listen {
    /// The key, host and port of each of the [`SERVICES`].
    pub(crate) rpc: [(&'static str, (String, u16)); 4],
    pub(crate) web: (String, u16),
    /// The host and port by which others reach the pages.
    pub(crate) pages: (String, u16),
    /// Those of a tracking proxy that runs apart.
    pub(crate) proxy: Option<(String, u16)>,
    /// What `_HOST` stands for in its principal.
    pub(super) own_host: String,
    configured_hosts: Vec<String>,
    /// `None` admits this machine alone.
    allowed: Option<Vec<IpNet>>,
}

impl Listen {
    /// `id` is this server's in a pair.
    pub(super) fn read(keys: &Properties, id: Option<&str>) -> Self {
        let allowed = networks(keys, ALLOWED);
        let (bind_host, mut exposed) = (keys.trimmed(BIND_HOST), None);
        let mut bound = |key: &'static str, (host, port): (String, u16)| {
            let host = bind_host.clone().unwrap_or(host);
            if !is_loopback(&host) {
                let own = [key, HOSTNAME].map(|key| of_server(key, id));
                let mut causes =
                    [BIND_HOST.to_owned()].into_iter().chain(own).chain([key.to_owned()]);
                exposed = exposed.take().or(causes.find(|key| keys.trimmed(key).is_some()));
            }
            (host, port)
        };
        let rpc = SERVICES.map(|(key, port)| (key, bound(key, address(keys, (key, port), id))));
        let mut pages = address(keys, pages_key(keys), id);
        let web = bound(pages_key(keys).0, pages.clone());
        if let Some(key) = exposed.filter(|_| allowed.is_none()) {
            let why = format!(
                "whoever can connect can run commands on every node, so niddy listens beyond \
                 loopback only once {ALLOWED} lists who may, such as 10.1.0.0/16,127.0.0.1, or * \
                 for anyone"
            );
            keys.refuse(&key, &why);
        }
        if pages.0.parse().is_ok_and(|address: IpAddr| address.is_unspecified()) {
            // Others cannot connect to the address "any", so they are given a name.
            let named = keys.trimmed(&of_server(HOSTNAME, id)).filter(|name| name != "0.0.0.0");
            pages.0 = named.unwrap_or_else(own_name);
        }
        let key = "yarn.web-proxy.address";
        let proxy = keys.trimmed(key).map(|_| address(keys, (key, 9099), None));
        let of_services = SERVICES.iter().map(|service| address(keys, *service, id).0);
        let configured_hosts =
            of_services.chain([pages.0.clone()]).chain(keys.trimmed(HOSTNAME)).collect();
        let own_host = Some(address(keys, CLIENTS, id).0).filter(|host| host != "0.0.0.0");
        let own_host = own_host.unwrap_or_else(own_name);
        Self { rpc, web, pages, proxy, own_host, configured_hosts, allowed }
    }

    /// The names that this machine goes by.
    pub(super) fn host_names(&self) -> impl Iterator<Item = String> {
        let configured = self.configured_hosts.iter().cloned();
        configured.chain([own_name(), "localhost".to_owned()])
    }

    pub(crate) fn admits(&self, address: IpAddr) -> bool {
        match &self.allowed {
            Some(networks) => networks.iter().any(|network| network.contains(&address)),
            None => address.is_loopback(),
        }
    }
}

pub(super) fn own_name() -> String {
    let name = nix::unistd::gethostname().ok().and_then(|name| name.into_string().ok());
    name.unwrap_or("localhost".to_owned())
}

pub(super) fn is_https(keys: &Properties) -> bool {
    let policy = keys.parsed("yarn.http.policy", |policy| match &*policy.to_ascii_uppercase() {
        "HTTP_ONLY" => Ok(false),
        "HTTPS_ONLY" => Ok(true),
        _ => Err("expected HTTP_ONLY or HTTPS_ONLY".to_owned()),
    });
    policy == Some(true)
}

/// The key and the usual port of the pages.
pub(super) fn pages_key(keys: &Properties) -> (&'static str, u16) {
    if is_https(keys) { HTTPS } else { HTTP }
}

/// In a pair, each server's address keys end in its id.
fn of_server(key: &str, id: Option<&str>) -> String {
    id.map_or(key.to_owned(), |id| format!("{key}.{id}"))
}

pub(super) fn has_address(keys: &Properties, id: &str) -> bool {
    let is_set = |key| keys.trimmed(&of_server(key, Some(id))).is_some();
    is_set(HOSTNAME) || SERVICES.iter().all(|(key, _)| is_set(key))
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|it: IpAddr| it.is_loopback())
}

pub(super) fn address(
    keys: &Properties,
    (key, usual_port): (&str, u16),
    id: Option<&str>,
) -> (String, u16) {
    let [own, shared] = [id, None].map(|id| keys.trimmed(&of_server(HOSTNAME, id)));
    // In a pair the key without an id counts only where a server has neither its own nor a host name.
    let is_own = keys.trimmed(&of_server(key, id)).is_some() || own.is_some();
    let (_, key) = (keys.trimmed(key), &of_server(key, id.filter(|_| is_own)));
    let hostname = own.or(shared).unwrap_or_else(|| LOOPBACK.to_owned());
    let Some(text) = keys.trimmed(key) else { return (hostname, usual_port) };
    // Hadoop's defaults define this variable even where no file does.
    let text = text.replace(&format!("${{{HOSTNAME}}}"), &hostname);
    let (host, port) = match text.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok()),
        None => (&*text, Some(usual_port)),
    };
    let host = host.trim_start_matches('[').trim_end_matches(']');
    if port.is_none() || host.is_empty() || host.contains(['/', ' ', '$']) {
        keys.refuse(key, "expected HOST:PORT, with a port up to 65535");
        return (LOOPBACK.to_owned(), usual_port);
    }
    (host.to_owned(), port.unwrap_or(usual_port))
}

/// An address, or a range of them such as `10.1.0.0/16`.
pub(super) fn network(text: &str) -> Option<IpNet> {
    text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}

/// The addresses and ranges that `key` lists, if it is set.
pub(super) fn networks(keys: &Properties, key: &str) -> Option<Vec<IpNet>> {
    let text = keys.trimmed(key)?;
    let mut networks = Vec::new();
    for item in text.split([',', ' ', '\t', '\n']).map(str::trim).filter(|item| !item.is_empty()) {
        match (item, network(item)) {
            ("*", _) => networks.extend(["0.0.0.0/0", "::/0"].into_iter().filter_map(network)),
            (_, Some(network)) => networks.push(network),
            (_, None) => keys.refuse(
                key,
                &format!("{item:?} is not an IP address, a range such as 10.1.0.0/16, or *"),
            ),
        }
    }
    Some(networks)
}
