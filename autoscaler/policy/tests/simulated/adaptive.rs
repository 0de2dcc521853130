//! `bellows-policy: adaptive`. The comparisons on whole traces are among the replay crate's tests.

use bellows_policy::{Estimate, Limit, PolicyName, ScalingMetric, Settings};

use crate::world::{World, seconds, settings};

fn adaptive() -> Settings {
    Settings { policy: PolicyName::Adaptive, ..settings() }
}

fn estimate(world: &World) -> Estimate {
    *world.plan.decision.as_ref().and_then(|it| it.estimate.as_deref()).expect("an adaptive decision")
}

/// A settled workload whose pods take 10 requests of one second each, and 30 s to start.
fn limited(settings: Settings, load: f64) -> World {
    let mut world = World::revision(Settings { container_concurrency: Some(10), ..settings });
    (world.startup, world.rps) = (Some(seconds(30)), load);
    world.settled(load).settled(load).settled(load)
}

#[test]
fn constant_load_gives_knatives_count_and_no_other_reason() {
    for (load, metric) in
        [0.001, 10.0, 10.1, 250.0].into_iter().zip([ScalingMetric::Concurrency, ScalingMetric::Rps].repeat(2))
    {
        let mut world = World::revision(Settings { metric, ..adaptive() });
        world.rps = load;
        let mut world = world.settled(load);
        world.run(600);
        assert_eq!(world.counts(), [(load / 10.0_f64).ceil() as u32]);
        assert!(world.always(|plan| plan.decision.as_ref().is_some_and(|it| it.adjustments.is_empty())));
    }
}

#[test]
fn a_fall_to_an_exact_multiple_of_the_target_takes_one_window() {
    let mut world = World::steady(adaptive(), 25.0);
    // The first start counts as a burst, and takes a while to fade.
    world.run(1800);
    world.load = 20.0;
    world.run(76);
    assert_eq!(world.replicas, 2, "{:#?}", world.plan);
}

#[test]
fn a_tenfold_step_is_met_within_two_seconds() {
    let time_to_nine_tenths = |settings| {
        let mut world = World::steady(settings, 20.0);
        world.load = 200.0;
        let took = world.until(|world| world.replicas >= 18);
        let is_step = world.is_limited_by(Limit::Step);
        world.run(300);
        assert!(world.counts().iter().all(|&count| count <= 20) && world.replicas == 20);
        (took, is_step)
    };
    let (took, is_step) = time_to_nine_tenths(adaptive());
    assert!(took <= seconds(2) && is_step);
    assert!(time_to_nine_tenths(settings()).0 > seconds(5));
}

#[test]
fn a_step_in_arrivals_is_met_before_the_requests_pile_up() {
    let mut world = limited(adaptive(), 15.0);
    // After its first second, a step from 15 to 150 a second has a mean of 65 in flight.
    (world.rps, world.load) = (150.0, 65.0);
    world.run(1);
    assert!((135.0..=150.0).contains(&estimate(&world).demand) && world.replicas >= 14, "{:#?}", world.plan);
}

#[test]
fn the_start_up_time_is_learned_and_follows_a_change() {
    let mut world = limited(adaptive(), 15.0);
    assert!((estimate(&world).startup - 30.0).abs() < 2.0, "{:?}", estimate(&world));
    world.startup = Some(seconds(5));
    for _ in 0..10 {
        world.change(|settings| settings.spare_pods += 1);
        world.run(10);
    }
    assert!((estimate(&world).startup - 5.0).abs() < 1.0, "{:?}", estimate(&world));
}

#[test]
fn a_backlog_is_not_taken_for_demand() {
    let peak = |settings| {
        let mut world = limited(settings, 15.0);
        // 40 requests a second come in, and the two pods finish 20.
        world.rps = 40.0;
        for _ in 0..29 {
            world.load += 20.0;
            world.run(1);
        }
        world
    };
    let (knative, world) = (peak(settings()), peak(adaptive()));
    let estimate = estimate(&world);
    assert!((35.0..45.0).contains(&estimate.demand) && estimate.backlog > 500.0, "{estimate:?}");
    assert!(world.is_limited_by(Limit::Backlog) || world.is_limited_by(Limit::Starting));
    assert!(world.replicas * 2 < knative.replicas, "{} and {}", world.replicas, knative.replicas);
}

#[test]
fn no_pod_goes_while_requests_wait() {
    let mut world = limited(adaptive(), 15.0);
    world.rps = 40.0;
    for _ in 0..29 {
        world.load += 20.0;
        world.run(1);
    }
    let peak = world.replicas;
    world.run(100);
    assert!(world.ready >= peak && world.counts().is_sorted(), "{:?}", world.counts());
}

#[test]
fn a_batch_of_long_requests_keeps_its_pods_until_it_is_done() {
    let mut world =
        World::revision(Settings { container_concurrency: Some(10), utilization: 0.7, ..adaptive() });
    // Each takes a minute.
    world.rps = 0.1;
    let mut world = world.settled(6.0).settled(6.0);
    (world.load, world.rps) = (46.0, 40.0);
    world.run(1);
    world.rps = 0.0;
    world.run(30);
    // The mean would have most of them finished by now, but they are still there.
    world.run(200);
    assert!(world.counts().iter().all(|count| (6..=7).contains(count)), "{:?}", world.counts());
}

#[test]
fn ready_pods_stay_across_a_short_gap_and_go_in_a_long_one() {
    let mut world = limited(adaptive(), 80.0);
    (world.load, world.rps) = (0.0, 0.0);
    world.run(30);
    assert_eq!(world.counts(), [8]);
    assert!(world.is_limited_by(Limit::Gap) || world.is_limited_by(Limit::Bursts));
    world.until(|world| world.replicas == 0);
    world.run(120);
    assert_eq!(world.plan.next, None);
}

#[test]
fn a_reserve_meets_bursts_that_are_over_before_a_pod_could_start() {
    let mut world = limited(adaptive(), 5.0);
    for _ in 0..10 {
        (world.load, world.rps) = (60.0, 60.0);
        world.run(10);
        (world.load, world.rps) = (5.0, 5.0);
        world.run(110);
    }
    assert!(world.is_limited_by(Limit::Bursts) && (5..=7).contains(&world.ready), "{:#?}", world.plan);
    world.until(|world| world.replicas == 1);
}

#[test]
fn noise_at_the_edge_between_two_counts_does_not_cycle() {
    let changes = |settings| {
        let mut world = World::steady(Settings { total: 12.5, utilization: 0.8, ..settings }, 50.0);
        let counts = Vec::from_iter((0..1200_u32).map(|second| {
            world.load = 50.0 + 5.0 * f64::from(second * second).sin();
            world.run(1);
            world.replicas
        }));
        counts.windows(2).filter(|pair| pair[0] != pair[1]).count()
    };
    let (adaptive, knative) = (changes(adaptive()), changes(settings()));
    assert!(adaptive * 4 < knative, "{adaptive} and {knative}");
}

#[test]
fn failed_scrapes_are_not_a_fall_in_demand() {
    let mut world = World::steady(adaptive(), 45.0);
    world.scrapes_fail = true;
    world.run(200);
    assert_eq!(world.counts(), [5]);
    world.scrapes_fail = false;
    world.run(100);
    assert_eq!(world.counts(), [5]);
}

#[test]
fn neither_a_change_of_policy_nor_a_restart_moves_a_steady_count() {
    let mut world = World::steady(settings(), 45.0);
    for policy in [PolicyName::Adaptive, PolicyName::Knative, PolicyName::Adaptive] {
        world.change(|settings| settings.policy = policy);
        world.run(100);
        assert_eq!(world.counts(), [5]);
    }
    world.restart(Some(world.saved()));
    world.run(200);
    assert_eq!(world.counts(), [5]);
}

#[test]
fn a_gauge_is_followed_although_an_activator_counted_the_first_requests() {
    for (limit, held) in [(None, 1.0), (None, 100.0), (Some(10), 1.0), (Some(10), 100.0)] {
        let mut world = World::revision(Settings { container_concurrency: limit, ..adaptive() });
        (world.load, world.rps) = (held, held);
        world.run(1);
        world.rps = 0.0;
        for (load, pods) in [(5.0, 1), (140.0, 14), (1000.0, 100)] {
            world.load = load;
            world.until(|world| world.replicas >= pods);
            world.run(3000);
            assert_eq!(world.replicas, pods, "{limit:?}, {held}: {:#?}", world.plan);
        }
    }
}
