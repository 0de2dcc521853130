//! Turns a table's rows into requests.

use std::{collections::BTreeMap, ops::ControlFlow};

use super::{
    DAY, Decimal, Layout, MAX_DURATION, MAX_REQUESTS, MAX_ROWS, MAX_SPAN, Micros, Row, Trace, TraceError,
    Unit,
    columns::{Column, Columns},
    micros, number, seconds,
    table::{Cells, Table, quoted},
    time::{self, Times},
};

pub(super) fn read(text: &str, layout: &Layout) -> Result<Trace, TraceError> {
    let (table, columns) = Table::open(text, layout)?;
    let decimal = match layout.decimal {
        None if table.may_be_localized() => decimal(&table, &columns)?,
        given => given.or(Some(Decimal::Point)),
    };
    let unit = columns.start.as_ref().or(columns.end.as_ref()).and_then(|column| column.unit);
    let times = Times::new(layout, unit, decimal).map_err(TraceError::Whole)?;
    let mut reader = Reader { layout, columns: &columns, decimal, times };
    let (mut rows, mut earliest, mut latest) = (Vec::new(), i64::MAX, i64::MIN);
    table.each(&columns, |cells| {
        let row = reader.row(cells)?;
        (earliest, latest) = (earliest.min(row.start), latest.max(row.start));
        if latest.abs_diff(earliest) > MAX_SPAN {
            return Err(format!(
                "its time is {} days from that of an earlier line, and a trace may span {}; \
                 if the times are not in seconds, give --time-unit",
                latest.abs_diff(earliest) / DAY,
                MAX_SPAN / DAY
            ));
        }
        if rows.len() == MAX_ROWS {
            return Err(format!("a trace may have {MAX_ROWS} rows"));
        }
        rows.push(row);
        Ok(ControlFlow::Continue(()))
    })?;
    if layout.time_unit.or(unit).is_none() && time::look_like_days(earliest, latest) {
        let cause = "its times may be seconds or a spreadsheet's dates; say which with --time-unit s or days";
        return Err(TraceError::Whole(cause.into()));
    }
    if columns.count.is_none() || rows.is_empty() {
        return Trace::new(rows, 0, layout.spread);
    }

    rows.sort_unstable();
    let interval = layout.interval.map(micros).or_else(|| usual_step(&rows));
    let interval = interval
        .ok_or_else(|| TraceError::Whole("one count does not show the interval; give --interval".into()))?;
    if let Some(pair) = rows.windows(2).find(|pair| pair[0].start.abs_diff(pair[1].start) < interval / 2) {
        // Which lines those were is looked up only now, so that rows need not remember it.
        let mut seen = false;
        table.each(&columns, |cells| {
            let start = reader.row(cells)?.start;
            if pair.iter().any(|row| row.start == start) && std::mem::replace(&mut seen, true) {
                return Err(format!(
                    "its interval of {} s is also that of an earlier line",
                    seconds(interval)
                ));
            }
            Ok(ControlFlow::Continue(()))
        })?;
    }
    Trace::new(rows, interval, layout.spread)
}

/// The decimal mark, if some numbers show it and none shows the other.
fn decimal(table: &Table, columns: &Columns) -> Result<Option<Decimal>, TraceError> {
    let (mut found, mut is_mixed) = (None, false);
    table.each(columns, |cells| {
        for mark in columns.all().filter_map(|column| number::evidence(cells(column.index))) {
            is_mixed |= *found.get_or_insert(mark) != mark;
        }
        Ok(if is_mixed { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(found.filter(|_| !is_mixed))
}

/// The most common step between sorted rows, so that missing ones do not stretch the interval.
fn usual_step(rows: &[Row]) -> Option<Micros> {
    let mut steps = BTreeMap::new();
    for step in rows.windows(2).map(|pair| pair[0].start.abs_diff(pair[1].start)).filter(|&step| step > 0) {
        *steps.entry(step).or_insert(0_usize) += 1;
    }
    steps.into_iter().rev().max_by_key(|&(_, count)| count).map(|(step, _)| step)
}

pub(super) fn duration(micros: f64) -> Result<Micros, String> {
    if micros < 0.0 {
        Err("the request ends before it starts".into())
    } else if micros <= MAX_DURATION as f64 {
        Ok(micros.round() as Micros)
    } else {
        Err("the request takes more than a day; if durations are not in seconds, give --duration-unit".into())
    }
}

struct Reader<'a> {
    layout: &'a Layout,
    columns: &'a Columns,
    decimal: Option<Decimal>,
    times: Times,
}

/// Parses one cell, and names it in an error.
fn field<T, E: AsRef<str>>(
    cells: Cells,
    column: &Column,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<T, String> {
    match cells(column.index) {
        "" => Err(format!("{} has no value", quoted(&column.name))),
        text => parse(text)
            .map_err(|why| format!("{} in {} {}", quoted(text), quoted(&column.name), why.as_ref())),
    }
}

impl Reader<'_> {
    fn row(&mut self, cells: Cells) -> Result<Row, String> {
        let Self { layout, columns, .. } = *self;
        let mut time = |column: &Option<Column>| {
            column.as_ref().map(|column| field(cells, column, |text| self.times.parse(text))).transpose()
        };
        let (start, end) = (time(&columns.start)?, time(&columns.end)?);

        let mut length = layout.duration.map_or(0.0, |duration| micros(duration) as f64);
        if let Some(column) = &columns.duration {
            let unit = layout.duration_unit.or(column.unit).unwrap_or(Unit::Seconds);
            length += field(cells, column, |text| self.length(text, unit))?;
        }
        for (column, (_, each)) in columns.tokens.iter().zip(&layout.per_token) {
            length += field(cells, column, |text| self.tally(text))? * each.as_nanos() as f64 / 1e3;
        }
        if let Some((start, end)) = start.zip(end) {
            length = (end - start) as f64;
        }
        let duration = duration(length)?;
        let count = columns.count.as_ref().map(|column| field(cells, column, |text| self.count(text)));
        let start = start.or(end.map(|end| end.saturating_sub_unsigned(duration))).unwrap_or_default();
        Ok(Row { start, duration, count: count.transpose()?.unwrap_or(1) })
    }

    fn amount(&self, text: &str) -> Result<f64, &'static str> {
        let amount = number::parse(text, self.decimal)?;
        if amount < 0.0 { Err("is negative") } else { Ok(amount) }
    }

    /// A number of tokens or requests.
    fn tally(&self, text: &str) -> Result<f64, &'static str> {
        if number::is_doubtful_count(text, self.decimal) {
            return Err(
                "has a point that may mark decimals or thousands; say which with --decimal point or comma",
            );
        }
        self.amount(text)
    }

    /// Microseconds, from a number that may have a unit of its own, as in 250ms.
    fn length(&self, text: &str, unit: Unit) -> Result<f64, &'static str> {
        let digits = text.trim_end_matches(char::is_alphabetic);
        let unit = match &text[digits.len()..] {
            "" => unit,
            own => own.to_lowercase().parse().map_err(|_| "is not a number")?,
        };
        Ok(self.amount(digits.trim_end())? * unit.micros())
    }

    /// Monitoring systems interpolate, so a count may have a fraction, which is rounded.
    fn count(&self, text: &str) -> Result<u32, &'static str> {
        let count = self.tally(text)?.round();
        if count > MAX_REQUESTS as f64 {
            Err("is more than a whole trace may have")
        } else {
            Ok(count as u32)
        }
    }
}
