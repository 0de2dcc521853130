//! Reads one pod's page for a whole set of signals, each time that it is asked to.

use std::{net::SocketAddr, rc::Rc, time::Instant};

use tokio::{sync::Mutex, time::timeout};

use super::{body::read_page, connection::Pool, request::Request, shared::Shared};
use crate::{
    Failure,
    listed::{PageAnswer, PageRead},
    page::{SetMeter, Sieve},
    services::TIMEOUT,
};

/// What outlasts a read.
#[derive(Default)]
pub(super) struct PageReader {
    pool: Pool,
    meter: Mutex<SetMeter>,
}

impl PageReader {
    pub(super) async fn read(
        &self,
        PageRead { endpoint, signals, .. }: &PageRead,
        shared: &Rc<Shared>,
    ) -> PageAnswer {
        let page = endpoint.page.clone().unwrap_or_else(|| Err("no port is known".into()));
        let page = page.map_err(Failure::NoPort)?;
        let (address, asked) = (SocketAddr::new(endpoint.ip, page.port), Instant::now());
        let request = Request::new(address, &page.path, None).for_page(signals.accept_header(), true);
        let mut sieve = Sieve::for_set(signals.lines());
        let sift = async |answer| read_page(answer, &mut sieve, &shared.listed_turns).await;
        let fetched = timeout(TIMEOUT, self.pool.fetch(address, &shared.budget, &request, sift)).await;
        fetched.unwrap_or(Err(Failure::Timeout)).inspect_err(|failure| (shared.on_failure)(failure))?;
        let lines = sieve.of_set.ok_or(Failure::Protocol)?;
        Ok(self
            .meter
            .lock()
            .await
            .read(signals, &lines, asked, async || shared.listed_turns.next().await)
            .await)
    }
}
