//! The tokens and secrets that a container is started with, in Hadoop's token storage format.

use prost::Message;

use crate::common::Token;
use crate::writable::{Reader, write_item, write_number, write_token};

const MAGIC: &[u8] = b"HDTS";

messages! {
    /// Tokens and secrets, each under an alias. As a protobuf, it is the format's version 1.
    Credentials { 1 tokens: repeated message<Entry>, 2 secrets: repeated message<Entry> }
    /// A token or a secret.
    Entry { 1 alias: required bytes, 2 token: required message<Token>, 3 secret: required bytes }
}

/// Bytes that are not credentials. It says no more, since they may be secret all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the credentials are cut short, or are not in Hadoop's token storage format")]
pub struct BadCredentials;

impl Credentials {
    /// Reads either version. No bytes are no credentials.
    pub fn read(bytes: &[u8]) -> Result<Self, BadCredentials> {
        match bytes.strip_prefix(MAGIC) {
            None if bytes.is_empty() => Some(Self::default()),
            Some([0, rest @ ..]) => Reader(rest).credentials(),
            Some([1, rest @ ..]) => Self::decode_length_delimited(rest).ok(),
            _ => None,
        }
        .ok_or(BadCredentials)
    }

    /// Reads one token, in the form that version 0 has for it.
    pub fn read_token(bytes: &[u8]) -> Result<Token, BadCredentials> {
        Reader(bytes).token().ok_or(BadCredentials)
    }

    /// Adds a master's token under the empty alias, where its library will put a renewed one.
    pub fn set_master_token(&mut self, token: Token) {
        self.tokens.retain(|entry| !entry.alias.is_empty());
        self.tokens.push(Entry { token, ..Entry::default() });
    }

    /// Writes one token in that form.
    pub fn write_token(token: &Token) -> Vec<u8> {
        let mut out = Vec::new();
        write_token(&mut out, token);
        out
    }

    /// Writes version 0, which every release reads.
    pub fn write(&self) -> Vec<u8> {
        let mut out = [MAGIC, &[0]].concat();
        write_number(&mut out, self.tokens.len() as i64);
        for Entry { alias, token, .. } in &self.tokens {
            write_item(&mut out, alias);
            write_token(&mut out, token);
        }
        write_number(&mut out, self.secrets.len() as i64);
        let secrets = self.secrets.iter().flat_map(|entry| [&entry.alias, &entry.secret]);
        secrets.for_each(|item| write_item(&mut out, item));
        out
    }
}

impl Reader<'_> {
    fn credentials(mut self) -> Option<Credentials> {
        let mut all = Credentials::default();
        for _ in 0..self.count()? {
            all.tokens.push(Entry {
                alias: self.item()?,
                token: self.token()?,
                secret: Vec::new(),
            });
        }
        for _ in 0..self.count()? {
            all.secrets.push(Entry {
                alias: self.item()?,
                secret: self.item()?,
                ..Entry::default()
            });
        }
        Some(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_versions_read_alike_and_no_prefix_of_either_does() {
        let plain = b"HDTS\x00\x01\x01a\x02id\x02pw\x01K\x01s\x01\x01b\x03key";
        let credentials = Credentials::read(plain).unwrap();
        assert_eq!(credentials.tokens[0].token.password, b"pw");
        let protobuf = [b"HDTS\x01", &*credentials.encode_length_delimited_to_vec()].concat();
        for bytes in [&plain[..], &protobuf] {
            assert_eq!(Credentials::read(bytes).unwrap().write(), plain);
            assert!((1..bytes.len()).all(|end| Credentials::read(&bytes[..end]).is_err()));
        }
    }
}
