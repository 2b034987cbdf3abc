//! SASL's DIGEST-MD5 (RFC 2831), as far as Hadoop uses it: a token's identifier is the user name
//! and its password the password, both in base64, with no protection of the calls that follow.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use md5::{Digest, Md5};
use subtle::ConstantTimeEq;

const URI: &str = "/default";

pub(crate) fn nonce() -> String {
    let mut bytes = [0; 30];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    BASE64.encode(bytes)
}

pub(crate) fn challenge(nonce: &str) -> Vec<u8> {
    format!(r#"realm="default",nonce="{nonce}",qop="auth",charset=utf-8,algorithm=md5-sess"#).into()
}

/// The value of one `name=value` or `name="value"`. None that is read here holds a comma.
fn directive<'a>(text: &'a [u8], name: &str) -> Option<&'a str> {
    let mut pairs = str::from_utf8(text).ok()?.split(',').filter_map(|pair| pair.split_once('='));
    pairs.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().trim_matches('"'))
}

/// All that both sides' proofs are made from.
struct Exchange<'a> {
    user: &'a str,
    password: &'a [u8],
    nonce: &'a str,
    client_nonce: &'a str,
}

impl Exchange<'_> {
    fn client_proof(&self) -> String {
        self.proof("AUTHENTICATE")
    }

    fn server_proof(&self) -> Vec<u8> {
        format!("rspauth={}", self.proof("")).into()
    }

    fn proof(&self, method: &str) -> String {
        let Self { user, nonce, client_nonce, .. } = self;
        let secret = Md5::digest(format!("{user}:default:{}", BASE64.encode(self.password)));
        let session =
            hex_md5([&secret[..], format!(":{nonce}:{client_nonce}").as_bytes()].concat());
        let request = hex_md5(format!("{method}:{URI}"));
        hex_md5(format!("{session}:{nonce}:00000001:{client_nonce}:auth:{request}"))
    }
}

fn hex_md5(bytes: impl AsRef<[u8]>) -> String {
    format!("{:032x}", u128::from_be_bytes(Md5::digest(bytes).into()))
}

/// A client's answer to a challenge, and the proof that it should get back.
pub(crate) fn answer(
    challenge: &[u8],
    identifier: &[u8],
    password: &[u8],
    client_nonce: &str,
) -> Option<(Vec<u8>, Vec<u8>)> {
    let (user, nonce) = (&BASE64.encode(identifier), directive(challenge, "nonce")?);
    let exchange = Exchange { user, password, nonce, client_nonce };
    let answer = format!(
        "charset=utf-8,username=\"{user}\",realm=\"default\",nonce=\"{nonce}\",nc=00000001,\
         cnonce=\"{client_nonce}\",digest-uri=\"{URI}\",maxbuf=65536,response={},qop=auth",
        exchange.client_proof()
    );
    Some((answer.into(), exchange.server_proof()))
}

/// Checks a client's answer. Gives the identifier that it proved, and the server's own proof.
pub(crate) fn verify(
    answer: &[u8],
    nonce: &str,
    password_of: impl FnOnce(&[u8]) -> Option<Vec<u8>>,
) -> Option<(Vec<u8>, Vec<u8>)> {
    let (user, client_nonce) = (directive(answer, "username")?, directive(answer, "cnonce")?);
    let identifier = BASE64.decode(user).ok()?;
    let exchange = Exchange { user, password: &password_of(&identifier)?, nonce, client_nonce };
    let proven =
        exchange.client_proof().as_bytes().ct_eq(directive(answer, "response")?.as_bytes());
    bool::from(proven).then(|| (identifier, exchange.server_proof()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unhex(text: &str) -> Vec<u8> {
        let pairs = (0..text.len()).step_by(2);
        pairs.map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap()).collect()
    }

    #[test]
    fn the_answer_is_javas_and_proves_nothing_under_another_nonce_or_password() {
        let identifier = unhex("0a0d0a0908071080d095ffbc31100110fbffffffffffffffff01");
        let password = unhex("cfa19107f480a51c95a8fbf8ac73474565dfa816");
        let client_nonce = "5PCM5+zFoVYaPNgzH24QB+2RkLoIie8zLp3Vj93L";
        let (answer, proof) =
            answer(&challenge("abc"), &identifier, &password, client_nonce).unwrap();

        assert_eq!(directive(&answer, "response"), Some("26dddf90f8b4a43a4ab48d756069bd1c"));
        assert_eq!(verify(&answer, "abc", |_| Some(password.clone())), Some((identifier, proof)));
        assert_eq!(verify(&answer, "abd", |_| Some(password.clone())), None);
        assert_eq!(verify(&answer, "abc", |_| Some(vec![0; 20])), None);
    }
}
