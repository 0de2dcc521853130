//! The cheapest plan that can be found with the whole trace in view.
//!
//! The exact answer is out of reach, because each request that waits moves all those behind it. So this
//! brackets it. [`levels`] solves a simpler problem exactly, and that cost is a floor. Its plans for a few
//! prices of waiting are then played like any other, and the cheapest is the result.

mod batches;
mod levels;

use super::{
    outcome::{Outcome, SimulationError},
    run::Run,
    setup::Setup,
};
use crate::Trace;

/// The simpler problem leaves out the waiting that waiting causes, so it is also solved with dearer waiting.
const MARKUPS: [f64; 8] = [1.0, 2.0, 4.0, 8.0, 16.0, 64.0, 256.0, 4096.0];

/// `fixed` is the outcome of the best fixed count, which is a plan too.
pub(super) fn run(trace: &Trace, setup: &Setup, fixed: Option<Outcome>) -> Result<Outcome, SimulationError> {
    let floor = levels::solve(trace.arrivals(), setup, [setup.wait_cost; 2])?.cost - trace.work();
    let holds = batches::holds(trace, setup);
    let play = |markup: f64| {
        // Every request is served, so the first pod is there whenever one is due.
        let prices = [f64::INFINITY, setup.wait_cost * markup];
        let plan = levels::solve(batches::held(trace.arrivals(), &holds), setup, prices)?;
        Run::new(trace, setup, 0)?.following(&plan.orders)
    };
    let mut best = play(MARKUPS[0])?;
    for &markup in &MARKUPS[1..] {
        match play(markup) {
            Ok(outcome) if outcome.cost <= best.cost => best = outcome,
            Ok(outcome) if outcome.cost <= best.cost * 1.05 => {}
            // Past the lowest point, each only adds pods.
            _ => break,
        }
    }
    let best = fixed.filter(|fixed| fixed.cost < best.cost).unwrap_or(best);
    Ok(Outcome { cost_floor: Some(floor.max(0.0)), ..best })
}
