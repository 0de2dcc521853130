//! How a fake pod answers a scrape.

use std::fmt::Write as _;
use std::io::Write as _;
use std::net::Ipv4Addr;
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures::{StreamExt, stream};
use http::request::Parts;
use http::{HeaderValue, StatusCode, header};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use prost::Message;

use super::STAT_PORT;
use super::pods::{Pods, State};
use crate::web::{self, Response};
use crate::wire::Stat;

pub(super) const TEXT: &str = "text/plain; version=0.0.4";
const PROTOBUF: &str = "application/protobuf";

/// 17 MiB of comments, and only then a series.
static OVERSIZED: LazyLock<Bytes> = LazyLock::new(|| {
    let line = format!("#{}\n", " ".repeat(1022));
    (line.repeat(17 << 10) + &series(1.0, None)).into()
});
static BOMB: LazyLock<Bytes> = LazyLock::new(|| gzip(&OVERSIZED));

/// An amount of traffic.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load {
    /// Requests in flight.
    pub concurrency: f64,
    /// Requests per second.
    pub rps: f64,
    /// The fraction of both that came through an activator, from 0 to 1. Only a `Stat` shows it.
    pub proxied: f64,
}

impl Load {
    /// No traffic.
    pub const IDLE: Self = Self::concurrency(0.0);

    /// This many requests in flight, none of which ever ends.
    pub const fn concurrency(concurrency: f64) -> Self {
        Self { concurrency, rps: 0.0, proxied: 0.0 }
    }

    /// The same, at this many requests per second.
    pub const fn with_rps(self, rps: f64) -> Self {
        Self { rps, ..self }
    }

    /// The same, with this fraction coming through an activator.
    pub const fn with_proxied(self, proxied: f64) -> Self {
        Self { proxied, ..self }
    }

    pub(super) fn shared_by(self, pods: usize) -> Self {
        Self { concurrency: self.concurrency / pods as f64, rps: self.rps / pods as f64, ..self }
    }
}

/// How a fake pod answers scrapes. It stays ready whatever it does.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Behavior {
    /// Reports its share of the workload's load.
    #[default]
    Normal,
    /// Reports this load. The other pods' shares do not change.
    Fixed(Load),
    /// Reports its share after this long.
    Delay(Duration),
    /// Reads the request and never answers.
    Hang,
    /// Sends the headers, and then one byte every 250 ms for ten minutes.
    Drip,
    /// Answers 200 with the right content type and bytes that parse as nothing.
    Garbage,
    /// Answers with this HTTP status.
    Status(u16),
    /// Closes its connections and refuses new ones.
    Refuse,
    /// Sends a well-formed page of over 16 MiB.
    Oversized,
    /// Sends a small gzip stream that expands to that page.
    GzipBomb,
    /// Serves this text as its page, on any port.
    Text(String),
}

impl Behavior {
    /// Reports a concurrency that is not a number.
    pub const NAN: Self = Self::Fixed(Load::concurrency(f64::NAN));
    /// Reports a negative concurrency.
    pub const NEGATIVE: Self = Self::Fixed(Load::concurrency(-5.0));
    /// Reports a concurrency of two billion.
    pub const ABSURD: Self = Self::Fixed(Load::concurrency(2e9));
}

/// The shape of a fake pod's Prometheus page, which always has `http_requests_in_flight`.
#[derive(Clone, Debug)]
pub struct Page {
    /// Where it is; other paths get 404. By default `/metrics`.
    pub path: String,
    /// Whether it has `http_requests_total`, which rises at the pod's rps. By default it does.
    pub counter: bool,
    /// About how many bytes of unrelated series come first. By default none.
    pub padding: usize,
}

impl Default for Page {
    fn default() -> Self {
        Self { path: "/metrics".into(), counter: true, padding: 0 }
    }
}

/// A workload's latest page, so that a steady load is rendered and compressed only once.
#[derive(Default)]
pub(super) struct PageCache {
    padding: String,
    series: String,
    plain: Bytes,
    compressed: Option<Bytes>,
}

impl PageCache {
    fn render(&mut self, padding: usize, series: String, compress: bool) -> Response {
        while self.padding.len() < padding {
            let index = self.padding.len();
            let _ =
                writeln!(self.padding, "padding_bytes{{route=\"/items/{index}\",method=\"GET\"}} {index}");
        }
        if self.series != series {
            self.plain = [self.padding.as_str(), &series].concat().into();
            self.series = series;
            self.compressed = None;
        }
        if compress {
            gzipped(self.compressed.get_or_insert_with(|| gzip(&self.plain)).clone())
        } else {
            web::ok(TEXT, self.plain.clone())
        }
    }
}

/// How a scrape reached a pod.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Route {
    /// At its own address, on this port.
    Direct(u16),
    /// Through the private Service, which leads to the `Stat`.
    Service,
}

impl Route {
    fn wants_stat(self) -> bool {
        matches!(self, Self::Service | Self::Direct(STAT_PORT))
    }

    fn content_type(self) -> &'static str {
        if self.wants_stat() { PROTOBUF } else { TEXT }
    }
}

/// Answers one scrape of the pod at `ip`.
pub(crate) async fn scrape(pods: &Pods, ip: Ipv4Addr, route: Route, request: Parts) -> Response {
    let accepted = request.headers.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok());
    let compress = accepted.is_some_and(|encodings| encodings.contains("gzip"));
    let behavior = admit(&mut pods.state(), ip, route, request);
    match behavior {
        Behavior::Normal | Behavior::Fixed(_) => report(&mut pods.state(), ip, route, compress),
        Behavior::Delay(delay) => {
            tokio::time::sleep(delay).await;
            report(&mut pods.state(), ip, route, compress)
        }
        Behavior::Hang => std::future::pending().await,
        Behavior::Drip => drip(route.content_type()),
        Behavior::Garbage => web::ok(route.content_type(), &b"\xff\xff\xff\x00{{garbage\xfe\n"[..]),
        Behavior::Status(code) => web::status(code.try_into().unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)),
        // Only the Service gets this far, and a proxy reports a refusal so.
        Behavior::Refuse => web::status(StatusCode::BAD_GATEWAY),
        Behavior::Oversized => web::ok(route.content_type(), OVERSIZED.clone()),
        Behavior::GzipBomb => {
            // The first use compresses for long enough to stall the other pods on this thread.
            let bomb = tokio::task::spawn_blocking(|| BOMB.clone()).await;
            gzipped(bomb.unwrap_or_default())
        }
        Behavior::Text(text) if compress => gzipped(gzip(text.as_bytes())),
        Behavior::Text(text) => web::ok(TEXT, text),
    }
}

/// Records a scrape and decides how to answer it.
fn admit(state: &mut State, ip: Ipv4Addr, route: Route, request: Parts) -> Behavior {
    let path = if route.wants_stat() { "/metrics" } else { &state.page.path };
    let behavior = match state.members.get(&ip) {
        None => Behavior::Status(503),
        Some(_) if state.mesh && route != Route::Service => Behavior::Status(503),
        Some(_) if request.uri.path() != path => Behavior::Status(404),
        Some(member) => state.steering.behavior(&member.name).clone(),
    };
    state.scrapes += 1;
    state.last_scrape = Some(request);
    behavior
}

fn report(state: &mut State, ip: Ipv4Addr, route: Route, compress: bool) -> Response {
    let Some(member) = state.members.get_mut(&ip) else {
        return web::status(StatusCode::SERVICE_UNAVAILABLE);
    };
    let load = state.steering.load(member);
    if route.wants_stat() {
        let stat = Stat {
            pod_name: member.name.clone(),
            average_concurrent_requests: load.concurrency,
            average_proxied_concurrent_requests: load.concurrency * load.proxied,
            request_count: load.rps,
            proxied_request_count: load.rps * load.proxied,
            process_uptime: member.started.elapsed().as_secs_f64(),
            timestamp: 0,
        };
        web::ok(PROTOBUF, stat.encode_to_vec())
    } else {
        let requests = state.page.counter.then(|| member.count_requests(load.rps));
        state.page_cache.render(state.page.padding, series(load.concurrency, requests), compress)
    }
}

pub(super) fn series(in_flight: f64, requests: Option<f64>) -> String {
    let mut text = format!("# TYPE http_requests_in_flight gauge\nhttp_requests_in_flight {in_flight}\n");
    if let Some(requests) = requests {
        let _ = write!(text, "# TYPE http_requests_total counter\nhttp_requests_total {requests}\n");
    }
    text
}

fn drip(content_type: &'static str) -> Response {
    let bytes = stream::iter(0..2400).then(|_| async {
        tokio::time::sleep(Duration::from_millis(250)).await;
        Ok(Frame::data(Bytes::from_static(b"#")))
    });
    web::ok(content_type, "").map(|_| StreamBody::new(bytes).boxed_unsync())
}

fn gzip(bytes: &[u8]) -> Bytes {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("writing to memory cannot fail").into()
}

fn gzipped(body: Bytes) -> Response {
    let mut response = web::ok(TEXT, body);
    response.headers_mut().insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    response
}
