//! Settings change live, and bad ones are reported and change nothing.

use bellows_simulation::{Edit, Fault, Workload};

use super::support::*;

#[test]
fn a_delay_that_is_set_on_a_live_revision_applies_at_once() {
    let mut cluster = cluster();
    for name in ["delayed", "control"] {
        cluster.create(revision(name).load(25.0));
    }
    cluster.reaches("delayed", 3);
    cluster.reaches("control", 3);
    cluster.set("delayed", "scale-down-delay", "1h");
    cluster.saves("delayed", |state| state["delay"][0]["count"] == 3);
    for name in ["delayed", "control"] {
        cluster.set_load(name, 5.0);
    }
    cluster.reaches("control", 1);
    cluster.stays("delayed", 3, SOON);
}

#[test]
fn min_scale_holds_without_data_and_initial_pods_stay_for_the_delay() {
    let mut cluster = cluster();
    cluster.create(sleeper("idle"));
    cluster.create(revision("control").setting("initial-scale", 3));
    cluster.create(revision("delayed").setting("initial-scale", 3).setting("scale-down-delay", "1h"));
    cluster.turns(AUTOSCALERS, "idle", "Active", "NoTraffic");
    cluster.set("idle", "min-scale", "1");
    cluster.reaches("idle", 1);
    cluster.turns(AUTOSCALERS, "idle", "Ready", "True");

    cluster.reaches("control", 0);
    cluster.stays("delayed", 3, SOON);
}

#[test]
fn bad_settings_are_reported_and_the_last_good_ones_stay() {
    let mut cluster = cluster();
    cluster.configure_autoscaler(&[("max-scale-up-rate", "fast")]);
    cluster.create(revision("web").load(45.0));
    cluster.reaches("web", 5);
    cluster.configure_autoscaler(&[("max-scale-up-rate", "1000"), ("max-scale", "4")]);
    cluster.reaches("web", 4);

    cluster.configure_autoscaler(&[("max-scale-up-rate", "1000"), ("max-scale", "many")]);
    cluster.set("web", "target", "NaN");
    let warning = cluster.turns(AUTOSCALERS, "web", "SettingsValid", "InvalidSetting");
    assert!(message(&warning).contains("target"), "{warning}");
    cluster.announces("config-autoscaler", "InvalidSetting", "\"many");

    cluster.stays("web", 4, SOON);
    assert_eq!(cluster.row("web").and_then(|row| row.settings).map(|it| it.target), Some(10.0));
    cluster.turns(AUTOSCALERS, "web", "Ready", "True");
}

#[test]
fn a_bad_annotation_keeps_the_last_good_value_even_across_a_restart() {
    let mut cluster = cluster();
    cluster.create(brisk(Workload::plain("web")).load(100.0).setting("max-scale", 3));
    cluster.reaches("web", 3);

    cluster.set("web", "max-scale", "many");
    for plural in [AUTOSCALERS, "metrics"] {
        let warning = cluster.turns(plural, "web", "SettingsValid", "InvalidSetting");
        let why = message(&warning);
        assert!(why.contains("max-scale is \"many\"") && why.contains("using \"3\""), "{why}");
    }
    cluster.restart(Fault::Restart, |_| {});
    cluster.stays("web", 3, SOON);

    cluster.edit("web", Edit::settings([("max-scale", 4), ("targett", 1)]));
    cluster.reaches("web", 4);
    let warning = cluster.turns(AUTOSCALERS, "web", "SettingsValid", "UnknownSetting");
    assert!(message(&warning).ends_with("did you mean autoscaling.knative.dev/target?"), "{warning}");
    cluster.set("web", "targett", "");
    cluster.run_until(SOON, |it| it.condition(AUTOSCALERS, "web", "SettingsValid").is_null());
}

#[test]
fn an_emergency_goes_to_max_scale_and_eases_down() {
    let mut cluster = cluster();
    cluster.create(plain("web").load(1.0).setting("max-scale", 10).setting("bellows-mode", "emergency"));
    cluster.run_until(SOON, |it| it.ready_pods("web") == 10);
    cluster.explains("web", &["wants 10 pods", "bellows-mode is emergency"]);

    cluster.set("web", "bellows-mode", "auto");
    cluster.explains("web", &["it eases down from an emergency"]);
    cluster.reaches("web", 1);
    let (controller, now) = controller(&cluster);
    let changes = controller.detail(now, "default/web").expect("the replica owns it").changes;
    let mut counts = Vec::from_iter(changes.iter().map(|it| it.to).skip_while(|&count| count != 10));
    counts.dedup();
    assert_eq!(counts, [10, 9, 8, 7, 6, 5, 4, 3, 2, 1]);
}

#[test]
fn spare_pods_come_and_go_with_their_annotation() {
    let mut cluster = cluster();
    cluster.create(plain("web").load(5.0).setting("bellows-spare-pods", 2));
    cluster.explains("web", &["wants 3 pods, not 1, because bellows-spare-pods"]);
    cluster.announces("web", "Scaled", "bellows-spare-pods raises that to 3");
    cluster.set("web", "bellows-spare-pods", "");
    cluster.reaches("web", 1);
}

#[test]
fn min_awake_comes_and_goes_with_its_annotation() {
    let mut cluster = cluster();
    cluster.create(plain("web").load(5.0).setting("bellows-min-awake", 3));
    cluster.explains("web", &["wants 3 pods, not 1, because bellows-min-awake allows no fewer"]);
    cluster.announces("web", "Scaled", "bellows-min-awake raises that to 3");
    cluster.set("web", "bellows-min-awake", "");
    cluster.reaches("web", 1);
}
