//! Decides a recording or a conformance case again.

use std::time::Duration;

use bellows_policy::{
    Activity, Decision, Lifecycle, Load, Plan, Policy, PolicyName, Rule, Settings, Time, Waker,
};
use bellows_window::ByMetric;

use super::{
    digest::Digest,
    format::{Entry, PodState, Recording},
};
use crate::windows::{Second, Shape, Windows};

/// One decision, or a tick that had no data for one.
#[derive(Clone, Debug, PartialEq)]
pub struct Decided {
    /// The time since the recording's start.
    pub t: Duration,
    /// The decision, if there was one.
    pub decision: Option<Decision>,
    /// Whether a panic was under way afterwards.
    pub panicking: bool,
    /// The count after min-scale, max-scale and the other bounds, if any is wanted.
    pub pods: Option<u32>,
}

/// All the decisions of a recording.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decisions {
    /// In order of time.
    pub list: Vec<Decided>,
    /// Whether they are the live ones. A conformance case cannot tell.
    pub are_live: Option<bool>,
}

impl Decisions {
    /// Lists what a step has decided, if anything.
    fn note(&mut self, start: Time, now: Time, plan: Plan, lacks_data: bool) {
        let (t, last) = (now.since(start), self.list.last());
        let is_new =
            |it: &Decision| it.at == now && last.is_none_or(|last| last.decision.as_ref() != Some(it));
        let decision = plan.decision.filter(is_new);
        if decision.is_some()
            || (lacks_data && last.is_none_or(|last| last.t.as_secs() / 2 < t.as_secs() / 2))
        {
            self.list.push(Decided { t, decision, panicking: plan.panic.is_some(), pods: plan.want });
        }
    }
}

impl Recording {
    /// Decides with `settings` in place of the `recorded` ones. Each has an entry for each of
    /// [`inputs`](Self::inputs). The ready pods stay as they were recorded.
    pub fn decide(&self, recorded: &[Settings], settings: &[Settings]) -> Decisions {
        let pairs = Vec::from_iter(recorded.iter().zip(settings));
        match (&self.state, pairs.first()) {
            (Some(policy), Some(&first)) if !self.steps.is_empty() => {
                self.step_by_step(policy.clone(), first, &pairs[1..])
            }
            (_, Some((_, first))) => self.on_the_clock(first, &settings[1..]),
            (_, None) => Decisions::default(),
        }
    }

    /// Replaces the recorded `bellows-min-awake`. Returns `false` for a conformance case, which has no place for it.
    pub fn set_min_awake(&mut self, pods: u32) -> bool {
        let later = self.steps.iter_mut().filter_map(|step| step.state.as_deref_mut());
        self.state.iter_mut().chain(later).for_each(|policy| _ = policy.set_min_awake(pods));
        self.state.is_some()
    }

    fn step_by_step<'a>(
        &self,
        mut policy: Policy,
        (mut recorded, mut settings): (&'a Settings, &'a Settings),
        mut updates: &[(&'a Settings, &'a Settings)],
    ) -> Decisions {
        let start = Time::from_second(self.start());
        let (mut windows, mut pod_state, mut last_request) =
            (Windows::new(Shape::of(settings)), PodState::default(), 0);
        let (mut decisions, mut digest) = (Decisions::default(), Digest::default());
        let (mut is_reshaped, mut signals) = (false, &[][..]);
        for step in &self.steps {
            let now = Time(start.0 + (step.t * 1e3).round() as u64);
            if step.update
                && let Some(&next) = updates.split_off_first()
            {
                (recorded, settings) = next;
            }
            if let Some(state) = &step.state {
                policy.clone_from(state);
            }
            pod_state = step.seen.unwrap_or(pod_state);
            signals = step.signals.as_deref().unwrap_or(signals);
            let second = |t: i64| u32::try_from(t.saturating_add(self.start().into())).unwrap_or(0);
            last_request = step.request.map_or(last_request, second);

            // Windows of another length hold other seconds than the live ones did, and are left alone.
            let shape = Shape::of(settings);
            is_reshaped |= shape != Shape::of(recorded);
            if step.refill && !is_reshaped {
                windows = Windows::new(shape);
            }
            windows.resize(now.second(), shape);
            for &entry in &step.rows {
                let (t, state) = match entry {
                    Entry::Row(t) => (t, self.row(t).and_then(|row| row.second)),
                    Entry::Partial(t, concurrency, rps, unknown) => {
                        (t, Some(Second { load: ByMetric::new(concurrency, rps), unknown }))
                    }
                };
                state.inspect(|&state| windows.raise(self.start() + t, state));
            }
            let reads_alike = !is_reshaped && settings.algorithm == recorded.algorithm;
            let live = step.reading.as_deref().copied().filter(|_| reads_alike);
            let seen = pod_state.with(live.unwrap_or_else(|| windows.read(now, settings, last_request)));

            let plan = policy.step_with(now, settings, &seen, signals);
            digest.add(&plan);
            if let Some(check) = &step.check {
                let is_live = std::mem::take(&mut digest).text() == *check;
                decisions.are_live = Some(is_live && decisions.are_live != Some(false));
            }
            decisions.note(start, now, plan, seen.scraped && seen.load.is_none());
        }
        decisions
    }

    /// A case has a decision every other second and none between, by Knative's rule alone.
    fn on_the_clock<'a>(&self, mut settings: &'a Settings, later: &'a [Settings]) -> Decisions {
        let start = Time::from_second(self.start());
        let (windows, mut ready) = (Windows::new(Shape::of(settings)), self.initial_ready_pods);
        let mut rule = Rule::new(start, ready);
        let pod_state = |ready, settings: &Settings| {
            let waker = Waker::Bellows { heard: true };
            PodState { scraped: !settings.always_proxied(), ready, replicas: ready, waker }
        };
        // The adaptive policy is more than a rule, and has to see each second.
        let is_adaptive = std::iter::once(settings).chain(later).any(|it| it.policy != PolicyName::Knative);
        let mut policy = is_adaptive.then(|| {
            let lifecycle = Lifecycle { activity: Activity::Active, since: start, initialized: true };
            Policy::resume(
                start,
                settings,
                &pod_state(ready, settings).with(Default::default()),
                lifecycle,
                None,
            )
        });

        let (mut decisions, mut updates) = (Decisions::default(), self.updates.iter().zip(later).peekable());
        let (first, last) =
            (self.rows.first().map_or(1, |row| row.t), self.rows.last().map_or(0, |row| row.t));
        for t in first..=last {
            let now = Time::from_second(self.start() + t);
            while let Some((_, next)) = updates.next_if(|(update, _)| update.t <= f64::from(t)) {
                settings = next;
                windows.resize(now.second(), Shape::of(settings));
            }
            if let Some(row) = self.row(t) {
                ready = row.ready;
                row.second.inspect(|&state| windows.raise(now.second(), state));
            }
            if let Some(policy) = &mut policy {
                let seen = pod_state(ready, settings).with(windows.read(now, settings, 0));
                decisions.note(
                    start,
                    now,
                    policy.step(now, settings, &seen),
                    seen.scraped && seen.load.is_none(),
                );
            } else if t % 2 == 0 {
                let decision = closed_load(&windows, now, settings)
                    .map(|load| rule.decide(now, settings, load, ready).clone());
                let bound = |count: u32| {
                    count.max(settings.effective_min_scale()).min(settings.max_scale.unwrap_or(u32::MAX))
                };
                let pods = decision.as_ref().map(|decision| bound(decision.desired));
                decisions.list.push(Decided {
                    t: now.since(start),
                    decision,
                    panicking: rule.panic().is_some(),
                    pods,
                });
            }
        }
        decisions
    }
}

/// The load where the second `now` is complete, as it is in a case.
fn closed_load(windows: &Windows, now: Time, settings: &Settings) -> Option<Load> {
    let averages = Shape::of(settings)
        .in_use(windows.series())
        .each_ref()
        .map(|it| it.average(now.second(), settings.algorithm));
    let [Some(stable), panic] = averages else { return settings.always_proxied().then(Load::default) };
    let (panic, poor_coverage) = (panic.unwrap_or_default().value, stable.unknown > stable.known);
    Some(Load { stable: stable.value, panic, poor_coverage, ..Load::default() })
}
