//! A connection that makes one call at a time. It sets no time limit: its user does.

use std::io;

use bytes::{Bytes, BytesMut};
use niddy_gssapi::{Credentials, Login, Mechanism, Target};
use prost::Message;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, ToSocketAddrs};

use crate::frame::{
    self, Context, Frame, MethodHeader, RequestHeader, ResponseHeader, Sasl, SaslMethod, User,
};
use crate::protection::{self, Layer};
use crate::{Fault, Protection, digest, kerberos};

const LARGEST_RESPONSE: usize = 128 << 20;

/// Who a client says it is.
#[derive(Clone, Copy)]
pub enum Identity<'a> {
    /// A user, whose word is taken.
    User(&'a str),
    /// One user on behalf of another.
    Proxy {
        /// Who it acts for.
        user: &'a str,
        /// Who it is.
        real_user: &'a str,
    },
    /// The holder of a token.
    Token {
        /// The token's identifier.
        identifier: &'a [u8],
        /// Its password.
        password: &'a [u8],
    },
    /// The owner of a keytab.
    Kerberos {
        /// Who it is.
        login: &'a Login,
        /// Who it acts for, if not itself.
        user: Option<&'a str>,
        /// The server's principal. `_HOST` in it is any name of the address that is called.
        server: &'a str,
    },
}

/// Why a call has no response.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// The connection failed, so the call may or may not have been made.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The server refused, or made no sense.
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// A connection to one protocol of a server.
pub struct Client {
    socket: TcpStream,
    input: BytesMut,
    protocol: &'static str,
    id: Bytes,
    next_call: i32,
    /// With the bytes that it has unwrapped and that are no whole frame yet.
    layer: Option<(Layer, BytesMut)>,
}

impl Client {
    /// Connects, and says who it is. It takes the best protection that the server offers.
    pub async fn connect(
        address: impl ToSocketAddrs,
        protocol: &'static str,
        identity: Identity<'_>,
    ) -> Result<Self, ClientError> {
        let levels = [Protection::Privacy, Protection::Integrity, Protection::Authentication];
        Self::connect_with(address, protocol, identity, &levels).await
    }

    /// The same, with the first of these levels that it offers. A user's word has no protection.
    pub async fn connect_with(
        address: impl ToSocketAddrs,
        protocol: &'static str,
        identity: Identity<'_>,
        levels: &[Protection],
    ) -> Result<Self, ClientError> {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        let (id, input) = (Bytes::from(digest::nonce()).slice(..16), BytesMut::new());
        let mut client = Self { socket, input, protocol, id, next_call: 0, layer: None };
        let is_simple = matches!(identity, Identity::User(_) | Identity::Proxy { .. });
        let method = if is_simple { frame::NO_SASL } else { frame::SASL };
        client.send([frame::MAGIC, &[frame::VERSION, 0, method]].concat()).await?;
        let (user, real, layer) = match identity {
            Identity::User(user) => (Some(user), None, None),
            Identity::Proxy { user, real_user } => (Some(user), Some(real_user.to_owned()), None),
            Identity::Token { identifier, password } => {
                (None, None, client.show_token((identifier, password), levels).await?)
            }
            Identity::Kerberos { login, user, server } => {
                let layer = client.show_ticket(login, server, levels).await?;
                (user.or(Some(&login.principal)), None, layer)
            }
        };
        client.layer = layer.map(|layer| (layer, BytesMut::new()));
        let user = user.map(|user| User { effective: Some(user.to_owned()), real });
        let context = Context { user, protocol: protocol.to_owned() };
        client.send(frame_for(&client.id, frame::CONTEXT_CALL).with(&context).finish()).await?;
        Ok(client)
    }

    /// The server's address.
    pub fn peer(&self) -> io::Result<std::net::SocketAddr> {
        self.socket.peer_addr()
    }

    /// Calls a method.
    pub async fn call<R: Message + Default>(
        &mut self,
        method: &str,
        request: &impl Message,
    ) -> Result<R, ClientError> {
        let id = self.next_call;
        self.next_call = id.wrapping_add(1) & i32::MAX;
        let header =
            MethodHeader { method: method.to_owned(), protocol: self.protocol.into(), version: 1 };
        self.exchange(id, frame_for(&self.id, id).with(&header).with(request)).await
    }

    /// The server's offer of this method.
    async fn negotiate(&mut self, method: &str) -> Result<SaslMethod, ClientError> {
        let offer = self.sasl(Sasl { state: Sasl::NEGOTIATE, ..Sasl::default() }).await?;
        let found = offer.methods.into_iter().find(|offered| offered.method == method);
        Ok(found.ok_or_else(|| Fault::sasl(format!("the server does not offer {method}")))?)
    }

    async fn show_token(
        &mut self,
        token: (&[u8], &[u8]),
        levels: &[Protection],
    ) -> Result<Option<Layer>, ClientError> {
        let offer = self.negotiate("TOKEN").await?;
        let (answer, proof, layer) =
            digest::answer(offer.challenge(), token, levels, &digest::nonce())?;
        let methods = vec![SaslMethod::token()];
        let verdict =
            self.sasl(Sasl { state: Sasl::INITIATE, token: Some(answer), methods }).await?;
        if verdict.state != Sasl::SUCCESS || verdict.token() != proof {
            return Err(Fault::invalid_token("the server does not know the token's key").into());
        }
        Ok(layer)
    }

    async fn show_ticket(
        &mut self,
        login: &Login,
        server: &str,
        levels: &[Protection],
    ) -> Result<Option<Layer>, ClientError> {
        let offer = self.negotiate("KERBEROS").await?;
        if server.contains("_HOST") {
            let peer = self.socket.peer_addr()?.ip();
            if !tokio::net::lookup_host((&*offer.server, 0)).await?.any(|it| it.ip() == peer) {
                return Err(
                    Fault::sasl(format!("{peer} says that it is {:?}", offer.server)).into()
                );
            }
        }
        let (login, server) = (login.clone(), server.replace("_HOST", &offer.server));
        // This may wait for the KDC.
        let begin = move || {
            let (own, target) = (Credentials::to_initiate(&login)?, Target::Principal(&server));
            let mut context = niddy_gssapi::Context::initiator(own, target, Mechanism::Kerberos)?;
            Ok::<_, Fault>((context.step(&[])?, context))
        };
        let (token, mut context) =
            tokio::task::spawn_blocking(begin).await.map_err(io::Error::from)??;
        let methods = vec![offer];
        let mut reply =
            self.sasl(Sasl { state: Sasl::INITIATE, token: Some(token), methods }).await?;
        while !context.is_established() {
            let token = context.step(reply.token()).map_err(Fault::from)?;
            reply = self.sasl(Sasl::with_token(Sasl::RESPONSE, token)).await?;
        }
        let level = kerberos::common_level(&mut context, reply.token(), levels)?;
        let choice = kerberos::levels(&mut context, &[level])?;
        self.sasl(Sasl::with_token(Sasl::RESPONSE, choice)).await?;
        Ok(kerberos::layer(context, level))
    }

    async fn sasl(&mut self, message: Sasl) -> Result<Sasl, ClientError> {
        self.exchange(frame::SASL_CALL, frame_for(&self.id, frame::SASL_CALL).with(&message)).await
    }

    async fn send(&mut self, mut bytes: Vec<u8>) -> Result<(), ClientError> {
        if let Some((layer, _)) = &mut self.layer {
            bytes =
                layer.wrap(&bytes, |it| frame_for(&self.id, frame::SASL_CALL).with(it).finish())?;
        }
        Ok(self.socket.write_all(&bytes).await?)
    }

    async fn receive(&mut self) -> Result<Bytes, ClientError> {
        loop {
            if let Some((_, plain)) = &mut self.layer
                && let Some(frame) = frame::take(plain, LARGEST_RESPONSE)?
            {
                return Ok(frame);
            }
            match (frame::take(&mut self.input, LARGEST_RESPONSE)?, &mut self.layer) {
                (Some(frame), None) => return Ok(frame),
                (Some(mut frame), Some((layer, plain))) => {
                    if successful(&mut frame)? != frame::SASL_CALL {
                        return Err(protection::unprotected().into());
                    }
                    layer.unwrap(frame, plain)?;
                }
                (None, _) => {
                    self.input.reserve(512);
                    if self.socket.read_buf(&mut self.input).await? == 0 {
                        return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
                    }
                }
            }
        }
    }

    async fn exchange<R: Message + Default>(
        &mut self,
        call_id: i32,
        request: Frame,
    ) -> Result<R, ClientError> {
        self.send(request.finish()).await?;
        let mut reply = self.receive().await?;
        if successful(&mut reply)? != call_id {
            return Err(Fault::malformed("the server answered another call").into());
        }
        Ok(frame::next(&mut reply)?)
    }
}

fn frame_for(client: &Bytes, call_id: i32) -> Frame {
    let (kind, client_id) = (frame::PROTOBUF_KIND, client.clone());
    Frame::new(&RequestHeader { kind, operation: 0, call_id, client_id, retries: 0 })
}

/// Takes the header off a response, and gives the call that it answers, or its error.
fn successful(reply: &mut Bytes) -> Result<i32, Fault> {
    let header: ResponseHeader = frame::next(reply)?;
    if header.status != frame::STATUS_OK {
        let (class, message) = (header.class().to_owned().into(), header.message().to_owned());
        return Err(Fault { code: header.code(), class, message });
    }
    Ok(header.call_id.cast_signed())
}
