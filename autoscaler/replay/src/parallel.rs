//! Independent runs on all cores.

use std::{
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use crate::{Contender, Model, Outcome, Scaler, Setup, SimulationError, Trace, simulate};

/// [`simulate`] for each of `scalers`, with the results in the same order.
pub fn simulate_all(
    trace: &Trace,
    model: &Model,
    scalers: &[Scaler],
) -> Vec<Result<Outcome, SimulationError>> {
    map(scalers, |scaler| simulate(trace, model, scaler))
}

impl Setup {
    /// [`run`](Self::run) for each of `contenders`, with the results in the same order. Any run is a plan
    /// too, so [`Contender::Ideal`] gets the cheapest of them if that beats its own.
    pub fn run_all(&self, trace: &Trace, contenders: &[Contender]) -> Vec<Result<Outcome, SimulationError>> {
        let mut outcomes = map(contenders, |contender| self.run(trace, contender));
        if let Some(best) = outcomes.iter().flatten().min_by(|a, b| a.cost.total_cmp(&b.cost)).cloned() {
            for ideal in
                outcomes.iter_mut().flatten().filter(|it| it.cost_floor.is_some() && it.cost > best.cost)
            {
                *ideal = Outcome { cost_floor: ideal.cost_floor, panics: 0, ..best.clone() };
            }
        }
        outcomes
    }
}

pub(crate) fn map<T: Sync, R: Send + Sync>(inputs: &[T], run: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let results: Vec<_> = inputs.iter().map(|_| OnceLock::new()).collect();
    // Relaxed, as it only hands out indices.
    let taken = AtomicUsize::new(0);
    let work = || {
        let indices = std::iter::repeat_with(|| taken.fetch_add(1, Relaxed));
        for index in indices.take_while(|&index| index < inputs.len()) {
            results[index].get_or_init(|| run(&inputs[index]));
        }
    };
    thread::scope(|scope| {
        for _ in 1..thread::available_parallelism().map_or(1, usize::from).min(inputs.len()) {
            // A thread that cannot be started leaves its share to the others.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
