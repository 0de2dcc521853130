//! Scraping queue-proxies through their Service, where a mesh blocks pod addresses.

use std::collections::BTreeMap;

use bellows_window::sample_size;
use futures::future::join_all;
use http::header::ACCEPT;
use tokio::time::{Instant, timeout_at};

use super::{answer::PROTOBUF, body::read_stat, pod::QUEUE_PROXY_PORT};
use crate::{Failure, Services, Stat, Target};

/// The Service picks the pod for each request, so reaching enough different ones takes several tries.
const TRIES: usize = 10;

/// The stats of as many different pods as the sample needs and the Service gives, oldest first.
pub(super) async fn scrape(
    services: &Services,
    target: &Target,
    deadline: Instant,
) -> Result<Vec<Stat>, Failure> {
    let wanted = sample_size(target.pods.len());
    let (mut stats, mut failure) = (BTreeMap::<String, Stat>::new(), Failure::Timeout);
    for _ in 0..TRIES {
        let seasoned = stats.values().filter(|stat| stat.uptime >= f64::from(target.stable_window)).count();
        if seasoned >= wanted || stats.len() >= target.pods.len() || Instant::now() >= deadline {
            break;
        }
        let requests = (seasoned..wanted).map(|_| timeout_at(deadline, ask(services, &target.service)));
        for answer in join_all(requests).await {
            match answer.unwrap_or(Err(Failure::Timeout)) {
                Ok(stat) => drop(stats.insert(stat.pod_name.clone(), stat)),
                Err(cause) => failure = cause,
            }
        }
    }
    let mut stats: Vec<_> = stats.into_values().collect();
    stats.sort_by(|a, b| b.uptime.total_cmp(&a.uptime));
    stats.truncate(wanted);
    if stats.is_empty() { Err(failure) } else { Ok(stats) }
}

async fn ask(services: &Services, host: &str) -> Result<Stat, Failure> {
    let response = services.get(host, QUEUE_PROXY_PORT, "/metrics").header(ACCEPT, PROTOBUF).send().await;
    let response = response.map_err(|error| match error.is_connect() {
        true => Failure::Connect(QUEUE_PROXY_PORT, std::io::ErrorKind::HostUnreachable),
        false => Failure::Protocol,
    })?;
    read_stat(http::Response::<reqwest::Body>::from(response).into()).await
}
