//! Users' groups and hosts' racks, which are looked up and then kept for a while.

use std::time::Duration;

use niddy_service::User;

use super::{Site, groups, racks};

impl Site {
    /// Forgets the groups and racks that were looked up.
    pub(crate) fn forget_lookups(&self) {
        self.groups.clear();
        self.racks.clear();
    }

    /// A user whose groups are fixed, or were looked up lately.
    pub(crate) fn known_user(&self, name: &str) -> Option<User> {
        let fixed = self.current.read().config.settings().groups(name).map(<[String]>::to_vec);
        let groups = fixed.or_else(|| self.groups.get(name))?;
        Some(User { name: name.to_owned(), groups, ..User::default() })
    }

    /// A user, with the groups that LDAP or the operating system gives. It may block.
    pub(crate) fn user(&self, name: &str) -> User {
        self.known_user(name).unwrap_or_else(|| {
            let found = match &self.options().security.ldap {
                None => groups::groups_of(name),
                Some(ldap) => ldap.of(name).unwrap_or_else(|why| {
                    tracing::error!(user = name, why, "Cannot look up a user's groups");
                    None
                }),
            };
            let kept = self.options().groups_kept[usize::from(found.is_none())];
            let groups = found.unwrap_or_default();
            self.groups.put(name, groups.clone(), kept);
            User { name: name.to_owned(), groups, ..User::default() }
        })
    }

    /// The rack of a host, if that takes no lookup.
    pub(crate) fn known_rack(&self, host: &str) -> Option<String> {
        let is_flat = self.current.read().options.racks.is_flat();
        if is_flat { Some(racks::DEFAULT.to_owned()) } else { self.racks.get(host) }
    }

    /// The rack of a host. It may block.
    pub(crate) fn rack(&self, host: &str) -> String {
        match self.options().racks.look_up(host) {
            Ok(rack) => {
                self.racks.put(host, rack.clone(), Duration::from_secs(24 * 3600));
                rack
            }
            Err(why) => {
                tracing::warn!(host, why, "Cannot find a node's rack, so it is in the default one");
                racks::DEFAULT.to_owned()
            }
        }
    }
}
