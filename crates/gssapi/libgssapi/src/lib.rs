//! Stands in for the `libgssapi` crate, through `[patch]` in the workspace's manifest.
//!
//! The ZooKeeper client speaks SASL through `rsasl`, which calls that crate. This has the items that
//! `rsasl` names, and forwards a client's calls to [`niddy_gssapi`] under the process's login.

#![allow(missing_docs, reason = "the items are those of the libgssapi crate")]

pub mod error {
    pub use niddy_gssapi::Error;
}

/// `rsasl` asks for Kerberos and a service's name, and for nothing else.
pub mod oid {
    pub struct Oid;
    pub static GSS_MECH_KRB5: Oid = Oid;
    pub static GSS_NT_HOSTBASED_SERVICE: Oid = Oid;

    pub struct OidSet;

    impl OidSet {
        pub fn new() -> Result<Self, niddy_gssapi::Error> {
            Ok(Self)
        }

        pub fn add(&mut self, _: &Oid) -> Result<(), niddy_gssapi::Error> {
            Ok(())
        }
    }
}

pub mod name {
    pub struct Name(pub(crate) String);

    impl Name {
        pub fn new(name: &[u8], _: Option<&crate::oid::Oid>) -> Result<Self, niddy_gssapi::Error> {
            Ok(Self(String::from_utf8_lossy(name).into_owned()))
        }
    }
}

pub mod credential {
    pub enum CredUsage {
        Accept,
        Initiate,
    }

    /// The real ones are got at the first step.
    pub struct Cred;

    impl Cred {
        pub fn acquire(
            _: Option<&crate::name::Name>,
            _: Option<std::time::Duration>,
            _: CredUsage,
            _: Option<&crate::oid::OidSet>,
        ) -> Result<Self, niddy_gssapi::Error> {
            Ok(Self)
        }
    }
}

pub mod context {
    use std::sync::Mutex;

    use niddy_gssapi::{Context, Credentials, Error, Mechanism, Target};

    use crate::credential::Cred;
    use crate::name::Name;
    use crate::oid::Oid;

    bitflags::bitflags! {
        pub struct CtxFlags: u32 {
            const GSS_C_MUTUAL_FLAG = 2;
            const GSS_C_CONF_FLAG = 16;
            const GSS_C_INTEG_FLAG = 32;
        }
    }

    pub trait SecurityContext {
        fn established(&mut self) -> Result<&mut Context, Error>;

        fn is_complete(&self) -> bool;

        fn flags(&mut self) -> Result<CtxFlags, Error> {
            self.established().map(|_| CtxFlags::all())
        }

        fn wrap(&mut self, private: bool, message: &[u8]) -> Result<Vec<u8>, Error> {
            self.established()?.wrap(message, private)
        }

        fn unwrap(&mut self, token: &[u8]) -> Result<Vec<u8>, Error> {
            self.established()?.unwrap(token, false)
        }
    }

    /// The lock makes it `Sync`, which `rsasl` asks for.
    pub struct ClientCtx(Name, Option<Mutex<Context>>);

    impl ClientCtx {
        pub fn new(_: Option<Cred>, target: Name, _: CtxFlags, _: Option<&Oid>) -> Self {
            Self(target, None)
        }

        pub fn step(
            &mut self,
            token: Option<&[u8]>,
            _: Option<&[u8]>,
        ) -> Result<Option<Vec<u8>>, Error> {
            if self.1.is_none() {
                let (own, target) = (Credentials::of_process()?, Target::Service(&self.0.0));
                self.1 = Some(Context::initiator(own, target, Mechanism::Kerberos)?.into());
            }
            self.established()?.step(token.unwrap_or_default()).map(Some)
        }
    }

    impl SecurityContext for ClientCtx {
        fn established(&mut self) -> Result<&mut Context, Error> {
            let context = self.1.as_mut().and_then(|it| it.get_mut().ok());
            context.ok_or_else(|| Error("the handshake has not begun".to_owned()))
        }

        fn is_complete(&self) -> bool {
            self.1.as_ref().is_some_and(|it| it.lock().is_ok_and(|it| it.is_established()))
        }
    }

    /// ZooKeeper's client is never a server, so this refuses everybody.
    pub struct ServerCtx;

    impl ServerCtx {
        pub fn new(_: Cred) -> Self {
            Self
        }

        pub fn step(&mut self, _: &[u8]) -> Result<Option<Vec<u8>>, Error> {
            self.established().map(|_| None)
        }
    }

    impl SecurityContext for ServerCtx {
        fn established(&mut self) -> Result<&mut Context, Error> {
            Err(Error("only a client's side is here".to_owned()))
        }

        fn is_complete(&self) -> bool {
            false
        }
    }
}
