//! Brings stale workloads up to date, and queues what they have to write.

use super::{Engine, Stale};
use crate::{cluster::Kind, key::Key, shard::Holder, workload::Workload, write::Lane};

/// Workloads to refresh in one turn, so that a change to thousands holds up no wake-up.
const REFRESHES_PER_TURN: usize = 200;

impl Engine {
    pub(super) fn reconcile(&mut self) {
        let mut room = REFRESHES_PER_TURN;
        let has_turn = |_: &Key, how: &mut Stale| {
            *how < Stale::Objects || room.checked_sub(1).inspect(|&left| room = left).is_some()
        };
        let batch: Vec<_> = self.stale.extract_if(has_turn).collect();
        if self.stale.is_empty() {
            self.stale.shrink_to(512);
        }
        for (key, how) in batch {
            self.update(&key, how);
        }
    }

    pub(super) fn update(&mut self, key: &Key, how: Stale) {
        if how == Stale::Objects {
            self.refresh(key);
        }
        let Some(entry) = self.entries.get_mut(key) else { return };
        let Some(workload) = &mut entry.workload else { return };
        let context = self.world.context(&entry.objects);
        let thorough = workload.step(context) || how > Stale::Load;
        for lane in Lane::ALL.into_iter().filter(|_| !self.world.outlets.shadow) {
            if let Some(priority) = workload.due(lane, context, thorough) {
                self.queue.push(key, &mut workload.lanes, lane, priority);
            }
        }
        let next = workload.next(context);
        if next != entry.timer {
            entry.timer.and_then(|old| self.timers.remove(&(old, workload.id)));
            next.and_then(|next| self.timers.insert((next, workload.id), key.clone()));
            entry.timer = next;
        }
    }

    /// Adopts, drops or refreshes the workload, as its objects and the leases now stand.
    fn refresh(&mut self, key: &Key) {
        let uid = self.owned_uid(key);
        let Some(entry) = self.entries.get_mut(key) else { return };
        if let Some(old) = entry.workload.take_if(|workload| Some(&workload.uid) != uid.as_ref()) {
            self.world.outlets.collector.stop(old.id);
            self.keys.remove(&old.id);
            entry.timer.take().and_then(|timer| self.timers.remove(&(timer, old.id)));
        }
        let context = self.world.context(&entry.objects);
        let topics = uid.map_or(Vec::new(), |uid| {
            let workload = entry.workload.get_or_insert_with(|| {
                self.last_id += 1;
                self.keys.insert(self.last_id, key.clone());
                Box::new(Workload::new(key.clone(), self.last_id, uid, context))
            });
            workload.refresh(context, |topic| self.followers.of(topic).len())
        });
        self.followers.replace(key, &entry.topics, &topics);
        entry.topics = topics;
        if entry.objects.is_empty() {
            self.entries.remove(key);
        }
    }

    /// The identity of the workload, if this replica owns it and knows enough to act on it.
    fn owned_uid(&self, key: &Key) -> Option<Box<str>> {
        let entry = self.entries.get(key)?;
        let (meta, ..) = entry.objects.subject()?;
        let awaits_nodes = entry.workload.is_none()
            && self.world.outlets.pod_labels.needs_nodes()
            && !self.has_synced(&[Kind::Node]);
        let is_known = self.can_act_on(key) && !awaits_nodes;
        (is_known && *self.directory.holder(key.as_str()) == Holder::Me).then(|| meta.version.uid.clone())
    }
}
