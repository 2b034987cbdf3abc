//! A Kerberised cluster with HDFS, LDAP and HTTPS, whose ResourceManager keeps its state in ZooKeeper.

mod long_job;
pub(crate) mod realm;
mod refusals;
mod services;

use std::fs;

use anyhow::{Result, ensure};
use niddy_gssapi::Login;
use niddy_hadoop_rpc::{Client, ClientError, Identity};
use niddy_security::{KeyStore, http};
use niddy_yarn_protocol::client;
use niddy_yarn_protocol::common::{Empty, Token};
use niddy_yarn_protocol::delegation::{Get, OfToken, Renewed};
use serde_json::Value;

pub(crate) use self::realm::make_key_store;
use self::realm::{PASSWORD, REALM, Realm};
use crate::Suite;
use crate::cluster::{CLIENTS, Cluster, Maker, block_on};
use crate::process::until;
use crate::site::{MANAGER, OPENS, SMALL_JVM, Site, xml};

pub(crate) const SERVER: &str = "rm/_HOST@NIDDY.TEST";
const PAGES: &str = "https://localhost:8090";
/// How long one of the ResourceManager's tokens lasts unless it is renewed.
const TOKEN_SECONDS: u64 = 40;
/// Who may call the clients' port: a user and a group, in which carol is not.
const CLIENTS_ACL: &str = "yarn knitters";

struct Secure<'a> {
    realm: Realm,
    cluster: Cluster<'a>,
    trusted: KeyStore,
}

pub(crate) fn run(suite: &Suite) -> Result<()> {
    let mut secure = Secure::new(suite)?;
    let _services = services::start(&secure)?;
    secure.start_server(Maker::Hadoop)?;
    let expiring = block_on(secure.token())?;
    let hadoops = suite.check("what Hadoop refuses", || refusals::provoke(&secure, &expiring))?;
    let (kept, cookie) = (block_on(secure.token())?, refusals::cookie(&secure)?);

    secure.realm.shorten_tickets()?;
    secure.start_server(Maker::Niddy)?;
    suite.check("Hadoop's token and cookie are taken here", || {
        ensure!(
            secure.web("/ws/v1/cluster/metrics", &[("Cookie", &cookie)])?.0 == 200,
            "its cookie is refused"
        );
        block_on(secure.use_and_renew(&kept))
    })?;
    suite.check("the same is refused here, and audited", || {
        refusals::compare(&secure, &hadoops, &refusals::provoke(&secure, &expiring)?)
    })?;
    suite.check("rmadmin puts a service ACL in force", || {
        secure.let_in("yarn,carol knitters")?;
        block_on(secure.token_of("carol"))?;
        secure.let_in(CLIENTS_ACL)?;
        ensure!(block_on(secure.token_of("carol")).is_err(), "carol is still let in");
        Ok(())
    })?;
    long_job::run(suite, &mut secure)?;
    suite.check("explain, with the caller's ticket", || secure.explain())?;
    let (issued, cookie) = (block_on(secure.token())?, refusals::cookie(&secure)?);
    suite.check("no secret is shown", || secure.look_for_secrets(&issued, &cookie))?;

    secure.start_server(Maker::Hadoop)?;
    suite.check("our token and cookie are taken by Hadoop, and explain reaches it", || {
        block_on(secure.use_and_renew(&issued))?;
        ensure!(
            secure.web("/ws/v1/cluster/metrics", &[("Cookie", &cookie)])?.0 == 200,
            "our cookie is refused"
        );
        secure.explain()
    })
}

fn site(realm: &Realm) -> Site {
    let [core, yarn] = realm.settings();
    let Login { principal, keytab } = realm.login("HTTP");
    let core = format!(
        "{core}{}
         hadoop.security.authorization=true
         hadoop.proxyuser.yarn.hosts=127.0.0.1
         hadoop.proxyuser.yarn.groups=knitters
         hadoop.proxyuser.bob.hosts=127.0.0.1
         hadoop.proxyuser.bob.users=alice
         hadoop.http.filter.initializers=org.apache.hadoop.security.AuthenticationFilterInitializer
         hadoop.http.authentication.type=kerberos
         hadoop.http.authentication.kerberos.principal={principal}
         hadoop.http.authentication.kerberos.keytab={keytab}
         hadoop.http.authentication.signature.secret.file={}
         fs.defaultFS=hdfs://skein",
        services::LDAP_SETTINGS,
        realm.path("cookie-secret")
    );
    let yarn = format!(
        "{yarn}yarn.http.policy=HTTPS_ONLY
         yarn.resourcemanager.store.class={MANAGER}.recovery.ZKRMStateStore
         yarn.resourcemanager.zk-address=localhost:2181
         yarn.resourcemanager.zk-delegation-token-node.split-index=2
         hadoop.zk.acl=sasl:rm:rwcda
         yarn.resourcemanager.delegation.token.renew-interval={}
         yarn.resourcemanager.delegation-token-renewer.thread-timeout=12s
         yarn.resourcemanager.proxy-user-privileges.enabled=true
         yarn.resourcemanager.system-credentials.valid-time-remaining=5000
         yarn.nm.liveness-monitor.expiry-interval-ms=12000
         yarn.nodemanager.admin-env=JDK_JAVA_OPTIONS={OPENS} {} -Djava.security.krb5.conf={}",
        1000 * TOKEN_SECONDS,
        SMALL_JVM.join(" "),
        realm.path("krb5.conf")
    );
    Site { core, yarn, ..Site::default() }
}

fn write_service_acl(cluster: &Cluster, acl: &str) -> Result<()> {
    let policy = xml(&format!("security.applicationclient.protocol.acl={acl}"));
    Ok(fs::write(cluster.path("conf/hadoop-policy.xml"), policy)?)
}

impl<'a> Secure<'a> {
    fn new(suite: &'a Suite) -> Result<Self> {
        let realm = Realm::start(&suite.folder)?;
        let (cluster, keys) =
            (Cluster::new(suite, "secure", &site(&realm))?, realm.path("server.jks"));
        make_key_store(&keys, "JKS")?;
        let https = format!(
            "ssl.server.keystore.location={keys}\nssl.server.keystore.password={PASSWORD}\nssl.server.keystore.keypassword={PASSWORD}"
        );
        fs::write(cluster.path("conf/ssl-server.xml"), xml(&https))?;
        write_service_acl(&cluster, CLIENTS_ACL)?;
        fs::write(realm.path("cookie-secret"), "the-cookies-secret\n")?;
        let trusted = KeyStore::read(&keys, Some(PASSWORD), None).map_err(anyhow::Error::msg)?;
        Ok(Self { realm, cluster, trusted })
    }

    fn start_server(&mut self, maker: Maker) -> Result<()> {
        let mut command = self.cluster.niddy();
        command.args([
            "serve",
            &self.cluster.path("conf"),
            "--state-dir",
            &self.cluster.path("state"),
        ]);
        command.env("NO_COLOR", "1").args(["--set", "niddy.server.log-level=trace"]);
        if maker == Maker::Hadoop {
            let jaas =
                format!("-Djava.security.auth.login.config={}", self.realm.path("jaas.conf"));
            command =
                self.cluster.client_with("", &[&jaas], &format!("{MANAGER}.ResourceManager"))?;
            command.args([
                "-D",
                &format!(
                    "yarn.node-attribute.fs-store.root-dir=file://{}",
                    self.cluster.path("attributes")
                ),
            ]);
        }
        self.cluster
            .serve_on(command.env("KRB5CCNAME", "FILE:/none"), &[8030, 8031, 8032, 8033, 8090])?;
        until("its pages", || Ok(self.rest("metrics").is_ok()))
    }

    async fn connect(&self, name: &str, user: Option<&str>) -> Result<Client, ClientError> {
        let identity = Identity::Kerberos { login: &self.realm.login(name), user, server: SERVER };
        Client::connect(CLIENTS, client::PROTOCOL, identity).await
    }

    /// One of alice's, which bob may renew.
    async fn token(&self) -> Result<Token> {
        self.token_of("alice").await
    }

    async fn token_of(&self, name: &str) -> Result<Token> {
        let (mut owner, request) =
            (self.connect(name, None).await?, Get { renewer: format!("bob@{REALM}") });
        Ok(owner.call::<OfToken>("getDelegationToken", &request).await?.token)
    }

    fn let_in(&self, acl: &str) -> Result<()> {
        write_service_acl(&self.cluster, acl)?;
        self.cluster.yarn("rmadmin -refreshServiceAcl")?.succeed().map(drop)
    }

    async fn use_and_renew(&self, token: &Token) -> Result<()> {
        call_with(token).await?;
        let request = OfToken { token: token.clone() };
        self.connect("bob", None).await?.call::<Renewed>("renewDelegationToken", &request).await?;
        Ok(())
    }

    /// Gives the status, any cookie that is set, and the body.
    fn web(&self, target: &str, headers: &[(&str, &str)]) -> Result<(u16, String, String)> {
        let request =
            headers.iter().fold(ureq::get(format!("{PAGES}{target}")), |it, (name, value)| {
                it.header(*name, *value)
            });
        let request = request
            .header("Accept", "application/json")
            .config()
            .proxy(None)
            .http_status_as_error(false);
        let mut reply = request.tls_config(http::tls_config(&self.trusted)).build().call()?;
        let cookie =
            reply.headers().get("Set-Cookie").and_then(|it| it.to_str().ok()?.split(';').next());
        let cookie = cookie.unwrap_or_default().to_owned();
        Ok((reply.status().as_u16(), cookie, reply.body_mut().read_to_string()?))
    }

    fn web_as(&self, name: &str, target: &str) -> Result<(u16, String, String)> {
        let ticket = http::authorization(Some(&self.realm.login(name)), "localhost")
            .map_err(anyhow::Error::msg)?;
        self.web(target, &[("Authorization", &ticket)])
    }

    fn rest(&self, route: &str) -> Result<Value> {
        Ok(serde_json::from_str(&self.web_as("alice", &format!("/ws/v1/cluster/{route}"))?.2)?)
    }

    fn explain(&self) -> Result<()> {
        until("a node", || Ok(self.rest("metrics")?["clusterMetrics"]["activeNodes"] == 1))?;
        let mut command = self.cluster.niddy();
        command
            .args(["explain", "--server", PAGES])
            .env("SSL_CERT_FILE", self.realm.path("server.jks.pem"));
        self.cluster.spawn("explain", &mut command)?.succeed().map(drop)
    }

    fn look_for_secrets(&self, token: &Token, cookie: &str) -> Result<()> {
        let audit = fs::read_to_string(self.cluster.path("state/rm-audit.log"))?;
        let (status, _, settings) = self.web_as("alice", "/conf")?;
        ensure!(
            status == 200 && settings.contains("bind.password"),
            "/conf gave {status}: {settings:.300}"
        );
        let shown = [self.cluster.server()?.errors()?, audit, settings].concat();
        let signature = cookie.rsplit("&s=").next().unwrap_or_default().trim_end_matches('"');
        let secrets = [
            PASSWORD,
            "the-cookies-secret",
            signature,
            &format!("{:?}", token.password),
            "Negotiate YI",
        ];
        secrets.iter().try_for_each(|secret| {
            let line = shown.lines().find(|line| line.contains(secret));
            ensure!(line.is_none(), "{secret} is in {line:?}");
            Ok(())
        })
    }
}

async fn call_with(Token { identifier, password, .. }: &Token) -> Result<(), ClientError> {
    let mut client =
        Client::connect(CLIENTS, client::PROTOCOL, Identity::Token { identifier, password })
            .await?;
    client.call::<Empty>("getClusterMetrics", &Empty {}).await.map(drop)
}
