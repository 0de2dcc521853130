//! `bellows-min-awake`: zero, or at least this many.

use bellows_policy::{Activity, PolicyName, Settings, Waker};

use crate::world::{START, World, seconds, settings};

/// Revisions and plain workloads, under both policies.
fn worlds(settings: &Settings, min_awake: u32) -> impl Iterator<Item = World> {
    [PolicyName::Knative, PolicyName::Adaptive].into_iter().flat_map(move |policy| {
        let settings = Settings { policy, ..settings.clone() };
        [World::revision(settings.clone()), World::new(settings, Waker::Bellows { heard: true })]
            .map(|world| world.with_min_awake(min_awake))
    })
}

#[test]
fn no_count_lies_between_zero_and_it() {
    for (min_awake, delay) in [(2, 0), (3, 30), (5, 0)] {
        for world in worlds(&Settings { scale_down_delay: seconds(delay), ..settings() }, min_awake) {
            let mut world = world.settled(120.0);
            let mut counts = Vec::new();
            for load in [0.0, 1.0, 0.0] {
                world.load = load;
                world.run(1800);
                assert_eq!(world.replicas, if load > 0.0 { min_awake } else { 0 }, "{:#?}", world.plan);
                counts.extend(world.counts());
            }
            assert!(counts.iter().all(|&count| count == 0 || count >= min_awake), "{counts:?}");
        }
    }
}

#[test]
fn activation_scale_passes_through_one_pod_as_in_knative() {
    let mut world = World::steady(Settings { activation_scale: Some(2), ..settings() }, 1.0);
    world.load = 0.0;
    world.run(300);
    assert_eq!(world.counts(), [2, 1, 0]);
}

#[test]
fn it_raises_a_lower_min_scale_and_gives_way_to_max_scale() {
    for (min_scale, max_scale, expected) in [(1, None, 3), (4, None, 4), (1, Some(2), 2)] {
        for world in worlds(&Settings { min_scale, max_scale, ..settings() }, 3) {
            assert_eq!(world.settled(0.0).replicas, expected);
        }
    }
}

#[test]
fn a_new_revision_is_not_ready_on_fewer_and_a_retired_one_keeps_no_more_than_it_must() {
    let mut world = World::revision(Settings { scale_to_zero: false, ..settings() }).with_min_awake(3);
    world.until(|world| world.plan.lifecycle.initialized);
    assert!(world.ready == 3 && world.now.since(START) < seconds(4), "{:#?}", world.plan);
    world.change(|settings| settings.reachable = false);
    assert_eq!(world.settled(0.0).replicas, 1);
}

#[test]
fn pods_that_never_start_still_time_out() {
    for mut world in worlds(&settings(), 3) {
        world.startup = None;
        world.until(|world| world.activity() == Activity::TimedOut && world.replicas == 0);
    }
}
