//! What a server has whether it is active or not: Hadoop's `RMServiceContext`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use niddy_service::{HostLists, Service, Stored};
use niddy_yarn_protocol::token::Key;
use parking_lot::{Mutex, RwLock};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};

use crate::active::{Active, other};
use crate::clock::Clock;
use crate::failover::{Request, Role};
use crate::link::{Common, Link};
use crate::running::ForPages;
use crate::state::OpenStore;
use crate::{Addresses, Setup, StartError};

pub(crate) struct Context {
    pub(crate) common: Arc<Common>,
    setup: Setup,
    /// As they were last read.
    hosts: Mutex<HostLists>,
    /// The active service, or else `standby`.
    current: RwLock<Arc<ForPages>>,
    /// A service with no node, job or port, for what a standby shows of itself.
    standby: Arc<ForPages>,
    web_port: AtomicU16,
    requests: mpsc::UnboundedSender<Request>,
}

impl Context {
    /// It is not active yet.
    pub(crate) fn new(
        (common, hosts): (Arc<Common>, HostLists),
        setup: &Setup,
        (admin, runtime): (SocketAddr, Handle),
        requests: mpsc::UnboundedSender<Request>,
    ) -> Result<Self, StartError> {
        let (options, clock) = (common.site.options(), Clock::start());
        let settings = (common.site.config(), Arc::clone(&options.service));
        let (service, _) =
            Service::start(Stored::default(), settings, false, clock.now(), Key::random)
                .map_err(other)?;
        let nowhere = (std::sync::mpsc::channel().0, mpsc::unbounded_channel().0);
        let link = Link::new(service, nowhere, clock, (Arc::clone(&common), runtime));
        let [client, master, tracker, _] =
            options.listen.rpc.each_ref().map(|(_, (_, port))| SocketAddr::new(admin.ip(), *port));
        let standby =
            ForPages::new(link, Addresses { client, master, tracker, admin }, Role::Standby)?;
        let (current, hosts) = (RwLock::new(Arc::clone(&standby)), Mutex::new(hosts));
        Ok(Self {
            common,
            setup: setup.clone(),
            hosts,
            current,
            standby,
            web_port: 0.into(),
            requests,
        })
    }

    pub(crate) fn current(&self) -> Arc<ForPages> {
        Arc::clone(&self.current.read())
    }

    pub(crate) fn link(&self) -> Link {
        self.current().link.clone()
    }

    pub(crate) fn is_active(&self) -> bool {
        self.current().role == Role::Active
    }

    pub(crate) fn set_web_port(&self, port: u16) {
        self.web_port.store(port, Ordering::SeqCst);
        self.link().call(|service| service.set_web_port(port));
    }

    /// The files may have changed while another server was active. It blocks.
    pub(crate) fn read_files_again(&self) {
        let site = &self.common.site;
        site.forget_lookups();
        let read =
            site.one_at_a_time(|| site.read_again().map(|reading| site.put_in_force(reading)));
        let mut hosts = self.hosts.lock();
        let of_hosts = site.hosts_again(&hosts).map(|fresh| *hosts = fresh);
        for why in [read, of_hosts].into_iter().filter_map(Result::err) {
            tracing::error!(
                why,
                "Becoming active with what was last read, since the files are refused"
            );
        }
    }

    /// Recovers the state, and serves it until the result is dropped. It blocks.
    pub(crate) fn activate(&self, store: OpenStore) -> Result<Active, StartError> {
        let (hosts, admin) = (self.hosts.lock().clone(), self.standby.addresses.admin);
        let active = Active::start(&self.common, store, hosts, &self.setup)?;
        let [client, master, tracker] = active.addresses;
        let addresses = Addresses { client, master, tracker, admin };
        *self.current.write() = ForPages::new(active.link.clone(), addresses, Role::Active)?;
        if let port @ 1.. = self.web_port.load(Ordering::SeqCst) {
            self.set_web_port(port);
        }
        Ok(active)
    }

    /// Has the pages and the administrators' port answer as a standby's.
    pub(crate) fn stand_by(&self) {
        if let Some(hosts) =
            self.link().call(|service| service.hosts().clone()).filter(|_| self.is_active())
        {
            *self.hosts.lock() = hosts;
        }
        *self.current.write() = Arc::clone(&self.standby);
    }

    pub(crate) async fn ask_to_become(&self, role: Role) -> Result<(), String> {
        let (sender, answer) = oneshot::channel();
        drop(self.requests.send((role, sender)));
        answer.await.map_err(|_| "the server is stopping".to_owned())?
    }
}
