//! YARN's wire messages and tokens, to and from records.
//!
//! This crate is internal to niddy, and may change in any release. It has a module for each
//! protocol, with the fields that niddy reads or writes; a decoder skips the others. It knows
//! nothing of scheduling or sockets.
//!
//! No message has `Debug`: many carry tokens or users' environments, and so cannot reach a log.

/// Declares messages, each field as `tag name: label type`.
///
/// Every field is optional on the wire, but Java reads an absent one as null and often uses it. So
/// `required` here means that it is always written, and reads as its default if it is absent.
macro_rules! messages {
    ($($(#[$doc:meta])* $name:ident {
        $($tag:tt $field:ident: $label:ident $kind:ident $(<$inner:ty>)? $(= $default:tt)?),* $(,)?
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, prost::Message)]
        #[prost(skip_debug)]
        #[allow(missing_docs)]
        pub struct $name {$(
            #[prost($kind, $label, tag = $tag $(, default = $default)?)]
            pub $field: field_type!($label $kind $($inner)?),
        )*}
    )*};
}

macro_rules! field_type {
    (required $($kind:tt)+) => { field_type!($($kind)+) };
    (optional $($kind:tt)+) => { Option<field_type!($($kind)+)> };
    (repeated $($kind:tt)+) => { Vec<field_type!($($kind)+)> };
    (message $inner:ty) => { $inner };
    (string) => { String };
    (bytes) => { Vec<u8> };
    (bool) => { bool };
    (float) => { f32 };
    (int32) => { i32 };
    (int64) => { i64 };
}

/// Declares the numbers of enumerations, which travel as `int32`.
macro_rules! codes {
    ($($(#[$doc:meta])* $name:ident { $($code:ident = $number:literal),* $(,)? })*) => {$(
        $(#[$doc])*
        #[allow(missing_docs)]
        pub mod $name {
            $(pub const $code: i32 = $number;)*
        }
    )*};
}

pub mod admin;
pub mod client;
pub mod common;
mod convert;
mod credentials;
pub mod delegation;
pub mod ha;
pub mod launch;
pub mod master;
pub mod recovery;
pub mod token;
pub mod tracker;
mod writable;

pub use convert::{Units, read_final_status};
pub use credentials::{BadCredentials, Credentials, Entry};
pub use prost::Message;
pub use writable::read_settings;

/// The Java classes of the errors that clients tell apart. None makes a client try again.
pub mod exception {
    macro_rules! exceptions {
        ($($(#[$doc:meta])* $name:ident = $class:literal;)*) => {$(
            $(#[$doc])*
            pub const $name: &str = concat!("org.apache.hadoop.yarn.exceptions.", $class);
        )*};
    }

    exceptions! {
        /// Anything that has no class of its own.
        OTHER = "YarnException";
        /// No such application.
        APPLICATION_NOT_FOUND = "ApplicationNotFoundException";
        /// No such attempt. A master that gets this exits.
        ATTEMPT_NOT_FOUND = "ApplicationAttemptNotFoundException";
        /// No such container.
        CONTAINER_NOT_FOUND = "ContainerNotFoundException";
        /// A master that gets this registers, and sends all that it wants again.
        NOT_REGISTERED = "ApplicationMasterNotRegisteredException";
        /// A master's call is out of order.
        INVALID_MASTER_REQUEST = "InvalidApplicationMasterRequestException";
        /// A request for containers cannot be met.
        INVALID_RESOURCE_REQUEST = "InvalidResourceRequestException";
        /// It cannot, because of its label.
        INVALID_LABEL = "InvalidLabelResourceRequestException";
        /// A master may not blacklist that.
        INVALID_BLACKLIST = "InvalidResourceBlacklistRequestException";
        /// A master may not release that.
        INVALID_RELEASE = "InvalidContainerReleaseException";
        /// A node has not finished starting. Only the launcher gets this, and does try again.
        NODE_NOT_READY = "NMNotYetReadyException";
        /// A feature is off, which clients take in their stride.
        NOT_ENABLED = "YARNFeatureNotEnabledException";
    }
}
