//! The section on what keeps a workload from zero.

use std::time::Duration;

use bellows_policy::{Limit, Mode, Plan, Time, Zero};

use super::section::Section;
use crate::{
    Snapshot,
    format::{moment, span},
    wording::{Step, pods, reason, steps},
};

pub(super) fn section(snapshot: &Snapshot, plan: &Plan, now: Time) -> Section {
    let mut section = Section::new("What keeps it from zero");
    let stable_window = Duration::from_secs(snapshot.windows.map_or(0, |(stable, _)| stable).into());
    if snapshot.replicas == Some(0) && plan.want.unwrap_or(0) == 0 {
        return section;
    }
    if let Some(minimum) = snapshot.settings.map(|it| it.min_scale).filter(|&it| it > 0 && plan.floor > 0) {
        section.add("min-scale", format!("is {minimum}"));
    }
    if snapshot.kept_for_rollout.is_some() {
        section.add("rollout", "is unfinished, and only its new pods would come back from zero");
    }
    if snapshot.kept_busy.is_some() {
        section.add("keep-busy", "waits for the busy pods");
    }
    for signal in snapshot.signals.iter().filter(|it| it.pods > 0 && !it.state.rule.is_usage) {
        section.add(&*signal.state.name, format!("asks for {}", pods(signal.pods)));
    }
    if let Some(why) = snapshot.front.as_ref().and_then(|front| front.kept_awake.as_deref()) {
        section.add("bellows-front", why);
        return section;
    }
    let unheard = match snapshot.activators {
        _ if snapshot.is_revision || plan.floor == 0 => None,
        None if snapshot.signals.iter().any(|it| it.is_outside) => None,
        None => Some(
            "nothing would notice a request at zero, so the last pod stays; set bellows-front, or list a queue or a query",
        ),
        Some(at) if at.missed > 0 => Some("one fell silent with requests in flight, so no pod goes"),
        Some(at) if at.reporting == 0 => Some("none that is connected routes to it, so no pod goes"),
        Some(_) => None,
    };
    if let Some(why) = unheard {
        section.add("no activator", why);
        return section;
    }
    match snapshot.fingerprint.load {
        Some(load) if load.stable > 0.0 || load.requests_seen => {
            section.add("load", format!("it takes {} without any", span(stable_window)));
        }
        None if plan.want.is_none() && plan.zero.is_none() => {
            section.add("no load data", "unknown load does not count as none");
        }
        _ => {}
    }
    let holds = |step: &Step| {
        step.to > step.from
            && !matches!(step.limit, Limit::PanicWindow | Limit::Demand | Limit::Step | Limit::MinScale)
    };
    for step in steps(plan).filter(holds) {
        section.add(format!("holds {}", step.to), reason(step, now));
    }
    let until = |time| moment(time, now);
    match plan.zero {
        Some(Zero::Starting(time)) => {
            section.add("starting", format!("pods have until {} to turn ready", until(time)));
        }
        Some(Zero::Retention(time)) => section.add(
            "retention",
            format!("scale-to-zero-pod-retention-period keeps the last pod until {}", until(time)),
        ),
        Some(Zero::GracePeriod(time)) => section.add(
            "grace period",
            format!("scale-to-zero-grace-period lets traffic move to activators until {}", until(time)),
        ),
        Some(Zero::Notice(time)) if snapshot.activators.is_none() => {
            section.add("notice", format!("the last pod goes at {}", until(time)));
        }
        Some(Zero::Notice(time)) => {
            section.add("notice", format!("activators have until {} to let go of the last pod", until(time)));
        }
        Some(Zero::Probing) if snapshot.front.is_some() => {
            section.add("bellows-front", "its Service does not lead to an activator yet");
        }
        Some(Zero::Probing) => {
            section.add("probe", "no activator has answered through the revision's Service yet");
        }
        Some(Zero::Clear) | None => {}
    }
    if snapshot.settings.is_some_and(|settings| settings.mode == Mode::Off) {
        section.add("bellows-mode", "is off");
    }
    section
}
