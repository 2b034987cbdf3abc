//! Passwords and key stores, as Hadoop's settings name them.

use niddy_config::Properties;
use niddy_security::KeyStore;

const PROVIDERS: &str = "hadoop.security.credential.provider.path";

/// The text of a small file, trimmed.
pub(super) fn read_file(path: &str) -> Result<String, String> {
    let text = std::fs::read_to_string(path).map_err(|why| format!("cannot read {path}: {why}"))?;
    Ok(text.trim_start_matches('\u{feff}').trim().to_owned())
}

/// The value of `key`, or what is in the file that `key.file` names.
pub(super) fn password(keys: &Properties, key: &str) -> Option<String> {
    let in_file = keys.parsed(&format!("{key}.file"), read_file);
    keys.trimmed(key).or(in_file)
}

/// What to add to an error about a password that is not set.
pub(super) fn provider_hint(keys: &Properties) -> String {
    let hint = |_| {
        format!("; niddy reads no credential provider ({PROVIDERS}), so set the password itself")
    };
    keys.trimmed(PROVIDERS).map(hint).unwrap_or_default()
}

/// The store under `prefix.location`, or else under `prefix` itself, if one is named.
pub(super) fn key_store(keys: &Properties, prefix: &str) -> Option<KeyStore> {
    let [password, key_password] =
        ["password", "keypassword"].map(|it| password(keys, &format!("{prefix}.{it}")));
    let hint = if password.is_none() { provider_hint(keys) } else { String::new() };
    let read = |path: &str| {
        KeyStore::read(path, password.as_deref(), key_password.as_deref())
            .map_err(|why| why + &hint)
    };
    keys.parsed(&format!("{prefix}.location"), read).or_else(|| keys.parsed(prefix, read))
}
