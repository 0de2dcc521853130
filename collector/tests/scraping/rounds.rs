//! Which pods a round asks, and what it makes of their answers.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use bellows_collector::{Clock, Failure, Report, Series};
use bellows_window::Algorithm;

use crate::harness::{Answer, Pod, Scraper, page, signal, target};

#[test]
fn a_slow_pod_counts_exactly_once_in_each_second() {
    let pods = [Pod::answering(|| {
        thread::sleep(Duration::from_millis(1500));
        page("load 7\n")
    })];
    let mut scraper = Scraper::start(&pods, signal("load"));
    let mut seconds = BTreeSet::new();
    let last = scraper.until(|report| {
        assert!(report.answers.is_empty() || seconds.insert(report.second));
        seconds.range(report.second - 2..=report.second).count() == 3
    });
    assert!(seconds.iter().all(|&second| scraper.series.concurrency()[0].at(second) == Some(7.0)));
    assert_eq!(scraper.series.concurrency()[0].average(last.second, Algorithm::Linear).unwrap().value, 7.0);
}

/// Checks that four good pods stand for two that give `answer`.
fn two_of_six_fail(answer: fn() -> Answer, failure: Failure) {
    let pods =
        [0, 1, 2, 3, 4, 5].map(|index| if index < 2 { Pod::answering(answer) } else { Pod::with_load(5) });
    let mut scraper = Scraper::start(&pods, signal("load"));
    let failures = ["0", "1"].map(|name| (name.into(), failure.clone()));
    scraper.until(|report| report.failures == failures && report.answers.len() == 4);
    scraper.loads::<1>();
    let mut answered = scraper.seen.iter().filter(|report| !report.answers.is_empty());
    assert!(answered.all(|report| scraper.recorded(report) == Some(30.0)), "{:?}", scraper.seen);
}

#[test]
fn the_others_stand_for_pods_that_hang() {
    two_of_six_fail(|| Answer::Hang, Failure::Timeout);
}

#[test]
fn the_others_stand_for_pods_that_send_garbage() {
    two_of_six_fail(|| Answer::KeepAlive(b"\x00\xffgarbage\r\n\r\n".to_vec()), Failure::Protocol);
}

#[test]
fn the_others_stand_for_pods_that_report_nan() {
    two_of_six_fail(|| page("load NaN\n"), Failure::BadValue("load".into()));
}

#[test]
fn a_second_without_answers_is_unknown_and_the_pod_may_recover() {
    let healthy = Arc::new(AtomicBool::new(false));
    let is_healthy = healthy.clone();
    let pods = [Pod::answering(move || page(if is_healthy.load(SeqCst) { "load 4" } else { "load -4" }))];
    let mut scraper = Scraper::start(&pods, signal("load"));
    let failed = scraper.until(|report| !report.failures.is_empty());
    healthy.store(true, SeqCst);
    let good = scraper.until(|report| report.failures.is_empty());
    let average = scraper.series.concurrency()[0].average(good.second, Algorithm::Linear).unwrap();
    assert_eq!((scraper.recorded(&failed), average.value), (None, 4.0));
    assert!(average.unknown > 0);
}

#[test]
fn twelve_of_forty_pods_stand_for_all_and_each_has_its_turn() {
    let pods = [2; 40].map(Pod::with_load);
    let mut scraper = Scraper::start(&pods, signal("load"));
    let mut asked = BTreeSet::new();
    scraper.until(|report| {
        asked.extend(report.answers.iter().map(|(pod, _)| pod.clone()));
        asked.len() == 40
    });
    assert_eq!((scraper.seen[0].answers.len(), scraper.recorded(&scraper.seen[0])), (12, Some(80.0)));
    assert!(pods.iter().all(|pod| pod.requests() < scraper.seen.len()));
}

#[test]
fn young_pods_are_left_out_of_a_sample() {
    let pods: Vec<_> = (0..10).map(|index| Pod::with_load(if index < 3 { 0 } else { 5 })).collect();
    let mut scraper = Scraper::start(&[], signal("load"));
    let mut target = target(&pods, signal("load"));
    target.pods[..3].iter_mut().for_each(|pod| pod.started = u32::MAX);
    scraper.collector.scrape(0, target, scraper.series.clone());
    assert_eq!(scraper.loads(), [Some(50.0); 2]);
}

#[test]
fn a_rate_is_read_from_a_large_set_whose_sample_moves() {
    let start = Instant::now();
    let counter = move || page(&format!("done {}\n", 1e6 + start.elapsed().as_secs_f64() * 10.0));
    let pods = [counter; 40].map(Pod::answering);
    let mut scraper = Scraper::start(&pods, signal("rate(done)"));
    let first = scraper.until(|_| true);
    assert_eq!((scraper.recorded(&first), first.failures.len()), (None, 0));
    // The pods read their clocks when they get to run, so a busy machine skews single rounds.
    let is_right = |report: &Report| report.answers.len() >= 11 && (report.total[0] - 400.0).abs() < 40.0;
    for _ in 0..3 {
        let report = scraper.until(is_right);
        assert!((scraper.recorded(&report).unwrap() - report.total[0]).abs() < 1e-3);
    }
}

#[test]
fn a_target_that_is_stopped_or_has_no_pods_leaves_its_seconds_silent() {
    let (pods, witness) = ([Pod::with_load(1)], [Pod::with_load(1)]);
    let mut scraper = Scraper::start(&witness, signal("load"));
    let series = Arc::new(Series::new(120, 6));
    scraper.collector.scrape(1, target(&[], signal("load")), series.clone());
    scraper.collector.scrape(2, target(&pods, signal("load")), scraper.series.clone());
    scraper.until(|report| report.id == 2);
    scraper.collector.stop(2);
    let stopped = Clock::start().second();
    let last = scraper.until(|report| report.second >= stopped + 3);
    assert!(scraper.seen.iter().all(|report| report.id == 0 || report.second <= stopped + 1));
    assert_eq!(series.concurrency()[0].average(last.second, Algorithm::Linear), None);
}
