//! One side of a handshake, and the protection of the messages that follow it.

use std::ptr::null_mut;

use crate::library::{
    Buffer, CONTINUE_NEEDED, Handle, KERBEROS, Library, Name, Oid, Output, PRINCIPAL_NAME,
    SERVICE_NAME, SPNEGO,
};
use crate::{Credentials, Error};

/// Mutual authentication, detection of replays and of reordering, privacy and integrity.
const WANTED: u32 = 2 | 4 | 8 | 16 | 32;
const MUTUAL: u32 = 2;
const ANONYMOUS: u32 = 64;

/// Who is called.
#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    /// Such as `nn/host@REALM`.
    Principal(&'a str),
    /// Such as `HTTP@host`, whose realm Kerberos works out.
    Service(&'a str),
}

/// The form of a handshake's tokens.
#[derive(Clone, Copy, Debug)]
pub enum Mechanism {
    /// Kerberos's own, for SASL.
    Kerberos,
    /// For HTTP.
    Spnego,
}

/// A security context.
pub struct Context {
    library: &'static Library,
    handle: Handle,
    /// Until the handshake is over.
    credentials: Option<Credentials>,
    /// Who is called, on the side that calls.
    target: Option<(Name, &'static Oid)>,
    peer: Option<String>,
}

impl Context {
    /// The side that calls.
    pub fn initiator(own: Credentials, target: Target, form: Mechanism) -> Result<Self, Error> {
        let name = match target {
            Target::Principal(name) => Name::new(name, &PRINCIPAL_NAME),
            Target::Service(name) => Name::new(name, &SERVICE_NAME),
        }?;
        let form = match form {
            Mechanism::Kerberos => &KERBEROS,
            Mechanism::Spnego => &SPNEGO,
        };
        let mut context = Self::acceptor(own);
        context.target = Some((name, form));
        Ok(context)
    }

    /// The side that is called. It takes either mechanism.
    pub fn acceptor(own: Credentials) -> Self {
        let (library, handle) = (own.library, null_mut());
        Self { library, handle, credentials: Some(own), target: None, peer: None }
    }

    /// Takes the other side's token, and gives the next one to send, which may be empty. A caller
    /// begins with no token, and may then wait for the KDC.
    pub fn step(&mut self, token: &[u8]) -> Result<Vec<u8>, Error> {
        let over = || Error("the handshake is over".to_owned());
        let (library, own) = (self.library, self.credentials.as_ref().ok_or_else(over)?.handle);
        let (input, mut output) = (Buffer::of(token), Output::new(library));
        let (context, mut peer, mut flags) = (&raw mut self.handle, Name::none(library), 0);
        // SAFETY: every pointer is to a value that outlives the call, or null where that is allowed.
        let status = library.check(|minor| unsafe {
            match &self.target {
                Some((name, form)) => (library.gss_init_sec_context)(
                    minor,
                    own,
                    context,
                    name.1,
                    *form,
                    WANTED,
                    0,
                    null_mut(),
                    &input,
                    null_mut(),
                    output.place(),
                    &mut flags,
                    null_mut(),
                ),
                None => (library.gss_accept_sec_context)(
                    minor,
                    context,
                    own,
                    &input,
                    null_mut(),
                    &mut peer.1,
                    null_mut(),
                    output.place(),
                    &mut flags,
                    null_mut(),
                    null_mut(),
                ),
            }
        })?;
        if status & CONTINUE_NEEDED == 0 {
            match &self.target {
                Some(_) if flags & MUTUAL != 0 => {}
                None if flags & ANONYMOUS == 0 => self.peer = Some(peer.text()?),
                _ => return Err(Error("the other side has not proved who it is".to_owned())),
            }
            self.credentials = None;
        }
        Ok(output.to_vec())
    }

    /// Whether the handshake has succeeded.
    pub fn is_established(&self) -> bool {
        self.credentials.is_none()
    }

    /// The caller's principal, once it has proved that.
    pub fn caller(&self) -> Option<&str> {
        self.peer.as_deref()
    }

    /// Signs a message, and encrypts it too if it is `private`.
    pub fn wrap(&mut self, message: &[u8], private: bool) -> Result<Vec<u8>, Error> {
        let (library, input) = (self.library, Buffer::of(message));
        let (mut output, mut encrypted) = (Output::new(library), 0);
        // SAFETY: every pointer is to a value that outlives the call. A null context is refused.
        library.check(|minor| unsafe {
            let wrap = library.gss_wrap;
            wrap(minor, self.handle, private.into(), 0, &input, &mut encrypted, output.place())
        })?;
        match private && encrypted == 0 {
            true => Err(Error("this ticket gives no privacy".to_owned())),
            false => Ok(output.to_vec()),
        }
    }

    /// The message in a token, which must be the next in order, and encrypted if it is `private`.
    pub fn unwrap(&mut self, token: &[u8], private: bool) -> Result<Vec<u8>, Error> {
        let (library, input) = (self.library, Buffer::of(token));
        let (mut output, mut encrypted) = (Output::new(library), 0);
        // SAFETY: as in `wrap`.
        let status = library.check(|minor| unsafe {
            let unwrap = library.gss_unwrap;
            unwrap(minor, self.handle, &input, output.place(), &mut encrypted, null_mut())
        })?;
        match status {
            // The library only remarks on a token that is repeated, early or late.
            1.. => Err(Error("a message is repeated or out of order".to_owned())),
            0 if private && encrypted == 0 => Err(Error("a message is not encrypted".to_owned())),
            0 => Ok(output.to_vec()),
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: it is the library's own, and is not used again.
            unsafe { (self.library.gss_delete_sec_context)(&mut 0, &mut self.handle, null_mut()) };
        }
    }
}

// SAFETY: the library ties it to no thread. It is not `Sync`, so one thread has it at a time.
unsafe impl Send for Context {}
