//! Notices what has changed about a workload, and tells the log, the Events, the history and the
//! histograms. A decision that changed nothing leaves no trace.

use bellows_crds::settings::Problem;
use bellows_policy::{Panic, Time};
use tracing::{info, warn};

use super::{Context, Workload};
use crate::{
    cluster::Kind,
    diagnostics::{Change, History, Point, panic_cause, summary},
    time::span,
    write::{Event, Scale, Subject},
};

/// An Event before it is given its object and time.
pub(super) struct Note {
    warning: bool,
    reason: &'static str,
    message: String,
}

impl Note {
    fn normal(reason: &'static str, message: String) -> Self {
        Self { warning: false, reason, message }
    }

    pub(super) fn warning(reason: &'static str, message: String) -> Self {
        Self { warning: true, reason, message }
    }
}

/// How things stood after the last step.
#[derive(Debug, Default)]
pub(super) struct Journal {
    want: Option<u32>,
    panic: Option<Panic>,
    is_failing: bool,
    /// In a shadow run, the replicas that the plan last disagreed with.
    disputed: Option<u32>,
    /// When the workload was asked to leave zero, until its first pod is ready.
    woken: Option<Time>,
    /// The scale write in flight.
    scaling: Option<Box<Change>>,
    pub(super) history: History,
}

impl Journal {
    /// The last count that the plan had an opinion on.
    pub(super) fn want(&self) -> Option<u32> {
        self.want
    }

    /// The count that the scale write in flight sets, unless it only reads.
    pub(super) fn count_in_flight(&self) -> Option<u32> {
        self.scaling.as_ref().map(|change| change.to)
    }
}

impl Workload {
    /// Queues an Event: on the Metric if it is about load, and else on the PodAutoscaler.
    pub(super) fn post(&mut self, Note { warning, reason, message }: Note, context: Context) {
        let about_load = matches!(reason, "PanicStarted" | "PanicEnded" | "Scaled" | "ScrapeFailing");
        let kinds =
            if about_load { [Kind::Metric, Kind::Autoscaler] } else { [Kind::Autoscaler, Kind::Metric] };
        let subject = kinds
            .into_iter()
            .find_map(|kind| Some(Subject { kind, uid: context.objects.version(kind)?.uid.clone() }));
        if let Some(subject) = subject.filter(|_| !context.outlets.shadow)
            && self.events.push(Event { subject, warning, reason, message, at: context.now })
        {
            context.outlets.instruments.events_dropped.inc();
        }
    }

    pub(super) fn note_problems(&mut self, problems: Vec<Problem>, context: Context) {
        if std::mem::replace(&mut self.problems, problems) != self.problems
            && let Some(condition) = self.settings_condition()
        {
            warn!(workload = %self.key, "{}", condition.message);
            self.post(Note::warning("InvalidSetting", condition.message), context);
        }
    }

    pub(super) fn keep_journal(&mut self, context: Context) {
        let is_failing = !self.collection.health.failing.is_empty();
        if std::mem::replace(&mut self.journal.is_failing, is_failing) != is_failing {
            match self.collection.health.trouble(self.pods.counts.ready) {
                Some(trouble) => {
                    warn!(workload = %self.key, "{trouble}");
                    self.post(Note::warning("ScrapeFailing", trouble), context);
                }
                None => info!(workload = %self.key, "no pod fails its scrapes any more"),
            }
        }
        if let Some(woken) =
            self.journal.woken.take_if(|_| self.pods.counts.ready > 0 || self.journal.want == Some(0))
        {
            let seconds = context.now.since(woken).as_secs_f64();
            (self.pods.counts.ready > 0).then(|| context.outlets.instruments.cold_start.observe(seconds));
        }
        self.note_plan(context);
        let point = self.point(context.now);
        self.journal.history.record(context.now, point);
    }

    fn note_plan(&mut self, context: Context) {
        let Some((scaling, plan)) = self.scaling.as_deref().and_then(|it| Some((it, it.plan.as_ref()?)))
        else {
            return;
        };
        let (now, journal) = (context.now, &mut self.journal);
        let from = journal.want.or(scaling.target.replicas).unwrap_or(self.pods.counts.ready);
        let to = plan.want.unwrap_or(from);
        journal.want = plan.want.or(journal.want);
        let was_cautious = journal.panic.is_some();
        let was_panicking = std::mem::replace(&mut journal.panic, plan.panic);
        // The precaution on taking over is no news, or a swap would announce it for every workload.
        // Nor is a panic that an earlier process has announced.
        let is_real = |panic: &Panic| panic.cause.is_some();
        let was_panicking = was_panicking.filter(is_real);
        let is_new = |panic: &Panic| was_panicking.is_none() && (was_cautious || panic.since >= self.adopted);
        let started = plan.panic.filter(is_real).filter(is_new);
        let ended = was_panicking.filter(|_| plan.panic.is_none()).map(|panic| now.since(panic.since));
        let disputed = scaling.target.replicas.filter(|&replicas| context.outlets.shadow && replicas != to);
        let disputes = std::mem::replace(&mut journal.disputed, disputed) != disputed && disputed.is_some();
        if from == to && started.is_none() && ended.is_none() && !disputes {
            return;
        }

        let (reason, load) = (summary(plan), self.load.unwrap_or_default());
        let what = match (started, ended) {
            (Some(_), _) => "panic started",
            (_, Some(_)) => "panic ended",
            _ if disputed.is_some() => "would scale differently",
            _ => "count changed",
        };
        info!(
            workload = %self.key, from, to, replicas = scaling.target.replicas, ready = self.pods.counts.ready,
            stable = load.stable, panic = load.panic, target = scaling.settings.target(),
            panicking = plan.panic.is_some(), reason, "{what}"
        );
        if scaling.target.replicas == Some(0) && plan.replicas > Some(0) {
            journal.woken.get_or_insert(now);
        }
        journal.history.note(Change { at: now, from, to, stable: load.stable, what, reason });
        if let Some(panic) = started {
            self.post(Note::normal("PanicStarted", panic_cause(&panic)), context);
        }
        if let Some(length) = ended {
            context.outlets.instruments.panic_length.observe(length.as_secs_f64());
            self.post(Note::normal("PanicEnded", format!("the panic ended after {}", span(length))), context);
        }
    }

    /// Remembers why a count is being written, since the plan may have moved on by the answer.
    pub(super) fn note_scale_write(&mut self, scale: Scale) {
        let pending = self.scaling.as_deref().and_then(|scaling| {
            let Scale::To(to) = scale else { return None };
            let (plan, at) = (scaling.plan.as_ref()?, scaling.target.differs_since?);
            let change =
                Change { at, from: scaling.target.replicas?, to, reason: summary(plan), ..Change::default() };
            Some(Box::new(change))
        });
        self.journal.scaling = pending;
    }

    pub(super) fn note_scaled(&mut self, context: Context) {
        let Some(Change { at, from, to, reason, .. }) = self.journal.scaling.take().map(|change| *change)
        else {
            return;
        };

        context.outlets.instruments.scaled(from, to, context.now.since(at));
        self.post(Note::normal("Scaled", format!("from {from} to {to}: {reason}")), context);
    }

    /// The chart's point for now, unless the workload is at rest without pods.
    fn point(&self, now: Time) -> Option<Point> {
        let (ready, load) = (self.pods.counts.ready, self.load.unwrap_or_default());
        let settings = self.scaling.as_ref().map(|scaling| &scaling.settings);
        // The panic average above which it asks for the threshold's multiple of the ready pods.
        let threshold = settings
            .map_or(0.0, |it| ((it.panic_threshold * f64::from(ready.max(1))).ceil() - 1.0) * it.target());
        (self.load.is_some() || ready > 0).then(|| Point {
            second: now.second(),
            load: self
                .collection
                .by_source(now)
                .map_or(f32::NAN, |load| (load.pods + load.activators) as f32),
            stable: load.stable as f32,
            panic: load.panic as f32,
            threshold: threshold as f32,
            desired: self.journal.want.unwrap_or(ready),
            ready,
            panicking: self.journal.panic.is_some(),
        })
    }
}
