//! Queues that no count of requests in flight shows.
//!
//! Short requests may queue for less than the second that a sample averages, or inside a pod that can do less
//! than its target says. Once there are pods enough, the load looks small, so they go, and the queue is back.
//! What gives it away is that the same traffic takes longer on fewer pods.

use serde::{Deserialize, Serialize};

use super::{demand::Demand, parameters::Parameters};
use crate::{Sample, decision::pods};

/// Longer requests than this many seconds queue for long enough to be seen.
const SHORT_REQUEST: f64 = 0.75;
/// A stretch is judged once it has this many requests and seconds, or at a change of the pods if it has the fewest.
const REQUESTS: f64 = 200.0;
const SECONDS: f64 = 20.0;
const FEWEST_REQUESTS: f64 = 50.0;
/// Requests are slow if they take this many times as long, and then some for the noise of their mean.
const SLOWER: f64 = 1.1;
/// After this many slow stretches that more pods do not explain, the requests themselves have changed.
const STRETCHES_TO_RELEARN: u8 = 3;
/// Rates within this factor count as the same traffic.
const SAME_RATE: f64 = 1.3;
const RATE_SECONDS: f64 = 30.0;
/// Fewer pods are tried again after an hour of traffic, and then twice as late each time, up to a day.
const RETRY_SECONDS: [u32; 2] = [3600, 86_400];

/// Seconds with the same ready pods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Stretch {
    pods: u32,
    seconds: f64,
    requests: f64,
    in_flight: f64,
}

/// What a stretch came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Pace {
    pods: u32,
    /// The requests a second, and the seconds that each took.
    rate: f64,
    time: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Crowding {
    /// The recent requests a second, and the seconds that this rests on.
    rate: f64,
    age: f64,
    open: Stretch,
    /// The latest pace at which requests were not slow, and the latest at which too few pods made them so.
    roomy: Option<Pace>,
    crowded: Option<Pace>,
    unexplained: u8,
    /// The seconds since then, and how many make a retry due.
    since: u32,
    retry: u32,
}

fn is_same_rate(a: f64, b: f64) -> bool {
    a.max(b) <= a.min(b) * SAME_RATE
}

impl Crowding {
    pub(super) fn add(&mut self, sample: Sample, ready: u32) {
        self.age = (self.age + 1.0).min(RATE_SECONDS);
        self.rate += (sample.rps - self.rate) / self.age;
        self.since = self.since.saturating_add(1);
        if self.crowded.take_if(|_| self.since > self.retry).is_some() {
            self.retry = self.retry.saturating_mul(2);
        }
        let open = &mut self.open;
        let has_changed = open.pods != ready;
        // The second of a change belongs to neither count.
        if !has_changed {
            open.seconds += 1.0;
            open.requests += sample.rps;
            open.in_flight += sample.concurrency;
        }
        if has_changed || (open.seconds >= SECONDS && open.requests >= REQUESTS) {
            let closed = std::mem::replace(open, Stretch { pods: ready, ..Stretch::default() });
            if closed.pods > 0 && closed.requests >= FEWEST_REQUESTS {
                self.judge(closed);
            }
        }
    }

    /// Adds a long time without any request.
    pub(super) fn rest(&mut self) {
        (self.rate, self.age, self.open) = (0.0, 0.0, Stretch::default());
    }

    fn judge(&mut self, stretch: Stretch) {
        let pace = Pace { pods: stretch.pods, rate: self.rate, time: stretch.in_flight / stretch.requests };
        let margin = SLOWER + 2.0 / stretch.requests.sqrt();
        let roomy = self.roomy.get_or_insert(pace);
        if pace.time <= roomy.time * margin {
            // A clear gain counts at once, but neither noise nor a creep upwards may pass for the usual time.
            let weight = if pace.time * SLOWER < roomy.time { 0.75 } else { 0.02 };
            // A queue may take a while to build up, so only a whole stretch shows that fewer pods are enough.
            let is_shown = stretch.seconds >= SECONDS || !is_same_rate(pace.rate, roomy.rate);
            let pods = if is_shown { pace.pods } else { roomy.pods.max(pace.pods) };
            *roomy = Pace { pods, time: roomy.time + (pace.time - roomy.time) * weight, ..pace };
            self.unexplained = 0;
            return;
        }
        let has_not_helped = self.crowded.is_some_and(|it| pace.pods > it.pods && pace.time >= it.time);
        if pace.pods < roomy.pods && is_same_rate(pace.rate, roomy.rate) && !has_not_helped {
            (self.crowded, self.since, self.unexplained) = (Some(pace), 0, 0);
            self.retry = self.retry.clamp(RETRY_SECONDS[0], RETRY_SECONDS[1]);
        } else if self.unexplained + 1 < STRETCHES_TO_RELEARN {
            self.unexplained += 1;
        } else {
            (*roomy, self.crowded, self.unexplained) = (pace, None, 0);
        }
    }

    /// The part of `demand` that its arrivals explain. The rest is a queue, and no burst to keep a reserve for.
    pub(super) fn explained(&self, mut demand: Demand) -> Demand {
        if let Some(roomy) = self.roomy.filter(|it| it.time < SHORT_REQUEST) {
            demand.load = demand.load.min(2.0 * roomy.time * demand.arrivals.max(self.rate));
        }
        demand
    }

    /// The pods that it pays to keep against such a queue, at most three times those that had one.
    ///
    /// A batch of b requests on c slots takes (1 + b / c) / 2 times as long as it would alone, which gives b.
    /// The slots that take it in k rounds pay if k (k + 1) / 2 × wait cost × load is at least b.
    pub(super) fn pods(&self, parameters: &Parameters) -> u32 {
        let Some((crowded, roomy)) = self.crowded.zip(self.roomy).filter(|(_, it)| it.time < SHORT_REQUEST)
        else {
            return 0;
        };
        let slots = f64::from(crowded.pods) * parameters.slots;
        let batch = slots * (2.0 * crowded.time / roomy.time - 1.0);
        let ratio = batch / (parameters.wait_cost * crowded.rate * roomy.time);
        let rounds = ((2.0 * ratio + 0.25).sqrt() - 0.5).ceil().max(1.0);
        let count = (batch / rounds).min(3.0 * slots) / parameters.slots;
        let traffic = if is_same_rate(self.rate, crowded.rate) { 1.0 } else { self.rate / crowded.rate };
        // More traffic has yet to show that it needs more.
        pods((count * traffic.min(1.0)).round())
    }
}
