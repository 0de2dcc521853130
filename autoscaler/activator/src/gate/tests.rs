use std::{net::SocketAddr, sync::Arc, time::Duration};

use futures::FutureExt;

use super::{
    share::Footprint,
    state::Gate,
    visit::{Turn, Visit},
};
use crate::{
    backend::Backend,
    budget::{Budget, Charge},
    hold_limit::HoldLimit,
    news::News,
    refusal::{Refusal, Wait},
};

const REQUEST: Footprint = Footprint { places: 1, arrived: 1000, sent: 2000 };

fn backend(ports: &[u16], limit: Option<u32>) -> Backend {
    let pods = ports.iter().map(|&port| SocketAddr::from(([127, 0, 0, 1], port))).collect();
    Backend { pods, limit, is_awake: true, ..Backend::default() }
}

fn gate(backend: Backend) -> Arc<Gate> {
    let gate = Gate::new(
        "team/web",
        Arc::new(HoldLimit::new(3, 100)),
        &Budget::unlimited(),
        Duration::from_millis(50),
    );
    gate.update(backend);
    gate
}

fn port(turn: Turn) -> Option<u16> {
    if let Turn::Go(pod) = turn { Some(pod.upstream.address.port()) } else { None }
}

fn enter(gate: &Arc<Gate>) -> (Visit, Option<u16>) {
    let (visit, turn) = gate.clone().enter(REQUEST);
    (visit, port(turn))
}

fn admitted(visit: &mut Visit) -> Option<u16> {
    visit.admitted().now_or_never().and_then(port)
}

#[test]
fn each_request_goes_to_the_least_loaded_pod() {
    let gate = gate(backend(&[1, 2, 3], None));
    let mut visits = Vec::from_iter((0..6).map(|_| enter(&gate)));
    visits.retain(|(_, port)| *port != Some(2));
    let next = [enter(&gate), enter(&gate)];
    assert_eq!((visits.len(), next.map(|(_, port)| port)), (4, [Some(2); 2]));
}

#[tokio::test]
async fn the_reporter_is_woken_for_a_burst() {
    let (gate, news) = (gate(backend(&[1], None)), Arc::new(News::default()));
    let _usual = enter(&gate);
    tokio::time::sleep(Duration::from_millis(5)).await;
    gate.report(true);
    let burst = Vec::from_iter((0..9).map(|_| enter(&gate).0));
    burst.iter().for_each(|visit| news.note(visit));
    let woken = tokio::time::timeout(Duration::from_secs(60), news.next()).await.unwrap();
    assert_eq!(Vec::from_iter(woken.iter().filter_map(|it| Some(it.news()?.concurrency.round()))), [10.0]);
}

#[test]
fn held_requests_go_in_order_and_one_that_leaves_frees_its_place() {
    let gate = gate(backend(&[], Some(1)));
    let [mut first, second, mut third] = [(); 3].map(|()| enter(&gate).0);
    assert!(matches!(gate.clone().enter(REQUEST).1, Turn::Refused(Refusal::Full)));
    drop(second);
    let (mut fourth, _) = enter(&gate);
    gate.update(backend(&[1], Some(1)));
    assert_eq!([&mut first, &mut third, &mut fourth].map(admitted), [Some(1), None, None]);
    // The third leaves after it was given the pod, and before it has noticed.
    drop((first, third));
    assert_eq!((admitted(&mut fourth), gate.gauges()), (Some(1), [1, 0, 1]));
}

#[test]
fn a_pod_that_was_unready_for_a_moment_keeps_its_load() {
    let gate = gate(backend(&[1], Some(1)));
    let _running = enter(&gate);
    gate.update(backend(&[], Some(1)));
    gate.update(backend(&[1], Some(1)));
    assert_eq!(enter(&gate).1, None);
}

#[tokio::test]
async fn a_request_that_a_pod_fails_stays_first_in_line() {
    let gate = gate(backend(&[1], Some(1)));
    let [mut first, mut second] = [(); 2].map(|()| enter(&gate).0);
    assert!(matches!(first.retry(), Turn::Wait));
    assert_eq!((port(first.admitted().await), admitted(&mut second)), (Some(1), None));
}

#[tokio::test]
async fn a_pod_that_may_be_going_is_given_a_moment_and_a_new_one_is_not() {
    let gate = gate(backend(&[1], None));
    gate.update(Backend { is_leaving: true, ..backend(&[1], None) });
    let (mut visit, at_once) = enter(&gate);
    assert_eq!((at_once, port(visit.admitted().await)), (None, Some(1)));

    drop(visit);
    gate.update(backend(&[1], None));
    gate.update(Backend { is_leaving: true, ..backend(&[1], None) });
    gate.update(backend(&[1, 2], None));
    assert_eq!(enter(&gate).1, Some(2));
}

#[tokio::test]
async fn a_pod_that_comes_after_the_notice_is_given_a_moment_unless_a_request_has_come_first() {
    let leaving = |ports| Backend { is_leaving: true, ..backend(ports, None) };
    let (unasked, asked) = (gate(leaving(&[])), gate(leaving(&[])));
    let _first = enter(&asked);
    [&unasked, &asked].iter().for_each(|gate| gate.update(leaving(&[1])));
    assert_eq!((enter(&unasked).1, enter(&asked).1), (None, Some(1)));
}

#[test]
fn an_idle_workload_is_reported_on_only_while_it_has_pods_and_a_host() {
    assert!(gate(backend(&[1], None)).report(true).is_some_and(|stat| !stat.is_busy()));
    assert!(gate(backend(&[1], None)).report(false).is_none());
    assert!(gate(Backend::default()).report(true).is_none());
}

/// Lets requests in until one is refused for lack of memory. Each pays for its arrival, as a connection does.
fn flood(budget: &Arc<Budget>, backend: Backend) -> (Arc<Gate>, Vec<(Visit, Charge)>) {
    let gate = Gate::new("team/web", Arc::new(HoldLimit::new(9999, 99_999)), budget, Duration::ZERO);
    gate.update(backend);
    let arrive = || {
        let charge = budget.charge(REQUEST.arrived);
        let (visit, turn) = gate.clone().enter(REQUEST);
        (!matches!(turn, Turn::Refused(Refusal::NoMemory))).then_some((visit, charge))
    };
    let visits = std::iter::from_fn(arrive).collect();
    (gate, visits)
}

#[test]
fn floods_stay_in_the_budget_and_leave_some_to_the_next_workload() {
    for pods in [&[][..], &[1]] {
        let budget = Budget::unlimited();
        budget.set_limit(1_000_000);
        let floods = [(); 4].map(|()| flood(&budget, backend(pods, None)));
        let counts = floods.each_ref().map(|(_, visits)| visits.len());
        assert!(
            budget.used() <= 1_000_000 && counts[0] > 250 && counts[1] > 25 && counts[3] >= 4,
            "{counts:?}"
        );
        drop(floods);
        assert_eq!(budget.used(), 0);
    }
}

#[test]
fn one_flood_does_not_make_memory_scarce_and_two_do() {
    for pods in [&[][..], &[1]] {
        let budget = Budget::unlimited();
        budget.set_limit(1_000_000);
        let _first = flood(&budget, backend(pods, None));
        assert!(!budget.is_scarce(), "{} bytes are used", budget.used());
        let _second = flood(&budget, backend(pods, None));
        assert!(budget.is_scarce(), "{} bytes are used", budget.used());
    }
}

#[test]
fn held_requests_that_fill_the_budget_all_get_out_in_order() {
    let budget = Budget::unlimited();
    budget.set_limit(1_000_000);
    let [(gate, visits), _second, _third] = [(); 3].map(|()| flood(&budget, backend(&[], None)));
    gate.update(backend(&[1], None));
    assert!(gate.gauges()[1] > 0 && matches!(gate.wait(), Wait::Memory));
    for (mut visit, _charge) in visits {
        assert!(admitted(&mut visit) == Some(1) && budget.used() <= 1_000_000);
    }
}

#[test]
fn a_request_that_waits_for_memory_goes_when_others_free_it() {
    let budget = Budget::unlimited();
    budget.set_limit(1_000_000);
    let others = budget.charge(997_500);
    let (gate, mut visits) = flood(&budget, backend(&[1], None));
    assert_eq!(admitted(&mut visits[0].0), None);
    drop(others);
    gate.look_for_memory();
    assert_eq!(admitted(&mut visits[0].0), Some(1));
}

#[test]
fn a_workloads_ports_share_its_limit() {
    let web = gate(backend(&[], None));
    let admin = web.sibling(Arc::new(HoldLimit::new(3, 100)), &Budget::unlimited());
    let mut held = Vec::from([&web, &web, &admin].map(|gate| enter(gate).0));
    assert!(matches!(admin.clone().enter(REQUEST).1, Turn::Refused(Refusal::Full)));
    held.remove(0);
    assert!(matches!(admin.enter(REQUEST).1, Turn::Wait));
}

#[test]
fn only_a_workload_that_sleeps_or_wakes_passes_a_health_check_without_a_pod() {
    let gate = gate(Backend::default());
    let passes = |backend| {
        gate.update(backend);
        matches!(gate.bypass(REQUEST), Err(Refusal::Asleep))
    };
    assert!(passes(Backend::default()) && passes(backend(&[], None)));
    let later = tokio::time::Instant::now() + Duration::from_secs(121);
    assert!(!gate.lock().0.is_asleep(later), "it never started");
    assert!(passes(Backend::default()));
    gate.update(backend(&[1], None));
    assert!(!passes(backend(&[], None)), "it crashed");
    assert!(!passes(Backend { problem: Some("no Service"), ..Backend::default() }));
}

#[tokio::test]
async fn a_pod_counts_as_refusing_until_it_has_answered() {
    let gate = gate(backend(&[7], None));
    let (mut answered, mut refused) = (enter(&gate).0, enter(&gate).0);
    assert_eq!(gate.take_reach(), (None, false));
    refused.retry();
    assert_eq!(gate.take_reach(), (Some(7), false));
    answered.outcome = Some(crate::counts::Outcome::Answered);
    drop(answered);
    assert_eq!([gate.take_reach(), gate.take_reach()], [(None, true), (None, false)]);
}
