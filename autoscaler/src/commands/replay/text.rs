//! Tables and a chart for a terminal.

use bellows_replay::{Outcome, Sweep, report::figures};

const CHART_COLUMNS: usize = 66;
const CHART_ROWS: usize = 15;

/// Columns as wide as their content, with numbers to the right.
pub(super) fn table(rows: &[Vec<String>], is_text: impl Fn(usize) -> bool) -> String {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width =
        |column| rows.iter().filter_map(|row| row.get(column)).map(|it: &String| it.chars().count()).max();
    let widths = Vec::from_iter((0..columns).map(|column| width(column).unwrap_or(0)));
    let line = |row: &Vec<String>| {
        let cells =
            row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| match is_text(column) {
                true => format!("{cell:width$}  "),
                false => format!("{cell:>width$}  "),
            });
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// Each row has its policy, its outcome, and perhaps its settings.
pub(super) fn outcomes<'a>(
    rows: impl Iterator<Item = (&'a str, &'a Outcome, Option<String>)> + Clone,
) -> String {
    let ideal = figures::ideal_cost(rows.clone().map(|row| row.1));
    let mut lines =
        vec![Vec::from_iter(["Policy"].into_iter().chain(figures::headings(ideal)).map(str::to_uppercase))];
    let columns = lines[0].len();
    for (policy, outcome, settings) in rows {
        lines.push(
            [policy.to_owned()].into_iter().chain(figures::row(outcome, ideal)).chain(settings).collect(),
        );
    }
    if lines.iter().any(|line| line.len() > columns) {
        lines[0].push("SETTINGS".into());
    }
    table(&lines, |column| column == 0 || column >= columns)
}

/// The p99 wait against pod-seconds, with each policy's best runs as its initial.
pub(super) fn chart(sweep: &Sweep, goal: Option<f64>) -> String {
    let (cost, wait) = sweep.extent();
    let place = |value: f64, end: f64, cells: usize| (value / end * (cells - 1) as f64).round() as usize;
    let mut grid = [[' '; CHART_COLUMNS]; CHART_ROWS];
    if let Some(row) = goal.and_then(|goal| grid.get_mut(place(goal, wait, CHART_ROWS))) {
        row.fill('-');
    }
    let initial = |policy: &str| policy.chars().next().unwrap_or('?');
    let policies = sweep.policies();
    let marks = (sweep.trials().iter().map(|trial| (trial, '.')))
        .chain(policies.iter().flat_map(|policy| sweep.front(policy)).map(|it| (it, initial(&it.policy))))
        .chain(
            sweep
                .trials()
                .iter()
                .filter(|it| it.choice.is_empty())
                .map(|it| (it, initial(&it.policy).to_ascii_uppercase())),
        )
        .chain(sweep.cheapest().map(|trial| (trial, '*')));
    for (trial, mark) in marks {
        let row = grid.get_mut(place(trial.outcome.p99_wait_seconds, wait, CHART_ROWS));
        if let Some(cell) =
            row.and_then(|row| row.get_mut(place(trial.outcome.pod_seconds, cost, CHART_COLUMNS)))
        {
            *cell = mark;
        }
    }

    let mut text = String::from("  p99 wait\n");
    for (index, row) in grid.iter().enumerate().rev() {
        let value = wait * index as f64 / (CHART_ROWS - 1) as f64;
        let label = if index % (CHART_ROWS / 2) == 0 { figures::span(value) } else { String::new() };
        text += &format!("{label:>10} |{}\n", String::from_iter(row).trim_end());
    }
    let (half, end) = (CHART_COLUMNS / 2, format!("{} pod-seconds", figures::grouped(cost)));
    text += &format!("{:>12}{}\n", "+", "-".repeat(CHART_COLUMNS));
    text += &format!(
        "{:>13}{:>half$}{end:>rest$}\n",
        "0",
        figures::grouped(cost / 2.0),
        rest = CHART_COLUMNS - half - 1
    );
    let legend = Vec::from_iter(policies.iter().map(|policy| format!("{} {policy}", initial(policy))));
    let chosen = if sweep.cheapest().is_some() { ", * the choice" } else { "" };
    text + &format!("{:12}{} (a capital is unchanged), . beaten{chosen}\n", "", legend.join(", "))
}
