//! A snapshot in words, for `bellows explain` and the live page.

mod forecast;
mod rollout;
mod section;
mod signals;
mod zero;

use std::time::Duration;

use bellows_crds::{Truth, settings::Origin};
use bellows_policy::{Activity, Limit, Mode, Plan, RouteMode, Time, Zero};
use serde::Serialize;

pub use self::section::Section;
use crate::{
    Snapshot, Winner,
    format::{figure, moment, span},
    hints::{Hint, hints},
    wording::{gap, load_heading, panic_cause, pods, reason, steps},
};

#[derive(Debug, Serialize)]
pub struct Explanation {
    /// The answer to "why this many pods?", in a sentence or two.
    pub verdict: String,
    pub hints: Vec<Hint>,
    pub sections: Vec<Section>,
}

impl Explanation {
    /// Times are told relative to `now`.
    pub fn new(name: &str, snapshot: &Snapshot, now: Time) -> Self {
        let teller = Teller { name, snapshot, now };
        let mut sections = vec![teller.load(), signals::signals(snapshot)];
        if let Some(plan) = &snapshot.plan {
            sections.extend([
                forecast::adaptive(snapshot),
                teller.arithmetic(plan),
                rollout::section(snapshot, now),
                teller.panic(plan),
                zero::section(snapshot, plan, now),
            ]);
        }
        sections.extend([
            forecast::expected(snapshot, now),
            forecast::schedule(snapshot, now),
            teller.pods(),
            forecast::recommendations(snapshot, now),
            signals::sizes(snapshot),
            teller.settings(),
        ]);
        sections.retain(|section| !section.lines.is_empty());
        Self { verdict: teller.verdict(), hints: hints(snapshot, now), sections }
    }
}

struct Teller<'a> {
    name: &'a str,
    snapshot: &'a Snapshot,
    now: Time,
}

impl Teller<'_> {
    fn window(&self, pick: fn((u32, u32)) -> u32) -> Duration {
        Duration::from_secs(self.snapshot.windows.map_or(0, pick).into())
    }

    fn stable_window(&self) -> Duration {
        self.window(|(stable, _)| stable)
    }

    fn is_off(&self) -> bool {
        self.snapshot.settings.is_some_and(|settings| settings.mode == Mode::Off)
    }

    fn verdict(&self) -> String {
        let Self { name, snapshot, .. } = self;
        let Some(plan) = &snapshot.plan else {
            return match snapshot.settings {
                None => format!("{name} is measured but not scaled, because it has no PodAutoscaler."),
                Some(_) => format!("{name} is not being scaled; its PodAutoscaler's conditions say why."),
            };
        };
        if snapshot.is_blocked {
            return format!("{name} is not being scaled, because Bellows cannot set its target's replicas.");
        }
        let replicas = snapshot.replicas.unwrap_or(snapshot.pods.ready);
        let unreadable = snapshot.signals.iter().find(|it| it.ready == Truth::False).map(|it| &it.state.name);
        let mut verdict = match (plan.want, steps(plan).last(), &plan.decision) {
            _ if let Some(verdict) = rollout::verdict(name, snapshot) => verdict,
            (Some(want), ..) if let Some(kept) = snapshot.kept_for_rollout => format!(
                "{name} keeps {}, not {want}, because its rollout is unfinished and fewer might leave no pod \
                 that works. Finish the rollout or undo it.",
                pods(kept)
            ),
            (Some(want), ..) if let Some(kept) = snapshot.kept_busy => {
                format!("{name} keeps {}, not {want}, because keep-busy lets only idle pods go.", pods(kept))
            }
            (None | Some(0), ..)
                if replicas == 0
                    && let Some(signal) = unreadable =>
            {
                format!("{name} is at zero, and signal {signal} cannot wake it, because it cannot be read.")
            }
            (None | Some(0), ..) if replicas == 0 && plan.lifecycle.activity == Activity::TimedOut => {
                format!("{name} is at zero, because no pod turned ready within the progress deadline.")
            }
            (None | Some(0), ..) if replicas == 0 => format!("{name} is at zero, because it has no load."),
            (None, ..) if matches!(plan.zero, Some(Zero::Starting(_))) => {
                format!("{name} stays at {} while it waits for one to turn ready.", pods(replicas))
            }
            (None, ..) => format!("{name} stays at {}, because its load is not known.", pods(replicas)),
            (Some(0), ..) => format!("{name} is on its way to zero, because it has no load."),
            (Some(want), step, _)
                if step.is_none_or(|step| step.limit == Limit::PanicWindow)
                    && let Some(winner) = snapshot.winner() =>
            {
                let cause = winner.cause(if step.is_some() { "panic" } else { "stable" });
                format!("{name} wants {}, which signal {} asks for by {cause}.", pods(want), winner.name)
            }
            (Some(want), Some(step), _)
                if step.limit == Limit::PoorCoverage
                    && let Some(signal) = unreadable =>
            {
                format!(
                    "{name} wants {}, not {}, because signal {signal} cannot be read.",
                    pods(want),
                    step.from
                )
            }
            (Some(want), Some(step), Some(decision)) if step.limit == Limit::PanicWindow => format!(
                "{name} wants {}, for a panic average of {} at {} a pod.",
                pods(want),
                figure(decision.load.panic),
                figure(decision.target)
            ),
            (Some(want), Some(step), _) => {
                let otherwise = step.from;
                format!("{name} wants {}, not {otherwise}, because {}.", pods(want), reason(step, self.now))
            }
            (Some(want), None, Some(decision)) => format!(
                "{name} wants {}, for a stable average of {} at {} a pod.",
                pods(want),
                figure(decision.load.stable),
                figure(decision.target)
            ),
            (Some(want), None, None) => {
                format!("{name} stays at {}, because its load is not known.", pods(want))
            }
        };
        if plan.panic.is_some() {
            verdict += " It is in a panic.";
        }
        if self.is_off() {
            verdict += &format!(" bellows-mode is off, so the replicas stay at {replicas}.");
        }
        if snapshot.failing_count > 0 {
            verdict += &format!(" {} cannot be scraped.", pods(snapshot.failing_count));
        }
        verdict
    }

    fn load(&self) -> Section {
        let mut section = Section::new(load_heading(self.snapshot));
        let Some(load) = self.snapshot.fingerprint.load else {
            if !self.snapshot.winners.has_no_requests {
                section.add("none", "nothing was reported within the stable window");
            }
            return section;
        };
        let average = |value, window| format!("{} over {}", figure(value), span(window));
        section.add("stable average", average(load.stable, self.stable_window()));
        section.add("panic average", average(load.panic, self.window(|(_, panic)| panic)));
        // The pods of a workload with hosts are scraped only for a signal.
        let is_scraped = self.snapshot.activators.is_none() || self.snapshot.scraped > 0;
        if let Some(source) = self.snapshot.by_source.filter(|_| is_scraped) {
            let mut text = format!("{} from the pods", figure(source.pods));
            if self.snapshot.is_revision || source.activators > 0.0 {
                text += &format!(", {} from activators", figure(source.activators));
            }
            section.add("last second", text);
        }
        if let Some(at) = self.snapshot.activators {
            let (in_flight, held) = (figure(at.in_flight), figure(at.held));
            section.add(
                "activators",
                format!("{} reporting {in_flight} in flight, of which {held} held", at.reporting),
            );
        }
        if load.poor_coverage {
            section
                .add("coverage", format!("poor: {}, so the averages may read low", gap(self.snapshot.gap)));
        }
        section
    }

    fn arithmetic(&self, plan: &Plan) -> Section {
        let mut section = Section::new("Arithmetic");
        let winners = &self.snapshot.winners;
        if let Some(settings) = self.snapshot.settings.filter(|_| !self.snapshot.winners.has_no_requests) {
            let (total, percent) = (figure(settings.total), figure(settings.utilization * 100.0));
            section.add("target", format!("{total} × {percent} % = {} a pod", figure(settings.target)));
        }
        let shown = |load: bellows_policy::Load| [load.stable, load.panic].map(figure);
        if plan.decision.as_ref().is_some_and(|it| {
            self.snapshot.fingerprint.load.is_some_and(|load| shown(load) != shown(it.load))
        }) {
            section.add("decided", "on the averages of a moment before those above");
        }
        let division = |load, target, count| {
            format!("{} ÷ {}, rounded up = {}", figure(load), figure(target), pods(count))
        };
        let asked = |winner: &Winner, average, count| {
            format!("signal {} asks for {} by {}", winner.name, pods(count), winner.cause(average))
        };
        match &plan.decision {
            Some(it) if let Some(winner) = &winners.stable => {
                section.add("stable average", asked(winner, "stable", it.stable_pods));
            }
            Some(_) if self.snapshot.winners.has_no_requests => {
                section.add("stable average", "no signal asks for a pod")
            }
            Some(it) => section.add("stable average", division(it.load.stable, it.target, it.stable_pods)),
            None => section.add("no load data", "the count starts from the replicas as they are"),
        }
        for step in steps(plan) {
            let decision = plan.decision.as_ref();
            match (step.limit, decision, decision.and_then(|it| it.estimate.as_deref())) {
                (Limit::PanicWindow, Some(it), _) if let Some(winner) = &winners.panic => {
                    section.add("panic average", asked(winner, "panic", it.panic_pods));
                }
                (Limit::PanicWindow, Some(it), _) => {
                    section.add("panic average", division(it.load.panic, it.target, it.panic_pods));
                }
                (Limit::Demand | Limit::Step, Some(it), Some(estimate)) => {
                    section.add("demand", division(estimate.demand, it.target, step.to));
                }
                _ => section.add(format!("{} → {}", step.from, step.to), reason(step, self.now)),
            }
        }
        if let Some(want) = plan.want {
            section.add("result", pods(want));
        }
        section
    }

    fn panic(&self, plan: &Plan) -> Section {
        let mut section = Section::new("Panic");
        let Some(panic) = &plan.panic else { return section };
        section.add("since", moment(panic.since, self.now));
        section.add("cause", panic_cause(panic));
        if let Some(settings) = self.snapshot.settings {
            section.add(
                "threshold",
                format!("{} % of the ready pods", figure(settings.panic_threshold * 100.0)),
            );
        }
        let window = self.stable_window();
        let end = match panic.last_over {
            Some(last_over) => moment(last_over + window, self.now),
            None => {
                format!("{} after the load is back under the threshold, which it is not yet", span(window))
            }
        };
        section.add("earliest end", end);
        section.add("until then", format!("the count does not fall below its peak of {}", panic.peak));
        section
    }

    fn pods(&self) -> Section {
        let (snapshot, mut section) = (self.snapshot, Section::new("Pods"));
        let (counts, plan) = (snapshot.pods, snapshot.plan.as_ref());
        match (
            snapshot.replicas,
            snapshot.kept_for_rollout.max(snapshot.kept_busy).or(plan.and_then(|plan| plan.replicas)),
        ) {
            (Some(replicas), Some(planned)) if replicas != planned => section.add(
                "replicas",
                format!(
                    "{replicas}, not yet {planned}; if that lasts, the PodAutoscaler's conditions say why"
                ),
            ),
            (Some(replicas), _) => section.add("replicas", replicas.to_string()),
            (None, _) => {}
        }
        let unready = counts.not_ready.saturating_sub(counts.pending).saturating_sub(counts.terminating);
        let others =
            [(counts.pending, "pending"), (unready, "not ready"), (counts.terminating, "terminating")];
        let others = others.into_iter().filter(|&(count, _)| count > 0);
        section.add(
            "ready",
            others.fold(counts.ready.to_string(), |text, (count, state)| {
                format!("{text}, and {count} {state}")
            }),
        );
        if counts.ready > 0 && !snapshot.winners.has_no_requests && snapshot.is_scraped() {
            let way = match (snapshot.through_service, snapshot.failing_count) {
                (true, _) => ", through the Service",
                (false, 0) if (1..counts.ready).contains(&snapshot.scraped) => ", as a sample",
                (false, _) => "",
            };
            section.add("scraped", format!("{} in the last round{way}", snapshot.scraped));
        }
        for failing in &snapshot.failing {
            section.add("failing", format!("{}: {}", failing.pod, failing.cause));
        }
        let unnamed = (snapshot.failing_count as usize).saturating_sub(snapshot.failing.len());
        if unnamed > 0 {
            section.add("failing", format!("and {unnamed} more"));
        }
        if let Some(front) = &snapshot.front {
            section.add("front", &*front.state);
        }
        if let Some((route, plan)) = plan.and_then(|plan| Some((plan.route?, plan))) {
            let way = match route.mode {
                RouteMode::Serve => "goes straight to the pods",
                RouteMode::Proxy => "goes through activators",
            };
            let excess = plan.decision.as_ref().filter(|_| counts.ready > 0);
            let excess =
                excess.map(|it| format!("; the excess burst capacity is {}", it.excess_burst_capacity));
            section.add("traffic", format!("{way}{}", excess.unwrap_or_default()));
        }
        section
    }

    fn settings(&self) -> Section {
        let mut section = Section::new("Settings, by origin");
        for (origin, settings) in &self.snapshot.sources {
            let mut label = match origin {
                Origin::Annotation => "annotation",
                Origin::Spec => "spec",
                Origin::Config => "ConfigMap",
                Origin::Default => "default",
            };
            let settings = settings.iter().map(|(key, value)| format!("{key}={value}"));
            if *origin == Origin::Default {
                section.add(label, Vec::from_iter(settings).join(", "));
            } else {
                settings.for_each(|setting| section.add(std::mem::take(&mut label), setting));
            }
        }
        section
    }
}
