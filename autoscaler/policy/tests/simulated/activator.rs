//! Plain workloads behind Bellows's own activator.

use bellows_policy::{Activity, Limit, Settings, Waker, Zero};

use crate::world::{World, seconds, settings};

fn hosted(settings: Settings) -> World {
    World::new(Settings { target_burst_capacity: -1.0, ..settings }, Waker::Bellows { heard: true })
}

fn hear(world: &mut World, heard: bool) {
    world.waker = Waker::Bellows { heard };
    world.step();
}

#[test]
fn the_last_pod_goes_after_its_retention_and_a_notice() {
    let mut world = hosted(Settings { retention: seconds(20), ..settings() }).settled(5.0);
    world.load = 0.0;
    world.until(|world| world.activity() == Activity::Inactive);
    assert_eq!(world.until(|world| matches!(world.plan.zero, Some(Zero::Notice(_)))), seconds(20));
    assert_eq!(world.until(|world| world.replicas == 0), seconds(2));
    world.run(300);
    assert_eq!(world.plan.next, None);
}

#[test]
fn a_request_during_the_notice_keeps_the_pod() {
    let mut world = hosted(settings()).settled(5.0);
    world.load = 0.0;
    world.until(|world| matches!(world.plan.zero, Some(Zero::Notice(_))));
    world.push(1.0);
    world.run(30);
    assert_eq!(world.counts(), [1]);
}

#[test]
fn no_pod_goes_while_no_activator_is_heard() {
    let mut world = hosted(settings()).settled(40.0);
    world.load = 0.0;
    hear(&mut world, false);
    world.run(3600);
    assert_eq!(world.counts(), [4]);
    assert!(world.is_limited_by(Limit::PoorCoverage));
    hear(&mut world, true);
    world.until(|world| world.replicas == 0);
}

#[test]
fn one_found_at_zero_stays_there_until_a_request_even_after_hours_and_a_restart() {
    let mut world = hosted(Settings { initial_scale: 0, ..settings() });
    world.settings.initial_scale = 3;
    hear(&mut world, false);
    world.run(7200);
    world.restart(Some(world.saved()));
    assert_eq!((world.replicas, world.activity()), (0, Activity::Inactive));
    world.push(1.0);
    assert_eq!(world.replicas, 1);
}

#[test]
fn min_scale_wakes_it_and_zero_can_be_forbidden() {
    let mut world = hosted(Settings { initial_scale: 0, scale_to_zero: false, ..settings() });
    world.change(|settings| settings.min_scale = 2);
    assert_eq!(world.replicas, 2);
    world.change(|settings| settings.min_scale = 0);
    world.run(600);
    assert_eq!(world.replicas, 1);
}
