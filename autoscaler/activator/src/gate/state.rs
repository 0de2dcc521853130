//! The queue and the pods of one workload's port.
//!
//! One lock covers both, and is never held across an await. Whenever it is released, either no
//! request waits, or no pod has a place, or there is no memory to send the first request with.

use std::{sync::Arc, time::Duration};

use bellows_collector::Stat;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::{Instant, sleep_until};

use super::{
    pods::{Pod, Pods},
    queue::Queue,
    share::{Footprint, Share},
    taken::Taken,
};
use crate::{
    backend::Backend, budget::Budget, counts::Counts, hold_limit::HoldLimit, meter::Meter, refusal::Wait,
};

/// How long a workload that wakes still passes its health checks without a ready pod.
const WAKES_WITHIN: Duration = Duration::from_secs(120);

pub(crate) struct Gate {
    /// `namespace/name`.
    pub(crate) key: Arc<str>,
    /// Shared by the gates of one workload.
    pub(crate) counts: Arc<Counts>,
    settle_time: Duration,
    state: Mutex<State>,
}

/// The requests that are not simply held.
#[derive(Clone, Default)]
pub(crate) struct Exemptions {
    pub(crate) health_paths: Arc<[String]>,
    pub(crate) has_waiting_page: bool,
    /// Whether health paths fail although the workload sleeps.
    pub(crate) is_unhealthy: bool,
}

pub(super) struct State {
    /// Its `pods` are in the next field.
    pub(super) backend: Backend,
    exemptions: Exemptions,
    pub(super) pods: Pods,
    /// Whether no request has come since the autoscaler gave notice. A pod that is new meanwhile may go too.
    is_doubting: bool,
    /// When it woke, if it has had no ready pod since.
    woke_at: Option<Instant>,
    pub(super) queue: Queue,
    pub(super) share: Share,
    /// Whether the last request that was to be sent could not be, for lack of memory.
    pub(super) lacks_memory: bool,
    pub(super) has_answered: bool,
    pub(super) last_ticket: u64,
    pub(super) meter: Meter,
    pub(super) is_closed: bool,
}

impl State {
    /// Whether it lacks a ready pod on purpose, or only because it is waking.
    pub(super) fn is_asleep(&self, now: Instant) -> bool {
        let is_waking = self.woke_at.is_some_and(|at| now < at + WAKES_WITHIN);
        self.backend.problem.is_none()
            && !self.exemptions.is_unhealthy
            && (!self.backend.is_awake || self.backend.is_leaving || is_waking)
    }

    /// Takes a place on a pod, and the memory to send a request there.
    pub(super) fn start(&mut self, request: Footprint, now: Instant) -> Option<Arc<Pod>> {
        self.lacks_memory = !self.share.may_start(request);
        let pod = if self.lacks_memory { None } else { self.pods.take(self.backend.limit, now) };
        pod.inspect(|_| self.share.start(request))
    }

    /// Frees what [`start`](Self::start) has taken.
    pub(super) fn end(&mut self, request: Footprint, pod: &Pod) {
        pod.release();
        self.share.end(request);
    }

    /// Gives waiting requests the places that are free.
    pub(super) fn dispatch(&mut self, now: Instant) {
        while let Some((first, footprint)) = self.queue.first()
            && let Some(pod) = self.start(footprint, now)
        {
            // A visit leaves the queue, under this lock, before it drops its receiver.
            let _ = self.queue.remove(first).map(|sender| sender.send(pod));
        }
    }
}

impl Gate {
    pub(crate) fn new(
        key: &str,
        hold_limit: Arc<HoldLimit>,
        budget: &Arc<Budget>,
        settle_time: Duration,
    ) -> Arc<Self> {
        Self::with(key.into(), Default::default(), hold_limit, budget, settle_time)
    }

    /// A gate for another port of the same workload.
    pub(crate) fn sibling(&self, hold_limit: Arc<HoldLimit>, budget: &Arc<Budget>) -> Arc<Self> {
        let taken = self.state.lock().share.taken.clone();
        Self::with(self.key.clone(), (self.counts.clone(), taken), hold_limit, budget, self.settle_time)
    }

    fn with(
        key: Arc<str>,
        (counts, taken): (Arc<Counts>, Arc<Taken>),
        hold_limit: Arc<HoldLimit>,
        budget: &Arc<Budget>,
        settle_time: Duration,
    ) -> Arc<Self> {
        let state = State {
            backend: Backend::default(),
            exemptions: Exemptions::default(),
            pods: Pods::default(),
            is_doubting: false,
            queue: Queue::new(hold_limit, taken.clone()),
            share: Share::new(budget, taken),
            woke_at: None,
            lacks_memory: false,
            has_answered: false,
            last_ticket: 0,
            meter: Meter::new(Instant::now()),
            is_closed: false,
        };
        Arc::new(Self { key, counts, settle_time, state: Mutex::new(state) })
    }

    /// The state, with its meter brought up to now.
    pub(super) fn lock(&self) -> (MutexGuard<'_, State>, Instant) {
        let (mut state, now) = (self.state.lock(), Instant::now());
        let held = state.queue.len();
        state.meter.advance(now, held);
        (state, now)
    }

    pub(crate) fn update(self: &Arc<Self>, mut backend: Backend) {
        let (mut state, now) = self.lock();
        let budget = state.share.budget().clone();
        state.pods.replace(std::mem::take(&mut backend.pods), &budget);
        match (state.backend.is_leaving, backend.is_leaving) {
            (false, true) => state.is_doubting = state.meter.in_flight() == 0,
            (true, false) => self.settle(&mut state, now),
            _ => {}
        }
        if state.is_doubting {
            state.pods.doubt();
        }
        let has_slept = !state.backend.is_awake || state.backend.is_leaving;
        state.woke_at = if has_slept { Some(now) } else { state.woke_at }.filter(|_| state.pods.len() == 0);
        state.backend = backend;
        state.dispatch(now);
    }

    /// Trusts the pods that were in doubt again, once they have had the time to go. A request that
    /// was sent to one at the moment of its deletion could not be sent again.
    pub(super) fn settle(self: &Arc<Self>, state: &mut State, now: Instant) {
        state.is_doubting = false;
        if state.pods.end_doubt(now + self.settle_time) {
            self.dispatch_at(now + self.settle_time);
        }
    }

    pub(super) fn dispatch_at(self: &Arc<Self>, time: Instant) {
        let gate = self.clone();
        tokio::spawn(async move {
            sleep_until(time).await;
            let (mut state, now) = gate.lock();
            state.dispatch(now);
        });
    }

    /// Sends the requests that wait for memory, if other workloads have freed some.
    pub(crate) fn look_for_memory(&self) {
        if self.state.lock().lacks_memory {
            let (mut state, now) = self.lock();
            state.dispatch(now);
        }
    }

    /// Sends the waiting requests back to be routed again.
    pub(crate) fn evict(&self) {
        self.lock().0.queue.clear();
    }

    /// As [`evict`](Self::evict), and for every later request too.
    pub(crate) fn close(&self) {
        self.state.lock().is_closed = true;
        self.evict();
    }

    pub(crate) fn is_limited(&self) -> bool {
        self.state.lock().backend.limit.is_some()
    }

    pub(crate) fn speaks_http2(&self) -> bool {
        self.state.lock().backend.http2
    }

    pub(crate) fn set_exemptions(&self, exemptions: &Exemptions) {
        self.state.lock().exemptions = exemptions.clone();
    }

    pub(crate) fn is_health_path(&self, path: &str) -> bool {
        self.state.lock().exemptions.health_paths.iter().any(|it| it == path)
    }

    /// Whether a browser that is held now gets the waiting page. One that waits behind others for a busy pod
    /// does not, since it would lose its place at each reload.
    pub(crate) fn shows_waiting_page(&self) -> bool {
        let state = self.state.lock();
        state.exemptions.has_waiting_page && !state.pods.are_reachable()
    }

    /// The port on which no ready pod takes a connection, if that is so, and whether any has answered a request
    /// since the last call.
    pub(crate) fn take_reach(&self) -> (Option<u16>, bool) {
        let mut state = self.state.lock();
        (state.pods.refused_port(Instant::now()), std::mem::take(&mut state.has_answered))
    }

    /// What requests are waiting for.
    pub(crate) fn wait(&self) -> Wait {
        let state = self.state.lock();
        match (state.backend.problem, state.pods.len(), state.backend.limit) {
            (Some(problem), 0, _) => Wait::Problem(problem),
            (None, 0, _) => Wait::NoPod,
            _ if state.lacks_memory => Wait::Memory,
            (.., Some(limit)) if state.pods.are_reachable() => Wait::Limit(limit),
            _ => Wait::Unreachable,
        }
    }

    /// The requests in flight, those of them that are held, and the ready pods.
    pub(crate) fn gauges(&self) -> [usize; 3] {
        let state = self.state.lock();
        [state.meter.in_flight() as usize, state.queue.len(), state.pods.len()]
    }

    /// The report of a first request or a burst, if one has come.
    pub(crate) fn news(&self) -> Option<Stat> {
        let mut state = self.lock().0;
        let held = state.queue.len();
        state.meter.news(held)
    }

    /// The load since the last call. An idle workload is reported on only while it has pods, and
    /// only if it `is_routed`, since the report says that a request would wake it.
    pub(crate) fn report(&self, is_routed: bool) -> Option<Stat> {
        let (mut state, now) = self.lock();
        state.pods.close_idle_connections(now);
        Some(state.meter.close()).filter(|stat| stat.is_busy() || (is_routed && state.backend.is_awake))
    }
}
