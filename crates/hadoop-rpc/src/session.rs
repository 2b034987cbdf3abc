//! The server's side of one connection, without the socket: bytes in, steps out.

use std::net::IpAddr;
use std::sync::Arc;

use bytes::{Buf, Bytes, BytesMut};
use parking_lot::Mutex;

use crate::frame::{self, Context, MethodHeader, RequestHeader};
use crate::negotiation::{Negotiation, Progress};
use crate::protection::{self, Layer};
use crate::{Fault, Proof, Security};

/// The largest frame from a peer that has not yet said who it is.
const LARGEST_EARLY_FRAME: usize = 64 << 10;
const LONGEST_USER_NAME: usize = 256;

/// Who is at the other end of a connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// Where it connects from.
    pub address: IpAddr,
    /// The user that it says it acts for. With a token it may be empty.
    pub user: String,
    /// The user that it is, where that is someone else.
    pub real_user: Option<String>,
    /// What it has proved.
    pub proof: Proof,
}

/// What a [`Session`] wants done next.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// Read more bytes.
    Read,
    /// Write these bytes.
    Write(Vec<u8>),
    /// The handshake is over, and the caller wants this protocol.
    Introduced(Caller, String),
    /// The peer is still there.
    Ping,
    /// Answer a call.
    Call {
        /// The id that its answer carries.
        id: i32,
        /// The name of its protocol.
        protocol: Bytes,
        /// The name of its method.
        method: String,
        /// Its request.
        body: Bytes,
    },
}

enum Stage {
    Opening,
    Negotiating(Negotiation),
    Authenticated(Proof),
    Calling,
    Failed,
}

/// One connection's progress through the handshake and its calls.
pub struct Session {
    stage: Stage,
    address: IpAddr,
    largest_frame: usize,
    security: Security,
    /// With the bytes that it has unwrapped and that are no whole frame yet.
    layer: Option<(Arc<Mutex<Layer>>, BytesMut)>,
    name: Option<String>,
}

impl Session {
    /// A connection from `address` that has sent nothing yet.
    pub fn new(address: IpAddr, largest_frame: usize, security: Security) -> Self {
        Self { stage: Stage::Opening, address, largest_frame, security, layer: None, name: None }
    }

    /// Takes what it can off `input`. After an error the connection must close.
    pub fn step(&mut self, input: &mut BytesMut) -> Result<Step, Fault> {
        if let Stage::Opening = self.stage {
            let Some(opening) = input.first_chunk() else { return Ok(Step::Read) };
            self.stage = open(*opening, &self.security)?;
            input.advance(7);
        }
        let Some(mut frame) = self.next_frame(input)? else { return Ok(Step::Read) };
        let header: RequestHeader = frame::next(&mut frame)?;
        let (stage, step) =
            match (std::mem::replace(&mut self.stage, Stage::Failed), header.call_id) {
                (Stage::Negotiating(negotiation), frame::SASL_CALL) => {
                    let (reply, progress) =
                        negotiation.step(&frame::next(&mut frame)?, &self.security)?;
                    let stage = match progress {
                        Progress::More(negotiation) => Stage::Negotiating(negotiation),
                        Progress::Done(proof, layer) => {
                            self.layer =
                                layer.map(|it| (Arc::new(Mutex::new(it)), BytesMut::new()));
                            Stage::Authenticated(proof)
                        }
                    };
                    (stage, Step::Write(frame::success(frame::SASL_CALL, &reply)))
                }
                (Stage::Authenticated(proof), frame::CONTEXT_CALL) => {
                    let Context { user, protocol } = frame::next(&mut frame)?;
                    let caller = introduce(self.address, proof, user.unwrap_or_default())?;
                    self.name = Some(caller.real_user.as_ref().unwrap_or(&caller.user).clone());
                    (Stage::Calling, Step::Introduced(caller, protocol))
                }
                (Stage::Calling, frame::PING_CALL) => (Stage::Calling, Step::Ping),
                (Stage::Calling, id @ 0..) if header.kind == frame::PROTOBUF_KIND => {
                    let MethodHeader { method, protocol, .. } = frame::next(&mut frame)?;
                    let body = frame::next_part(&mut frame)?;
                    (Stage::Calling, Step::Call { id, protocol, method, body })
                }
                (_, id) => {
                    return Err(Fault::malformed(format!(
                        "a frame with call id {id} is out of place"
                    )));
                }
            };
        self.stage = stage;
        Ok(step)
    }

    fn next_frame(&mut self, input: &mut BytesMut) -> Result<Option<Bytes>, Fault> {
        let limit = match self.stage {
            Stage::Calling => self.largest_frame,
            _ => self.largest_frame.min(LARGEST_EARLY_FRAME),
        };
        let Some((layer, plain)) = &mut self.layer else { return frame::take(input, limit) };
        loop {
            if let Some(frame) = frame::take(plain, limit)? {
                if plain.is_empty() && frame.len() > LARGEST_EARLY_FRAME {
                    *plain = BytesMut::new();
                }
                return Ok(Some(frame));
            }
            // Java wraps its context together with its first call.
            let Some(mut frame) = frame::take(input, self.largest_frame + protection::OVERHEAD)?
            else {
                return Ok(None);
            };
            if frame::next::<RequestHeader>(&mut frame)?.call_id != frame::SASL_CALL {
                return Err(protection::unprotected());
            }
            layer.lock().unwrap(frame, plain)?;
        }
    }

    pub(crate) fn layer(&self) -> Option<Arc<Mutex<Layer>>> {
        self.layer.as_ref().map(|(layer, _)| Arc::clone(layer))
    }

    pub(crate) fn is_negotiating(&self) -> bool {
        matches!(self.stage, Stage::Negotiating(_))
    }

    /// Who the caller has said that it is.
    pub(crate) fn name(&self) -> Option<&str> {
        self.name.as_deref().filter(|name| !name.is_empty())
    }
}

fn open(opening: [u8; 7], security: &Security) -> Result<Stage, Fault> {
    match opening {
        _ if !opening.starts_with(frame::MAGIC) => {
            Err(Fault::wrong_version("this port speaks Hadoop's IPC, not HTTP or anything else"))
        }
        [.., frame::VERSION, _, frame::SASL] => Ok(Stage::Negotiating(Negotiation::NotBegun)),
        [.., frame::VERSION, _, frame::NO_SASL] if security.simple => {
            Ok(Stage::Authenticated(Proof::None))
        }
        [.., frame::VERSION, _, frame::NO_SASL] => Err(security.lacks("SIMPLE")),
        _ => Err(Fault::wrong_version("only version 9 of Hadoop's IPC is spoken here")),
    }
}

fn introduce(address: IpAddr, proof: Proof, names: frame::User) -> Result<Caller, Fault> {
    let (user, real_user) = match (&proof, names.effective) {
        (Proof::Token(_), user) => {
            return Ok(Caller { address, user: user.unwrap_or_default(), real_user: None, proof });
        }
        (Proof::Kerberos(principal), Some(user)) if user != *principal => {
            (user, Some(principal.clone()))
        }
        (Proof::Kerberos(principal), _) => (principal.clone(), None),
        (Proof::None, user) => (user.unwrap_or_default(), names.real),
    };
    let is_sound = |name: &String| {
        (1..=LONGEST_USER_NAME).contains(&name.len()) && !name.contains(char::is_control)
    };
    if !real_user.iter().chain([&user]).all(is_sound) {
        return Err(
            Fault::forbidden("a user name has 1 to 256 bytes and no control character").closing()
        );
    }
    Ok(Caller { address, user, real_user, proof })
}
