//! Recommendations and `bellows-bounds: learned`, over weeks.

use std::path::Path;

use bellows_policy::{
    Learned, Lifecycle, Limit, Load, Observation, Plan, Policy, Recommendation, Settings, Time, Waker,
};
use chrono::NaiveDateTime;

use crate::world::{World, seconds, settings};

const HOUR: u64 = 3600;
const WEEK: u64 = 168 * HOUR;
/// The start of an hour.
const START: Time = Time(1_800_000_000_000);

/// A workload whose pods start at once, stepped once a minute and saved as the controller does it.
struct Weeks {
    now: Time,
    settings: Settings,
    policy: Policy,
    plan: Option<Plan>,
    replicas: u32,
    stored: Learned,
    writes: u32,
}

impl Weeks {
    fn new(now: Time, settings: Settings) -> Self {
        let policy = Policy::resume(now, &settings, &Observation::default(), Lifecycle::new(now), None);
        Self { now, settings, policy, plan: None, replicas: 1, stored: Learned::default(), writes: 0 }
    }

    fn run(&mut self, length: u64, load: f64) {
        for _ in 0..length / 60 {
            let seen = Observation {
                load: (load > 0.0).then(|| Load { stable: load, panic: load, ..Load::default() }),
                ready: self.replicas,
                replicas: self.replicas,
                waker: Waker::Bellows { heard: true },
                ..Observation::default()
            };
            let plan = self.policy.step(self.now, &self.settings, &seen);
            self.replicas = plan.replicas.unwrap_or(self.replicas);
            self.plan = Some(plan);
            if self.policy.learned().differs(&self.stored, self.now) {
                let text = serde_json::to_string(self.policy.learned()).expect("it serializes");
                assert!(text.len() < 1300, "{text}");
                (self.stored, self.writes) =
                    (serde_json::from_str(&text).expect("it reads back"), self.writes + 1);
            }
            self.now = self.now + seconds(60);
        }
    }

    fn restart(&mut self) {
        let seen = Observation { replicas: self.replicas, ..Observation::default() };
        let policy = Policy::resume(self.now, &self.settings, &seen, Lifecycle::new(self.now), None);
        self.policy = policy.knowing(self.now, self.stored.clone());
    }

    fn recommended(&self) -> Recommendation {
        self.policy.learned().recommend(self.now).expect("there has been load")
    }

    fn bounds(&self) -> (u32, u32) {
        (self.recommended().min_scale, self.recommended().max_scale)
    }

    fn is_limited_by(&self, limit: Limit) -> bool {
        self.plan.iter().flat_map(|plan| &plan.adjustments).any(|it| it.limit == limit)
    }
}

/// The start of the second week, after a first whose first hour alone needed `pods`.
fn after_one_busy_hour(settings: Settings, pods: u32) -> Weeks {
    let mut weeks = Weeks::new(START, settings);
    weeks.run(HOUR / 2, f64::from(pods) * 10.0);
    weeks.run(WEEK - HOUR / 2, 0.0);
    weeks
}

fn learning() -> Settings {
    Settings { learned_bounds: true, ..settings() }
}

#[test]
fn half_and_twice_the_peak_of_the_hour_are_proposed_and_fade() {
    let mut weeks = after_one_busy_hour(settings(), 100);
    assert_eq!(weeks.bounds(), (50, 200));
    weeks.run(HOUR, 0.0);
    assert_eq!((weeks.bounds(), weeks.replicas), ((0, 1), 0));
    // Nothing has to run for it to fade.
    let peak = |later: u64| weeks.stored.recommend(START + seconds(later * WEEK)).unwrap().peak;
    assert_eq!([1, 2, 3].map(peak).map(f64::round), [100.0, 95.0, 90.0]);
}

#[test]
fn steady_load_and_rest_save_nothing_and_a_restart_loses_nothing() {
    for load in [80.0, 0.0] {
        let mut weeks = Weeks::new(START, settings());
        weeks.run(HOUR, 200.0);
        weeks.run(HOUR, load);
        let writes = weeks.writes;
        weeks.run(2 * WEEK - 2 * HOUR, load);
        let before = weeks.recommended();
        weeks.restart();
        assert_eq!((weeks.recommended(), before.peak), (before, 19.0));
        weeks.run(WEEK, load);
        assert_eq!(weeks.writes, writes);
    }
}

#[test]
fn pods_that_only_a_floor_keeps_are_no_peak() {
    let mut weeks = Weeks::new(START, Settings { min_scale: 40, ..settings() });
    weeks.run(HOUR / 2, 40.0);
    assert_eq!((weeks.replicas, weeks.bounds()), (40, (2, 8)));
}

#[test]
fn learned_bounds_wait_for_a_week_and_then_wake_the_workload() {
    let mut weeks = after_one_busy_hour(learning(), 10);
    assert_eq!((weeks.replicas, weeks.plan.as_ref().unwrap().next), (0, Some(START + seconds(WEEK))));
    weeks.restart();
    weeks.run(HOUR, 0.0);
    assert!(weeks.replicas == 5 && weeks.is_limited_by(Limit::LearnedMin));
    weeks.run(600, 0.0);
    assert_eq!(weeks.replicas, 0);
}

#[test]
fn inherited_bounds_wait_for_the_traffic() {
    let mut weeks = after_one_busy_hour(learning(), 10);
    (weeks.stored, weeks.replicas) = (weeks.stored.inherited(), 0);
    weeks.restart();
    weeks.run(300, 0.0);
    assert_eq!(weeks.replicas, 0);
    weeks.run(300, 10.0);
    assert!(weeks.replicas == 5 && weeks.is_limited_by(Limit::LearnedMin));
}

#[test]
fn the_learned_maximum_stops_a_creep_and_not_a_panic() {
    let mut weeks = after_one_busy_hour(learning(), 10);
    for load in [0.0, 80.0, 150.0, 250.0, 300.0] {
        weeks.run(300, load);
    }
    assert!(weeks.replicas == 20 && weeks.is_limited_by(Limit::LearnedMax));
    // The pods stay after the panic, or the load would start one after another.
    weeks.run(600, 500.0);
    assert_eq!((weeks.replicas, weeks.plan.as_ref().unwrap().panic), (50, None));

    weeks.run(HOUR, 0.0);
    weeks.run(600, 5.0);
    assert_eq!((weeks.replicas, weeks.bounds()), (1, (0, 1)));
}

#[test]
fn a_quiet_hours_maximum_takes_no_busy_pod_away() {
    let mut weeks = after_one_busy_hour(learning(), 10);
    weeks.run(HOUR, 150.0);
    for _ in 0..10 {
        weeks.run(60, 150.0);
        assert_eq!((weeks.replicas, weeks.plan.as_ref().unwrap().panic), (15, None));
    }
}

#[test]
fn a_load_on_the_edge_between_two_counts_saves_nothing() {
    let mut weeks = Weeks::new(START, settings());
    weeks.run(600, 40.1);
    let writes = weeks.writes;
    [39.9, 40.1].repeat(20).into_iter().for_each(|load| weeks.run(60, load));
    assert_eq!(weeks.writes, writes);
}

#[test]
fn a_week_without_bellows_is_not_taken_to_have_had_its_last_count() {
    let mut weeks = Weeks::new(START, learning());
    weeks.run(60, 1000.0);
    (weeks.now, weeks.replicas) = (START + seconds(WEEK + 5 * HOUR), 2);
    weeks.restart();
    assert_eq!(weeks.bounds(), (1, 4));
}

#[test]
fn learned_bounds_stay_inside_the_users_own() {
    let mut weeks = after_one_busy_hour(learning(), 10);
    weeks.settings.max_scale = Some(3);
    for load in [0.0, 900.0] {
        weeks.run(300, load);
        assert_eq!(weeks.replicas, 3);
    }
    (weeks.settings.min_scale, weeks.settings.max_scale) = (30, None);
    weeks.run(300, 10.0);
    assert_eq!(weeks.replicas, 30);
}

#[test]
fn the_target_leaves_room_for_what_grows_within_a_start_up() {
    let target = |startup, rise: u32| {
        let mut world = World::revision(settings());
        world.startup = Some(seconds(startup));
        let mut world = world.settled(100.0);
        for second in 1..=rise {
            world.load = 100.0 + 100.0 * f64::from(second) / f64::from(rise);
            world.run(1);
        }
        world.run(60);
        world.learned().recommend(world.now).unwrap().target(10.0).unwrap()
    };
    assert_eq!(target(30, 0), 10.0);
    assert!((target(30, 1) - 5.0).abs() < 0.1);
    let (slow_pods, quick_pods) = (target(60, 300), target(2, 300));
    assert!(7.0 < slow_pods && slow_pods + 0.5 < quick_pods && quick_pods < 10.0, "{slow_pods} {quick_pods}");
}

/// Plays a trace of the Numenta Anomaly Benchmark (MIT), scaled so that its mean needs 20 pods, with
/// and without learned bounds. Gives the shares of the intervals after the first week in which the
/// minimum and the maximum changed the count, and the pod-seconds as a multiple.
fn play(name: &str) -> [f64; 3] {
    let data = std::env::var("BELLOWS_DATA").expect("BELLOWS_DATA names the folder of public data");
    let text =
        std::fs::read_to_string(Path::new(&data).join(format!("traces/{name}.csv"))).expect("it is there");
    let row = |line: &str| {
        let (time, count) = line.split_once(',')?;
        let time = NaiveDateTime::parse_from_str(time, "%F %T").ok()?.and_utc().timestamp_millis();
        Some((Time(time as u64), count.trim().parse::<f64>().ok()?))
    };
    let rows = Vec::from_iter(text.lines().skip(1).map(|line| row(line).expect("a time and a count")));
    let mean = rows.iter().map(|(_, count)| count).sum::<f64>() / rows.len() as f64;

    let mut both = [settings(), learning()].map(|settings| Weeks::new(rows[0].0, settings));
    let [mut intervals, mut raised, mut capped, mut fixed_pods, mut learned_pods] = [0.0; 5];
    for (&(from, count), &(until, _)) in rows.iter().zip(&rows[1..]) {
        both.iter_mut().for_each(|weeks| weeks.run(until.since(from).as_secs(), count / mean * 200.0));
        let [fixed, learned] = &mut both;
        if learned.recommended().hours <= 167 {
            assert_eq!(fixed.replicas, learned.replicas);
            continue;
        }
        let stored = learned.stored.recommend(learned.now).expect("it has been saved");
        assert!((stored.peak - learned.recommended().peak).abs() <= stored.peak / 8.0 + 0.1);
        intervals += 1.0;
        raised += f64::from(learned.is_limited_by(Limit::LearnedMin));
        capped += f64::from(learned.is_limited_by(Limit::LearnedMax));
        (fixed_pods, learned_pods) =
            (fixed_pods + f64::from(fixed.replicas), learned_pods + f64::from(learned.replicas));
    }
    let figures = [raised / intervals, capped / intervals, learned_pods / fixed_pods];
    let days = rows[rows.len() - 1].0.since(rows[0].0).as_secs_f64() / 86_400.0;
    println!(
        "{name}: raised, capped, pods {figures:.4?}; {:.0} saves a day",
        f64::from(both[1].writes) / days
    );
    figures
}

#[test]
#[ignore = "needs BELLOWS_DATA"]
fn public_weekly_cycle_fits_its_learned_bounds() {
    let [raised, capped, pods] = play("nab-nyc-taxi");
    assert!(raised < 0.1 && capped < 0.005 && pods < 1.03);
}

#[test]
#[ignore = "needs BELLOWS_DATA"]
fn public_spiky_traffic_pays_for_its_learned_minimum() {
    let [_, capped, pods] = play("nab-elb-request-count");
    assert!(capped < 0.02 && pods < 1.8);
}
