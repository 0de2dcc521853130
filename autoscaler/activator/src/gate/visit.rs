//! One request's stay at a gate, from its arrival to the end of its response.

use std::sync::Arc;

use tokio::{sync::oneshot, time::Instant};

use super::{
    pods::Pod,
    share::Footprint,
    state::{Gate, State},
};
use crate::{counts::Outcome, refusal::Refusal};

/// Counts as in flight, and keeps its place in the queue or on a pod, until it is dropped.
pub(crate) struct Visit {
    pub(crate) gate: Arc<Gate>,
    /// When to report, if it ends a quiet time or may begin a burst.
    pub(crate) report_at: Option<Instant>,
    /// What it is counted as when it is dropped.
    pub(crate) outcome: Option<Outcome>,
    /// Its place in the order of arrival, which it keeps when a pod fails it.
    ticket: u64,
    footprint: Footprint,
    place: Place,
}

enum Place {
    None,
    Queue(oneshot::Receiver<Arc<Pod>>),
    Pod(Arc<Pod>),
    Peer {
        has_started: bool,
    },
    /// With a pod, without counting as load or taking a place there.
    Uncounted,
}

/// What becomes of a request.
pub(crate) enum Turn {
    Go(Arc<Pod>),
    /// It is in the queue; see [`Visit::admitted`].
    Wait,
    /// No more requests may be held, or there is no memory to hold it in.
    Refused(Refusal),
    /// It has to be routed again.
    Elsewhere,
}

impl Gate {
    /// Takes in a request.
    pub(crate) fn enter(self: Arc<Self>, footprint: Footprint) -> (Visit, Turn) {
        let (mut state, now) = self.lock();
        let report_at = state.meter.arrive(false);
        self.settle(&mut state, now);
        state.last_ticket += 1;
        let ticket = state.last_ticket;
        let (place, turn) = seat(&mut state, ticket, footprint, false, now);
        drop(state);
        (Visit { gate: self, report_at, outcome: Some(Outcome::Left), ticket, footprint, place }, turn)
    }

    /// Counts a request that is passed to a peer.
    pub(crate) fn pass(self: Arc<Self>, footprint: Footprint) -> Visit {
        let report_at = self.lock().0.meter.arrive(true);
        Visit {
            gate: self,
            report_at,
            outcome: Some(Outcome::Peer),
            ticket: 0,
            footprint,
            place: Place::Peer { has_started: false },
        }
    }

    /// Finds a pod for a request that is never held, and is no load. It leaves a pod that may be going alone.
    pub(crate) fn bypass(self: &Arc<Self>, footprint: Footprint) -> Result<(Arc<Pod>, Visit), Refusal> {
        let (mut state, now) = self.lock();
        let Some(pod) = state.pods.choose(None, now) else {
            let is_broken = state.pods.len() > 0 && !state.pods.are_reachable() && !state.backend.is_leaving;
            return Err(match state.is_asleep(now) {
                _ if is_broken => Refusal::Unreachable,
                true => Refusal::Asleep,
                false => Refusal::NoPod,
            });
        };
        if !state.share.may_start(footprint) {
            return Err(Refusal::NoMemory);
        }
        state.share.start(footprint);
        let (gate, place) = (self.clone(), Place::Uncounted);
        Ok((pod, Visit { gate, report_at: None, outcome: None, ticket: 0, footprint, place }))
    }

    /// Leaves a pod that took no connection alone for a while.
    pub(crate) fn shun(self: &Arc<Self>, pod: &Arc<Pod>) {
        let (mut state, now) = self.lock();
        state.pods.shun(pod, now).inspect(|&resumes| self.dispatch_at(resumes));
    }
}

/// A request that `was_admitted` before is held whatever the limits.
fn seat(
    state: &mut State,
    ticket: u64,
    footprint: Footprint,
    was_admitted: bool,
    now: Instant,
) -> (Place, Turn) {
    if state.is_closed {
        return (Place::None, Turn::Elsewhere);
    }
    // A pause may have ended a moment before its timer has run.
    let is_next = state.queue.first().is_none_or(|(first, _)| ticket < first);
    if is_next && let Some(pod) = state.start(footprint, now) {
        (Place::Pod(pod.clone()), Turn::Go(pod))
    } else if !was_admitted && !state.queue.admits_another() {
        (Place::None, Turn::Refused(Refusal::Full))
    } else if !was_admitted && !state.share.may_hold() {
        (Place::None, Turn::Refused(Refusal::NoMemory))
    } else {
        (Place::Queue(state.queue.insert(ticket, footprint)), Turn::Wait)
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

    /// Takes the memory to pass the request to a peer, if there is any.
    pub(crate) fn start_at_peer(&mut self) -> bool {
        let mut state = self.gate.lock().0;
        let has_started = state.share.may_start(self.footprint);
        if has_started {
            state.share.start(self.footprint);
        }
        self.place = Place::Peer { has_started };
        has_started
    }

    /// Changes what a request that has been answered is charged for having been sent.
    pub(crate) fn resize(&mut self, sent: impl FnOnce(usize) -> usize) {
        let mut state = self.gate.lock().0;
        state.share.end(self.footprint);
        self.footprint.sent = sent(self.footprint.sent);
        state.share.start(self.footprint);
    }

    pub(crate) fn refuse(&mut self, outcome: Outcome, refusal: Refusal) -> Refusal {
        self.outcome = Some(outcome);
        refusal
    }

    /// Gives up a pod to which nothing could be sent, and asks for another.
    pub(crate) fn retry(&mut self) -> Turn {
        if let Place::Pod(pod) = &self.place {
            self.gate.shun(pod);
        }
        let (mut state, now) = self.gate.lock();
        if let Place::Pod(pod) = &self.place {
            state.end(self.footprint, pod);
        }
        let (place, turn) = seat(&mut state, self.ticket, self.footprint, true, now);
        self.place = place;
        turn
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.outcome.inspect(|&outcome| self.gate.counts.count(outcome));
        let (mut state, now) = self.gate.lock();
        if !matches!(self.place, Place::Uncounted) {
            state.meter.leave(matches!(self.place, Place::Peer { .. }));
        }
        match &mut self.place {
            Place::Queue(_) if state.queue.remove(self.ticket).is_some() => {}
            Place::Queue(receiver) => {
                receiver.try_recv().iter().for_each(|pod| state.end(self.footprint, pod))
            }
            Place::Pod(pod) => {
                if matches!(self.outcome, Some(Outcome::Answered)) {
                    state.has_answered = true;
                    state.pods.trust(pod);
                }
                state.end(self.footprint, pod);
            }
            Place::Peer { has_started: true } | Place::Uncounted => state.share.end(self.footprint),
            Place::None | Place::Peer { .. } => {}
        }
        state.dispatch(now);
    }
}
