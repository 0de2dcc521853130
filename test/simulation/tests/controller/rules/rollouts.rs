//! What a new revision inherits. The scripts do the part of Knative's controller, which moves the traffic.

use bellows_controller::api::ApiError;
use bellows_simulation::{Edit, Fault, Setup, Simulation, Victim, Workload};
use serde_json::{Value, json};

use super::support::*;

const OLD: &str = "web-a";
const NEW: &str = "web-b";
const INITIALIZED: &str = "ScaleTargetInitialized";

/// A revision that wants one pod for each 10 requests in flight, over a window of 30 s.
fn generation(name: &'static str, generation: u32) -> Workload {
    revision(name).generation("web", generation).setting("window", "30s")
}

fn successor() -> Workload {
    generation(NEW, 2).start_time(5.0).cold()
}

fn heir() -> Workload {
    successor().setting("bellows-rollout", "inherit")
}

fn latest(percent: u32) -> Value {
    json!({"configurationName": "web", "latestRevision": true, "percent": percent})
}

fn pinned(name: &str, percent: u32) -> Value {
    json!({"revisionName": name, "latestRevision": false, "percent": percent})
}

/// What a Route's status has for a target that follows the latest revision.
fn resolved(name: &str, percent: u32) -> Value {
    json!({"revisionName": name, "latestRevision": true, "percent": percent})
}

fn route(cluster: &mut Simulation, name: &str, spec: &[Value], status: &[Value]) {
    let route = json!({"spec": {"traffic": spec}, "status": {"traffic": status}});
    match cluster.get("routes", name) {
        Value::Null => cluster.post("routes", name, &route),
        _ => cluster.patch("routes", name, &route),
    }
}

/// Has `old` carry `load` for the Route `web`, which follows the latest revision.
fn serve(mut cluster: Simulation, old: Workload, load: f64) -> Simulation {
    cluster.create(old.load(load));
    route(&mut cluster, "web", &[latest(100)], &[resolved(OLD, 100)]);
    cluster.run(120.0);
    cluster
}

/// A cluster in which the old revision needs 6 pods.
fn serving() -> Simulation {
    serve(cluster(), generation(OLD, 1), 55.0)
}

fn is_initialized(cluster: &Simulation, name: &str) -> bool {
    cluster.condition(AUTOSCALERS, name, INITIALIZED)["status"] == "True"
}

/// Waits until the new revision is initialized, and gives its ready pods at that moment. Knative fails a
/// revision whose PodAutoscaler's `Ready` is false before that.
#[track_caller]
fn initializes(cluster: &mut Simulation, within: f64) -> usize {
    cluster.run_until(within, |it| {
        let has_service = it.get(AUTOSCALERS, NEW)["status"]["serviceName"] == NEW;
        let has_failed = has_service && it.condition(AUTOSCALERS, NEW, "Ready")["status"] == "False";
        assert!(is_initialized(it, NEW) || !has_failed, "Knative would fail the revision");
        is_initialized(it, NEW)
    });
    cluster.ready_pods(NEW)
}

#[track_caller]
fn starts_with(mut cluster: Simulation, new: Workload) -> usize {
    cluster.create(new);
    initializes(&mut cluster, 20.0)
}

fn shift(cluster: &mut Simulation, load: f64) {
    route(cluster, "web", &[latest(100)], &[resolved(NEW, 100)]);
    cluster.set_load(OLD, 0.0);
    cluster.set_load(NEW, load);
}

/// Ends the controller with `fault`, and waits until its successor has the new revision.
#[track_caller]
fn restart(cluster: &mut Simulation, fault: Fault) {
    cluster.inject(fault, Victim::All, 3.0);
    cluster.run_until(1.0, |it| it.controller(0).is_none());
    cluster.run_until(SOON, |it| it.row(NEW).is_some());
}

fn set_reachability(cluster: &mut Simulation, reachability: &str) {
    cluster.patch(AUTOSCALERS, NEW, &json!({"spec": {"reachability": reachability}}));
}

/// Requires that nothing is read for a rollout any more.
#[track_caller]
fn stops_reading(cluster: &mut Simulation) {
    cluster.run(10.0);
    let lists = cluster.sources().route_lists;
    cluster.run(SOON);
    assert_eq!(cluster.sources().route_lists, lists);
}

#[test]
fn a_new_revision_takes_the_traffic_at_full_size_and_never_leaves_it() {
    for policy in ["knative", "adaptive"] {
        let mut cluster = serving();
        cluster.create(heir().setting("bellows-policy", policy));
        cluster.explains(
            NEW,
            &["wants 6 pods for its share", "Rollout size 6 pods", "100 % of Route web", "its first pod"],
        );
        assert_eq!(initializes(&mut cluster, 20.0), 6);
        let event = cluster.announces(NEW, "SizeInherited", "6 pods");
        assert!(
            message(&event).ends_with("a load of 55 at 10 a pod") && event["type"] == "Normal",
            "{event}"
        );

        cluster.explains(NEW, &["keeps 6 pods for the traffic"]);
        cluster.stays(NEW, 6, 3.0);
        shift(&mut cluster, 55.0);
        let replicas = cluster.replicas_during(NEW, 120.0);
        // The adaptive policy meets any step with some pods to spare.
        assert!(replicas == (6..=6) || (policy == "adaptive" && *replicas.start() == 6), "{replicas:?}");
        assert!(cluster.events(NEW).iter().all(|event| event["reason"] != "PanicStarted"));
        assert!(snapshot(&cluster, NEW).is_some_and(|it| it.inheritance.is_none()));
        stops_reading(&mut cluster);
    }
}

#[test]
fn the_size_is_let_go_once_the_window_has_filled() {
    let mut cluster = serving();
    cluster.create(heir());
    initializes(&mut cluster, 20.0);
    shift(&mut cluster, 15.0);
    cluster.stays(NEW, 6, 29.0);
    cluster.run_until(20.0, |it| it.replicas(NEW) == 2);
}

#[test]
fn without_the_setting_no_route_is_read() {
    let mut cluster = serving();
    cluster.create(successor());
    cluster.create(plain("other").setting("bellows-rollout", "inherit"));
    assert_eq!(initializes(&mut cluster, 20.0), 1);
    assert_eq!(cluster.sources().route_lists, 0);
}

#[test]
fn the_config_map_sets_a_default_that_a_revision_can_refuse() {
    for (new, pods) in [(successor(), 6), (successor().setting("bellows-rollout", "initial-scale"), 1)] {
        let mut cluster = serving();
        cluster.configure_autoscaler(&[("bellows-rollout", "inherit")]);
        assert_eq!(starts_with(cluster, new), pods);
    }
}

#[test]
fn the_size_follows_the_new_target_and_the_new_bounds() {
    for (key, value, pods) in [
        ("target", "20", 3),
        ("target", "5", 11),
        ("max-scale", "4", 4),
        ("min-scale", "8", 8),
        ("initial-scale", "8", 8),
        ("initial-scale", "0", 6),
        // Requests in flight say nothing of a rate, so the old pods are the measure.
        ("metric", "rps", 6),
    ] {
        assert_eq!(starts_with(serving(), heir().setting(key, value)), pods, "with {key}: {value}");
    }
}

#[test]
fn the_share_is_that_of_the_spec_and_the_load_that_of_the_whole_route() {
    const CANARY: &str = "web-c";
    let tagged = |mut target: Value| {
        target["tag"] = "preview".into();
        target
    };
    let split = [pinned(OLD, 70), resolved(CANARY, 30)];
    let all_old = [pinned(OLD, 100), tagged(resolved(CANARY, 0))];
    for (spec, status, pods) in [
        (vec![pinned(OLD, 70), latest(30)], &split, 3),
        (vec![latest(100)], &split, 10),
        (vec![pinned(OLD, 50), pinned(NEW, 30), latest(20)], &split, 5),
        // What the canary has by its tag is not the Route's to share out.
        (vec![latest(100)], &all_old, 7),
        (vec![pinned(OLD, 100), tagged(latest(0))], &all_old, 1),
        (vec![json!({"configurationName": "other", "percent": 100})], &split, 1),
    ] {
        let mut cluster = cluster();
        cluster.create(generation(CANARY, 2).load(30.0));
        let mut cluster = serve(cluster, generation(OLD, 1), 70.0);
        route(&mut cluster, "web", &spec, status);
        assert_eq!(starts_with(cluster, heir().generation("web", 3)), pods, "for {spec:?}");
    }
}

#[test]
fn a_load_that_several_routes_share_counts_once() {
    for second in [latest(100), pinned(OLD, 100)] {
        let mut cluster = serving();
        route(&mut cluster, "second", &[second], &[resolved(OLD, 100)]);
        assert_eq!(starts_with(cluster, heir()), 6);
    }
}

#[test]
fn a_route_that_changes_just_after_the_configuration_still_counts() {
    let mut cluster = serving();
    route(&mut cluster, "web", &[pinned(OLD, 100)], &[pinned(OLD, 100)]);
    cluster.create(heir().start_time(0.1));
    cluster.run(0.7);
    route(&mut cluster, "web", &[pinned(NEW, 100)], &[pinned(OLD, 100)]);
    assert_eq!(initializes(&mut cluster, 20.0), 6);
}

#[test]
fn after_a_revision_at_zero_it_starts_at_its_initial_scale() {
    for initial_scale in [0, 1, 2] {
        let mut cluster = serve(cluster(), generation(OLD, 1), 0.0);
        assert_eq!(cluster.replicas(OLD), 0);
        cluster.create(heir().replicas(initial_scale).setting("initial-scale", initial_scale));
        assert_eq!(initializes(&mut cluster, 20.0), initial_scale as usize);
        cluster.announces(NEW, "NothingToInherit", "no load");
        stops_reading(&mut cluster);
        assert_eq!(cluster.replicas(NEW), 0);
    }
}

#[test]
fn a_load_that_rises_meanwhile_raises_the_size() {
    let mut cluster = serving();
    cluster.create(heir().start_time(40.0));
    cluster.reaches(NEW, 6);
    cluster.set_load(OLD, 200.0);
    assert_eq!(initializes(&mut cluster, 120.0), 20);
}

#[test]
fn a_revision_of_another_class_counts_by_its_replicas() {
    let mut cluster = cluster();
    cluster.post("deployments", "web-hpa-deployment", &json!({"spec": {"replicas": 4}}));
    route(&mut cluster, "web", &[latest(100)], &[resolved("web-hpa", 100)]);
    assert_eq!(starts_with(cluster, heir()), 4);
}

#[test]
fn under_a_quota_it_goes_on_at_once_with_the_pods_that_it_has() {
    let mut cluster = serving();
    cluster.create(heir().quota(4));
    let has_failure = |it: &Simulation| !it.condition("deployments", NEW, "ReplicaFailure").is_null();
    cluster.run_until(5.0, has_failure);
    // Knative calls the revision failed for as long as the Deployment has that condition.
    set_reachability(&mut cluster, "Unreachable");
    cluster.run_until(2.0, |it| !has_failure(it));
    set_reachability(&mut cluster, "Reachable");
    assert_eq!(initializes(&mut cluster, 10.0), 4);
    let event = cluster.announces(NEW, "SizeNotReached", "4 of 6 pods");
    assert!(message(&event).ends_with("exceeded quota") && event["type"] == "Warning", "{event}");
    cluster.explains(NEW, &["goes on with 4 pods", "shortfall", "exceeded quota"]);

    restart(&mut cluster, Fault::Crash);
    cluster.stays(NEW, 4, 20.0);
    shift(&mut cluster, 55.0);
    cluster.reaches(NEW, 6);
}

#[test]
fn pods_that_find_no_node_are_waited_for_and_then_given_up() {
    for (deadline, wait) in [("600s", 120.0), ("100s", 20.0)] {
        let mut cluster = serving();
        cluster.configure("config-deployment", &[("progress-deadline", deadline)]);
        cluster.create(heir().room_for(4));
        cluster.run_until(SOON, |it| it.ready_pods(NEW) > 0);
        let first_ready = cluster.now();
        cluster.explains(NEW, &["waits for the other pods"]);
        // The wait does not begin again.
        restart(&mut cluster, Fault::Restart);
        assert_eq!(initializes(&mut cluster, 200.0), 4);
        assert!((wait..wait + 1.0).contains(&(cluster.now() - first_ready)));
        cluster.announces(NEW, "SizeNotReached", "did not turn ready in time");
        // With pods that stay pending, the Deployment would pass its progress deadline.
        cluster.stays(NEW, 4, 20.0);
    }
}

#[test]
fn slow_pods_are_all_waited_for() {
    let mut cluster = serving();
    cluster.create(heir().start_time(300.0));
    assert_eq!(initializes(&mut cluster, 400.0), 6);
}

#[test]
fn a_revision_whose_pods_never_start_times_out_as_it_would_without_the_setting() {
    for setting in ["inherit", "initial-scale"] {
        let mut cluster = serving();
        cluster.create(heir().room_for(0).setting("bellows-rollout", setting));
        let end =
            cluster.run_until(700.0, |it| it.condition(AUTOSCALERS, NEW, "Active")["reason"] == "TimedOut");
        // The progress deadline, its margin, and a check of the pods' watch.
        assert!((630.0..632.0).contains(&end), "after {end} s");
        cluster.reaches(NEW, 0);
        assert_eq!(
            cluster.events(NEW).iter().any(|it| it["reason"] == "SizeNotReached"),
            setting == "inherit"
        );
        stops_reading(&mut cluster);
        assert_eq!((cluster.replicas(NEW), cluster.replicas(OLD)), (0, 6));
    }
}

#[test]
fn a_broken_revision_that_min_scale_starts_again_inherits_only_once() {
    let mut cluster = serving();
    cluster.create(heir().room_for(0).setting("min-scale", 1));
    cluster.reaches(NEW, 6);
    set_reachability(&mut cluster, "Unreachable");
    cluster.run_until(700.0, |it| it.replicas(NEW) == 0);
    set_reachability(&mut cluster, "Reachable");
    cluster.reaches(NEW, 1);
    cluster.stays(NEW, 1, SOON);
    stops_reading(&mut cluster);
}

#[test]
fn a_broken_revision_leaves_room_for_the_next() {
    let mut cluster = serving();
    cluster.create(heir().room_for(0));
    cluster.reaches(NEW, 6);
    cluster.create(generation("web-c", 3).cold().start_time(100.0).setting("bellows-rollout", "inherit"));
    cluster.run_until(10.0, |it| it.replicas(NEW) == 1 && it.replicas("web-c") == 6);
}

#[test]
fn a_rise_after_the_first_pod_is_ready_does_not_put_off_the_traffic() {
    let mut cluster = serving();
    cluster.create(heir().start_time(60.0));
    cluster.run(40.0);
    // The seventh pod is the last that it waits for, and turns ready 40 s after the others.
    cluster.set(NEW, "target", "9");
    cluster.run_until(SOON, |it| it.ready_pods(NEW) > 0);
    cluster.set_load(OLD, 200.0);
    assert_eq!(initializes(&mut cluster, SOON), 7);
    assert!(cluster.replicas(NEW) > 20);
}

#[test]
fn a_revision_in_a_gradual_rollout_counts_with_the_load_that_it_has() {
    let mut cluster = serving();
    cluster.create(heir());
    initializes(&mut cluster, 20.0);
    route(&mut cluster, "web", &[latest(100)], &[resolved(OLD, 90), resolved(NEW, 10)]);
    cluster.set_load(OLD, 50.0);
    cluster.set_load(NEW, 5.0);
    cluster.run(SOON);
    cluster.create(generation("web-c", 3).cold().start_time(100.0).setting("bellows-rollout", "inherit"));
    cluster.reaches("web-c", 6);
    cluster.stays("web-c", 6, 20.0);
}

#[test]
fn being_unreachable_while_a_node_is_added_does_not_lose_the_size() {
    let mut cluster = serving();
    cluster.create(heir().start_time(30.0));
    cluster.reaches(NEW, 6);
    set_reachability(&mut cluster, "Unreachable");
    assert_eq!(initializes(&mut cluster, SOON), 6);
    cluster.stays(NEW, 6, 10.0);
}

#[test]
fn a_revision_that_a_later_one_has_overtaken_lets_its_pods_go() {
    let mut cluster = serving();
    cluster.create(heir().room_for(4));
    cluster.run_until(SOON, |it| it.ready_pods(NEW) == 4);
    cluster.create(generation("web-c", 3).load(55.0));
    route(&mut cluster, "web", &[latest(100)], &[resolved("web-c", 100)]);
    set_reachability(&mut cluster, "Unreachable");
    cluster.reaches(NEW, 0);
    stops_reading(&mut cluster);
}

#[test]
fn a_gradual_rollout_keeps_the_size_until_the_whole_share_has_come_even_through_a_restart() {
    let mut cluster = serving();
    cluster.create(heir());
    initializes(&mut cluster, 20.0);
    for percent in [1, 20, 40, 60, 80] {
        route(&mut cluster, "web", &[latest(100)], &[resolved(OLD, 100 - percent), resolved(NEW, percent)]);
        cluster.set_load(OLD, 0.55 * f64::from(100 - percent));
        cluster.set_load(NEW, 0.55 * f64::from(percent));
        cluster.stays(NEW, 6, SOON);
        if percent == 1 {
            restart(&mut cluster, Fault::Crash);
        }
    }
    shift(&mut cluster, 15.0);
    cluster.stays(NEW, 6, 29.0);
    cluster.reaches(NEW, 2);
}

#[test]
fn traffic_that_never_comes_does_not_keep_the_pods() {
    for (is_routed, held_for) in [(true, 30.0), (false, 600.0)] {
        let mut cluster = serving();
        cluster.create(heir());
        initializes(&mut cluster, 20.0);
        if is_routed {
            shift(&mut cluster, 0.0);
        }
        cluster.stays(NEW, 6, held_for - 1.0);
        cluster.reaches(NEW, 0);
        stops_reading(&mut cluster);
    }
}

#[test]
fn taking_back_the_share_or_the_setting_ends_the_wait() {
    let changes: [fn(&mut Simulation); 3] = [
        |it| route(it, "web", &[pinned(OLD, 100)], &[pinned(OLD, 100)]),
        |it| it.set(NEW, "bellows-rollout", "initial-scale"),
        |it| it.set(NEW, "bellows-mode", "off"),
    ];
    for change in changes {
        let mut cluster = serving();
        cluster.create(heir().room_for(2));
        cluster.run_until(SOON, |it| it.ready_pods(NEW) == 2);
        change(&mut cluster);
        initializes(&mut cluster, 6.0);
        stops_reading(&mut cluster);
    }
}

#[test]
fn routes_that_cannot_be_read_hold_up_no_rollout() {
    for (code, within, part) in
        [(403, 2.0, "may not list"), (404, 2.0, "does not serve"), (503, 11.0, "busy")]
    {
        let mut cluster = serving();
        cluster.sources().routes_error = Some(ApiError::new(code, "busy"));
        cluster.create(generation(NEW, 2).setting("bellows-rollout", "inherit"));
        assert_eq!(initializes(&mut cluster, within), 1);
        assert_eq!(cluster.announces(NEW, "RoutesUnreadable", part)["type"], "Warning");
        stops_reading(&mut cluster);
    }
}

#[test]
fn a_read_that_fails_at_first_is_tried_again() {
    let mut cluster = serving();
    cluster.sources().routes_error = Some(ApiError::new(503, "busy"));
    cluster.create(generation(NEW, 2).setting("bellows-rollout", "inherit"));
    cluster.run(4.0);
    cluster.sources().routes_error = None;
    assert_eq!(initializes(&mut cluster, 10.0), 6);
}

#[test]
fn a_crash_at_any_moment_loses_no_pod() {
    for tenths in (0..120).step_by(4) {
        let mut cluster = serving();
        cluster.create(heir());
        cluster.run(f64::from(tenths) / 10.0);
        cluster.inject(Fault::Crash, Victim::All, 1.0);
        assert_eq!(initializes(&mut cluster, 2.0 * SOON), 6, "after {tenths} tenths of a second");
        cluster.stays(NEW, 6, 2.0 * SOON);
    }
}

#[test]
fn it_inherits_from_a_revision_on_another_replica_and_through_a_failover() {
    let setup = Setup { replicas: 2, buckets: 10, ..Setup::default() };
    let mut apart = 0;
    for seed in 0..8 {
        let mut cluster = serve(Simulation::new(Setup { seed, ..setup.clone() }), generation(OLD, 1), 55.0);
        cluster.create(heir().start_time(20.0));
        apart += usize::from(cluster.owner(OLD) != cluster.owner(NEW));
        cluster.reaches(NEW, 6);
        cluster.inject(Fault::Crash, Victim::OwnerOf(NEW), 1000.0);
        assert_eq!(initializes(&mut cluster, 2.0 * SOON), 6);
        shift(&mut cluster, 55.0);
        cluster.stays(NEW, 6, SOON);
    }
    assert!(apart > 0);
}

#[test]
fn revisions_in_one_namespace_share_their_lists_and_leave_nothing_behind() {
    let lists = [1, 3].map(|count| {
        let mut cluster = cluster();
        cluster.run(5.0);
        let names = &[NEW, "web-c", "web-d"][..count];
        names.iter().for_each(|name| {
            cluster.create(generation(name, 1).room_for(0).cold().setting("bellows-rollout", "inherit"))
        });
        cluster.run(SOON);
        names.iter().for_each(|name| cluster.edit(name, Edit::Delete));
        cluster.run_until(SOON, |it| controller(it).0.footprint() == 0);
        cluster.sources().route_lists
    });
    assert!(lists[0] > 0 && lists[0] == lists[1], "{lists:?}");
}

/// The most pods that a revision's stored history knows it to have needed.
fn remembered_peak(cluster: &Simulation, name: &str) -> Option<f64> {
    Some(snapshot(cluster, name)?.learned.recommend(controller(cluster).1)?.peak)
}

#[test]
fn a_new_revision_starts_with_the_history_of_the_one_that_serves() {
    let mut cluster = cluster();
    cluster.create(generation("web-canary", 2).load(15.0));
    cluster.create(generation("other", 1).generation("other", 1).load(200.0));
    let mut cluster = serve(cluster, generation(OLD, 1), 55.0);
    cluster.create(generation(NEW, 3).replicas(0).setting("initial-scale", 0));
    cluster.create(generation("first", 1).generation("first", 1));
    cluster.run(20.0);
    assert!(remembered_peak(&cluster, OLD) >= Some(6.0));
    assert_eq!(remembered_peak(&cluster, NEW), remembered_peak(&cluster, OLD));
    assert_eq!(remembered_peak(&cluster, "first"), None);

    // From then on the history is its own.
    cluster.set_load(OLD, 300.0);
    cluster.run(2.0 * SOON);
    restart(&mut cluster, Fault::Restart);
    cluster.run(SOON);
    assert!(remembered_peak(&cluster, NEW).is_some_and(|peak| Some(peak) < remembered_peak(&cluster, OLD)));
    assert_eq!(cluster.sources().route_lists, 0);
}

#[test]
fn the_arrival_of_the_traffic_is_not_taken_for_a_burst() {
    for policy in ["knative", "adaptive"] {
        let old = generation(OLD, 1).replicas(6).setting("bellows-policy", policy);
        let mut cluster = serve(cluster(), old, 55.0);
        cluster.create(heir().setting("bellows-policy", policy));
        initializes(&mut cluster, 20.0);
        cluster.run(10.0);
        shift(&mut cluster, 55.0);
        cluster.run(2.0 * SOON);
        cluster.stays(NEW, 6, SOON);
        let burst = |name| snapshot(&cluster, name)?.learned.recommend(controller(&cluster).1)?.burst;
        assert!(burst(NEW).is_some_and(|it| it < 1.1), "{:?} after {:?}", burst(NEW), burst(OLD));
    }
}
