//! Imports any text as CSV. The input's first byte picks the options, and one of three checks.
#![no_main]

mod text;

use arrow::array::{AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Fields, Float64Type};
use tarn_files::{DateOrder, DecimalMark, FileOptions, Format, Quoting};
use text::{every_type, import};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, text @ ..] = input else { return };
    let options = FileOptions {
        format: Some(Format::Csv),
        quoting: [None, Some(Quoting::Backslash), Some(Quoting::None), None]
            [usize::from(choice >> 2 & 3)],
        decimal_mark: (choice & 0x10 != 0).then_some(DecimalMark::Comma),
        date_order: (choice & 0x20 != 0).then_some(DateOrder::Mdy),
        ..Default::default()
    };
    match choice & 3 {
        0 => written_cells_come_back(text, b",;\t|"[usize::from(choice >> 6)]),
        1 => any_type_takes_or_refuses(text, options),
        _ => learnt_types_keep_every_value(text, options),
    }
});

fn strings<'a>(names: impl IntoIterator<Item = &'a String>) -> Fields {
    names
        .into_iter()
        .map(|name| Field::new(name, DataType::Utf8, true))
        .collect()
}

/// The text is cut into cells at each `~`, and written with quotes where RFC 4180 needs them or spaces would be lost.
fn written_cells_come_back(text: &[u8], delimiter: u8) {
    let Ok(text) = str::from_utf8(text) else {
        return;
    };
    let cells: Vec<&str> = text.split('~').collect();
    let separator = char::from(delimiter);
    let mut file = format!("row{separator}cell\r\n");
    for (row, cell) in cells.iter().enumerate() {
        let needs_quotes =
            cell.is_empty() || cell.trim() != *cell || cell.contains([separator, '"', '\r', '\n']);
        let written = if needs_quotes {
            format!("\"{}\"", cell.replace('"', "\"\""))
        } else {
            cell.to_string()
        };
        file += &format!(
            "{row}{separator}{written}{}",
            ["\n", "\r\n", "\r"][cell.len() % 3]
        );
    }
    let options = FileOptions {
        format: Some(Format::Csv),
        delimiter: Some(delimiter),
        ..Default::default()
    };
    let rows = import(
        file.as_bytes(),
        &options,
        &strings(&["row".to_owned(), "cell".to_owned()]),
    )
    .unwrap();
    let read: Vec<_> = rows["cell"]
        .as_string::<i32>()
        .iter()
        .map(Option::unwrap)
        .collect();
    assert_eq!(read, cells);
}

/// The first byte picks the type.
fn any_type_takes_or_refuses(text: &[u8], options: FileOptions) {
    let [choice, cells @ ..] = text else { return };
    let columns = every_type();
    let name = columns[usize::from(*choice) % columns.len()].name().clone();
    let _ = import(
        cells,
        &FileOptions {
            names: Some(vec![name]),
            delimiter: Some(b'|'),
            ..options
        },
        &columns,
    );
}

/// Compares an import that learns its types with one that keeps all as text.
fn learnt_types_keep_every_value(text: &[u8], options: FileOptions) {
    let Ok(typed) = import(text, &options, &Fields::empty()) else {
        return;
    };
    let columns = strings(typed.schema_ref().fields().iter().map(|field| field.name()));
    let written: RecordBatch = import(text, &options, &columns).unwrap();
    assert_eq!(typed.num_rows(), written.num_rows());
    for (typed, written) in typed.columns().iter().zip(written.columns()) {
        if typed.data_type() == &DataType::Utf8 {
            assert_eq!(typed, written);
        } else if typed.data_type().is_numeric() {
            let numbers = cast(typed, &DataType::Float64).unwrap();
            for (number, cell) in numbers
                .as_primitive::<Float64Type>()
                .iter()
                .zip(written.as_string::<i32>())
            {
                assert_is_written_as(number, cell.unwrap_or_default().trim());
            }
        }
    }
}

fn assert_is_written_as(number: Option<f64>, cell: &str) {
    let Some(number) = number else {
        return assert!(
            !cell.contains(|c: char| c.is_ascii_digit()),
            "{cell:?} became null"
        );
    };
    let is_read_with = |mark: char| {
        let kept = cell
            .chars()
            .filter(|c| c.is_ascii_alphanumeric() || ['-', '\u{2212}', mark].contains(c));
        let plain = kept
            .collect::<String>()
            .replace(mark, ".")
            .replace('\u{2212}', "-");
        let is_near =
            |written: f64| written == number || (written - number).abs() <= number.abs() * 1e-15;
        plain
            .parse()
            .is_ok_and(|written: f64| is_near(written) || written.is_nan() && number.is_nan())
    };
    assert!(
        is_read_with('.') || is_read_with(','),
        "{cell:?} became {number}"
    );
}
