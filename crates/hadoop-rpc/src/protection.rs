//! SASL's security layer. With one, each side sends its frames as a stream of bytes in WRAP messages.

use bytes::{Bytes, BytesMut};
use niddy_gssapi::Context;

use crate::frame::{self, Sasl};
use crate::{Fault, digest};

/// Java says that it takes tokens of 64 KB.
const LARGEST_PIECE: usize = 60_000;
/// What a WRAP message may have beyond a frame.
pub(crate) const OVERHEAD: usize = 1024;

/// A value of `hadoop.rpc.protection`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    /// Only the handshake is protected.
    Authentication,
    /// Every frame is signed.
    Integrity,
    /// It is encrypted too.
    Privacy,
}

impl Protection {
    /// From the weakest up.
    pub const ALL: [Self; 3] = [Self::Authentication, Self::Integrity, Self::Privacy];

    /// Its name in DIGEST-MD5.
    pub(crate) fn quality(self) -> &'static str {
        ["auth", "auth-int", "auth-conf"][self as usize]
    }

    /// Its bit in GSSAPI.
    pub(crate) fn bit(self) -> u8 {
        1 << self as u8
    }

    pub(crate) fn mismatch() -> Fault {
        Fault::sasl("No common protection layer between client and server")
    }
}

/// One side's keys and counters.
pub(crate) enum Layer {
    Digest(Box<digest::Layer>),
    Kerberos { context: Context, private: bool },
}

impl Layer {
    /// The frames that carry `bytes`. `frame` makes one of a message.
    pub(crate) fn wrap(
        &mut self,
        bytes: &[u8],
        frame: impl Fn(&Sasl) -> Vec<u8>,
    ) -> Result<Vec<u8>, Fault> {
        let mut frames = Vec::new();
        for piece in bytes.chunks(LARGEST_PIECE) {
            let token = match self {
                Self::Digest(layer) => layer.wrap(piece),
                Self::Kerberos { context, private } => context.wrap(piece, *private)?,
            };
            frames.extend(frame(&Sasl::with_token(Sasl::WRAP, token)));
        }
        Ok(frames)
    }

    /// Adds the bytes in a frame, whose header has been taken off, to `plain`.
    pub(crate) fn unwrap(&mut self, mut frame: Bytes, plain: &mut BytesMut) -> Result<(), Fault> {
        let message: Sasl = frame::next(&mut frame)?;
        if message.state != Sasl::WRAP {
            return Err(unprotected());
        }
        plain.extend_from_slice(&match self {
            Self::Digest(layer) => (layer.unwrap(message.token()))
                .ok_or_else(|| Fault::sasl("a message is altered, repeated or out of order"))?,
            Self::Kerberos { context, private } => context.unwrap(message.token(), *private)?,
        });
        Ok(())
    }
}

pub(crate) fn unprotected() -> Fault {
    Fault::sasl("a frame lacks the protection that was agreed")
}
