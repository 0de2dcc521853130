//! The sample app: `/sleep?ms=200` takes that long, and `/metrics` tells the truth about it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use http::{StatusCode, Uri};

use super::fake::{TEXT, series};
use super::pods::Pods;
use crate::web::{self, Response};

/// One pod's counters. They guard no other data, so relaxed ordering is enough.
#[derive(Default)]
pub(super) struct App {
    in_flight: AtomicU64,
    total: AtomicU64,
}

impl App {
    pub(super) async fn handle(&self, pods: &Pods, uri: &Uri) -> Response {
        match uri.path() {
            "/metrics" => {
                pods.state().scrapes += 1;
                let (in_flight, total) = (self.in_flight.load(Relaxed), self.total.load(Relaxed));
                web::ok(TEXT, series(in_flight as f64, Some(total as f64)))
            }
            "/" | "/sleep" => {
                let given =
                    uri.query().unwrap_or_default().split('&').find_map(|pair| pair.strip_prefix("ms="));
                let Ok(milliseconds) = given.unwrap_or("0").parse::<u32>() else {
                    return web::status(StatusCode::BAD_REQUEST);
                };
                self.in_flight.fetch_add(1, Relaxed);
                let _request = InFlight(self);
                tokio::time::sleep(Duration::from_millis(milliseconds.into())).await;
                web::ok("text/plain", format!("Slept for {milliseconds} ms.\n"))
            }
            _ => web::status(StatusCode::NOT_FOUND),
        }
    }
}

/// Ends a request, also one whose client hangs up.
struct InFlight<'a>(&'a App);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.in_flight.fetch_sub(1, Relaxed);
        self.0.total.fetch_add(1, Relaxed);
    }
}
