//! The simulated pods: starting, ready or draining, and how many requests each has.

use std::collections::VecDeque;

use bellows_window::ByMetric;

use super::gauge::Gauge;
use crate::trace::{Micros, SECOND};

/// In the tournament, a slot that takes no requests.
const CLOSED: u64 = u64::MAX;
/// A target need not be whole, so requests are compared with it in this many parts.
const PARTS: u64 = 1000;

#[derive(Clone, Copy, Debug, Default)]
struct Pod {
    requests: Gauge,
    is_draining: bool,
    /// The requests that it has taken, and the integral of `requests`, as of its last measurement.
    admitted: u32,
    measured: u128,
}

#[derive(Debug)]
pub(super) struct Pods {
    startup: Micros,
    /// The most requests on one pod.
    limit: u32,
    /// The requests that one pod has room for, in [`PARTS`].
    room: u64,
    /// The requests beyond that on all pods, likewise.
    excess: Gauge,
    /// When each starting pod turns ready, the soonest first.
    starting: VecDeque<Micros>,
    /// The slots of the ready pods, the oldest first.
    ready: Vec<usize>,
    slots: Vec<Pod>,
    vacant: Vec<usize>,
    /// A tournament of `requests << 32 | slot`: the second half holds the slots, and each node before
    /// it the lesser of its two children. So node 1 is the least-loaded pod.
    tournament: Vec<u64>,
    /// All that exist, starting and draining ones included.
    pub(super) existing: Gauge,
    /// Those that are ready.
    pub(super) serving: Gauge,
    /// The requests on those.
    pub(super) busy: Gauge,
    /// The requests that have been given to a pod so far.
    pub(super) admitted: u64,
}

impl Pods {
    pub(super) fn new(startup: Micros, limit: u32, slots: f64, ready: u32) -> Self {
        let mut pods = Self {
            startup,
            limit: if limit == 0 { u32::MAX } else { limit },
            room: (slots * PARTS as f64).round() as u64,
            excess: Gauge::default(),
            starting: VecDeque::new(),
            ready: Vec::new(),
            slots: Vec::new(),
            vacant: Vec::new(),
            tournament: vec![CLOSED; 2],
            existing: Gauge::default(),
            serving: Gauge::default(),
            busy: Gauge::default(),
            admitted: 0,
        };
        (0..ready).for_each(|_| pods.open(0));
        pods.existing.change(0, ready.into());
        pods
    }

    pub(super) fn ready(&self) -> u32 {
        self.ready.len() as u32
    }

    pub(super) fn replicas(&self) -> u32 {
        self.ready() + self.starting.len() as u32
    }

    pub(super) fn next_ready(&self) -> Option<Micros> {
        self.starting.front().copied()
    }

    /// Lets the pods whose start-up is over turn ready.
    pub(super) fn finish_starting(&mut self, now: Micros) {
        while self.starting.pop_front_if(|ready| *ready <= now).is_some() {
            self.open(now);
        }
    }

    /// Raises the count to `replicas` with pods that were asked for at `asked`, which may be before the run.
    pub(super) fn add(&mut self, now: Micros, asked: i64, replicas: u32) {
        while self.replicas() < replicas {
            self.starting.push_back(self.startup.saturating_add_signed(asked));
            self.existing.change(now, 1);
        }
    }

    /// Like a ReplicaSet, it removes starting pods before ready ones, and newer before older.
    pub(super) fn scale(&mut self, now: Micros, replicas: u32) {
        self.add(now, now.cast_signed(), replicas);
        while self.replicas() > replicas {
            if self.starting.pop_back().is_some() {
                self.existing.change(now, -1);
            } else if let Some(slot) = self.ready.pop() {
                self.slots[slot].is_draining = true;
                self.serving.change(now, -1);
                self.busy.change(now, -self.slots[slot].requests.value.cast_signed());
                self.update(now, slot);
            }
        }
    }

    /// Gives a request to the least-loaded ready pod, if that has room, and returns its slot.
    pub(super) fn admit(&mut self, now: Micros) -> Option<usize> {
        let best = self.tournament[1];
        let slot = (best >> 32 < u64::from(self.limit)).then_some(best as u32 as usize)?;
        self.count(now, slot, 1);
        self.slots[slot].admitted = self.slots[slot].admitted.wrapping_add(1);
        self.busy.change(now, 1);
        self.admitted += 1;
        self.enter(slot);
        Some(slot)
    }

    pub(super) fn release(&mut self, now: Micros, slot: usize) {
        self.count(now, slot, -1);
        self.busy.change(now, -i64::from(!self.slots[slot].is_draining));
        self.update(now, slot);
    }

    fn count(&mut self, now: Micros, slot: usize, by: i64) {
        let requests = &mut self.slots[slot].requests;
        let excess = |requests: &Gauge| (requests.value * PARTS).saturating_sub(self.room).cast_signed();
        let before = excess(requests);
        requests.change(now, by);
        if excess(requests) != before {
            self.excess.change(now, excess(requests) - before);
        }
    }

    /// The time that requests have run on pods with no room for them.
    pub(super) fn excess_seconds(&self, now: Micros) -> f64 {
        self.excess.seconds(now) / PARTS as f64
    }

    /// What each ready pod has had since the last call, a second ago.
    pub(super) fn measure(&mut self, now: Micros) -> Vec<ByMetric> {
        let measure = |&slot: &usize| {
            let pod = &mut self.slots[slot];
            let area = pod.requests.area(now) - std::mem::replace(&mut pod.measured, pod.requests.area(now));
            ByMetric::new(area as f64 / SECOND as f64, std::mem::take(&mut pod.admitted).into())
        };
        self.ready.iter().map(measure).collect()
    }

    fn update(&mut self, now: Micros, slot: usize) {
        self.enter(slot);
        if self.slots[slot].is_draining && self.slots[slot].requests.value == 0 {
            self.vacant.push(slot);
            self.existing.change(now, -1);
        }
    }

    fn open(&mut self, now: Micros) {
        self.serving.change(now, 1);
        let pod = Pod::default();
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(pod);
            self.slots.len() - 1
        });
        self.slots[slot] = pod;
        self.ready.push(slot);
        if self.slots.len() > self.tournament.len() / 2 {
            self.tournament = vec![CLOSED; self.tournament.len() * 2];
            (0..self.slots.len()).for_each(|slot| self.enter(slot));
        }
        self.enter(slot);
    }

    fn enter(&mut self, slot: usize) {
        let Pod { requests, is_draining, .. } = self.slots[slot];
        let mut node = self.tournament.len() / 2 + slot;
        self.tournament[node] = if is_draining { CLOSED } else { requests.value << 32 | slot as u64 };
        while node > 1 {
            self.tournament[node / 2] = self.tournament[node].min(self.tournament[node ^ 1]);
            node /= 2;
        }
    }
}
