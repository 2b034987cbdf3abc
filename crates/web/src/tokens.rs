//! What a browser is given a random token for. All are forgotten when the server stops.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use parking_lot::Mutex;

/// Beyond this the oldest is forgotten.
const MOST_TOKENS: usize = 10_000;

pub(crate) struct Tokens<T> {
    lifetime: Duration,
    all: Mutex<HashMap<String, (Instant, T)>>,
}

/// Text that nobody can guess, and that is safe in a URL and a cookie.
pub(crate) fn random() -> String {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

impl<T: Clone> Tokens<T> {
    pub(crate) fn lasting(lifetime: Duration) -> Self {
        Self { lifetime, all: Mutex::default() }
    }

    pub(crate) fn add(&self, value: T) -> String {
        let (token, mut all) = (random(), self.all.lock());
        if all.len() >= MOST_TOKENS {
            let oldest = all.values().map(|(at, _)| *at).min();
            all.retain(|_, (at, _)| Some(*at) != oldest && at.elapsed() < self.lifetime);
        }
        all.insert(token.clone(), (Instant::now(), value));
        token
    }

    pub(crate) fn get(&self, token: &str) -> Option<T> {
        self.unexpired(self.all.lock().get(token)?.clone())
    }

    /// After this the token stands for nothing.
    pub(crate) fn take(&self, token: &str) -> Option<T> {
        self.unexpired(self.all.lock().remove(token)?)
    }

    fn unexpired(&self, (at, value): (Instant, T)) -> Option<T> {
        (at.elapsed() < self.lifetime).then_some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_ends_when_it_is_taken_or_its_time_is_up() {
        let tokens = Tokens::lasting(Duration::MAX);
        let token = tokens.add(7);
        assert_eq!(
            [tokens.get(&token), tokens.take(&token), tokens.get(&token)],
            [Some(7), Some(7), None]
        );
        let brief = Tokens::lasting(Duration::ZERO);
        assert_eq!(brief.get(&brief.add(7)), None);
    }
}
