//! The ResourceManager's delegation tokens: Hadoop's `RMDelegationTokenSecretManager`. They are
//! stored as Hadoop stores them, in either layout. Their times are the wall clock's.

use std::collections::BTreeMap;

use niddy_records::Millis;
use niddy_yarn_protocol::Message;
use niddy_yarn_protocol::common::Token;
use niddy_yarn_protocol::delegation::{self, DelegationClaim};
use niddy_yarn_protocol::recovery::TokenData;
use niddy_yarn_protocol::token::Key;
use subtle::ConstantTimeEq;

use crate::figures::signed;
use crate::saving::Waiter;
use crate::{Refusal, Service, Stored, Ticket};

const KEYS: &str = "RMDTSecretManagerRoot/RMDTMasterKeysRoot/DelegationKey_";
const TOKENS: &str = "RMDTSecretManagerRoot/RMDelegationTokensRoot/RMDelegationToken_";
const SEQUENCE: &str = "RMDTSecretManagerRoot/RMDTSequentialNumber";
const SWEEP_INTERVAL: Millis = 60_000;

/// Who asks about a token.
#[derive(Clone, Debug, Default)]
pub struct TokenCaller {
    /// Their name in full, which under Kerberos is their principal.
    pub full_name: String,
    /// Their user name.
    pub name: String,
    /// The full name of the service that calls for them.
    pub real_user: Option<String>,
}

#[derive(Default)]
pub(crate) struct Delegation {
    /// Each with the time after which no token of its can be valid.
    keys: BTreeMap<i32, (Key, i64)>,
    /// By sequence number.
    tokens: BTreeMap<i32, TokenData>,
    sequence: i32,
    next_sweep: Millis,
}

impl Stored {
    pub(crate) fn read_delegation(&mut self) {
        let damaged = || "is damaged".to_owned();
        for name in self.keys_from(KEYS) {
            let key = self.take(&name, |bytes| delegation::read_key(bytes).ok_or_else(damaged));
            self.delegation.keys.extend(key.map(|it| (it.0.id, it)));
        }
        for name in self.keys_from(TOKENS) {
            let token = self.take(&name, |bytes| {
                let data = TokenData::decode(bytes).map_err(|_| damaged())?;
                Ok((
                    DelegationClaim::decode(&*data.identifier).map_err(|_| damaged())?.sequence,
                    data,
                ))
            });
            self.delegation.tokens.extend(token);
        }
        let last =
            self.take(SEQUENCE, |it| it.try_into().map(i32::from_be_bytes).map_err(|_| damaged()));
        self.delegation.sequence =
            last.max(self.delegation.tokens.keys().next_back().copied()).unwrap_or(0);
    }
}

impl Service {
    /// `getDelegationToken`. The token may be given out once the ticket is answered.
    pub fn issue_token(
        &mut self,
        caller: &TokenCaller,
        renewer: &str,
        new_key: impl FnOnce() -> Key,
    ) -> Result<(Ticket, Token), Refusal> {
        self.saving.trouble.clone().map_or(Ok(()), |why| Err(Refusal::Unavailable(why)))?;
        let (now, lifetimes) = (signed(self.wall_time), self.options.security.tokens);
        let (state, last_until) = (&mut self.delegation, now + signed(lifetimes.longest));
        let key = match state.keys.values().next_back() {
            Some((key, expires_at)) if last_until <= *expires_at => key.clone(),
            newest => {
                let key =
                    Key { id: newest.map_or(1, |(it, _)| it.id.wrapping_add(1)), ..new_key() };
                let expires_at = last_until + signed(lifetimes.key);
                let record = delegation::write_key(&key, expires_at);
                self.saving.batch.insert(format!("{KEYS}{}", key.id), Some(record));
                state.keys.insert(key.id, (key.clone(), expires_at));
                key
            }
        };
        state.sequence = state.sequence.checked_add(1).unwrap_or(1);
        let named = |name: &str| (!name.is_empty()).then(|| name.to_owned());
        let claim = DelegationClaim {
            owner: named(&caller.full_name),
            renewer: named(renewer),
            real_user: caller.real_user.clone(),
            issued_at: now,
            last_until,
            sequence: state.sequence,
            key: key.id,
        };
        self.saving.batch.insert(SEQUENCE.to_owned(), Some(claim.sequence.to_be_bytes().to_vec()));
        let token = key.sign(&claim, delegation::OWN_KIND, String::new());
        Ok((self.prolong(&claim, &token).0, token))
    }

    /// `renewDelegationToken`. It gives the new expiry.
    pub fn renew_token(
        &mut self,
        caller: &TokenCaller,
        token: &Token,
    ) -> Result<(Ticket, i64), Refusal> {
        let (claim, name) = (self.verify_token(token)?, &caller.name);
        match claim.renewer() {
            "" => {
                Err(Refusal::Forbidden(format!("{name} tried to renew a token without a renewer")))
            }
            renewer if renewer == name || self.options.own_user.as_ref() == Some(name) => {
                Ok(self.prolong(&claim, token))
            }
            renewer => Err(Refusal::Forbidden(format!(
                "{name} tries to renew a token with non-matching renewer {renewer}"
            ))),
        }
    }

    /// `cancelDelegationToken`.
    pub fn cancel_token(&mut self, caller: &TokenCaller, token: &Token) -> Result<Ticket, Refusal> {
        let claim = self.verify_token(token)?;
        if claim.owner() != caller.full_name && claim.renewer() != caller.name {
            let why = format!("{} is not authorized to cancel the token", caller.full_name);
            return Err(Refusal::Forbidden(why));
        }
        self.delegation.tokens.remove(&claim.sequence);
        self.saving.delete(format!("{TOKENS}{}", claim.sequence));
        Ok(self.saving.wait(Waiter::Caller))
    }

    /// What a valid token's identifier says, and its password.
    pub fn delegation_password(
        &self,
        identifier: &[u8],
    ) -> Result<(DelegationClaim, Vec<u8>), String> {
        let claim = DelegationClaim::decode(identifier).map_err(|_| "it is no delegation token")?;
        let refusal = |why| format!("token ({} {}) {why}", delegation::OWN_KIND, claim.sequence);
        let data =
            self.delegation.tokens.get(&claim.sequence).filter(|it| it.identifier == identifier);
        match (data, self.delegation.keys.get(&claim.key)) {
            (Some(data), _) if data.expires_at < signed(self.wall_time) => {
                Err(refusal("is expired"))
            }
            (Some(_), Some((key, _))) => Ok((claim.clone(), key.password(identifier))),
            _ => Err(refusal("can't be found in cache")),
        }
    }

    /// What a token says, if it is a valid one of ours.
    pub fn verify_token(&self, token: &Token) -> Result<DelegationClaim, String> {
        let (claim, password) = self.delegation_password(&token.identifier)?;
        let is_right = bool::from(password.ct_eq(&token.password));
        is_right.then_some(claim).ok_or_else(|| "the token has a wrong password".to_owned())
    }

    fn prolong(&mut self, claim: &DelegationClaim, token: &Token) -> (Ticket, i64) {
        let expires_at =
            signed(self.wall_time + self.options.security.tokens.renewal).min(claim.last_until);
        let data = TokenData { identifier: token.identifier.clone(), expires_at };
        self.saving.batch.insert(format!("{TOKENS}{}", claim.sequence), Some(data.encode_to_vec()));
        self.delegation.tokens.insert(claim.sequence, data);
        (self.saving.wait(Waiter::Caller), expires_at)
    }

    /// Forgets the tokens and keys that have expired.
    pub(crate) fn expire_tokens(&mut self) {
        let (state, now) = (&mut self.delegation, signed(self.wall_time));
        if state.next_sweep > self.now {
            return;
        }
        state.next_sweep = self.now + SWEEP_INTERVAL;
        let mut keep = |prefix, id: &i32, expires_at| {
            self.saving.batch.extend((expires_at < now).then(|| (format!("{prefix}{id}"), None)));
            expires_at >= now
        };
        state.tokens.retain(|id, data| keep(TOKENS, id, data.expires_at));
        state.keys.retain(|id, (_, expires_at)| keep(KEYS, id, *expires_at));
    }
}
