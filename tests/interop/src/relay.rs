//! A link between two ports of this machine that can be cut, and that can tamper with what it carries.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::cluster::local;

/// What is done to the next bytes that a client sends.
type Tamper = fn(&mut Vec<u8>);

pub(crate) struct Relay {
    pub(crate) address: SocketAddr,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    is_cut: AtomicBool,
    tamper: std::sync::Mutex<Option<Tamper>>,
}

impl Relay {
    /// It lasts as long as the process.
    pub(crate) fn to(server: SocketAddr) -> io::Result<Self> {
        let (listener, state) = (TcpListener::bind(local(0))?, Arc::<State>::default());
        let relay = Self { address: listener.local_addr()?, state: Arc::clone(&state) };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(server) else { continue };
                let ends = [Arc::new(client), Arc::new(server)];
                for from in 0..2 {
                    let (ends, state) = (ends.clone(), Arc::clone(&state));
                    thread::spawn(move || {
                        let _ = state.carry(&ends[from], &ends[1 - from], from == 0);
                        ends.iter().for_each(|end| drop(end.shutdown(Shutdown::Both)));
                    });
                }
            }
        });
        Ok(relay)
    }

    /// While it is cut, neither side hears anything. What they sent arrives late.
    pub(crate) fn set_cut(&self, is_cut: bool) {
        self.state.is_cut.store(is_cut, Ordering::SeqCst);
    }

    pub(crate) fn tamper_once(&self, tamper: Tamper) {
        *self.state.tamper.lock().expect("nothing panics with it") = Some(tamper);
    }
}

impl State {
    fn carry(
        &self,
        mut from: &TcpStream,
        mut to: &TcpStream,
        is_from_client: bool,
    ) -> io::Result<()> {
        to.set_nodelay(true)?;
        let mut buffer = vec![0; 64 << 10];
        loop {
            let length = from.read(&mut buffer)?;
            while self.is_cut.load(Ordering::SeqCst) {
                thread::sleep(Duration::from_millis(10));
            }
            if length == 0 {
                return Ok(());
            }
            let mut bytes = buffer[..length].to_vec();
            let tamper = self.tamper.lock().ok().and_then(|mut it| it.take_if(|_| is_from_client));
            tamper.into_iter().for_each(|tamper| tamper(&mut bytes));
            to.write_all(&bytes)?;
        }
    }
}
