//! The writing half of a connection. Whichever thread has an answer writes it, without waiting;
//! only what the socket will not take at once is left for the connection's task.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::sync::{Arc, OnceLock};

use bytes::{Buf, Bytes};
use parking_lot::Mutex;
use prost::Message;
use tokio::net::tcp::OwnedWriteHalf;
use tokio::sync::{Notify, OwnedSemaphorePermit};

use crate::protection::Layer;
use crate::{Fault, frame};

/// A call's place among those that its connection may have open. It is held until the answer has
/// left, so a peer that does not read is soon not read from.
type Slot = Option<OwnedSemaphorePermit>;

pub(crate) struct ResponseQueue {
    socket: OwnedWriteHalf,
    unsent: Mutex<VecDeque<(Bytes, Slot)>>,
    backed_up: Notify,
    /// What protects every frame from the end of the handshake on.
    pub(crate) layer: OnceLock<Arc<Mutex<Layer>>>,
}

impl ResponseQueue {
    pub(crate) fn new(socket: OwnedWriteHalf) -> Self {
        Self { socket, unsent: Mutex::default(), backed_up: Notify::new(), layer: OnceLock::new() }
    }

    pub(crate) fn send(&self, mut frame: Vec<u8>, slot: Slot) {
        // Under this lock, so that frames leave in the order of their numbers.
        let mut unsent = self.unsent.lock();
        if let Some(layer) = self.layer.get() {
            match layer.lock().wrap(&frame, |message| frame::success(frame::SASL_CALL, message)) {
                Ok(wrapped) => frame = wrapped,
                Err(why) => return tracing::warn!(%why, "Cannot protect an answer"),
            }
        }
        let written =
            if unsent.is_empty() { self.socket.try_write(&frame).unwrap_or(0) } else { 0 };
        if written < frame.len() {
            unsent.push_back((Bytes::from(frame).slice(written..), slot));
            self.backed_up.notify_one();
        }
    }

    /// Writes what backs up, until the socket fails.
    pub(crate) async fn keep_flushing(&self) -> io::Error {
        loop {
            self.backed_up.notified().await;
            if let Err(error) = self.flush().await {
                return error;
            }
        }
    }

    pub(crate) async fn flush(&self) -> io::Result<()> {
        loop {
            self.socket.writable().await?;
            let mut unsent = self.unsent.lock();
            let Some((bytes, _)) = unsent.front_mut() else { return Ok(()) };
            match self.socket.try_write(bytes) {
                Ok(written) if written == bytes.len() => drop(unsent.pop_front()),
                Ok(written) => bytes.advance(written),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(error) => return Err(error),
            }
        }
    }
}

/// The way to answer one call, from any thread. It never blocks.
pub struct Responder {
    pub(crate) responses: Arc<ResponseQueue>,
    pub(crate) call_id: i32,
    pub(crate) slot: OwnedSemaphorePermit,
}

impl Responder {
    /// Sends the call's result.
    pub fn answer(self, result: Result<impl Message, Fault>) {
        match result {
            Ok(response) => self.succeed(&response),
            Err(fault) => self.fail(&fault),
        }
    }

    /// Sends a response.
    pub fn succeed(self, response: &impl Message) {
        self.responses.send(frame::success(self.call_id, response), Some(self.slot));
    }

    /// Sends an error.
    pub fn fail(self, fault: &Fault) {
        tracing::debug!(class = &*fault.class, why = ?fault.message, "Call refused");
        self.responses.send(frame::failure(self.call_id, fault), Some(self.slot));
    }
}
