//! Files of several blocks, which are parsed apart, and rows that are larger than a block.

use super::*;

const ROWS: usize = 20_000;

/// The header, and then the last row or the error.
fn ends(shown: &str) -> [&str; 2] {
    [shown.lines().next().unwrap(), shown.lines().last().unwrap()]
}

#[test]
fn quotes_and_line_ends_never_mislead_the_cut() {
    let notes = [
        r#""a,b""#,
        "\"two\r\nlines\"",
        r#"5" nail"#,
        r#" "say ""hi""" "#,
        r#""""#,
        "\"\"\"\n\"\"\"",
    ];
    let values = [
        "a,b",
        "two\r\nlines",
        r#"5" nail"#,
        r#"say "hi""#,
        "",
        "\"\n\"",
    ];
    for line_end in ["\n", "\r\n", "\r"] {
        let rows = (0..ROWS).map(|row| format!("{row},{}{line_end}", notes[row % notes.len()]));
        let text = format!("id,note{line_end}{}", rows.collect::<String>());
        let expected = (0..ROWS).map(|row| format!("\n{row}|{}", values[row % values.len()]));
        assert!(
            plain("a.csv", &text) == format!("id Int64|note Utf8{}", expected.collect::<String>())
        );

        let lines_in_values = (0..ROWS)
            .filter(|row| values[row % values.len()].contains('\n'))
            .count();
        let line = ROWS + lines_in_values + 2;
        assert_eq!(
            plain("a.csv", text + "1"),
            format!("a.csv: line {line}: expected 2 values, but found 1")
        );
    }
}

#[test]
fn a_value_in_a_later_block_changes_the_type_of_its_column() {
    let rows = (0..ROWS)
        .map(|row| format!("{row},1,1,01/02/2026,[1.5]\n"))
        .collect::<String>();
    assert_eq!(
        ends(&plain(
            "a.csv",
            format!("id,a,b,day,v\n{rows}-1,1.5,x,01/13/2026,[]\n")
        )),
        [
            "id Int64|a Float64|b Utf8|day Date32|v List(Float64)",
            "-1|1.5|x|2026-01-13|[]"
        ]
    );
}

#[test]
fn json_is_cut_between_rows_however_it_is_laid_out() {
    let row = |row| format!(r#"{{"id": {row}, "s": "}}\"{{[\\", "o": {{"a": [{{"b": 1}}]}}}}"#);
    let rows: Vec<String> = (0..ROWS)
        .map(row)
        .chain([r#"{"new": true, "id": 0.5, "o": {"c": 1}}"#.into()])
        .collect();
    let lines = plain("a.json", rows.join("\n"));
    assert_eq!(lines.lines().count(), ROWS + 2);
    assert_eq!(ends(&lines)[1], "0.5|~|{a: ~, c: 1}|true");
    assert!(lines.contains("\n19999.0|}\"{[\\|{a: [{b: 1}], c: ~}|~"));
    for text in [
        rows.concat(),
        format!("[{}]", rows.join(",")),
        format!("[\n{}\n]", rows.join(",\n").replace(", ", ",\n")),
    ] {
        assert!(plain("a.json", text) == lines);
    }
}

#[test]
fn a_broken_row_of_json_is_named_wherever_a_block_ends() {
    for broken in [
        r#"{"id": 1"#,
        r#"{"id": "1"#,
        r#"{"id": [1,"#,
        r#"{"id": 1, "id": 2}"#,
        "]",
    ] {
        for line in [8191, 8192, 8193, 17_000] {
            let rows = (1..ROWS).map(|at| if at == line { broken } else { r#"{"id": 1}"# });
            let error = plain("a.jsonl", rows.collect::<Vec<_>>().join("\n"));
            let names_it = error.contains(&format!("line {line},"))
                || error.ends_with(&format!("line {line}"));
            assert!(names_it, "{broken} on line {line}: {error:.200}");
        }
    }
}

#[test]
fn a_long_list_is_read_in_pieces_and_checked_whole() {
    let items = (0..150_000)
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ");
    let shown = plain(
        "a.jsonl",
        format!("{{\"v\": [1]}}\n{{\"v\": [{items}, null]}}\n{{}}"),
    );
    assert!(shown == format!("v List(Int64)\n[1]\n[{items}, ~]\n~"));
    assert!(
        plain("a.csv", format!("id,v\na,\"[{items}, 0.5]\""))
            .starts_with("id Utf8|v List(Float64)")
    );
}

#[test]
fn rows_that_each_have_one_of_very_many_names_are_refused_with_what_to_do() {
    let rows = |wrap: fn(String) -> String| -> String {
        (0..50_000)
            .map(|row| wrap(format!("{{\"k{}\": 1}}", row % 1500)) + "\n")
            .collect()
    };
    let wrapped = rows(|row| format!("{{\"d\":{row}}}"));
    for text in [&rows(|row| row), &wrapped] {
        let error = plain("a.jsonl", text);
        assert!(
            error.contains("1500 names") && error.contains("type string"),
            "{error:.200}"
        );
    }
    let options = FileOptions {
        types: vec![Field::new("d", DataType::Utf8, true)].into(),
        ..Default::default()
    };
    let kept = show(
        &[("a.jsonl", wrapped.as_bytes())],
        options,
        Target::default(),
    );
    assert_eq!(ends(&kept), ["d Utf8", r#"{"k499": 1}"#]);
}

#[test]
fn a_byte_order_mark_after_skipped_lines_is_no_part_of_a_name() {
    for text in [
        "sep=;\n\u{feff}id;name\n1;a",
        "\u{feff}\u{feff}id,name\n1,a",
    ] {
        assert_eq!(plain("a.csv", text), "id Int64|name Utf8\n1|a");
    }
}
