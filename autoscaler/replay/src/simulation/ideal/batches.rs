//! Which sparse requests should wait for later ones, so that one start of a pod serves them all.

use std::ops::Range;

use crate::{
    Trace,
    simulation::setup::Setup,
    trace::{Micros, Request, SECOND, micros, seconds},
};

/// Holding requests for more than this many start-ups' worth cannot be cheaper than a start in between.
const MOST_STARTUPS: f64 = 4.0;

/// Requests that follow each other with hardly a pause.
struct Spell {
    from: Micros,
    until: Micros,
    requests: f64,
    /// The sum of their arrivals after `from`, in seconds.
    offsets: f64,
    /// The least cost up to `from` with a pod ready then, and the first spell that has waited for it.
    cost: f64,
    first_held: usize,
}

fn spells(trace: &Trace, pause: Micros) -> Vec<Spell> {
    let mut spells: Vec<Spell> = Vec::new();
    for Request { arrival, duration } in trace.arrivals() {
        match spells.last_mut().filter(|last| arrival <= last.until + pause) {
            Some(last) => {
                last.until = last.until.max(arrival + duration);
                last.requests += 1.0;
                last.offsets += seconds(arrival.saturating_sub(last.from));
            }
            None => {
                let (from, until, first_held) = (arrival, arrival + duration, spells.len());
                spells.push(Spell { from, until, requests: 1.0, offsets: 0.0, cost: 0.0, first_held });
            }
        }
    }
    spells
}

/// The stretches in which requests are best held until the stretch ends, in order.
pub(super) fn holds(trace: &Trace, setup: &Setup) -> Vec<Range<Micros>> {
    let (slots, startup) = (setup.slots, setup.model.startup);
    let (mut spells, start) =
        (spells(trace, (micros(startup) / 10).max(SECOND)), slots * startup.as_secs_f64());
    for index in 1..spells.len() {
        let (from, previous) = (spells[index].from, &spells[index - 1]);
        let (mut best, mut waiting) = ((previous.cost + slots * seconds(from - previous.from), index), 0.0);
        for (last_served, spell) in spells[..index].iter().enumerate().rev() {
            let cost = spell.cost + slots * seconds(spell.until - spell.from) + waiting + start;
            if cost < best.0 {
                best = (cost, last_served + 1);
            }
            waiting += setup.wait_cost * (spell.requests * seconds(from - spell.from) - spell.offsets);
            if waiting > MOST_STARTUPS * start {
                break;
            }
        }
        (spells[index].cost, spells[index].first_held) = best;
    }

    let (mut holds, mut rest) = (Vec::new(), &spells[..]);
    while let Some(served) = rest.last() {
        holds.extend(Some(rest[served.first_held].from..served.from).filter(|hold| !hold.is_empty()));
        rest = &rest[..served.first_held];
    }
    holds.reverse();
    holds
}

/// The `requests`, each at the time when it is due to be served.
pub(super) fn held(
    requests: impl Iterator<Item = Request>,
    holds: &[Range<Micros>],
) -> impl Iterator<Item = Request> {
    let mut holds = holds.iter().peekable();
    requests.map(move |request| {
        while holds.next_if(|hold| hold.end <= request.arrival).is_some() {}
        let hold = holds.peek().filter(|hold| hold.contains(&request.arrival));
        Request { arrival: hold.map_or(request.arrival, |hold| hold.end), ..request }
    })
}
