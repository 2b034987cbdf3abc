//! A NameNode's calls about its tokens.

use std::time::Duration;

use niddy_hadoop_rpc::{Client, ClientError, Fault, Identity, Protection};
use niddy_yarn_protocol::Message;
use niddy_yarn_protocol::common::{Empty, Token};
use niddy_yarn_protocol::delegation::{Get, HDFS_PROTOCOL, OfToken, Renewed};

use super::Failure;
use crate::site::Kerberos;

/// A token's service begins so if it is the logical name of several NameNodes.
const LOGICAL: &str = "ha-hdfs:";
/// After this the next NameNode is tried.
const TIMEOUT: Duration = Duration::from_secs(15);
/// Beside a standby's, the exceptions that are no answer yet.
const RETRIABLE: [&str; 4] =
    ["RetriableException", "SafeModeException", "ObserverRetryOnActiveException", "SaslException"];

pub(super) struct NameNodes<'a> {
    pub(super) kerberos: &'a Kerberos,
    pub(super) protection: &'a [Protection],
    /// The job's own settings.
    pub(super) own: &'a [(String, String)],
}

impl NameNodes<'_> {
    fn setting(&self, key: &str) -> Option<&str> {
        let own = || self.own.iter().find(|(name, _)| name == key).map(|(_, value)| value);
        self.kerberos.renewal.hdfs.get(key).or_else(own).map(|value| value.trim())
    }

    /// The service in the tokens of the cluster's own file system, if that is HDFS.
    pub(super) fn default_service(&self) -> Option<String> {
        let name = self
            .kerberos
            .renewal
            .hdfs
            .get("fs.defaultFS")?
            .strip_prefix("hdfs://")?
            .split('/')
            .next()?;
        Some(match self.setting(&format!("dfs.ha.namenodes.{name}")) {
            Some(_) => format!("{LOGICAL}{name}"),
            None if name.contains(':') => name.to_owned(),
            None => format!("{name}:8020"),
        })
    }

    /// Gives the new expiry.
    pub(super) async fn renew(&self, token: &Token) -> Result<i64, Failure> {
        let request = OfToken { token: token.clone() };
        let renewed: Renewed =
            self.call(&token.service, None, "renewDelegationToken", &request).await?.0;
        Ok(renewed.expires_at)
    }

    pub(super) async fn cancel(&self, token: &Token) -> Result<(), Failure> {
        let request = OfToken { token: token.clone() };
        self.call::<Empty>(&token.service, None, "cancelDelegationToken", &request).await.map(drop)
    }

    /// A new token of `user`'s, which this server may renew.
    pub(super) async fn fetch(&self, service: &str, user: &str) -> Result<Token, Failure> {
        let request = Get { renewer: self.kerberos.login.principal.clone() };
        let (OfToken { token }, address) =
            self.call(service, Some(user), "getDelegationToken", &request).await?;
        // Clients look a token up by the NameNode's address, and not by its name.
        Ok(Token {
            service: if service.starts_with(LOGICAL) { service.to_owned() } else { address },
            ..token
        })
    }

    /// Tries each NameNode of a service. Gives the answer, and the address that it came from.
    async fn call<R: Message + Default>(
        &self,
        service: &str,
        user: Option<&str>,
        method: &str,
        request: &impl Message,
    ) -> Result<(R, String), Failure> {
        // A job may say where NameNodes are, but not who: our ticket for any service would be its to pass on.
        let key = "dfs.namenode.kerberos.principal";
        let server = self
            .kerberos
            .renewal
            .hdfs
            .get(key)
            .ok_or_else(|| Failure::Refused(format!("{key} is not set")))?;
        let identity = Identity::Kerberos { login: &self.kerberos.login, user, server };
        let mut failures = Vec::new();
        for address in self.addresses(service)? {
            let call = async {
                let mut client =
                    Client::connect_with(address, HDFS_PROTOCOL, identity, self.protection).await?;
                Ok((client.call(method, request).await?, client.peer()?.to_string()))
            };
            let is_passing = |it: &Fault| {
                it.class() == Fault::STANDBY
                    || RETRIABLE.iter().any(|name| it.class().ends_with(name))
            };
            match tokio::time::timeout(TIMEOUT, call).await {
                Ok(Ok(answer)) => return Ok(answer),
                // A Java exception comes with its stack.
                Ok(Err(ClientError::Fault(fault))) if !is_passing(&fault) => {
                    return Err(Failure::Refused(first_line(&fault)));
                }
                Ok(Err(why)) => failures.push(format!("{address}: {}", first_line(&why))),
                Err(_) => failures.push(format!("{address} is silent")),
            }
        }
        Err(Failure::Retriable(failures.join("; ")))
    }

    fn addresses<'a>(&'a self, service: &'a str) -> Result<Vec<&'a str>, Failure> {
        let Some(name) = service.strip_prefix(LOGICAL) else { return Ok(vec![service]) };
        let ids = self.setting(&format!("dfs.ha.namenodes.{name}")).unwrap_or_default().split(',');
        let found = Vec::from_iter(ids.filter_map(|id| {
            self.setting(&format!("dfs.namenode.rpc-address.{name}.{}", id.trim()))
        }));
        let unknown = || {
            Failure::Refused(
                "neither hdfs-site.xml nor the job says where its NameNodes are".to_owned(),
            )
        };
        if found.is_empty() { Err(unknown()) } else { Ok(found) }
    }
}

fn first_line(error: &impl ToString) -> String {
    error.to_string().lines().next().unwrap_or_default().chars().take(1000).collect()
}
