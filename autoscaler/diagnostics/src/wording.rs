//! The policy's reasons as sentences.

use bellows_crds::settings::excerpt;
use bellows_policy::{Adjustment, Limit, Panic, Plan, ScalingMetric, Time};

use crate::{
    Gap, Snapshot, Winners,
    format::{figure, moment},
};

/// `1 pod` or `3 pods`.
pub(crate) fn pods(count: u32) -> String {
    format!("{count} {}", if count == 1 { "pod" } else { "pods" })
}

/// The heading of a workload's own load.
pub(crate) fn load_heading(snapshot: &Snapshot) -> String {
    match (snapshot.signal(), snapshot.metric) {
        (Some(signal), _) => format!("Load, as {}", excerpt(signal)),
        (None, ScalingMetric::Concurrency) => "Load, in requests in flight".into(),
        (None, ScalingMetric::Rps) => "Load, in requests a second".into(),
    }
}

/// Why a limit applies. It completes "because …", and may be followed by "until …".
fn because(limit: Limit) -> &'static str {
    match limit {
        Limit::PanicWindow => "the panic average asks for more",
        Limit::Demand => "that is the demand since its last change, without any backlog",
        Limit::Step => "the demand has stepped up",
        Limit::Noise => "the rise in demand may be noise",
        Limit::Bursts => "that many would have served the recent traffic with the least idling and waiting",
        Limit::Gap => "ready pods cost less than a restart, and so stay",
        Limit::Backlog => "fewer would be slow to clear the backlog",
        Limit::Starting => "the pods on their way are still of use",
        Limit::SparePods => "bellows-spare-pods are kept above the load",
        Limit::Schedule => "bellows-schedule allows no fewer",
        Limit::LearnedMin => "the learned min-scale allows no fewer in this hour",
        Limit::LearnedMax => "the learned max-scale allows no more in this hour",
        Limit::ScaleUpRate => "max-scale-up-rate allows no more in one step",
        Limit::ScaleDownRate => "max-scale-down-rate allows no fewer in one step",
        Limit::ActivationScale => "activation-scale is the least while there is load",
        Limit::PanicPeak => "a panic holds its peak",
        Limit::RequestsSeen => "a request was seen within the stable window",
        Limit::ScaleDownDelay => "scale-down-delay holds an earlier count",
        Limit::PoorCoverage => "too many scrapes or reports are missing to justify a fall",
        Limit::Restart => "the autoscaler has only just taken it on, and is filling its windows",
        Limit::MinScale => "min-scale allows no fewer",
        Limit::InitialScale => "initial-scale has yet to be reached",
        Limit::NoActivator => "no activator could wake it from zero",
        Limit::Emergency => "bellows-mode is emergency, which holds max-scale",
        Limit::EasingDown => "it eases down from an emergency, by about 5 % a step",
        Limit::MaxScale => "max-scale allows no more",
        Limit::ScaleToZeroDisabled => "enable-scale-to-zero is false",
        Limit::RecentlyActive => "it has just turned active and keeps a pod",
    }
}

/// One limit's effect on the count.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub(crate) limit: Limit,
    pub(crate) from: u32,
    pub(crate) to: u32,
    pub(crate) until: Option<Time>,
    /// Whether it came after the decision. Some limits stand for another setting there.
    is_bound: bool,
}

impl Step {
    /// The subject and the reason of a bound that has no [`Limit`] of its own.
    fn own_words(self) -> Option<(&'static str, &'static str)> {
        match (self.limit, self.until) {
            _ if !self.is_bound => None,
            (Limit::ActivationScale, _) => {
                Some(("bellows-min-awake", "bellows-min-awake allows no fewer while it is awake"))
            }
            (Limit::InitialScale, Some(_)) => Some((
                "bellows-rollout",
                "bellows-rollout keeps the size that its share of the traffic needs",
            )),
            (Limit::Bursts, _) => Some(("the expected load", "load that comes at regular times is expected")),
            _ => None,
        }
    }
}

/// Every limit that changed the count, in order.
pub(crate) fn steps(plan: &Plan) -> impl Iterator<Item = Step> {
    let step =
        |is_bound| move |&Adjustment { limit, from, to, until }| Step { limit, from, to, until, is_bound };
    let decided = plan.decision.iter().flat_map(|decision| &decision.adjustments);
    decided.map(step(false)).chain(plan.adjustments.iter().map(step(true)))
}

/// Why a limit applies, and until when.
pub(crate) fn reason(step: Step, now: Time) -> String {
    let reason = step.own_words().map_or(because(step.limit), |(_, reason)| reason);
    match step.until {
        Some(until) => format!("{reason} until {}", moment(until, now)),
        None => reason.into(),
    }
}

/// Why coverage is poor.
pub(crate) fn gap(gap: Option<Gap>) -> &'static str {
    match gap {
        None => "most scrapes failed",
        Some(Gap::ActivatorSilent) => "an activator with requests in flight was not heard",
        Some(Gap::PodsUnwatched) => "the watch of the pods was behind",
        Some(Gap::BusyPodsSilent) => "pods that were busy do not answer",
        Some(Gap::UnitChanged) => "the signal or the metric has just changed",
        Some(Gap::RequestsMoved) => "requests have just moved between activators and pods",
        Some(Gap::NotScraped) => "no pod was being scraped",
        Some(Gap::Other) => "too many samples are missing",
    }
}

/// What set a panic off, in numbers that stay the same while it lasts.
pub fn panic_cause(panic: &Panic) -> String {
    let Some(cause) = panic.cause else {
        return "several pods were running with no record of their load, so they are kept for a stable window".into();
    };
    let percent = f64::from(cause.pods) / f64::from(cause.ready.max(1)) * 100.0;
    format!(
        "a panic average of {} asked for {} with {} ready ({percent:.0} %)",
        figure(cause.load),
        pods(cause.pods),
        cause.ready
    )
}

/// One limit's effect, such as `max-scale lowers that to 5`.
fn adjustment(adjustment: Step) -> String {
    let subject = match adjustment.limit {
        _ if let Some((subject, _)) = adjustment.own_words() => subject,
        Limit::PanicWindow => "the panic average",
        Limit::Demand => "the demand",
        Limit::Step => "a step in the demand",
        Limit::Noise => "allowing for noise",
        Limit::Bursts => "the reserve for bursts",
        Limit::Gap => "bridging a short gap",
        Limit::Backlog => "the backlog",
        Limit::Starting => "keeping the pods on their way",
        Limit::SparePods => "bellows-spare-pods",
        Limit::Schedule => "bellows-schedule",
        Limit::LearnedMin => "the learned min-scale",
        Limit::LearnedMax => "the learned max-scale",
        Limit::ScaleUpRate => "max-scale-up-rate",
        Limit::ScaleDownRate => "max-scale-down-rate",
        Limit::ActivationScale => "activation-scale",
        Limit::PanicPeak => "the panic's peak",
        Limit::RequestsSeen => "a recent request",
        Limit::ScaleDownDelay => "scale-down-delay",
        Limit::PoorCoverage => "the lack of scrapes",
        Limit::Restart => "having just taken it on",
        Limit::MinScale => "min-scale",
        Limit::InitialScale => "initial-scale",
        Limit::NoActivator => "having nothing that could wake it",
        Limit::Emergency => "bellows-mode emergency",
        Limit::EasingDown => "easing down from the emergency",
        Limit::MaxScale => "max-scale",
        Limit::ScaleToZeroDisabled => "enable-scale-to-zero",
        Limit::RecentlyActive => "having just turned active",
    };
    format!(
        "{subject} {} that to {}",
        if adjustment.to > adjustment.from { "raises" } else { "lowers" },
        adjustment.to
    )
}

/// A whole plan on one line.
pub fn summary(plan: &Plan, winners: &Winners) -> String {
    let start = plan.decision.as_ref().map_or("there is no data".into(), |it| match &winners.stable {
        Some(winner) => {
            format!("signal {} asks for {} by {}", winner.name, it.stable_pods, winner.cause("stable"))
        }
        None if winners.has_no_requests => "no signal asks for a pod".into(),
        None => format!(
            "stable average {} at target {} asks for {}",
            figure(it.load.stable),
            figure(it.target),
            it.stable_pods
        ),
    });
    let load = plan.decision.as_ref().map_or(0.0, |decision| decision.load.panic);
    let estimate = plan.decision.as_ref().and_then(|decision| decision.estimate.as_deref());
    let demand = figure(estimate.map_or(0.0, |estimate| estimate.demand));
    steps(plan).fold(start, |text, step| match step.limit {
        Limit::Demand => format!("{text}; demand {demand} asks for {}", step.to),
        Limit::Step => format!("{text}; a step in the demand to {demand} asks for {}", step.to),
        Limit::PanicWindow if let Some(winner) = &winners.panic => {
            format!("{text}; signal {} asks for {} by {}", winner.name, step.to, winner.cause("panic"))
        }
        Limit::PanicWindow => format!("{text}; panic average {} asks for {}", figure(load), step.to),
        _ => format!("{text}; {}", adjustment(step)),
    })
}
