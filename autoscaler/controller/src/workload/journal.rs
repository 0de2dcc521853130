//! Notices what has changed about a workload, and tells the log, the Events, the history and the
//! histograms. A decision that changed nothing leaves no trace.

use bellows_crds::Truth;
use bellows_diagnostics::{Change, Instruments, Point, format::span, panic_cause, summary};
use bellows_policy::{Load, Panic, Time};
use tracing::{info, warn};

use super::{target::Scaling, view::View};
use crate::{
    api::Kind,
    reason::Reason,
    write::{Event, EventLog, Subject},
};

/// How things stood after the last step.
#[derive(Debug, Default)]
pub(super) struct Journal {
    pub(super) events: EventLog,
    panic: Option<Panic>,
    is_failing: bool,
    /// A bit for each listed signal that cannot be read.
    failing_signals: u8,
    /// In a shadow run, the replicas that the plan last disagreed with.
    disputed: Option<u32>,
    /// When the workload was asked to leave zero, until its first pod is ready.
    woken: Option<Time>,
}

impl Journal {
    /// Queues an Event: on the Metric if it is about load, and else on the PodAutoscaler.
    pub(super) fn post(&mut self, view: View, reason: Reason, message: String, instruments: &Instruments) {
        let kinds = match reason {
            Reason::PanicStarted
            | Reason::PanicEnded
            | Reason::Scaled
            | Reason::ScrapeFailing
            | Reason::SignalFailing => [Kind::Metric, Kind::PodAutoscaler],
            _ => [Kind::PodAutoscaler, Kind::Metric],
        };
        let subject = kinds
            .into_iter()
            .find_map(|kind| Some(Subject { kind, uid: view.seen.objects.version(kind)?.uid.clone() }));
        if let Some(subject) = subject.filter(|_| !view.seen.world.is_shadow)
            && self.events.push(Event { subject, reason, message, at: view.seen.now })
        {
            instruments.events_dropped.inc();
        }
    }

    /// Logs a warning, and queues it as an Event.
    pub(super) fn warn(&mut self, view: View, reason: Reason, message: String, instruments: &Instruments) {
        warn!(workload = %view.key, "{message}");
        self.post(view, reason, message, instruments);
    }

    /// The same for news that may be ordinary.
    pub(super) fn tell(&mut self, view: View, reason: Reason, message: String, instruments: &Instruments) {
        if !reason.is_normal() {
            return self.warn(view, reason, message, instruments);
        }
        info!(workload = %view.key, "{message}");
        self.post(view, reason, message, instruments);
    }

    pub(super) fn note_edit(&mut self, view: View, instruments: &Instruments) {
        if let Some((message, _)) = view.scaler.as_ref().and_then(|scaler| scaler.target.edit.as_ref()) {
            self.post(view, Reason::ReplicasEdited, message.to_string(), instruments);
        }
    }

    pub(super) fn note_scaled(
        &mut self,
        view: View,
        Scaling { since, from, to, reason }: Scaling,
        instruments: &Instruments,
    ) {
        instruments.scaled(from, to, view.seen.now.since(since));
        self.post(view, Reason::Scaled, format!("from {from} to {to}: {reason}"), instruments);
    }

    fn note_signals(&mut self, view: View, instruments: &Instruments) {
        let before = std::mem::take(&mut self.failing_signals);
        for ((signal, _), bit) in view.listed_signals().zip((0..u8::BITS).map(|place| 1 << place)) {
            let (name, failure) =
                (&signal.spec.name, signal.ready.as_ref().filter(|it| it.status == Truth::False));
            self.failing_signals |= failure.map_or(0, |_| bit);
            match (failure, before & bit != 0) {
                (Some(failure), false) => {
                    self.warn(
                        view,
                        Reason::SignalFailing,
                        format!("signal {name}: {}", failure.message),
                        instruments,
                    );
                }
                (None, true) => info!(workload = %view.key, "signal {name} no longer fails"),
                _ => {}
            }
        }
    }

    /// Notes a step, before which the plan `wanted` that count. Returns its decision if that is news.
    pub(super) fn note_step(
        &mut self,
        view: View,
        wanted: Option<u32>,
        instruments: &Instruments,
    ) -> Option<Change> {
        let (now, health, ready) = (view.seen.now, &view.signal().health, view.pods.counts.ready);
        if std::mem::replace(&mut self.is_failing, !health.failing.is_empty()) != self.is_failing {
            match health.trouble(ready) {
                Some(trouble) => self.warn(view, Reason::ScrapeFailing, trouble, instruments),
                None => info!(workload = %view.key, "no pod fails its scrapes any more"),
            }
        }
        self.note_signals(view, instruments);
        if let Some(woken) = self.woken.take_if(|_| ready > 0 || wanted == Some(0)).filter(|_| ready > 0) {
            instruments.cold_start.observe(now.since(woken).as_secs_f64());
        }

        let (plan, replicas) = (view.plan()?, view.replicas());
        let from = wanted.or(replicas).unwrap_or(ready);
        let to = plan.want.unwrap_or(from);
        let was_cautious = self.panic.is_some();
        // The precaution on taking over is no news, or a swap would announce it for every workload.
        // Nor is a panic that an earlier process has announced.
        let is_real = |panic: &Panic| panic.cause.is_some();
        let was_panicking = std::mem::replace(&mut self.panic, plan.panic).filter(is_real);
        let is_new = |panic: &Panic| was_panicking.is_none() && (was_cautious || panic.since >= view.adopted);
        let started = plan.panic.filter(is_real).filter(is_new);
        let ended = was_panicking.filter(|_| plan.panic.is_none()).map(|panic| now.since(panic.since));
        let disputed = replicas.filter(|&replicas| view.seen.world.is_shadow && replicas != to);
        let disputes = std::mem::replace(&mut self.disputed, disputed) != disputed && disputed.is_some();
        if from == to && started.is_none() && ended.is_none() && !disputes {
            return None;
        }

        let (reason, load) = (summary(plan, view.winners()?), view.load.unwrap_or_default());
        let what = match (started, ended) {
            (Some(_), _) => "panic started",
            (_, Some(_)) => "panic ended",
            _ if disputed.is_some() => "would scale differently",
            _ => "count changed",
        };
        info!(
            workload = %view.key, from, to, replicas, ready, stable = load.stable, panic = load.panic,
            target = view.spec.signal.per_pod, panicking = plan.panic.is_some(), reason, "{what}"
        );
        if replicas == Some(0) && plan.replicas > Some(0) {
            self.woken.get_or_insert(now);
        }
        if let Some(panic) = started {
            self.post(view, Reason::PanicStarted, panic_cause(&panic), instruments);
        }
        if let Some(length) = ended {
            instruments.panic_length.observe(length.as_secs_f64());
            self.post(
                view,
                Reason::PanicEnded,
                format!("the panic ended after {}", span(length)),
                instruments,
            );
        }
        Some(Change { at: now, from, to, stable: load.stable, what, reason, demand: None })
    }
}

/// The chart's point for now, unless the workload is at rest without pods. Where nothing counts requests, it is
/// of the first listed signal.
pub(super) fn point(view: View) -> Option<Point> {
    let (now, ready) = (view.seen.now, view.pods.counts.ready);
    let listed = view.listed_signals().next().filter(|_| view.spec.has_only_listed_signals());
    let (latest, load, target) = match listed {
        Some((signal, state)) => {
            (signal.reading.value, Some(state.load).filter(Load::is_present), state.rule.target)
        }
        None => (
            view.signal().by_source(now).map(|it| it.pods + it.activators),
            view.load,
            Some(view.spec.signal.per_pod),
        ),
    };
    // The panic average above which it asks for the threshold's multiple of the ready pods.
    let threshold = (view.settings().zip(target))
        .map_or(0.0, |(it, target)| ((it.panic_threshold * f64::from(ready.max(1))).ceil() - 1.0) * target);
    let load = load.or((ready > 0).then(Load::default))?;
    Some(Point {
        second: now.second(),
        load: latest.map_or(f32::NAN, |load| load as f32),
        stable: load.stable as f32,
        panic: load.panic as f32,
        threshold: threshold as f32,
        desired: view.wanted().unwrap_or(ready),
        ready,
        panicking: view.plan().is_some_and(|plan| plan.panic.is_some()),
    })
}
