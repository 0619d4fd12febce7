//! The fields of structs are matched by name, as columns are.

use arrow::array::{ArrayRef, Int64Array, StructArray};

use super::*;
use crate::Encoder;

fn parquet(fields: &[(&str, i64)]) -> Vec<u8> {
    let child = |(name, value): &(&'_ str, i64)| {
        (
            Arc::new(Field::new(*name, DataType::Int64, true)),
            Arc::new(Int64Array::from(vec![*value])) as ArrayRef,
        )
    };
    let point: ArrayRef = Arc::new(StructArray::from(
        fields.iter().map(child).collect::<Vec<_>>(),
    ));
    let batch = RecordBatch::try_from_iter([("p", point)]).unwrap();
    let mut encoder = Encoder::parquet(batch.schema()).unwrap();
    [Some(&batch), None]
        .map(|batch| encoder.encode(batch).unwrap())
        .concat()
}

fn point(names: &[&str]) -> DataType {
    DataType::Struct(
        names
            .iter()
            .map(|name| Field::new(*name, DataType::Int64, true))
            .collect(),
    )
}

#[test]
fn files_may_order_spell_and_leave_out_fields_as_they_like() {
    let (a, b, c) = (
        parquet(&[("x", 1), ("y", 2)]),
        parquet(&[("Y", 4), ("X", 3)]),
        parquet(&[("z", 6), ("x", 5)]),
    );
    let shown = show(
        &[("a.parquet", &a), ("b.parquet", &b), ("c.parquet", &c)],
        FileOptions::default(),
        Target::default(),
    );
    assert!(
        shown.ends_with("\n{x: 1, y: 2, z: ~}\n{x: 3, y: 4, z: ~}\n{x: 5, y: ~, z: 6}"),
        "{shown}"
    );
}

#[test]
fn a_type_that_is_asked_for_never_takes_fields_by_position() {
    let options = FileOptions {
        types: vec![Field::new("p", point(&["x", "y"]), true)].into(),
        ..Default::default()
    };
    let shown = show(
        &[("a.parquet", &parquet(&[("y", 1), ("z", 2)]))],
        options,
        Target::default(),
    );
    assert!(shown.contains("unknown field \"z\""), "{shown}");
}

#[test]
fn json_may_spell_fields_otherwise_too() {
    let target = table(
        "id",
        &[("id", DataType::Int64), ("p", point(&["left_x", "y"]))],
    );
    let shown = show(
        &[("a.jsonl", br#"{"id": 1, "p": {"Y": 2, "leftX": 1}}"#)],
        FileOptions::default(),
        target,
    );
    assert!(shown.ends_with("\n1|{left_x: 1, y: 2}"), "{shown}");
}

#[test]
fn the_order_of_a_date_is_not_guessed_inside_a_value() {
    let days = DataType::Struct(vec![Field::new("day", DataType::Date32, true)].into());
    let target = table("id", &[("id", DataType::Int64), ("p", days)]);
    let shown = show(
        &[("a.csv", b"id,p\n1,\"{\"\"day\"\": \"\"01/02/03\"\"}\"")],
        FileOptions::default(),
        target,
    );
    assert!(shown.ends_with("\"01/02/03\" is not a date"), "{shown}");
}
