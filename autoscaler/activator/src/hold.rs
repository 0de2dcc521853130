//! The wait of a request or a connection for a pod.

use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout_at};

use crate::{
    counts::Outcome,
    gate::{Turn, Visit},
    refusal::Refusal,
    shared::Shared,
};

/// How often a held request looks whether its client has left, and whether other workloads have
/// freed the memory that it waits for. The first is noticed at once, but not while a body waits to be read.
const LOOK_EVERY: Duration = Duration::from_millis(500);

/// It lasts through every queue that the request is in, so that the hold time does too.
#[derive(Default)]
pub(crate) struct Hold {
    since: Option<Instant>,
}

impl Hold {
    pub(crate) fn has_begun(&self) -> bool {
        self.since.is_some()
    }

    /// When to look again, unless the hold time is over.
    fn next_look(&mut self, shared: &Shared, visit: &mut Visit) -> Result<Instant, Refusal> {
        let (now, limit) = (Instant::now(), shared.limits.hold_time);
        let deadline = *self.since.get_or_insert(now) + limit;
        if now >= deadline {
            let refusal = Refusal::TimedOut(limit, visit.gate.wait());
            return Err(visit.refuse(Outcome::TimedOut, refusal));
        }
        Ok(deadline.min(now + LOOK_EVERY))
    }

    /// Waits for a moment, outside any queue.
    pub(crate) async fn pause(&mut self, shared: &Shared, visit: &mut Visit) -> Result<(), Refusal> {
        sleep_until(self.next_look(shared, visit)?).await;
        Ok(())
    }

    /// Gives up a pod that took no connection, and asks for another.
    pub(crate) fn retry(&mut self, shared: &Shared, visit: &mut Visit) -> Result<Turn, Refusal> {
        shared.totals.retries.inc();
        self.next_look(shared, visit)?;
        Ok(visit.retry())
    }

    /// Waits for the end of [`Turn::Wait`]. `check` is given the time so far, and may end the wait.
    pub(crate) async fn wait(
        &mut self,
        shared: &Shared,
        visit: &mut Visit,
        check: impl Fn(&mut Visit, Duration) -> Result<(), Refusal>,
    ) -> Result<Turn, Refusal> {
        let since = Instant::now();
        loop {
            let look = self.next_look(shared, visit)?;
            let turn = timeout_at(look, visit.admitted()).await;
            check(visit, since.elapsed())?;
            if let Ok(turn) = turn {
                shared.totals.hold_time.observe(since.elapsed().as_secs_f64());
                return Ok(turn);
            }
            visit.gate.look_for_memory();
        }
    }
}
