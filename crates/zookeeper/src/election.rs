//! The election of Hadoop's `ActiveStandbyElector`: whoever creates the lock is active, for as long
//! as its session lasts.

use zookeeper_client::{Acls, CreateMode, Error};

use crate::Session;

const LOCK: &str = "ActiveStandbyElectorLock";
/// It names the last winner, even after that has gone.
const BREAD_CRUMB: &str = "ActiveBreadCrumb";

impl Session {
    /// Waits until this session has the lock in `folder`. `candidate` says who that is.
    pub async fn campaign(&self, folder: &str, candidate: &[u8]) -> Result<(), String> {
        let lock = format!("{folder}/{LOCK}");
        let win = async {
            self.make_folder(folder).await?;
            self.take_lock(&lock, candidate).await?;
            let (crumb, options) = (format!("{folder}/{BREAD_CRUMB}"), self.persistent());
            match self.with_retries(|| self.client.create(&crumb, candidate, &options)).await {
                Err(Error::NodeExists) => self
                    .with_retries(|| self.client.set_data(&crumb, candidate, None))
                    .await
                    .map(drop),
                created => created.map(drop),
            }
        };
        win.await.map_err(|why| format!("cannot stand for {lock}: {why}"))
    }

    async fn take_lock(&self, lock: &str, candidate: &[u8]) -> Result<(), Error> {
        let options = CreateMode::Ephemeral.with_acls(Acls::new(&self.settings.acl));
        loop {
            match self.with_retries(|| self.client.create(lock, candidate, &options)).await {
                Err(Error::NodeExists) => {}
                created => return created.map(drop),
            }
            match self.with_retries(|| self.client.check_and_watch_stat(lock)).await? {
                // An earlier try has created it, and its answer was lost.
                (Some(stat), _) if stat.ephemeral_owner == self.client.session_id().0 => {
                    return Ok(());
                }
                (Some(_), watcher) => drop(watcher.changed().await),
                (None, _) => {}
            }
        }
    }

    /// Ends once this session no longer has that lock, or cannot know that it has.
    pub async fn deposed(&self, folder: &str) {
        let lock = format!("{folder}/{LOCK}");
        let taken = async {
            loop {
                match self.with_retries(|| self.client.check_and_watch_stat(&lock)).await {
                    Ok((Some(stat), watcher))
                        if stat.ephemeral_owner == self.client.session_id().0 =>
                    {
                        watcher.changed().await;
                    }
                    _ => return,
                }
            }
        };
        tokio::select! {
            () = taken => {}
            () = self.lost() => {}
        }
    }
}
