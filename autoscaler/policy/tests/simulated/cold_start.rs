//! What is learned around a cold start, and what of it outlives the process.

use bellows_policy::{Limit, PolicyName, Settings};

use crate::world::{World, seconds, settings};

/// A new revision whose pods take 10 requests, and a minute to start.
fn revision(policy: PolicyName) -> World {
    let mut world = World::revision(Settings { policy, container_concurrency: Some(10), ..settings() });
    world.startup = Some(seconds(60));
    world
}

/// Sends `rate` requests of a second each for `length` seconds. Gives the highest count.
fn send(world: &mut World, rate: f64, length: u32) -> u32 {
    let second = |_| {
        let served = world.load.min(f64::from(world.ready) * 10.0);
        (world.load, world.rps) = (world.load - served + rate, rate);
        world.run(1);
        world.replicas
    };
    (0..length).map(second).max().unwrap_or(0)
}

#[test]
fn its_backlog_is_no_peak_of_the_history_under_either_policy() {
    for policy in [PolicyName::Knative, PolicyName::Adaptive] {
        let mut world = revision(policy);
        assert!(send(&mut world, 40.0, 600) >= 25);
        let recommended = world.learned().recommend(world.now).unwrap();
        assert!((4.0..=4.0 * 1.5).contains(&recommended.peak), "{policy:?}: {recommended:?}");
        assert!(recommended.max_scale <= 12, "{policy:?}: {recommended:?}");
    }
}

#[test]
fn the_next_revision_buys_for_the_duration_that_this_one_has_measured() {
    let mut first = revision(PolicyName::Adaptive);
    assert_eq!(send(&mut first, 40.0, 600), 25);
    let mut next = revision(PolicyName::Adaptive).knowing(&first.stored());
    let peak = send(&mut next, 40.0, 600);
    assert!((5..=10).contains(&peak), "{peak}");
}

#[test]
fn the_reserve_outlives_a_restart_and_then_fades() {
    let mut world = revision(PolicyName::Adaptive);
    for gap in [70, 130, 95, 160, 80, 115] {
        send(&mut world, 60.0, 10);
        send(&mut world, 5.0, gap);
    }
    let (reserve, stored) = (world.replicas, world.stored());
    assert!(reserve >= 5 && world.is_limited_by(Limit::Bursts), "{:#?}", world.plan);
    let mut world = world.knowing(&stored);
    send(&mut world, 5.0, 200);
    assert!(world.replicas.abs_diff(reserve) <= 1, "{:#?}", world.plan);
    send(&mut world, 5.0, 3600);
    assert_eq!(world.replicas, 1);
}

/// A workload at zero that has had a call every 15 minutes, the last of them ten minutes ago.
fn called_regularly() -> World {
    let mut world = revision(PolicyName::Adaptive);
    world.run(900);
    for _ in 0..5 {
        send(&mut world, 0.0, 300);
        send(&mut world, 1.0, 1);
        send(&mut world, 0.0, 599);
    }
    world
}

#[test]
fn a_pattern_outlives_a_restart_and_leaves_no_timer_when_it_has_ended() {
    let world = called_regularly();
    let stored = world.stored();
    let mut world = world.knowing(&stored);
    world.step();
    let expected = world.learned().expected(world.now).next().unwrap();
    assert_eq!((expected.pods, expected.period, expected.missed), (1, seconds(900), 0));
    assert!(expected.due.since(world.now).abs_diff(seconds(300)) < seconds(2));
    world.until(|world| world.ready == 1);
    assert!(world.now <= expected.due && expected.due.since(world.now) < seconds(15));
    world.run(3 * 900);
    assert_eq!((world.replicas, world.plan.next, world.learned().expected(world.now).count()), (0, None, 0));
}

#[test]
fn a_canary_starts_no_pods_on_its_predecessors_reserve_and_a_successor_does() {
    let mut world = revision(PolicyName::Adaptive);
    for gap in [70, 130, 95, 160, 80, 115] {
        send(&mut world, 150.0, 10);
        send(&mut world, 40.0, gap);
    }
    let stored = serde_json::to_string(&world.learned().clone().inherited()).unwrap();
    let pods_at = |rate, total| {
        let mut next = revision(PolicyName::Adaptive);
        (next.settings.total, next.settings.container_concurrency) = (total, Some(total as u32));
        let mut next = next.knowing(&stored);
        next.run(70);
        send(&mut next, rate, 300);
        next.replicas
    };
    assert!(world.replicas >= 12 && pods_at(40.0, 10.0).abs_diff(world.replicas) <= 3, "{}", world.replicas);
    assert_eq!(pods_at(1.0, 10.0), 1);
    assert!(pods_at(40.0, 20.0).abs_diff(world.replicas / 2) <= 2);
}

#[test]
fn a_load_on_the_edge_between_one_pod_and_two_saves_nothing() {
    let mut world = revision(PolicyName::Adaptive);
    let mut swing = || {
        for rate in [7.0, 13.0].repeat(10) {
            send(&mut world, rate, 97);
        }
        (world.learned().clone(), world.now)
    };
    let (_, (before, _), (after, now)) = (swing(), swing(), swing());
    assert!(!after.differs(&before, now), "{before:?}\n{after:?}");
}

#[test]
fn a_pattern_starts_no_pod_under_knatives_rule_or_for_a_retired_revision() {
    let edits: [fn(&mut Settings); 2] = [|it| it.policy = PolicyName::Knative, |it| it.reachable = false];
    for edit in edits {
        let mut world = called_regularly();
        world.change(edit);
        world.run(3600);
        assert_eq!((world.counts().iter().max().unwrap_or(&0), world.plan.next), (&0, None));
    }
}

#[test]
fn a_history_with_absurd_times_expects_nothing() {
    let patterns = r#"[{"period":0,"pods":9},{"last":4294967295,"period":60,"pods":9},
        {"last":1000000000,"period":900,"slack":4294967295,"pods":9},{"last":5,"period":4294967295,"pods":9}]"#;
    let stored = format!(
        r#"{{"traffic":{{"serviceTime":-1,"known":{patterns},"rises":[[4294967295,1,1],[0,0,0]]}}}}"#
    );
    let mut world = revision(PolicyName::Adaptive).knowing(&stored);
    assert!(send(&mut world, 0.1, 600) <= 1 && send(&mut world, 0.0, 3600) <= 1);
    assert_eq!((world.replicas, world.plan.next), (0, None));
}

#[test]
fn the_traffic_that_a_new_revision_is_given_is_no_burst() {
    let mut world = revision(PolicyName::Knative);
    world.startup = Some(seconds(2));
    world.run(10);
    send(&mut world, 55.0, 600);
    let burst = world.learned().recommend(world.now).unwrap().burst.unwrap();
    assert!(burst < 1.1, "{burst}");
}
