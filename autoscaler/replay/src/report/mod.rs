//! Reports as one HTML file each, with no script and nothing to fetch.

mod chart;
pub mod figures;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::chart::{Chart, Scale};
use crate::{
    Outcome, Sweep, Trace, Trial,
    simulation::{Point, Timeline},
    trace::{Micros, seconds},
};

/// How many colours the style sheet has.
const COLOURS: usize = 6;

/// What a report is about.
#[derive(Clone, Debug)]
pub struct Subject {
    /// The trace's name.
    pub title: String,
    /// The size of the trace, the model and the settings, a sentence each.
    pub facts: Vec<String>,
}

fn colour(index: usize) -> String {
    format!("c{}", index % COLOURS)
}

fn page(subject: &Subject, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (subject.title) " · Bellows replay" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { main {
                h1 { "Replay of " (subject.title) }
                ul.facts.quiet { @for fact in &subject.facts { li { (fact) } } }
                (body)
            } }
        }
    };
    page.into_string()
}

fn name(index: usize, name: &str) -> Markup {
    html! { span.name { span class={ "swatch " (colour(index)) } {} (name) } }
}

/// Each row has its colour, its policy, its outcome, and perhaps its settings.
fn table<'a>(rows: impl Iterator<Item = (usize, &'a str, &'a Outcome, Option<String>)> + Clone) -> Markup {
    let outcomes = rows.clone().map(|row| row.2);
    let (ideal, remark) = (figures::ideal_cost(outcomes.clone()), figures::on_ideal(outcomes));
    html! {
        section.card { table {
            tr.head {
                th { "Policy" }
                @for heading in figures::headings(ideal) { th.number { (heading) } }
                @if rows.clone().any(|row| row.3.is_some()) { th { "Settings" } }
            }
            @for (index, policy, outcome, settings) in rows {
                tr {
                    td.wide { (name(index, policy)) }
                    @for (cell, heading) in figures::row(outcome, ideal).zip(figures::headings(ideal)) {
                        td.number data-heading=(heading) { (cell) }
                    }
                    @if let Some(settings) = settings { td.wide { code { @for pair in settings.split(' ') { span { (pair) } " " } } } }
                }
            }
        } }
        @if let Some(remark) = remark { p.quiet { (remark) } }
    }
}

/// The mean number of requests that would run in each stretch if none ever waited.
fn demand(trace: &Trace) -> Vec<(f64, f64)> {
    let step = Timeline::step(trace.length());
    let stretches = (trace.length() / step + 1) as usize;
    // A request adds to all stretches after its start, and takes away from all after its end.
    let (mut partial, mut whole) = (vec![0.0; stretches], vec![0_i64; stretches]);
    let mut edge = |at: Micros, sign: i64| {
        let index = (at / step) as usize;
        if index < stretches {
            partial[index] += (sign * (step - at % step) as i64) as f64 / step as f64;
            whole[index] += sign;
        }
    };
    for request in trace.arrivals() {
        edge(request.arrival, 1);
        edge(request.arrival + request.duration, -1);
    }
    let mut running = 0;
    let mean = |index: usize| {
        let mean = running as f64 + partial[index];
        running += whole[index];
        (seconds((index as u64 + 1) * step), mean.max(0.0))
    };
    (0..stretches).map(mean).collect()
}

/// The policies side by side, and their pods and waits over time.
pub fn comparison(subject: &Subject, trace: &Trace, runs: &[(String, Outcome)]) -> String {
    let points = || runs.iter().flat_map(|(_, outcome)| &outcome.timeline);
    let highest = |read: fn(&Point) -> f64| points().map(read).fold(0.0, f64::max);
    let time = Scale::time(highest(|point| point.end));
    let over_time = |title: &str, unit, read: fn(&Point) -> f64, show: fn(f64) -> String| {
        let chart = Chart { x: time, y: Scale::new(highest(read) * 1.05, unit), height: 220 };
        let lines = html! {
            @for (index, (_, outcome)) in runs.iter().enumerate() {
                @let values = outcome.timeline.iter().map(|point| (point.end, read(point)));
                (chart.steps(&format!("line {}", colour(index)), values))
            }
        };
        html! {
            section.card {
                h2 {
                    (title)
                    @for (index, (policy, outcome)) in runs.iter().enumerate() {
                        @let peak = outcome.timeline.iter().map(read).fold(0.0, f64::max);
                        (name(index, &format!("{policy}, up to {}", show(peak))))
                    }
                }
                (chart.frame(title, lines))
            }
        }
    };
    let demand = demand(trace);
    let peak = demand.iter().map(|&(_, mean)| mean).fold(0.0, f64::max);
    let chart = Chart { x: time, y: Scale::new(peak * 1.05, "requests"), height: 140 };
    let stretch = figures::span(seconds(Timeline::step(trace.length())));
    let body = html! {
        (table(runs.iter().enumerate().map(|(index, (policy, outcome))| (index, &**policy, outcome, None))))
        section.card {
            h2 { "Demand" span.aside.quiet { "requests that would be running if none waited" } }
            (chart.frame("Demand", chart.steps("area", demand)))
        }
        (over_time("Pods", "pods", |point| point.pods, figures::grouped))
        (over_time("Longest wait", "seconds", |point| point.wait, figures::span))
        p.quiet {
            "Each step of a chart covers " (stretch) " or more. It shows the mean demand, the most pods and "
            "the longest wait of that time. Pods include those that start or drain."
        }
    };
    page(subject, body)
}

/// Says that no run met the search's goal, and which came closest, if that is so.
pub fn shortfall(sweep: &Sweep) -> Option<String> {
    let goal = sweep.goal.filter(|_| sweep.cheapest().is_none())?;
    let wait = |trial: &Trial| trial.outcome.p99_wait_seconds;
    let closest = sweep.highlights().into_iter().min_by(|a, b| wait(a).total_cmp(&wait(b)))?;
    Some(format!(
        "No run met the goal of a p99 wait of at most {}. The closest was {}, with {}.",
        figures::span(goal),
        closest.policy,
        figures::span(wait(closest))
    ))
}

/// Every run of a search, the best of them, and the `advice` to paste.
pub fn sweep(subject: &Subject, sweep: &Sweep, advice: Option<&str>) -> String {
    let (cost, wait) = sweep.extent();
    let chart =
        Chart { x: Scale::new(cost, "pod-seconds"), y: Scale::new(wait, "p99 wait in seconds"), height: 380 };
    let policies = sweep.policies();
    let index = |trial: &Trial| policies.iter().position(|&policy| policy == trial.policy).unwrap_or(0);
    let place = |trial: &Trial| (trial.outcome.pod_seconds, trial.outcome.p99_wait_seconds);
    let dot = |trial: &Trial, class: &str, radius| {
        let [cost, _, wait, ..] = figures::cells(&trial.outcome);
        let tooltip =
            format!("{}, {}: {cost} pod-seconds, {wait}", trial.policy, figures::settings(&trial.choice));
        chart.dot(&format!("{class} {}", colour(index(trial))), place(trial), radius, &tooltip)
    };
    let shown = || sweep.trials.iter().filter(|trial| chart.holds(place(trial)));
    let marks = html! {
        @if let Some(goal) = sweep.goal {
            (chart.line("goal", [(0.0, goal), (cost, goal)]))
            (chart.label((cost, goal), &format!("goal: {}", figures::span(goal))))
        }
        @for trial in shown() { (dot(trial, "faint", 3)) }
        @for (index, policy) in policies.iter().enumerate() {
            @let front = Vec::from_iter(sweep.front(policy).into_iter().filter(|it| chart.holds(place(it))));
            (chart.line(&format!("line {}", colour(index)), front.iter().map(|it| place(it))))
            @for trial in front { (dot(trial, "dot", 4)) }
        }
        @for trial in shown().filter(|trial| trial.choice.is_empty()) {
            (dot(trial, "ring", 6))
        }
        @if let Some(trial) = sweep.cheapest() { (dot(trial, "ring chosen", 9)) }
    };
    let highlights = sweep.highlights();
    let rows = highlights
        .iter()
        .map(|it| (index(it), &*it.policy, &it.outcome, Some(figures::settings(&it.choice))));
    let body = html! {
        @if let Some(shortfall) = shortfall(sweep) { p.card.missed { (shortfall) } }
        @if let Some(advice) = advice {
            section.card { h2 { "The cheapest choice that meets the goal" } pre { (advice) } }
        }
        (table(rows))
        section.card {
            h2 { "Waiting against cost" @for (index, policy) in policies.iter().enumerate() { (name(index, policy)) } }
            (chart.frame("The p99 wait against pod-seconds", marks))
            p.quiet {
                (shown().count()) " of " (sweep.trials.len()) " runs are within the chart. A line joins the runs "
                "that no other of that policy beats on both counts. A coloured ring marks a policy's unchanged "
                "settings" @if sweep.cheapest().is_some() { ", and the large ring the choice" }
                ". Point at a run to see its settings."
            }
        }
    };
    page(subject, body)
}
