//! Attempts that start and end, and applications that move. In Hadoop:
//! `AbstractLeafQueue.submitApplicationAttempt`, `CapacityScheduler.moveApplication`.

use niddy_cluster::{Amounts, AppKey, Asks, Cluster, Master, PartitionKey, QueueKey, Reason, Wait};

use super::{AppState, Phase};
use crate::keys;
use crate::partitions::PerPartition;
use crate::scheduler::CapacityScheduler;
use crate::users::Holding;

impl CapacityScheduler {
    pub(crate) fn start_attempt(&mut self, cluster: &Cluster, app: AppKey, recovered: bool) {
        self.delist(app);
        let (entry, before) = (&cluster[app], &self.apps[app]);
        let mut state = AppState::new(cluster, app, before.queue, before.first_priority);
        state.counts_as_asking = before.counts_as_asking;
        state.ordering.submitted_at = before.ordering.submitted_at;
        state.ordering.recovered = recovered;
        state.sorts_nodes = self.tree[state.queue].rules.sorts_nodes;
        (state.master, state.master_partition) = match entry.master {
            Master::None => (Amounts::ZERO, entry.master_partition),
            Master::Unmanaged => (cluster.minimum().clone(), PartitionKey::DEFAULT),
            Master::Awaited | Master::Granted => {
                (entry.master_size().clone(), entry.master_partition)
            }
        };
        self.apps.insert(app, state);
        let phase = self.track_attempt(cluster, app);
        self.enter(cluster, app, phase);
    }

    /// Puts an attempt into its leaf, as held or pending.
    pub(super) fn enter(&mut self, cluster: &Cluster, app: AppKey, phase: Phase) {
        let state = &mut self.apps[app];
        state.phase = phase;
        let (leaf, user) = (state.queue, state.user);
        self.tree[leaf].get_or_add_user(cluster, user);
        self.enlist(app);
        self.monitors.wake();
        if phase == Phase::Pending {
            self.tree[leaf].leaf.users.count_apps(user, 1, 0);
            if self.tree.by.any_positive(cluster.total()) {
                self.activate_pending(cluster, leaf);
            }
        }
    }

    /// Takes an attempt out of its leaf, and returns the phase that it was in.
    fn leave(&mut self, cluster: &Cluster, app: AppKey) -> Phase {
        self.delist(app);
        let state = &mut self.apps[app];
        let phase = std::mem::replace(&mut state.phase, Phase::Idle);
        let (leaf, user) = (state.queue, state.user);
        if phase == Phase::Active {
            self.charge_master(app, -1);
        } else if phase == Phase::Held {
            // Its user was dropped if their last other application has ended, and comes back here.
            self.tree[leaf].get_or_add_user(cluster, user);
        }
        let users = &mut self.tree[leaf].leaf.users;
        users.count_apps(
            user,
            -i32::from(phase == Phase::Pending),
            -i32::from(phase == Phase::Active),
        );
        // A held attempt's leaving never drops its user. Hadoop's
        // `AbstractLeafQueue.removeApplicationAttempt` keeps one who has nothing left, too; it can
        // drop one who still runs (`held-application-makes-user-vanish`).
        if phase != Phase::Held
            && let Some(holdings) = users.forget_if_gone(cluster, user)
        {
            self.keep_former_holdings(app, &holdings);
        }
        self.activate_pending(cluster, leaf);
        self.monitors.wake();
        phase
    }

    /// The leaf of `last` has forgotten its user, who had `holdings` there. Hadoop's
    /// `CapacityHeadroomProvider` keeps that entry, for each of their applications that goes by the leaf.
    fn keep_former_holdings(&mut self, last: AppKey, holdings: &PerPartition<Holding>) {
        let (leaf, user) = (self.apps[last].queue, self.apps[last].user);
        let moved_out = &mut self.tree[leaf].leaf.moved_out;
        moved_out.push(last);
        moved_out.retain(|&app| {
            let Some(state) = self.apps.get_mut(app).filter(|it| it.goes_by_users_of(leaf)) else {
                return false;
            };
            if state.user == user {
                state.former_holdings = Some(Box::new(holdings.clone()));
            }
            state.user != user
        });
    }

    pub(crate) fn end_attempt(&mut self, cluster: &Cluster, app: AppKey, asks: &Asks) {
        self.charge_asks(self.apps[app].queue, asks, -1);
        let phase = self.leave(cluster, app);
        self.untrack_attempt(cluster, app, phase);
    }

    fn charge_asks(&mut self, leaf: QueueKey, asks: &Asks, sign: i64) {
        for ask in asks.iter() {
            self.charge_ask(leaf, ask.partition, &ask.any, sign);
        }
    }

    pub(crate) fn move_to(
        &mut self,
        cluster: &Cluster,
        app: AppKey,
        name: &str,
    ) -> Result<QueueKey, Wait> {
        let target = self.check_move(cluster, app, name)?;
        let (source, entry) = (self.apps[app].queue, &cluster[app]);
        self.count_in(cluster, target);
        for key in [&entry.containers, &entry.reservations]
            .into_iter()
            .flat_map(|list| cluster.by_id(list))
        {
            self.move_container(cluster, key, source, target);
        }
        let phase = self.leave(cluster, app);
        self.stop_asking(cluster, app);
        self.apps[app].queue = target;
        let moved_out = &mut self.tree[source].leaf.moved_out;
        moved_out.retain(|&it| it != app && self.apps.get(it).is_some());
        moved_out.extend(self.apps[app].goes_by_users_of(source).then_some(app));
        if phase == Phase::Held {
            self.enter(cluster, app, Phase::Held);
        } else if phase != Phase::Idle {
            self.tree[source].running -= 1;
            self.tree[target].running += 1;
            self.enter(cluster, app, Phase::Pending);
        }
        self.charge_asks(source, &entry.asks, -1);
        self.charge_asks(target, &entry.asks, 1);
        if !entry.asks.is_empty() {
            self.start_asking(cluster, app);
        }
        self.count_out(source);
        Ok(target)
    }

    fn check_move(&mut self, cluster: &Cluster, app: AppKey, name: &str) -> Result<QueueKey, Wait> {
        let target = self.leaf_to_move_to(name)?;
        self.apps[app].forgets_unlabelled |= cluster.settings().labels_enabled();
        self.check_labels(cluster, app, target)?;
        self.check_queue_takes(cluster, target, cluster[app].user).map(|()| target)
    }

    pub(super) fn leaf_to_move_to(&self, name: &str) -> Result<QueueKey, Wait> {
        let unknown = || Wait::unknown_queue(format!("there is no queue {name:?}"));
        let target = self.tree.find_for_app(name).ok_or_else(unknown)?;
        self.leaf(target).map(|_| target)
    }

    /// Whether `target` may use every label that `app` has asked for.
    pub(super) fn check_labels(
        &self,
        cluster: &Cluster,
        app: AppKey,
        target: QueueKey,
    ) -> Result<(), Wait> {
        let (queue, entry) = (&self.tree[target], &cluster[app]);
        if let Some(&barred) = entry.partitions.iter().find(|&&partition| !queue.may_use(partition))
        {
            let labels = queue.options.labels.as_deref().unwrap_or_default().join(",");
            return Err(Wait::new(Reason::NoLabelAccess)
                .in_queue(&queue.path)
                .with_note(format!("the label {:?} cannot be used", cluster[barred].name))
                .with_setting(queue.prefix.key(keys::LABELS), labels));
        }
        Ok(())
    }
}
