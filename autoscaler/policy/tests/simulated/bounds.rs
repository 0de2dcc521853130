//! The bounds and modes that a user sets.

use bellows_policy::{Activity, Limit, Mode, Settings, Waker};

use crate::world::{World, seconds, settings};

#[test]
fn min_scale_holds_with_no_data() {
    let settings = Settings { min_scale: 3, ..settings() };
    for mut world in [World::revision(settings.clone()), World::new(settings, Waker::None)] {
        world.startup = None;
        world.step();
        assert!(world.is_limited_by(Limit::MinScale));
        world.run(3600);
        assert_eq!((world.replicas, world.activity(), world.plan.decision), (3, Activity::Activating, None));
    }
}

#[test]
fn min_scale_raised_on_an_idle_revision_starts_a_pod() {
    for restarted in [false, true] {
        let mut world = World::steady(settings(), 0.0);
        if restarted {
            world.restart(None);
        }
        world.change(|settings| settings.min_scale = 1);
        assert_eq!((world.replicas, world.activity()), (1, Activity::Activating));
        world.run(300);
        assert_eq!((world.counts(), world.activity()), (vec![1], Activity::Active));
    }
}

#[test]
fn max_scale_wins_over_the_load_and_the_other_bounds() {
    let world = World::steady(Settings { max_scale: Some(4), initial_scale: 6, ..settings() }, 500.0);
    assert_eq!((world.counts(), world.activity()), (vec![4], Activity::Active));
    assert!(world.is_limited_by(Limit::MaxScale));
}

#[test]
fn an_initial_scale_of_zero_is_initialized_and_idle_at_once() {
    let world = World::revision(Settings { initial_scale: 0, ..settings() });
    assert!(world.plan.lifecycle.initialized);
    assert_eq!((world.activity(), world.plan.replicas, world.plan.next), (Activity::Inactive, None, None));
}

#[test]
fn the_initial_scale_is_a_floor_until_it_is_reached() {
    let mut world = World::revision(Settings { initial_scale: 3, ..settings() });
    (world.ready, world.startup) = (2, None);
    world.run(1000);
    assert_eq!((world.counts(), world.plan.lifecycle.initialized), (vec![3], false));
    assert!(world.is_limited_by(Limit::InitialScale));

    world.startup = Some(seconds(0));
    world.run(2);
    assert_eq!((world.replicas, world.plan.lifecycle.initialized), (1, true));
}

#[test]
fn initial_pods_stay_for_the_scale_down_delay() {
    for (initial_scale, target_burst_capacity) in [(1, 0.0), (3, 0.0), (3, -1.0)] {
        let delayed = Settings { scale_down_delay: seconds(300), ..settings() };
        let mut world = World::revision(Settings { initial_scale, target_burst_capacity, ..delayed });
        world.startup = Some(seconds(10));
        world.until(|world| world.plan.lifecycle.initialized);
        assert_eq!(
            world.until(|world| world.plan.want.is_some_and(|want| want < initial_scale)),
            seconds(300)
        );
    }
}

#[test]
fn initial_pods_outlive_a_decision_from_before_they_were_ready() {
    let mut world =
        World::revision(Settings { initial_scale: 3, scale_down_delay: seconds(30), ..settings() });
    world.startup = Some(seconds(200));
    world.push(1.0);
    world.until(|world| world.plan.lifecycle.initialized);
    world.step();
    assert_eq!(world.replicas, 3);
    world.run(25);
    assert_eq!((world.counts(), world.activity()), (vec![3], Activity::Active));
}

#[test]
fn the_activation_scale_holds_only_while_there_is_load() {
    let mut world = World::steady(Settings { activation_scale: Some(3), ..settings() }, 0.0);
    assert_eq!(world.replicas, 0);
    world.push(1.0);
    assert_eq!(world.replicas, 3);
    assert!(world.is_limited_by(Limit::ActivationScale));
    assert!(world.until(|world| world.replicas < 3) >= seconds(60));
    assert!(world.until(|world| world.replicas == 0) <= seconds(40));
}

#[test]
fn nothing_slows_an_unreachable_revision_on_its_way_down() {
    let slow = Settings { scale_down_delay: seconds(3600), retention: seconds(3600), ..settings() };
    let mut world = World::steady(Settings { min_scale: 2, max_scale_down_rate: 1.1, ..slow }, 200.0);
    world.load = 0.0;
    world.run(100);
    assert_eq!(world.replicas, 20);
    world.change(|settings| settings.reachable = false);
    assert_eq!(world.until(|world| world.plan.want == Some(0)), seconds(2));
    assert!(world.until(|world| world.replicas == 0) <= seconds(31));
}

#[test]
fn an_unreachable_revision_is_excused_from_its_initial_scale() {
    let mut world = World::revision(Settings { initial_scale: 3, reachable: false, ..settings() });
    world.startup = None;
    assert_eq!(world.until(|world| world.replicas == 0), seconds(630));
}

#[test]
fn mode_off_proposes_and_writes_nothing() {
    let mut world = World::steady(settings(), 20.0);
    world.change(|settings| settings.mode = Mode::Off);
    for (load, want) in [(5.0, 1), (100.0, 10)] {
        world.load = load;
        world.run(200);
        assert!(world.always(|plan| plan.replicas.is_none()));
        assert_eq!(world.plan.want, Some(want));
    }
    world.change(|settings| settings.mode = Mode::Auto);
    assert_eq!(world.replicas, 10);
}

pub(crate) fn after_an_emergency(load: f64) -> World {
    let mut world = World::steady(Settings { max_scale: Some(100), ..settings() }, load);
    world.change(|settings| settings.mode = Mode::Emergency);
    assert_eq!(world.replicas, 100);
    world.run(100);
    assert_eq!(world.counts(), [100]);
    world.change(|settings| settings.mode = Mode::Auto);
    world
}

/// Whether each count is about 5 % below the one before.
pub(crate) fn eases(counts: &[u32]) -> bool {
    counts.windows(2).all(|pair| (1..=pair[0].div_ceil(20)).contains(&(pair[0] - pair[1])))
}

#[test]
fn an_emergency_goes_to_max_scale_and_eases_down_afterwards() {
    for (load, last) in [(30.0, 3), (0.0, 0)] {
        let mut world = after_an_emergency(load);
        world.run(200);
        assert_eq!((&world.counts()[..3], world.replicas), (&[100, 95, 90][..], last));
        assert!(eases(&world.counts()), "{:?}", world.counts());
    }
}

#[test]
fn easing_waits_while_coverage_is_poor() {
    let mut world = after_an_emergency(30.0);
    world.scrapes_fail = true;
    world.run(10);
    world.run(100);
    assert_eq!(world.counts().len(), 1);
    assert!(world.is_limited_by(Limit::EasingDown));
}

#[test]
fn an_emergency_whose_pods_never_start_still_ends() {
    let mut world = World::steady(Settings { max_scale: Some(100), ..settings() }, 0.0);
    world.startup = None;
    world.change(|settings| settings.mode = Mode::Emergency);
    world.run(10);
    world.change(|settings| settings.mode = Mode::Auto);
    world.run(700);
    assert_eq!((world.replicas, world.plan.next), (0, None));
}

#[test]
fn easing_goes_on_while_pods_are_slow_to_leave() {
    let mut world = after_an_emergency(5.0);
    for tick in 0..80 {
        world.now = world.now + seconds(2);
        world.ready = if tick < 20 { 100 } else { world.replicas };
        world.push(5.0);
    }
    assert!(world.replicas == 1 && eases(&world.counts()), "{:?}", world.counts());
}
