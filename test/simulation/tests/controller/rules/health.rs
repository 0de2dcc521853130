//! The condition `Healthy`.

use bellows_controller::api::Kind;
use bellows_simulation::{Fault, Setup, Simulation, Victim, Workload};
use serde_json::{Value, json};

use super::{fronts::with_activators, support::*};

const METRICS: &str = "metrics";

/// Waits for `Healthy` on both objects and in the row, and gives its message.
#[track_caller]
fn turns(cluster: &mut Simulation, name: &str, expected: &str) -> String {
    let start = cluster.now();
    let condition = cluster.turns(AUTOSCALERS, name, "Healthy", expected);
    assert_eq!(cluster.turns(METRICS, name, "Healthy", expected)["message"], condition["message"]);
    assert!(cluster.now() - start < 30.0 && condition["severity"] == "Warning");
    let reason = cluster.row(name).and_then(|row| row.unhealthy).map(|it| it.reason);
    assert_eq!(reason.as_deref().unwrap_or("True"), expected);
    message(&condition).into()
}

#[track_caller]
fn stays(cluster: &mut Simulation, name: &str, expected: &str, duration: u32) {
    for _ in 0..duration {
        cluster.run(1.0);
        let condition = cluster.condition(AUTOSCALERS, name, "Healthy");
        assert!(condition["reason"] == expected || condition["status"] == expected, "{condition}");
    }
}

/// Adds a pod to the workload `web`.
fn add_pod(cluster: &mut Simulation, status: &Value) {
    let labels = cluster.get("deployments", "web")["spec"]["selector"]["matchLabels"].take();
    cluster.post("pods", "extra", &json!({"metadata": {"labels": labels}, "status": status}));
}

fn waiting(reason: &str) -> Value {
    let end = json!({"terminated": {"reason": "OOMKilled", "exitCode": 137}});
    let state = json!({"waiting": {"reason": reason, "message": "the kubelet's\nwords"}});
    let phase = if reason == "CrashLoopBackOff" { "Running" } else { "Pending" };
    json!({"phase": phase, "containerStatuses": [{"name": "app", "state": state, "lastState": end}]})
}

#[test]
fn a_workload_that_sleeps_wakes_and_scales_is_healthy_throughout() {
    let mut cluster = cluster();
    cluster.create(brisk(Workload::hosted("web")).replicas(0).start_time(20.0));
    turns(&mut cluster, "web", "True");
    for load in [45.0, 0.0] {
        cluster.set_load("web", load);
        stays(&mut cluster, "web", "True", 60);
    }
    assert_eq!(cluster.condition(AUTOSCALERS, "web", "Ready")["reason"], "NoTraffic");
}

#[test]
fn a_pod_that_cannot_run_is_named_in_the_words_of_kubernetes() {
    let unschedulable =
        json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/3 nodes"});
    let end = |time| json!({"terminated": {"reason": "Error", "exitCode": 1, "finishedAt": time}});
    let ended = json!({"name": "init", "state": end("2026-01-01T00:00:30Z"), "lastState": end("2026-01-01T00:00:10Z")});
    for (status, reason, words) in [
        (
            waiting("CrashLoopBackOff"),
            "CrashLoopBackOff",
            "container app keeps ending, with OOMKilled and exit code 137",
        ),
        (
            json!({"initContainerStatuses": [ended], "phase": "Pending"}),
            "CrashLoopBackOff",
            "with Error and exit code 1",
        ),
        (
            waiting("ErrImagePull"),
            "ImagePullBackOff",
            "container app waits with ErrImagePull: the kubelet's words",
        ),
        (waiting("CreateContainerConfigError"), "CreateContainerError", "the kubelet's words"),
        (json!({"phase": "Pending", "conditions": [unschedulable]}), "Unschedulable", "0/3 nodes"),
    ] {
        let mut cluster = cluster();
        cluster.create(plain("web").load(5.0));
        turns(&mut cluster, "web", "True");
        add_pod(&mut cluster, &status);
        let message = turns(&mut cluster, "web", reason);
        assert!(message.starts_with("pod extra: ") && message.ends_with(words), "{message}");
        assert_eq!(cluster.condition(AUTOSCALERS, "web", "Ready")["status"], "True");
        cluster.delete("pods", "extra");
        turns(&mut cluster, "web", "True");
    }
}

#[test]
fn a_pod_that_only_waits_a_moment_is_no_trouble() {
    let mut cluster = cluster();
    cluster.create(plain("web").load(5.0));
    turns(&mut cluster, "web", "True");
    add_pod(&mut cluster, &waiting("ErrImagePull"));
    stays(&mut cluster, "web", "True", 3);
    cluster.patch("pods", "extra", &json!({"status": waiting("ContainerCreating")}));
    stays(&mut cluster, "web", "True", 60);
}

#[test]
fn a_workload_that_could_not_start_stays_unhealthy_at_zero_until_its_template_changes() {
    let mut cluster = cluster();
    cluster.create(brisk(Workload::hosted("web")).replicas(0));
    turns(&mut cluster, "web", "True");
    add_pod(&mut cluster, &waiting("CrashLoopBackOff"));
    turns(&mut cluster, "web", "CrashLoopBackOff");
    cluster.delete("pods", "extra");
    stays(&mut cluster, "web", "CrashLoopBackOff", 60);
    cluster.restart(Fault::Crash, |_| {});
    stays(&mut cluster, "web", "CrashLoopBackOff", 60);
    cluster.patch("deployments", "web", &json!({"spec": {"template": {"metadata": {"labels": {"v": "2"}}}}}));
    turns(&mut cluster, "web", "True");
}

#[test]
fn what_is_in_the_way_of_scaling_is_the_verdict() {
    let mut cluster = cluster();
    cluster.create(plain("both").load(5.0).with_hpa());
    turns(&mut cluster, "both", "ScaledByHPA");
    cluster.set("both", "bellows-mode", "off");
    turns(&mut cluster, "both", "True");

    cluster.create(Workload::hosted("first").replicas(0).setting("bellows-hosts", "a.example"));
    cluster.run(2.0);
    cluster.create(Workload::hosted("second").replicas(0).setting("bellows-hosts", "a.example"));
    assert!(turns(&mut cluster, "second", "HostTaken").contains("default/first"));

    cluster.delete("deployments", "first");
    turns(&mut cluster, "first", "TargetNotFound");
    assert_eq!(cluster.row("first").unwrap().note(), "TargetNotFound, not scaled");

    cluster.inject(Fault::ScrapesRefused(1), Victim::All, SOON);
    turns(&mut cluster, "both", "PodsUnreachable");
    cluster.inject(Fault::WatchForbidden(Kind::Deployment), Victim::All, SOON);
    turns(&mut cluster, "both", "Forbidden");
}

#[test]
fn one_request_that_stays_open_is_pointed_out() {
    let mut cluster = cluster();
    cluster.create(brisk(Workload::hosted("web")).replicas(0));
    cluster.run(5.0);
    cluster.request("web", 3600.0);
    cluster.run(280.0);
    assert_eq!(cluster.row("web").unwrap().note(), "");
    cluster.explains(
        "web",
        &["No new request has come for 5m", "only those that are still open (1) keep it awake"],
    );
    assert_eq!(cluster.row("web").unwrap().note(), "awake only for old requests");
}

#[test]
fn a_signal_is_not_called_requests() {
    let mut cluster = cluster();
    cluster.create(plain("web").load(5.0).setting("bellows-signal", "jobs_running"));
    assert!(!cluster.explains("web", &["Load, as jobs_running"]).contains("requests in flight"));
}

#[test]
fn the_log_reports_no_recovery_during_an_outage() {
    for fault in [Fault::ApiServerCut, Fault::ConnectionsHang, Fault::DeafToApiServer] {
        let mut cluster = cluster();
        cluster.create(plain("web").load(5.0));
        cluster.run(5.0);
        cluster.inject(fault, Victim::All, 600.0);
        cluster.run(599.0);
        assert_eq!(cluster.traced("INFO watching"), 0, "{fault:?}");
        cluster.run_until(5.0 * SOON, |it| it.traced("INFO watching pods again") == 1);
    }
}

#[test]
fn trouble_that_is_cured_ends_before_a_slow_start_does() {
    let mut cluster = cluster();
    cluster.create(Workload::hosted("web").replicas(0));
    turns(&mut cluster, "web", "True");
    add_pod(&mut cluster, &waiting("ErrImagePull"));
    turns(&mut cluster, "web", "ImagePullBackOff");
    cluster.patch("pods", "extra", &json!({"status": waiting("ContainerCreating")}));
    turns(&mut cluster, "web", "True");
}

#[test]
fn pods_that_never_turn_ready_time_out_whether_or_not_one_stays() {
    for min_scale in [0, 1] {
        let mut cluster = cluster();
        cluster.create(
            brisk(Workload::hosted("web")).replicas(0).start_time(1e5).setting("min-scale", min_scale),
        );
        cluster.run(5.0);
        cluster.request("web", 0.1);
        stays(&mut cluster, "web", "True", 580);
        assert!(turns(&mut cluster, "web", "TimedOut").ends_with("progress deadline of 10m"));
        stays(&mut cluster, "web", "TimedOut", 300);
    }
}

#[test]
fn a_revision_that_has_been_replaced_is_no_trouble() {
    let mut cluster = cluster();
    cluster.create(sleeper("web"));
    turns(&mut cluster, "web", "True");
    add_pod(&mut cluster, &waiting("CrashLoopBackOff"));
    turns(&mut cluster, "web", "CrashLoopBackOff");
    cluster.delete("pods", "extra");
    cluster.patch(AUTOSCALERS, "web", &json!({"spec": {"reachability": "Unreachable"}}));
    turns(&mut cluster, "web", "True");
}

#[test]
fn the_port_of_a_front_service_is_judged_as_activators_choose_it() {
    let mut cluster = with_activators(Setup::default());
    cluster.create(brisk(Workload::fronted("web")).load(5.0));
    let mut set_ports = |metrics: Value, requests: Value, expected| {
        let port = |name, target| json!({"name": name, "port": 80, "targetPort": target, "protocol": "TCP"});
        let ports = [port("tcp-metrics", metrics), port("http", requests)];
        cluster.patch("services", "web", &json!({"spec": {"ports": ports}}));
        turns(&mut cluster, "web", expected);
        stays(&mut cluster, "web", expected, 10);
    };
    set_ports(json!(9090), json!("absent"), "PortNotFound");
    set_ports(json!("absent"), json!(8080), "True");
}
