//! One run: requests arrive, wait, run and end, while something sets the number of pods.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{
    controller::Controller,
    gauge::Gauge,
    hpa::Hpa,
    outcome::{MAX_RUNNING, Outcome, SimulationError, within_limit},
    pods::Pods,
    setup::Setup,
    timeline::Timeline,
    waits::Waits,
};
use crate::trace::{Arrivals, DAY, Micros, Request, Trace, micros};

/// A policy that keeps changing its mind at one instant must not stop the clock.
const MAX_STEPS_AT_ONCE: usize = 8;
/// How long after the trace's end requests may still be waiting.
const MAX_OVERTIME: Micros = 7 * DAY;

/// One step of a plan that is made beforehand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Order {
    /// In microseconds since the start of the trace. The time before that is free.
    pub(super) at: i64,
    pub(super) replicas: u32,
}

pub(super) struct Run<'a> {
    setup: &'a Setup,
    /// The sum of all durations, in seconds.
    work: f64,
    /// The next request to arrive, and those after it.
    coming: (Option<Request>, Arrivals<'a>),
    /// The first request in the queue, and those after it. The queue is the `waiting` first of these.
    queue: (Option<Request>, Arrivals<'a>),
    waiting: Gauge,
    /// When each running request ends, and its pod.
    running: BinaryHeap<Reverse<(Micros, usize)>>,
    in_flight: Gauge,
    pods: Pods,
    controller: Option<Controller<'a>>,
    hpa: Option<Hpa<'a>>,
    /// The rest of the plan, if there is one.
    orders: &'a [Order],
    /// The plan's present count, until any fall to it has been made.
    planned: Option<u32>,
    deadline: Micros,
    is_cold: bool,
    cold_starts: u64,
    waits: Waits,
    timeline: Timeline,
}

impl<'a> Run<'a> {
    /// Begins with `ready` pods.
    pub(super) fn new(trace: &'a Trace, setup: &'a Setup, ready: u32) -> Result<Self, SimulationError> {
        let mut arrivals = trace.arrivals();
        let coming = (arrivals.next(), arrivals);
        let startup = micros(setup.model.startup).min(MAX_OVERTIME);
        Ok(Self {
            setup,
            work: trace.work(),
            queue: coming.clone(),
            coming,
            waiting: Gauge::default(),
            running: BinaryHeap::new(),
            in_flight: Gauge::default(),
            pods: Pods::new(startup, setup.model.container_concurrency, setup.slots, within_limit(ready)?),
            controller: None,
            hpa: None,
            orders: &[],
            planned: None,
            deadline: trace.length() + MAX_OVERTIME,
            is_cold: false,
            cold_starts: 0,
            waits: Waits::default(),
            timeline: Timeline::new(trace.length()),
        })
    }

    pub(super) fn under_policy(self, controller: Controller<'a>) -> Result<Outcome, SimulationError> {
        Self { controller: Some(controller), ..self }.finish()
    }

    pub(super) fn under_hpa(self, hpa: Hpa<'a>) -> Result<Outcome, SimulationError> {
        Self { hpa: Some(hpa), ..self }.finish()
    }

    /// Under `orders`, which are sorted by time. A fall waits for as long as any request does.
    pub(super) fn following(self, orders: &'a [Order]) -> Result<Outcome, SimulationError> {
        Self { orders, ..self }.finish()
    }

    fn finish(mut self) -> Result<Outcome, SimulationError> {
        let mut now = 0;
        while self.coming.0.is_some() || self.in_flight.value > 0 {
            let events = [
                self.coming.0.map(|request| request.arrival),
                self.running.peek().map(|&Reverse((end, _))| end),
                self.pods.next_ready(),
                self.controller.as_ref().and_then(Controller::next),
                self.hpa.as_ref().and_then(Hpa::next),
                self.orders.first().map(|order| order.at.max(0).cast_unsigned()),
            ];
            // Intervals of counts may overlap a little, and time must not run backwards.
            now = events
                .into_iter()
                .fold(Micros::MAX, |soonest, at| at.map_or(soonest, |at| at.min(soonest)))
                .max(now);
            if self.waiting.value > 0 && now > self.deadline {
                return Err(SimulationError::Overloaded);
            }
            self.timeline.advance(now, &mut self.pods.existing);
            self.handle(now)?;
        }
        let (pod_seconds, excess) = (self.pods.existing.seconds(now), self.pods.excess_seconds(now));
        let idle = (pod_seconds * self.setup.slots - (self.work - excess)).max(0.0);
        Ok(Outcome {
            pod_seconds,
            cost: idle + self.setup.wait_cost * (self.waits.total() + excess),
            cost_floor: None,
            mean_wait_seconds: self.waits.mean(),
            p99_wait_seconds: self.waits.percentile(99),
            max_wait_seconds: self.waits.longest(),
            peak_pods: self.pods.existing.peak,
            cold_starts: self.cold_starts,
            panics: self.controller.map_or(0, |controller| controller.panics),
            timeline: self.timeline.finish(now, &mut self.pods.existing),
        })
    }

    /// Does everything that is due at `now`.
    fn handle(&mut self, now: Micros) -> Result<(), SimulationError> {
        while let Some(&Reverse((_, slot))) = self.running.peek().filter(|Reverse((end, _))| *end <= now) {
            self.running.pop();
            self.pods.release(now, slot);
            self.in_flight.change(now, -1);
        }
        // A pod that is asked for on a report, and takes whole seconds, turns ready on another. Live,
        // the write takes a moment, so the report is always the first of the two.
        if self
            .controller
            .as_mut()
            .is_some_and(|it| it.poll(now, &self.in_flight, &self.waiting, &mut self.pods))
        {
            self.step(now)?;
        }
        if let Some(replicas) = self.hpa.as_mut().and_then(|hpa| hpa.poll(now, &self.pods)) {
            self.pods.scale(now, within_limit(replicas)?);
        }
        while let Some(order) = self.orders.first().filter(|order| order.at <= now.cast_signed()) {
            self.orders = &self.orders[1..];
            self.planned = Some(within_limit(order.replicas)?);
            self.pods.add(now, order.at, order.replicas);
        }
        let was_ready = self.pods.ready();
        self.pods.finish_starting(now);
        let mut arrivals = 0;
        while self.coming.0.is_some_and(|request| request.arrival <= now) {
            if self.waiting.value == 0 {
                self.queue.clone_from(&self.coming);
            }
            self.coming.0 = self.coming.1.next();
            self.waiting.change(now, 1);
            self.in_flight.change(now, 1);
            arrivals += 1;
        }
        if let Some(hpa) = self.hpa.as_mut().filter(|_| arrivals > 0) {
            hpa.wake(now, &self.pods);
        }
        self.dispatch(now)?;
        if let Some(replicas) = self.planned.take_if(|_| self.waiting.value == 0) {
            self.pods.scale(now, replicas);
        }
        let is_news = self.controller.as_mut().is_some_and(|it| it.arrive(now, arrivals, self.waiting.value));
        if is_news || self.pods.ready() > was_ready {
            self.step(now)?;
        }
        let is_cold = self.waiting.value > 0 && self.pods.ready() == 0;
        self.cold_starts += u64::from(is_cold && !self.is_cold);
        self.is_cold = is_cold;
        Ok(())
    }

    /// Steps the policy, and again whenever it sees its own write come back.
    fn step(&mut self, now: Micros) -> Result<(), SimulationError> {
        let Some(controller) = &mut self.controller else { return Ok(()) };
        for _ in 0..MAX_STEPS_AT_ONCE {
            match controller.step(now, &self.pods).filter(|&replicas| replicas != self.pods.replicas()) {
                Some(replicas) => self.pods.scale(now, within_limit(replicas)?),
                None => break,
            }
        }
        Ok(())
    }

    fn dispatch(&mut self, now: Micros) -> Result<(), SimulationError> {
        while let Some(request) = self.queue.0.filter(|_| self.waiting.value > 0)
            && let Some(slot) = self.pods.admit(now)
        {
            if self.running.len() == MAX_RUNNING {
                return Err(SimulationError::TooManyRequests);
            }
            self.running.push(Reverse((now + request.duration, slot)));
            self.waits.add(now - request.arrival);
            self.timeline.note_wait(now - request.arrival);
            self.waiting.change(now, -1);
            if self.waiting.value > 0 {
                self.queue.0 = self.queue.1.next();
            }
        }
        Ok(())
    }
}
