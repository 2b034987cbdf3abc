//! Users' groups from a directory: Hadoop's `LdapGroupsMapping`.

use std::sync::Arc;
use std::time::Duration;

use ldap3::{LdapConn, LdapConnSettings, Scope, SearchEntry, ldap_escape};
use rustls::ClientConfig;

/// How a directory is searched. It has no `Debug`, since it holds a password.
#[derive(Clone)]
pub struct LdapGroups {
    /// Servers, which are tried in turn.
    pub urls: Vec<String>,
    /// For those whose scheme is `ldaps`.
    pub tls: Option<Arc<ClientConfig>>,
    /// The name and password to bind with.
    pub bind: Option<(String, String)>,
    /// For connecting, and for each search.
    pub timeout: Duration,
    /// Where users are.
    pub user_base: String,
    /// Finds the user whose name is put for `{0}`.
    pub user_filter: String,
    /// Where groups are.
    pub group_base: String,
    /// Says what is a group.
    pub group_filter: String,
    /// A group's attribute that lists its members.
    pub member: String,
    /// The one that names it.
    pub group_name: String,
    /// A user's attribute that lists their groups, if one does.
    pub member_of: Option<String>,
    /// The attributes with a user's POSIX id and a group's, if the groups are POSIX's.
    pub posix: Option<[String; 2]>,
    /// How many levels of groups within groups count.
    pub levels: u32,
}

impl LdapGroups {
    /// A user's groups, or `None` if there is no such user. It blocks.
    pub fn of(&self, user: &str) -> Result<Option<Vec<String>>, String> {
        let mut failures = Vec::new();
        for url in &self.urls {
            match self.connect(url).and_then(|mut directory| self.look_up(&mut directory, user)) {
                Ok(groups) => return Ok(groups),
                Err(why) => failures.push(format!("{url}: {why}")),
            }
        }
        Err(failures.join("; "))
    }

    fn connect(&self, url: &str) -> ldap3::result::Result<LdapConn> {
        let settings = LdapConnSettings::new().set_conn_timeout(self.timeout);
        let settings = self.tls.iter().cloned().fold(settings, LdapConnSettings::set_config);
        let mut directory = LdapConn::with_settings(settings, url)?;
        if let Some((name, password)) = &self.bind {
            directory.with_timeout(self.timeout).simple_bind(name, password)?.success()?;
        }
        Ok(directory)
    }

    fn look_up(
        &self,
        directory: &mut LdapConn,
        user: &str,
    ) -> ldap3::result::Result<Option<Vec<String>>> {
        let wanted = self.posix.iter().flatten().chain(&self.member_of).chain([&self.group_name]);
        let wanted = Vec::from_iter(wanted);
        let mut search = |base: &str, filter: &str| {
            let found = directory.with_timeout(self.timeout).search(
                base,
                Scope::Subtree,
                filter,
                &wanted,
            )?;
            Ok::<_, ldap3::LdapError>(Vec::from_iter(
                found.success()?.0.into_iter().map(SearchEntry::construct),
            ))
        };
        let users = search(&self.user_base, &self.user_filter.replace("{0}", &ldap_escape(user)))?;
        let Some(user) = users.first() else { return Ok(None) };
        let listed = self.member_of.as_ref().map_or(&[][..], |it| values(user, it));
        let mut names = Vec::from_iter(listed.iter().filter_map(|it| self.name_in(it)));
        let has = |attribute: &str, value: &String| format!("({attribute}={})", ldap_escape(value));
        let mut tests = match &self.posix {
            _ if !names.is_empty() && self.levels == 0 => String::new(),
            Some([id, group]) => {
                let own = values(user, group).iter().map(|it| has(group, it));
                own.chain(values(user, id).iter().map(|it| has(&self.member, it))).collect()
            }
            None => has(&self.member, &user.dn),
        };
        for _ in 0..=if self.posix.is_some() { 0 } else { self.levels } {
            if tests.is_empty() {
                break;
            }
            let groups = search(&self.group_base, &format!("(&{}(|{tests}))", self.group_filter))?;
            names.extend(
                groups.iter().filter_map(|it| values(it, &self.group_name).first().cloned()),
            );
            tests = groups.iter().map(|group| has(&self.member, &group.dn)).collect();
        }
        let mut seen = std::collections::HashSet::new();
        names.retain(|name| seen.insert(name.clone()));
        Ok(Some(names))
    }

    /// The group's name in `cn=NAME,ou=...`, where a backslash escapes a character or two hex digits.
    fn name_in(&self, distinguished_name: &str) -> Option<String> {
        let (attribute, rest) = distinguished_name.split_once('=')?;
        let (mut rest, mut name) = (rest.as_bytes(), Vec::new());
        while let Some(&byte) = rest.split_off_first().filter(|it| !b",+".contains(it)) {
            let hex =
                rest.get(..2).and_then(|it| u8::from_str_radix(str::from_utf8(it).ok()?, 16).ok());
            name.push(match (byte, hex) {
                (b'\\', Some(escaped)) => rest.split_off(..2).map(|_| escaped)?,
                (b'\\', None) => *rest.split_off_first()?,
                _ => byte,
            });
        }
        attribute
            .trim()
            .eq_ignore_ascii_case(&self.group_name)
            .then(|| String::from_utf8(name).ok())?
    }
}

fn values<'a>(entry: &'a SearchEntry, attribute: &str) -> &'a [String] {
    let found = entry.attrs.iter().find(|(name, _)| name.eq_ignore_ascii_case(attribute));
    found.map_or(&[], |(_, values)| values)
}
