//! What the pages see of the server.

use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use niddy_records::{ApplicationId, Resource};
use niddy_rm_core::ResourceManager;
use niddy_service::{
    Change, LabelChange, Offered, Refusal, Running, Service, Setting, SignedIn, Standing, Timings,
    User, View, Viewer, WebOptions,
};
use niddy_yarn_protocol::client::Submission;
use niddy_yarn_protocol::common::Token;
use parking_lot::Mutex;

use crate::failover::Role;
use crate::link::{Answer, Link};
use crate::logs::Audit;
use crate::peers::ActivePeer;
use crate::{Addresses, StartError};

/// A shorter value of a sensitive key, such as `true`, is no reason to hide others that contain it.
const SHORTEST_SECRET: usize = 6;

pub(crate) struct ForPages {
    pub(crate) link: Link,
    pub(crate) addresses: Addresses,
    pub(crate) role: Role,
    active_peer: ActivePeer,
    /// However many ask, and however much changes, reading costs the service one view a second.
    view: Mutex<Arc<View>>,
    /// Whether a change has come over REST since, which its caller must find in the next list.
    has_changed: AtomicBool,
}

impl ForPages {
    pub(crate) fn new(
        link: Link,
        addresses: Addresses,
        role: Role,
    ) -> Result<Arc<Self>, StartError> {
        let view = link
            .call(Service::view)
            .ok_or(StartError::Other("the server has failed".to_owned()))?;
        let (active_peer, has_changed) = Default::default();
        Ok(Arc::new(Self {
            link,
            addresses,
            role,
            active_peer,
            view: Mutex::new(view),
            has_changed,
        }))
    }

    /// Starts a change, and waits for its answer. The next view has it.
    fn awaited(&self, start: impl FnOnce(Box<dyn Answer>)) -> Result<(), Refusal> {
        self.answered(|answer| start(Box::new(move |_: &Service, result| answer(result))))?;
        self.has_changed.store(true, Ordering::Relaxed);
        Ok(())
    }

    fn answered<T: Send + 'static>(
        &self,
        start: impl FnOnce(Box<dyn FnOnce(Result<T, Refusal>) + Send>),
    ) -> Result<T, Refusal> {
        let (sender, answer) = mpsc::channel();
        if self.role == Role::Standby {
            return Err(Refusal::NotActive);
        }
        start(Box::new(move |result| drop(sender.send(result))));
        answer.recv().map_err(|_| Refusal::NotActive)?
    }
}

impl Running for ForPages {
    fn view(&self) -> Arc<View> {
        let mut view = self.view.lock();
        let is_old = view.at + View::MAX_AGE <= self.link.clock.now();
        if (self.has_changed.swap(false, Ordering::Relaxed) || is_old)
            && let Some(fresh) = self.link.call(Service::view)
        {
            *view = fresh;
        }
        Arc::clone(&view)
    }

    fn ask(&self, question: Box<dyn FnOnce(&ResourceManager) + '_>) {
        self.link.call(|service| question(service.core()));
    }

    fn user(&self, name: &str) -> User {
        self.link.site().user(name)
    }

    fn viewer(&self, user: User, view: &View) -> Option<Viewer> {
        self.link.call(|service| service.viewer(user, view))
    }

    fn new_application(&self) -> Result<(ApplicationId, Resource), Refusal> {
        let new =
            |it: &mut Service| (it.new_application().id.read(), it.core().maximum_allocation(None));
        self.link.call(new).ok_or(Refusal::NotActive)
    }

    fn submit(&self, user: &User, submission: Submission) -> Result<(), Refusal> {
        self.awaited(|answer| self.link.submit(user, submission, answer))
    }

    fn change(&self, user: &User, id: ApplicationId, change: Change) -> Result<(), Refusal> {
        self.awaited(|answer| self.link.change_application(user, id, change, answer))
    }

    fn change_labels(&self, user: &User, change: LabelChange) -> Result<(), Refusal> {
        self.awaited(|answer| self.link.change_labels(user, change, answer))
    }

    fn audit_refusal(&self, user: &User, operation: &str, why: &str) {
        let refusal = Refusal::Forbidden(why.to_owned());
        self.link.logs().audit(&Audit::new(user, operation, "RMWebService"), Err(&refusal));
    }

    fn admits(&self, address: IpAddr) -> bool {
        self.link.site().options().listen.admits(address.to_canonical())
    }

    fn web_options(&self) -> Arc<WebOptions> {
        Arc::clone(&self.link.site().options().web)
    }

    fn standing(&self) -> Option<Standing> {
        let id = self.link.site().options().pair.as_ref()?.id.clone();
        Some(Standing {
            id,
            is_active: self.role == Role::Active,
            is_connected: self.link.has_zookeeper(),
        })
    }

    fn active_peer(&self) -> Option<(String, u16)> {
        self.active_peer.pages(&self.link.site().options(), &self.link.renewer().runtime)
    }

    fn sign_in(&self, offered: &Offered, address: IpAddr) -> Result<SignedIn, Refusal> {
        self.link.sign_in(offered, address)
    }

    fn issue_token(
        &self,
        SignedIn { user, token_caller, .. }: &SignedIn,
        renewer: &str,
    ) -> Result<Token, Refusal> {
        self.answered(|answer| self.link.issue_token(user, token_caller.clone(), renewer, answer))
    }

    fn renew_token(
        &self,
        SignedIn { user, token_caller, .. }: &SignedIn,
        token: &Token,
    ) -> Result<i64, Refusal> {
        self.answered(|answer| self.link.renew_token(user, token_caller.clone(), token, answer))
    }

    fn cancel_token(
        &self,
        SignedIn { user, token_caller, .. }: &SignedIn,
        token: &Token,
    ) -> Result<(), Refusal> {
        self.answered(|answer| self.link.cancel_token(user, token_caller.clone(), token, answer))
    }

    fn rpc_ports(&self) -> [u16; 4] {
        let Addresses { client, master, tracker, admin } = self.addresses;
        [client, master, tracker, admin].map(|address| address.port())
    }

    fn timings(&self) -> &Timings {
        self.link.timings()
    }

    fn settings(&self) -> Vec<Setting> {
        let (loaded, options) = (self.link.site().loaded(), self.link.site().options());
        let is_secret = |key: &str| options.sensitive_keys.iter().any(|it| it.is_match(key));
        let secrets =
            loaded.keys().filter(|key| is_secret(key)).filter_map(|key| loaded.value(key));
        let secrets = Vec::from_iter(secrets.filter(|it| it.len() >= SHORTEST_SECRET));
        let setting = |key: &str| {
            let setting = loaded.setting(key)?;
            let source = setting.file().and_then(|file| file.file_name()?.to_str());
            // A variable may have brought a secret into another key's value.
            let is_shown =
                |value: &&str| !is_secret(key) && !secrets.iter().any(|it| value.contains(it));
            let value = Some(setting.value()).filter(is_shown).map(str::to_owned);
            Some(Setting {
                key: key.to_owned(),
                value,
                source: source.unwrap_or("--set").to_owned(),
            })
        };
        loaded.keys().filter_map(setting).collect()
    }

    fn place_of(&self, key: &str) -> Option<String> {
        let loaded = self.link.site().loaded();
        let setting = loaded.setting(key)?;
        Some(format!("{}:{}", setting.file()?.display(), setting.line()?))
    }
}
