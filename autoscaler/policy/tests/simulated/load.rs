//! How the count and the route follow the load.

use bellows_policy::{Limit, RouteMode, RoutePlan, Settings, Waker};

use crate::world::{SAMPLE_MILLIS, World, seconds, settings};

#[test]
fn a_rise_is_acted_on_with_its_sample() {
    let mut world = World::steady(settings(), 20.0);
    world.load = 500.0;
    world.run_millis(SAMPLE_MILLIS);
    // Five seconds of 20 and one of 500 average 100.
    assert_eq!((world.replicas, world.plan.panic.map(|panic| panic.since)), (10, Some(world.now)));
}

#[test]
fn a_fall_waits_for_the_clock() {
    let mut world = World::steady(settings(), 400.0);
    world.load = 10.0;
    world.run(90);
    let falls = world.steps.windows(2).filter(|pair| pair[1].1.replicas < pair[0].1.replicas);
    let times: Vec<_> = falls.map(|pair| pair[1].0.0).collect();
    assert!(times.len() > 10 && times.iter().all(|millis| millis % 2000 == 0), "{times:?}");
    assert_eq!(world.replicas, 1);
}

#[test]
fn an_open_second_that_reads_low_changes_nothing() {
    let short = Settings { stable_window: seconds(6), panic_window: seconds(1), ..settings() };
    let mut world = World::steady(Settings { target_burst_capacity: -1.0, ..short }, 100.0);
    // One activator reports just ahead of the tick's step, and the other later in the second.
    world.load = 99.0;
    for _ in 0..10 {
        world.push(1.0);
        assert_eq!(world.plan.replicas, Some(10));
        world.run_millis(750);
        world.now.0 += 250;
    }
    let decision = world.plan.decision.unwrap();
    assert_eq!((decision.load.stable, decision.load.panic), (100.0, 100.0));
}

#[test]
fn a_panic_holds_its_peak_for_a_stable_window() {
    let mut world = World::steady(settings(), 20.0);
    world.load = 200.0;
    world.run(8);
    world.load = 20.0;
    world.run(2);
    let last_over = world.plan.panic.unwrap().last_over.unwrap();
    world.until(|world| world.replicas < 20);
    assert!((seconds(60)..=seconds(62)).contains(&world.now.since(last_over)));
    assert_eq!(world.plan.panic, None);
}

#[test]
fn poor_coverage_blocks_a_fall_but_not_a_rise() {
    let mut world = World::steady(settings(), 50.0);
    world.scrapes_fail = true;
    world.run(200);
    assert_eq!(world.counts(), [5]);
    assert!(world.is_limited_by(Limit::PoorCoverage));

    // In a second whose scrape failed too, so it is spread over the whole panic window.
    world.run_millis(SAMPLE_MILLIS);
    world.push(1200.0);
    assert_eq!(world.replicas, 20);
    world.run(200);
    let peak = world.replicas;
    assert!(world.counts().is_sorted() && peak >= 20);

    world.scrapes_fail = false;
    assert!(world.until(|world| world.replicas < peak) >= seconds(29));
}

#[test]
fn failed_scrapes_do_not_take_the_activators_out_of_the_path() {
    let short = Settings { stable_window: seconds(30), panic_window: seconds(3), ..settings() };
    let mut world = World::steady(Settings { target_burst_capacity: 20.0, ..short }, 50.0);
    world.scrapes_fail = true;
    world.run(60);
    assert!(world.always(|plan| plan.route.unwrap().mode == RouteMode::Proxy));
}

#[test]
fn requests_that_the_averages_miss_keep_one_pod() {
    let mut world = World::revision(settings());
    world.requests_seen = true;
    world.run(600);
    assert_eq!(world.counts(), [1]);
    assert!(world.is_limited_by(Limit::RequestsSeen));
    world.requests_seen = false;
    assert!(world.until(|world| world.replicas == 0) <= seconds(33));
}

#[test]
fn a_plain_workload_stays_at_one_pod() {
    let world = World::new(settings(), Waker::None).settled(0.0);
    assert_eq!((world.counts(), world.plan.route, world.plan.zero), (vec![1], None, None));
    assert!(world.is_limited_by(Limit::NoActivator));
}

#[test]
fn a_plain_workload_whose_pods_all_turn_unready_keeps_them() {
    // The one second in which a draining window reads zero may or may not meet a tick.
    for offset in [0, 1] {
        // At the default threshold, a panic would hold the pods anyway.
        let mut world =
            World::new(Settings { panic_threshold: 10.0, ..settings() }, Waker::None).settled(50.0);
        world.run(offset);
        (world.ready, world.startup) = (0, None);
        world.run(200);
        assert_eq!(world.counts(), [5]);
    }
}

#[test]
fn a_delay_raised_from_zero_to_an_hour_applies_at_once() {
    let mut world = World::steady(settings(), 50.0);
    world.change(|settings| settings.scale_down_delay = seconds(3600));
    world.load = 10.0;
    world.run(3600);
    assert_eq!(world.counts(), [5]);
    assert!(world.is_limited_by(Limit::ScaleDownDelay));
    assert!(world.until(|world| world.replicas < 5) <= seconds(20));
}

#[test]
fn a_delay_lowered_to_zero_lets_go_on_the_next_tick() {
    let mut world = World::steady(Settings { scale_down_delay: seconds(3600), ..settings() }, 50.0);
    world.load = 10.0;
    world.run(100);
    world.change(|settings| settings.scale_down_delay = seconds(0));
    assert_eq!(world.until(|world| world.replicas < 5), seconds(2));
}

#[test]
fn an_idle_revision_has_no_timer_and_wakes_on_the_first_stat() {
    for target_burst_capacity in [0.0, 200.0, -1.0] {
        let mut world = World::steady(Settings { target_burst_capacity, ..settings() }, 0.0);
        world.run(3600);
        assert_eq!((world.replicas, world.plan.next, world.steps.len()), (0, None, 0));
        world.run_millis(500);
        world.push(1.0);
        assert_eq!(world.replicas, 1);
    }
}

#[test]
fn the_route_follows_the_burst_capacity() {
    use RouteMode::{Proxy, Serve};
    // Ten pods of 100 carry a load of 500.
    for (target_burst_capacity, mode, activators) in
        [(0.0, Serve, 2), (-1.0, Proxy, 10), (211.0, Serve, 13), (500.0, Serve, 15), (501.0, Proxy, 16)]
    {
        let settings = Settings { total: 100.0, utilization: 0.5, target_burst_capacity, ..settings() };
        let route = World::steady(settings, 500.0).plan.route;
        assert_eq!(route, Some(RoutePlan { mode, activators }), "{target_burst_capacity}");
    }
    let small = World::steady(Settings { target_burst_capacity: 1.0, ..settings() }, 5.0);
    assert_eq!(small.plan.route, Some(RoutePlan { mode: Serve, activators: 2 }));
}

#[test]
fn the_route_changes_only_on_the_clock() {
    let mut world = World::steady(Settings { target_burst_capacity: 5.0, ..settings() }, 2.0);
    assert_eq!(world.mode(), Some(RouteMode::Serve));
    world.load = 500.0;
    assert_eq!(world.until(|world| world.mode() == Some(RouteMode::Proxy)), seconds(2));
}

#[test]
fn a_huge_target_does_not_overflow_into_proxy_mode() {
    let settings = Settings { total: 1e9, target_burst_capacity: 211.0, min_scale: 3, ..settings() };
    let world = World::steady(settings, 5.0);
    assert_eq!(world.mode(), Some(RouteMode::Serve));
    assert_eq!(world.plan.decision.unwrap().excess_burst_capacity, i32::MAX);
}

#[test]
fn pods_that_turn_ready_after_a_fall_do_not_undo_it() {
    let mut world = World::steady(settings(), 5.0);
    assert_eq!(world.plan.replicas, Some(1));
    world.ready = 6;
    world.step();
    assert_eq!(world.plan.replicas, Some(1));
}
