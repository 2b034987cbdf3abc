//! What a secure cluster has around its ResourceManager: LDAP, ZooKeeper, HDFS and a KMS's tokens.

use std::fs;
use std::net::TcpStream;
use std::process::Command;

use anyhow::Result;
use niddy_gssapi::Login;

use super::Secure;
use super::realm::{PASSWORD, REALM};
use crate::cluster::{defining, local};
use crate::process::{Process, until};
use crate::site::xml;
use crate::tools;

/// How long an HDFS token lasts, however often it is renewed.
pub(super) const HDFS_TOKEN_SECONDS: u64 = 45;
pub(super) const LDAP_SETTINGS: &str = "
    hadoop.security.group.mapping=org.apache.hadoop.security.LdapGroupsMapping
    hadoop.security.group.mapping.ldap.url=ldap://localhost:3890
    hadoop.security.group.mapping.ldap.bind.user=cn=reader,dc=test
    hadoop.security.group.mapping.ldap.bind.password=for-tests
    hadoop.security.group.mapping.ldap.base=dc=test
    hadoop.security.group.mapping.ldap.search.filter.user=(cn={0})
    hadoop.security.group.mapping.ldap.search.filter.group=(objectClass=groupOfNames)
    hadoop.security.group.mapping.ldap.search.group.hierarchy.levels=1";

pub(super) fn start(secure: &Secure) -> Result<Vec<Process>> {
    let mut all =
        vec![(ldap(secure)?, 3890), (zookeeper(secure)?, 2181), (token_server(secure)?, 9600)];
    all.extend(hdfs(secure)?);
    for (process, port) in &mut all {
        until(&format!("port {port}"), || {
            process.must_run().map(|()| TcpStream::connect(local(*port)).is_ok())
        })?;
    }
    Ok(all.into_iter().map(|(process, _)| process).collect())
}

/// Alice is among the knitters, and bob through the spinners. Carol is in no group.
fn ldap(Secure { cluster, .. }: &Secure) -> Result<Process> {
    let (root, data) = (tools::ldap().display().to_string(), cluster.path("ldap"));
    fs::create_dir(&data)?;
    let settings = format!(
        "include {root}/etc/ldap/schema/core.schema\nrequire authc\ndatabase ldif\ndirectory {data}
suffix dc=test\nrootdn cn=reader,dc=test\nrootpw {PASSWORD}\n"
    );
    let person =
        |name| format!("dn: cn={name},dc=test\nobjectClass: person\ncn: {name}\nsn: {name}\n\n");
    let group = |name, members: &[&str]| {
        let members =
            String::from_iter(members.iter().map(|it| format!("member: cn={it},dc=test\n")));
        format!("dn: cn={name},dc=test\nobjectClass: groupOfNames\ncn: {name}\n{members}\n")
    };
    let entries =
        ["dn: dc=test\nobjectClass: dcObject\nobjectClass: organization\no: test\ndc: test\n\n"
            .to_owned()];
    let groups = [group("spinners", &["bob"]), group("knitters", &["alice", "spinners"])];
    fs::write(
        cluster.path("entries.ldif"),
        [&entries[..], &["alice", "bob", "carol"].map(person), &groups].concat().concat(),
    )?;
    fs::write(cluster.path("slapd.conf"), settings)?;
    let slapd = |arguments: &str| {
        let mut command = Command::new(format!("{root}/usr/sbin/slapd"));
        command
            .env("LD_LIBRARY_PATH", format!("{root}/usr/lib/{}-linux-gnu", std::env::consts::ARCH));
        cluster.spawn("ldap", command.args(arguments.split(' ')))
    };
    slapd("-T add -f slapd.conf -l entries.ldif")?.succeed()?;
    slapd("-d 0 -f slapd.conf -h ldap://127.0.0.1:3890")
}

fn zookeeper(Secure { cluster, realm, .. }: &Secure) -> Result<Process> {
    let section = |(name, service)| {
        let Login { principal, keytab } = realm.login(service);
        format!(
            "{name} {{ com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true \
             keyTab=\"{keytab}\" principal=\"{principal}\"; }};\n"
        )
    };
    fs::write(
        realm.path("jaas.conf"),
        [("Server", "zookeeper"), ("Client", "rm")].map(section).concat(),
    )?;
    let settings = "dataDir=./zookeeper\nclientPort=2181\ntickTime=1000\nadmin.enableServer=false
        authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider
        kerberos.removeHostFromPrincipal=true\nkerberos.removeRealmFromPrincipal=true";
    fs::write(cluster.path("zoo.cfg"), settings)?;
    let jaas = format!("-Djava.security.auth.login.config={}", realm.path("jaas.conf"));
    let mut command =
        cluster.client_with("", &[&jaas], "org.apache.zookeeper.server.ZooKeeperServerMain")?;
    cluster.spawn("zookeeper", command.arg("zoo.cfg"))
}

/// Hadoop's KMS is not on Maven Central, but the filter that handles its tokens is.
fn token_server(Secure { cluster, realm, .. }: &Secure) -> Result<Process> {
    let mut java = cluster.own_client("TokenServer", include_str!("../../TokenServer.java"))?;
    let Login { principal, keytab } = realm.login("HTTP");
    cluster.spawn("kms", java.args([principal, keytab]))
}

/// Its daemons know of no logical name. Everybody else sees two NameNodes, of which the first is down.
fn hdfs(Secure { cluster, realm, .. }: &Secure) -> Result<[(Process, u16); 2]> {
    let (keytab, own) = (realm.login("nn").keytab, cluster.path("hdfs"));
    let shared = format!(
        "dfs.namenode.kerberos.principal=nn/_HOST@{REALM}\ndfs.data.transfer.protection=privacy\ndfs.replication=1"
    );
    let of_clients = "dfs.nameservices=skein
        dfs.ha.namenodes.skein=down,up
        dfs.namenode.rpc-address.skein.down=localhost:8019
        dfs.namenode.rpc-address.skein.up=localhost:8020
        dfs.client.failover.proxy.provider.skein=org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider";
    let of_daemons = format!(
        "dfs.namenode.keytab.file={keytab}
         dfs.datanode.kerberos.principal=nn/_HOST@{REALM}
         dfs.datanode.keytab.file={keytab}
         dfs.block.access.token.enable=true
         dfs.http.policy=HTTPS_ONLY
         dfs.permissions.enabled=false
         dfs.namenode.delegation.token.renew-interval=15000
         dfs.namenode.delegation.token.max-lifetime={}",
        1000 * HDFS_TOKEN_SECONDS
    );
    // The jar has no pages, and each daemon wants a folder for them.
    ["hdfs", "datanode", "static"]
        .iter()
        .try_for_each(|it| fs::create_dir_all(format!("{own}/webapps/{it}")))?;
    fs::write(cluster.path("conf/hdfs-site.xml"), xml(&format!("{shared}\n{of_clients}")))?;
    fs::write(format!("{own}/hdfs-site.xml"), xml(&format!("{shared}\n{of_daemons}")))?;
    let daemon = |name, class, more: &[&str]| {
        let classes = format!("{own}:{}/*:", tools::hdfs().display());
        let mut command = cluster.client_with(
            &classes,
            &[],
            &format!("org.apache.hadoop.hdfs.server.{name}.{class}"),
        )?;
        cluster.spawn(
            name,
            command.args(defining(["fs.defaultFS=hdfs://localhost:8020".to_owned()])).args(more),
        )
    };
    daemon("namenode", "NameNode", &["-format", "-nonInteractive"])?.succeed()?;
    Ok([(daemon("namenode", "NameNode", &[])?, 8020), (daemon("datanode", "DataNode", &[])?, 9867)])
}
