//! What holds of every plan, whatever the settings and observations.

use std::{sync::Arc, time::Duration};

use bellows_policy::{
    Adjustment, Lifecycle, Load, Mode, Observation, Plan, Policy, PolicyName, Probe, Route, RouteMode,
    Sample, Settings, Time, Waker,
};
use proptest::{collection::vec, option, prelude::*, sample::select, test_runner::RngSeed};

use crate::world::{START, seconds, settings};

const MOST_PODS: u32 = i32::MAX.unsigned_abs();

fn count() -> impl Strategy<Value = u32> {
    select(&[0, 0, 0, 1, 1, 2, 3, 10, MOST_PODS][..])
}

fn length() -> impl Strategy<Value = Duration> {
    select(vec![Duration::ZERO, seconds(1), seconds(45), seconds(3600), Duration::MAX])
}

fn rate() -> impl Strategy<Value = f64> {
    select(&[1.000_001, 2.0, 1e300][..])
}

prop_compose! {
    fn any_settings()(
        total in select(&[1e-300, 1.0, 10.0, 1e9, f64::MAX][..]),
        target_burst_capacity in select(&[-1.0, 0.0, 211.0, f64::MAX][..]),
        [panic_threshold, max_scale_up_rate, max_scale_down_rate] in [rate(), rate(), rate()],
        [scale_down_delay, grace_period, retention, progress_deadline] in [length(), length(), length(), length()],
        window in select(&[1, 6, 3600][..]),
        [min_scale, initial_scale, max_scale, activation_scale] in [count(), count(), count(), count()],
        [scale_to_zero, reachable] in [prop::bool::weighted(0.8); 2],
        mode in select(&[Mode::Auto, Mode::Auto, Mode::Off, Mode::Emergency][..]),
        (policy, wait_cost, spare_pods, limit, learned_bounds, schedule) in (
            select(&[PolicyName::Knative, PolicyName::Adaptive][..]),
            select(&[1.0, 1000.0][..]),
            count(),
            count(),
            any::<bool>(),
            option::of(select(&["Sun 01:47-02:00 = 4", "22:00-06:00 America/Santiago = 2147483647"][..])),
        ),
    ) -> Settings {
        Settings {
            total, target_burst_capacity, panic_threshold, max_scale_up_rate, max_scale_down_rate,
            scale_down_delay, grace_period, retention, progress_deadline,
            min_scale, initial_scale, scale_to_zero, reachable, mode,
            policy, wait_cost, spare_pods, learned_bounds,
            container_concurrency: Some(limit).filter(|&limit| limit > 0),
            schedule: schedule.and_then(|text| text.parse().ok()).map(Arc::new),
            stable_window: seconds(window),
            max_scale: Some(max_scale).filter(|&max| max > 0),
            activation_scale: Some(activation_scale).filter(|&floor| floor > 0),
            ..settings()
        }
    }
}

fn any_waker() -> impl Strategy<Value = Waker> {
    let route = |mode, proxied_since, probe| Waker::Knative(Route { mode, proxied_since, probe });
    select(vec![
        Waker::None,
        Waker::Pending,
        route(RouteMode::Serve, None, Probe::Unconfirmed),
        route(RouteMode::Proxy, Some(START), Probe::Passed),
        route(RouteMode::Proxy, Some(Time(u64::MAX)), Probe::Unconfirmed),
    ])
}

prop_compose! {
    fn any_observation()(
        averages in option::of([0; 2].map(|_| select(&[0.0, 0.0, 1e-6, 25.0, 1e12][..]))),
        [poor_coverage, requests_seen, scraped] in [0.2, 0.2, 0.7].map(prop::bool::weighted),
        [ready, replicas] in [count(), count()],
        waker in any_waker(),
        rps in select(&[0.0, 5.0, 1e12][..]),
    ) -> Observation {
        let load = averages.map(|[stable, panic]| Load { stable, panic, poor_coverage, requests_seen });
        let sample = load.map(|load| Sample { second: 0, concurrency: load.panic, rps });
        Observation { load, sample, scraped, ready, replicas, waker }
    }
}

/// The count that `adjustments` lead to from `start`, if each begins where the last ended.
fn follow(start: u32, adjustments: &[Adjustment]) -> Option<u32> {
    adjustments
        .iter()
        .try_fold(start, |count, step| (step.from == count && step.to != count).then_some(step.to))
}

fn check(now: Time, settings: &Settings, seen: &Observation, plan: &Plan) {
    assert!(plan.next.is_none_or(|next| next > now));
    assert!(plan.replicas.is_none() || (plan.replicas == plan.want && settings.mode != Mode::Off));
    assert!(plan.route.is_none_or(|route| (2..=MOST_PODS).contains(&route.activators)));
    if let Some(decision) = &plan.decision {
        assert_eq!(follow(decision.stable_pods, &decision.adjustments), Some(decision.desired));
    }
    let Some(want) = plan.want else {
        return assert!(seen.waker == Waker::Pending || settings.effective_min_scale() == 0);
    };
    // With no data at all, a revision whose pods have not started begins from zero.
    let starts = plan.decision.as_ref().map_or([seen.replicas, 0], |decision| [decision.desired; 2]);
    assert!(starts.iter().any(|&start| follow(start, &plan.adjustments) == Some(want)));

    let most = settings.max_scale.unwrap_or(MOST_PODS);
    let sleeps = settings.scale_to_zero && seen.waker != Waker::None;
    let fewest = settings.effective_min_scale().max(u32::from(!sleeps));
    assert!((fewest.min(most)..=most).contains(&want));
    assert!(want > 0 || plan.route.is_some_and(|route| route.mode == RouteMode::Proxy));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_plan_is_explained_and_within_bounds(
        both in [any_settings(), any_settings()],
        steps in vec((select(&[0, 1, 999, 2000, 61_000, 4_000_000, 700_000_000][..]), any_observation(), 0..20), 1..30),
    ) {
        let (mut now, mut current, mut lifecycle) = (START, 0, Lifecycle::new(START));
        let mut policy = Policy::resume(now, &both[0], &steps[0].1, lifecycle, None);
        for (millis, mut seen, event) in steps {
            now.0 += millis;
            seen.sample = seen.sample.map(|sample| Sample { second: now.second(), ..sample });
            current ^= usize::from(event == 0);
            let settings = &both[current];
            if event == 1 {
                policy = Policy::resume(now, settings, &seen, lifecycle, Some(&policy.saved(settings)));
            }
            if event == 2 {
                let live = (policy.clone(), settings.clone(), seen);
                let text = serde_json::to_string(&live)?;
                assert_eq!(serde_json::from_str::<(Policy, Settings, Observation)>(&text)?, live);
            }
            let plan = policy.step(now, settings, &seen);
            check(now, settings, &seen, &plan);
            lifecycle = plan.lifecycle;
        }
    }
}
