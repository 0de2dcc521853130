//! Follows the Routes for a revision with `bellows-rollout: inherit`, for as long as it is being rolled out.

use std::{sync::Arc, time::Duration};

use bellows_diagnostics::Inheritance;
use bellows_policy::{
    Time,
    rollout::{Rollout, Share, Stage},
};

use super::estimate::{Estimate, Newcomer};
use crate::{
    api::ApiError,
    feed::{Routes, Subscription, Wanted},
    index::Pods,
    key::Key,
    outbox::Outbox,
    reason::Reason,
    world::Observed,
};

/// The longest that a revision waits for the Routes to be read.
const READ_WITHIN: Duration = Duration::from_secs(10);
/// Knative changes a Service's Route after its Configuration, so the first list may be from before the change.
/// That no Route has a share for the revision is believed only of a list that comes this much later.
const ROUTES_FOLLOW_WITHIN: Duration = Duration::from_secs(1);
const FIRST_INTERVAL: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_secs(5);
/// A ReplicaSet tries several times within this, so a refusal that lasts is no mere conflict. It is short,
/// because Knative shows the revision as failed meanwhile.
const REFUSAL_LASTS: Duration = Duration::from_secs(1);

/// What the Routes have shown.
#[derive(Debug)]
enum Finding {
    /// Nothing yet, with the last error if there has been one.
    Pending(Option<ApiError>),
    Unreadable(ApiError),
    NoShare,
    Share(Estimate),
}

#[derive(Debug)]
pub(in crate::workload) struct Inheritor {
    subscription: u64,
    since: Time,
    /// A list that has yet to be looked at.
    unread: Option<Arc<Routes>>,
    finding: Finding,
    /// Whether the size was worked out from this finding, and not by an earlier owner.
    is_own: bool,
    /// While the cluster refuses to create pods: how many there are, and since when.
    refusal: Option<(u32, Time)>,
    /// The cluster's words for the last refusal.
    refused_with: Option<Box<str>>,
    /// The reason and the count of the last Event.
    told: Option<(Reason, u32)>,
}

impl Inheritor {
    /// `resumed` is what an earlier owner had come to, and has told of.
    pub(in crate::workload) fn new(now: Time, resumed: Option<Rollout>, outbox: &mut Outbox) -> Self {
        Self {
            subscription: outbox.next_id(),
            since: now,
            unread: None,
            finding: Finding::Pending(None),
            is_own: false,
            refusal: None,
            refused_with: None,
            told: resumed.map(news_of),
        }
    }

    /// All revisions in a namespace share one list.
    pub(in crate::workload) fn subscription(
        &self,
        now: Time,
        key: &Key,
        rollout: Option<Rollout>,
    ) -> Option<Subscription> {
        let is_refused = matches!(&self.finding, Finding::Unreadable(error) if error.is_refusal());
        (!is_refused && rollout.is_none_or(|it| it.stage < Stage::Routed && now < it.until)).then(|| {
            Subscription {
                id: self.subscription,
                feed: format!("routes {}", key.namespace()).into(),
                interval: if matches!(self.finding, Finding::Pending(_)) { FIRST_INTERVAL } else { INTERVAL },
                wanted: Wanted::Routes { namespace: key.namespace().into() },
            }
        })
    }

    pub(in crate::workload) fn take_routes(&mut self, routes: Result<Arc<Routes>, ApiError>) {
        match (routes, &self.finding) {
            (Ok(routes), _) => self.unread = Some(routes),
            (Err(error), Finding::Pending(_)) if error.is_refusal() => {
                self.finding = Finding::Unreadable(error)
            }
            (Err(error), Finding::Pending(_)) => self.finding = Finding::Pending(Some(error)),
            (Err(_), _) => {}
        }
    }

    /// Works out the size from the latest list. It does not fall with the load, which would stop pods that
    /// are starting, and it stands once the revision is initialized.
    pub(in crate::workload) fn estimate(&mut self, new: Newcomer, is_initialized: bool) {
        let Some(routes) = self.unread.take() else { return };
        match (Estimate::of(&routes, new), &mut self.finding) {
            (None, Finding::Pending(_)) if new.seen.now < self.since + ROUTES_FOLLOW_WITHIN => {}
            (None, finding) => *finding = Finding::NoShare,
            (Some(new), Finding::Share(old))
                if is_initialized || (new.terms == old.terms && new.pods <= old.pods) =>
            {
                old.is_routed = new.is_routed;
            }
            (Some(new), finding) => (*finding, self.is_own) = (Finding::Share(new), !is_initialized),
        }
    }

    /// Notes whether the cluster refuses to create more of the revision's pods. With none at all, it would
    /// fare no better at its initial scale.
    pub(in crate::workload) fn follow_pods(&mut self, key: &Key, pods: &Pods, seen: Observed) {
        let target = seen.objects.autoscaler.as_ref().map(|it| key.sibling(&it.spec.scale_target_ref.name));
        let live = pods.all.iter().filter(|pod| pod.is_live()).count() as u32;
        let deployment = target.and_then(|it| seen.world.cluster.deployments.get(&it));
        let failure =
            deployment.filter(|it| (1..it.count).contains(&live)).and_then(|it| it.failure.as_ref());
        self.refusal = failure.map(|_| self.refusal.filter(|it| it.0 == live).unwrap_or((live, seen.now)));
        self.refused_with = failure.cloned().or(self.refused_with.take());
    }

    pub(in crate::workload) fn share(&mut self, now: Time) -> Share {
        if let Finding::Pending(error) = &mut self.finding
            && now >= self.since + READ_WITHIN
        {
            let silence = || ApiError::new(0, "the Routes could not be listed in time");
            self.finding = Finding::Unreadable(error.take().unwrap_or_else(silence));
        }
        match &self.finding {
            Finding::Pending(_) => Share::Pending(self.since + READ_WITHIN),
            Finding::Unreadable(_) => Share::Unknown,
            Finding::NoShare => Share::Nothing,
            Finding::Share(estimate) => Share::Load {
                pods: estimate.pods,
                obtainable: self.refusal.filter(|it| now >= it.1 + REFUSAL_LASTS).map(|it| it.0),
                is_routed: estimate.is_routed,
            },
        }
    }

    pub(in crate::workload) fn next(&self) -> Option<Time> {
        self.refusal.map(|(_, since)| since + REFUSAL_LASTS)
    }

    pub(in crate::workload) fn describe(&self, rollout: Option<Rollout>) -> Inheritance {
        let basis = match &self.finding {
            _ if !self.is_own && rollout.is_some_and(|it| it.wanted > 0) => {
                "that is what its share of the traffic needed".into()
            }
            Finding::Pending(_) => "the Routes are being read".into(),
            Finding::Unreadable(error) => error.to_string(),
            Finding::NoShare => "no Route gives it a share of its traffic".into(),
            Finding::Share(Estimate { pods, basis, .. }) => match rollout {
                Some(it) if it.stage < Stage::Ready && it.wanted < *pods => {
                    format!("{basis}, but max-scale is {}", it.wanted)
                }
                _ => basis.clone(),
            },
        };
        Inheritance { basis, rollout, refusal: self.refused_with.as_deref().map(Into::into) }
    }

    /// The Event for what has just been decided, if that is news.
    pub(in crate::workload) fn announce(&mut self, rollout: Option<Rollout>) -> Option<(Reason, String)> {
        let news = match (rollout, &self.finding) {
            (Some(Rollout { stage: Stage::Reading, .. }), _) | (None, Finding::Pending(_)) => return None,
            (Some(rollout), _) => news_of(rollout),
            (None, Finding::Share(Estimate { pods: 1.., .. })) => return None,
            (None, Finding::Unreadable(_)) if self.told.is_some() => return None,
            (None, Finding::Unreadable(_)) => (Reason::RoutesUnreadable, 0),
            (None, _) => (Reason::NothingToInherit, 0),
        };
        (self.told.replace(news) != Some(news)).then(|| (news.0, self.describe(rollout).outcome()))
    }
}

fn news_of(rollout: Rollout) -> (Reason, u32) {
    (if rollout.is_short() { Reason::SizeNotReached } else { Reason::SizeInherited }, rollout.pods)
}
