//! The loop around the controller.

use std::sync::Arc;

use anyhow::{Result, ensure};
use bellows_collector::{Clock, Collector, Services, listed::Prometheus};
use bellows_controller::{Controller, Effect, Input, election::Directory};
use bellows_diagnostics::Instruments;
use bellows_policy::Time;
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep_until},
};

use super::{forward::Forwarder, inspector::Question, probe, takeover};
use crate::{
    api_server::{ApiServer, Streams},
    logging::LogLevel,
};

/// The most inputs of one sort that are taken before the controller acts.
const BATCH: usize = 256;

/// What the driver is connected to.
pub(crate) struct Links {
    pub(crate) clock: Clock,
    pub(crate) server: ApiServer,
    pub(crate) collector: Collector,
    pub(crate) services: Services,
    pub(crate) instruments: Arc<Instruments>,
    pub(crate) log_level: LogLevel,
    pub(crate) directory: watch::Sender<Directory>,
    /// For the ends of what the controller has started, which its own limits bound.
    pub(crate) answers: (mpsc::UnboundedSender<Input>, mpsc::UnboundedReceiver<Input>),
    /// For what comes from the stats port, which is dropped when this is full.
    pub(crate) pushes: (mpsc::Sender<Input>, mpsc::Receiver<Input>),
    pub(crate) questions: mpsc::Receiver<Question>,
}

pub(crate) struct Driver {
    controller: Controller,
    links: Links,
    streams: Streams,
    forwarder: Forwarder,
    prometheus: Prometheus,
}

impl Driver {
    pub(crate) fn new(controller: Controller, links: Links) -> Self {
        let forwarder = Forwarder::new(links.clock, links.pushes.0.clone(), links.instruments.clone());
        Self {
            controller,
            streams: Streams::new(links.server.clone()),
            forwarder,
            prometheus: Prometheus::default(),
            links,
        }
    }

    /// Runs until the controller has stopped, or the collector's thread has died.
    pub(crate) async fn run(&mut self) -> Result<()> {
        let (clock, mut inputs, mut events) = (self.links.clock, Vec::new(), Vec::new());
        let now = || Time(clock.millis());
        loop {
            while let Some(effect) = self.controller.poll() {
                if matches!(effect, Effect::Stopped) {
                    return Ok(());
                }
                self.perform(effect);
            }
            ensure!(!self.links.collector.has_stopped(), "the collector has stopped");
            let alarm = clock.instant(self.controller.poll_timeout().map_or(u64::MAX, |at| at.0));
            // The requests that were just started, and the servers, share this thread.
            if self.has_input() || alarm <= Instant::now() {
                tokio::task::yield_now().await;
            }
            tokio::select! {
                Some(input) = self.links.pushes.1.recv() => inputs.push(input),
                _ = self.links.answers.1.recv_many(&mut inputs, BATCH) => {}
                _ = self.streams.events.recv_many(&mut events, BATCH) => {}
                Some(question) = self.links.questions.recv() => question(&self.controller, now()),
                () = sleep_until(alarm) => inputs.push(Input::Timeout),
            }
            inputs.extend(events.drain(..).map(|(kind, id, event)| Input::Watch(kind, id, event)));
            inputs.drain(..).for_each(|input| self.controller.handle(now(), input));
        }
    }

    fn has_input(&self) -> bool {
        let Links { pushes: (_, pushes), answers: (_, answers), questions, .. } = &self.links;
        !(pushes.is_empty() && answers.is_empty() && questions.is_empty() && self.streams.events.is_empty())
    }

    fn perform(&mut self, effect: Effect) {
        let Links { clock, server, collector, services, log_level, directory, answers: (answers, _), .. } =
            &self.links;
        match effect {
            Effect::Watch(effect) => self.streams.perform(effect),
            Effect::Send { id, request, deadline } => {
                let (server, answers, deadline) =
                    (server.clone(), answers.clone(), clock.instant(deadline.0));
                tokio::spawn(async move {
                    drop(answers.send(Input::Answer(id, server.send(request, deadline).await)))
                });
            }
            Effect::Scrape { id, target, series } => collector.scrape(id, target, series),
            Effect::StopScraping(id) => collector.stop(id),
            Effect::ReadPage(read) => {
                let (id, answers) = (read.id, answers.clone());
                collector.read_page(read, move |answer| drop(answers.send(Input::PageRead(id, answer))));
            }
            Effect::ForgetPage(id) => collector.forget_page(id),
            Effect::Query { id, query } => {
                let (prometheus, answers) = (self.prometheus.clone(), answers.clone());
                tokio::spawn(
                    async move { drop(answers.send(Input::Queried(id, prometheus.ask(&query).await))) },
                );
            }
            Effect::Probe { id, host, port } => {
                let (services, answers) = (services.clone(), answers.clone());
                tokio::spawn(async move {
                    drop(answers.send(Input::Probed(id, probe::is_activator(&services, &host, port).await)))
                });
            }
            Effect::Forward { urls, stats } => self.forwarder.send(urls, stats),
            Effect::Announce(address, news) => drop(tokio::spawn(takeover::announce(address, news))),
            Effect::Directory(new) => {
                self.forwarder.retain(&new);
                directory.send_replace(new);
            }
            Effect::SetLogLevel(level) => log_level.set(level),
            Effect::Stopped => {}
        }
    }
}
