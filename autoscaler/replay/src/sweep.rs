//! Searches settings for the trade between waiting and pod-seconds.
//!
//! A full grid has thousands of points. So the search starts from the defaults, and then again and
//! again takes one run that no other beats on both counts, and changes one of its settings at a time.

use std::collections::{BTreeMap, BTreeSet};

use bellows_policy::Settings;

use crate::{Contender, Model, Outcome, Scaler, Setup, SimulationError, Trace, simulation::fewest_pods};

/// Annotations without their prefix, and their values.
pub type Choice = BTreeMap<&'static str, String>;

/// One setting to search, and the values to try besides leaving it alone.
pub type Axis = (&'static str, Vec<String>);

/// One policy with one choice of settings, and what came of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    /// The name to show.
    pub policy: String,
    /// What the search changed.
    pub choice: Choice,
    /// The result.
    pub outcome: Outcome,
}

/// A search over one trace.
#[derive(Debug)]
pub struct Sweep<'a> {
    trace: &'a Trace,
    setup: Setup,
    /// The longest acceptable 99th percentile of the wait, in seconds.
    pub(crate) goal: Option<f64>,
    pub(crate) trials: Vec<Trial>,
}

impl<'a> Sweep<'a> {
    /// A search for the cheapest settings with a 99th percentile of at most `goal` seconds, or
    /// without one, for the whole trade.
    pub fn new(trace: &'a Trace, model: &'a Model, goal: Option<f64>) -> Self {
        Self::with_setup(trace, Setup::new(trace, model, &Settings::default()), goal)
    }

    /// The same, for a workload of which more is given than its pods.
    pub fn with_setup(trace: &'a Trace, setup: Setup, goal: Option<f64>) -> Self {
        Self { trace, setup, goal, trials: Vec::new() }
    }

    /// The fewest fixed pods that meet the goal. More pods never make a request wait longer.
    pub fn enough_pods(&self) -> u32 {
        let suffice = |pods| {
            let outcome = self.setup.run(self.trace, &Contender::Fixed(pods));
            outcome.is_ok_and(|outcome| outcome.p99_wait_seconds <= self.goal.unwrap_or(0.0))
        };
        fewest_pods(1, suffice)
    }

    /// Tries each of these fixed counts.
    pub fn try_fixed(&mut self, counts: impl IntoIterator<Item = u32>) {
        let counts = BTreeSet::from_iter(counts);
        let fixed = Vec::from_iter(counts.iter().map(|&pods| Contender::Fixed(pods)));
        for (pods, outcome) in counts.into_iter().zip(self.setup.run_all(self.trace, &fixed)) {
            let choice = ["min-scale", "max-scale"].map(|key| (key, pods.to_string())).into();
            self.trials.extend(outcome.map(|outcome| Trial { policy: "fixed".into(), choice, outcome }));
        }
    }

    /// Makes up to `runs` runs of one policy. `scaler` resolves a choice, unless it is invalid.
    /// Fails only if the unchanged settings cannot be simulated.
    pub fn search(
        &mut self,
        policy: &str,
        axes: &[Axis],
        runs: usize,
        scaler: impl Fn(&Choice) -> Option<Scaler>,
    ) -> Result<(), SimulationError> {
        self.explore(policy, axes, runs, |choice| scaler(choice).map(Into::into))
    }

    /// Like [`search`](Self::search), for [`simulate_hpa`](crate::simulate_hpa).
    pub fn search_hpa(
        &mut self,
        policy: &str,
        axes: &[Axis],
        runs: usize,
        settings: impl Fn(&Choice) -> Option<Settings>,
    ) -> Result<(), SimulationError> {
        self.explore(policy, axes, runs, |choice| settings(choice).map(|it| Contender::Hpa(Box::new(it))))
    }

    fn explore(
        &mut self,
        policy: &str,
        axes: &[Axis],
        runs: usize,
        scaler: impl Fn(&Choice) -> Option<Contender>,
    ) -> Result<(), SimulationError> {
        let (mut tried, mut expanded) = (Vec::new(), BTreeSet::new());
        let mut batch = vec![Choice::new()];
        loop {
            let (known, mut choices) = (tried.len(), Vec::new());
            for choice in batch {
                if let Some(scaler) = scaler(&choice).filter(|it| tried.len() < runs && !tried.contains(it)) {
                    tried.push(scaler);
                    choices.push(choice);
                }
            }
            let outcomes = self.setup.run_all(self.trace, &tried[known..]);
            for (choice, outcome) in choices.into_iter().zip(outcomes) {
                match outcome {
                    Ok(outcome) => self.trials.push(Trial { policy: policy.into(), choice, outcome }),
                    Err(error) if choice.is_empty() => return Err(error),
                    Err(_) => {}
                }
            }
            let Some(centre) = self.next_centre(policy, &expanded).filter(|_| tried.len() < runs) else {
                return Ok(());
            };
            batch = neighbours(&centre, axes);
            expanded.insert(centre);
        }
    }

    /// The point of the front to look around next: the one nearest to the goal, or without a goal
    /// the one farthest from those that have been looked around.
    fn next_centre(&self, policy: &str, expanded: &BTreeSet<Choice>) -> Option<Choice> {
        let front = self.front(policy);
        let done: Vec<_> = (0..front.len()).filter(|&at| expanded.contains(&front[at].choice)).collect();
        let open = (0..front.len()).filter(|at| !done.contains(at));
        let next = match self.goal {
            Some(_) => {
                let best = front.iter().position(|trial| self.meets(trial)).unwrap_or(front.len());
                open.min_by_key(|at| at.abs_diff(best))
            }
            None => {
                let distance = |at: &usize| done.iter().map(|it| it.abs_diff(*at)).min();
                open.rev().max_by_key(|at| distance(at).unwrap_or((*at).min(front.len() - at)))
            }
        };
        next.map(|at| front[at].choice.clone())
    }

    /// Every run so far.
    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    /// The names of the policies, in the order in which they were tried.
    pub fn policies(&self) -> Vec<&str> {
        let mut seen = BTreeSet::new();
        self.trials.iter().map(|trial| &*trial.policy).filter(|&name| seen.insert(name)).collect()
    }

    /// The runs of `policy` that no other of its runs beats on both counts, the cheapest first.
    pub fn front(&self, policy: &str) -> Vec<&Trial> {
        let mut trials: Vec<_> = self.trials.iter().filter(|trial| trial.policy == policy).collect();
        trials.sort_by(|a, b| by_cost(a, b));
        let mut shortest = f64::INFINITY;
        trials.retain(|trial| {
            let is_shorter = trial.outcome.p99_wait_seconds < shortest;
            shortest = shortest.min(trial.outcome.p99_wait_seconds);
            is_shorter
        });
        trials
    }

    /// Whether there is a goal and `trial` meets it.
    pub fn meets(&self, trial: &Trial) -> bool {
        self.goal.is_some_and(|goal| trial.outcome.p99_wait_seconds <= goal)
    }

    /// The cheapest run of `policy` that meets the goal, or else the one that comes closest.
    pub fn best(&self, policy: &str) -> Option<&Trial> {
        let front = self.front(policy);
        front.iter().find(|trial| self.meets(trial)).or(front.last()).copied()
    }

    /// The cheapest of all runs that meet the goal.
    pub fn cheapest(&self) -> Option<&Trial> {
        self.trials.iter().filter(|trial| self.meets(trial)).min_by(|a, b| by_cost(a, b))
    }

    /// The runs to show: each policy's best for a goal, and otherwise its whole front.
    pub fn highlights(&self) -> Vec<&Trial> {
        let of =
            |policy| if self.goal.is_some() { Vec::from_iter(self.best(policy)) } else { self.front(policy) };
        self.policies().into_iter().flat_map(of).collect()
    }

    /// The pod-seconds and the wait at which a chart should end. Far worse runs would squeeze the rest.
    pub fn extent(&self) -> (f64, f64) {
        let defaults = self.trials.iter().filter(|trial| trial.choice.is_empty());
        let best = self.policies().into_iter().filter_map(|policy| self.best(policy));
        let shown = defaults.chain(best).map(|trial| &trial.outcome);
        let start = (1.0, self.goal.unwrap_or(0.0).max(0.5) * 2.0);
        let (cost, wait) = shown.fold(start, |(cost, wait): (f64, f64), outcome| {
            (cost.max(outcome.pod_seconds), wait.max(outcome.p99_wait_seconds))
        });
        (cost * 1.1, wait * 1.1)
    }
}

/// The cheaper first; at the same cost the quicker, and then the one with fewer settings.
fn by_cost(a: &Trial, b: &Trial) -> std::cmp::Ordering {
    (a.outcome.pod_seconds.total_cmp(&b.outcome.pod_seconds))
        .then(a.outcome.p99_wait_seconds.total_cmp(&b.outcome.p99_wait_seconds))
        .then(a.choice.len().cmp(&b.choice.len()))
}

fn neighbours(centre: &Choice, axes: &[Axis]) -> Vec<Choice> {
    let mut all = Vec::new();
    for (key, values) in axes {
        for value in std::iter::once(None).chain(values.iter().map(Some)) {
            let mut choice = centre.clone();
            choice.remove(key);
            choice.extend(value.map(|value| (*key, value.clone())));
            all.push(choice);
        }
    }
    all
}
