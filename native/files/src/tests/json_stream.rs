use arrow::datatypes::{Fields, TimeUnit};

use super::*;
use crate::JsonStream;

/// Each row after its line, and then the error if there is one.
fn streamed(columns: &[(&str, DataType)], text: &[u8], piece_bytes: usize) -> String {
    let (columns, mut stream, mut shown) = (
        table("", columns).columns,
        JsonStream::default(),
        Vec::new(),
    );
    for piece in text.chunks(piece_bytes).map(Some).chain([None]) {
        match piece {
            Some(piece) => stream.push(piece),
            None => stream.end(),
        }
        if let Err(error) = drain(&mut stream, &columns, &mut shown) {
            shown.push(error.to_string());
            break;
        }
    }
    shown.join("\n")
}

fn drain(stream: &mut JsonStream, columns: &Fields, shown: &mut Vec<String>) -> Result<()> {
    while let Some(batch) = stream.next_batch(columns)? {
        shown.extend(
            batch
                .lines
                .iter()
                .zip(shown_rows(&batch.rows))
                .map(|(line, row)| format!("{line}: {row}")),
        );
    }
    Ok(())
}

#[test]
fn pieces_may_end_anywhere() {
    let columns = [
        ("s", DataType::Utf8),
        ("f", DataType::Float64),
        ("b", DataType::Boolean),
    ];
    let text = "\u{feff}[{\"s\": \"é\\u00e9\\ud83d\\ude00\\n\", \"f\": -1.5e+2, \"b\": true},\r\n\
        {\"f\": -Infinity, \"b\": false, \"s\": null}]\n{\"F\": NaN}{}";
    for piece_bytes in 1..=text.len() {
        assert_eq!(
            streamed(&columns, text.as_bytes(), piece_bytes),
            "1: éé😀\n|-150.0|true\n2: ~|-inf|false\n3: ~|NaN|~\n3: ~|~|~"
        );
    }
}

#[test]
fn all_rows_before_the_first_bad_one_are_given() {
    let columns = [("a", DataType::Int8), ("b", DataType::Int8)];
    let text = b"{\"a\": 1}\n{\"b\": 2}\n{\"b\": 300}\n{\"a\": 400}\nnonsense";
    assert!(
        streamed(&columns, text, 100)
            .starts_with("1: 1|~\n2: ~|2\nline 3: column \"b\": \"300\" is not")
    );
    assert_eq!(
        streamed(&columns, b"{\"a\": 1}\n{\"a\": \"\xe9\"}", 100),
        "1: 1|~\nline 2: character 8: the text is not UTF-8"
    );
}

#[test]
fn a_long_row_is_given_as_soon_as_it_is_whole() {
    let (columns, mut stream, mut shown) = (
        table("", &[("s", DataType::Utf8)]).columns,
        JsonStream::default(),
        Vec::new(),
    );
    let long = "x".repeat(3_000_000);
    for piece in format!("{{\"s\": \"{long}\"}}\n{{")
        .as_bytes()
        .chunks(1 << 16)
    {
        stream.push(piece);
        drain(&mut stream, &columns, &mut shown).unwrap();
    }
    assert!(shown == [format!("1: {long}")]);
}

#[test]
fn values_may_be_written_as_java_and_javascript_write_them() {
    let zoned = DataType::Timestamp(TimeUnit::Second, Some("UTC".into()));
    let cases = [
        (DataType::Float64, "100000000000000000000", "1e20"),
        (DataType::Float32, "1e-1000", "0.0"),
        (DataType::Int64, "\"+007\"", "7"),
        (DataType::Binary, "\"aGk\"", "6869"),
        (DataType::Date32, "\"-0001-02-03\"", "-0001-02-03"),
        (
            zoned.clone(),
            "\"2020-01-01t10:00z\"",
            "2020-01-01T10:00:00Z",
        ),
        (
            zoned,
            "\"1890-01-01T10:00:00-00:53:28\"",
            "1890-01-01T10:53:28Z",
        ),
        (
            DataType::Duration(TimeUnit::Second),
            "\"-P1DT-1H\"",
            "-PT82800S",
        ),
    ];
    for (data_type, json, expected) in cases {
        let text = format!("{{\"a\": {json}}}");
        assert_eq!(
            streamed(&[("a", data_type)], text.as_bytes(), 100),
            format!("1: {expected}")
        );
    }
}

#[test]
fn a_map_may_have_more_keys_than_a_table_has_columns() {
    let (key, value) = (
        Field::new("key", DataType::Int32, false),
        Field::new("value", DataType::Int32, true),
    );
    let columns = [(
        "m",
        Field::new_map("m", "entries", key, value, false, true)
            .data_type()
            .clone(),
    )];
    let entries: String = (0..10_000).map(|key| format!("\"{key}\": 1, ")).collect();
    let shown = |last| {
        streamed(
            &columns,
            format!("{{\"m\": {{{entries}\"{last}\": 2}}}}").as_bytes(),
            1 << 20,
        )
    };
    assert!(shown(10_000).ends_with("9999: 1, 10000: 2}"));
    assert!(shown(5000).ends_with("the name \"5000\" is given twice"));
}
