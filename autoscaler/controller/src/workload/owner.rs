//! The owner of one workload's state, and all the ways in which that state changes.
//!
//! [`Workload::refresh`] follows a change to an object, and [`Workload::step`] follows that, each sample
//! and each timer. Writes are never queued with their content: [`Workload::due`] says that one is needed,
//! and [`Workload::write`] makes it up from the state at that moment.

use std::{sync::Arc, time::Duration};

use bellows_collector::Report;
use bellows_crds::REVISION_LABEL;
use bellows_diagnostics::summary;
use bellows_policy::{RouteMode, Time};
use bellows_replay::Recording;
use bellows_window::ByMetric;
use tracing::{info, warn};

use super::{
    deletion_cost::{deletion_costs, set_cost},
    front_writes,
    fronting::Fronting,
    journal::{self, Journal},
    listed::{Interests, Listed, Surroundings},
    metric_status, reports,
    rollout::Newcomer,
    scaler::{Evidence, Scaler},
    scrape_target::{self, scrape_target},
    signal::Signal,
    signal_metrics,
    sizer::Sizer,
    sizes::{self, Resize},
    spec::Spec,
    symptoms::{Sign, Symptoms},
    target::Target,
    verdict,
    view::{State, View},
    writes,
};
use crate::{
    api::{ApiError, Kind, Raw},
    feed::{News, Routes, Subscription},
    index::{Chooser, Front, Objects, Pods, Replicas, Topic},
    key::Key,
    outbox::Outbox,
    pod_ledger::PodLedger,
    reason::Reason,
    stat::Pushed,
    world::Observed,
    write::{Lane, Lanes, Priority, Scale, Write},
};

/// A write that keeps failing is reported when it has failed this often.
const REPORTED_FAILURE: u8 = 3;
/// Twice the most signals, since those of an earlier list may still be waiting for their deletion.
const MAX_FAILED_METRICS: usize = 16;
/// A permission counts as missing for this long after a refusal, unless the write succeeds before. One
/// that is still needed is tried again much sooner.
const REFUSAL_SHOWN_FOR: Duration = Duration::from_secs(180);

#[derive(Debug)]
pub(crate) struct Workload {
    /// Never reused, so that a late answer for a workload that is gone finds nobody.
    pub(crate) id: u64,
    /// That of the PodAutoscaler, or of a Metric that has none.
    pub(crate) uid: Box<str>,
    state: State,
    is_handed_over: bool,
    journal: Journal,
    pub(crate) ledger: PodLedger,
    pub(crate) lanes: Lanes,
}

impl Workload {
    pub(crate) fn new(key: Key, id: u64, uid: Box<str>, seen: Observed) -> Self {
        let state = State {
            key,
            adopted: seen.now,
            is_inherited: seen
                .objects
                .metric
                .as_ref()
                .is_some_and(|metric| metric.observed_generation.is_some()),
            spec: Spec::resume(seen.objects),
            pods: Pods::default(),
            signal: Signal::new(id, seen.now),
            listed: None,
            sizer: None,
            fronting: None,
            load: None,
            scaler: None,
            symptoms: Symptoms::resume(seen.objects.metric.as_ref().map(|it| &it.conditions)),
            history: None,
            refused: Vec::new(),
            failed_metrics: Vec::new(),
        };
        let (journal, ledger, lanes) = Default::default();
        Self { id, uid, state, is_handed_over: false, journal, ledger, lanes }
    }

    /// Carries on with the activators of the workload that had this name until now, as their requests do.
    pub(crate) fn succeed(&mut self, old: Self) {
        self.state.signal.reports = old.state.signal.reports;
    }

    pub(crate) fn view<'a>(&'a self, seen: Observed<'a>) -> View<'a> {
        View { state: &self.state, seen }
    }

    pub(crate) fn stop(&self, outbox: &mut Outbox) {
        self.state.signal.stop(outbox);
    }

    /// Follows the objects, and returns what else it depends on. `crowd` says how many
    /// workloads follow a topic already.
    pub(crate) fn refresh(
        &mut self,
        seen: Observed,
        crowd: impl Fn(&Topic) -> usize,
        outbox: &mut Outbox,
    ) -> Interests {
        let Observed { now, objects, world } = seen;
        let mut interests = Interests { topics: Vec::with_capacity(2), ..Interests::default() };
        let Some(subject) = objects.subject().filter(|_| self.view(seen).is_listed()) else {
            return interests;
        };
        let State { key, spec, pods, signal, listed, sizer, fronting, scaler, .. } = &mut self.state;
        let has_new_problems = spec.update(key.namespace(), seen);

        let labels = subject.labels.labels();
        let target = objects
            .autoscaler
            .as_ref()
            .map(|it| &it.spec.scale_target_ref)
            .filter(|_| spec.follows_selector());
        let selector = target
            .and_then(|target| Target::selector(scaler.as_ref().map(|it| &it.target), key, target, seen));
        let chooser = match (labels.get(REVISION_LABEL), target) {
            (Some(revision), _) => Chooser::Revision(revision),
            (_, Some(target)) => {
                let service = spec.front_service().unwrap_or(&target.name);
                Chooser::Labels { selector: selector.flatten().unwrap_or_default(), service }
            }
            _ => Chooser::Service(&spec.service),
        };
        let service = pods.select(key, chooser, &world.cluster, crowd, &mut interests.topics);
        let lost = scrape_target::lost(key, spec, service, selector == Some(None));
        // A pod keeps the labels that it is first given. Every workload is refreshed after the list of nodes.
        if !world.pod_labels.needs_nodes() || world.watches.is_synced(Kind::Node) {
            self.ledger.follow(&pods.all, &world.pod_labels, &world.cluster, now);
        }
        pods.newly_ready_since.inspect(|&since| signal.note_ready_pods(now, since));
        let target = scrape_target(key, spec, pods, service, lost.as_ref());
        signal.expect_scrapes(pods.counts.ready > 0 && spec.needs_scrapes(), target.is_ok());
        let scrape_time = || world.scrape_times.of(key, &labels);
        let has_new_unit = signal.configure(now, spec.front, &spec.signal, target, scrape_time, outbox);

        let is_sized = spec.settings.is_some() && spec.annotations.resources().is_some_and(|it| it != "off");
        let stored = || objects.metric.as_ref()?.published.usage.as_deref();
        *sizer = is_sized.then(|| sizer.take().unwrap_or_else(|| Box::new(Sizer::resume(stored()))));
        sizer.iter_mut().for_each(|sizer| sizer.follow(now, pods));
        *listed = (is_sized || !spec.list().is_empty())
            .then(|| listed.take().unwrap_or_else(|| Box::new(Listed::new(outbox))));
        if let Some(listed) = listed {
            listed.refresh(
                Surroundings { key, spec, pods, service, lost: lost.as_ref(), seen },
                &mut interests,
                outbox,
            );
        }

        let problem = fronting.as_ref().and_then(|it| it.problem().cloned());
        *fronting = Fronting::follow(fronting.take(), (key, spec, pods, lost.as_ref()), seen, &mut interests);
        let problem =
            fronting.as_ref().and_then(|it| it.problem()).filter(|&it| Some(it) != problem.as_ref()).cloned();

        let mut is_edited = false;
        if let Some((autoscaler, settings)) = objects.autoscaler.as_deref().zip(spec.settings.as_deref()) {
            interests.topics.push(Topic::target(key.namespace(), &autoscaler.spec.scale_target_ref));
            interests.topics.extend(autoscaler.hosts.iter().map(|(host, _)| Topic::host(host)));
            let kept = Scaler::of(&autoscaler.spec.scale_target_ref, scaler.take());
            let scaler = scaler.insert(kept);
            is_edited = scaler.refresh(key, autoscaler, pods, seen);
            has_new_unit.then(|| scaler.change_unit(settings));
        }

        let view = View { state: &self.state, seen };
        if let Some(condition) = view.settings_valid().filter(|_| has_new_problems) {
            self.journal.warn(view, Reason::InvalidSetting, condition.message, &outbox.instruments);
        }
        if let Some(problem) = problem {
            self.journal.warn(view, problem.reason, problem.message.to_string(), &outbox.instruments);
        }
        is_edited.then(|| self.journal.note_edit(view, &outbox.instruments));
        self.examine_pods(seen);
        interests
    }

    /// Follows a refresh. Gives a new revision what it takes over from others, which are among `all` workloads
    /// and which `find` finds by name. Returns its interest in the Routes, if it has any.
    pub(crate) fn inherit<'a>(
        &'a mut self,
        seen: Observed<'a>,
        kin: &'a [Key],
        find: &'a dyn Fn(&Key) -> Option<&'a Objects>,
        outbox: &mut Outbox,
    ) -> Option<Subscription> {
        let State { key, spec, pods, scaler, .. } = &mut self.state;
        let settings = spec.settings.as_deref().filter(|_| spec.front == Front::Knative)?;
        let (scaler, annotations, has_ready_pod) =
            (scaler.as_mut()?, &spec.annotations, pods.counts.ready > 0);
        let new = Newcomer { key, settings, annotations, seen, find, kin, has_ready_pod };
        scaler.inherit_history(new);
        scaler.inherit_size(new, pods, outbox)
    }

    fn examine_pods(&mut self, seen: Observed) {
        let sign = verdict::sign_of_pods(self.view(seen));
        if matches!(sign, Sign::Trouble(..)) || !self.state.symptoms.is_empty() {
            let setup = verdict::setup(self.view(seen));
            self.state.symptoms.follow_pods(seen.now, sign, setup);
        }
    }

    /// Reads the windows and plans. Returns whether anything that is written may have changed.
    pub(crate) fn step(&mut self, seen: Observed, outbox: &mut Outbox) -> bool {
        let (now, wanted) = (seen.now, self.view(seen).wanted());
        let mut changed =
            self.lanes.wake(now) | (self.state.refused.extract_if(.., |it| it.2 <= now).count() > 0);
        changed |=
            now >= self.view(seen).handover_end() && !std::mem::replace(&mut self.is_handed_over, true);

        changed |= self.state.symptoms.pass_time(now);

        let State { key, spec, pods, signal, listed, fronting, load, scaler, .. } = &mut self.state;
        let (watches, kind) = (&seen.world.watches, spec.front.pods());
        let blind_since = watches.is_stale(kind).then(|| watches.current_at(kind));
        let route = scaler.as_ref().and_then(|scaler| scaler.plan.as_ref()?.route);
        *load = signal.read(now, blind_since, route.is_some_and(|it| it.mode == RouteMode::Serve));
        changed |= (signal.reports.review(now) && spec.front.has_activators()) | signal.health.take_change();
        let replicas = scaler.as_ref().and_then(|scaler| scaler.target.replicas);
        changed |= listed
            .as_mut()
            .is_some_and(|listed| listed.step(now, &spec.signal, (pods, replicas), blind_since.is_some()));
        if let Some(scaler) = scaler {
            changed |= fronting.as_mut().is_some_and(|it| it.pass_time(now));
            let (id, load, listed) = (self.id, *load, listed.as_deref());
            let evidence =
                Evidence { id, key, spec, pods, signal, load, listed, fronting: fronting.as_deref() };
            changed |= scaler.step(evidence, seen, outbox);
            if let Some((fronting, settings)) = fronting.as_mut().zip(spec.settings.as_deref()) {
                changed |= fronting.step(spec.front, scaler.is_last_pod_going(now, settings));
            }
        }

        let inherited = scaler.as_mut().and_then(|scaler| scaler.announce_inheritance(seen));

        let view = View { state: &self.state, seen };
        if let Some((reason, message)) = inherited {
            self.journal.tell(view, reason, message, &outbox.instruments);
        }
        let (change, point) =
            (self.journal.note_step(view, wanted, &outbox.instruments), journal::point(view));
        let State { history, signal, .. } = &mut self.state;
        if history.is_some() || change.is_some() || point.is_some() {
            let history = history.get_or_insert_default();
            change.into_iter().for_each(|change| history.note(change));
            history.record(now, point);
            history.pace.follow(now, signal.samples.last_second(now));
        }
        history.take_if(|it| it.is_empty());
        changed
    }

    /// When to step again if nothing happens before.
    pub(crate) fn next(&self, seen: Observed) -> Option<Time> {
        let view = self.view(seen);
        // Without a plan that ticks, the published averages still have to follow the windows down.
        let draining = (view.load.is_some() || view.listed.as_ref().is_some_and(|listed| listed.is_active()))
            .then(|| Time::from_second((seen.now.second() | 1) + 1));
        let timers = [
            draining,
            self.lanes.retry_at(),
            metric_status::next(view),
            signal_metrics::next(view),
            view.history.as_ref().and_then(|it| it.expiry()),
        ];
        let others = view
            .scaler
            .iter()
            .flat_map(|scaler| scaler.timers())
            .chain(view.symptoms.timers())
            .chain(view.fronting.iter().flat_map(|it| it.timers()))
            .chain(view.refused.iter().map(|it| Some(it.2)));
        timers.into_iter().chain(others).flatten().filter(|&at| at > seen.now).min()
    }

    /// The watch that has to prove current before the count may fall, if a fall is waiting.
    pub(crate) fn awaited_watch(&self) -> Option<Kind> {
        self.state.scaler.as_ref()?.awaits_pods().then(|| self.state.spec.front.pods())
    }

    pub(crate) fn take_report(&mut self, now: Time, report: Report) {
        self.state.signal.take_report(now, report, self.state.spec.signal.metric);
    }

    pub(crate) fn take_news(&mut self, news: News, seen: Observed) {
        let share = self.view(seen).share_of_target();
        let State { pods, listed, sizer, .. } = &mut self.state;
        if let Some((sizer, usage)) = sizer.as_mut().zip(news.usage.as_ref()) {
            sizer.sample(seen.now, pods, usage, share);
        }
        if let Some(listed) = listed {
            listed.take_news(seen.now, news);
        }
    }

    pub(crate) fn take_routes(&mut self, routes: Result<Arc<Routes>, ApiError>) {
        if let Some(inheritor) = self.state.scaler.as_mut().and_then(|scaler| scaler.inheritor.as_mut()) {
            inheritor.take_routes(routes);
        }
    }

    pub(crate) fn take_stat(&mut self, pushed: &Pushed, seen: Observed) {
        let Pushed { second, stat, refused_port, .. } = pushed;
        if *refused_port > 0 || !self.state.symptoms.is_empty() {
            let setup = verdict::setup(self.view(seen));
            self.state.symptoms.follow_connections(seen.now, Sign::of_report(pushed), setup);
        }
        let load = match self.state.spec.front {
            // Beside a signal, the pods tell of the requests that have reached them.
            Front::Activator | Front::Standby if self.state.spec.is_scraped() => {
                ByMetric::new(stat.held_concurrency, 0.0)
            }
            _ => reports::own(stat),
        };
        self.state.signal.take_stat(*second, stat, load);
    }

    pub(crate) fn take_probe(&mut self, now: Time, attempt: u64, has_passed: bool) {
        self.state.scaler.iter_mut().for_each(|scaler| scaler.prober.take_answer(now, attempt, has_passed));
    }

    /// Its recent steps, if it is scaled and has had load lately.
    pub(crate) fn recording(&self) -> Option<Recording> {
        self.state.scaler.as_ref()?.steps.export(&self.state.key)
    }

    /// See [`writes::due`].
    pub(crate) fn due(&self, lane: Lane, seen: Observed, thorough: bool) -> Option<Priority> {
        match lane {
            _ if self.waits_for_scale(lane) => None,
            Lane::Event => self.journal.events.is_waiting().then_some(Priority::Event),
            _ => writes::due(self.view(seen), lane, thorough),
        }
    }

    /// What tells of a scale write never gets ahead of it, nor competes with it for the API server.
    fn waits_for_scale(&self, lane: Lane) -> bool {
        matches!(lane, Lane::MetricStatus | Lane::AutoscalerStatus | Lane::Event | Lane::SignalMetric)
            && self.lanes.is_busy(Lane::Scale)
    }

    /// Makes up the write for `lane`, if it still needs one.
    pub(crate) fn write(&mut self, lane: Lane, seen: Observed) -> Option<Write> {
        match lane {
            _ if self.waits_for_scale(lane) => None,
            Lane::Event => Some(Write::Object(self.journal.events.next_request(&self.state.key)?, None)),
            Lane::Scale => self.scale_write(seen),
            Lane::SignalMetric => signal_metrics::write(self.view(seen)).inspect(|write| {
                let (failed, name) = (&mut self.state.failed_metrics, write.object(&self.state.key));
                failed.retain(|it| **it != *name.name());
                failed.drain(..failed.len().saturating_sub(MAX_FAILED_METRICS));
                failed.push(name.name().into());
            }),
            Lane::DeletionCost => {
                let (pod, cost) = self.state.scaler.as_mut()?.hold.as_mut()?.next_cost(seen.now)?;
                Some(Write::Object(set_cost(self.state.key.namespace(), &pod, cost), None))
            }
            Lane::FrontPort => front_writes::port(self.view(seen)),
            Lane::EndpointSlice => front_writes::slice(self.view(seen)).map(|(write, _)| write),
            Lane::Resize => {
                let Resize { pod, request, changes } = sizes::next_resize(self.view(seen))?;
                let sizer = self.state.sizer.as_mut()?;
                sizer.resizing = format!("pod {pod}: {changes}");
                sizer.resized.insert(pod, seen.now);
                Some(Write::Object(request, None))
            }
            _ => {
                let version = seen.objects.version(lane.kind()?).cloned();
                Some(Write::Object(writes::request(self.view(seen), lane)?, version))
            }
        }
    }

    fn scale_write(&mut self, seen: Observed) -> Option<Write> {
        let target = &self.state.scaler.as_ref()?.target;
        let (scale, priority) = target.due(seen.now)?;
        let leaves_some =
            matches!(scale, Scale::To(count) if (1..self.state.pods.counts.ready).contains(&count));
        let needs_costs = priority == Priority::Routine && leaves_some && !target.has_costs;
        let costs = needs_costs.then(|| deletion_costs(self.view(seen))).filter(|costs| !costs.is_empty());
        let Scaler { target, plan, winners, .. } = self.state.scaler.as_deref_mut()?;
        if let Some(costs) = costs {
            target.has_costs = true;
            return Some(Write::DeletionCosts(costs));
        }
        target.sending(seen.now, scale, || {
            plan.as_ref().map(|plan| summary(plan, winners)).unwrap_or_default()
        });
        Some(Write::Scale(seen.objects.autoscaler.as_ref()?.spec.scale_target_ref.clone(), scale))
    }

    /// Takes the answer to a write. The object in it has yet to be stored.
    pub(crate) fn written(
        &mut self,
        lane: Lane,
        result: Result<&Raw, &ApiError>,
        seen: Observed,
        outbox: &mut Outbox,
    ) {
        // A lost Event is not sent again, and so must not hold up the next.
        self.lanes.finish(lane, seen.now, result.err().filter(|_| lane != Lane::Event), &mut outbox.rng);
        self.note_permission(lane, result.err(), seen.now);
        if lane == Lane::SignalMetric && result.is_ok() {
            self.state.failed_metrics.pop();
        }
        if matches!(lane, Lane::FrontPort | Lane::EndpointSlice) {
            self.state.fronting.iter_mut().for_each(|fronting| fronting.written(seen.now, result.err()));
        }
        let answered = self.state.scaler.as_mut().filter(|_| lane == Lane::Scale).map(|scaler| {
            let read = |raw| Replicas::read(raw).map_err(|unreadable| ApiError::new(422, unreadable));
            scaler.target.answered(result.map_err(ApiError::clone).and_then(read).as_ref(), seen)
        });
        let (view, instruments) = (View { state: &self.state, seen }, &outbox.instruments);
        if let Some((scaling, is_edited)) = answered {
            scaling.into_iter().for_each(|scaling| self.journal.note_scaled(view, *scaling, instruments));
            is_edited.then(|| self.journal.note_edit(view, instruments));
        }
        if let Some(sizer) = view.sizer.as_ref().filter(|_| lane == Lane::Resize && result.is_ok()) {
            info!(workload = %view.key, "resized {}", sizer.resizing);
            self.journal.post(view, Reason::Resized, sizer.resizing.clone(), instruments);
        }
        // A signal's Metric meets a conflict again and again only if something else has its name.
        let is_lasting = |error: &&ApiError| !error.is_conflict() || lane == Lane::SignalMetric;
        if let Some(error) =
            result.err().filter(|it| is_lasting(it) && self.lanes.failures(lane) == REPORTED_FAILURE)
        {
            warn!(workload = %view.key, write = lane.name(), "a write keeps failing: {error}");
            let is_status = matches!(lane, Lane::MetricStatus | Lane::AutoscalerStatus);
            let reason = if is_status { Reason::UpdateFailed } else { Reason::InternalError };
            let message = format!("cannot write the {}: {error}", lane.name().replace('_', " "));
            self.journal.post(view, reason, message, instruments);
        }
        (lane == Lane::Scale).then(|| self.examine_pods(seen));
    }

    fn note_permission(&mut self, lane: Lane, error: Option<&ApiError>, now: Time) {
        let (refused, denied) = (&mut self.state.refused, error.and_then(ApiError::denied));
        if error.is_none() || denied.is_some() {
            let was_refused = refused.extract_if(.., |it| it.0 == lane).count() > 0;
            if let Some(denied) = denied {
                (!was_refused).then(|| warn!(workload = %self.state.key, "{denied}"));
                refused.push((lane, denied, now + REFUSAL_SHOWN_FOR));
            }
        }
    }
}
