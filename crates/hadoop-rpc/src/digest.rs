//! SASL's DIGEST-MD5 (RFC 2831), as far as Hadoop uses it: a token's identifier is the user name
//! and its password the password, both in base64. For privacy it has 3DES alone, which Java prefers.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use des::TdesEde2;
use des::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use hmac::{Hmac, KeyInit, Mac};
use md5::{Digest, Md5};
use subtle::ConstantTimeEq;

use crate::{Fault, Passwords, Protection, protection};

const URI: &str = "/default";
const CIPHER: &str = "3des";
const MAC_BYTES: usize = 10;
const BLOCK: usize = 8;

pub(crate) fn nonce() -> String {
    let mut bytes = [0; 30];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    BASE64.encode(bytes)
}

fn cipher_directive(levels: &[Protection]) -> String {
    if levels.contains(&Protection::Privacy) {
        format!(",cipher=\"{CIPHER}\"")
    } else {
        String::new()
    }
}

pub(crate) fn challenge(nonce: &str, levels: &[Protection]) -> Vec<u8> {
    let qualities = Vec::from_iter(levels.iter().map(|level| level.quality())).join(",");
    let cipher = cipher_directive(levels);
    format!(
        r#"realm="default",nonce="{nonce}",qop="{qualities}",charset=utf-8{cipher},algorithm=md5-sess"#
    )
    .into()
}

/// The value of one `name=value` or `name="value"`.
fn directive<'a>(text: &'a [u8], name: &str) -> Option<&'a str> {
    let mut is_quoted = false;
    let pairs = str::from_utf8(text).ok()?.split(|character| {
        is_quoted ^= character == '"';
        character == ',' && !is_quoted
    });
    let found = pairs.filter_map(|pair| pair.split_once('=')).find(|(key, _)| key.trim() == name);
    found.map(|(_, value)| value.trim().trim_matches('"'))
}

/// The first of `own` that the other side's challenge or answer allows.
fn common_level(text: &[u8], own: &[Protection]) -> Result<Protection, Fault> {
    let lists = |name, default, item| {
        directive(text, name).unwrap_or(default).split(',').any(|it: &str| it.trim() == item)
    };
    let is_allowed = |level: &Protection| {
        lists("qop", "auth", level.quality())
            && (*level != Protection::Privacy || lists("cipher", "", CIPHER))
    };
    own.iter().copied().find(is_allowed).ok_or_else(Protection::mismatch)
}

/// All that both sides' proofs and keys are made from.
struct Exchange {
    /// The RFC's H(A1).
    session: [u8; 16],
    nonces: String,
    level: Protection,
}

impl Exchange {
    fn new(user: &str, password: &[u8], [nonce, own]: [&str; 2], level: Protection) -> Self {
        let secret = Md5::digest(format!("{user}:default:{}", BASE64.encode(password)));
        let session = Md5::digest([&secret[..], format!(":{nonce}:{own}").as_bytes()].concat());
        Self { session: session.into(), nonces: format!("{nonce}:00000001:{own}"), level }
    }

    fn client_proof(&self) -> String {
        self.proof("AUTHENTICATE")
    }

    fn server_proof(&self) -> Vec<u8> {
        format!("rspauth={}", self.proof("")).into()
    }

    fn proof(&self, method: &str) -> String {
        let hex = |digest: [u8; 16]| format!("{:032x}", u128::from_be_bytes(digest));
        let zeros = match self.level {
            Protection::Authentication => String::new(),
            _ => format!(":{:032}", 0),
        };
        let request = hex(Md5::digest(format!("{method}:{URI}{zeros}")).into());
        let (session, quality) = (hex(self.session), self.level.quality());
        hex(Md5::digest(format!("{session}:{}:{quality}:{request}", self.nonces)).into())
    }

    /// For the side that sends in the first direction and receives in the second.
    fn layer(&self, directions: [&str; 2]) -> Option<protection::Layer> {
        let key = |text: String| Md5::digest([&self.session[..], text.as_bytes()].concat());
        let [sending, receiving] = directions.map(|way| Signer {
            mac: Hmac::new_from_slice(&key(format!(
                "Digest session key to {way} signing key magic constant"
            )))
            .expect("HMAC takes any key"),
            sequence: 0,
        });
        let [out, back] = directions.map(|way| {
            des_key(key(format!("Digest H(A1) to {way} sealing key magic constant")).into())
        });
        let ciphers = (self.level == Protection::Privacy).then(|| {
            let encryptor = cbc::Encryptor::new(&out.0.into(), &out.1.into());
            (encryptor, cbc::Decryptor::new(&back.0.into(), &back.1.into()))
        });
        let layer = || protection::Layer::Digest(Box::new(Layer { sending, receiving, ciphers }));
        (self.level > Protection::Authentication).then(layer)
    }
}

/// The two keys of 3DES, from 14 bytes that are spread seven bits to a byte, and the first vector.
fn des_key(sealing: [u8; 16]) -> ([u8; 16], [u8; BLOCK]) {
    let bits = u128::from_be_bytes(sealing);
    let key = std::array::from_fn(|index| ((bits >> (121 - 7 * index)) as u8) << 1);
    (key, (bits as u64).to_be_bytes())
}

/// How the server shows that it knows the password too.
type Proof = Vec<u8>;

/// A client's answer to a challenge, the proof that it should get back, and its layer after that.
pub(crate) fn answer(
    challenge: &[u8],
    (identifier, password): (&[u8], &[u8]),
    levels: &[Protection],
    client_nonce: &str,
) -> Result<(Vec<u8>, Proof, Option<protection::Layer>), Fault> {
    let nonce = directive(challenge, "nonce").ok_or_else(|| Fault::sasl("there is no nonce"))?;
    let (user, level) = (BASE64.encode(identifier), common_level(challenge, levels)?);
    let exchange = Exchange::new(&user, password, [nonce, client_nonce], level);
    let answer = format!(
        "charset=utf-8,username=\"{user}\",realm=\"default\",nonce=\"{nonce}\",nc=00000001,\
         cnonce=\"{client_nonce}\",digest-uri=\"{URI}\",maxbuf=65536,response={},qop={}{}",
        exchange.client_proof(),
        level.quality(),
        cipher_directive(&[level]),
    );
    let layer = exchange.layer(["client-to-server", "server-to-client"]);
    Ok((answer.into(), exchange.server_proof(), layer))
}

/// Checks a client's answer. Gives the identifier that it proved, the server's own proof, and its layer.
pub(crate) fn verify(
    answer: &[u8],
    nonce: &str,
    levels: &[Protection],
    passwords: &Passwords,
) -> Result<(Vec<u8>, Proof, Option<protection::Layer>), Fault> {
    let [user, client_nonce, response] =
        ["username", "cnonce", "response"].map(|name| directive(answer, name).unwrap_or_default());
    let identifier = BASE64.decode(user).map_err(|_| Fault::invalid_token("it is no token"))?;
    let level = common_level(answer, levels)?;
    let exchange = Exchange::new(user, &passwords(&identifier)?, [nonce, client_nonce], level);
    if !bool::from(exchange.client_proof().as_bytes().ct_eq(response.as_bytes())) {
        return Err(Fault::sasl(
            "DIGEST-MD5: digest response format violation. Mismatched response.",
        ));
    }
    let layer = exchange.layer(["server-to-client", "client-to-server"]);
    Ok((identifier, exchange.server_proof(), layer))
}

/// A token is the message, its padding if it is encrypted, its MAC, the number 1 and its own number.
/// Each direction's tokens are one chain of cipher blocks.
pub(crate) struct Layer {
    sending: Signer,
    receiving: Signer,
    ciphers: Option<(cbc::Encryptor<TdesEde2>, cbc::Decryptor<TdesEde2>)>,
}

struct Signer {
    mac: Hmac<Md5>,
    sequence: u32,
}

impl Signer {
    /// The next message's MAC, and the end of its token.
    fn sign(&mut self, message: &[u8]) -> ([u8; MAC_BYTES], [u8; 6]) {
        let [a, b, c, d] = self.sequence.to_be_bytes();
        self.sequence = self.sequence.wrapping_add(1);
        let mac = self.mac.clone().chain_update([a, b, c, d]).chain_update(message);
        let mac = mac.finalize().into_bytes();
        (std::array::from_fn(|index| mac[index]), [0, 1, a, b, c, d])
    }
}

impl Layer {
    pub(crate) fn wrap(&mut self, message: &[u8]) -> Vec<u8> {
        let (mac, end) = self.sending.sign(message);
        let padding = BLOCK - (message.len() + MAC_BYTES) % BLOCK;
        let padding = &[padding as u8; BLOCK][..if self.ciphers.is_some() { padding } else { 0 }];
        let mut token = [message, padding, &mac, &end].concat();
        if let Some((encryptor, _)) = &mut self.ciphers {
            token
                .as_chunks_mut::<BLOCK>()
                .0
                .iter_mut()
                .for_each(|it| encryptor.encrypt_block(it.into()));
        }
        token
    }

    /// After a `None` the layer is of no further use.
    pub(crate) fn unwrap(&mut self, token: &[u8]) -> Option<Vec<u8>> {
        let (body, given_end) = token.split_last_chunk::<6>()?;
        let mut message = body.to_vec();
        if let Some((_, decryptor)) = &mut self.ciphers {
            let (blocks, []) = message.as_chunks_mut::<BLOCK>() else { return None };
            blocks.iter_mut().for_each(|block| decryptor.decrypt_block(block.into()));
        }
        let given_mac = message.split_off(message.len().checked_sub(MAC_BYTES)?);
        let padding = if self.ciphers.is_some() { *message.last()? } else { 0 };
        let padded = message.split_off(message.len().saturating_sub(padding.into()));
        let (mac, end) = self.receiving.sign(&message);
        let is_sound = bool::from(mac.ct_eq(&given_mac)) & padded.iter().all(|it| *it == padding);
        (is_sound && end == *given_end).then_some(message)
    }
}

/// For fuzzing, which could not get through a handshake: takes `bytes` as a token, and as a message.
#[doc(hidden)]
pub fn unwrap_under_fixed_keys(bytes: &[u8]) {
    for level in [Protection::Integrity, Protection::Privacy] {
        let layer = || match Exchange::new("", b"", ["", ""], level).layer(["", ""]) {
            Some(protection::Layer::Digest(layer)) => layer,
            _ => unreachable!("both levels have a layer"),
        };
        assert_eq!(layer().unwrap(&layer().wrap(bytes)).as_deref(), Some(bytes));
        drop(layer().unwrap(bytes));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Protection::{Authentication, Integrity, Privacy};

    fn unhex(text: &str) -> Vec<u8> {
        let pairs = (0..text.len()).step_by(2);
        pairs.map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap()).collect()
    }

    #[test]
    fn the_answer_is_javas_and_proves_nothing_under_another_nonce_or_password() {
        let identifier = unhex("0a0d0a0908071080d095ffbc31100110fbffffffffffffffff01");
        let password = unhex("cfa19107f480a51c95a8fbf8ac73474565dfa816");
        let (client_nonce, levels) = ("5PCM5+zFoVYaPNgzH24QB+2RkLoIie8zLp3Vj93L", [Authentication]);
        let (answer, proof, _) =
            answer(&challenge("abc", &levels), (&identifier, &password), &levels, client_nonce)
                .unwrap();
        let proved = |nonce, password: Vec<u8>| {
            let verdict = verify(&answer, nonce, &levels, &move |_| Ok(password.clone()));
            verdict.ok().map(|(identifier, proof, _)| (identifier, proof))
        };

        assert_eq!(directive(&answer, "response"), Some("26dddf90f8b4a43a4ab48d756069bd1c"));
        assert_eq!(proved("abc", password.clone()), Some((identifier, proof)));
        assert_eq!(proved("abd", password), None);
        assert_eq!(proved("abc", vec![0; 20]), None);
    }

    fn layers(client: &[Protection], server: &[Protection]) -> Result<[Box<Layer>; 2], Fault> {
        let offer = challenge("abc", &Protection::ALL);
        let (answer, _, own) = answer(&offer, (b"id", b"word"), client, "def")?;
        let (.., theirs) = verify(&answer, "abc", server, &|_| Ok(b"word".to_vec()))?;
        Ok([own, theirs].map(|layer| match layer {
            Some(protection::Layer::Digest(layer)) => layer,
            _ => panic!("there is no layer"),
        }))
    }

    #[test]
    fn a_client_that_chooses_less_than_was_offered_is_refused() {
        for weaker in [Authentication, Integrity] {
            assert_eq!(layers(&[weaker], &[Privacy]).err(), Some(Protection::mismatch()));
        }
    }

    #[test]
    fn a_message_arrives_once_in_order_and_with_no_bit_changed() {
        for level in [Integrity, Privacy] {
            let fresh = || layers(&[level], &[level]).unwrap();
            let [mut client, mut server] = fresh();
            let tokens = Vec::from_iter((1..20).map(|length| client.wrap(&vec![b'x'; length])));
            for (length, token) in (1..).zip(&tokens) {
                assert_eq!(server.unwrap(token), Some(vec![b'x'; length]));
            }
            assert_eq!(tokens[18].starts_with(b"xxxx"), level == Integrity);
            assert_eq!(server.unwrap(&tokens[18]), None, "repeated");
            assert_eq!(fresh()[1].unwrap(&tokens[1]), None, "early");
            assert_eq!(fresh()[0].unwrap(&tokens[0]), None, "sent back");
            for bit in 0..8 * tokens[0].len() {
                let mut altered = tokens[0].clone();
                altered[bit / 8] ^= 1 << (bit % 8);
                assert_eq!(fresh()[1].unwrap(&altered), None, "bit {bit}");
            }
        }
    }
}
