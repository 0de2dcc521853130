//! Which HTTP/2 connection to a pod or peer a request takes, and when one is opened or closed.

use std::{collections::BTreeMap, future::poll_fn, net::SocketAddr, sync::Arc, time::Duration};

use h2::Reason;
use http::Response;
use tokio::{sync::Mutex, task::AbortHandle, time::Instant};

use super::connection::{Connection, Kept, Lease, Unopened};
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
}

#[derive(Default)]
struct State {
    connections: Vec<Kept>,
    failed_at: Option<Instant>,
    /// Each worker's latest attempt to open a connection of its own.
    attempts: BTreeMap<usize, (Instant, AbortHandle)>,
}

impl Pool {
    pub(crate) fn new(budget: &Arc<Budget>) -> Self {
        Self { budget: budget.clone(), state: Arc::default() }
    }

    /// A pod that `serves_http1` and cuts connections is healthy, and must not be paused for that.
    pub(crate) async fn send(
        &self,
        address: SocketAddr,
        serves_http1: bool,
        outgoing: &mut Outgoing,
    ) -> Result<(Response<Frames>, Lease), Failure> {
        let (mut refusals, mut broke_at) = (0, None);
        while refusals < MAX_REFUSALS {
            let (connection, is_new) =
                self.take_stream(address, broke_at).await.map_err(|why| match why {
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
                broke_at = Some(lease.retire());
                outgoing.resend(error)?;
            } else {
                return Err(Failure::Broken(error.into()));
            }
        }
        Err(Failure::Unsent)
    }

    /// A connection with a stream to spare, and whether it is new. A request beyond a pod's limit would
    /// be refused, or wait where nothing times it.
    ///
    /// If the request's last connection `broke_at` some time, older ones have probably ended too, and it is
    /// sent again only once.
    async fn take_stream(
        &self,
        address: SocketAddr,
        broke_at: Option<Instant>,
    ) -> Result<(Arc<Connection>, bool), Unopened> {
        let (asked_at, mut state) = (Instant::now(), self.state.lock().await);
        state.connections.retain(|it| !it.is_retired());
        let (worker, all) = (workers::current(), &mut state.connections);
        let is_fit = |it: &Kept| broke_at.is_none_or(|at| at < it.opened_at) && it.has_stream_to_spare();
        let own = all.iter().position(|it| it.worker == worker && is_fit(it));
        if let Some(at) = own.or_else(|| all.iter().position(is_fit)) {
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
        let connected = match Box::pin(Kept::open(address, &self.budget)).await {
            // A pod that has just closed its port has cut this one too, and refuses the next.
            Err(Unopened::Cut) => Box::pin(Kept::open(address, &self.budget)).await,
            other => other,
        };
        let kept = connected.inspect_err(|failure| {
            if matches!(failure, Unopened::Unreachable) {
                state.failed_at = Some(Instant::now());
            }
        })?;
        let connection = kept.connection.clone();
        state.connections.push(kept);
        Ok((connection, true))
    }

    /// Workers that use one connection at once keep waking each other, so this one gets its own. No request
    /// waits for that, since the pod may take no further connection.
    fn open_own(&self, address: SocketAddr, state: &mut State) {
        let (worker, now) = (workers::current(), Instant::now());
        if !self.budget.is_plentiful()
            || state.attempts.get(&worker).is_some_and(|(at, _)| now < *at + OWN_EVERY)
        {
            return;
        }
        let (budget, shared) = (self.budget.clone(), self.state.clone());
        let task = tokio::spawn(async move {
            if let Ok(kept) = Kept::open(address, &budget).await {
                shared.lock().await.connections.push(kept);
            }
        });
        state.attempts.insert(worker, (now, task.abort_handle()));
    }

    /// Where memory is scarce, it closes every connection that has no stream.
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
