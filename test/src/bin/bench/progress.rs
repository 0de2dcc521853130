//! The progress line on stderr.

use std::cell::Cell;
use std::io::{IsTerminal, stderr};
use std::time::{Duration, Instant};

const BAR: usize = 16;

/// Redraws one line on a terminal. Elsewhere it prints a line for each phase and every ten seconds.
pub(crate) struct Progress {
    heading: String,
    started: Instant,
    terminal: bool,
    shown: Cell<(&'static str, Instant)>,
}

impl Progress {
    pub(crate) fn new(heading: &str) -> Self {
        let started = Instant::now();
        Self {
            heading: heading.into(),
            started,
            terminal: stderr().is_terminal(),
            shown: Cell::new(("", started)),
        }
    }

    /// Shows that `done` of the `total` steps of a phase are over.
    pub(crate) fn show(&self, phase: &'static str, done: usize, total: usize) {
        let (last_phase, at) = self.shown.get();
        let pause = Duration::from_millis(if self.terminal { 100 } else { 10_000 });
        if phase == last_phase && at.elapsed() < pause {
            return;
        }
        self.shown.set((phase, Instant::now()));
        let filled = (done * BAR).checked_div(total).unwrap_or(0).min(BAR);
        let bar = "█".repeat(filled) + &"░".repeat(BAR - filled);
        let elapsed = self.started.elapsed().as_secs();
        let line = format!("{} {elapsed:>3} s {bar} {phase} {done}/{total}", self.heading);
        if self.terminal {
            // With wrapping off, a narrow terminal cuts the line and it can still be redrawn.
            eprint!("\r\x1b[K\x1b[?7l{line}\x1b[?7h");
        } else {
            eprintln!("{line}");
        }
    }

    /// Makes room for other output.
    pub(crate) fn clear(&self) {
        if self.terminal {
            eprint!("\r\x1b[K");
        }
    }
}
