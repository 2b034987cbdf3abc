//! Preemption's part of a [`Checkpoint`](crate::Checkpoint).

use niddy_cluster::{AppKey, AskKey, Cluster};
use niddy_records::{ApplicationId, ContainerId};

use super::plan::Victim;
use super::search::Round;
use super::starvation::Clocks;
use super::{Claim, Stage};
use crate::GlobalScheduler;
use crate::checkpoint::{SavedClaim, SavedClaims, ask_key, restore_tasks, save_tasks};

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items
}

impl GlobalScheduler {
    pub(crate) fn save_claims(&self, cluster: &Cluster) -> SavedClaims {
        let (state, round) = (&self.claims, &self.claims.round);
        let id = |app: AppKey| cluster[app].attempt.application();
        let ask = |key: AskKey| (key.priority, key.request_id);
        let claim = |claim: &Claim| SavedClaim {
            application: claim.attempt.application(),
            ask: ask(claim.key),
            tasks: save_tasks(cluster, &claim.tasks),
            victims: claim.victims.iter().map(|victim| (victim.id, victim.is_gang)).collect(),
            is_killed: claim.stage == Stage::Killed,
        };
        let first_ask = |&class| {
            let rank = self.waiting.classes.get(class)?.first?;
            Some((id(rank.app), ask(rank.ask(cluster).key)))
        };
        let clocks = state.clocks.iter().filter(|((leaf, _), _)| self.queues.knows(*leaf));
        SavedClaims {
            claims: state.all.iter().map(claim).collect(),
            warned: sorted(state.warned.iter().map(|(&key, &at)| (cluster[key].id, at))),
            preempted: sorted(state.preempted.iter().map(|(&app, &count)| (id(app), count))),
            clocks: sorted(
                clocks.map(|(&(leaf, on), it)| {
                    (self.save_queue(cluster, leaf, on), it.minimum, it.due)
                }),
            ),
            failed: round.failed.as_ref().map(|failed| sorted(failed.iter().filter_map(first_ask))),
            is_search_wanted: round.is_wanted,
            search_not_before: round.not_before,
            search_began_at: round.began_at,
            search_again_at: round.retry_at,
            next_node: round.next_node,
        }
    }

    pub(crate) fn restore_claims(&mut self, cluster: &Cluster, saved: &SavedClaims) {
        let victim = |&(id, is_gang): &(ContainerId, bool)| {
            Some(Victim { container: cluster.find_container(id)?, id, is_gang })
        };
        let claim = |saved: &SavedClaim| {
            let app = cluster.app_key(saved.application)?;
            Some(Claim {
                app,
                attempt: cluster[app].attempt,
                key: ask_key(saved.ask),
                tasks: restore_tasks(cluster, &saved.tasks)?,
                victims: saved.victims.iter().filter_map(victim).collect(),
                stage: if saved.is_killed { Stage::Killed } else { Stage::Warning },
            })
        };
        let class = |(id, ask): &(ApplicationId, (i32, i64))| {
            let app = cluster.app_key(*id)?;
            let is_asked = |&&(_, index): &&(_, u32)| {
                cluster[app].asks.all()[index as usize].key == ask_key(*ask)
            };
            self.apps[app].entries.iter().find(is_asked).map(|(class, _)| *class)
        };
        let round = Round {
            is_wanted: saved.is_search_wanted,
            failed: saved.failed.as_ref().map(|failed| failed.iter().filter_map(class).collect()),
            not_before: saved.search_not_before,
            began_at: saved.search_began_at,
            retry_at: saved.search_again_at,
            next_node: saved.next_node.min(u32::MAX as usize),
        };
        let clocks = saved.clocks.iter().filter_map(|(queue, minimum, due)| {
            Some((self.restore_queue(cluster, queue)?, Clocks { minimum: *minimum, due: *due }))
        });
        self.claims.clocks = clocks.collect();
        self.refresh_dues();
        let state = &mut self.claims;
        state.all = saved.claims.iter().filter_map(claim).collect();
        state.warned = saved
            .warned
            .iter()
            .filter_map(|&(id, at)| Some((cluster.find_container(id)?, at)))
            .collect();
        state.preempted = saved
            .preempted
            .iter()
            .filter_map(|(id, count)| Some((cluster.app_key(*id)?, *count)))
            .collect();
        (state.round, state.may_withdraw) = (round, true);
        self.keep_room_for_claims(cluster);
    }
}
