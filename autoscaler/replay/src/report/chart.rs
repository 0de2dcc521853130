//! Axes and marks in SVG.

use std::fmt::Write;

use maud::{Markup, html};

use super::figures::{grouped, short};

const WIDTH: f64 = 1080.0;
const LEFT: f64 = 76.0;
const RIGHT: f64 = 28.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 42.0;

/// A scale from 0 to `end`, which is labelled in multiples of `unit`.
#[derive(Clone, Copy)]
pub(super) struct Scale<'a> {
    end: f64,
    unit: f64,
    title: &'a str,
}

impl<'a> Scale<'a> {
    pub(super) fn new(end: f64, title: &'a str) -> Self {
        Self { end: if end > 0.0 { end } else { 1.0 }, unit: 1.0, title }
    }

    pub(super) fn time(seconds: f64) -> Self {
        let (unit, title) = match seconds {
            259_200.0.. => (86_400.0, "days since the start"),
            10_800.0.. => (3600.0, "hours since the start"),
            300.0.. => (60.0, "minutes since the start"),
            _ => (1.0, "seconds since the start"),
        };
        Self { unit, ..Self::new(seconds, title) }
    }

    /// At most `most` steps of 1, 2 or 5 times a power of ten, with their labels.
    fn ticks(self, most: f64) -> impl Iterator<Item = (f64, String)> {
        let least = self.end / self.unit / most;
        let power = 10_f64.powf(least.log10().floor());
        let step =
            [1.0, 2.0, 5.0].map(|it| it * power).into_iter().find(|&it| it >= least).unwrap_or(10.0 * power);
        (0..=(self.end / self.unit / step) as u32).map(move |index| {
            let value = f64::from(index) * step;
            (value * self.unit, if step < 1.0 { short(value, 6) } else { grouped(value) })
        })
    }
}

pub(super) struct Chart<'a> {
    pub(super) x: Scale<'a>,
    pub(super) y: Scale<'a>,
    pub(super) height: f64,
}

impl Chart<'_> {
    fn at(&self, (x, y): (f64, f64)) -> (f64, f64) {
        let round = |pixels: f64| (pixels * 10.0).round() / 10.0;
        let x = LEFT + (x / self.x.end).min(1.0) * (WIDTH - LEFT - RIGHT);
        (round(x), round(self.height - BOTTOM - (y / self.y.end).min(1.0) * (self.height - TOP - BOTTOM)))
    }

    pub(super) fn holds(&self, (x, y): (f64, f64)) -> bool {
        x <= self.x.end && y <= self.y.end
    }

    pub(super) fn line(&self, class: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Markup {
        let mut text = String::new();
        for (x, y) in points.into_iter().map(|point| self.at(point)) {
            let _ = write!(text, "{x},{y} ");
        }
        html! { polyline class=(class) points=(text.trim_end()) {} }
    }

    /// Values that each hold from the end of the one before until their own end.
    pub(super) fn steps(&self, class: &str, values: impl IntoIterator<Item = (f64, f64)>) -> Markup {
        let mut points = vec![(0.0, 0.0)];
        for (end, value) in values {
            match points[..] {
                [_, .., ref mut last] if last.1 == value => last.0 = end,
                [.., (start, _)] => points.extend([(start, value), (end, value)]),
                [] => {}
            }
        }
        points.extend(points.last().map(|&(end, _)| (end, 0.0)));
        self.line(class, points)
    }

    pub(super) fn dot(&self, class: &str, point: (f64, f64), radius: u32, tooltip: &str) -> Markup {
        let (x, y) = self.at(point);
        html! { circle class=(class) cx=(x) cy=(y) r=(radius) { title { (tooltip) } } }
    }

    pub(super) fn label(&self, point: (f64, f64), text: &str) -> Markup {
        let (x, y) = self.at(point);
        let is_late = x > WIDTH * 0.8;
        html! { text.note.end[is_late] x=(if is_late { x - 10.0 } else { x + 10.0 }) y=(y - 8.0) { (text) } }
    }

    pub(super) fn frame(&self, description: &str, marks: Markup) -> Markup {
        let floor = self.height - BOTTOM;
        html! {
            svg viewBox={ "0 0 " (WIDTH) " " (self.height) } role="img" aria-label=(description) {
                @for (value, label) in self.y.ticks(self.height / 45.0) {
                    @let y = self.at((0.0, value)).1;
                    line.grid x1=(LEFT) x2=(WIDTH - RIGHT) y1=(y) y2=(y) {}
                    text.end x=(LEFT - 8.0) y=(y + 4.0) { (label) }
                }
                @for (value, label) in self.x.ticks(10.0) {
                    text.middle x=(self.at((value, 0.0)).0) y=(floor + 17.0) { (label) }
                }
                text.middle x=((WIDTH + LEFT - RIGHT) / 2.0) y=(floor + 36.0) { (self.x.title) }
                text.middle transform="rotate(-90)" x=(-(floor + TOP) / 2.0) y="12" { (self.y.title) }
                (marks)
            }
        }
    }
}
