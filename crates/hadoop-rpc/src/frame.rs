//! Frames and their headers. A frame is a 32-bit length, then messages that each have their own.

use bytes::{Buf, Bytes, BytesMut};
use prost::Message;

use crate::Fault;

pub(crate) const MAGIC: &[u8] = b"hrpc";
pub(crate) const VERSION: u8 = 9;
/// The last byte of a connection's opening.
pub(crate) const NO_SASL: u8 = 0;
pub(crate) const SASL: u8 = 0xDF;

/// Call ids that name no call.
pub(crate) const NO_CALL: i32 = -1;
pub(crate) const CONTEXT_CALL: i32 = -3;
pub(crate) const PING_CALL: i32 = -4;
pub(crate) const SASL_CALL: i32 = -33;

pub(crate) const PROTOBUF_KIND: i32 = 2;
pub(crate) const STATUS_OK: i32 = 0;

#[derive(Clone, Message)]
pub(crate) struct RequestHeader {
    #[prost(int32, required, tag = 1)]
    pub(crate) kind: i32,
    #[prost(int32, required, tag = 2)]
    pub(crate) operation: i32,
    #[prost(sint32, required, tag = 3)]
    pub(crate) call_id: i32,
    #[prost(bytes = "bytes", required, tag = 4)]
    pub(crate) client_id: Bytes,
    #[prost(sint32, required, tag = 5)]
    pub(crate) retries: i32,
}

#[derive(Message)]
pub(crate) struct MethodHeader {
    #[prost(string, required, tag = 1)]
    pub(crate) method: String,
    #[prost(bytes = "bytes", required, tag = 2)]
    pub(crate) protocol: Bytes,
    #[prost(uint64, required, tag = 3)]
    pub(crate) version: u64,
}

/// It leaves out the client's id, which Java then does not check.
#[derive(Message)]
pub(crate) struct ResponseHeader {
    #[prost(uint32, required, tag = 1)]
    pub(crate) call_id: u32,
    #[prost(int32, required, tag = 2)]
    pub(crate) status: i32,
    #[prost(uint32, optional, tag = 3)]
    pub(crate) version: Option<u32>,
    #[prost(string, optional, tag = 4)]
    pub(crate) class: Option<String>,
    #[prost(string, optional, tag = 5)]
    pub(crate) message: Option<String>,
    #[prost(int32, optional, tag = 6)]
    pub(crate) code: Option<i32>,
}

#[derive(Message)]
pub(crate) struct Context {
    #[prost(message, optional, tag = 2)]
    pub(crate) user: Option<User>,
    #[prost(string, required, tag = 3)]
    pub(crate) protocol: String,
}

#[derive(Message)]
pub(crate) struct User {
    #[prost(string, optional, tag = 1)]
    pub(crate) effective: Option<String>,
    #[prost(string, optional, tag = 2)]
    pub(crate) real: Option<String>,
}

#[derive(Message)]
pub(crate) struct Sasl {
    #[prost(int32, required, tag = 2)]
    pub(crate) state: i32,
    #[prost(bytes, optional, tag = 3)]
    pub(crate) token: Option<Vec<u8>>,
    #[prost(message, repeated, tag = 4)]
    pub(crate) methods: Vec<SaslMethod>,
}

impl Sasl {
    pub(crate) const SUCCESS: i32 = 0;
    pub(crate) const NEGOTIATE: i32 = 1;
    pub(crate) const INITIATE: i32 = 2;
    pub(crate) const CHALLENGE: i32 = 3;
    pub(crate) const RESPONSE: i32 = 4;
    pub(crate) const WRAP: i32 = 5;

    pub(crate) fn success() -> Self {
        Self { state: Self::SUCCESS, ..Self::default() }
    }

    pub(crate) fn with_token(state: i32, token: Vec<u8>) -> Self {
        Self { state, token: Some(token), methods: Vec::new() }
    }
}

#[derive(Clone, Message)]
pub(crate) struct SaslMethod {
    #[prost(string, required, tag = 1)]
    pub(crate) method: String,
    #[prost(string, required, tag = 2)]
    pub(crate) mechanism: String,
    /// Under Kerberos, these two are the first parts of the server's principal.
    #[prost(string, required, tag = 3)]
    pub(crate) protocol: String,
    #[prost(string, required, tag = 4)]
    pub(crate) server: String,
    #[prost(bytes, optional, tag = 5)]
    pub(crate) challenge: Option<Vec<u8>>,
}

impl SaslMethod {
    fn new(texts: [&str; 4]) -> Self {
        let [method, mechanism, protocol, server] = texts.map(str::to_owned);
        Self { method, mechanism, protocol, server, challenge: None }
    }

    pub(crate) fn token() -> Self {
        Self::new(["TOKEN", "DIGEST-MD5", "", "default"])
    }

    pub(crate) fn kerberos(principal: &str) -> Self {
        let name = principal.split('@').next().unwrap_or_default();
        let (service, host) = name.split_once('/').unwrap_or((name, ""));
        Self::new(["KERBEROS", "GSSAPI", service, host])
    }

    pub(crate) fn simple() -> Self {
        Self::new(["SIMPLE", "", "", ""])
    }
}

/// A frame being written.
pub(crate) struct Frame(Vec<u8>);

impl Frame {
    pub(crate) fn new(header: &impl Message) -> Self {
        let mut bytes = Vec::with_capacity(128);
        bytes.extend([0; 4]);
        Self(bytes).with(header)
    }

    pub(crate) fn with(mut self, message: &impl Message) -> Self {
        message.encode_length_delimited(&mut self.0).expect("a vector grows as needed");
        self
    }

    pub(crate) fn finish(mut self) -> Vec<u8> {
        let length = u32::try_from(self.0.len() - 4).unwrap_or(u32::MAX);
        self.0[..4].copy_from_slice(&length.to_be_bytes());
        self.0
    }
}

pub(crate) fn success(call_id: i32, message: &impl Message) -> Vec<u8> {
    Frame::new(&response_header(call_id)).with(message).finish()
}

pub(crate) fn failure(call_id: i32, fault: &Fault) -> Vec<u8> {
    let header = ResponseHeader {
        status: if fault.is_fatal() { 2 } else { 1 },
        class: Some(fault.class.to_string()),
        message: Some(fault.message.clone()),
        code: Some(fault.code),
        ..response_header(call_id)
    };
    Frame::new(&header).finish()
}

fn response_header(call_id: i32) -> ResponseHeader {
    let (call_id, version) = (call_id.cast_unsigned(), Some(VERSION.into()));
    ResponseHeader { call_id, status: STATUS_OK, version, ..ResponseHeader::default() }
}

/// Takes the first frame off `input`, if all of it is there.
pub(crate) fn take(input: &mut BytesMut, limit: usize) -> Result<Option<Bytes>, Fault> {
    let Some(prefix) = input.first_chunk() else { return Ok(None) };
    let length = u32::from_be_bytes(*prefix) as usize;
    if length > limit {
        return Err(Fault::malformed(format!("a frame of {length} bytes; the limit is {limit}")));
    }
    if input.len() - 4 < length {
        return Ok(None);
    }
    input.advance(4);
    // A copy, so that a connection's buffer is neither shared nor kept alive by a call.
    let frame = Bytes::copy_from_slice(&input[..length]);
    input.advance(length);
    Ok(Some(frame))
}

/// Takes the next message off a frame, undecoded.
pub(crate) fn next_part(frame: &mut Bytes) -> Result<Bytes, Fault> {
    let length = prost::decode_length_delimiter(&mut *frame).ok();
    let length = length.filter(|&length| length <= frame.len());
    Ok(frame.split_to(length.ok_or_else(|| Fault::malformed("a frame ends inside a message"))?))
}

pub(crate) fn next<M: Message + Default>(frame: &mut Bytes) -> Result<M, Fault> {
    M::decode(next_part(frame)?).map_err(|why| Fault::malformed(why.to_string()))
}
