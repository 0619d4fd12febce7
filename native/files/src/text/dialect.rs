//! How a CSV file is laid out, as its first lines show.

use tarn_runtime::{Error, Result};

use super::csv_records::{self, Reader, Syntax};
use super::decode::NOT_UTF8;
use super::value::shown;
use super::{CHUNK_BYTES, date, number};
use crate::{DecimalMark, FileOptions};

/// Of those that fit equally well the first wins, since text has commas more often than tabs.
const DELIMITERS: [u8; 4] = *b"\t;|,";
const SAMPLE_RECORDS: usize = 100;

pub struct Dialect {
    pub delimiter: u8,
    pub skip_lines: u64,
    pub has_header: bool,
    /// Some may be empty.
    pub names: Vec<String>,
    /// Whether spaces around unquoted values are layout, as they are in the header.
    pub is_padded: bool,
    /// Whether `""` may be a null, since the writer quotes even the names.
    pub quotes_everything: bool,
}

/// A record that is not blank.
struct Line {
    number: u64,
    cells: Vec<String>,
    is_padded: bool,
    is_all_quoted: bool,
}

impl Line {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// Without empty cells at the end.
    fn width(&self) -> usize {
        width(&self.cells)
    }

    fn is_comment(&self) -> bool {
        self.cells[0].starts_with("# ")
    }

    /// A cell that no header would have. Years name columns often enough.
    fn value(&self) -> Option<&String> {
        let is_year = |cell: &str| {
            cell.parse()
                .is_ok_and(|year: u32| (1800..2200).contains(&year))
        };
        let is_number = |cell: &str| {
            let has_digit = cell.contains(|c: char| c.is_ascii_digit());
            has_digit
                && [DecimalMark::Point, DecimalMark::Comma]
                    .iter()
                    .any(|mark| number::parse(cell, *mark).is_some())
        };
        self.cells
            .iter()
            .find(|cell| is_number(cell) && !is_year(cell) || date::parse(cell).is_some())
    }
}

fn width(cells: &[String]) -> usize {
    cells
        .iter()
        .rposition(|cell| !cell.is_empty())
        .map_or(0, |last| last + 1)
}

impl Dialect {
    pub fn sniff(start: &[u8], file_name: &str, options: &FileOptions) -> Result<Self> {
        let announced = match start {
            [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] => Some(*delimiter),
            _ => None,
        };
        let skip_lines = options.skip_lines.unwrap_or(announced.is_some().into());
        let delimiter = options
            .delimiter
            .or(announced)
            .unwrap_or_else(|| likeliest_delimiter(start, skip_lines, file_name, options));
        let (lines, fault) = sample(start, delimiter, skip_lines, options);
        if let Some(names) = options.names.clone() {
            return Ok(Self {
                delimiter,
                skip_lines,
                has_header: false,
                names,
                is_padded: false,
                quotes_everything: false,
            });
        }
        let titles = if options.skip_lines.is_some() {
            0
        } else {
            title_lines(&lines)
        };
        let header = lines
            .get(titles)
            .ok_or_else(|| fault.unwrap_or_else(|| Error::invalid("it has no header")))?;
        let refusal = |problem: String| {
            Err(Error::invalid(format_args!(
                "line {}: {problem}",
                header.number
            )))
        };
        if header
            .cells
            .iter()
            .any(|name| name.contains(char::REPLACEMENT_CHARACTER))
        {
            return refusal(NOT_UTF8.to_owned());
        }
        if let Some(value) = header.value().filter(|_| options.skip_lines.is_none()) {
            return refusal(format!(
                "{:?} looks like a value, not a column's name; without a header, set the option names, or else set skip-lines to the number of lines above it",
                shown(value)
            ));
        }
        let is_repeat =
            |(at, name): &(usize, &String)| !name.is_empty() && header.cells[..*at].contains(name);
        if let Some((at, name)) = header.cells.iter().enumerate().find(is_repeat) {
            return refusal(format!("column {} repeats the name {name:?}", at + 1));
        }
        if titles > 0 {
            tracing::warn!(
                "{file_name}: line {} is taken for the header, and what is above it is left out",
                header.number
            );
        }
        Ok(Self {
            delimiter,
            skip_lines: header.number - 1,
            has_header: true,
            names: header.cells.clone(),
            is_padded: header.is_padded,
            quotes_everything: header.is_all_quoted,
        })
    }

    pub fn named_width(&self) -> usize {
        width(&self.names)
    }
}

/// The first records, and the fault that ended them, if one did.
fn sample(
    start: &[u8],
    delimiter: u8,
    skip_lines: u64,
    options: &FileOptions,
) -> (Vec<Line>, Option<Error>) {
    let mut lines = Vec::new();
    let mut read = || {
        let mut rest = start;
        csv_records::skip_lines(&mut rest, skip_lines)?;
        let mut text = rest.to_vec();
        let mut reader = Reader::new(
            &mut text,
            Syntax::new(delimiter, options),
            skip_lines.saturating_add(1),
        );
        while lines.len() < SAMPLE_RECORDS {
            let mut fields = Vec::new();
            let Some(number) = reader.read(&mut fields)? else {
                break;
            };
            let cells: Vec<_> = fields
                .iter()
                .map(|field| String::from_utf8_lossy(&reader.text[field.range()]))
                .collect();
            let line = Line {
                number,
                is_padded: cells.iter().any(|cell| cell.trim_ascii() != cell),
                is_all_quoted: fields.iter().all(|field| field.is_quoted),
                cells: cells.iter().map(|cell| cell.trim().to_owned()).collect(),
            };
            lines.extend((line.filled() > 0).then_some(line));
        }
        Ok(())
    };
    let fault = read().err();
    if start.len() == CHUNK_BYTES && lines.len() > 1 {
        lines.pop();
    }
    (lines, fault)
}

/// The one under which most lines have the same number of cells, and more than one.
fn likeliest_delimiter(
    start: &[u8],
    skip_lines: u64,
    file_name: &str,
    options: &FileOptions,
) -> u8 {
    let fit = |delimiter: &u8| {
        let (lines, _) = sample(start, *delimiter, skip_lines, options);
        let titles = title_lines(&lines);
        let Some(header) = lines.get(titles).filter(|header| header.cells.len() > 1) else {
            return 0;
        };
        let widths = header.width().max(2)..=header.cells.len() + 1;
        let fitting = lines
            .iter()
            .filter(|line| widths.contains(&line.cells.len()))
            .count();
        // In a file of one column, a value with a comma is no header under a title.
        if titles > 0 && 2 * fitting <= lines.len() - titles {
            0
        } else {
            fitting
        }
    };
    let best = DELIMITERS
        .iter()
        .rev()
        .map(|delimiter| (fit(delimiter), *delimiter))
        .max_by_key(|(fit, _)| *fit);
    match best {
        Some((1.., delimiter)) => delimiter,
        _ if file_name.to_ascii_lowercase().contains(".tsv") => b'\t',
        _ => b',',
    }
}

/// How many lines come before the header. In doubt there are none, since a row must never be taken for the header.
fn title_lines(lines: &[Line]) -> usize {
    let mut widths: Vec<usize> = lines
        .iter()
        .filter(|line| !line.is_comment())
        .map(Line::width)
        .collect();
    widths.sort_unstable();
    let usual_width = widths
        .get(widths.len() * 3 / 4)
        .copied()
        .unwrap_or_default();
    let has_gap_after = |at: usize| {
        lines
            .get(at + 1)
            .is_some_and(|next| next.number > lines[at].number + 1)
    };
    let has_values = |line: Option<&Line>| line.is_some_and(|line| line.value().is_some());
    let is_label = |line: &Line| line.cells[0].ends_with(':');
    let is_above = |at: usize| match &lines[at] {
        line if line.is_comment() => line.width() != usual_width || has_gap_after(at),
        line if usual_width == 1 => {
            line.value().is_none() && has_gap_after(at) && has_values(lines.get(at + 2))
        }
        line if line.width() >= usual_width => {
            line.filled() <= 2 && is_label(line) && has_gap_after(at)
        }
        _ => true,
    };
    let header = (0..lines.len())
        .find(|at| !is_above(*at))
        .filter(|at| lines[*at].value().is_none());
    let Some(header @ 1..) = header else { return 0 };
    let is_set_off = has_gap_after(header - 1);
    let is_title = |line: &Line| match line.filled() {
        _ if line.cells[0].starts_with('#') => true,
        // One word above rows of text may be the name of the only column.
        1 => {
            is_set_off
                || line.cells.len() > 1
                || line.cells[0].contains(' ')
                || has_values(lines.get(header + 1))
        }
        2 => is_set_off || is_label(line),
        _ => false,
    };
    if lines[..header].iter().all(is_title) {
        header
    } else {
        0
    }
}
