//! The pods that a new revision's share of the traffic is going to need.

use std::collections::BTreeMap;

use bellows_crds::settings::{Annotations, resolve};
use bellows_diagnostics::{digest, format::figure};
use bellows_policy::{Load, Settings, rollout::Stage};

use super::lineage::Lineage;
use crate::{
    feed::{Route, Routes},
    index::Objects,
    key::Key,
    world::Observed,
};

/// The most Routes that are named in words.
const MAX_NAMED: usize = 3;

/// The new revision, and the way to the others' objects.
#[derive(Clone, Copy)]
pub(in crate::workload) struct Newcomer<'a> {
    pub(in crate::workload) key: &'a Key,
    pub(in crate::workload) settings: &'a Settings,
    pub(in crate::workload) annotations: &'a Annotations,
    pub(in crate::workload) seen: Observed<'a>,
    pub(in crate::workload) find: &'a dyn Fn(&Key) -> Option<&'a Objects>,
    /// The revisions of its Configuration.
    pub(in crate::workload) kin: &'a [Key],
    pub(in crate::workload) has_ready_pod: bool,
}

impl<'a> Newcomer<'a> {
    pub(in crate::workload) fn kin(self) -> impl Iterator<Item = &'a Objects> {
        self.kin.iter().filter_map(self.find)
    }
}

#[derive(Debug)]
pub(super) struct Estimate {
    pub(super) pods: u32,
    /// Whether the status of each Route gives it what the spec does.
    pub(super) is_routed: bool,
    /// A digest of the shares and the target. While that stays, only the load moves the estimate.
    pub(super) terms: u32,
    /// The arithmetic, in words.
    pub(super) basis: String,
}

/// What a revision that has traffic today is carrying.
enum Burden {
    /// In the new revision's unit.
    Load(f64),
    /// Its replicas, where its load says too little.
    Pods(u32),
}

impl Estimate {
    /// `None` if no Route's spec gives the revision a share.
    ///
    /// Nothing tells by which Route a request came. So each revision's load counts once, with the highest
    /// share among the Routes that lead to it. That is exact for one Route, and else errs towards more pods.
    pub(super) fn of(routes: &Routes, new: Newcomer) -> Option<Self> {
        let (name, target) = (new.key.name(), new.settings.target());
        let lineage = Lineage::of(new.seen.objects);
        let shares = routes.0.iter().map(|route| (route, share(route, lineage, new)));
        let shares = Vec::from_iter(shares.filter(|&(_, percent)| percent > 0));
        let mut sources = BTreeMap::new();
        for &(route, percent) in &shares {
            // A target at 0 % has only the requests for its tag, and keeps those.
            for source in
                route.status.traffic.iter().filter(|it| it.percent > 0 && *it.revision_name != *name)
            {
                let highest = sources.entry(&*source.revision_name).or_insert(percent);
                *highest = percent.max(*highest);
            }
        }
        let (mut load, mut pods) = (0.0, 0.0);
        for (source, percent) in sources {
            let part = |whole: f64| whole * f64::from(percent) / 100.0;
            match burden(&new.key.sibling(source), new) {
                Burden::Load(whole) => load += part(whole),
                Burden::Pods(whole) => pods += part(whole.into()),
            }
        }
        let named = shares
            .iter()
            .take(MAX_NAMED)
            .map(|(it, percent)| format!("{percent} % of Route {}", it.metadata.name));
        let mut named = named.reduce(|all, next| format!("{all} and {next}"))?;
        named
            .extend((shares.len() > MAX_NAMED).then(|| format!(" and of {} more", shares.len() - MAX_NAMED)));
        let has_successor = |own: Lineage| new.kin().filter_map(Lineage::of).any(|other| own.precedes(other));
        if !new.has_ready_pod
            && lineage.is_some_and(has_successor)
            && shares.iter().all(|(it, _)| !it.names(name))
        {
            // It may be broken, and must leave room for the revision that mends it.
            let basis = "a later revision has been created before any of its pods turned ready".into();
            return Some(Self { pods: 1, is_routed: false, terms: 0, basis });
        }
        let by_load = (load > 0.0).then(|| format!("a load of {} at {} a pod", figure(load), figure(target)));
        let by_pods = (pods > 0.0).then(|| format!("the work of {} of the present pods", figure(pods)));
        let amount = by_load.into_iter().chain(by_pods).reduce(|load, pods| format!("{load} and {pods}"));
        Some(Self {
            // The sum of a few shares may be a hair above a whole number. The cast saturates.
            pods: ((load / target + pods - 1e-9).ceil() as i32).max(0).unsigned_abs(),
            is_routed: shares
                .iter()
                .all(|(it, percent)| it.status.percent(|to| *to.revision_name == *name) >= *percent),
            terms: digest((&named, target.to_bits())),
            basis: format!("its share is {named}, which is {}", amount.as_deref().unwrap_or("no load")),
        })
    }
}

/// The percentage of `route` that the revision gets once it is ready.
fn share(route: &Route, lineage: Option<Lineage>, new: Newcomer) -> u8 {
    let is_overtaken = |own: Lineage| {
        let mut latest = route.status.traffic.iter().filter(|it| it.latest_revision);
        latest.any(|it| {
            (new.find)(&new.key.sibling(&it.revision_name))
                .and_then(Lineage::of)
                .is_some_and(|it| own.precedes(it))
        })
    };
    route.spec.percent(|target| match &*target.revision_name {
        "" => {
            lineage.is_some_and(|own| *target.configuration_name == *own.configuration && !is_overtaken(own))
        }
        name => name == new.key.name(),
    })
}

fn burden(key: &Key, new: Newcomer) -> Burden {
    let (cluster, objects) = (&new.seen.world.cluster, (new.find)(key));
    let autoscaler = objects.and_then(|it| it.autoscaler.as_deref());
    // Of a revision of another class, there is only the Deployment.
    let deployment = autoscaler
        .map_or_else(|| format!("{}-deployment", key.name()), |it| it.spec.scale_target_ref.name.clone());
    let replicas = cluster.deployments.get(&key.sibling(&deployment)).map_or(0, |it| it.count);
    let measured =
        autoscaler.zip(objects.and_then(|it| it.metric.as_deref())).and_then(|(autoscaler, metric)| {
            // Where activators count every request, no report means no load. Pods always have one to show.
            let silence = metric.spec.scrape_target.is_empty().then(Load::default);
            let load = metric.published.fingerprint.filter(|_| replicas > 0)?.load.or(silence)?;
            let annotations =
                Annotations::accept(&metric.annotations.map(), &Annotations::default(), |_| Ok(()));
            let is_comparable = annotations.metric() == new.annotations.metric()
                && annotations.signal() == new.annotations.signal()
                && annotations.signals().is_none();
            let capacity = f64::from(replicas)
                * resolve(&autoscaler.spec, &annotations, &cluster.config, true).settings.target();
            // A rise that the stable average has yet to show counts as far as the revision has been scaled for it.
            let level = load.stable.max(load.panic.min(capacity));
            // One that has only just been given its whole share may not have seen all of its load.
            let rollout = metric.published.saved.as_ref().and_then(|saved| saved.rollout());
            let is_new = rollout.is_some_and(|it| it.stage > Stage::Ready);
            let may_read_low =
                (load.poor_coverage || is_new) && level / new.settings.target() < f64::from(replicas);
            (is_comparable && !may_read_low).then_some(level)
        });
    measured.map_or(Burden::Pods(replicas), Burden::Load)
}
