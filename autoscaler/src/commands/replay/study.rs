//! What a comparison and a sweep both start from.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use bellows_policy::Mode;
use bellows_replay::{
    Inputs, Model, Setup, Trace, Understood,
    report::{Subject, figures},
};

use super::{
    options::{Candidate, Options, POLICIES},
    settings::{Changes, POLICY, note_unused},
    source,
};
use crate::commands::files::note;
use crate::commands::terminal::{Output, printable};

/// A trace, and the workload that it is sent to.
pub(super) struct Study {
    pub(super) trace: Trace,
    pub(super) setup: Setup,
    pub(super) inputs: Inputs,
    pub(super) changes: Changes,
    pub(super) candidates: Vec<Candidate>,
    pub(super) subject: Subject,
    /// The facts, for a terminal.
    pub(super) heading: String,
}

impl Study {
    pub(super) async fn new(options: &Options, path: &Path, changes: Changes) -> Result<Self> {
        let inputs = Inputs { plain: true, ..Inputs::default() };
        let settings = changes.resolve(&inputs).context("--set")?;
        ensure!(settings.mode != Mode::Off, "--set bellows-mode: with off, no pod would ever start");
        let model = Model {
            startup: options.startup,
            container_concurrency: options.container_concurrency.unwrap_or(0),
            initial_pods: if changes.annotations.contains_key("initial-scale") {
                settings.initial_scale
            } else {
                0
            },
            on_calendar: settings.schedule.is_some() || settings.learned_bounds,
        };
        let mut candidates = options.policy.clone();
        if candidates.is_empty() {
            let set = changes.annotations.get(POLICY).filter(|name| !name.is_empty());
            let names = POLICIES.into_iter().filter(|name| set.is_none_or(|set| set == name));
            candidates.extend(names.map(Candidate::Policy));
            let has_bounds = changes.pairs().any(|(key, _)| key == "min-scale" || key == "max-scale");
            candidates
                .extend((options.sweep && set.is_none() && !has_bounds).then_some(Candidate::Fixed(None)));
        }
        if let Some(html) = &options.html {
            let is_input =
                html.canonicalize().is_ok_and(|html| path.canonicalize().is_ok_and(|it| it == html));
            ensure!(!is_input, "--html would overwrite the trace");
        }

        let reading = options.columns.options();
        let has_filter = !(reading.only.is_empty() && reading.skip.is_empty());
        let (title, trace, understood) = source::read(path, reading).await?;
        // A sweep leaves alone what is set, so there even a default has an effect.
        let unused = changes.without_effect([&inputs]).into_iter().filter(|_| !options.sweep);
        note_unused(unused.filter(|&key| key != "initial-scale"));
        let mut facts = trace_facts(&trace, &understood, has_filter);
        if options.output == Output::Json {
            facts.iter().for_each(|fact| note(fact));
        }
        let mut setup = Setup::new(&trace, &model, &settings);
        (setup.is_scraped, setup.min_awake) = (options.scrapes, changes.min_awake(&inputs));
        facts.extend(model_facts(&setup, &changes));
        let heading = facts.iter().map(|fact| printable(fact) + "\n").collect();
        understood.warnings.iter().for_each(|warning| note(warning));
        facts.extend(understood.warnings);
        let subject = Subject { title, facts };
        Ok(Self { trace, setup, inputs, changes, candidates, subject, heading })
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", figures::grouped(count as f64), if count == 1 { "" } else { "s" })
}

/// What was understood of the file.
fn trace_facts(trace: &Trace, understood: &Understood, has_filter: bool) -> Vec<String> {
    let span = figures::span(trace.span().as_secs_f64());
    let mean = figures::span(trace.work() / trace.requests() as f64);
    let &Understood { format, used, skipped, filtered, first_skipped, .. } = understood;
    let mut rows = format!("{} used, {} skipped", counted(used, "row"), figures::grouped(skipped as f64));
    if let Some(line) = first_skipped {
        rows += &format!(" (the first is line {line})");
    }
    if has_filter {
        rows += &format!(", {} left out by the filter", figures::grouped(filtered as f64));
    }
    let mut facts = vec![
        format!("{} in {span}, with a mean duration of {mean}.", counted(trace.requests(), "request")),
        format!("The format is {format}: {rows}."),
    ];
    facts.extend_from_slice(&understood.meanings);
    facts
}

fn model_facts(setup: &Setup, changes: &Changes) -> Vec<String> {
    let model = setup.model;
    let slots = match model.container_concurrency {
        0 => {
            "any number of requests, so only a cold start makes one wait; see --container-concurrency".into()
        }
        1 => "1 request at a time".into(),
        limit => format!("{limit} requests at once"),
    };
    let mut facts =
        vec![format!("A pod starts in {} and takes {slots}.", figures::span(model.startup.as_secs_f64()))];
    facts.extend(setup.is_scraped.then(|| "The load is scraped from a sample of the pods.".into()));
    let (slots, price) = (figures::short(setup.slots(), 2), figures::short(setup.wait_cost(), 2));
    facts.push(format!("Each second costs 1 for an idle slot, of which a pod has {slots}, and {price} for a request without one."));
    let pairs = Vec::from_iter(changes.pairs().map(|(key, value)| format!("{key}={value}")));
    facts.extend((!pairs.is_empty()).then(|| format!("Settings: {}.", pairs.join(", "))));
    facts
}
