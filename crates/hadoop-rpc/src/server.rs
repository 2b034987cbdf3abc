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

use crate::outbox::Outbox;
use crate::{Caller, Fault, Responder, Session, Step, Tokens, frame};

/// How many of one connection's calls may be unanswered, or their answers unread.
const OPEN_CALLS: usize = 16;
/// The room that a read is given, and the most that a connection keeps between frames.
const READ_ROOM: usize = 512;
const KEPT_ROOM: usize = 16 << 10;
/// How long a refused peer has to read why.
const FAREWELL: Duration = Duration::from_secs(1);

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
#[derive(Debug)]
pub struct Call {
    /// Who makes it.
    pub caller: Arc<Caller>,
    /// The name of the method.
    pub method: String,
    /// The request, encoded.
    pub body: Bytes,
    /// The way to answer.
    pub responder: Responder,
}

/// What is served on a port.
pub trait Service: Send + Sync + 'static {
    /// The name of its protocol.
    fn protocol(&self) -> &str;

    /// Whether this address may connect at all.
    fn admits(&self, address: IpAddr) -> Result<(), Fault>;

    /// The tokens that callers need, or `None` if their word is taken.
    fn tokens(&self) -> Option<Tokens<'_>> {
        None
    }

    /// Sees to a call. Its connection's next call waits for this, but not for the answer.
    fn call(&self, call: Call) -> impl Future<Output = ()> + Send;
}

/// Serves connections for as long as it is polled. Each gets a task.
pub async fn serve<S: Service>(listener: TcpListener, limits: Limits, service: S) {
    let service = Arc::new(service);
    let places = Arc::new(Semaphore::new(limits.connections.min(Semaphore::MAX_PERMITS)));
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
        let place = Arc::clone(&places).try_acquire_owned();
        if place.is_err() && !was_full {
            tracing::warn!(limit = limits.connections, "Too many connections; dropping new ones");
        }
        was_full = place.is_err();
        let (Ok(place), service) = (place, Arc::clone(&service)) else { continue };
        tokio::spawn(async move {
            attend(socket, peer.ip().to_canonical(), limits, &*service).await;
            drop(place);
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

async fn attend(socket: TcpStream, address: IpAddr, limits: Limits, service: &impl Service) {
    // Without it an answer may wait 40 ms, which is no reason to refuse the connection.
    let _ = socket.set_nodelay(true);
    let (mut reader, writer) = socket.into_split();
    let outbox = Arc::new(Outbox::new(writer));
    let end = tokio::select! {
        biased;
        Err(end) = converse(&mut reader, &outbox, address, limits, service) => end,
        _ = outbox.keep_flushing() => End::Closed,
    };
    match end {
        End::Closed => {}
        End::Silent => tracing::debug!(%address, "Closed a silent connection"),
        End::Refused(fault) => {
            tracing::warn!(%address, why = ?fault.message, "Connection refused");
            outbox.send(frame::failure(frame::NO_CALL, &fault), None);
            // Closing with bytes unread would reset the connection, and lose the reason.
            let farewell = async {
                outbox.flush().await?;
                drop(outbox);
                tokio::io::copy(&mut reader, &mut tokio::io::sink()).await
            };
            let _ = timeout(FAREWELL, Box::pin(farewell)).await;
        }
    }
}

async fn converse(
    reader: &mut OwnedReadHalf,
    outbox: &Arc<Outbox>,
    address: IpAddr,
    limits: Limits,
    service: &impl Service,
) -> Result<(), End> {
    service.admits(address).map_err(|fault| End::Refused(fault.closing()))?;
    let (mut session, mut input) = (Session::new(address, limits.frame), BytesMut::new());
    let slots = Arc::new(Semaphore::new(OPEN_CALLS));
    // Putting one timer off costs less than starting and cancelling one for each frame.
    let (mut caller, mut patience) = (None, pin!(sleep(limits.handshake)));
    loop {
        match session.step(&mut input, service.tokens()).map_err(End::Refused)? {
            Step::Read => {
                if input.is_empty() && input.try_reclaim(KEPT_ROOM) {
                    input = BytesMut::new();
                }
                input.reserve(READ_ROOM);
                let read = tokio::select! {
                    biased;
                    read = reader.read_buf(&mut input) => read?,
                    () = &mut patience => return Err(End::Silent),
                };
                if read == 0 {
                    return Err(End::Closed);
                }
                continue;
            }
            Step::Write(bytes) => {
                outbox.send(bytes, None);
                continue;
            }
            Step::Introduced(known) => caller = Some(Arc::new(known)),
            Step::Ping => {}
            Step::Call { id, protocol, method, body } => {
                let slot = tokio::select! {
                    biased;
                    slot = Arc::clone(&slots).acquire_owned() => slot.ok(),
                    () = &mut patience => None,
                };
                let (Some(slot), Some(caller)) = (slot, caller.clone()) else {
                    return Err(End::Silent);
                };
                let responder = Responder { outbox: Arc::clone(outbox), call_id: id, slot };
                if protocol == service.protocol().as_bytes() {
                    service.call(Call { caller, method, body, responder }).await;
                } else {
                    responder.fail(&Fault::no_such_protocol(&String::from_utf8_lossy(&protocol)));
                }
            }
        }
        patience.as_mut().reset(Instant::now() + limits.idle);
    }
}
