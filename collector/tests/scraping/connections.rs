//! How connections are kept, replaced and rationed.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use bellows_collector::Report;

use crate::harness::{Answer, Pod, Scraper, page, response, signal, target};

#[test]
fn one_connection_serves_every_scrape_even_as_pods_are_added() {
    let pods = [Pod::with_load(3), Pod::with_load(3)];
    let mut scraper = Scraper::start(&pods[..1], signal("load"));
    assert_eq!(scraper.loads(), [Some(3.0); 2]);
    scraper.collector.scrape(0, target(&pods, signal("load")), scraper.series.clone());
    let report = scraper.until(|report| report.answers.len() == 2);
    assert_eq!(scraper.recorded(&report), Some(6.0));
    // A round that a busy machine drags into the next one's time makes that open its own connection.
    let dragged = |pair: &&[Report]| pair[0].duration > Duration::from_millis(50);
    assert!(pods[0].connections() <= 1 + scraper.seen.windows(2).filter(dragged).count());
}

#[test]
fn the_connection_is_also_kept_after_a_chunked_or_a_large_page() {
    let chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n7\r\nload 3\n\r\n0\r\n\r\n".to_vec();
    for bytes in [chunked, response("", format!("#{:60000}\nload 3\n", ""))] {
        let pods = [Pod::answering(move || Answer::KeepAlive(bytes.clone()))];
        let mut scraper = Scraper::start(&pods, signal("load"));
        assert_eq!(scraper.loads(), [Some(3.0); 3]);
        let dragged = scraper.seen.iter().filter(|report| report.duration > Duration::from_millis(500));
        assert!(pods[0].connections() <= 1 + dragged.count());
    }
}

#[test]
fn only_a_page_that_may_be_large_is_asked_for_in_gzip() {
    for (padding, expected) in [(0, [Some(1.0), Some(0.0)]), (5000, [Some(1.0); 2])] {
        let wants_gzip = |head: &str| u8::from(head.contains("accept-encoding: gzip"));
        let pods =
            [Pod::reading(move |head| page(&format!("#{:padding$}\nload {}\n", "", wants_gzip(head))))];
        assert_eq!(Scraper::start(&pods, signal("load")).loads(), expected);
    }
}

/// Checks that no scrape fails of a pod that closes each connection after these bytes.
fn survives_closing_after(bytes: Vec<u8>) {
    let pods = [Pod::answering(move || Answer::Close(bytes.clone()))];
    let mut scraper = Scraper::start(&pods, signal("load"));
    assert_eq!(scraper.loads(), [Some(3.0); 3]);
    assert!(scraper.seen.iter().all(|report| report.failures.is_empty()), "{:?}", scraper.seen);
    assert!(pods[0].connections() >= 3);
}

#[test]
fn an_idle_connection_that_the_pod_closed_is_replaced() {
    survives_closing_after(response("", "load 3\n"));
}

#[test]
fn what_a_pod_writes_to_an_idle_connection_is_no_answer() {
    let timeout = b"HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n";
    let pods = [Pod::answering(|| Answer::Twice(response("", "load 3\n"), timeout.to_vec()))];
    let mut scraper = Scraper::start(&pods, signal("load"));
    assert_eq!(scraper.loads(), [Some(3.0); 3]);
    assert!(scraper.seen.iter().all(|report| report.failures.is_empty()), "{:?}", scraper.seen);
}

#[test]
fn a_pod_may_answer_with_connection_close() {
    survives_closing_after(response("Connection: close\r\n", "load 3\n"));
}

#[test]
fn a_pod_may_end_its_page_by_closing() {
    survives_closing_after(b"HTTP/1.0 200 OK\r\n\r\nload 3\n".to_vec());
}

#[test]
fn a_tiny_budget_is_kept_and_still_reaches_every_pod() {
    for budget in [1, 2] {
        let (busy, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
        let pods = [(); 4].map(|()| {
            let (busy, most) = (busy.clone(), most.clone());
            Pod::answering(move || {
                most.fetch_max(busy.fetch_add(1, SeqCst) + 1, SeqCst);
                thread::sleep(Duration::from_millis(20));
                busy.fetch_sub(1, SeqCst);
                page("load 3\n")
            })
        });
        let mut scraper = Scraper::with_budget(&pods, signal("load"), budget);
        for _ in 0..2 {
            let report = scraper.until(|report| report.answers.len() == 4);
            assert_eq!(scraper.recorded(&report), Some(12.0));
        }
        assert!(most.load(SeqCst) <= budget);
    }
}
