//! The demo's rows, read from Bellows's Prometheus page.

use std::io::{IsTerminal, stdout};
use std::time::Duration;

use anyhow::Result;
use bellows_test::Metrics;

const LONGEST_BAR: usize = 30;

/// One workload's state at one moment. A figure is absent until Bellows has data for it.
pub(crate) struct Reading {
    stable: Option<f64>,
    panic: Option<f64>,
    panicking: bool,
    desired: Option<f64>,
    ready: usize,
    /// The requests that the activator holds.
    held: f64,
}

impl Reading {
    /// Fails if the page does not know the workload.
    pub(crate) fn of(page: &Metrics, held: f64, namespace: &str, name: &str) -> Result<Self> {
        let gauge = |suffix: &str| page.revision(&format!("kn_revision_{suffix}"), namespace, name);
        let known = |suffix: &str| gauge(suffix).ok().filter(|value| *value >= 0.0);
        Ok(Self {
            stable: known("concurrency_stable"),
            panic: known("concurrency_panic"),
            panicking: known("panic_mode") == Some(1.0),
            desired: known("pods_requested"),
            ready: gauge("pods_count")? as usize,
            held,
        })
    }

    pub(crate) fn is_at_zero(&self) -> bool {
        self.ready == 0 && self.desired == Some(0.0)
    }

    /// A line to go under [`heading`].
    pub(crate) fn row(&self, elapsed: Duration, load: usize) -> String {
        let number =
            |value: Option<f64>, digits: usize| value.map_or("-".into(), |v| format!("{v:.digits$}"));
        let (stable, panic, desired) =
            (number(self.stable, 1), number(self.panic, 1), number(self.desired, 0));
        let colored = stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        let mode = match self.panicking {
            true if colored => "\x1b[1;31mPANIC\x1b[0m ",
            true => "PANIC ",
            false if self.is_at_zero() => "idle  ",
            false => "stable",
        };
        let (ready, held) = (self.ready, self.held);
        let slots = ready.max(self.desired.unwrap_or(0.0) as usize).min(LONGEST_BAR);
        let bar: String = (0..slots).map(|slot| if slot < ready { '█' } else { '░' }).collect();
        let (minutes, seconds) = (elapsed.as_secs() / 60, elapsed.as_secs() % 60);
        let time = format!("{minutes:>2}:{seconds:02}");
        format!("{time} {load:>5} {held:>5} {stable:>11} {panic:>10}  {mode} {desired:>8} {ready:>6}  {bar}")
    }
}

/// The names of the columns.
pub(crate) fn heading() -> &'static str {
    " time  load  held  stable avg  panic avg  mode    desired  ready  pods"
}
