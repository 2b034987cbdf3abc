//! `auth_to_local` rules, then a zero byte and a principal; and the same bytes as a cookie.

#![no_main]

use niddy_security::{NameRules, cookie};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (rules, principal) = text.split_once('\0').unwrap_or((text, "ann/host@A.TEST"));
    if let Ok(Ok(name)) =
        NameRules::parse(rules, "A.TEST", false).map(|it| it.short_name(principal))
    {
        assert!(!name.contains(['/', '@']), "{name} is no user's name");
    }
    assert!(cookie::verify(text, 0, b"known to no input").is_err());
    if let Some(signed) = cookie::sign(rules, principal, 1, b"key").filter(|_| !rules.is_empty()) {
        assert_eq!(
            cookie::verify(&signed, 0, b"key"),
            Ok((rules.to_owned(), principal.to_owned()))
        );
    }
});
