//! Reading every record. Many requests are on their way at once, which is what makes a take-over quick.

use std::collections::BTreeMap;

use niddy_store::Records;
use zookeeper_client::Error;

use crate::layout::{self, FAMILIES, MOST_SPLIT};
use crate::{Session, StoreSettings};

/// As many as a ZooKeeper server has open before it stops reading.
const REQUESTS_AT_ONCE: usize = 1000;

/// The records, and where each is.
#[derive(Default)]
pub(crate) struct Found {
    pub(crate) records: Records,
    /// By key, each below the root.
    pub(crate) paths: BTreeMap<String, String>,
    pub(crate) epoch_version: Option<i32>,
}

/// Every record, with nothing written and nobody fenced.
pub async fn read_only(session: &Session, settings: &StoreSettings) -> Result<Records, String> {
    let root = settings.root();
    let found = read(session, &root).await;
    found.map(|it| it.records).map_err(|why| format!("cannot read {root}: {why}"))
}

pub(crate) async fn read(session: &Session, root: &str) -> Result<Found, Error> {
    let reader = Reader { session, root };
    // Each a key and its path.
    let mut wanted = Vec::from_iter(layout::SINGLE.map(|key| (key.to_owned(), key.to_owned())));
    let flat = layout::FLAT.map(|key| (key.to_owned(), key.to_owned()));
    wanted
        .extend(reader.below(&flat, "/").await?.into_iter().filter(|it| it.0 != layout::SET_ASIDE));
    for family in &FAMILIES {
        for split in 0..=MOST_SPLIT {
            let mut named = reader.below(&[(String::new(), family.folder(split))], "").await?;
            named.retain(|(name, _)| name.starts_with(family.prefix));
            if split > 0 {
                named = reader.below(&named, "").await?;
            }
            wanted.extend(named.into_iter().map(|(name, path)| (family.key(&name), path)));
        }
    }
    let mut found = Found::default();
    while !wanted.is_empty() {
        let parents = reader.fetch(wanted, &mut found).await?;
        wanted = reader.below(&parents, "/").await?;
    }
    Ok(found)
}

struct Reader<'a> {
    session: &'a Session,
    root: &'a str,
}

impl Reader<'_> {
    /// Makes a request for each znode. One that is not there gives `None`.
    async fn each<T, F: Future<Output = Result<T, Error>>>(
        &self,
        znodes: &[(String, String)],
        request: impl Fn(String) -> F,
    ) -> Result<Vec<Option<T>>, Error> {
        let mut all = Vec::with_capacity(znodes.len());
        for some in znodes.chunks(REQUESTS_AT_ONCE) {
            let answers = || async {
                // The client sends a request when it is made, and not when it is awaited.
                let sent = some.iter().map(|(_, path)| request(format!("{}/{path}", self.root)));
                let mut answers = Vec::with_capacity(some.len());
                for answer in Vec::from_iter(sent) {
                    answers.push(match answer.await {
                        Err(Error::NoNode) => None,
                        answer => Some(answer?),
                    });
                }
                Ok(answers)
            };
            all.extend(self.session.with_retries(answers).await?);
        }
        Ok(all)
    }

    /// The children of these znodes. A child's key is its parent's, `joint` and its name.
    async fn below(
        &self,
        parents: &[(String, String)],
        joint: &str,
    ) -> Result<Vec<(String, String)>, Error> {
        let lists = self.each(parents, |path| self.session.client.list_children(&path)).await?;
        let children = parents.iter().zip(lists).flat_map(|((key, path), names)| {
            let names = names.into_iter().flatten();
            names.map(move |name| (format!("{key}{joint}{name}"), format!("{path}/{name}")))
        });
        Ok(children.collect())
    }

    /// Enters these records, and gives those that have children.
    async fn fetch(
        &self,
        znodes: Vec<(String, String)>,
        found: &mut Found,
    ) -> Result<Vec<(String, String)>, Error> {
        let answers = self.each(&znodes, |path| self.session.client.get_data(&path)).await?;
        let mut parents = Vec::new();
        for ((key, path), answer) in znodes.into_iter().zip(answers) {
            let Some((data, stat)) = answer else { continue };
            if key == layout::EPOCH {
                found.epoch_version = Some(stat.version);
            }
            parents.extend((stat.num_children > 0).then(|| (key.clone(), path.clone())));
            // Hadoop creates these before it has anything to put there.
            if !(data.is_empty() && layout::SINGLE.contains(&&*key)) {
                found.records.insert(key.clone(), Some(data));
            }
            found.paths.insert(key, path);
        }
        Ok(parents)
    }
}
