use std::io::Write;

use arrow::datatypes::TimeUnit;

use super::*;
use crate::{DateOrder, DecimalMark, Quoting};

const CLEAN: &str =
    "id,name,price,day\n007,\"Zoë, \"\"Z\"\"\",1234.5,2024-01-31\n008,,-0.25,2024-02-03\n";
const TABLE: &str = "id Utf8|name Utf8|price Float64|day Date32\n007|Zoë, \"Z\"|1234.5|2024-01-31\n008|~|-0.25|2024-02-03";

fn with(text: impl AsRef<[u8]>, options: FileOptions) -> String {
    show(&[("a.csv", text.as_ref())], options, Target::default())
}

fn column(cells: &[&str]) -> String {
    let rows: String = cells.iter().map(|cell| format!("x,\"{cell}\"\n")).collect();
    plain("a.csv", format!("k,c\n{rows}"))
        .replace("k Utf8|c ", "")
        .replace("\nx|", " ")
}

#[test]
fn files_as_people_save_them_give_the_table_of_a_clean_one() {
    let texts = [
        CLEAN.to_owned(),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n  \n,,,\n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', " \n").replace(",\"Z", ", \"Z").replace("id,name", " id , name"),
        format!("Prices\n{CLEAN}"),
        format!("Prices,,,\nAs of:,2024-03-01,,\n,,,\n{CLEAN}"),
        format!("# made by a, b, c, d, e\n{CLEAN}"),
        CLEAN.replace("\n008", "\nid,name,price,day\n008"),
        CLEAN.replace("\n008", "\n\u{feff}\"id\",name,price,day\n008"),
CLEAN.replace("1234.5", "\"1,234.5\"").replace(",-0", ",\u{2212}0"),
        CLEAN.replace("2024-01-31", "31.01.2024").replace("2024-02-03", "03.02.2024"),
        CLEAN.replace("2024-01-31", "1/31/2024").replace("2024-02-03", "2/3/2024"),
        CLEAN.replace("2024-01-31", "31-Jan-2024").replace("2024-02-03", "\"February 3, 2024\""),
        "id;name;price;day\n007;\"Zoë, \"\"Z\"\"\";1.234,5;2024/01/31\n008;;-0,25;2024/02/03\n".to_owned(),
        "sep=|\nid|name|price|day\n007|Zoë, \"Z\"|1 234,5|2024-01-31\n008||-0,25|2024-02-03\n".to_owned(),
        "\"id\"\t\"name\"\t\"price\"\t\"day\"\n007\tZoë, \"Z\"\t\"1234.5\"\t2024-01-31\n008\t\"\"\t-.25\t2024-02-03\n".to_owned(),
    ];
    for text in texts {
        assert_eq!(plain("a.csv", &text), TABLE, "{text:?}");
        assert_eq!(plain("no name", &text), TABLE, "{text:?}");
    }
}

#[test]
fn encodings_and_compression_change_nothing() {
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CLEAN}")
            .encode_utf16()
            .flat_map(to_bytes)
            .collect::<Vec<_>>()
    };
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(CLEAN.as_bytes()).unwrap();
    let gzip = gzip.finish().unwrap();
    for bytes in [
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        gzip.clone(),
        zstd::encode_all(CLEAN.as_bytes(), 0).unwrap(),
    ] {
        assert_eq!(plain("a.csv", bytes), TABLE);
    }
    assert!(plain("a.csv.gz", &gzip[..gzip.len() - 4]).contains("can't be unpacked"));
    assert!(plain("a.csv", &utf16(u16::to_le_bytes)[2..]).contains("utf-16le"));

    let western = encoding_rs::WINDOWS_1252.encode(CLEAN).0;
    assert_eq!(
        plain("a.csv", &western),
        "a.csv: line 2, column \"name\": the text is not UTF-8; set the option encoding, such as to windows-1252"
    );
    assert_eq!(
        with(
            &western,
            FileOptions {
                encoding: Some("latin1".into()),
                ..Default::default()
            }
        ),
        TABLE
    );
}

#[test]
fn a_type_holds_every_value_exactly() {
    let cases: &[(&[&str], &str)] = &[
        (&["1", "-2", "NA", ""], "Int64 1 -2 ~ ~"),
        (&["1", "007"], "Utf8 1 007"),
        (&["+4930123", "5"], "Utf8 +4930123 5"),
        (&["555 123 456"], "Utf8 555 123 456"),
        (&["192.168.100.200"], "Utf8 192.168.100.200"),
        (&["12e345", "1e5"], "Utf8 12e345 1e5"),
        (&["9223372036854775807"], "Int64 9223372036854775807"),
        (
            &["9223372036854775808"],
            "Decimal128(38, 0) 9223372036854775808",
        ),
        (
            &["9007199254740993", "0.5"],
            "Decimal128(38, 1) 9007199254740993.0 0.5",
        ),
        (
            &["9007199254740993", "1.5e3"],
            "Utf8 9007199254740993 1.5e3",
        ),
        (
            &["1", "2.5", "1e-3", "NaN", "-inf"],
            "Float64 1.0 2.5 0.001 NaN -inf",
        ),
        (&["Nan", "NA"], "Utf8 Nan NA"),
        (
            &["12345678901234.567"],
            "Decimal128(38, 3) 12345678901234.567",
        ),
        (&["TRUE", "false"], "Boolean true false"),
        (
            &["2024-01-31 9:05 PM", "2024-02-01"],
            "Timestamp(µs) 2024-01-31T21:05:00 2024-02-01T00:00:00",
        ),
        (
            &["2024-01-31T10:00:00.5+0530"],
            "Timestamp(µs, \"UTC\") 2024-01-31T04:30:00.500Z",
        ),
        (
            &["2024-01-31T10:00Z", "2024-01-31T10:00"],
            "Utf8 2024-01-31T10:00Z 2024-01-31T10:00",
        ),
        (&["+12024-01-31"], "Date32 +12024-01-31"),
        (&["2024-02-30", "1.2.10"], "Utf8 2024-02-30 1.2.10"),
        (
            &["[0.1, 2]", "", "[3, 4]"],
            "FixedSizeList(2 x Float32) [0.1, 2.0] ~ [3.0, 4.0]",
        ),
        (
            &["[0.123456789012, 2]"],
            "FixedSizeList(2 x Float64) [0.123456789012, 2.0]",
        ),
        (&["[0.5, 2]", "[3]"], "List(Float64) [0.5, 2.0] [3.0]"),
    ];
    for (cells, expected) in cases {
        assert_eq!(column(cells), *expected);
    }
}

#[test]
fn a_type_can_change_far_into_a_file() {
    let rows: String = (0..100_000)
        .map(|row| format!("{row},{row},{row},\"two\nlines\"\n"))
        .collect();
    let text = format!("a,b,c,d\n{rows}1.5,x,3,\n");
    let shown = plain("a.csv", &text);
    assert!(
        shown.starts_with("a Float64|b Utf8|c Int64|d Utf8\n0.0|0|0|two\nlines\n")
            && shown.ends_with("\n1.5|x|3|~")
    );
    assert_eq!(shown.lines().count(), 200_002);

    let integers = ["a", "b", "c"].map(|name| (name, DataType::Int32));
    assert_eq!(
        show(
            &[("a.csv", text.as_bytes())],
            FileOptions::default(),
            table("c", &integers)
        ),
        "a.csv: line 200002, column \"a\": \"1.5\" is not an integer that fits int32"
    );
}

#[test]
fn what_is_in_doubt_is_an_error_until_an_option_settles_it() {
    let (dates, short, numbers) = (
        "a,d\nx,2/2/2024\nx,1/2/2024\n",
        "a,d\nx,1/31/24\n",
        "a;n\nx;1.234\n",
    );
    assert_eq!(
        plain("a.csv", dates),
        "a.csv: line 3, column \"d\": \"1/2/2024\" may have the day or the month first; set the option date-order to dmy or mdy"
    );
    assert!(plain("a.csv", short).contains("line 2, column \"d\": \"1/31/24\" has no full year"));
    assert!(
        column(&["13/1/2024", "1/13/2024"])
            .contains("has the day first, but \"1/13/2024\" on line 3")
    );
    assert!(
        plain("a.csv", numbers)
            .contains("line 2, column \"n\": \"1.234\" may have decimals or thousands")
    );
    assert!(column(&["1,234"]).contains("may have decimals or thousands"));

    let ordered = |order| FileOptions {
        date_order: Some(order),
        ..Default::default()
    };
    assert!(with(dates, ordered(DateOrder::Dmy)).ends_with("x|2024-02-01"));
    assert!(with(short, ordered(DateOrder::Mdy)).ends_with("x|2024-01-31"));
    assert!(with(short, ordered(DateOrder::Dmy)).ends_with("\"1/31/24\" is not a date"));
    assert!(
        with(
            numbers,
            FileOptions {
                decimal_mark: Some(DecimalMark::Comma),
                ..Default::default()
            }
        )
        .ends_with("x|1234")
    );
    assert!(plain("a.csv", "m;n\n0,5;1.234\n").ends_with("0.5|1234"));
    let strings = FileOptions {
        types: vec![Field::new("d", DataType::Utf8, true)].into(),
        ..Default::default()
    };
    assert!(with(dates, strings).ends_with("x|1/2/2024"));
}

#[test]
fn a_broken_file_is_refused_at_its_line() {
    let cases = [
        (
            "a,b\n1,\"x\n2,y\n",
            "line 2, column 2: a quote is not closed",
        ),
        (
            "a,b\n1,\"x\n2,\"y\"\n3,z\n",
            "line 2, column 2: text follows the closing quote",
        ),
        (
            "a,b\r\n1,\"x\r\ny\"\r\n2\r\n",
            "line 4: expected 2 values, but found 1",
        ),
        (
            "a,b\n1,x\n2,y,z\n",
            "line 3: expected 2 values, but found 3; a value with ',' in it needs quotes",
        ),
        (
            "name\nSmith,John\nDoe,Jane\n",
            "line 2: expected 1 values, but found 2",
        ),
        (
            "a,b\nx,y,z\nu,v,w\n",
            "line 2: expected 2 values, but found 3",
        ),
        ("a,b,a\n1,2,3\n", "line 1: column 3 repeats the name \"a\""),
        ("a,,c\n1,2,3\n", "line 2: column 2 has a value but no name"),
        ("1,x\n2,y\n", "line 1: \"1\" looks like a value"),
        ("\n \n", "it has no header"),
        ("PK\u{3}\u{4}", "this is a workbook"),
    ];
    for (text, expected) in cases {
        assert!(
            plain("a.csv", text).starts_with(&format!("a.csv: {expected}")),
            "{text:?}: {}",
            plain("a.csv", text)
        );
    }
}

#[test]
fn text_stays_as_it_is_written() {
    assert_eq!(
        plain("a.csv", "a,b\n x ,\"\"\nNA,5\" disk\n"),
        "a Utf8|b Utf8\n x |\nNA|5\" disk"
    );
    assert_eq!(plain("a.csv", "note\na; b\nc\n"), "note Utf8\na; b\nc");
    assert_eq!(
        plain("a.csv", ",2023,2024\n0,1,2\n"),
        "column_1 Int64|2023 Int64|2024 Int64\n0|1|2"
    );
    let options = FileOptions {
        names: Some(vec!["a".into(), "b".into()]),
        null_text: Some("\\N".into()),
        ..Default::default()
    };
    assert_eq!(with("1,\\N\n2,y\n", options), "a Int64|b Utf8\n1|~\n2|y");
}

#[test]
fn a_key_is_an_integer_only_if_it_is_written_as_one() {
    let keyed = |text: &str, columns| {
        show(
            &[("a.csv", text.as_bytes())],
            FileOptions::default(),
            table("id", columns),
        )
    };
    assert_eq!(
        keyed(" ID \n1234567890123456789\n", &[]),
        "id Int64\n1234567890123456789"
    );
    for key in [
        "007",
        "99999999999999999999",
        "1.0",
        "1.23457E+18",
        "2024-01-31",
        "NA",
        "true",
    ] {
        assert_eq!(
            keyed(&format!("id\n7\n{key}\n"), &[]),
            format!("id Utf8\n7\n{key}")
        );
    }
    let integer = [("id", DataType::Int64)];
    assert!(
        keyed("id\n007\n", &integer)
            .ends_with("line 2, column \"id\": \"007\" is not a plain integer that fits int64")
    );
    assert!(keyed("id,n\n1,1\n,2\n", &[]).ends_with("line 3, column \"id\": the key is missing"));
}

#[test]
fn a_table_gives_its_names_and_types() {
    let columns = [
        ("id", DataType::Utf8),
        ("unit_price", DataType::Decimal128(5, 2)),
        ("sold", DataType::Boolean),
        ("at", DataType::Time32(TimeUnit::Second)),
        ("took", DataType::Duration(TimeUnit::Millisecond)),
        ("image", DataType::Binary),
    ];
    let shown = |row: &str| {
        let text = format!("ID,Unit Price,sold,at,took,image\n{row}\n");
        show(
            &[("a.csv", text.as_bytes())],
            FileOptions::default(),
            table("id", &columns),
        )
    };
    assert!(
        shown("1,-1.5e1,yes,1:02 pm,PT1M-0.5S,aGk=")
            .ends_with("\n1|-15.00|true|13:02:00|PT59.5S|6869")
    );
    assert!(
        shown("1,0.125,,,,")
            .ends_with("column \"unit_price\": \"0.125\" is not a number that fits decimal(5,2)")
    );
    assert!(shown("1,1000,,,,").contains("\"1000\" is not a number that fits"));
    assert!(shown("1,,,01:02:03.5,,").contains("\"01:02:03.5\" is not a time of day"));
}

#[test]
fn the_files_of_a_folder_share_their_types() {
    let files: [(&str, &[u8]); 5] = [
        ("year=2023/a.csv", b"id,n,code\n1,1,5\n"),
        (
            "year=__HIVE_DEFAULT_PARTITION__/b.jsonl",
            b"{\"ID\": 2, \"n\": 2.5, \"code\": \"x\"}",
        ),
        ("_SUCCESS", b"1"),
        ("README.md", b"# Data"),
        ("empty.csv", b""),
    ];
    assert_eq!(
        show(&files, FileOptions::default(), Target::default()),
        "id Int64|n Float64|code Utf8|year Int64\n1|1.0|5|2023\n2|2.5|x|~"
    );
    let delta = [files[0], ("_delta_log/0.json", b"{}")];
    assert!(show(&delta, FileOptions::default(), Target::default()).contains("a Delta table"));
}

#[test]
fn damage_is_an_error_or_other_rows() {
    survives_damage(
        "a.csv",
        format!("Title\n{CLEAN}9,é,\"[1.5e3]\",1 Jan 2024 1:02:03.4 PM +01:00\n").as_bytes(),
        false,
    );
}

#[test]
fn a_row_is_never_taken_for_the_header() {
    assert_eq!(
        plain("a.csv", ",land\nDE,Germany\nFR,France\n"),
        "column_1 Utf8|land Utf8\nDE|Germany\nFR|France"
    );
    assert_eq!(
        plain("a.csv", "# id,name\na,Ann\n"),
        "# id Utf8|name Utf8\na|Ann"
    );
    assert_eq!(
        plain("a.csv", "Exported:,today\n\nid,name\na,Ann\n"),
        "id Utf8|name Utf8\na|Ann"
    );
    assert_eq!(plain("a.csv", "Report\n\nid\n1\n"), "id Int64\n1");
    assert_eq!(plain("a.csv", "id\n\n1\n\n2\n"), "id Int64\n1\n2");
}

#[test]
fn one_column_does_not_make_thousands_of_another() {
    let text = "id,kg,sizes\n1,1.250,\"8,10\"\n";
    assert!(
        plain("a.csv", text).contains("column \"kg\": \"1.250\" may have decimals or thousands")
    );
    let columns = [("kg", DataType::Float64), ("sizes", DataType::Utf8)];
    assert!(
        show(
            &[("a.csv", text.as_bytes())],
            FileOptions::default(),
            table("id", &columns)
        )
        .ends_with("1|1.25|8,10")
    );
}

#[test]
fn other_ways_of_quoting_and_wrong_encodings() {
    let quoted = |quoting| FileOptions {
        quoting: Some(quoting),
        ..Default::default()
    };
    assert_eq!(
        with(
            "a,b\n\"say \\\"hi\\\", \\\\\",1\n",
            quoted(Quoting::Backslash)
        ),
        "a Utf8|b Int64\nsay \"hi\", \\|1"
    );
    assert_eq!(
        with("a\tb\n\"x\t1\ny\"\t2\n", quoted(Quoting::None)),
        "a Utf8|b Int64\n\"x|1\ny\"|2"
    );
    assert_eq!(plain("a.csv", "a\nx\n\"\"\ny\n"), "a Utf8\nx\n\ny");
    let japanese = FileOptions {
        encoding: Some("shift_jis".into()),
        ..Default::default()
    };
    assert_eq!(
        with(b"a,b\n1,caf\xe9 x\n", japanese),
        "a.csv: line 2, column 2: the text is not shift_jis"
    );
    let parts: [(&str, &[u8]); 2] = [("_a.csv", b"x,y\n5,1\n"), ("b.csv", b"x,y\nNA,1\n")];
    assert_eq!(
        show(&parts, FileOptions::default(), Target::default()),
        "x Int64|y Int64\n5|1\n~|1"
    );
}
