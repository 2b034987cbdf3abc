//! Errors as they travel. A Java client makes an exception of the class that is named, and decides
//! by that class whether to try again: a plain `IOException` would have it retry for 15 minutes.

use std::borrow::Cow;

/// The header's error codes. From 10 on they are fatal, and the connection closes.
const APPLICATION: i32 = 1;
const NO_SUCH_METHOD: i32 = 2;
const NO_SUCH_PROTOCOL: i32 = 3;
const FIRST_FATAL: i32 = 10;
const BAD_HEADER: i32 = 12;
const WRONG_VERSION: i32 = 14;
const UNAUTHORISED: i32 = 15;

/// A refusal of a call or of a connection.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub(crate) code: i32,
    pub(crate) class: Cow<'static, str>,
    pub(crate) message: String,
}

impl From<niddy_gssapi::Error> for Fault {
    fn from(error: niddy_gssapi::Error) -> Self {
        Self::sasl(format!("GSS failed: {error}"))
    }
}

impl Fault {
    /// The class of [`standby`](Self::standby).
    pub const STANDBY: &str = "org.apache.hadoop.ipc.StandbyException";

    /// A call failed with an exception of this Java class.
    pub fn new(class: &'static str, message: impl Into<String>) -> Self {
        Self { code: APPLICATION, class: class.into(), message: message.into() }
    }

    /// The caller may not do this.
    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new("org.apache.hadoop.security.AccessControlException", message)
    }

    /// A service ACL or a rule of impersonation is against the caller.
    pub fn unauthorised(message: impl Into<String>) -> Self {
        Self::new("org.apache.hadoop.security.authorize.AuthorizationException", message)
    }

    /// This server is not the active one, so that the caller should try the next.
    pub fn standby(message: impl Into<String>) -> Self {
        Self::new(Self::STANDBY, message)
    }

    /// The protocol has no such method.
    pub fn no_such_method(message: impl Into<String>) -> Self {
        Self::new("org.apache.hadoop.ipc.RpcNoSuchMethodException", message).coded(NO_SUCH_METHOD)
    }

    /// The Java class of the exception.
    pub fn class(&self) -> &str {
        &self.class
    }

    pub(crate) fn no_such_protocol(name: &str) -> Self {
        let message = format!("this port does not serve {name}");
        Self::new("org.apache.hadoop.ipc.RpcNoSuchProtocolException", message)
            .coded(NO_SUCH_PROTOCOL)
    }

    pub(crate) fn malformed(message: impl Into<String>) -> Self {
        Self::new("org.apache.hadoop.ipc.RpcServerException", message).coded(BAD_HEADER)
    }

    pub(crate) fn wrong_version(message: &str) -> Self {
        Self::new("org.apache.hadoop.ipc.RPC$VersionMismatch", message).coded(WRONG_VERSION)
    }

    pub(crate) fn sasl(message: impl Into<String>) -> Self {
        Self::new("javax.security.sasl.SaslException", message).closing()
    }

    /// A token is unknown, expired or cancelled.
    pub fn invalid_token(message: impl Into<String>) -> Self {
        Self::new("org.apache.hadoop.security.token.SecretManager$InvalidToken", message).closing()
    }

    /// The same refusal, of the whole connection.
    pub(crate) fn closing(self) -> Self {
        self.coded(UNAUTHORISED)
    }

    pub(crate) fn is_fatal(&self) -> bool {
        self.code >= FIRST_FATAL
    }

    fn coded(self, code: i32) -> Self {
        Self { code, ..self }
    }
}
