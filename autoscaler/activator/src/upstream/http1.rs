//! The HTTP/1.1 connections to one pod or peer.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use http::Response;
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use super::{
    attempt::{Failure, Outgoing},
    dial::dial_for_bulk,
};
use crate::{
    budget::{Budget, Charge},
    frames::Frames,
    upload::Reader,
    workers,
};

/// A connection whose response waits for a slow reader, with what the kernel has queued on both sides.
/// A request pays this from the start, since one that has been sent can no longer be refused.
pub(super) const REQUEST_BYTES: usize = 48 << 10;
/// An idle connection with its task and buffers.
const IDLE_BYTES: usize = 20 << 10;
/// Servers close idle connections after as little as 2 s, and a POST that crosses such a close is lost.
/// So no connection is used again after this long.
const IDLE_FOR: Duration = Duration::from_secs(1);
/// A response can end on one worker a moment before its connection, on another, is ready for the next request.
const READY_WITHIN: Duration = Duration::from_millis(20);

pub(crate) struct Sender {
    requests: SendRequest<Reader>,
    /// The index of the worker that runs the connection's task.
    worker: usize,
}

/// The idle connections of one worker, with the most recently used one last.
type Kept = Vec<(Instant, Sender)>;

pub(super) struct Pool(Mutex<Idle>);

struct Idle {
    by_worker: Vec<Kept>,
    charge: Charge,
}

impl Pool {
    pub(super) fn new(budget: &Arc<Budget>) -> Self {
        Self(Mutex::new(Idle { by_worker: Vec::new(), charge: budget.charge(0) }))
    }

    /// A kept connection that turns out to have closed is no fault of the pod, so only a new one that
    /// fails gives the request back.
    pub(super) async fn send(
        &self,
        address: SocketAddr,
        outgoing: &mut Outgoing,
    ) -> Result<(Response<Frames>, Sender), Failure> {
        loop {
            let kept =
                if outgoing.was_resent { None } else { self.reuse(workers::current(), Instant::now()).await };
            let is_new = kept.is_none();
            let sender = if is_new { Box::pin(self.connect(address)).await } else { kept };
            let mut sender = sender.ok_or(Failure::Unsent)?;
            let sending = {
                let ((head, body), interim) = (outgoing.attempt(false), outgoing.interim.clone());
                let mut request = head.map(|()| body);
                hyper::ext::on_informational(&mut request, move |it| {
                    interim.pass_on(it.status(), it.headers())
                });
                sender.requests.try_send_request(request)
            };
            let (is_unsent, error) = match sending.await {
                Ok(response) => return Ok((response.map(Frames::Http1), sender)),
                Err(mut error) => (error.take_message().is_some(), error.into_error()),
            };
            if is_unsent {
                outgoing.rewind(error)?;
            } else if is_new || error.is_parse() {
                return Err(Failure::Broken(error.into()));
            } else {
                outgoing.resend(error)?;
            }
            if is_new {
                return Err(Failure::Unsent);
            }
        }
    }

    async fn connect(&self, address: SocketAddr) -> Option<Sender> {
        let budget = self.0.lock().charge.budget.clone();
        let stream = TokioIo::new(dial_for_bulk(address, &budget).await?);
        let (requests, connection) = Builder::new().handshake(stream).await.ok()?;
        tokio::spawn(connection.with_upgrades());
        Some(Sender { requests, worker: workers::current() })
    }

    fn change<T>(&self, change: impl FnOnce(&mut Vec<Kept>) -> T) -> T {
        let Idle { by_worker, charge } = &mut *self.0.lock();
        let result = change(by_worker);
        charge.set(by_worker.iter().map(Vec::len).sum::<usize>() * IDLE_BYTES);
        result
    }

    async fn reuse(&self, worker: usize, now: Instant) -> Option<Sender> {
        let mut sender = self.take(worker, now)?;
        if !sender.requests.is_ready() {
            Box::pin(timeout(READY_WITHIN, sender.requests.ready())).await.ok()?.ok()?;
        }
        Some(sender)
    }

    /// The worker's own connections come first, since another's costs two wake-ups. But that one comes before
    /// a new one, which a pod that serves one connection at a time would not answer.
    fn take(&self, worker: usize, now: Instant) -> Option<Sender> {
        loop {
            let (since, sender) = self.change(|by_worker| {
                // An own one that is not ready is still sending a request whose response has ended, or has closed.
                let is_finishing = |it: &Sender| it.worker != worker && !it.requests.is_closed();
                take_latest(by_worker, worker, |it| it.requests.is_ready())
                    .or_else(|| take_latest(by_worker, worker, is_finishing))
            })?;
            if now < since + IDLE_FOR {
                return Some(sender);
            }
        }
    }

    pub(super) fn keep(&self, sender: Sender, now: Instant) {
        if !sender.requests.is_closed() {
            self.change(|by_worker| {
                by_worker.resize_with(by_worker.len().max(sender.worker + 1), Vec::new);
                by_worker[sender.worker].push((now, sender));
            });
        }
    }

    pub(super) fn close_idle(&self, now: Instant) {
        let close = |kept: &mut Kept| kept.retain(|(since, _)| now < *since + IDLE_FOR);
        self.change(|by_worker| by_worker.iter_mut().for_each(close));
    }
}

/// The most recently used connection that `is_fit`, from `worker` if it has one, and else from the next that does.
fn take_latest(
    by_worker: &mut [Kept],
    worker: usize,
    is_fit: impl Fn(&Sender) -> bool,
) -> Option<(Instant, Sender)> {
    let (earlier, from_own) = by_worker.split_at_mut(worker.min(by_worker.len()));
    from_own.iter_mut().chain(earlier).find_map(|kept| {
        let at = kept.iter().rposition(|(_, sender)| is_fit(sender))?;
        Some(kept.remove(at))
    })
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};

    use super::*;

    /// Gives the pod's end of the connection.
    async fn keep_one(pool: &Pool, worker: usize, now: Instant) -> DuplexStream {
        let (near, far) = duplex(64);
        let (mut requests, connection) = Builder::new().handshake(TokioIo::new(near)).await.unwrap();
        tokio::spawn(connection);
        requests.ready().await.unwrap();
        pool.keep(Sender { requests, worker }, now);
        far
    }

    #[tokio::test]
    async fn a_worker_takes_its_own_connections_before_those_of_others() {
        let (budget, now) = (Budget::unlimited(), Instant::now());
        let (pool, mut ends) = (Pool::new(&budget), Vec::new());
        for worker in [1, 1, 0, 2] {
            ends.push(keep_one(&pool, worker, now).await);
        }
        assert_eq!(budget.used(), 4 * IDLE_BYTES);
        let taken = [1, 1, 1, 3, 0].map(|worker| pool.take(worker, now).map(|it| it.worker));
        assert_eq!((taken, budget.used()), ([Some(1), Some(1), Some(2), Some(0), None], 0));
    }

    #[tokio::test]
    async fn a_worker_whose_connections_are_too_old_takes_that_of_another() {
        let (pool, then) = (Pool::new(&Budget::unlimited()), Instant::now());
        let _old = [keep_one(&pool, 0, then).await, keep_one(&pool, 0, then).await];
        let now = then + IDLE_FOR;
        let _fresh = keep_one(&pool, 1, now).await;
        assert_eq!([0, 0].map(|worker| pool.take(worker, now).map(|it| it.worker)), [Some(1), None]);
    }

    #[tokio::test]
    async fn a_connection_that_is_not_ready_yet_is_taken_last_and_only_by_another_worker() {
        let (pool, now) = (Pool::new(&Budget::unlimited()), Instant::now());
        let _ready = keep_one(&pool, 2, now).await;
        let (near, _far) = duplex(64);
        let (mut requests, _never_polled) = Builder::new().handshake(TokioIo::new(near)).await.unwrap();
        let _response = requests.send_request(http::Request::default());
        pool.keep(Sender { requests, worker: 1 }, now);
        assert_eq!(
            [0, 1, 0].map(|worker| pool.take(worker, now).map(|it| it.worker)),
            [Some(2), None, Some(1)]
        );
    }

    #[tokio::test]
    async fn a_connection_of_another_worker_is_waited_for_if_it_is_about_to_be_ready() {
        for (answer, is_reused) in [("HTTP/1.1 204 No Content\r\n\r\n", true), ("", false)] {
            let (pool, now) = (Pool::new(&Budget::unlimited()), Instant::now());
            let mut far = keep_one(&pool, 1, now).await;
            let mut sender = pool.take(1, now).unwrap();
            let _response = sender.requests.send_request(http::Request::default());
            far.read_u8().await.unwrap();
            far.write_all(answer.as_bytes()).await.unwrap();
            assert!(!sender.requests.is_ready());
            pool.keep(sender, now);
            assert_eq!(pool.reuse(0, now).await.map(|it| it.requests.is_ready()), is_reused.then_some(true));
        }
    }
}
