//! CSV and JSON Lines as rows of text under a header.

use std::{borrow::Cow, collections::BTreeMap, ops::ControlFlow};

use serde_json::value::RawValue;

use super::{
    Layout, TraceError,
    columns::{Columns, folded},
};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How far down the header may be, under titles and notes.
const HEADER_ROWS: usize = 50;
const HEADER_BYTES: usize = 1 << 20;
/// What a spreadsheet calls its last row.
const TOTALS: [&str; 4] = ["total", "totals", "grandtotal", "sum"];
const QUOTED_CHARS: usize = 60;

/// The start of a text from the file, for a message.
pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARS) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// What to do after a row, or what is wrong with it.
pub(super) type Verdict = Result<ControlFlow<()>, String>;
/// A row's cell by its column's index. One that is missing is empty.
pub(super) type Cells<'a> = &'a dyn Fn(usize) -> &'a str;

pub(super) struct Table<'a> {
    text: &'a str,
    /// `None` for JSON Lines.
    delimiter: Option<u8>,
    names: Vec<String>,
    /// The byte at which the header starts.
    header: usize,
}

impl<'a> Table<'a> {
    pub(super) fn open(text: &'a str, layout: &Layout) -> Result<(Self, Columns), TraceError> {
        let mut table = Self { text, delimiter: None, names: Vec::new(), header: 0 };
        let notes = text.split_inclusive(['\n', '\r']).take_while(|line| is_blank_or_note(line));
        let content = text[notes.map(str::len).sum()..].trim_start();
        match content.chars().next() {
            None if text.trim().is_empty() => return Err(TraceError::Whole("the file is empty".into())),
            _ if content.bytes().take(1024).any(|byte| byte == 0) => {
                return Err(TraceError::Whole(
                    "this is not CSV or JSON Lines; unpack or export it first".into(),
                ));
            }
            Some('[') if content[1..].trim_start().starts_with('{') => {
                let cause = "this is a JSON array; `jq -c '.[]'` turns it into JSON Lines";
                return Err(TraceError::Whole(cause.into()));
            }
            Some('{') => {
                table.header = text.len() - content.len();
                let first = object(content.split(['\n', '\r']).next().unwrap_or_default());
                table.names = first.map_err(|cause| table.blame(table.header, cause))?.into_keys().collect();
            }
            _ => table.find_header(layout),
        }
        let columns =
            Columns::find(&table.names, layout).map_err(|cause| table.blame(table.header, cause))?;
        Ok((table, columns))
    }

    /// Takes the first row that has all columns under some delimiter, or else the best to complain of.
    fn find_header(&mut self, layout: &Layout) {
        let head = &self.text[..self.text.floor_char_boundary(HEADER_BYTES)];
        let candidates = DELIMITERS.into_iter().flat_map(|delimiter| {
            let rows = reader(head, delimiter).into_records().take(HEADER_ROWS).flatten();
            rows.map(move |row| {
                let names: Vec<_> = row.iter().map(|name| cell(name).to_owned()).collect();
                (row.position().map_or(0, |at| at.byte() as usize), delimiter, names)
            })
        });
        let best = candidates.min_by_key(|(at, _, names)| {
            let filled = names.iter().filter(|name| !name.is_empty()).count();
            let is_complete = Columns::find(names, layout).is_ok();
            (!is_complete, !Columns::is_header(names, layout), filled < 2, *at, usize::MAX - filled)
        });
        if let Some((header, delimiter, names)) = best {
            (self.header, self.delimiter, self.names) = (header, Some(delimiter), names);
        }
    }

    /// Whether its numbers may be written in the way of some country.
    pub(super) fn may_be_localized(&self) -> bool {
        let is_comma_in_number =
            |it: &[u8]| it[1] == b',' && it[0].is_ascii_digit() && it[2].is_ascii_digit();
        self.delimiter.is_some_and(|delimiter| delimiter != b',')
            || (self.text.contains('"') && self.text.as_bytes().windows(3).any(is_comma_in_number))
    }

    /// The error for the row that starts at byte `at`, or after the line ends there.
    fn blame(&self, at: usize, cause: String) -> TraceError {
        let rest = self.text.get(at..).unwrap_or_default().trim_start_matches(['\r', '\n']);
        let before = &self.text[..self.text.len() - rest.len()];
        TraceError::Line(before.matches(['\r', '\n']).count() - before.matches("\r\n").count() + 1, cause)
    }

    /// Visits each row that has content.
    pub(super) fn each(
        &self,
        columns: &Columns,
        visit: impl FnMut(Cells) -> Verdict,
    ) -> Result<(), TraceError> {
        match self.delimiter {
            Some(delimiter) => self.each_record(delimiter, visit),
            None => self.each_object(columns, visit),
        }
    }

    fn each_record(&self, delimiter: u8, mut visit: impl FnMut(Cells) -> Verdict) -> Result<(), TraceError> {
        let (mut reader, mut row) = (reader(&self.text[self.header..], delimiter), csv::StringRecord::new());
        while reader.read_record(&mut row).map_err(|error| TraceError::Whole(error.to_string()))? {
            let at = self.header + row.position().map_or(0, |at| at.byte() as usize);
            // Files that were joined repeat their header.
            let is_header = row.iter().map(cell).eq(self.names.iter().map(String::as_str));
            let is_comment = row.len() < self.names.len() && is_blank_or_note(row.as_slice());
            if is_header || is_comment || row.iter().all(|it| cell(it).is_empty()) {
                continue;
            }
            if row.iter().any(|it| self.has_rows(it, delimiter)) {
                return Err(self.blame(at, "it opens a quote that takes in the rows after it".into()));
            }
            if row.iter().skip(self.names.len()).any(|it| !cell(it).is_empty()) {
                let cause = format!("it has {} fields, and the header has {}", row.len(), self.names.len());
                return Err(self.blame(at, cause));
            }
            let rest = self.text.get(self.header + reader.position().byte() as usize..).unwrap_or_default();
            let is_last = || rest.bytes().all(|byte| !byte.is_ascii_alphanumeric());
            if row.get(0).is_some_and(|first| is_last() && TOTALS.contains(&&*folded(first))) {
                return Err(self.blame(at, "it is a row of totals; remove it".into()));
            }
            let cells = |index| row.get(index).map_or("", cell);
            if visit(&cells).map_err(|cause| self.blame(at, cause))?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Whether a cell has a line that would pass for a row.
    fn has_rows(&self, cell: &str, delimiter: u8) -> bool {
        let is_row = |line: &str| {
            let fields = line.split(char::from(delimiter)).count();
            fields > 1 && (fields == self.names.len() || line.starts_with(|c: char| c.is_ascii_digit()))
        };
        cell.split(['\n', '\r']).skip(1).any(is_row)
    }

    fn each_object(
        &self,
        columns: &Columns,
        mut visit: impl FnMut(Cells) -> Verdict,
    ) -> Result<(), TraceError> {
        let (mut end, mut values) = (0, vec![Cow::Borrowed(""); self.names.len()]);
        for line in self.text.split_inclusive(['\n', '\r']) {
            let at = end;
            end += line.len();
            if is_blank_or_note(line) {
                continue;
            }
            let object = object(cell(line)).map_err(|cause| self.blame(at, cause))?;
            if columns.count.is_none() && object.keys().any(|key| key.eq_ignore_ascii_case("count")) {
                return Err(self.blame(at, "it has a count, and the first line has none".into()));
            }
            for column in columns.all() {
                let alike = || object.iter().find(|(key, _)| folded(key) == folded(&column.name));
                let raw =
                    object.get(&column.name).or_else(|| Some(alike()?.1)).map_or("null", |raw| raw.get());
                values[column.index] = match raw {
                    "null" => "".into(),
                    // Unless it has escapes, a string needs only its quotes taken off, as any cell.
                    _ if raw.starts_with('"') && raw.contains('\\') => {
                        serde_json::from_str::<String>(raw).unwrap_or_default().into()
                    }
                    _ => raw.into(),
                };
            }
            let cells = |index: usize| values.get(index).map_or("", |it| cell(it));
            if visit(&cells).map_err(|cause| self.blame(at, cause))?.is_break() {
                break;
            }
        }
        Ok(())
    }
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
}

fn is_blank_or_note(line: &str) -> bool {
    let line = cell(line);
    line.is_empty() || ["#", "//", "```"].iter().any(|mark| line.starts_with(mark))
}

/// A cell's content. The reader leaves the quotes on one that has a space before them.
fn cell(text: &str) -> &str {
    let text =
        text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{1a}'));
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
}

fn object(line: &str) -> Result<BTreeMap<String, &RawValue>, String> {
    serde_json::from_str(line).map_err(|error| match error.classify() {
        serde_json::error::Category::Eof => "the JSON object does not end on its line".into(),
        _ => format!("it is not a JSON object, from character {} on", error.column().max(1)),
    })
}
