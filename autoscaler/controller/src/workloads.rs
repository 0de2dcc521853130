//! Every workload's objects, and which of this replica's workloads need another look, and when.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bellows_policy::Time;

use crate::{
    api::Kind,
    election::{Directory, Holder},
    feed::Feeds,
    index::{Followers, Objects, Topic},
    key::Key,
    outbox::Outbox,
    workload::{Lineage, Workload},
    world::World,
    write::{Lane, Queue},
};

/// Workloads to refresh in one turn, so that a change to thousands holds up no wake-up.
const REFRESHES_PER_TURN: usize = 200;

/// Every replica keeps every workload's objects, so that it can take over at once.
#[derive(Debug, Default)]
pub(crate) struct Entry {
    pub(crate) objects: Objects,
    /// Present while this replica owns it.
    pub(crate) workload: Option<Box<Workload>>,
    topics: Vec<Topic>,
    timer: Option<Time>,
}

/// How much of a workload is out of date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stale {
    /// There is a new sample, or time has passed.
    Load,
    /// A write has ended.
    Writes,
    /// An object has changed.
    Objects,
}

/// What bringing a workload up to date needs, and where the results go.
pub(crate) struct Turn<'a> {
    pub(crate) world: &'a mut World,
    pub(crate) directory: &'a Directory,
    pub(crate) feeds: &'a mut Feeds,
    pub(crate) queue: &'a mut Queue,
    pub(crate) outbox: &'a mut Outbox,
}

#[derive(Debug, Default)]
pub(crate) struct Workloads {
    entries: HashMap<Key, Entry>,
    keys: HashMap<u64, Key>,
    last_id: u64,
    followers: Followers,
    /// Those that need a refresh, and those that need only a step.
    stale_objects: BTreeSet<Key>,
    stale_loads: Vec<(Key, Stale)>,
    timers: BTreeMap<(Time, u64), Key>,
    /// Those whose fall waits for the watch of the pods.
    awaiting_pods: BTreeSet<Key>,
}

impl Workloads {
    pub(crate) fn get(&self, key: &str) -> Option<&Entry> {
        self.entries.get(key)
    }

    pub(crate) fn get_mut(&mut self, key: &Key) -> Option<(&mut Workload, &Objects)> {
        let entry = self.entries.get_mut(key)?;
        Some((entry.workload.as_deref_mut()?, &entry.objects))
    }

    /// The objects of `key`, which the caller is about to change.
    pub(crate) fn objects_mut(&mut self, key: &Key) -> &mut Objects {
        self.stale_objects.insert(key.clone());
        &mut self.entries.entry(key.clone()).or_default().objects
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Those that this replica owns, in no order.
    pub(crate) fn owned(&self) -> impl Iterator<Item = (&Workload, &Objects)> {
        self.entries.values().filter_map(|entry| Some((entry.workload.as_deref()?, &entry.objects)))
    }

    pub(crate) fn owned_mut(&mut self) -> impl Iterator<Item = &mut Workload> {
        self.entries.values_mut().filter_map(|entry| entry.workload.as_deref_mut())
    }

    /// The workload with this id, marked as having new load.
    pub(crate) fn touch(&mut self, id: u64) -> Option<(&mut Workload, &Objects)> {
        let key = self.keys.get(&id)?;
        self.stale_loads.push((key.clone(), Stale::Load));
        let entry = self.entries.get_mut(key)?;
        Some((entry.workload.as_deref_mut()?, &entry.objects))
    }

    /// The same, marked as needing a refresh.
    pub(crate) fn touch_objects(&mut self, id: u64) -> Option<&mut Workload> {
        let key = self.keys.get(&id)?;
        self.stale_objects.insert(key.clone());
        self.entries.get_mut(key)?.workload.as_deref_mut()
    }

    pub(crate) fn mark(&mut self, key: Key, how: Stale) {
        match how {
            Stale::Objects => drop(self.stale_objects.insert(key)),
            Stale::Load | Stale::Writes => self.stale_loads.push((key, how)),
        }
    }

    pub(crate) fn mark_all(&mut self) {
        self.stale_objects.extend(self.entries.keys().cloned());
    }

    pub(crate) fn mark_followers(&mut self, topic: &Topic) {
        self.stale_objects.extend(self.followers.of(topic).iter().cloned());
    }

    pub(crate) fn mark_awaiting_pods(&mut self) {
        self.stale_loads
            .extend(std::mem::take(&mut self.awaiting_pods).into_iter().map(|key| (key, Stale::Load)));
    }

    pub(crate) fn handle_timeout(&mut self, now: Time) {
        while let Some(timer) = self.timers.first_entry().filter(|timer| timer.key().0 <= now) {
            self.stale_loads.push((timer.remove(), Stale::Load));
        }
    }

    pub(crate) fn poll_timeout(&self, now: Time) -> Option<Time> {
        let has_backlog = !self.stale_objects.is_empty() || !self.stale_loads.is_empty();
        has_backlog.then_some(now).or(self.timers.first_key_value().map(|(&(at, _), _)| at))
    }

    /// Whether the caches are complete enough to say if there is such a workload, and to act on it. Where a
    /// watch is forbidden, the workload is adopted only to say so.
    pub(crate) fn is_known(&self, key: &Key, world: &World) -> bool {
        let needed = self.entries.get(key).map(|entry| entry.objects.kinds_needed()).unwrap_or_default();
        Kind::ESSENTIAL.iter().chain(needed).all(|&kind| world.is_settled(kind))
    }

    /// Brings stale workloads up to date, and queues what they have to write.
    pub(crate) fn reconcile(&mut self, turn: &mut Turn) {
        let mut stepped = std::mem::take(&mut self.stale_loads);
        // Of several marks of one workload, the strongest counts.
        stepped.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.cmp(&a.1)));
        stepped.dedup_by(|a, b| a.0 == b.0);
        for (key, how) in stepped {
            let how = if self.stale_objects.remove(&key) { Stale::Objects } else { how };
            self.update(&key, how, turn);
        }
        for _ in 0..REFRESHES_PER_TURN {
            let Some(key) = self.stale_objects.pop_first() else { break };
            self.update(&key, Stale::Objects, turn);
        }
    }

    /// Refreshes one workload ahead of its turn, if it is waiting for one.
    pub(crate) fn hasten(&mut self, key: &Key, turn: &mut Turn) {
        if self.stale_objects.remove(key) {
            self.update(key, Stale::Objects, turn);
        }
    }

    fn update(&mut self, key: &Key, how: Stale, turn: &mut Turn) {
        if how == Stale::Objects {
            self.refresh(key, turn);
        }
        let Some(Entry { objects, workload: Some(workload), timer, .. }) = self.entries.get_mut(key) else {
            return;
        };
        let seen = turn.world.with(objects);
        let thorough = workload.step(seen, turn.outbox) || how > Stale::Load;
        for lane in Lane::ALL.into_iter().filter(|_| !seen.world.is_shadow) {
            if let Some(priority) = workload.due(lane, seen, thorough) {
                turn.queue.push(key, &mut workload.lanes, lane, priority);
            }
        }
        let next = workload.next(seen);
        if next != *timer {
            timer.and_then(|old| self.timers.remove(&(old, workload.id)));
            next.and_then(|next| self.timers.insert((next, workload.id), key.clone()));
            *timer = next;
        }
        if let Some(kind) = workload.awaited_watch() {
            self.awaiting_pods.insert(key.clone());
            turn.world.watches.check(turn.world.now, kind);
        }
    }

    /// Adopts, drops or refreshes the workload, as its objects and the Leases now stand.
    fn refresh(&mut self, key: &Key, turn: &mut Turn) {
        let uid = self.owned_uid(key, turn);
        let Some(entry) = self.entries.get_mut(key) else { return };
        let old = entry.workload.take_if(|workload| Some(&workload.uid) != uid.as_ref());
        if let Some(old) = &old {
            old.stop(turn.outbox);
            turn.feeds.follow(turn.world.now, old.id, Vec::new(), turn.outbox);
            self.keys.remove(&old.id);
            self.awaiting_pods.remove(key);
            entry.timer.take().and_then(|timer| self.timers.remove(&(timer, old.id)));
        }
        let mut workload = entry.workload.take();
        let seen = turn.world.with(&self.entries[key].objects);
        let family = Lineage::topic(key, seen.objects);
        let (mut topics, kinds): (Vec<_>, _) = uid.map_or_else(Default::default, |uid| {
            let workload = workload.get_or_insert_with(|| {
                self.last_id += 1;
                self.keys.insert(self.last_id, key.clone());
                let mut workload = Box::new(Workload::new(key.clone(), self.last_id, uid, seen));
                old.into_iter().for_each(|old| workload.succeed(*old));
                workload
            });
            let mut interests = workload.refresh(seen, |topic| self.followers.of(topic).len(), turn.outbox);
            let kin = family.as_ref().map_or(&[][..], |topic| self.followers.of(topic));
            let find = |key: &Key| Some(&self.entries.get(key)?.objects);
            interests.subscriptions.extend(workload.inherit(seen, kin, &find, turn.outbox));
            turn.feeds.follow(seen.now, workload.id, interests.subscriptions, turn.outbox);
            (interests.topics, interests.kinds)
        });
        let Some(entry) = self.entries.get_mut(key) else { return };
        entry.workload = workload;
        kinds.into_iter().for_each(|kind| turn.world.watch(kind));
        // Whoever owns it, its successor has to find it.
        topics.reserve_exact(family.iter().len());
        topics.extend(family);
        self.followers.replace(key, &entry.topics, &topics);
        entry.topics = topics;
        if entry.objects.is_empty() {
            self.entries.remove(key);
        }
    }

    /// The identity of the workload, if this replica owns it and knows enough to act on it.
    fn owned_uid(&self, key: &Key, Turn { world, directory, .. }: &Turn) -> Option<Box<str>> {
        let entry = self.entries.get(key)?;
        let awaits_nodes = entry.workload.is_none()
            && world.pod_labels.needs_nodes()
            && !world.watches.is_synced(Kind::Node);
        let is_mine =
            !awaits_nodes && self.is_known(key, world) && *directory.holder(key.as_str()) == Holder::Me;
        entry.objects.subject().filter(|_| is_mine).map(|subject| subject.meta.version.uid.clone())
    }

    /// How many things are kept for workloads. With none left, that has to be zero.
    pub(crate) fn footprint(&self) -> usize {
        let marks = self.stale_objects.len() + self.stale_loads.len() + self.awaiting_pods.len();
        self.entries.len() + self.keys.len() + self.followers.len() + self.timers.len() + marks
    }
}
