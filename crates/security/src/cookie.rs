//! Hadoop's `hadoop.auth` cookie, which its other servers take too if they have the same secret.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// The cookie's name.
pub const NAME: &str = "hadoop.auth";

fn mac(text: &str, secret: &[u8]) -> Hmac<Sha256> {
    Hmac::<Sha256>::new_from_slice(secret).expect("HMAC takes any key").chain_update(text)
}

/// The value for a user who has signed in, unless a name has a character that would change its meaning.
pub fn sign(user: &str, principal: &str, expires_at: u64, secret: &[u8]) -> Option<String> {
    let is_plain =
        |name: &str| name.bytes().all(|it| it.is_ascii_graphic() && !b"&\";,\\".contains(&it));
    let text = format!("u={user}&p={principal}&t=kerberos-dt&e={expires_at}");
    let signature = BASE64.encode(mac(&text, secret).finalize().into_bytes());
    (is_plain(user) && is_plain(principal)).then(|| format!("{text}&s={signature}"))
}

/// The user and the principal of a value that is genuine and has not expired.
pub fn verify(value: &str, now: u64, secret: &[u8]) -> Result<(String, String), &'static str> {
    let (text, signature) =
        value.trim_matches('"').rsplit_once("&s=").ok_or("Invalid signed text")?;
    let signature = BASE64.decode(signature).unwrap_or_default();
    mac(text, secret).verify_slice(&signature).map_err(|_| "Invalid signature")?;
    let field = |name| text.split('&').find_map(|pair| pair.strip_prefix(name)).unwrap_or_default();
    // A server that believes any name may have the same secret.
    if !["kerberos", "kerberos-dt"].contains(&field("t=")) || field("u=").is_empty() {
        return Err("Invalid AuthenticationToken type");
    }
    let is_valid = |at: &str| at == "-1" || at.parse().is_ok_and(|at: u64| now <= at);
    match is_valid(field("e=")) && (field("i=").is_empty() || is_valid(field("i="))) {
        true => Ok((field("u=").to_owned(), field("p=").to_owned())),
        false => Err("AuthenticationToken expired"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_cookie_from_kerberos_that_is_unchanged_and_in_time_is_taken() {
        let value = sign("ann", "ann@A.TEST", 2000, b"secret\n").unwrap();
        // From `openssl mac -digest sha256 HMAC`.
        assert_eq!(
            value,
            "u=ann&p=ann@A.TEST&t=kerberos-dt&e=2000&s=H8OJIf4QTRF8gWaIPiS3CBgoM8nQBY9jJuQXDHzPqRw="
        );
        let names = ("ann".to_owned(), "ann@A.TEST".to_owned());
        assert_eq!(verify(&format!("\"{value}\""), 2000, b"secret\n"), Ok(names));
        assert_eq!(verify(&value, 2001, b"secret\n"), Err("AuthenticationToken expired"));
        assert_eq!(verify(&value, 0, b"secret"), Err("Invalid signature"));
        assert_eq!(
            verify(&value.replace("u=ann", "u=bo"), 0, b"secret\n"),
            Err("Invalid signature")
        );

        let text = "u=ann&p=ann&t=simple&e=2000";
        let simple = format!("{text}&s={}", BASE64.encode(mac(text, b"k").finalize().into_bytes()));
        assert_eq!(verify(&simple, 0, b"k"), Err("Invalid AuthenticationToken type"));
        assert_eq!(sign("ann&u=root", "ann@A.TEST", 0, b"k"), None);
    }
}
