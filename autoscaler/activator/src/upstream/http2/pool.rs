//! Which HTTP/2 connection to a pod or peer a request takes, and when one is opened or closed.

use std::{collections::BTreeMap, future::poll_fn, net::SocketAddr, sync::Arc, time::Duration};

use h2::Reason;
use http::Response;
use tokio::{sync::Mutex, task::AbortHandle, time::Instant};

use super::connection::{Connection, Lease, Pooled, Unopened};
use crate::{
    budget::Budget,
    frames::{Error, Frames},
    upstream::attempt::{Failure, Outgoing},
    workers,
};

/// A pod that refuses a request this often is treated as one that takes no connection.
const MAX_REFUSALS: u32 = 3;
/// A worker tries for a connection of its own at most this often. That is longer than an attempt can take.
const OWN_EVERY: Duration = Duration::from_secs(15);
/// Any connection but the first is closed once it has had no request for this long.
const IDLE_FOR: Duration = Duration::from_secs(15);

pub(crate) struct Pool {
    budget: Arc<Budget>,
    /// Held while a connection is opened, so that a burst opens no more than it needs.
    state: Arc<Mutex<State>>,
    /// When a connection last broke. Older ones have probably ended too, and each would lose a request to show it.
    broke_at: parking_lot::Mutex<Option<Instant>>,
}

#[derive(Default)]
struct State {
    connections: Vec<Pooled>,
    failed_at: Option<Instant>,
    /// Each worker's attempt to open a connection of its own, until it may make another.
    attempts: BTreeMap<usize, (Instant, AbortHandle)>,
}

impl Pool {
    pub(crate) fn new(budget: &Arc<Budget>) -> Self {
        Self { budget: budget.clone(), state: Arc::default(), broke_at: Default::default() }
    }

    /// A pod that `serves_http1` and cuts connections is healthy, and must not be paused for that.
    pub(crate) async fn send(
        &self,
        address: SocketAddr,
        serves_http1: bool,
        outgoing: &mut Outgoing,
    ) -> Result<(Response<Frames>, Lease), Failure> {
        let mut refusals = 0;
        while refusals < MAX_REFUSALS {
            let (connection, is_new) = self.take_stream(address).await.map_err(|why| match why {
                Unopened::Unreachable => Failure::Unsent,
                Unopened::Cut if serves_http1 => Failure::Broken(Error::Cut),
                Unopened::Cut => outgoing.cut(),
                Unopened::NotHttp2 => Failure::Broken(Error::NotHttp2),
            })?;
            let mut lease = Lease::new(connection);
            let mut response = match lease.start(outgoing) {
                Ok(response) => response,
                Err(error) if lease.is_usable() => return Err(Failure::Broken(error.into())),
                Err(error) => {
                    lease.retire();
                    refusals += u32::from(is_new);
                    outgoing.rewind(error)?;
                    continue;
                }
            };
            while let Some(Ok(interim)) = poll_fn(|context| response.poll_informational(context)).await {
                outgoing.interim.pass_on(interim.status(), interim.headers());
            }
            let error = match response.await {
                Ok(response) => return Ok((response.map(Frames::Http2), lease)),
                Err(error) => error,
            };
            // By RFC 9113, section 8.7, these two promise that nothing was done. h2 gives a GOAWAY only
            // to the streams after the last one that it names.
            if error.is_remote() && (error.is_go_away() || error.reason() == Some(Reason::REFUSED_STREAM)) {
                lease.retire();
                refusals += 1;
                outgoing.rewind(error)?;
            } else if error.is_io() {
                let mut broke_at = self.broke_at.lock();
                *broke_at = broke_at.max(Some(lease.retire()));
                outgoing.resend(error)?;
            } else {
                return Err(Failure::Broken(error.into()));
            }
        }
        Err(Failure::Unsent)
    }

    /// A connection with a stream to spare, and whether it is new. A request beyond a pod's limit would
    /// be refused, or wait where nothing times it.
    async fn take_stream(&self, address: SocketAddr) -> Result<(Arc<Connection>, bool), Unopened> {
        let (asked_at, mut state) = (Instant::now(), self.state.lock().await);
        let broke_at = *self.broke_at.lock();
        state.connections.retain(|it| !it.is_retired() && broke_at.is_none_or(|at| at < it.opened_at));
        let (worker, all) = (workers::current(), &mut state.connections);
        let own = all.iter().position(|it| it.worker == worker && it.has_stream_to_spare());
        if let Some(at) = own.or_else(|| all.iter().position(Pooled::has_stream_to_spare)) {
            all[at].used_at = asked_at;
            let (is_shared, connection) = (all[at].streams() > 0, all[at].connection.clone());
            if is_shared && all.iter().all(|it| it.worker != worker) {
                self.open_own(address, &mut state);
            }
            return Ok((connection, false));
        }
        // Those who waited for an attempt share its failure, and do not each wait for their own.
        if state.failed_at.is_some_and(|time| time > asked_at) {
            return Err(Unopened::Unreachable);
        }
        // A pod that takes one connection at a time would take these before the one that is needed.
        state.attempts.values().for_each(|(_, task)| task.abort());
        let connected = match Box::pin(Pooled::open(address, &self.budget)).await {
            // A pod that has just closed its port has cut this one too, and refuses the next.
            Err(Unopened::Cut) => Box::pin(Pooled::open(address, &self.budget)).await,
            other => other,
        };
        let pooled = connected.inspect_err(|failure| {
            if matches!(failure, Unopened::Unreachable) {
                state.failed_at = Some(Instant::now());
            }
        })?;
        let connection = pooled.connection.clone();
        state.connections.push(pooled);
        Ok((connection, true))
    }

    /// Workers that use one connection at once keep waking each other, so this one gets its own. No request
    /// waits for that, since the pod may take no further connection.
    fn open_own(&self, address: SocketAddr, state: &mut State) {
        let worker = workers::current();
        if !self.budget.is_plentiful() || state.attempts.contains_key(&worker) {
            return;
        }
        let (budget, shared) = (self.budget.clone(), self.state.clone());
        let task = tokio::spawn(async move {
            if let Ok(pooled) = Pooled::open(address, &budget).await {
                shared.lock().await.connections.push(pooled);
            }
        });
        state.attempts.insert(worker, (Instant::now(), task.abort_handle()));
    }

    /// Where memory is scarce, it closes every connection that has no stream. It also forgets old attempts, so that
    /// their workers may try again.
    pub(crate) fn close_idle(&self, now: Instant) {
        if let Ok(mut state) = self.state.try_lock() {
            let (is_scarce, mut is_first) = (self.budget.is_scarce(), true);
            state.connections.retain(|it| {
                let is_wanted = std::mem::take(&mut is_first) || now < it.used_at + IDLE_FOR;
                it.streams() > 0 || (is_wanted && !is_scarce)
            });
            state.attempts.retain(|_, (at, _)| now < *at + OWN_EVERY);
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::{TcpListener, TcpStream},
        time::{sleep, timeout},
    };

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);
    const PATIENCE: Duration = Duration::from_secs(8);
    /// A frame that allows two streams.
    const SETTINGS: [u8; 15] = [0, 0, 6, 4, 0, 0, 0, 0, 0, 0, 3, 0, 0, 0, 2];

    /// A pool whose one connection is the first worker's, and has a stream.
    struct Busy {
        pool: Pool,
        pod: TcpListener,
        stream: Arc<Connection>,
        _first: TcpStream,
    }

    async fn accept(pod: &TcpListener) -> TcpStream {
        timeout(PATIENCE, pod.accept()).await.unwrap().unwrap().0
    }

    async fn greet(pod: &TcpListener) -> TcpStream {
        let mut stream = accept(pod).await;
        stream.write_all(&SETTINGS).await.unwrap();
        stream
    }

    async fn take(pool: &Pool, pod: &TcpListener, worker: usize) -> Arc<Connection> {
        workers::pretend_to_be(worker);
        pool.take_stream(pod.local_addr().unwrap()).await.ok().unwrap().0
    }

    async fn busy() -> Busy {
        let (pool, pod) = (Pool::new(&Budget::unlimited()), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let (stream, _first) = tokio::join!(take(&pool, &pod, 0), greet(&pod));
        Busy { pool, pod, stream, _first }
    }

    /// The worker of each connection.
    async fn owners(pool: &Pool) -> Vec<usize> {
        pool.state.lock().await.connections.iter().map(|it| it.worker).collect()
    }

    /// When the second worker last began an attempt.
    async fn attempt(pool: &Pool) -> Option<Instant> {
        pool.state.lock().await.attempts.get(&1).map(|(at, _)| *at)
    }

    #[tokio::test]
    async fn an_extra_connection_is_closed_after_fifteen_idle_seconds_and_the_first_is_kept() {
        let Busy { pool, pod, stream, _first } = busy().await;
        take(&pool, &pod, 1).await;
        let _second = greet(&pod).await;
        let opened = async {
            while owners(&pool).await != [0, 1] {
                sleep(Duration::from_millis(5)).await;
            }
        };
        timeout(PATIENCE, opened).await.unwrap();
        drop(stream);
        let (used_at, stream) = (Instant::now(), take(&pool, &pod, 1).await);
        pool.close_idle(used_at + 60 * SECOND);
        assert_eq!(owners(&pool).await, [0, 1], "with a stream");
        drop(stream);

        pool.close_idle(used_at + 15 * SECOND - Duration::from_nanos(1));
        assert_eq!(owners(&pool).await, [0, 1]);
        pool.close_idle(Instant::now() + 15 * SECOND);
        assert_eq!(owners(&pool).await, [0]);
    }

    #[tokio::test]
    async fn a_worker_tries_for_its_own_connection_once_in_fifteen_seconds() {
        let Busy { pool, pod, stream: _stream, _first } = busy().await;
        take(&pool, &pod, 1).await;
        let first = attempt(&pool).await.unwrap();
        drop(accept(&pod).await);

        for (later, is_new) in [(14, false), (15, true)] {
            pool.close_idle(first + later * SECOND);
            take(&pool, &pod, 1).await;
            assert_eq!(attempt(&pool).await.unwrap() > first, is_new, "after {later} s");
        }
    }

    #[tokio::test]
    async fn no_extra_connection_is_opened_once_a_quarter_of_the_memory_is_used() {
        let Busy { pool, pod, stream: _stream, _first } = busy().await;
        for (times, tries) in [(4, false), (5, true)] {
            pool.budget.set_limit(pool.budget.used() * times);
            take(&pool, &pod, 1).await;
            assert_eq!(attempt(&pool).await.is_some(), tries, "with 1/{times} used");
        }
    }

    #[tokio::test]
    async fn an_unanswered_attempt_gives_way_to_a_connection_that_a_request_needs() {
        let Busy { pool, pod, stream, _first } = busy().await;
        let _last_stream = take(&pool, &pod, 1).await;
        let mut unanswered = accept(&pod).await;

        let one_at_a_time = async {
            // Sooner than the attempt would give up by itself.
            timeout(PATIENCE, unanswered.read_to_end(&mut Vec::new())).await.unwrap().unwrap();
            greet(&pod).await
        };
        let (needed, _second) = tokio::join!(take(&pool, &pod, 1), one_at_a_time);
        assert!(!Arc::ptr_eq(&needed, &stream));
    }
}
