//! A workload with real windows, pods that take a while to start, and a network that follows the plan.

use std::time::Duration;

use bellows_policy::{
    Activity, Learned, Lifecycle, Limit, Load, Observation, Plan, Policy, Probe, Route, RouteMode, Sample,
    Saved, Settings, Time, Waker,
};
use bellows_window::Window;

pub(crate) const START: Time = Time(1_000_000_000_000);
/// How far into each second its sample arrives.
pub(crate) const SAMPLE_MILLIS: u64 = 250;
/// Everything in the world happens on a multiple of this.
const GRAIN_MILLIS: u64 = 250;

pub(crate) fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// Knative's defaults, but with a target of exactly 10 and no burst capacity.
pub(crate) fn settings() -> Settings {
    Settings { total: 10.0, utilization: 1.0, target_burst_capacity: 0.0, ..Settings::default() }
}

/// The policy is stepped only on a sample, on a change to pods or route, and at `plan.next`.
pub(crate) struct World {
    pub(crate) now: Time,
    pub(crate) settings: Settings,
    pub(crate) plan: Plan,
    /// Every step since the last [`restart`](Self::restart) or [`run`](Self::run) began.
    pub(crate) steps: Vec<(Time, Plan)>,
    pub(crate) load: f64,
    /// The requests that come in each second, which only the adaptive policy reads.
    pub(crate) rps: f64,
    pub(crate) requests_seen: bool,
    pub(crate) scrapes_fail: bool,
    pub(crate) probe_passes: bool,
    /// How long pods take to turn ready, if they ever do.
    pub(crate) startup: Option<Duration>,
    pub(crate) replicas: u32,
    pub(crate) ready: u32,
    pub(crate) waker: Waker,
    scaled_at: Time,
    windows: [Window; 2],
    arrivals: Window,
    policy: Policy,
}

impl World {
    /// A Knative revision that has just been created, with its initial scale.
    pub(crate) fn revision(settings: Settings) -> Self {
        let route = Route { mode: RouteMode::Proxy, proxied_since: Some(START), probe: Probe::Unconfirmed };
        Self::new(settings, Waker::Knative(route))
    }

    pub(crate) fn new(settings: Settings, waker: Waker) -> Self {
        let replicas = settings.initial_scale;
        let seen =
            Observation { scraped: !settings.always_proxied(), replicas, waker, ..Observation::default() };
        let mut policy = Policy::resume(START, &settings, &seen, Lifecycle::new(START), None);
        Self {
            now: START,
            plan: policy.step(START, &settings, &seen),
            steps: Vec::new(),
            load: 0.0,
            requests_seen: false,
            scrapes_fail: false,
            probe_passes: true,
            startup: Some(seconds(2)),
            replicas,
            ready: 0,
            waker,
            scaled_at: START,
            windows: windows(&settings),
            arrivals: Window::new(6),
            rps: 0.0,
            policy,
            settings,
        }
    }

    /// A revision that has had `load` for long enough to settle.
    pub(crate) fn steady(settings: Settings, load: f64) -> Self {
        Self::revision(settings).settled(load)
    }

    pub(crate) fn settled(mut self, load: f64) -> Self {
        self.load = load;
        self.run(300);
        self
    }

    pub(crate) fn run(&mut self, seconds: u64) {
        self.run_millis(seconds * 1000);
    }

    pub(crate) fn run_millis(&mut self, millis: u64) {
        self.steps.clear();
        (0..millis / GRAIN_MILLIS).for_each(|_| self.advance());
    }

    /// Runs until `done`, and gives the time that took.
    #[track_caller]
    pub(crate) fn until(&mut self, done: impl Fn(&Self) -> bool) -> Duration {
        let start = self.now;
        self.steps.clear();
        while !done(self) {
            assert!(self.now.since(start) < seconds(7200), "it never happens: {:#?}", self.plan);
            self.advance();
        }
        self.now.since(start)
    }

    pub(crate) fn change(&mut self, edit: impl FnOnce(&mut Settings)) {
        edit(&mut self.settings);
        self.step();
    }

    pub(crate) fn with_min_awake(mut self, pods: u32) -> Self {
        self.policy.set_min_awake(pods);
        self
    }

    /// An activator's report.
    pub(crate) fn push(&mut self, load: f64) {
        self.windows.iter().for_each(|window| window.add(self.now.second(), load));
        self.step();
    }

    pub(crate) fn saved(&self) -> Saved {
        self.policy.saved(&self.settings)
    }

    pub(crate) fn learned(&self) -> &Learned {
        self.policy.learned()
    }

    /// Replaces the process: the windows are lost, and the objects stay.
    pub(crate) fn restart(&mut self, saved: Option<Saved>) {
        self.steps.clear();
        (self.windows, self.arrivals) = (windows(&self.settings), Window::new(6));
        let lifecycle = self.plan.lifecycle;
        self.policy = Policy::resume(self.now, &self.settings, &self.observe(), lifecycle, saved.as_ref());
        self.step();
    }

    /// Starts anew from a stored history, as the next process or the next revision does.
    pub(crate) fn knowing(mut self, stored: &str) -> Self {
        let learned = serde_json::from_str(stored).expect("a history");
        let policy = Policy::resume(self.now, &self.settings, &self.observe(), self.plan.lifecycle, None);
        self.policy = policy.knowing(self.now, learned);
        self
    }

    pub(crate) fn stored(&self) -> String {
        serde_json::to_string(self.learned()).expect("it serializes")
    }

    pub(crate) fn activity(&self) -> Activity {
        self.plan.lifecycle.activity
    }

    pub(crate) fn mode(&self) -> Option<RouteMode> {
        self.plan.route.map(|route| route.mode)
    }

    pub(crate) fn is_limited_by(&self, limit: Limit) -> bool {
        let of_rule = self.plan.decision.iter().flat_map(|decision| &decision.adjustments);
        of_rule.chain(&self.plan.adjustments).any(|adjustment| adjustment.limit == limit)
    }

    /// The counts written in [`steps`](Self::steps), without repeats.
    pub(crate) fn counts(&self) -> Vec<u32> {
        let mut counts: Vec<_> = self.steps.iter().filter_map(|(_, plan)| plan.replicas).collect();
        counts.dedup();
        counts
    }

    pub(crate) fn always(&self, holds: impl Fn(&Plan) -> bool) -> bool {
        !self.steps.is_empty() && self.steps.iter().all(|(_, plan)| holds(plan))
    }

    pub(crate) fn step(&mut self) {
        self.plan = self.policy.step(self.now, &self.settings, &self.observe());
        self.steps.push((self.now, self.plan.clone()));
        if let Some(replicas) = self.plan.replicas.filter(|&replicas| replicas != self.replicas) {
            if self.ready == self.replicas {
                self.scaled_at = self.now;
            }
            self.replicas = replicas;
        }
    }

    fn observe(&self) -> Observation {
        let [stable, panic] = &self.windows;
        let load = Load::read(stable, panic, self.now, self.settings.algorithm);
        Observation {
            load: load.map(|load| Load { requests_seen: self.requests_seen, ..load }),
            sample: Sample::read(stable, &self.arrivals, self.now),
            scraped: !self.settings.always_proxied(),
            ready: self.ready,
            replicas: self.replicas,
            waker: self.waker,
        }
    }

    fn advance(&mut self) {
        self.now.0 += GRAIN_MILLIS;
        let before = (self.ready, self.waker);
        let started = self.startup.is_some_and(|startup| self.now >= self.scaled_at + startup);
        self.ready = if started { self.replicas } else { self.ready.min(self.replicas) };
        if let (Waker::Knative(route), Some(plan)) = (&mut self.waker, self.plan.route) {
            let proxied = plan.mode == RouteMode::Proxy;
            let asked = self.plan.zero.is_some_and(|zero| zero.until().is_none());
            *route = Route {
                mode: plan.mode,
                proxied_since: route.proxied_since.or(Some(self.now)).filter(|_| proxied),
                probe: if proxied && asked && self.probe_passes { Probe::Passed } else { Probe::Unconfirmed },
            };
        }
        let sampled = self.now.0 % 1000 == SAMPLE_MILLIS && self.sample();
        if sampled || before != (self.ready, self.waker) || self.plan.next.is_some_and(|at| at <= self.now) {
            self.step();
        }
    }

    /// Records this second's load, if anything reports it.
    fn sample(&self) -> bool {
        let second = self.now.second();
        let scraped = self.ready > 0 && !self.settings.always_proxied();
        let pushed = !scraped && self.load > 0.0 && self.waker != Waker::None;
        let [stable, panic] = &self.windows;
        for (window, load) in [(stable, self.load), (panic, self.load), (&self.arrivals, self.rps)] {
            match (scraped, self.scrapes_fail) {
                (true, true) => window.expect(second),
                (true, false) => window.settle(second, load),
                _ if pushed => window.add(second, load),
                _ => {}
            }
        }
        scraped || pushed
    }
}

fn windows(settings: &Settings) -> [Window; 2] {
    [settings.stable_window, settings.panic_window].map(|length| Window::new(length.as_secs() as u32))
}
