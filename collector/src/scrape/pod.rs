//! Scraping one pod.

use std::{
    cell::{Cell, RefCell},
    net::SocketAddr,
    sync::Arc,
    time::Instant,
};

use http::{HeaderValue, uri::PathAndQuery};

use super::{
    answer::{Answer, SMALL_ANSWER_BYTES},
    body::{read_page, read_stat},
    connection::{Budget, Pool},
    request::Request,
    turns::Turns,
};
use crate::{
    Endpoint, Failure, Source,
    page::{Meter, Query},
    series::Reading,
};

pub(super) const QUEUE_PROXY_PORT: u16 = 9090;

/// A pod, and what outlasts a round: its connections, its counters and how it last answered.
pub(super) struct Pod {
    pub(super) endpoint: Endpoint,
    /// Why its latest scrape failed, if it did.
    pub(super) failure: RefCell<Option<Failure>>,
    pub(super) scrapes_in_flight: Cell<u32>,
    stat: Port,
    page: Option<Box<Page>>,
}

struct Port {
    address: SocketAddr,
    request: Request,
    pool: Pool,
}

struct Page {
    port: Port,
    meter: RefCell<Meter>,
    /// Whether the last scrape found it too small to be worth compressing.
    is_small: Cell<bool>,
}

impl Pod {
    /// See [`Request::new`] for `mesh_host`.
    pub(super) fn new(endpoint: Endpoint, mesh_host: Option<&HeaderValue>) -> Self {
        let port = |port, path: &PathAndQuery| {
            let address = SocketAddr::new(endpoint.ip, port);
            Port { address, request: Request::new(address, path, mesh_host), pool: Pool::default() }
        };
        let page = endpoint.page.as_ref().and_then(|page| page.as_ref().ok()).map(|page| Page {
            port: port(page.port, &page.path),
            meter: RefCell::default(),
            is_small: Cell::new(false),
        });
        Self {
            stat: port(QUEUE_PROXY_PORT, &PathAndQuery::from_static("/metrics")),
            page: page.map(Box::new),
            failure: RefCell::default(),
            scrapes_in_flight: Cell::default(),
            endpoint,
        }
    }

    pub(super) fn is_failing(&self) -> bool {
        self.failure.borrow().is_some()
    }

    /// Its name and why its latest scrape failed, if it did.
    pub(super) fn latest_failure(&self) -> Option<(Arc<str>, Failure)> {
        self.failure.borrow().as_ref().map(|failure| (self.endpoint.name.clone(), failure.clone()))
    }

    /// The pod's load, or `None` if a rate needs one more scrape.
    pub(super) async fn scrape(
        &self,
        source: &Source,
        budget: &Budget,
        turns: &Turns,
    ) -> Result<Option<Reading>, Failure> {
        let Some(query) = source.query() else {
            return self.stat(budget).await.map(Some);
        };
        // Boxed, so that the common case above has a small future.
        let page = Box::pin(self.page(query, budget, turns));
        if !matches!(source, Source::QueueProxyAndSignal(_)) {
            return page.await;
        }
        let (page, stat) = Box::pin(futures::future::try_join(page, self.stat(budget))).await?;
        Ok(page.map(|page| Reading { load: page.load, ..stat }))
    }

    async fn stat(&self, budget: &Budget) -> Result<Reading, Failure> {
        let Port { address, request, pool } = &self.stat;
        let stat = pool.fetch(*address, budget, &request.for_stat(), read_stat).await?;
        Ok(Reading::from(&stat))
    }

    async fn page(
        &self,
        query: Query<'_>,
        budget: &Budget,
        turns: &Turns,
    ) -> Result<Option<Reading>, Failure> {
        let Some(Page { port, meter, is_small }) = self.page.as_deref() else {
            let why = self.endpoint.page.clone().and_then(Result::err);
            return Err(Failure::NoPort(why.unwrap_or_else(|| "no port is known".into())));
        };
        let takes_stat = matches!(query, Query::Concurrency | Query::Rps);
        let (request, asked) =
            (port.request.for_page(query.accept_header(), !is_small.take()), Instant::now());
        let read = async |answer: Answer| {
            if takes_stat && answer.is_stat {
                return Ok(Ok(Some(Reading::from(&read_stat(answer).await?))));
            }
            let mut sieve = meter.borrow().sieve(query);
            read_page(answer, &mut sieve, turns).await?;
            is_small.set(sieve.read() < SMALL_ANSWER_BYTES);
            let mut selection = sieve.select();
            while selection.advance() {
                turns.next().await;
            }
            // The inner result keeps the connection, which a page without the signal has not harmed.
            Ok(meter.borrow_mut().read(query, &selection, asked))
        };
        port.pool.fetch(port.address, budget, &request, read).await?
    }
}
