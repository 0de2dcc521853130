//! The sections of an explanation that look beyond the present load: what the adaptive policy
//! expects, the schedule, and the recommendations.

use std::time::Duration;

use bellows_crds::settings::Origin;
use bellows_policy::{Expected, Period, Recommendation, ScalingMetric, Schedule, Time};

use super::section::Section;
use crate::{
    Snapshot,
    format::{figure, moment, span},
    wording::pods,
};

pub(super) fn adaptive(snapshot: &Snapshot) -> Section {
    let mut section = Section::new("Adaptive policy");
    let decision = snapshot.plan.as_ref().and_then(|plan| plan.decision.as_ref());
    let Some(estimate) = decision.and_then(|decision| decision.estimate.as_deref()) else { return section };
    let stepped = if estimate.stepped { ", after a step up" } else { "" };
    section.add("demand", format!("{} if no request had to wait{stepped}", figure(estimate.demand)));
    if estimate.backlog > 0.0 {
        section.add("backlog", format!("{} waiting for a slot", figure(estimate.backlog)));
    }
    match estimate.service_time {
        Some(seconds) => section.add("one request", format!("takes {}s", figure(seconds))),
        None if snapshot.metric == ScalingMetric::Rps => {}
        None => {
            section.add("one request", "takes an unknown time: too few have finished, or nothing counts them")
        }
    }
    if estimate.backlog > 0.0 && snapshot.pods.ready == 0 {
        section.add(
            "caution",
            "until a pod has run a request, it asks for at most 25 pods, or 2.2 times its past peak",
        );
    }
    let is_measured = snapshot.learned.startup().is_some();
    let origin = if is_measured { "as measured" } else { "assumed until a pod is seen to start" };
    section.add("start-up", format!("{}s, {origin}", figure(estimate.startup)));
    section
}

fn annotation<'a>(snapshot: &'a Snapshot, name: &str) -> Option<&'a str> {
    snapshot.sources.get(&Origin::Annotation)?.get(name).map(String::as_str)
}

/// The load that has come at regular times, the soonest first.
pub(super) fn expected(snapshot: &Snapshot, now: Time) -> Section {
    let mut section = Section::new("Expected load");
    if annotation(snapshot, "bellows-policy") != Some("adaptive")
        || snapshot.plan.is_none()
        || snapshot.is_retired
    {
        return section;
    }
    let mut expected = Vec::from_iter(snapshot.learned.expected(now));
    expected.sort_by_key(|it| it.due);
    for Expected { pods: count, due, from, period, seen, missed, .. } in expected {
        let every = if period.as_secs() == 86_400 { "a day".into() } else { span(period) };
        let missed = match missed {
            0 => String::new(),
            1 => ", but not the last time".into(),
            times => format!(", but not the last {times} times"),
        };
        let asked =
            if from > now { format!("; the start is at {}", moment(from, now)) } else { String::new() };
        let why = format!("such a rise has come {seen} times, {every} apart{missed}");
        section.add(pods(count), format!("at {}, because {why}{asked}", moment(due, now)));
    }
    section
}

pub(super) fn schedule(snapshot: &Snapshot, now: Time) -> Section {
    let mut section = Section::new("Schedule");
    let schedule = annotation(snapshot, "bellows-schedule").and_then(|text| text.parse::<Schedule>().ok());
    let Some(schedule) = schedule.filter(|_| snapshot.plan.is_some()) else { return section };
    let least = |period: Period| format!("at least {}", pods(period.pods));
    match schedule.current(now) {
        Some(period) => section.add("now", format!("{} until {}", least(period), moment(period.until, now))),
        None => section.add("now", "no range applies"),
    }
    if let Some(period) = schedule.upcoming(now) {
        section.add("next", format!("{} from {}", least(period), moment(period.from, now)));
    }
    section
}

pub(super) fn recommendations(snapshot: &Snapshot, now: Time) -> Section {
    let mut section = Section::new("Recommendations for this hour of the week");
    let Some(settings) = snapshot.settings else { return section };
    let wants_bounds = annotation(snapshot, "bellows-bounds") == Some("learned");
    let Some(recommended) = snapshot.learned.recommend(now) else {
        if wants_bounds {
            section.add("history", "none yet; bellows-bounds: learned waits for a week of it");
        }
        return section;
    };
    let Recommendation { peak, min_scale, max_scale, .. } = recommended;
    section.add("min-scale", format!("{min_scale}, half the peak of {}", figure(peak)));
    let why = match f64::from(max_scale) > (peak * 2.0).ceil() {
        false => "twice the peak",
        true if max_scale == 1 => "since 0 would be no limit",
        true => "as a panic has needed in this hour",
    };
    section.add("max-scale", format!("{max_scale}, {why}"));
    if let Some((target, burst)) = recommended.target(settings.total).zip(recommended.burst) {
        let startup = snapshot.learned.startup().map(|it| format!(" of {}s", figure(it.as_secs_f64())));
        let growth = match figure(burst).as_str() {
            "1" => "has not grown".into(),
            times => format!("grows {times} times"),
        };
        let (target, percent, startup) = (figure(target), 100.0 / burst, startup.unwrap_or_default());
        section.add("target", format!("{target} a pod ({percent:.0} % utilization), for load that {growth} within a start-up{startup}"));
    }
    let length = match recommended.hours {
        0 => "under an hour".into(),
        hours @ ..48 => span(Duration::from_secs(u64::from(hours) * 3600)),
        hours => format!("{} days", hours / 24),
    };
    let effect = match (wants_bounds, recommended.is_complete) {
        (true, true) => "bellows-bounds: learned applies the two bounds, inside your own",
        (true, false) => "bellows-bounds: learned waits for a week of it",
        (false, true) => "bellows-bounds: learned would apply the two bounds",
        (false, false) => "these are a first guess until there is a week of it",
    };
    section.add("history", format!("{length}; {effect}"));
    section
}
