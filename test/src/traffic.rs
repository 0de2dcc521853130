//! Real HTTP load for the sample app.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use tokio::sync::watch;
use tokio::time::sleep;

use crate::node::{PAGE_PORT, Pods};
use crate::runtime::{Task, lock};
use crate::web::http_client;

const MAX_CONCURRENCY: usize = 1000;
const PAUSE: Duration = Duration::from_millis(50);

/// Keeps a number of requests in flight, each sent to the least busy ready pod, until dropped.
pub struct Traffic {
    shared: Arc<Shared>,
    concurrency: watch::Sender<usize>,
    workers: Mutex<Vec<Task>>,
}

/// The counters guard no other data, so relaxed ordering is enough.
struct Shared {
    pods: Pods,
    client: reqwest::Client,
    request_time: Duration,
    in_flight: Mutex<HashMap<Ipv4Addr, usize>>,
    completed: AtomicU64,
    failed: AtomicU64,
}

impl Traffic {
    /// Prepares requests that each take `request_time`. None is sent until the concurrency is set.
    pub fn new(pods: Pods, request_time: Duration) -> Result<Self> {
        let shared = Shared {
            pods,
            client: http_client()?,
            request_time,
            in_flight: Mutex::default(),
            completed: AtomicU64::new(0),
            failed: AtomicU64::new(0),
        };
        Ok(Self { shared: Arc::new(shared), concurrency: watch::Sender::new(0), workers: Mutex::default() })
    }

    /// Sets how many requests to keep in flight, up to 1,000. Surplus ones run to their end.
    pub fn set_concurrency(&self, concurrency: usize) {
        let concurrency = concurrency.min(MAX_CONCURRENCY);
        self.concurrency.send_replace(concurrency);
        let mut workers = lock(&self.workers);
        for index in workers.len()..concurrency {
            let (shared, mut wanted) = (self.shared.clone(), self.concurrency.subscribe());
            workers.push(Task::spawn(async move {
                while wanted.wait_for(|&wanted| index < wanted).await.is_ok() {
                    shared.request().await;
                }
            }));
        }
    }

    /// How many requests are in flight now.
    pub fn in_flight(&self) -> usize {
        lock(&self.shared.in_flight).values().sum()
    }

    /// How many requests have succeeded.
    pub fn completed(&self) -> u64 {
        self.shared.completed.load(Relaxed)
    }

    /// How many requests a pod has failed while it was ready.
    pub fn failed(&self) -> u64 {
        self.shared.failed.load(Relaxed)
    }
}

impl Shared {
    async fn request(&self) {
        let Some(ip) = self.take_least_busy() else { return sleep(PAUSE).await };
        let url = format!("http://{ip}:{PAGE_PORT}/sleep?ms={}", self.request_time.as_millis());
        let request = self.client.get(url).timeout(self.request_time + Duration::from_secs(10));
        let outcome = async { request.send().await?.error_for_status()?.bytes().await }.await;
        lock(&self.in_flight).entry(ip).and_modify(|count| *count -= 1);
        if outcome.is_ok() {
            self.completed.fetch_add(1, Relaxed);
        } else if self.pods.ready().iter().any(|pod| pod.ip == ip) {
            self.failed.fetch_add(1, Relaxed);
            sleep(PAUSE).await;
        }
    }

    fn take_least_busy(&self) -> Option<Ipv4Addr> {
        let ready = self.pods.ready();
        let mut in_flight = lock(&self.in_flight);
        in_flight.retain(|_, count| *count > 0);
        let ip = ready.iter().map(|pod| pod.ip).min_by_key(|ip| in_flight.get(ip).copied())?;
        *in_flight.entry(ip).or_default() += 1;
        Some(ip)
    }
}
