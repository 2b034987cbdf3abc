//! ACLs, as Hadoop's settings write them and as its fencing changes them.

use base64::Engine;
use sha1::{Digest, Sha1};
use zookeeper_client::AuthId;
pub use zookeeper_client::{Acl, Permission};

const LETTERS: [(char, Permission); 5] = [
    ('r', Permission::READ),
    ('w', Permission::WRITE),
    ('c', Permission::CREATE),
    ('d', Permission::DELETE),
    ('a', Permission::ADMIN),
];

/// Reads a list such as `sasl:rm:rwcda,world:anyone:r`. An error quotes nothing, since an id may be
/// a password's hash.
pub fn parse_acls(text: &str) -> Result<Vec<Acl>, String> {
    let parse = |entry: &str| {
        let (scheme, rest) = entry.split_once(':')?;
        let (id, letters) = rest.rsplit_once(':')?;
        let permission = letters.chars().try_fold(Permission::NONE, |all, letter| {
            Some(all | LETTERS.iter().find(|(known, _)| *known == letter)?.1)
        })?;
        Some(Acl::new(permission, AuthId::new(scheme, id)))
    };
    let entries = text.split(',').map(str::trim).filter(|entry| !entry.is_empty());
    let acls = entries.map(parse).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty());
    acls.ok_or_else(|| {
        "expected SCHEME:ID:LETTERS between commas, with letters of rwcda".to_owned()
    })
}

/// `usual`, except that only whoever knows `USER:PASSWORD` may create and delete children.
pub(crate) fn exclusive(usual: &[Acl], user: &str, password: &str) -> Vec<Acl> {
    let kept = Permission::READ | Permission::WRITE | Permission::ADMIN;
    let others = usual.iter().map(|acl| Acl::new(acl.permission() & kept, acl.auth_id().clone()));
    let hash = Sha1::digest(format!("{user}:{password}"));
    // ZooKeeper ends the name at its first colon, although it hashes all of it.
    let name = user.split(':').next().unwrap_or_default();
    let id = format!("{name}:{}", base64::engine::general_purpose::STANDARD.encode(hash));
    let own = Acl::new(Permission::CREATE | Permission::DELETE, AuthId::new("digest", &id));
    others.chain([own]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_may_hold_colons_and_a_wrong_letter_is_refused() {
        let acls = parse_acls(" digest:ann:aGFzaA==:rwa,\n world:anyone:r, ").unwrap();
        let parts = Vec::from_iter(acls.iter().map(|it| (it.scheme(), it.id(), it.permission())));
        let rwa = Permission::READ | Permission::WRITE | Permission::ADMIN;
        assert_eq!(parts, [("digest", "ann:aGFzaA==", rwa), ("world", "anyone", Permission::READ)]);
        assert!(["", "world:anyone", "world:anyone:rx"].iter().all(|it| parse_acls(it).is_err()));
    }

    #[test]
    fn the_digest_is_that_of_zookeepers_manual() {
        let acls = exclusive(&parse_acls("world:anyone:rwcda").unwrap(), "super", "test");
        assert_eq!(
            acls,
            parse_acls("world:anyone:rwa,digest:super:D/InIHSb7yEEbrWz8b9l71RjZJU=:cd").unwrap()
        );
    }
}
