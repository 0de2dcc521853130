//! What comes of a run.

use super::timeline::Point;

/// The most pods that are simulated.
pub const MAX_PODS: u32 = 100_000;
/// The most requests that may run at once.
pub(super) const MAX_RUNNING: usize = 20_000_000;

/// What a run cost, from the start of the trace to its last response.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The time that pods existed, starting and draining ones included.
    pub pod_seconds: f64,
    /// The mean time from a request's arrival until a pod took it.
    pub mean_wait_seconds: f64,
    /// The wait that 99 % of the requests did not exceed, to the millisecond.
    pub p99_wait_seconds: f64,
    /// The longest wait.
    pub max_wait_seconds: f64,
    /// The most pods at one time.
    pub peak_pods: u64,
    /// How often requests began to wait with no pod ready.
    pub cold_starts: u64,
    /// How many panics began.
    pub panics: u64,
    /// The seconds that slots were idle, plus the wait cost for each second that a request waited or ran
    /// beyond its pod's slots.
    pub cost: f64,
    /// For the ideal plan: a cost that no plan can go below.
    pub cost_floor: Option<f64>,
    pub(crate) timeline: Vec<Point>,
}

/// Why a run was given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SimulationError {
    /// The policy asked for more than [`MAX_PODS`].
    #[error("it asks for {0} pods, and the limit is {MAX_PODS}; check the target, or set max-scale")]
    TooManyPods(u32),
    /// Too many requests ran at once.
    #[error("more than {MAX_RUNNING} requests run at once; check the durations")]
    TooManyRequests,
    /// The pods cannot do the work.
    #[error("requests still wait a week after the trace has ended, so there are far too few pods")]
    Overloaded,
}

pub(super) fn within_limit(pods: u32) -> Result<u32, SimulationError> {
    if pods > MAX_PODS { Err(SimulationError::TooManyPods(pods)) } else { Ok(pods) }
}
