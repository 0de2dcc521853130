//! Load that comes at regular times.

use bellows_simulation::{Fault, Simulation};

use super::support::*;

/// Five seconds of load, and what is left of 15 minutes but for `spare` seconds.
fn call(cluster: &mut Simulation, spare: f64) {
    cluster.set_load("web", 1.0);
    cluster.run(5.0);
    cluster.set_load("web", 0.0);
    cluster.run(895.0 - spare);
}

#[test]
fn a_sleeping_revision_wakes_before_its_regular_call_even_after_a_restart() {
    let mut cluster = cluster();
    cluster.create(sleeper("web").setting("bellows-policy", "adaptive"));
    cluster.run(SOON);
    (0..4).for_each(|_| call(&mut cluster, 0.0));
    call(&mut cluster, 100.0);
    cluster.explains(
        "web",
        &["Expected load", "because such a rise has come 5 times, 15m apart; the start is at"],
    );
    let started = cluster.now();
    cluster.restart(Fault::Restart, |_| {});
    cluster.stays("web", 0, SOON);
    cluster.explains("web", &["wants 1 pod, not 0, because load that comes at regular times is expected"]);
    cluster.announces("web", "Scaled", "the expected load raises that to 1");
    assert!(cluster.replicas("web") == 1 && cluster.now() - started < 100.0);

    cluster.run(300.0);
    cluster.explains("web", &["is at zero", "but not the last time"]);
    cluster.run(2.0 * 900.0);
    assert!(!cluster.explains("web", &["is at zero"]).contains("Expected load"));
}
