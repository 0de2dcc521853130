//! The edges of `bellows-rollout: inherit` that the controller's scripts do not reach.

use bellows_policy::{
    Activity, Lifecycle, Load, Observation, Policy, Probe, Route, RouteMode, Saved, Settings, Time, Waker,
    rollout::Share,
};

use crate::world::{START, seconds, settings};

const SIX: Share = Share::Load { pods: 6, obtainable: None, is_routed: false };

fn idle(ready: u32, replicas: u32) -> Observation {
    let route = Route { mode: RouteMode::Proxy, proxied_since: Some(START), probe: Probe::Passed };
    let load = (ready > 0).then(Load::default);
    Observation {
        load,
        scraped: true,
        ready,
        replicas,
        waker: Waker::Knative(route),
        ..Observation::default()
    }
}

fn new(settings: &Settings, share: Share) -> Policy {
    let mut policy =
        Policy::resume(START, settings, &idle(0, settings.initial_scale), Lifecycle::new(START), None);
    policy.inherit(START, settings, share);
    policy
}

/// The state of a revision that waits for 6 pods.
fn waiting() -> Saved {
    let mut policy = new(&settings(), SIX);
    policy.step(START, &settings(), &idle(2, 6));
    policy.saved(&settings())
}

#[test]
fn an_initial_scale_of_zero_is_not_inactive_while_the_routes_are_read() {
    let (settings, until) = (Settings { initial_scale: 0, ..settings() }, START + seconds(10));
    let mut policy = new(&settings, Share::Pending(until));
    for waker in [Waker::Pending, idle(0, 0).waker] {
        let plan = policy.step(START, &settings, &Observation { waker, ..idle(0, 0) });
        assert_eq!(plan.lifecycle, Lifecycle::new(START));
    }
    assert_eq!(policy.step(START, &settings, &idle(0, 0)).next, Some(until));
    let lifecycle = policy.step(until, &settings, &idle(0, 0)).lifecycle;
    assert_eq!((lifecycle.activity, lifecycle.initialized), (Activity::Inactive, true));
}

#[test]
fn stale_state_adds_no_pod_to_a_revision_that_is_initialized() {
    let (settings, seen) = (settings(), idle(2, 2));
    let lifecycle = Lifecycle { activity: Activity::Active, since: START, initialized: true };
    let mut policy = Policy::resume(START, &settings, &seen, lifecycle, Some(&waiting()));
    policy.inherit(START, &settings, SIX);
    assert_eq!(policy.step(START + seconds(4), &settings, &seen).replicas, Some(2));
}

#[test]
fn state_from_a_clock_that_is_ahead_prolongs_no_wait() {
    let (settings, seen, now) = (settings(), idle(2, 6), Time(START.0 / 2));
    let mut policy = Policy::resume(now, &settings, &seen, Lifecycle::new(now), Some(&waiting()));
    assert!(!policy.step(now, &settings, &seen).lifecycle.initialized);
    let plan = policy.step(now + settings.progress_deadline, &settings, &seen);
    assert_eq!((plan.lifecycle.initialized, plan.replicas), (true, Some(2)));
}

#[test]
fn a_refusal_takes_back_no_pod_of_min_scale() {
    let settings = Settings { min_scale: 5, ..settings() };
    let mut policy = new(&settings, Share::Load { pods: 6, obtainable: Some(3), is_routed: false });
    let plan = policy.step(START, &settings, &idle(3, 6));
    assert_eq!((plan.lifecycle.initialized, plan.replicas), (false, Some(5)));
}
