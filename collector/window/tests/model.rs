//! Compares the window with a plain map of seconds, on seeded random histories.

use std::collections::{BTreeMap, BTreeSet};

use bellows_window::{Algorithm, Window};
use proptest::{prelude::*, test_runner::RngSeed};

#[derive(Default)]
struct Model {
    length: u32,
    values: BTreeMap<u32, f64>,
    failed: BTreeSet<u32>,
    first: Option<u32>,
    last: Option<u32>,
    floor: u32,
}

impl Model {
    fn record(&mut self, second: u32, value: f64) {
        if second < self.floor || self.last.is_some_and(|last| second + self.length <= last) {
            return;
        }
        if self.last.is_none_or(|last| second >= last + self.length) {
            self.values.clear();
            self.first = None;
        }
        self.first = Some(self.first.map_or(second, |first| first.min(second)));
        self.last = self.last.max(Some(second));
        *self.values.entry(second).or_default() += value;
    }

    fn resize(&mut self, now: u32, length: u32) {
        if let Some(last) = self.last.filter(|_| length != self.length) {
            let kept = if now - last > self.length { 0 } else { length.min(self.length) };
            self.floor = self.floor.max(last + 1 - kept);
            self.values.retain(|&second, _| second >= self.floor);
            self.first = self.first.filter(|_| kept > 0).map(|first| first.max(self.floor));
        }
        self.length = length;
    }

    fn average(&self, now: u32, algorithm: Algorithm) -> Option<f64> {
        let last = self.last.filter(|last| now - last <= self.length)?;
        let Some(first) = self.first else { return Some(0.0) };
        let smoothing = f64::max(0.2, 1.0 - 0.0001_f64.powf(1.0 / f64::from(self.length)));
        let weight = |second: u32| match algorithm {
            Algorithm::Linear => 1.0,
            Algorithm::Weighted => smoothing * (1.0 - smoothing).powi((now - second) as i32),
        };
        let all: Vec<u32> = (first.max(now + 1 - self.length)..=last).collect();
        let known: Vec<u32> = all.iter().copied().filter(|second| !self.failed.contains(second)).collect();
        let weights = |seconds: &[u32]| seconds.iter().map(|&second| weight(second)).sum::<f64>();
        let mean = |seconds: &[u32]| {
            let sum: f64 = seconds.iter().map(|s| self.values.get(s).unwrap_or(&0.0) * weight(*s)).sum();
            if seconds.is_empty() { 0.0 } else { sum / weights(seconds) }
        };
        let mean = mean(&all).max(mean(&known));
        Some(match algorithm {
            Algorithm::Linear => (mean * 1e6).round() / 1e6,
            Algorithm::Weighted => mean * weights(&all),
        })
    }
}

#[derive(Clone, Debug)]
enum Step {
    Push { age: u32, value: f64 },
    Scrape(Option<f64>),
    Wait(u32),
    Resize(u32),
}

fn step() -> impl Strategy<Value = Step> {
    let value = || prop_oneof![Just(0.0), 0.0..50.0, 0.0..1e9];
    prop_oneof![
        6 => (prop_oneof![4 => Just(0), 1 => 0..30_u32], value()).prop_map(|(age, value)| Step::Push { age, value }),
        6 => proptest::option::weighted(0.7, value()).prop_map(Step::Scrape),
        3 => prop_oneof![8 => 1..4_u32, 1 => 1..60_u32].prop_map(Step::Wait),
        1 => (1..25_u32).prop_map(Step::Resize),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn window_agrees_with_the_model(
        // The second start crosses the point where tags wrap around.
        start in prop_oneof![Just(946_684_800_u32), Just((27 << 26) - 40)],
        length in 1..25_u32,
        steps in proptest::collection::vec(step(), 1..120),
    ) {
        let (window, mut model, mut now) = (Window::new(length), Model { length, ..Model::default() }, start);
        for step in steps {
            match step {
                Step::Push { age, value } => {
                    window.add(now - age, value);
                    model.record(now - age, value);
                }
                Step::Scrape(result) => {
                    now += 1;
                    window.expect(now);
                    match result {
                        Some(value) => window.settle(now, value),
                        None => drop(model.failed.insert(now)),
                    }
                    model.record(now, result.unwrap_or(0.0));
                }
                Step::Wait(seconds) => now += seconds,
                Step::Resize(length) => {
                    window.resize(now, length);
                    model.resize(now, length);
                }
            }
            for algorithm in [Algorithm::Linear, Algorithm::Weighted] {
                match (window.average(now, algorithm), model.average(now, algorithm)) {
                    (Some(got), Some(want)) => {
                        prop_assert!((got.value - want).abs() <= 1.1e-6 + want * 1e-8, "{got:?}, not {want}");
                    }
                    (got, want) => prop_assert_eq!(got.map(|got| got.value), want),
                }
            }
        }
    }
}

fn linear(window: &Window, through: u32) -> Option<f64> {
    window.average(through, Algorithm::Linear).map(|average| average.value)
}

#[test]
fn closed_seconds_can_be_read_while_the_next_one_fills() {
    for (length, expected) in [(1, 30.0), (3, 20.0)] {
        let window = Window::new(length);
        for (second, value) in [(1, 10.0), (2, 20.0), (3, 30.0), (4, 1.0)] {
            window.add(second, value);
        }
        assert_eq!(linear(&window, 3), Some(expected));
    }
}

#[test]
fn a_late_scrape_counts_in_the_second_in_which_it_started() {
    let window = Window::new(6);
    (1..=3).for_each(|second| window.expect(second));
    window.settle(3, 10.0);
    assert_eq!(
        window.average(3, Algorithm::Linear).map(|a| (a.value, a.known, a.unknown)),
        Some((10.0, 1, 2))
    );
    window.settle(1, 40.0);
    window.settle(1, 40.0);
    assert_eq!(linear(&window, 3), Some(25.0));
}

#[test]
fn decimal_loads_keep_six_decimals() {
    for load in [0.000_001, 0.7, 2.1, 70.7, 999.999_999] {
        let window = Window::new(60);
        (1..=60).for_each(|second| window.add(second, load));
        assert_eq!(linear(&window, 60), Some(load));
    }
}

#[test]
fn absurd_values_cannot_poison_a_window() {
    let window = Window::new(2);
    [f64::NAN, -5.0, f64::NEG_INFINITY, 3.0].into_iter().for_each(|value| window.add(1, value));
    assert_eq!(linear(&window, 1), Some(3.0));
    window.add(2, f64::INFINITY);
    assert!(linear(&window, 2).is_some_and(|value| value.is_finite() && value > 1e11));
}
