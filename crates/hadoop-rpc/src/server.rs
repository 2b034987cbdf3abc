//! Accepting connections, and keeping each within its limits.

use std::io;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use tokio::io::AsyncReadExt;
use tokio::net::tcp::OwnedReadHalf;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

use crate::responses::ResponseQueue;
use crate::{Caller, Fault, Responder, Security, Session, Step, frame};

/// How many of one connection's calls may be unanswered, or their answers unread.
const OPEN_CALLS: usize = 16;
/// The least free space for a read, and the largest buffer that is kept between frames.
const READ_BYTES: usize = 512;
const KEPT_BYTES: usize = 16 << 10;
/// How long a refused peer has to read why.
const LINGER: Duration = Duration::from_secs(1);

/// What one port allows.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most bytes in a frame.
    pub frame: usize,
    /// The most connections at once.
    pub connections: usize,
    /// The time from connecting to the end of the handshake.
    pub handshake: Duration,
    /// The time from one whole frame to the next. A Java client that waits pings every minute.
    pub idle: Duration,
}

/// One call.
pub struct Call {
    /// Who makes it.
    pub caller: Arc<Caller>,
    /// One of the service's [protocols](Service::protocols).
    pub protocol: &'static str,
    /// The name of the method.
    pub method: String,
    /// The request, encoded.
    pub body: Bytes,
    /// The way to answer.
    pub responder: Responder,
}

/// What is served on a port.
pub trait Service: Send + Sync + 'static {
    /// The names of its protocols.
    fn protocols(&self) -> &'static [&'static str];

    /// Whether this address may connect at all.
    fn admits(&self, address: IpAddr) -> Result<(), Fault>;

    /// How a new connection's caller may say who it is.
    fn security(&self) -> Security;

    /// Who a caller is here, if it may call `protocol`. It is asked once for each connection.
    fn authorise(
        &self,
        caller: Caller,
        protocol: &'static str,
    ) -> impl Future<Output = Result<Caller, Fault>> + Send;

    /// Notes that a connection was refused, or was given up during its handshake.
    fn refused(&self, address: IpAddr, user: Option<&str>, why: &Fault);

    /// Handles a call. Its connection's next call waits for this, but not for the answer.
    fn call(&self, call: Call) -> impl Future<Output = ()> + Send;
}

/// Serves connections for as long as it is polled. Each gets a task.
pub async fn serve<S: Service>(listener: TcpListener, limits: Limits, service: S) {
    let service = Arc::new(service);
    let permits = Arc::new(Semaphore::new(limits.connections.min(Semaphore::MAX_PERMITS)));
    let mut was_full = false;
    loop {
        let (socket, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                // Most likely there is no file descriptor left, and none will be at once.
                tracing::warn!(%error, "Cannot accept a connection");
                sleep(Duration::from_millis(250)).await;
                continue;
            }
        };
        let permit = Arc::clone(&permits).try_acquire_owned();
        if permit.is_err() && !was_full {
            tracing::warn!(limit = limits.connections, "Too many connections; dropping new ones");
        }
        was_full = permit.is_err();
        let (Ok(permit), service) = (permit, Arc::clone(&service)) else { continue };
        tokio::spawn(async move {
            serve_connection(socket, peer.ip().to_canonical(), limits, &*service).await;
            drop(permit);
        });
    }
}

/// Why a connection is over.
enum End {
    Closed,
    Silent,
    Refused(Fault),
}

impl From<io::Error> for End {
    fn from(_: io::Error) -> Self {
        Self::Closed
    }
}

async fn serve_connection(
    socket: TcpStream,
    address: IpAddr,
    limits: Limits,
    service: &impl Service,
) {
    // Without it an answer may wait 40 ms, which is no reason to refuse the connection.
    let _ = socket.set_nodelay(true);
    let (mut reader, writer) = socket.into_split();
    let responses = Arc::new(ResponseQueue::new(writer));
    let mut session = Session::new(address, limits.frame, service.security());
    let admitted = service.admits(address);
    let is_admitted = admitted.is_ok();
    let end = match admitted {
        Err(fault) => End::Refused(fault.closing()),
        Ok(()) => tokio::select! {
            biased;
            Err(end) = read_calls(&mut reader, &responses, &mut session, limits, service) => end,
            _ = responses.keep_flushing() => End::Closed,
        },
    };
    match end {
        // So ends a Java client that has no ticket, or wants another protection.
        End::Closed if session.is_negotiating() => {
            let why = "the caller has no token or ticket, or none of the protections offered";
            service.refused(address, None, &Fault::sasl(why));
        }
        End::Closed => {}
        End::Silent => tracing::debug!(%address, "Closed a silent connection"),
        End::Refused(fault) => {
            tracing::warn!(%address, why = ?fault.message, "Connection refused");
            // Or anybody could push the older lines out of an audit log.
            if is_admitted {
                service.refused(address, session.name(), &fault);
            }
            responses.send(frame::failure(frame::NO_CALL, &fault), None);
            // Closing with bytes unread would reset the connection, and lose the reason.
            let linger = async {
                responses.flush().await?;
                drop(responses);
                tokio::io::copy(&mut reader, &mut tokio::io::sink()).await
            };
            let _ = timeout(LINGER, Box::pin(linger)).await;
        }
    }
}

async fn read_calls(
    reader: &mut OwnedReadHalf,
    responses: &Arc<ResponseQueue>,
    session: &mut Session,
    limits: Limits,
    service: &impl Service,
) -> Result<(), End> {
    let mut input = BytesMut::new();
    let served = |name: &[u8]| service.protocols().iter().copied().find(|it| it.as_bytes() == name);
    let slots = Arc::new(Semaphore::new(OPEN_CALLS));
    // Putting one timer off costs less than starting and cancelling one for each frame.
    let (mut caller, mut deadline) = (None, pin!(sleep(limits.handshake)));
    loop {
        match session.step(&mut input).map_err(End::Refused)? {
            Step::Read => {
                if input.is_empty() && input.try_reclaim(KEPT_BYTES) {
                    input = BytesMut::new();
                }
                input.reserve(READ_BYTES);
                let read = tokio::select! {
                    biased;
                    read = reader.read_buf(&mut input) => read?,
                    () = &mut deadline => return Err(End::Silent),
                };
                if read == 0 {
                    return Err(End::Closed);
                }
                continue;
            }
            Step::Write(bytes) => {
                responses.send(bytes, None);
                if let Some(layer) = session.layer() {
                    responses.layer.get_or_init(|| layer);
                }
                continue;
            }
            Step::Introduced(given, protocol) => {
                let protocol = served(protocol.as_bytes()).unwrap_or(service.protocols()[0]);
                let known = service.authorise(given, protocol).await;
                caller =
                    Some((Arc::new(known.map_err(|it| End::Refused(it.closing()))?), protocol));
            }
            Step::Ping => {}
            Step::Call { id, protocol, method, body } => {
                let slot = tokio::select! {
                    biased;
                    slot = Arc::clone(&slots).acquire_owned() => slot.ok(),
                    () = &mut deadline => None,
                };
                let (Some(slot), Some((caller, allowed))) = (slot, caller.clone()) else {
                    return Err(End::Silent);
                };
                let responder = Responder { responses: Arc::clone(responses), call_id: id, slot };
                if protocol == allowed.as_bytes() {
                    service.call(Call { caller, protocol: allowed, method, body, responder }).await;
                } else {
                    responder.fail(&Fault::no_such_protocol(&String::from_utf8_lossy(&protocol)));
                }
            }
        }
        deadline.as_mut().reset(Instant::now() + limits.idle);
    }
}
