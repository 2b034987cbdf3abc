//! Signing keys, and their replacement: Hadoop's `AMRMTokenSecretManager`,
//! `NMTokenSecretManagerInRM` and `RMContainerTokenSecretManager`. Their serde form is stored.

use niddy_records::Millis;
use niddy_yarn_protocol::Message;
use niddy_yarn_protocol::token::{Key, MasterClaim};
use serde::{Deserialize, Serialize};

use crate::Rolling;

/// The key in use, and the next while its holders are being told of it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Keys {
    #[serde(with = "StoredKey")]
    pub(crate) current: Key,
    next: Option<Next>,
    /// When the newer of the two was made.
    made_at: Millis,
}

#[derive(Clone, Serialize, Deserialize)]
struct Next {
    #[serde(with = "StoredKey")]
    key: Key,
    /// When the telling began. After a restart it begins again: nobody was told in between.
    #[serde(skip)]
    told_from: Option<Millis>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Key")]
struct StoredKey {
    id: i32,
    secret: Vec<u8>,
}

impl Keys {
    pub(crate) fn new(current: Key, now: Millis) -> Self {
        Self { current, next: None, made_at: now }
    }

    /// From a record that does not say how old they are.
    pub(crate) fn recovered(current: Key, next: Option<Key>, now: Millis) -> Self {
        Self { current, next: next.map(|key| Next { key, told_from: None }), made_at: now }
    }

    pub(crate) fn next(&self) -> Option<&Key> {
        self.next.as_ref().map(|next| &next.key)
    }

    /// The key that holders should have.
    pub(crate) fn newest(&self) -> &Key {
        self.next().unwrap_or(&self.current)
    }

    /// What these keys should become, if a next one is due or due to take over.
    pub(crate) fn successors(
        &mut self,
        now: Millis,
        rolling: Rolling,
        new_key: impl FnOnce() -> Key,
    ) -> Option<Self> {
        match &mut self.next {
            Some(next) => (*next.told_from.get_or_insert(now) + rolling.notice <= now)
                .then(|| Self { current: next.key.clone(), next: None, made_at: self.made_at }),
            None => (self.made_at + rolling.interval <= now).then(|| {
                let next = Some(Next { key: new_key(), told_from: None });
                Self { current: self.current.clone(), next, made_at: now }
            }),
        }
    }

    pub(crate) fn replace(&mut self, tokens: &str, successors: Self) {
        if self.current.id != successors.current.id {
            tracing::info!(tokens, "A new key has taken over");
        }
        *self = successors;
    }

    /// The password of a master's token, if one of these keys signed it.
    pub(crate) fn master_password(&self, identifier: &[u8]) -> Option<Vec<u8>> {
        let claim = MasterClaim::decode(identifier).ok()?;
        let key = [&self.current, self.newest()].into_iter().find(|key| key.id == claim.key)?;
        Some(key.password(identifier))
    }
}
