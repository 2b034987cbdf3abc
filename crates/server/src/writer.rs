//! The store's thread. It commits all that has gathered at once, and then tells the service.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use niddy_service::{Write, Written};
use niddy_store::{Batch, Error, Store};

use crate::link::Link;

/// How often a disk that is full is tried again.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// Ends when the service is gone and its writes are made, or when the store is fenced.
pub(crate) fn keep_writing(store: &mut dyn Store, writes: &Receiver<Write>, link: &Link) {
    // Looking for room takes it up for a moment, so a full disk is only looked at now and then.
    let (mut unsaved, mut full_until) = (Write::default(), Instant::now());
    loop {
        let first = writes.recv_timeout(RETRY_INTERVAL);
        let is_last = matches!(first, Err(RecvTimeoutError::Disconnected));
        for Write { batch, up_to } in first.into_iter().chain(writes.try_iter()) {
            unsaved.batch.extend(batch);
            unsaved.up_to = up_to;
        }
        let result = match unsaved.batch.is_empty() {
            true if is_last => Ok(Vec::new()),
            true => store.check().map(|()| Vec::new()),
            false => {
                link.timings().commits.observe_closure_duration(|| write(store, &mut unsaved.batch))
            }
        };
        let outcome = match &result {
            // Callers get no answer, and so ask the next server.
            Err(Error::Fenced) => {
                return tracing::warn!("Another server has the store, or may have");
            }
            Err(why) => Written::Failed(why.to_string()),
            Ok(_) if Instant::now() < full_until => Written::DurableWithoutRoom,
            Ok(_) if store.has_room() => Written::Durable,
            Ok(_) => {
                full_until = Instant::now() + RETRY_INTERVAL;
                Written::DurableWithoutRoom
            }
        };
        link.call(|service| {
            result.iter().flatten().for_each(|key| service.record_too_large(key));
            service.written(unsaved.up_to, outcome);
        });
        if is_last {
            return;
        }
        unsaved.batch.retain(|_, _| result.is_err());
    }
}

/// Writes all that the store will take, and gives the keys that it found too large.
pub(crate) fn write(store: &mut dyn Store, batch: &mut Batch) -> Result<Vec<String>, Error> {
    let (mut keys, mut refused) = (Vec::new(), Batch::new());
    loop {
        match store.write(batch) {
            Err(Error::TooLarge(key)) => {
                let below = format!("{key}/");
                let (out, rest): (Batch, Batch) = std::mem::take(batch)
                    .into_iter()
                    .partition(|(it, _)| *it == key || it.starts_with(&below));
                refused.extend(out);
                *batch = rest;
                keys.push(key);
            }
            Ok(()) => return Ok(keys),
            Err(why) => {
                batch.append(&mut refused);
                return Err(why);
            }
        }
    }
}
