use super::*;

#[test]
fn lines_and_arrays_give_the_same_rows() {
    let (first, second) = (
        r#"{"id": "007", "n": 1234567890123456789, "o": {"a": 1}}"#,
        r#"{"o": {"b": [true]}, "id": "8", "x": NaN}"#,
    );
    for text in [
        format!("{first}\n{second}"),
        format!("\u{feff}{first}\r\n\r\n{second}\r\n"),
        format!("[\n {first},\n {}\n]", second.replace(' ', "\n")),
    ] {
        assert_eq!(
            plain("no name", text),
            "id Utf8|n Int64|o Struct(\"a\": Int64, \"b\": List(Boolean))|x Float64\n007|1234567890123456789|{a: 1, b: ~}|~\n8|~|{a: ~, b: [true]}|NaN"
        );
    }
}

#[test]
fn values_of_several_kinds_are_kept_as_text() {
    assert_eq!(
        plain(
            "a.jsonl",
            "{\"a\": 1.50, \"b\": {}, \"c\": null, \"d\": \"1\"}\n{\"a\": [1, {\"x\": 2}], \"d\": \"null\"}"
        ),
        "a Utf8|b Utf8|c Utf8|d Utf8\n1.50|{}|~|1\n[1, {\"x\": 2}]|~|~|null"
    );
}

#[test]
fn a_row_may_be_longer_than_the_buffer_and_a_column_come_late() {
    let (long, rows) = ("é".repeat(1_500_000), "{\"a\": \"ü\"}\n".repeat(100_000));
    let shown = plain(
        "a.jsonl",
        format!("{rows}{{\"a\": \"{long}\"}}\n{rows}{{\"b\": 1}}"),
    );
    assert!(
        shown.starts_with("a Utf8|b Int64\nü|~\n")
            && shown.ends_with("\n~|1")
            && shown.contains(&format!("\n{long}|~\n"))
    );
    assert_eq!(shown.lines().count(), 200_003);
}

#[test]
fn a_fault_is_refused_at_its_line_and_character() {
    let deep = format!("{{\"a\": {}", "[".repeat(100_000));
    let cases: [(&[u8], &str); 7] = [
        (
            b"{\"a\": 1}\n{\"a\": 1,}",
            "line 2, character 9: not JSON: trailing comma",
        ),
        (
            b"{\"a\": 1\n{\"a\": 2}",
            "line 2, character 1: not JSON: expected `,` or `}`, in the row that begins on line 1",
        ),
        (
            b"{\"a\": 1}\n{\"a\": ",
            "line 2, character 1: the file ends before",
        ),
        (
            b"[{\"a\": 1},",
            "line 1, character 11: the file ends before",
        ),
        (
            b"{\"a\": 1, \"a\": 2}",
            "line 1, character 14: the name \"a\" is given twice",
        ),
        (
            b"{\"a\": 1}\n{\"a\": \"\xe9\"}",
            "line 2, character 8: the text is not UTF-8",
        ),
        (
            deep.as_bytes(),
            "line 1, character 32: values nest over 24 deep",
        ),
    ];
    for (text, expected) in cases {
        assert!(
            plain("a.json", text).starts_with(&format!("a.json: {expected}")),
            "{}",
            plain("a.json", text)
        );
    }
}

#[test]
fn a_misfit_inside_a_value_names_its_row() {
    let columns = [
        ("id", DataType::Int64),
        (
            "v",
            DataType::new_fixed_size_list(DataType::Float32, 2, true),
        ),
        ("l", DataType::new_list(DataType::Int8, true)),
    ];
    let shown = |last: &str| {
        let text = format!(
            "{{\"id\": 1, \"l\": [1, 2]}}\n{{\"id\": 2, \"v\": [1, 2]}}\n{{\"id\": 3, {last}}}"
        );
        show(
            &[("a.jsonl", text.as_bytes())],
            FileOptions::default(),
            table("id", &columns),
        )
    };
    assert_eq!(
        shown("\"v\": [1]"),
        "a.jsonl: line 3, column \"v\": the list has 1 values, and the column 2"
    );
    assert_eq!(
        shown("\"v\": [1, 1e39]"),
        "a.jsonl: line 3, column \"v\": \"1e39\" is not a number that fits float32"
    );
    assert_eq!(
        shown("\"l\": [128]"),
        "a.jsonl: line 3, column \"l\": \"128\" is not an integer that fits int8"
    );
}

#[test]
fn for_a_merge_an_omission_is_not_a_null() {
    let target = Target {
        keeps_omissions: true,
        ..table("id", &[("id", DataType::Int64), ("n", DataType::Int64)])
    };
    assert_eq!(
        show(
            &[("a.jsonl", b"{\"id\": 1}\n{\"id\": 2, \"n\": null}")],
            FileOptions::default(),
            target
        ),
        "id Int64|n Int64\n2|~\nid Int64\n1"
    );
}

#[test]
fn damage_is_an_error_or_other_rows() {
    let text = "{\"a\": \"é\\u00e9\", \"v\": [1.5e-3, -2], \"o\": {\"d\": \"2024-01-31T10:00Z\", \"l\": [{}, null]}}\n".repeat(2);
    survives_damage("a.jsonl", text.as_bytes(), false);
}

#[test]
fn a_number_that_no_float_holds_makes_its_column_text() {
    let long = format!("{}.5", "9".repeat(400));
    let shown = plain(
        "a.jsonl",
        format!("{{\"a\": 1.5, \"b\": 1.5}}\n{{\"a\": 7E+578, \"b\": {long}}}"),
    );
    assert_eq!(shown, format!("a Utf8|b Utf8\n1.5|1.5\n7E+578|{long}"));
}
