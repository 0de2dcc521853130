//! One run for each policy, side by side.

use anyhow::{Context, Result};
use bellows_replay::{
    Contender, Outcome,
    report::{self, figures},
};
use serde::Serialize;

use super::{
    options::{Candidate, Options},
    settings::POLICY,
    study::Study,
    text,
};
use crate::commands::files::{print, save};
use crate::commands::terminal::{self, Output};

/// One line of `-o json`.
#[derive(Serialize)]
pub(super) struct Line<'a> {
    policy: &'a str,
    pod_seconds: f64,
    mean_wait_seconds: f64,
    p99_wait_seconds: f64,
    peak_pods: u64,
    cold_starts: u64,
    panics: u64,
    cost: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost_over_ideal: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost_floor: Option<f64>,
}

impl<'a> Line<'a> {
    pub(super) fn new(policy: &'a str, outcome: &Outcome, ideal: Option<f64>) -> Self {
        Self {
            policy,
            pod_seconds: outcome.pod_seconds,
            mean_wait_seconds: outcome.mean_wait_seconds,
            p99_wait_seconds: outcome.p99_wait_seconds,
            peak_pods: outcome.peak_pods,
            cold_starts: outcome.cold_starts,
            panics: outcome.panics,
            cost: outcome.cost,
            cost_over_ideal: ideal.map(|ideal| outcome.cost / ideal),
            cost_floor: outcome.cost_floor,
        }
    }
}

/// What to run for `candidate`, and the candidate with any count filled in.
fn contender(candidate: Candidate, study: &Study) -> Result<(Candidate, Contender)> {
    let settings =
        |policy: &str| study.changes.with([(POLICY, policy.into())]).resolve(&study.inputs).map(Box::new);
    let count =
        |given: Option<u32>, fixed| given.unwrap_or_else(|| study.setup.cheapest_count(&study.trace, fixed));
    Ok(match candidate {
        Candidate::Policy(name) => (candidate, Contender::Policy(settings(name)?)),
        Candidate::Hpa => (candidate, Contender::Hpa(settings("")?)),
        Candidate::Ideal => (candidate, Contender::Ideal),
        Candidate::Fixed(pods) => {
            let pods = count(pods, Contender::Fixed);
            (Candidate::Fixed(Some(pods)), Contender::Fixed(pods))
        }
        Candidate::FixedCold(pods) => {
            let pods = count(pods, Contender::FixedCold);
            (Candidate::FixedCold(Some(pods)), Contender::FixedCold(pods))
        }
    })
}

pub(super) fn run(options: &Options, study: &Study) -> Result<()> {
    let (candidates, contenders): (Vec<_>, Vec<_>) =
        study.candidates.iter().map(|&it| contender(it, study)).collect::<Result<_>>()?;
    let mut runs = Vec::new();
    for (candidate, outcome) in candidates.iter().zip(study.setup.run_all(&study.trace, &contenders)) {
        runs.push((candidate.to_string(), outcome.with_context(|| format!("cannot simulate {candidate}"))?));
    }
    let outcomes = runs.iter().map(|(_, outcome)| outcome);
    let (ideal, remark) = (figures::ideal_cost(outcomes.clone()), figures::on_ideal(outcomes));
    if let Some(path) = &options.html {
        save(path, &report::comparison(&study.subject, &study.trace, &runs))?;
    }
    print(&match options.output {
        Output::Json => runs
            .iter()
            .map(|(policy, outcome)| terminal::json(&Line::new(policy, outcome, ideal)))
            .collect::<Result<_, _>>()?,
        Output::Text => {
            let rows = runs.iter().map(|(policy, outcome)| (&**policy, outcome, None));
            let remark = remark.map(|remark| format!("\n{remark}\n")).unwrap_or_default();
            format!("{}\n{}{}{remark}", study.heading, text::outcomes(rows), ratios(&runs))
        }
    })
}

/// Each later run against the first.
fn ratios(runs: &[(String, Outcome)]) -> String {
    let [(first, base), others @ ..] = runs else { return String::new() };
    let lines = others.iter().map(|(policy, outcome)| {
        let pairs = [
            ("pod-seconds", outcome.pod_seconds, base.pod_seconds),
            ("mean wait", outcome.mean_wait_seconds, base.mean_wait_seconds),
        ];
        let comparable = pairs.into_iter().filter(|&(.., base)| base > 0.0);
        let ratios =
            comparable.map(|(what, own, base)| format!("{} × the {what}", figures::short(own / base, 2)));
        let ratios = Vec::from_iter(ratios).join(" and ");
        if ratios.is_empty() { ratios } else { format!("{policy} has {ratios} of {first}.\n") }
    });
    let lines: String = lines.collect();
    if lines.is_empty() { lines } else { format!("\n{lines}") }
}
