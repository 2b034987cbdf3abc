//! Where users' groups come from: the operating system, or LDAP.

use std::time::Duration;

use niddy_config::Properties;
use niddy_security::{KeyStore, LdapGroups, client_config};
use nix::unistd;

use super::options::positive;
use super::secrets;

const MAPPING: &str = "hadoop.security.group.mapping";
const LDAP: &str = "hadoop.security.group.mapping.ldap.";
const OF_SYSTEM: [&str; 3] = [
    "JniBasedUnixGroupsMappingWithFallback",
    "JniBasedUnixGroupsMapping",
    "ShellBasedUnixGroupsMapping",
];

/// The directory, unless groups are the operating system's.
pub(super) fn read(keys: &Properties) -> Option<LdapGroups> {
    let class = keys.trimmed(MAPPING)?;
    match class.strip_prefix("org.apache.hadoop.security.") {
        Some("LdapGroupsMapping") => return Some(ldap(keys)),
        Some(name) if OF_SYSTEM.contains(&name) => {}
        _ => keys.warn_of(
            MAPPING,
            "niddy has groups from the operating system or LDAP alone, and takes the system's",
        ),
    }
    None
}

fn ldap(keys: &Properties) -> LdapGroups {
    let key = |name: &str| format!("{LDAP}{name}");
    let text = |name, default: &str| keys.trimmed(&key(name)).unwrap_or(default.to_owned());
    let mut urls = keys.list(&key("url")).unwrap_or_default();
    if urls.is_empty()
        || !urls.iter().all(|url| url.starts_with("ldap://") || url.starts_with("ldaps://"))
    {
        keys.refuse(MAPPING, &format!("it needs ldap:// or ldaps:// addresses in {}", key("url")));
    }
    if keys.is_on(&key("ssl")) {
        urls.iter_mut().for_each(|url| *url = url.replacen("ldap://", "ldaps://", 1));
    }
    let tls = urls.iter().any(|url| url.starts_with("ldaps://")).then(|| {
        let [trusted, own] =
            ["ssl.truststore", "ssl.keystore"].map(|it| secrets::key_store(keys, &key(it)));
        let config = client_config(&trusted.unwrap_or_else(KeyStore::of_system), own.as_ref());
        config.map_err(|why| keys.refuse(&key("ssl.keystore"), &why)).ok()
    });
    let bind = keys.trimmed(&key("bind.user")).map(|name| {
        let password = secrets::password(keys, &key("bind.password"));
        if password.is_none() {
            keys.refuse(
                &key("bind.user"),
                &format!("it has no password{}", secrets::provider_hint(keys)),
            );
        }
        (name, password.unwrap_or_default())
    });
    for name in ["bind.users", "group.search.filter.pattern", "ctx.factory.class"] {
        if keys.trimmed(&key(name)).is_some() {
            keys.refuse(&key(name), "niddy does not support it");
        }
    }
    let user_filter = text("search.filter.user", "(&(objectClass=user)(sAMAccountName={0}))");
    let (group_filter, base) =
        (text("search.filter.group", "(objectClass=group)"), text("base", ""));
    let is_posix = user_filter.contains("posixAccount") && group_filter.contains("posixGroup");
    let posix =
        [text("posix.attr.uid.name", "uidNumber"), text("posix.attr.gid.name", "gidNumber")];
    LdapGroups {
        urls,
        tls: tls.flatten(),
        bind,
        timeout: Duration::from_millis(positive(keys, &key("directory.search.timeout"), 10_000)),
        user_base: text("userbase", &base),
        user_filter,
        group_base: text("groupbase", &base),
        group_filter,
        member: text("search.attr.member", "member"),
        group_name: text("search.attr.group.name", "cn"),
        member_of: keys.trimmed(&key("search.attr.memberof")),
        posix: is_posix.then_some(posix),
        levels: keys.long(&key("search.group.hierarchy.levels")).unwrap_or(0).clamp(0, 100) as u32,
    }
}

/// A user's groups, as the operating system knows them, with the primary one first. It may block.
pub(super) fn groups_of(name: &str) -> Option<Vec<String>> {
    let user = unistd::User::from_name(name).ok()??;
    #[cfg(not(target_vendor = "apple"))]
    let ids = unistd::getgrouplist(&std::ffi::CString::new(name).ok()?, user.gid).ok()?;
    // nix has no `getgrouplist` there.
    #[cfg(target_vendor = "apple")]
    let ids = {
        let others = uzers::get_user_groups(name, user.gid.as_raw())?;
        let others = others.into_iter().map(|it| unistd::Gid::from_raw(it.gid()));
        [user.gid].into_iter().chain(others.filter(|id| *id != user.gid))
    };
    Some(group_names(ids))
}

/// As in Hadoop's `JniBasedUnixGroupsMapping`, an id that has no name is left out.
fn group_names(ids: impl IntoIterator<Item = unistd::Gid>) -> Vec<String> {
    ids.into_iter().filter_map(|id| Some(unistd::Group::from_gid(id).ok()??.name)).collect()
}

#[cfg(test)]
mod tests {
    use super::{group_names, groups_of, unistd};

    #[test]
    fn a_group_id_with_no_name_costs_no_other_group() {
        let names = group_names([3_999_999_999, 0].map(unistd::Gid::from_raw));
        assert_eq!(names, groups_of("root").unwrap()[..1]);
    }

    #[test]
    fn a_user_has_the_groups_that_id_gives_with_the_primary_one_first() {
        for user in ["root", "daemon"] {
            let output = std::process::Command::new("id").args(["-Gn", user]).output().unwrap();
            let listed = String::from_utf8(output.stdout).unwrap();
            assert_eq!(groups_of(user).unwrap(), Vec::from_iter(listed.split_whitespace()));
        }
        assert_eq!(["no such user", "a\0b"].map(groups_of), [None, None]);
    }
}
