//! The C interface of RFC 2744, with `gss_acquire_cred_from`, which MIT's and Heimdal's libraries add.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use crate::Error;

const FILES: [&str; 3] = ["libgssapi_krb5.so.2", "libgssapi.so.3", "libgssapi_krb5.dylib"];
/// The bits of a major status that say that a call has failed.
const ERRORS: u32 = 0xFFFF_0000;
pub(crate) const CONTINUE_NEEDED: u32 = 1;

/// A name, credentials or a context, which only the library looks into.
pub(crate) type Handle = *mut c_void;

#[repr(C)]
pub(crate) struct Buffer {
    length: usize,
    value: *const u8,
}

#[repr(C)]
pub(crate) struct Oid {
    length: u32,
    elements: *const u8,
}

#[repr(C)]
pub(crate) struct StoreEntry {
    pub(crate) key: *const c_char,
    pub(crate) value: *const c_char,
}

#[repr(C)]
pub(crate) struct Store {
    pub(crate) count: u32,
    pub(crate) entries: *const StoreEntry,
}

// SAFETY: every `Oid` points to a constant.
unsafe impl Sync for Oid {}

impl Oid {
    const fn new(bytes: &'static [u8]) -> Self {
        Self { length: bytes.len() as u32, elements: bytes.as_ptr() }
    }
}

pub(crate) static KERBEROS: Oid = Oid::new(b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02");
pub(crate) static SPNEGO: Oid = Oid::new(b"\x2b\x06\x01\x05\x05\x02");
pub(crate) static PRINCIPAL_NAME: Oid = Oid::new(b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01");
pub(crate) static SERVICE_NAME: Oid = Oid::new(b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x01\x04");

/// Declares the functions, each without its first parameter, the minor status.
macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        pub(crate) struct Library {
            $(pub(crate) $name: unsafe extern "C" fn(*mut u32, $($parameter),*) -> u32,)*
            _file: libloading::Library,
        }

        impl Library {
            fn open(name: &str) -> Result<Self, libloading::Error> {
                // SAFETY: a GSSAPI library may be opened at any time, and gives these functions
                // these types. It stays open for as long as they are kept.
                unsafe {
                    let file = libloading::Library::new(name)?;
                    Ok(Self { $($name: *file.get(stringify!($name))?,)* _file: file })
                }
            }
        }
    };
}

functions! {
    gss_import_name(*const Buffer, *const Oid, *mut Handle);
    gss_display_name(Handle, *mut Buffer, *mut *const Oid);
    gss_canonicalize_name(Handle, *const Oid, *mut Handle);
    gss_release_name(*mut Handle);
    gss_acquire_cred_from(
        Handle, u32, Handle, c_int, *const Store, *mut Handle, *mut Handle, *mut u32
    );
    gss_release_cred(*mut Handle);
    gss_init_sec_context(
        Handle, *mut Handle, Handle, *const Oid, u32, u32, Handle, *const Buffer,
        *mut *const Oid, *mut Buffer, *mut u32, *mut u32
    );
    gss_accept_sec_context(
        *mut Handle, Handle, *const Buffer, Handle, *mut Handle,
        *mut *const Oid, *mut Buffer, *mut u32, *mut u32, *mut Handle
    );
    gss_delete_sec_context(*mut Handle, *mut Buffer);
    gss_wrap(Handle, c_int, u32, *const Buffer, *mut c_int, *mut Buffer);
    gss_unwrap(Handle, *const Buffer, *mut Buffer, *mut c_int, *mut u32);
    gss_display_status(u32, c_int, *const Oid, *mut u32, *mut Buffer);
    gss_release_buffer(*mut Buffer);
}

pub(crate) fn library() -> Result<&'static Library, Error> {
    static LIBRARY: LazyLock<Option<Library>> =
        LazyLock::new(|| FILES.iter().find_map(|name| Library::open(name).ok()));
    LIBRARY.as_ref().ok_or_else(|| {
        let file = FILES[0];
        Error(format!("there is no Kerberos library: install {file} (libgssapi-krb5-2, krb5-libs)"))
    })
}

impl Library {
    /// Makes a call, which is given the place for its minor status. Gives the major one.
    pub(crate) fn check(&'static self, call: impl FnOnce(*mut u32) -> u32) -> Result<u32, Error> {
        let mut minor = 0;
        let major = call(&raw mut minor);
        if major & ERRORS == 0 {
            return Ok(major);
        }
        // The minor status is Kerberos's own, and says more.
        let (status, kind) = if minor == 0 { (major, 1) } else { (minor, 2) };
        let mut text = Output::new(self);
        // SAFETY: every pointer is to a live value, or null where the RFC allows that.
        unsafe { (self.gss_display_status)(&mut 0, status, kind, null(), &mut 0, text.place()) };
        Err(Error(String::from_utf8_lossy(&text.to_vec()).into_owned()))
    }
}

impl Buffer {
    /// For the length of one call.
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self { length: bytes.len(), value: bytes.as_ptr() }
    }
}

/// A buffer that the library fills.
pub(crate) struct Output(&'static Library, Buffer);

impl Output {
    pub(crate) fn new(library: &'static Library) -> Self {
        Self(library, Buffer { length: 0, value: null() })
    }

    pub(crate) fn place(&mut self) -> *mut Buffer {
        &raw mut self.1
    }

    pub(crate) fn to_vec(&self) -> Vec<u8> {
        if self.1.value.is_null() {
            return Vec::new();
        }
        // SAFETY: the library has put so many bytes there, and they stay until this is dropped.
        unsafe { std::slice::from_raw_parts(self.1.value, self.1.length) }.to_vec()
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        // SAFETY: it is empty, or the library has allocated it.
        unsafe { (self.0.gss_release_buffer)(&mut 0, self.place()) };
    }
}

/// The default realm of `krb5.conf`.
pub fn default_realm() -> Result<String, Error> {
    let (library, bare) = (library()?, Name::new("anyone", &PRINCIPAL_NAME)?);
    let mut full = Name::none(library);
    // SAFETY: every pointer is to a live value.
    library.check(|it| unsafe {
        (library.gss_canonicalize_name)(it, bare.1, &KERBEROS, &mut full.1)
    })?;
    Ok(full.text()?.trim_start_matches("anyone@").to_owned())
}

/// A principal in the library's own form, or none.
pub(crate) struct Name(&'static Library, pub(crate) Handle);

impl Name {
    pub(crate) fn none(library: &'static Library) -> Self {
        Self(library, null_mut())
    }

    pub(crate) fn new(text: &str, kind: &'static Oid) -> Result<Self, Error> {
        let (mut name, text) = (Self::none(library()?), Buffer::of(text.as_bytes()));
        let library = name.0;
        // SAFETY: every pointer is to a live value.
        library.check(|it| unsafe { (library.gss_import_name)(it, &text, kind, &mut name.1) })?;
        Ok(name)
    }

    pub(crate) fn text(&self) -> Result<String, Error> {
        let (Self(library, name), mut text) = (self, Output::new(self.0));
        // SAFETY: the name is the library's own or null, which it refuses.
        let display =
            |it| unsafe { (library.gss_display_name)(it, *name, text.place(), null_mut()) };
        library.check(display)?;
        String::from_utf8(text.to_vec()).map_err(|_| Error("a principal is not UTF-8".to_owned()))
    }
}

impl Drop for Name {
    fn drop(&mut self) {
        if !self.1.is_null() {
            // SAFETY: the name is the library's own, and is not used again.
            unsafe { (self.0.gss_release_name)(&mut 0, &mut self.1) };
        }
    }
}
