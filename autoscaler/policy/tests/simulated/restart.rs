//! What a new process makes of a running workload, with and without saved state.

use bellows_policy::{Activity, Limit, RouteMode, Saved, Settings, Time};

use crate::{
    bounds::{after_an_emergency, eases},
    world::{World, seconds, settings},
};

fn open(json: &str) -> Saved {
    serde_json::from_str(json).expect("valid saved state")
}

fn restart_from_json(world: &mut World) {
    let json = serde_json::to_string(&world.saved()).expect("state that serializes");
    world.restart(Some(open(&json)));
}

#[test]
fn a_calm_restart_changes_neither_count_nor_route() {
    for (target_burst_capacity, mode) in [(4.0, RouteMode::Serve), (20.0, RouteMode::Proxy)] {
        let mut world = World::steady(Settings { target_burst_capacity, ..settings() }, 45.0);
        restart_from_json(&mut world);
        assert_eq!((world.plan.panic, world.plan.replicas, world.mode()), (None, None, Some(mode)));
        // The activators take a moment to reconnect, so the first seconds read low.
        for (load, length) in [(5.0, 1), (45.0, 120)] {
            world.load = load;
            world.run(length);
            assert_eq!(world.counts(), [5]);
            assert!(world.always(|plan| plan.panic.is_none() && plan.route.unwrap().mode == mode));
        }
    }
}

#[test]
fn a_restart_holds_the_count_for_a_stable_window_but_lets_it_rise() {
    let mut world = World::steady(settings(), 50.0);
    restart_from_json(&mut world);
    world.load = 70.0;
    world.run(1);
    assert_eq!(world.replicas, 7);
    world.load = 0.0;
    world.run(20);
    assert!(world.is_limited_by(Limit::Restart));
    assert_eq!(world.until(|world| world.replicas < 5), seconds(39));
}

#[test]
fn a_restart_does_not_take_a_quiet_pod_to_zero_early() {
    for target_burst_capacity in [200.0, -1.0] {
        let mut world = World::steady(Settings { target_burst_capacity, ..settings() }, 1.0);
        world.load = 0.0;
        restart_from_json(&mut world);
        assert_eq!(world.until(|world| world.activity() == Activity::Inactive), seconds(60));
    }
}

#[test]
fn the_first_stat_after_a_restart_wakes_a_revision() {
    for saved in [None, Some(Saved::default())] {
        let mut world = World::steady(settings(), 0.0);
        world.restart(saved);
        world.push(1.0);
        assert_eq!(world.replicas, 1);
    }
}

#[test]
fn a_restart_does_not_begin_the_grace_period_again() {
    let mut world = World::steady(settings(), 1.0);
    world.load = 0.0;
    world.until(|world| world.activity() == Activity::Inactive);
    world.run(20);
    restart_from_json(&mut world);
    assert_eq!(world.until(|world| world.replicas == 0).as_secs(), 10);
}

#[test]
fn a_panic_carries_on_and_ends_on_time() {
    let mut world = World::steady(settings(), 20.0);
    world.load = 200.0;
    world.run(30);
    let panic = world.plan.panic.unwrap();
    restart_from_json(&mut world);
    assert_eq!(world.plan.panic, Some(panic));
    world.until(|world| world.plan.panic.is_none());
    assert!((seconds(60)..=seconds(62)).contains(&world.now.since(panic.last_over.unwrap())));
    assert_eq!(world.counts(), [20]);
}

#[test]
fn a_scale_down_delay_carries_on_and_ends_on_time() {
    let falls = [false, true].map(|restarted| {
        let mut world = World::steady(Settings { scale_down_delay: seconds(600), ..settings() }, 80.0);
        world.load = 10.0;
        world.run(200);
        if restarted {
            restart_from_json(&mut world);
        }
        [8, 6].map(|count| world.until(|world| world.replicas < count))
    });
    assert_eq!(falls[0], falls[1]);
    assert!(falls[0][0] > seconds(400));
}

#[test]
fn easing_carries_on() {
    let mut world = after_an_emergency(30.0);
    world.run(4);
    restart_from_json(&mut world);
    world.run(300);
    assert_eq!((world.counts()[0], world.replicas), (90, 3));
    assert!(eases(&world.counts()), "{:?}", world.counts());
}

#[test]
fn hostile_state_neither_adds_pods_nor_holds_them_for_ever() {
    let (time, count) = (u64::MAX, u32::MAX);
    let mut world = World::steady(Settings { scale_down_delay: seconds(100), ..settings() }, 50.0);
    world.restart(Some(open(&format!(
        r#"{{"panic":{{"since":{time},"lastOver":{time},"peak":{count}}},"easing":{count},
            "delay":[{{"count":{count},"lastWanted":{time}}},{{"count":1,"lastWanted":0}}]}}"#
    ))));
    assert_eq!(world.plan.panic.map(|panic| (panic.since, panic.peak)), Some((world.now, 5)));
    world.load = 10.0;
    world.run(400);
    assert_eq!((world.counts().into_iter().max(), world.replicas), (Some(5), 1));
}

#[test]
fn a_stale_panic_is_dropped() {
    // One ended long ago, and the other's revision has since gone to zero.
    for (load, last_over) in [(50.0, "2000"), (0.0, "null")] {
        let mut world = World::steady(settings(), load);
        let replicas = world.replicas;
        world.restart(Some(open(&format!(r#"{{"panic":{{"since":0,"lastOver":{last_over},"peak":9}}}}"#))));
        assert_eq!(world.plan.panic, None);
        world.run(100);
        assert_eq!(world.replicas, replicas);
    }
}

#[test]
fn without_saved_state_several_pods_are_held_in_a_panic_and_keep_their_route() {
    let mut world = World::steady(settings(), 50.0);
    world.load = 10.0;
    world.restart(None);
    assert_eq!(world.plan.panic.map(|panic| (panic.peak, panic.cause)), Some((5, None)));
    assert_eq!(world.mode(), Some(RouteMode::Serve));
    assert_eq!(world.until(|world| world.replicas < 5), seconds(62));
    assert!(world.always(|plan| plan.route.unwrap().mode == RouteMode::Serve));
}

#[test]
fn a_queued_revision_is_not_cut_to_min_scale_without_data() {
    for ready in [0, 1] {
        let mut world = World::steady(Settings { min_scale: 2, ..settings() }, 100.0);
        (world.ready, world.startup, world.scrapes_fail, world.load) = (ready, None, true, 0.0);
        world.step();
        assert_eq!(world.activity(), Activity::Activating);
        world.restart(None);
        world.run(300);
        assert_eq!(world.replicas, 10);
    }
}

#[test]
fn saved_state_is_constant_under_steady_load() {
    let calm = settings();
    let delayed = Settings { scale_down_delay: seconds(30), ..settings() };
    let panicking = Settings { max_scale: Some(2), ..settings() };
    for (settings, is_default) in [(calm, true), (delayed, false), (panicking, false)] {
        let mut world = World::steady(settings, 50.0);
        let saved = world.saved();
        assert_eq!(saved == Saved::default(), is_default);
        for _ in 0..100 {
            world.run(1);
            assert_eq!(world.saved(), saved);
        }
    }
}

#[test]
fn a_long_descent_is_saved_in_few_steps_that_never_hold_less() {
    let mut world = World::steady(Settings { scale_down_delay: seconds(3600), ..settings() }, 1000.0);
    for step in 1..50 {
        world.load = 1000.0 - f64::from(step) * 10.0;
        world.run(60);
    }
    assert_eq!(serde_json::to_value(world.saved()).unwrap()["delay"].as_array().unwrap().len(), 32);
    restart_from_json(&mut world);
    world.run(3000);
    assert!((61..=69).contains(&world.replicas), "{}", world.replicas);
}

#[test]
fn the_stored_form_still_opens() {
    const GOLDEN: &str = concat!(
        r#"{"panic":{"since":1000000280000,"lastOver":1000000290000,"peak":5,"#,
        r#""cause":{"load":42.5,"pods":5,"ready":2}},"#,
        r#""delay":[{"count":5,"lastWanted":1000000290000},{"count":3}],"easing":4}"#
    );
    let mut world = World::steady(Settings { scale_down_delay: seconds(100), ..settings() }, 50.0);
    world.restart(Some(open(GOLDEN)));
    assert_eq!(world.plan.panic.map(|panic| panic.since), Some(Time(1_000_000_280_000)));
    assert_eq!(serde_json::to_string(&world.saved()).unwrap(), GOLDEN);
    assert_eq!([open("{}"), open(r#"{"fromALaterVersion":1}"#)], [Saved::default(), Saved::default()]);
}
