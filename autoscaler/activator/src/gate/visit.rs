//! One request's stay at a gate, from its arrival to the end of its response.

use std::sync::Arc;

use tokio::{sync::oneshot, time::Instant};

use super::{Gate, Pod, SETTLE, State};
use crate::{metrics::Outcome, refusal::Refusal};

/// Counts as in flight, and keeps its place in the queue or on a pod, until it is dropped.
pub(crate) struct Visit {
    pub(crate) gate: Arc<Gate>,
    /// Its place in the order of arrival, which it keeps when a pod fails it.
    ticket: u64,
    place: Place,
    /// What it is counted as when it is dropped.
    pub(crate) outcome: Option<Outcome>,
}

enum Place {
    None,
    Queue(oneshot::Receiver<Arc<Pod>>),
    Pod(Arc<Pod>),
}

/// What becomes of a request.
pub(crate) enum Turn {
    Go(Arc<Pod>),
    /// It is in the queue; see [`Visit::admitted`].
    Wait,
    /// There is no room to hold it.
    Full,
    /// It has to be routed again.
    Elsewhere,
}

impl Gate {
    /// Takes a request in, and says whether it is a first one that the autoscaler must hear of.
    pub(crate) fn enter(self: Arc<Self>) -> (Visit, Turn, bool) {
        let (mut state, now) = self.lock();
        let is_first = state.meter.arrive();
        if std::mem::take(&mut state.is_doubtful) {
            state.pods.resume_by(now + SETTLE);
            self.dispatch_at(now + SETTLE);
        }
        state.last_ticket += 1;
        let ticket = state.last_ticket;
        let (place, turn) = self.seat(&mut state, ticket, now);
        drop(state);
        (Visit { gate: self, ticket, place, outcome: Some(Outcome::Left) }, turn, is_first)
    }

    fn seat(&self, state: &mut State, ticket: u64, now: Instant) -> (Place, Turn) {
        if state.is_closed {
            return (Place::None, Turn::Elsewhere);
        }
        // A pause may have ended a moment before its timer has run.
        let is_first = state.queue.first_key_value().is_none_or(|(&first, _)| ticket < first);
        if is_first && let Some(pod) = state.pods.take(state.backend.limit, now) {
            return (Place::Pod(pod.clone()), Turn::Go(pod));
        }
        if !self.room.take(state.queue.len()) {
            return (Place::None, Turn::Full);
        }
        let (sender, receiver) = oneshot::channel();
        state.queue.insert(ticket, sender);
        (Place::Queue(receiver), Turn::Wait)
    }
}

impl Visit {
    /// Waits for the end of [`Turn::Wait`]. It may be cancelled and called again.
    pub(crate) async fn admitted(&mut self) -> Turn {
        let Place::Queue(receiver) = &mut self.place else { return Turn::Elsewhere };
        let pod = receiver.await.ok();
        self.place = pod.clone().map_or(Place::None, Place::Pod);
        pod.map_or(Turn::Elsewhere, Turn::Go)
    }

    pub(crate) fn refuse(&mut self, outcome: Outcome, refusal: Refusal) -> Refusal {
        self.outcome = Some(outcome);
        refusal
    }

    /// Gives up a pod to which nothing could be sent, and asks for another.
    pub(crate) fn retry(&mut self) -> Turn {
        let (mut state, now) = self.gate.lock();
        if let Place::Pod(pod) = &self.place {
            pod.release();
            state.pods.shun(pod, now).inspect(|&resumes| self.gate.dispatch_at(resumes));
        }
        let (place, turn) = self.gate.seat(&mut state, self.ticket, now);
        self.place = place;
        turn
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.outcome.inspect(|&outcome| self.gate.counts.count(outcome));
        let (mut state, now) = self.gate.lock();
        state.meter.leave();
        match &mut self.place {
            Place::Queue(_) if state.queue.remove(&self.ticket).is_some() => self.gate.room.give_back(1),
            Place::Queue(receiver) => receiver.try_recv().iter().for_each(|pod| pod.release()),
            Place::Pod(pod) => pod.release(),
            Place::None => {}
        }
        self.gate.dispatch(&mut state, now);
    }
}
