//! The handshake that takes a workload's last pod away without losing a request.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Activity, Lifecycle, Observation, Probe, RouteMode, Settings, Time, Waker};

/// Added to the progress deadline, so that the Deployment reports its own failure first.
const DEADLINE_MARGIN: Duration = Duration::from_secs(30);

/// The time that Bellows's activators get to see that the last pod is about to go.
const NOTICE: Duration = Duration::from_secs(2);

/// The stages between "no pod is needed" and "no pod is left".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Zero {
    /// Pods are starting, and have until this time to turn ready.
    Starting(Time),
    /// The last pod is retained until this time.
    Retention(Time),
    /// The network has until this time to send all traffic to activators.
    GracePeriod(Time),
    /// Bellows's activators have until this time to stop sending requests to the last pod.
    Notice(Time),
    /// An activator has yet to answer a probe of the revision's Service.
    Probing,
    /// The last pod may go, or has gone.
    Clear,
}

impl Zero {
    /// The stage of a workload that needs no pod.
    pub(crate) fn stage(now: Time, settings: &Settings, lifecycle: Lifecycle, seen: &Observation) -> Self {
        let since = match lifecycle.activity {
            _ if seen.is_asleep() => return Self::Clear,
            Activity::Activating => {
                let deadline = lifecycle.since + settings.progress_deadline + DEADLINE_MARGIN;
                return if now >= deadline { Self::Clear } else { Self::Starting(deadline) };
            }
            Activity::TimedOut => return Self::Clear,
            Activity::Active => now,
            Activity::Inactive => lifecycle.since,
        };
        let retained = since + if settings.reachable { settings.retention } else { Duration::ZERO };
        let Waker::Knative(route) = seen.waker else {
            return match retained + NOTICE {
                _ if now < retained => Self::Retention(retained),
                noticed if now < noticed => Self::Notice(noticed),
                _ => Self::Clear,
            };
        };
        // Time that activators already spent in the path counts towards the grace period.
        let graced = route.proxied_since.map_or(since, |proxied| proxied.min(since)) + settings.grace_period;
        if seen.replicas == 0 {
            Self::Clear
        } else if now < retained && retained >= graced {
            Self::Retention(retained)
        } else if now < graced {
            Self::GracePeriod(graced)
        } else if route.mode == RouteMode::Proxy
            && (route.probe == Probe::Passed || settings.always_proxied())
        {
            Self::Clear
        } else {
            Self::Probing
        }
    }

    /// When this stage ends, if only time holds it.
    pub fn until(self) -> Option<Time> {
        match self {
            Self::Starting(until)
            | Self::Retention(until)
            | Self::GracePeriod(until)
            | Self::Notice(until) => Some(until),
            Self::Probing | Self::Clear => None,
        }
    }
}
