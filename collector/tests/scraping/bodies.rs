//! What a pod's answer may look like, and how large it may be.

use std::io::Write;

use bellows_collector::{Failure, Source, Stat};
use flate2::{Compression, write::GzEncoder};
use prost::Message;

use crate::harness::{Answer, Pod, Scraper, response, signal};

const GZIP: &str = "Content-Encoding: gzip\r\n";
const TOO_LARGE: Failure = Failure::TooLarge("the page is larger than 16 MiB");

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).expect("room in memory")
}

/// About a mebibyte of comments.
fn padding() -> String {
    format!("#{:1022}\n", "").repeat(1024)
}

/// The load that a pod with this answer is found to have, or why it has none. Timeouts are passed
/// over, as they only show that the machine is busy.
fn outcome(source: Source, bytes: Vec<u8>) -> Result<f64, Failure> {
    let pods = [Pod::answering(move || Answer::Close(bytes.clone()))];
    let mut scraper = Scraper::start(&pods, source);
    let report = scraper.until(|report| {
        !report.answers.is_empty() || report.failures.iter().any(|(_, failure)| *failure != Failure::Timeout)
    });
    scraper.recorded(&report).ok_or_else(|| report.failures[0].1.clone())
}

#[test]
fn a_gzipped_page_is_read() {
    let page = format!("load{{a=\"1\"}} 1\n{}load{{a=\"2\"}} 2", padding());
    assert_eq!(outcome(signal("load"), response(GZIP, gzip(&page))), Ok(3.0));
}

#[test]
fn a_chunked_page_is_read() {
    let bytes =
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nlo\r\n4\r\nad 1\r\n1\r\n2\r\n0\r\n\r\n";
    assert_eq!(outcome(signal("load"), bytes.to_vec()), Ok(12.0));
}

/// Checks that a pod with this answer fails while its neighbour counts. On a busy machine the time
/// limit may come before the size limit, which has a test without a clock beside its code.
fn is_cut_off(bytes: Vec<u8>) {
    let pods = [Pod::answering(move || Answer::Close(bytes.clone())), Pod::with_load(5)];
    let mut scraper = Scraper::start(&pods, signal("load"));
    let report = scraper.until(|report| !report.answers.is_empty() && !report.failures.is_empty());
    assert!([TOO_LARGE, Failure::Timeout].contains(&report.failures[0].1), "{report:?}");
    assert_eq!((&*report.failures[0].0, scraper.recorded(&report)), ("0", Some(10.0)));
}

#[test]
fn a_gzip_bomb_fails_only_its_pod() {
    is_cut_off(response(GZIP, [gzip("load 1\n"), gzip(&padding()).repeat(200)].concat()));
}

#[test]
fn an_oversized_page_fails_only_its_pod() {
    is_cut_off(response("", padding().repeat(16) + "load 1\n"));
}

#[test]
fn a_page_that_breaks_off_gives_no_load() {
    let (plain, zipped) = (response("", "load 1234\n"), gzip("load 1234\n"));
    assert_eq!(outcome(signal("load"), plain[..plain.len() - 3].to_vec()), Err(Failure::Protocol));
    let zipped = response(GZIP, &zipped[..zipped.len() - 9]);
    assert_eq!(outcome(signal("load"), zipped), Err(Failure::Undecodable("gzip")));
}

#[test]
fn a_redirect_is_a_failure() {
    let bytes = b"HTTP/1.1 302 Found\r\nLocation: /other\r\nContent-Length: 6\r\n\r\nload 1";
    assert_eq!(outcome(signal("load"), bytes.to_vec()), Err(Failure::Status(302)));
}

#[test]
fn a_huge_request_counter_does_not_hide_the_gauge() {
    let counter = |path| format!("http_requests_total{{path=\"/{path:0200}\"}} 1\n");
    let page = (0..6000).map(counter).collect::<String>() + "http_requests_in_flight 3\n";
    for source in [Source::Concurrency, signal("http_requests_in_flight")] {
        assert_eq!(outcome(source, response("", &page)), Ok(3.0));
    }
}

#[test]
fn a_stat_counts_without_the_requests_that_activators_report() {
    let stat = |concurrency| {
        let stat = Stat { concurrency, proxied_concurrency: 2.0, ..Stat::default() };
        response("Content-Type: application/protobuf\r\n", stat.encode_to_vec())
    };
    assert_eq!(outcome(Source::Concurrency, stat(7.0)), Ok(5.0));
    assert!(matches!(outcome(Source::Concurrency, stat(2e9)), Err(Failure::BadValue(_))));
}
