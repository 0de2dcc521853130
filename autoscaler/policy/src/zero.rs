//! The handshake that takes a Knative revision's last pod away without losing a request.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Activity, Lifecycle, Probe, Route, RouteMode, Settings, Time};

/// Added to the progress deadline, so that the Deployment reports its own failure first.
const DEADLINE_MARGIN: Duration = Duration::from_secs(30);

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
    /// An activator has yet to answer a probe of the revision's Service.
    Probing,
    /// The last pod may go, or has gone.
    Clear,
}

impl Zero {
    /// The stage of a revision that needs no pod.
    pub(crate) fn stage(
        now: Time,
        settings: &Settings,
        lifecycle: Lifecycle,
        route: Route,
        replicas: u32,
    ) -> Self {
        let since = match lifecycle.activity {
            Activity::Activating => {
                let deadline = lifecycle.since + settings.progress_deadline + DEADLINE_MARGIN;
                return if now >= deadline { Self::Clear } else { Self::Starting(deadline) };
            }
            Activity::TimedOut => return Self::Clear,
            Activity::Active => now,
            Activity::Inactive => lifecycle.since,
        };
        let retained = since + if settings.reachable { settings.retention } else { Duration::ZERO };
        // Time that activators already spent in the path counts towards the grace period.
        let graced = route.proxied_since.map_or(since, |proxied| proxied.min(since)) + settings.grace_period;
        if replicas == 0 {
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
            Self::Starting(until) | Self::Retention(until) | Self::GracePeriod(until) => Some(until),
            Self::Probing | Self::Clear => None,
        }
    }
}
