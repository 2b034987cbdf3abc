//! A KDC with two realms, one of which trusts the other, and the settings of a cluster in it.

use std::fs;
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use niddy_gssapi::Login;

use crate::cluster::local;
use crate::process::{Process, until};
use crate::tools;

pub(crate) const REALM: &str = "NIDDY.TEST";
/// Its users can get tickets for our servers, and no rule gives them a name.
const OTHER: &str = "OTHER.TEST";
const PORT: u16 = 8800;
pub(crate) const PASSWORD: &str = "for-tests";
/// Of the ResourceManager's own tickets.
pub(super) const TICKET_SECONDS: u64 = 20;

pub(crate) struct Realm {
    folder: PathBuf,
    _kdc: Process,
}

/// For the whole suite, and all that it starts.
pub(crate) fn environment(folder: &Path) -> [(&'static str, PathBuf); 4] {
    let settings = folder.join("krb5.conf");
    [
        ("KRB5_CONFIG", settings.clone()),
        ("KRB5_KDC_PROFILE", settings),
        ("KRB5CCNAME", folder.join("alice.ticket")),
        ("KRB5RCACHEDIR", folder.to_owned()),
    ]
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("{:?}", command.get_program()))?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

fn program(name: &str) -> Command {
    Command::new(tools::kerberos().join(name))
}

/// With one key for `localhost`, whose certificate vouches for itself. That is in `PATH.pem` too.
pub(crate) fn make_key_store(path: &str, kind: &str) -> Result<()> {
    let keytool = |more: &str| {
        let line =
            format!("{more} -keystore {path} -storetype {kind} -storepass {PASSWORD} -alias own");
        run(Command::new("keytool").args(line.split(' ')))
    };
    keytool(&format!(
        "-genkeypair -keypass {PASSWORD} -keyalg RSA -dname CN=localhost -ext san=dns:localhost,ip:127.0.0.1"
    ))?;
    keytool(&format!("-exportcert -rfc -file {path}.pem"))
}

impl Realm {
    pub(crate) fn start(folder: &Path) -> Result<Self> {
        let (at, address) = (folder.display(), local(PORT));
        let realm = |name| {
            format!(
                "{name} = {{\nkdc = {address}\nkdc_listen = {address}\nkdc_tcp_listen = {address}
                 database_name = {at}/{name}\nkey_stash_file = {at}/{name}.stash\n}}\n"
            )
        };
        let settings = format!(
            "[libdefaults]\ndefault_realm = {REALM}\ndns_lookup_kdc = false\ndns_canonicalize_hostname = false
             qualify_shortname = \"\"\nudp_preference_limit = 1\nrdns = false
             clockskew = 5\n[realms]\n{}{}[logging]\nkdc = STDERR\n",
            realm(REALM),
            realm(OTHER)
        );
        fs::write(folder.join("krb5.conf"), settings)?;
        let services = ["rm", "nm", "nn", "zookeeper", "HTTP"].map(|it| format!("{it}/localhost"));
        let own = services.iter().map(String::as_str).chain(["alice", "bob", "carol"]);
        for (realm, names) in [(REALM, Vec::from_iter(own)), (OTHER, vec!["mallory"])] {
            run(program("sbin/kdb5_util").args(["-r", realm, "create", "-s", "-P", PASSWORD]))?;
            administer(realm, &format!("addprinc -pw {PASSWORD} krbtgt/{REALM}@{OTHER}"))?;
            for name in names {
                administer(realm, &format!("addprinc -randkey {name}@{realm}"))?;
                let file = name.split('/').next().unwrap_or_default();
                administer(realm, &format!("ktadd -k {at}/{file}.keytab {name}@{realm}"))?;
            }
        }
        let mut kdc = Process::start(
            program("sbin/krb5kdc").args(["-n", "-r", REALM, "-r", OTHER]),
            &folder.join("kdc"),
        )?;
        until("the KDC", || kdc.must_run().map(|()| TcpStream::connect(address).is_ok()))?;
        run(program("bin/kinit").args(["-kt", &format!("{at}/alice.keytab"), "alice"]))?;
        Ok(Self { folder: folder.to_owned(), _kdc: kdc })
    }

    /// `name` is a user's, or the first part of a service's.
    pub(crate) fn login(&self, name: &str) -> Login {
        let principal = match name {
            "mallory" => format!("{name}@{OTHER}"),
            "alice" | "bob" | "carol" => format!("{name}@{REALM}"),
            _ => format!("{name}/localhost@{REALM}"),
        };
        Login { principal, keytab: self.path(&format!("{name}.keytab")) }
    }

    pub(crate) fn path(&self, name: &str) -> String {
        self.folder.join(name).display().to_string()
    }

    /// From now on, tickets of the ResourceManager's own last so briefly.
    pub(super) fn shorten_tickets(&self) -> Result<()> {
        administer(REALM, &format!("modprinc -maxlife {TICKET_SECONDS}s rm/localhost"))
    }

    /// Gives the ResourceManager a new key, in a new keytab. That has the old one too, for the tickets
    /// that its callers still have.
    pub(super) fn change_key(&self) -> Result<()> {
        fs::copy(self.login("rm").keytab, self.path("new.keytab"))?;
        administer(REALM, &format!("ktadd -k {} rm/localhost", self.path("new.keytab")))?;
        Ok(fs::rename(self.path("new.keytab"), self.login("rm").keytab)?)
    }

    /// For `core-site.xml`, and for `yarn-site.xml`.
    pub(crate) fn settings(&self) -> [String; 2] {
        let core = format!(
            "hadoop.security.authentication=kerberos
             hadoop.rpc.protection=privacy
             hadoop.security.auth_to_local=RULE:[2:$1@$0]([rn]m@{REALM})s/.*/yarn/ DEFAULT\n"
        );
        let yarn = format!(
            "yarn.resourcemanager.principal=rm/_HOST@{REALM}
             yarn.resourcemanager.keytab={}
             yarn.nodemanager.principal=nm/_HOST@{REALM}
             yarn.nodemanager.keytab={}\n",
            self.login("rm").keytab,
            self.login("nm").keytab
        );
        [core, yarn]
    }
}

fn administer(realm: &str, query: &str) -> Result<()> {
    run(program("sbin/kadmin.local").args(["-r", realm]).args(query.split(' ')))
}
