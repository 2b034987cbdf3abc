//! The store: Hadoop's `ZKRMStateStore`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use niddy_store::{Batch, Error, Records, Store};
use zookeeper_client::Error as Zk;

use crate::layout::{self, parent};
use crate::session::{PASSWORD, is_loss};
use crate::transaction::{self, Change, Failure, Fence, Operation};
use crate::{Fencing, Session, StoreSettings, acl, reading};

/// So often a record may cost the connection, while a small write does not, before it counts as too large.
const MOST_LOSSES: u32 = 3;
/// No ZooKeeper is set to refuse a request of this size.
const SURELY_SMALL: usize = 16 << 10;

impl StoreSettings {
    pub(crate) fn root(&self) -> String {
        format!("{}/{}", self.parent.trim_end_matches('/'), layout::ROOT)
    }
}

/// A [`Store`] in ZooKeeper, whose keys are paths below `ZKRMStateRoot` with no split index.
///
/// A batch beyond half a megabyte takes several transactions. Each record comes before those below
/// it, as when Hadoop writes them one by one. It blocks, so keep it off its session's thread.
pub struct ZkStore {
    session: Session,
    settings: StoreSettings,
    fence: Fence,
    /// Where each record is, by key.
    paths: BTreeMap<String, String>,
    /// How many records each first part of a split name has.
    split_parents: HashMap<String, usize>,
}

impl ZkStore {
    /// Fences every other server.
    pub fn take_over(session: &Session, settings: &StoreSettings) -> Result<Self, Error> {
        let root = settings.root();
        let own_version = session.runtime.block_on(fence(session, settings, &root));
        let own_version = own_version.map_err(|why| Error::Storage(format!("{root}: {why}")))?;
        let fence = Fence { root, own_version, epoch_version: None };
        let (session, settings) = (session.clone(), settings.clone());
        let (paths, split_parents) = Default::default();
        Ok(Self { session, settings, fence, paths, split_parents })
    }

    /// One of a pair gives the store up with its session.
    fn is_paired(&self) -> bool {
        !matches!(self.settings.fencing, Fencing::None)
    }

    /// A server that has no other waits for ZooKeeper to come back. The fence holds in a new session too.
    async fn renew_session(&mut self) -> Result<(), Error> {
        match self.session.is_over() {
            false => Ok(()),
            true if self.is_paired() => Err(Error::Fenced),
            true => {
                self.session =
                    Session::connect(&self.session.settings).await.map_err(Error::Storage)?;
                Ok(())
            }
        }
    }

    /// Deletions come last, and children before their parents.
    fn operations<'a>(&self, batch: &'a Batch) -> Vec<Operation<'a>> {
        let (mut operations, mut created) = (Vec::new(), BTreeMap::<&str, String>::new());
        let mut new_parents = BTreeSet::new();
        for (key, data) in batch.iter().filter_map(|(key, it)| Some((&**key, it.as_deref()?))) {
            if let Some(path) = self.paths.get(key) {
                operations.push(Operation { key, path: path.clone(), change: Change::Set(data) });
                continue;
            }
            let path = match self.paths.get(parent(key)).or(created.get(parent(key))) {
                Some(above) => format!("{above}{}", &key[parent(key).len()..]),
                None => layout::path(key, self.settings.splits),
            };
            let above = parent(&path).to_owned();
            let is_new =
                layout::is_split_parent(&above) && !self.split_parents.contains_key(&above);
            if is_new && new_parents.insert(above.clone()) {
                operations.push(Operation { key: "", path: above, change: Change::Create(&[]) });
            }
            created.insert(key, path.clone());
            operations.push(Operation { key, path, change: Change::Create(data) });
        }
        for (key, _) in batch.iter().rev().filter(|(_, data)| data.is_none()) {
            // The service may not know of all that is below a record.
            let below = self.paths.range(format!("{key}/")..format!("{key}0")).rev();
            let below =
                below.filter(|(it, _)| !batch.contains_key(*it)).map(|(_, path)| ("", path));
            let paths = below.chain(self.paths.get(key).map(|path| (&**key, path)));
            operations.extend(paths.map(|(key, path)| Operation {
                key,
                path: path.clone(),
                change: Change::Delete,
            }));
        }
        operations
    }

    fn note(&mut self, key: &str, path: &str, exists: bool) {
        let change = match exists {
            _ if key.is_empty() => return,
            true => isize::from(self.paths.insert(key.to_owned(), path.to_owned()).is_none()),
            false => {
                let below =
                    self.paths.range(format!("{key}/")..format!("{key}0")).map(|it| it.0.clone());
                Vec::from_iter(below).iter().for_each(|key| drop(self.paths.remove(key)));
                -isize::from(self.paths.remove(key).is_some())
            }
        };
        if layout::is_split_parent(parent(path)) {
            let count = self.split_parents.entry(parent(path).to_owned()).or_default();
            *count = count.saturating_add_signed(change);
        }
    }

    async fn carry_out(&mut self, mut operations: Vec<Operation<'_>>) -> Result<(), Error> {
        let (mut done, mut losses) = (0, 0);
        while done < operations.len() {
            self.renew_session().await?;
            // After a loss they go one by one, which finds a record that ZooKeeper will not take.
            let size = if losses > 0 { 1 } else { transaction::next_size(&operations[done..]) };
            match self.fence.commit(&self.session, &operations[done..][..size]).await {
                Ok(()) => {
                    for Operation { key, path, change } in &operations[done..][..size] {
                        self.note(key, path, !matches!(change, Change::Delete));
                    }
                    (done, losses) = (done + size, losses.min(1));
                }
                Err(Failure::Fenced) => return Err(Error::Fenced),
                // A transaction whose answer was lost has been carried out.
                Err(Failure::Refused(index, why)) => match (operations[done + index].change, why) {
                    (Change::Create(data), Zk::NodeExists) => {
                        operations[done + index].change = Change::Set(data)
                    }
                    (Change::Delete, why @ (Zk::NoNode | Zk::NotEmpty)) => {
                        let Operation { key, path, .. } = operations.remove(done + index);
                        tracing::debug!(path, %why, "Not deleted");
                        self.note(key, &path, false);
                    }
                    (_, why) => {
                        return Err(storage(format!("{}: {why}", operations[done + index].path)));
                    }
                },
                Err(Failure::Request(why)) if is_loss(&why) => {
                    losses += 1;
                    self.probe().await?;
                    if losses > MOST_LOSSES && operations[done].bytes() > SURELY_SMALL {
                        return Err(Error::TooLarge(operations[done].key.to_owned()));
                    }
                }
                Err(Failure::Request(why)) => return Err(self.failed(why)),
            }
        }
        Ok(())
    }

    /// Waits until ZooKeeper answers again.
    async fn probe(&self) -> Result<(), Error> {
        let answer = self.session.with_retries(|| self.session.client.sync(&self.fence.root)).await;
        answer.map_err(|why| self.failed(why))
    }

    fn failed(&self, why: Zk) -> Error {
        if self.is_paired() { Error::Fenced } else { storage(why) }
    }
}

fn storage(why: impl std::fmt::Display) -> Error {
    Error::Storage(format!("ZooKeeper: {why}"))
}

/// Gives the version of our own folder after that.
async fn fence(session: &Session, settings: &StoreSettings, root: &str) -> Result<i32, Zk> {
    let (client, usual) = (&session.client, &session.settings.acl);
    if let Fencing::AsUser(user) = &settings.fencing {
        let secret = format!("{user}:{}", *PASSWORD);
        session.with_retries(|| client.auth("digest", secret.as_bytes())).await?;
    }
    session.make_folder(root).await?;
    let acl = match &settings.fencing {
        Fencing::None => usual.clone(),
        Fencing::AsUser(user) => acl::exclusive(usual, user, &PASSWORD),
        Fencing::Given(acl) => acl.clone(),
    };
    session.with_retries(|| client.set_acl(root, &acl, None)).await?;
    let (lock, own) =
        (format!("{root}/{}", layout::FENCING_LOCK), format!("{root}/{}", layout::OWN));
    match session.with_retries(|| client.delete(&lock, None)).await {
        Ok(()) | Err(Zk::NoNode) => {}
        Err(why) => return Err(why),
    }
    for folder in layout::folders() {
        session.make_folder(&format!("{root}/{folder}")).await?;
    }
    Ok(session.with_retries(|| client.set_data(&own, &[], None)).await?.version)
}

impl Store for ZkStore {
    fn read_all(&mut self) -> Result<Records, Error> {
        let reading = reading::read(&self.session, &self.fence.root);
        let found = self.session.runtime.block_on(reading).map_err(storage)?;
        self.fence.epoch_version = found.epoch_version;
        found.paths.iter().for_each(|(key, path)| self.note(key, path, true));
        Ok(found.records)
    }

    fn write(&mut self, batch: &Batch) -> Result<(), Error> {
        self.session.runtime.clone().block_on(async {
            self.carry_out(self.operations(batch)).await?;
            let emptied = self.split_parents.extract_if(|_, records| *records == 0);
            let emptied =
                emptied.map(|(path, _)| Operation { key: "", path, change: Change::Delete });
            let emptied = emptied.collect();
            self.carry_out(emptied).await
        })
    }

    /// Hadoop's ResourceManager would not start on them, so they leave its folders.
    fn set_aside(&mut self, keys: &[String]) -> Result<(), Error> {
        let mut batch = Batch::new();
        for (key, path) in keys.iter().filter_map(|key| self.paths.get_key_value(key)) {
            let path = format!("{}/{path}", self.fence.root);
            let reading = self.session.with_retries(|| self.session.client.get_data(&path));
            let (data, _) = self.session.runtime.block_on(reading).map_err(storage)?;
            batch.insert(format!("{}/{}", layout::SET_ASIDE, key.replace('/', "+")), Some(data));
            batch.insert(key.clone(), None);
        }
        loop {
            match self.write(&batch) {
                Err(Error::TooLarge(key)) => drop(batch.remove(&key)),
                result => return result,
            }
        }
    }

    fn has_room(&mut self) -> bool {
        true
    }

    fn check(&mut self) -> Result<(), Error> {
        self.session.runtime.clone().block_on(async {
            self.renew_session().await?;
            match self.fence.holds(&self.session).await {
                Ok(true) => Ok(()),
                Ok(false) => Err(Error::Fenced),
                Err(why) if is_loss(&why) => Ok(()),
                Err(why) => Err(self.failed(why)),
            }
        })
    }
}
