//! The `Active` condition, and the handshake on the way to zero.

use bellows_policy::{Activity, Limit, RouteMode, RoutePlan, Settings, Waker, Zero};

use crate::world::{START, World, seconds, settings};

/// A revision at the step in which it first wants no pod.
fn turning_idle(settings: Settings) -> World {
    let mut world = World::steady(settings, 5.0);
    world.load = 0.0;
    world.until(|world| world.plan.want == Some(0));
    world
}

#[test]
fn without_services_a_revision_is_proxied_and_left_alone() {
    let world = World::new(Settings { min_scale: 2, ..settings() }, Waker::Pending).settled(50.0);
    assert!(world.always(|plan| plan.want.is_none() && plan.replicas.is_none()));
    assert_eq!(world.plan.route, Some(RoutePlan { mode: RouteMode::Proxy, activators: 2 }));
    assert_eq!((world.activity(), world.plan.lifecycle.initialized), (Activity::Activating, false));
}

#[test]
fn a_revision_is_queued_until_enough_pods_are_ready() {
    for (min_scale, initial_scale, need) in [(0, 1, 1), (0, 3, 3), (4, 3, 4)] {
        let mut world = World::revision(Settings { min_scale, initial_scale, ..settings() });
        for ready in 0..=need {
            world.ready = ready;
            world.step();
            let activity = if ready < need { Activity::Activating } else { Activity::Active };
            assert_eq!((world.activity(), world.plan.lifecycle.initialized), (activity, ready == need));
        }
    }
}

#[test]
fn a_revision_that_loses_its_pods_is_queued_again_but_stays_initialized() {
    let mut world = World::steady(settings(), 5.0);
    (world.ready, world.startup) = (0, None);
    world.run(1);
    assert_eq!((world.activity(), world.plan.lifecycle.initialized), (Activity::Activating, true));
}

#[test]
fn with_no_data_an_inactive_revision_stays_inactive() {
    for ready in [0, 1] {
        let mut world = World::steady(settings(), 0.0);
        let lifecycle = world.plan.lifecycle;
        (world.ready, world.replicas) = (ready, ready);
        world.restart(None);
        assert_eq!((lifecycle.activity, world.plan.lifecycle), (Activity::Inactive, lifecycle));
        assert_eq!((world.plan.want, world.mode()), (None, Some(RouteMode::Proxy)));
    }
}

#[test]
fn pods_that_never_start_time_out_after_the_progress_deadline() {
    let mut world = World::revision(settings());
    world.startup = None;
    let deadline = START + seconds(630);
    assert_eq!((world.plan.want, world.plan.replicas), (None, None));
    assert_eq!((world.plan.zero, world.plan.next), (Some(Zero::Starting(deadline)), Some(deadline)));
    assert_eq!(world.until(|world| world.replicas == 0), seconds(630));
    world.run(10);
    assert_eq!((world.activity(), world.plan.next), (Activity::TimedOut, None));

    world.push(1.0);
    assert_eq!((world.replicas, world.activity()), (1, Activity::Activating));
}

#[test]
fn waiting_requests_outlast_the_progress_deadline() {
    let mut world = World::revision(settings());
    (world.startup, world.load) = (None, 1.0);
    world.run(1000);
    assert_eq!(world.counts(), [1]);
    world.load = 0.0;
    assert!(world.until(|world| world.replicas == 0) <= seconds(62));
}

#[test]
fn pods_lost_before_any_sample_still_time_out() {
    let mut world = World::steady(settings(), 5.0);
    (world.ready, world.startup, world.load) = (0, None, 0.0);
    world.restart(None);
    assert_eq!(world.until(|world| world.replicas == 0), seconds(630));
}

#[test]
fn the_last_pod_stays_if_scale_to_zero_is_off() {
    let world = World::steady(Settings { scale_to_zero: false, ..settings() }, 0.0);
    assert_eq!((world.counts(), world.activity()), (vec![1], Activity::Active));
    assert!(world.is_limited_by(Limit::ScaleToZeroDisabled));
}

#[test]
fn a_revision_keeps_a_pod_for_a_stable_window_after_turning_active() {
    for target_burst_capacity in [0.0, -1.0] {
        let mut world = World::revision(Settings { target_burst_capacity, ..settings() });
        world.startup = Some(seconds(5));
        world.until(|world| world.activity() == Activity::Active);
        world.run(10);
        assert!(world.is_limited_by(Limit::RecentlyActive));
        assert_eq!(world.until(|world| world.activity() == Activity::Inactive), seconds(50));
    }
}

#[test]
fn the_last_pod_goes_after_the_route_the_grace_period_and_the_probe() {
    let mut world = turning_idle(settings());
    assert_eq!((world.activity(), world.mode()), (Activity::Inactive, Some(RouteMode::Proxy)));
    assert_eq!(world.plan.replicas, None);
    assert_eq!(world.plan.zero, Some(Zero::GracePeriod(world.now + seconds(30))));
    assert_eq!(world.until(|world| world.plan.zero == Some(Zero::Probing)), seconds(30));
    assert_eq!(world.replicas, 1);
    world.run(1);
    assert_eq!((world.replicas, world.plan.zero), (0, Some(Zero::Clear)));
}

#[test]
fn a_failing_probe_keeps_the_last_pod() {
    let mut world = turning_idle(settings());
    world.probe_passes = false;
    world.run(3600);
    assert_eq!((world.replicas, world.plan.want, world.plan.zero), (1, Some(0), Some(Zero::Probing)));
}

#[test]
fn retention_keeps_the_last_pod_beyond_the_grace_period() {
    let mut world = turning_idle(Settings { retention: seconds(100), ..settings() });
    assert_eq!(world.plan.zero, Some(Zero::Retention(world.now + seconds(100))));
    assert_eq!(world.until(|world| world.replicas == 0).as_secs(), 100);
}

#[test]
fn time_already_spent_proxied_counts_towards_the_grace_period() {
    for retention in [0, 10] {
        let proxied = Settings { target_burst_capacity: 200.0, ..settings() };
        let mut world = turning_idle(Settings { retention: seconds(retention), ..proxied });
        assert_eq!(world.until(|world| world.replicas == 0).as_secs(), retention);
    }
}

#[test]
fn a_revision_that_is_always_proxied_needs_no_probe() {
    let mut world = World::steady(Settings { target_burst_capacity: -1.0, ..settings() }, 5.0);
    (world.load, world.probe_passes) = (0.0, false);
    assert!(world.until(|world| world.replicas == 0) <= seconds(62));
}

#[test]
fn a_request_during_the_grace_period_calls_off_the_handshake() {
    let mut world = turning_idle(settings());
    world.run(20);
    world.push(1.0);
    assert_eq!((world.activity(), world.plan.zero), (Activity::Active, None));
    assert!(world.until(|world| world.replicas == 0) >= seconds(90));
}
