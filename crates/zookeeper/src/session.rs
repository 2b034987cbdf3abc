//! One session with ZooKeeper.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::watch;
use zookeeper_client::{
    Acls, Client, CreateMode, CreateOptions, Error, SaslOptions, SessionState, TlsOptions,
};

use crate::Settings;

/// How long to wait before a request that lost its connection is made again.
const PAUSE: Duration = Duration::from_millis(50);

/// What only this process knows, so that the root's ACL can keep every other out.
pub(crate) static PASSWORD: LazyLock<String> = LazyLock::new(|| {
    let random = || getrandom::u64().expect("the system has a source of randomness");
    format!("{:016x}{:016x}", random(), random())
});

/// A session. It is closed once its last clone is dropped, which gives up what it has won.
#[derive(Clone)]
pub struct Session {
    pub(crate) client: Client,
    pub(crate) settings: Arc<Settings>,
    /// That of the thread that keeps the connection.
    pub(crate) runtime: Handle,
    is_abandoned: watch::Sender<bool>,
}

impl Session {
    /// Connects, or gives up after a session timeout. The caller's runtime must go on running.
    pub async fn connect(settings: &Arc<Settings>) -> Result<Self, String> {
        let failed = |why: Error| format!("cannot reach ZooKeeper at {}: {why}", settings.address);
        let mut connector = Client::connector().with_session_timeout(settings.timeout);
        for (scheme, secret) in &settings.auth {
            connector = connector.with_auth(scheme, secret.as_bytes());
        }
        if let Some((service, host)) = settings.kerberos.clone() {
            let sasl = SaslOptions::gssapi().with_username(service);
            connector =
                connector.with_sasl(host.into_iter().fold(sasl, |it, host| it.with_hostname(host)));
        }
        let client = match &settings.tls {
            None => connector.connect(&settings.address).await,
            Some(tls) => {
                let mut options =
                    TlsOptions::new().with_pem_ca(&tls.authorities).map_err(failed)?;
                if let Some((chain, key)) = &tls.identity {
                    options = options.with_pem_identity(chain, key).map_err(failed)?;
                }
                connector.with_tls(options).secure_connect(&settings.address).await
            }
        };
        let (settings, is_abandoned) = (Arc::clone(settings), watch::Sender::new(false));
        Ok(Self {
            client: client.map_err(failed)?,
            settings,
            runtime: Handle::current(),
            is_abandoned,
        })
    }

    /// Whether it has a connection now.
    pub fn is_connected(&self) -> bool {
        self.client.state() == SessionState::SyncConnected
    }

    pub(crate) fn is_over(&self) -> bool {
        self.client.state().is_terminated() || *self.is_abandoned.borrow()
    }

    /// Fails every request that waits, and every later one.
    pub fn abandon(&self) {
        self.is_abandoned.send_replace(true);
    }

    /// Drops this clone, and waits a moment for ZooKeeper to hear of it if that was the last.
    pub async fn close(self) {
        let mut states = self.client.state_watcher();
        drop(self);
        let closed = async {
            while states.state() == SessionState::SyncConnected {
                states.changed().await;
            }
        };
        let _ = tokio::time::timeout(Duration::from_secs(1), closed).await;
    }

    /// Ends once the session has, or has been without a connection for as long as its timeout.
    pub async fn lost(&self) {
        let mut states = self.client.state_watcher();
        loop {
            match states.state() {
                SessionState::SyncConnected => drop(states.changed().await),
                state if state.is_terminated() => return,
                _ => {
                    let change =
                        tokio::time::timeout(self.client.session_timeout(), states.changed());
                    if change.await.is_err() {
                        return;
                    }
                }
            }
        }
    }

    /// Waits for a request, unless the session is abandoned.
    pub(crate) async fn unless_abandoned<T, E: From<Error>>(
        &self,
        request: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let mut is_abandoned = self.is_abandoned.subscribe();
        tokio::select! {
            biased;
            _ = is_abandoned.wait_for(|it| *it) => Err(Error::ClientClosed.into()),
            result = request => result,
        }
    }

    /// Makes a request that does no harm if it is repeated, again after each loss of the connection,
    /// for up to a session timeout.
    pub(crate) async fn with_retries<T, F>(&self, request: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let mut first_loss = None;
        loop {
            match self.unless_abandoned(request()).await {
                Err(why) if is_loss(&why) => {
                    let since = first_loss.get_or_insert_with(std::time::Instant::now);
                    if since.elapsed() > self.client.session_timeout() {
                        return Err(why);
                    }
                    tokio::time::sleep(PAUSE).await;
                }
                result => return result,
            }
        }
    }

    /// For a znode that stays.
    pub(crate) fn persistent(&self) -> CreateOptions<'_> {
        CreateMode::Persistent.with_acls(Acls::new(&self.settings.acl))
    }

    /// Creates a znode and its ancestors, where they are missing.
    pub(crate) async fn make_folder(&self, path: &str) -> Result<(), Error> {
        if self.with_retries(|| self.client.check_stat(path)).await?.is_none() {
            let options = self.persistent();
            self.with_retries(|| self.client.mkdir(path, &options)).await?;
        }
        Ok(())
    }
}

/// Whether a request failed with its connection, so that it may or may not have been carried out.
pub(crate) fn is_loss(error: &Error) -> bool {
    matches!(error, Error::ConnectionLoss | Error::Timeout | Error::Throttled | Error::Custom(_))
}
