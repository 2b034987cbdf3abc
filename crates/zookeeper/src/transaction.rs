//! Writing, in transactions that succeed only for the server that took the store last.

use zookeeper_client::{Error, MultiWriteError};

use crate::Session;
use crate::layout::{EPOCH, FENCING_LOCK, OWN};

/// ZooKeeper drops the connection on a request of 1 MiB.
const LARGEST_TRANSACTION: usize = 512 << 10;
/// About what an operation takes beyond its data.
const BYTES_PER_OPERATION: usize = 512;

/// A change to one znode, whose path is below the root.
pub(crate) struct Operation<'a> {
    pub(crate) key: &'a str,
    pub(crate) path: String,
    pub(crate) change: Change<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Change<'a> {
    Create(&'a [u8]),
    Set(&'a [u8]),
    Delete,
}

impl Operation<'_> {
    pub(crate) fn bytes(&self) -> usize {
        match self.change {
            Change::Create(data) | Change::Set(data) => BYTES_PER_OPERATION + data.len(),
            Change::Delete => BYTES_PER_OPERATION,
        }
    }
}

/// How many of these go in the next transaction.
pub(crate) fn next_size(operations: &[Operation]) -> usize {
    let mut total = 0;
    let fits = |operation: &&Operation| {
        total += operation.bytes();
        total <= LARGEST_TRANSACTION
    };
    operations.iter().take_while(fits).count().max(operations.len().min(1))
}

/// What shows that no other server has taken the store.
pub(crate) struct Fence {
    pub(crate) root: String,
    /// A server of ours raises it before it reads.
    pub(crate) own_version: i32,
    /// Any server raises this one, whatever the root's ACL lets others do.
    pub(crate) epoch_version: Option<i32>,
}

pub(crate) enum Failure {
    Fenced,
    /// The operation with this index was refused, and so were all.
    Refused(usize, Error),
    Request(Error),
}

impl Fence {
    /// As in Hadoop, a lock is created and deleted below the root, which its ACL lets only one do.
    pub(crate) async fn commit(
        &mut self,
        session: &Session,
        operations: &[Operation<'_>],
    ) -> Result<(), Failure> {
        let path = |below: &str| format!("{}/{below}", self.root);
        let (mut writer, options) = (session.client.new_multi_writer(), session.persistent());
        let guards = 3 + usize::from(self.epoch_version.is_some());
        let commit = async {
            writer.add_create(&path(FENCING_LOCK), &[], &options)?;
            writer.add_delete(&path(FENCING_LOCK), None)?;
            writer.add_check_version(&path(OWN), self.own_version)?;
            if let Some(version) = self.epoch_version {
                writer.add_check_version(&path(EPOCH), version)?;
            }
            for operation in operations {
                let path = path(&operation.path);
                match operation.change {
                    Change::Create(data) => writer.add_create(&path, data, &options),
                    Change::Set(data) => writer.add_set_data(&path, data, None),
                    Change::Delete => writer.add_delete(&path, None),
                }?;
            }
            writer.commit().await
        };
        session.unless_abandoned(commit).await.map_err(|error| match error {
            MultiWriteError::OperationFailed { index, .. } if index < guards => Failure::Fenced,
            MultiWriteError::OperationFailed { index, source } => {
                Failure::Refused(index - guards, source)
            }
            MultiWriteError::RequestFailed { source } => Failure::Request(source),
        })?;
        if operations.iter().any(|operation| operation.path == EPOCH) {
            self.epoch_version = Some(self.epoch_version.map_or(0, |it| it.wrapping_add(1)));
        }
        Ok(())
    }

    /// Whether a commit would still pass, without making one.
    pub(crate) async fn holds(&self, session: &Session) -> Result<bool, Error> {
        let version = async |name: &str| {
            let request = session.client.check_stat(&format!("{}/{name}", self.root));
            Ok::<_, Error>(session.unless_abandoned(request).await?.map(|stat| stat.version))
        };
        Ok(version(OWN).await? == Some(self.own_version)
            && version(EPOCH).await? == self.epoch_version)
    }
}
