//! The cheapest plan for the load that there would be if no request waited.
//!
//! A request never ends sooner than it would without waiting. So whatever part of that load has no slot is
//! waiting, in any plan. Priced that way, the first pod, the second and so on are separate problems: each is
//! either there and paid for, or absent while its part of the load waits, and each return costs a start-up.

use std::{cmp::Reverse, collections::BinaryHeap};

use crate::{
    simulation::{
        outcome::{MAX_RUNNING, SimulationError, within_limit},
        run::Order,
        setup::Setup,
    },
    trace::{Micros, Request, micros, seconds},
};

pub(super) struct Solution {
    /// Of all slots, busy ones included, and of the waiting.
    pub(super) cost: f64,
    pub(super) orders: Vec<Order>,
}

/// The cheapest ways for one pod to have come this far.
#[derive(Default)]
struct Level {
    since: Micros,
    /// The price of doing without the pod for one second, at present.
    price: f64,
    /// The cost if it is absent now, and how much more it is if it is ready. That is at most a start-up.
    cost: f64,
    lead: f64,
    /// When it was last certain that it should be absent, and since then that it should be ready.
    absent: Micros,
    ready: Option<Micros>,
    /// When it turns ready, and when it goes.
    stays: Vec<(Micros, Micros)>,
}

impl Level {
    fn advance(&mut self, now: Micros, slots: f64, startup: Micros) {
        let span = seconds(now - std::mem::replace(&mut self.since, now));
        if span == 0.0 {
            return;
        }
        let (absent, ready) = (self.price * span, self.lead + slots * span);
        // The part of a start-up that lies before the trace is free.
        let start = slots * seconds(startup.min(now));
        self.cost += absent.min(ready);
        self.lead = (ready - absent).clamp(0.0, start);
        // Rounding must not leave it open whether a pod without load is needed.
        let start = start * (1.0 - 1e-9);
        if ready < absent {
            self.ready = Some(now);
        } else if ready >= absent + start {
            self.close();
            self.absent = now;
        }
    }

    fn close(&mut self) {
        self.stays.extend(self.ready.take().map(|until| (self.absent, until)));
    }
}

/// `prices` are those of waiting for the first pod, and for any other.
pub(super) fn solve(
    requests: impl Iterator<Item = Request>,
    setup: &Setup,
    prices: [f64; 2],
) -> Result<Solution, SimulationError> {
    let (slots, startup) = (setup.slots, micros(setup.model.startup));
    let (mut levels, mut ends, mut requests) = (Vec::new(), BinaryHeap::new(), requests.peekable());
    let mut now = 0;
    loop {
        let (before, end) = (ends.len(), ends.peek().map(|&Reverse(end)| end));
        match (requests.next_if(|it| end.is_none_or(|end| it.arrival < end)), end) {
            (Some(_), _) if before == MAX_RUNNING => return Err(SimulationError::TooManyRequests),
            (Some(request), _) => {
                now = request.arrival.max(now);
                // Even a request that takes no time needs a pod.
                ends.push(Reverse(now + request.duration.max(1)));
            }
            (None, Some(end)) => (now, _) = (end, ends.pop()),
            (None, None) => break,
        }
        // Only the pods that this one request lies on have a new price.
        let (load, below) = (ends.len() as f64, before.min(ends.len()) as f64);
        let count = within_limit(((below + 1.0) / slots).ceil() as u32)? as usize;
        levels.resize_with(levels.len().max(count), Level::default);
        for (index, level) in levels.iter_mut().enumerate().take(count).skip((below / slots) as usize) {
            level.advance(now, slots, startup);
            let part = (load - index as f64 * slots).clamp(0.0, slots);
            level.price = if part > 0.0 { part * prices[index.min(1)] } else { 0.0 };
        }
    }

    let mut changes = Vec::new();
    for level in &mut levels {
        level.advance(now, slots, startup);
        level.close();
        for &(from, until) in &level.stays {
            changes.extend([(from.cast_signed() - startup.cast_signed(), 1), (until.cast_signed(), -1)]);
        }
    }
    changes.sort_unstable();
    let orders = changes.chunk_by(|a, b| a.0 == b.0).scan(0_u32, |replicas, changes| {
        *replicas = replicas.saturating_add_signed(changes.iter().map(|(_, by)| by).sum());
        Some(Order { at: changes[0].0, replicas: *replicas })
    });
    Ok(Solution { cost: levels.iter().map(|level| level.cost).sum(), orders: orders.collect() })
}
