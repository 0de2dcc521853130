//! Trouble with a workload's pods, smoothed over time.
//!
//! A pod that crashes runs now and then, and a workload that cannot start ends up with no pods at all. So
//! trouble stays on record until the pods have been seen to work, or something that may be its cause is changed.

use std::time::Duration;

use bellows_crds::{Condition, Conditions, HEALTHY, Truth};
use bellows_diagnostics::format::span;
use bellows_policy::Time;

use crate::{
    index::Pods,
    reason::{Reason, Trouble},
    stat::Pushed,
};

/// `Healthy`, given the condition that makes it false, if any.
pub(super) fn healthy_unless(cause: Option<Condition>) -> Condition {
    let condition = match cause {
        Some(cause) => Condition::new(HEALTHY, Truth::False).because(&cause.reason, &cause.message),
        None => Condition::new(HEALTHY, Truth::True),
    };
    condition.with_severity("Warning")
}

/// For how many seconds each trouble has to last before it counts, and how long the pods have to work before it
/// ends. Of several, the first is named.
const DELAYS: [(Reason, [u64; 2]); 9] = [
    (Reason::CrashLoopBackOff, [0, 20]),
    (Reason::ImagePullBackOff, [5, 0]),
    (Reason::CreateContainerError, [5, 0]),
    (Reason::Unschedulable, [15, 0]),
    (Reason::PodsNotReady, [15, 0]),
    (Reason::FailedCreate, [5, 0]),
    (Reason::PodsMissing, [20, 0]),
    (Reason::TimedOut, [0, 0]),
    (Reason::ConnectionsRefused, [6, 3]),
];

/// An activator repeats a refusal each second for as long as it lasts.
const REPORTED_WITHIN: Duration = Duration::from_millis(1500);

/// What is seen of the pods at one moment.
#[derive(Debug)]
pub(super) enum Sign {
    /// With the time before which it does not count, if there is one besides its delay.
    Trouble(Trouble, Option<Time>),
    Working,
    /// Nothing has been tried.
    None,
}

impl Sign {
    /// `failure` says why no more pods can be created, and `deadline` is the time that they have to turn ready.
    pub(super) fn of_pods(pods: &Pods, failure: Option<Trouble>, now: Time, deadline: Duration) -> Self {
        let live = pods.all.iter().filter(|pod| pod.is_live());
        let troubled = live.clone().filter_map(|pod| Some((&pod.name, pod.trouble.as_ref()?)));
        // A pod that fails its probe among others that pass is the probe's business.
        let troubled = troubled.filter(|(_, it)| it.reason != Reason::PodsNotReady || pods.counts.ready == 0);
        let first = troubled.clone().min_by_key(|(_, it)| DELAYS.iter().position(|row| row.0 == it.reason));
        match (first, failure) {
            (Some((pod, first)), _) => {
                let others = match troubled.filter(|(_, it)| it.reason == first.reason).count() - 1 {
                    0 => String::new(),
                    count => format!(" and {count} more"),
                };
                Self::Trouble(
                    Trouble::new(first.reason, format!("pod {pod}{others}: {}", first.message)),
                    None,
                )
            }
            (None, Some(failure)) => Self::Trouble(failure, None),
            (None, None) if pods.counts.ready > 0 => Self::Working,
            (None, None) => live.map(|pod| pod.started).max().map_or(Self::None, |started| {
                // One that no node has taken yet has not started.
                let end = if started == 0 { now } else { Time::from_second(started) } + deadline;
                let message =
                    format!("no pod turned ready within the progress deadline of {}", span(deadline));
                Self::Trouble(Trouble::new(Reason::TimedOut, message), Some(end))
            }),
        }
    }

    pub(super) fn of_report(Pushed { stat, refused_port, has_answered, .. }: &Pushed) -> Self {
        let is_with_pods = stat.concurrency > stat.proxied_concurrency && stat.held_concurrency == 0.0;
        if *refused_port > 0 {
            let message = format!(
                "the pods were ready, but took no connection from the activators on port {refused_port}"
            );
            Self::Trouble(Trouble::new(Reason::ConnectionsRefused, message), None)
        } else if *has_answered || is_with_pods {
            Self::Working
        } else {
            Self::None
        }
    }
}

#[derive(Debug)]
struct Symptom {
    trouble: Trouble,
    /// When it starts to count, unless it does.
    counts_at: Option<Time>,
    ends_at: Option<Time>,
    seen_at: Time,
    /// A digest of the template and the ports under which it was last seen.
    setup: Option<u32>,
}

/// One of the pods themselves and one of the connections to them, at most.
#[derive(Debug, Default)]
pub(super) struct Symptoms(Vec<Symptom>);

fn is_of_connections(reason: Reason) -> bool {
    reason == Reason::ConnectionsRefused
}

fn delays(reason: Reason) -> [Duration; 2] {
    DELAYS.iter().find(|it| it.0 == reason).map_or([0; 2], |it| it.1).map(Duration::from_secs)
}

impl Symptoms {
    /// Carries on from what an earlier owner has stored.
    pub(super) fn resume(conditions: Option<&Conditions>) -> Self {
        let stored = conditions.and_then(|it| it.get(HEALTHY)).filter(|it| it.status == Truth::False);
        let symptom = stored.and_then(|stored| {
            let (reason, _) = DELAYS.into_iter().find(|(it, _)| it.name() == stored.reason)?;
            Some(Symptom {
                trouble: Trouble::new(reason, &*stored.message),
                counts_at: None,
                ends_at: None,
                seen_at: Time::default(),
                setup: None,
            })
        });
        Self(Vec::from_iter(symptom))
    }

    /// Takes what the pods show, under a `setup`. What was seen under another is forgotten.
    pub(super) fn follow_pods(&mut self, now: Time, sign: Sign, setup: u32) {
        self.0.retain_mut(|it| *it.setup.get_or_insert(setup) == setup);
        self.follow(now, false, sign, setup);
    }

    /// Takes what an activator reports.
    pub(super) fn follow_connections(&mut self, now: Time, sign: Sign, setup: u32) {
        self.follow(now, true, sign, setup);
    }

    fn follow(&mut self, now: Time, of_connections: bool, sign: Sign, setup: u32) {
        let place = self.0.iter().position(|it| is_of_connections(it.trouble.reason) == of_connections);
        let new = match (sign, place.map(|place| self.0.remove(place))) {
            // A pod that crashes looks merely unready each time that it starts again.
            (
                Sign::Trouble(Trouble { reason: Reason::PodsNotReady | Reason::TimedOut, .. }, _),
                Some(old),
            ) if old.trouble.reason == Reason::CrashLoopBackOff => Some(Symptom { ends_at: None, ..old }),
            (Sign::Trouble(trouble, not_before), old) => {
                // Pods that come one by one are not missing.
                let goes_on = |old: &Symptom| match trouble.reason {
                    Reason::TimedOut => old.trouble.reason == Reason::TimedOut,
                    Reason::PodsMissing => old.trouble == trouble,
                    reason => old.counts_at.is_none() || old.trouble.reason == reason,
                };
                let fresh = not_before.unwrap_or(now + delays(trouble.reason)[0]);
                let counts_at =
                    old.filter(goes_on).map_or(Some(fresh), |old| old.counts_at).filter(|&at| at > now);
                Some(Symptom { trouble, counts_at, ends_at: None, seen_at: now, setup: Some(setup) })
            }
            // Another activator, which has no requests, knows nothing of it.
            (Sign::None, Some(old)) if of_connections => Some(old),
            (Sign::Working, Some(old)) if old.counts_at.is_none() => {
                Some(Symptom { ends_at: old.ends_at.or(Some(now + delays(old.trouble.reason)[1])), ..old })
            }
            (Sign::None, Some(old)) if old.counts_at.is_none() => Some(old),
            _ => None,
        };
        self.0.extend(new);
        self.0.shrink_to_fit();
    }

    /// Returns whether [`trouble`](Self::trouble) may have changed.
    pub(super) fn pass_time(&mut self, now: Time) -> bool {
        self.0.retain(|it| {
            it.counts_at.is_none()
                || !is_of_connections(it.trouble.reason)
                || now < it.seen_at + REPORTED_WITHIN
        });
        let begun = self.0.iter_mut().filter_map(|it| it.counts_at.take_if(|at| *at <= now)).count();
        begun + self.0.extract_if(.., |it| it.ends_at.is_some_and(|at| at <= now)).count() > 0
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn timers(&self) -> impl Iterator<Item = Option<Time>> {
        self.0.iter().map(|it| it.counts_at.or(it.ends_at))
    }

    pub(super) fn trouble(&self) -> Option<&Trouble> {
        let counted = self.0.iter().filter(|it| it.counts_at.is_none()).map(|it| &it.trouble);
        counted.min_by_key(|it| is_of_connections(it.reason))
    }
}
