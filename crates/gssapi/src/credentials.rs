//! Who this side is: a keytab, or the ticket of whoever runs the program.

use std::ffi::CString;
use std::hash::{BuildHasher, RandomState};
use std::ptr::{null, null_mut};

use parking_lot::Mutex;

use crate::Error;
use crate::library::{Handle, Library, Name, PRINCIPAL_NAME, Store, StoreEntry, library};

const INITIATE: i32 = 1;
const ACCEPT: i32 = 2;
const FOR_EVER: u32 = u32::MAX;

static OF_PROCESS: Mutex<Option<Login>> = Mutex::new(None);

/// A principal, and the keytab with its keys. The file is read whenever they are needed, so it may
/// be replaced at any time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Login {
    /// In full. For [`Credentials::to_accept`] it may be `*`: any that the keytab has.
    pub principal: String,
    /// The file's path.
    pub keytab: String,
}

impl Login {
    /// Makes this the login of [`Credentials::of_process`].
    pub fn use_for_process(self) {
        *OF_PROCESS.lock() = Some(self);
    }
}

/// What one handshake is made with.
pub struct Credentials {
    pub(crate) library: &'static Library,
    pub(crate) handle: Handle,
}

impl Credentials {
    /// To take callers' tickets.
    pub fn to_accept(login: &Login) -> Result<Self, Error> {
        let principal = Some(&*login.principal).filter(|name| *name != "*");
        Self::acquire(principal, ACCEPT, &[("keytab", &login.keytab)])
    }

    /// To call others. The library gets a ticket when there is none or half its life has passed, so
    /// this may wait for the KDC. Tickets are kept in memory.
    pub fn to_initiate(login: &Login) -> Result<Self, Error> {
        static HASHER: std::sync::LazyLock<RandomState> =
            std::sync::LazyLock::new(RandomState::new);
        // Two logins into one cache at once would each empty it for the other.
        static LOGGING_IN: Mutex<()> = Mutex::new(());
        let cache = format!("MEMORY:niddy-{:x}", HASHER.hash_one(&login.principal));
        let _guard = LOGGING_IN.lock();
        let store = [("client_keytab", &*login.keytab), ("ccache", &cache)];
        Self::acquire(Some(&login.principal), INITIATE, &store)
    }

    /// To call others under the [process's login](Login::use_for_process), or else with the ticket
    /// that `kinit` left.
    pub fn of_process() -> Result<Self, Error> {
        let login = OF_PROCESS.lock().clone();
        login.map_or_else(|| Self::acquire(None, INITIATE, &[]), |it| Self::to_initiate(&it))
    }

    fn acquire(principal: Option<&str>, usage: i32, store: &[(&str, &str)]) -> Result<Self, Error> {
        let library = library()?;
        let name =
            principal.map_or(Ok(Name::none(library)), |it| Name::new(it, &PRINCIPAL_NAME))?;
        let text = |it: &str| CString::new(it).map_err(|why| Error(why.to_string()));
        let texts = store.iter().map(|(key, value)| Ok((text(key)?, text(value)?)));
        let texts = texts.collect::<Result<Vec<_>, Error>>()?;
        let entry =
            |it: &(CString, CString)| StoreEntry { key: it.0.as_ptr(), value: it.1.as_ptr() };
        let entries = Vec::from_iter(texts.iter().map(entry));
        let store = Store { count: entries.len() as u32, entries: entries.as_ptr() };
        let store = if entries.is_empty() { null() } else { &raw const store };
        let (mut own, mut life) = (Self { library, handle: null_mut() }, 0);
        // SAFETY: every pointer is to a value that outlives the call, or null where that is allowed.
        // Asking for the life has the library get its ticket now, and not at the first use.
        library.check(|minor| unsafe {
            let (acquire, handle) = (library.gss_acquire_cred_from, &raw mut own.handle);
            acquire(
                minor,
                name.1,
                FOR_EVER,
                null_mut(),
                usage,
                store,
                handle,
                null_mut(),
                &mut life,
            )
        })?;
        Ok(own)
    }
}

impl Drop for Credentials {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: they are the library's own, and are not used again.
            unsafe { (self.library.gss_release_cred)(&mut 0, &mut self.handle) };
        }
    }
}

// SAFETY: the library ties them to no thread. They are not `Sync`, so one thread has them at a time.
unsafe impl Send for Credentials {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_keytab_that_is_not_there_is_an_error_whether_or_not_the_library_is() {
        let login = Login { principal: "rm/a@A.TEST".into(), keytab: "/no/such.keytab".into() };
        let Error(why) = Credentials::to_accept(&login).err().unwrap();
        assert!(why.contains("/no/such.keytab") || why.contains("no Kerberos library"), "{why}");
    }
}
