//! A master's heartbeat, and its reply. In Hadoop this is `DefaultAMSProcessor.allocate`.

use niddy_cluster::{AppKey, ContainerKey, Rules};

use super::ResourceManager;
use crate::{Effect, Error, MasterHeartbeat, MasterReply};

impl ResourceManager {
    pub(super) fn master_heartbeat(&mut self, call: &MasterHeartbeat) -> Result<(), Error> {
        let key = self.registered_key(call.attempt)?;
        if self.attempts[key].finished {
            self.validate_requests(key, &call.requests)?;
            self.reply_to_finished_master(key);
            return Ok(());
        }
        let blacklist = !call.blacklist_add.is_empty() || !call.blacklist_remove.is_empty();
        let asks = blacklist || !call.requests.is_empty();
        let totals = (asks || !call.release.is_empty()) && self.enter_call(key, call)?;
        let is_resumed = self.resume_gang(key);
        self.reply_to_master(key);
        if asks || is_resumed {
            self.policy.asks_sent(&self.cluster, key, totals);
        }
        Ok(())
    }

    /// It learns of ends, and gets nothing more (`DefaultAMSProcessor.allocate`).
    #[cold]
    fn reply_to_finished_master(&mut self, key: AppKey) {
        self.effects.push_back(Effect::MasterReply(MasterReply {
            attempt: self.cluster[key].attempt,
            granted: Vec::new(),
            ended: std::mem::take(&mut self.attempts[key].ended_containers),
            marked: Vec::new(),
            headroom: niddy_records::Resource::ZERO,
        }));
    }

    /// Enters what a master releases, asks for and blacklists, and says whether it asked for a `*`.
    #[inline(never)]
    fn enter_call(&mut self, key: AppKey, call: &MasterHeartbeat) -> Result<bool, Error> {
        let attempt = call.attempt;
        if let Some(other) =
            call.release.iter().find(|id| id.application() != attempt.application())
        {
            return Err(Error::Invalid(format!("{other} is not a container of {attempt}")));
        }
        self.validate_requests(key, &call.requests)?;
        self.check_gang_requests(key)?;

        call.release.iter().for_each(|&container| self.release(key, container));
        self.auto_correct(key);
        let pending = self.cluster[key].asks.pending().clone();
        let totals = self.enter_requests(key);
        if !self.cluster[key].asks.pending().fits_in(&pending) {
            self.note_ask(key);
        }
        if !call.blacklist_add.is_empty() || !call.blacklist_remove.is_empty() {
            let [add, remove] = [&call.blacklist_add, &call.blacklist_remove]
                .map(|names| Vec::from_iter(names.iter().map(|name| self.cluster.place(name))));
            self.cluster.update_blacklist(key, &add, &remove);
        }
        Ok(totals)
    }

    #[inline]
    fn reply_to_master(&mut self, key: AppKey) {
        let (is_brief, mut granted) = (self.is_brief(), Vec::new());
        if is_brief {
            self.fetch_briefly(key);
        } else if !self.cluster[key].unfetched.is_empty() {
            granted.reserve_exact(self.cluster[key].unfetched.len());
            self.cluster.fetch(key, |cluster, new| granted.push(cluster.record(&cluster[new])));
        }
        let (cluster, attempt) = (&self.cluster, &mut self.attempts[key]);
        let mut marked = Vec::new();
        if !attempt.marked.is_empty() {
            let once = self.policy.warns_once();
            // Hadoop's Capacity Scheduler also tells of a mark that has lapsed.
            let tells_all = once && cluster.rules() == Rules::Hadoop;
            let is_told = |key: ContainerKey| tells_all || cluster[key].marked;
            attempt.marked.retain(|&id| cluster.find_container(id).is_some_and(is_told));
            attempt.marked.sort_unstable();
            attempt.marked.dedup();
            marked =
                if once { std::mem::take(&mut attempt.marked) } else { attempt.marked.clone() };
        }
        let mut headroom = self.policy.headroom(cluster, key);
        if is_brief {
            return attempt.ended_containers.clear();
        }
        // Hadoop's `getHeadroom` goes below zero in a queue that is over its maximum.
        if cluster.rules() != Rules::Hadoop {
            headroom = headroom.non_negative();
        }
        self.effects.push_back(Effect::MasterReply(MasterReply {
            attempt: cluster[key].attempt,
            granted,
            ended: std::mem::take(&mut attempt.ended_containers),
            marked,
            headroom: cluster.types().named(&headroom),
        }));
    }
}
