//! A made-up live workload with every kind of trouble, recorded and decided again.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use bellows_policy::{Decision, Lifecycle, Load, Observation, Policy, PolicyName, Settings, Time, Waker};
use serde_json::Value;

use super::{recorder::Note, *};
use crate::windows::{Shape, Windows};

const START: u32 = 1_767_225_600;
const PREFIX: &str = "autoscaling.knative.dev/";

fn inputs(window: u32, target: u32, policy: &str) -> Arc<Inputs> {
    let values =
        [("window", format!("{window}s")), ("target", target.to_string()), ("bellows-policy", policy.into())];
    let annotations = values.map(|(key, value)| (format!("{PREFIX}{key}"), value)).into();
    Arc::new(Inputs { annotations, ..Inputs::default() })
}

fn resolve(inputs: &Inputs) -> Settings {
    let text = |key: &str| inputs.annotations[&format!("{PREFIX}{key}")].trim_end_matches('s');
    let window: u64 = text("window").parse().unwrap();
    Settings {
        stable_window: Duration::from_secs(window),
        panic_window: Duration::from_secs(window / 10),
        total: text("target").parse().unwrap(),
        policy: if text("bellows-policy") == "adaptive" { PolicyName::Adaptive } else { PolicyName::Knative },
        ..Settings::default()
    }
}

struct World {
    random: fastrand::Rng,
    second: u32,
    inputs: Arc<Inputs>,
    windows: Option<Windows>,
    last_request: u32,
    ready: u32,
    replicas: u32,
    policy: Option<Policy>,
    recorder: Option<Recorder<Inputs>>,
    is_recorded: bool,
    /// Every decision, by its time.
    decisions: BTreeMap<u64, Decision>,
}

impl World {
    fn new(seed: u64, inputs: Arc<Inputs>) -> Self {
        let (random, decisions) = (fastrand::Rng::with_seed(seed), BTreeMap::new());
        let (windows, policy, recorder) = (None, None, None);
        Self {
            random,
            second: START,
            inputs,
            windows,
            last_request: 0,
            ready: 1,
            replicas: 1,
            policy,
            recorder,
            is_recorded: false,
            decisions,
        }
    }

    fn write(&mut self, write: impl Fn(&bellows_window::Window, usize)) {
        let windows = self.windows.get_or_insert_with(|| Windows::new(Shape::of(&resolve(&self.inputs))));
        for (metric, windows) in windows.series().into_iter().enumerate() {
            windows.iter().for_each(|window| write(window, metric));
        }
    }

    /// With `race`, a report lands between the reading of the windows and the recorder's look at them.
    fn step(&mut self, millis: u64, race: bool) {
        let now = Time(Time::from_second(self.second).0 + millis + self.random.u64(..8));
        let settings = resolve(&self.inputs);
        self.windows.as_ref().inspect(|windows| windows.resize(self.second, Shape::of(&settings)));
        let reading =
            self.windows.as_ref().map(|it| it.read(now, &settings, self.last_request)).unwrap_or_default();
        self.windows.take_if(|_| reading.load.is_none());
        if race {
            self.write(|window, _| window.add(now.second(), 50.0));
        }
        let (ready, replicas, waker) = (self.ready, self.replicas, Waker::Bellows { heard: true });
        let seen =
            Observation { load: reading.load, sample: reading.sample, scraped: true, ready, replicas, waker };
        let is_resumed = self.policy.is_none();
        let policy = self
            .policy
            .get_or_insert_with(|| Policy::resume(now, &settings, &seen, Lifecycle::new(now), None));
        let series = self.windows.as_ref().map(Windows::series);
        let live = Live {
            now,
            inputs: &self.inputs,
            settings: &settings,
            seen: &seen,
            series,
            last_request: self.last_request,
            is_resumed,
        };
        let mut recorder =
            self.is_recorded.then(|| self.recorder.get_or_insert_with(|| Recorder::new(policy, &live)));
        recorder.iter_mut().for_each(|recorder| recorder.observed(policy, &live));
        let plan = policy.step(now, &settings, &seen);
        recorder.iter_mut().for_each(|recorder| recorder.planned(&plan));
        self.replicas = plan.replicas.unwrap_or(replicas);
        self.decisions.extend(plan.decision.map(|decision| (decision.at.0, decision)));
    }

    /// One second in which a scrape gives `load`, at once or late, or fails.
    fn scrape(&mut self, load: f64, fate: u32) {
        self.second += 1;
        let second = self.second;
        if second.is_multiple_of(2) {
            self.step(0, false);
        }
        self.write(|window, _| window.expect(second));
        match fate {
            0 => {}
            1 => self.write(|window, metric| window.settle(second - 1, load * (metric + 1) as f64)),
            _ => self.write(|window, metric| window.settle(second, load * (metric + 1) as f64)),
        }
        self.last_request = if load > 0.0 { second } else { self.last_request };
        self.ready = if second.is_multiple_of(3) { self.replicas } else { self.ready.min(self.replicas) };
        self.step(375, false);
    }

    fn live_through(&mut self, seconds: u32) {
        let (end, mut level) = (self.second + seconds, 10.0);
        while self.second < end {
            match self.random.u32(..60) {
                0 => {
                    let policy = ["knative", "adaptive"][self.random.usize(..2)];
                    self.inputs =
                        inputs([10, 20, 60][self.random.usize(..3)], self.random.u32(5..20), policy);
                }
                1 => (0..self.random.u32(..80)).for_each(|_| {
                    self.second += 1;
                    self.step(0, false);
                }),
                2 => (0..self.random.u32(..20)).for_each(|_| self.scrape(level, 0)),
                3 if self.random.bool() => self.policy = None,
                4..8 => level = [0.0, 3.0, 30.0, 200.0][self.random.usize(..4)],
                _ => {
                    let (load, fate) = (level * (0.5 + self.random.f64()), self.random.u32(..12));
                    self.scrape(load, fate);
                    if fate == 11 {
                        let race = self.random.bool();
                        self.step(700, race);
                    }
                }
            }
        }
    }

    fn file(&self) -> String {
        self.recorder.as_ref().unwrap().export("shop/web", Inputs::clone).to_json().unwrap()
    }
}

fn decide(file: &str, change: impl Fn(Settings) -> Settings) -> Decisions {
    let recording = Recording::read(file.as_bytes()).unwrap();
    let recorded = Vec::from_iter(recording.inputs().map(resolve));
    recording.decide(&recorded, &Vec::from_iter(recorded.iter().cloned().map(change)))
}

#[test]
fn a_recording_gives_the_live_decisions_whenever_it_starts_and_whatever_happens() {
    let (mut steps, mut corrected, mut rising) = (0, 0, 0);
    for seed in 0..30 {
        let mut world = World::new(seed, inputs(20, 10, "knative"));
        world.live_through(seed as u32 * 7);
        world.is_recorded = true;
        world.live_through(60 + seed as u32 * 30);
        let file = world.file();
        let decisions = decide(&file, |settings| settings);
        assert_eq!(decisions.are_live, Some(true), "seed {seed}");
        let ours: BTreeMap<_, _> =
            decisions.list.into_iter().filter_map(|it| it.decision).map(|it| (it.at.0, it)).collect();
        let first = *ours.keys().next().unwrap();
        assert!(ours.iter().eq(world.decisions.range(first..)), "seed {seed}");
        rising += ours.keys().filter(|&at| at % 1000 > 100).count();
        steps += file.matches("{\"t\":").count();
        corrected += file.matches("\"reading\"").count();
    }
    // The decisions come from the samples. Live readings stand in only for the races.
    assert!(rising > 50 && corrected > 0 && corrected * 20 < steps, "{rising}, {corrected} of {steps}");
}

fn steady(seconds: u32) -> World {
    let mut world = World::new(1, inputs(60, 10, "knative"));
    world.is_recorded = true;
    (0..seconds).for_each(|_| world.scrape(20.0, 2));
    world
}

#[test]
fn other_settings_and_other_samples_give_other_decisions() {
    let mut world = steady(100);
    (0..20).for_each(|_| world.scrape(2.0, 2));
    let last = |decisions: Decisions| {
        let Decision { load: Load { stable, .. }, stable_pods, .. } =
            decisions.list.last().unwrap().decision.clone().unwrap();
        (stable, stable_pods, decisions.are_live)
    };
    let file = world.file();
    assert_eq!(last(decide(&file, |same| same)), (14.3, 3, Some(true)));
    assert_eq!(last(decide(&file, |it| Settings { total: 2.0, ..it })), (14.3, 11, Some(false)));
    let short = |it| Settings { stable_window: Duration::from_secs(10), ..it };
    assert_eq!(last(decide(&file, short)), (2.0, 1, Some(false)));
    let rps = |it| Settings { metric: bellows_policy::ScalingMetric::Rps, ..it };
    assert_eq!(last(decide(&file, rps)), (28.6, 5, Some(false)));
    assert_eq!(last(decide(&file.replace(",2.0,4.0,", ",20.0,4.0,"), |same| same)), (20.0, 3, Some(false)));
}

/// The bytes of both logs, and the number of notes.
fn size(world: &World) -> (usize, usize) {
    let recorder = world.recorder.as_ref().unwrap();
    let parts = || recorder.full.iter().chain([&recorder.open]);
    (parts().map(|part| part.log.len()).sum(), parts().map(|part| part.notes.len()).sum())
}

#[test]
fn steady_load_keeps_eight_minutes_in_a_kilobyte() {
    let world = steady(3599);
    let (bytes, notes) = size(&world);
    assert!(bytes < 1000 && notes == 6 && size_of::<Note<Inputs>>() <= 48, "{bytes} bytes, {notes} notes");
    assert!(Recording::read(world.file().as_bytes()).unwrap().seconds() > 470.0);
}

#[test]
fn a_storm_of_steps_shortens_the_recording_and_leaves_it_exact() {
    let mut world = steady(100);
    for index in 0..20_000 {
        world.second += u32::from(index % 50 == 0);
        world.ready = index % 7;
        world.step(u64::from(index % 50) * 20, true);
        let (bytes, notes) = size(&world);
        assert!(bytes + notes * 64 < 20_000, "{bytes} bytes, {notes} notes");
    }
    assert_eq!(decide(&world.file(), |same| same).are_live, Some(true));
}

const GOLDEN: &str = include_str!("../../tests/recording-v1.json");

/// Files that users have saved must keep working. If this fails, restore the format or raise its version.
#[test]
fn version_1_is_written_and_read_as_it_always_was() {
    let mut world = World::new(1, inputs(10, 10, "knative"));
    (0..12).for_each(|_| world.scrape(6.0, 2));
    world.is_recorded = true;
    [(6.5, 2), (7.0, 0), (8.0, 1), (40.0, 2), (42.0, 2)]
        .into_iter()
        .for_each(|(load, fate)| world.scrape(load, fate));
    world.step(700, true);
    world.inputs = inputs(20, 5, "knative");
    (0..5).for_each(|_| world.scrape(30.0, 2));

    // The policy may gain fields, as long as it reads the old ones.
    let without_state = |file: &str| {
        let mut value: Value = serde_json::from_str(file).unwrap();
        value["state"].take();
        value
    };
    assert!(without_state(&world.file()) == without_state(GOLDEN), "{}", world.file());
    assert_eq!(decide(GOLDEN, |same| same).are_live, Some(true));
}
