//! Reads any text as JSON: as an import, as a stream in pieces, and with another parser. The input's first byte
//! gives the size of the pieces, and whether types are learnt.
#![no_main]

mod text;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::compute::{cast, concat_batches};
use arrow::datatypes::{DataType, Fields, Float64Type, Int64Type};
use serde_json::Value;
use tarn_files::{FileOptions, Format, JsonStream};
use tarn_runtime::Result;
use text::{assert_blames_the_input, every_type, import};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, text @ ..] = input else { return };
    let columns = if choice & 1 == 0 {
        Fields::empty()
    } else {
        every_type()
    };
    let imported = import(
        text,
        &FileOptions {
            format: Some(Format::Json),
            ..Default::default()
        },
        &columns,
    );
    if columns.is_empty() {
        agrees_with_serde(text, &imported);
    }
    let columns = imported
        .as_ref()
        .map_or(columns, |rows| rows.schema_ref().fields().clone());
    let whole = stream(text, text.len().max(1), &columns);
    let in_pieces = stream(text, usize::from(choice >> 1) + 1, &columns);
    assert_eq!(whole, in_pieces, "the size of the pieces matters");
    if let (Ok(imported), (Some(streamed), false)) = (imported, whole) {
        assert_eq!(imported, streamed, "an import and a stream differ");
    }
});

/// The rows that came, and whether an error ended them.
fn stream(text: &[u8], piece_bytes: usize, columns: &Fields) -> (Option<RecordBatch>, bool) {
    let (mut stream, mut batches) = (JsonStream::default(), Vec::new());
    let outcome: Result<()> = text
        .chunks(piece_bytes)
        .map(Some)
        .chain([None])
        .try_for_each(|piece| {
            match piece {
                Some(piece) => stream.push(piece),
                None => stream.end(),
            }
            while let Some(batch) = stream
                .next_batch(columns)
                .inspect_err(assert_blames_the_input)?
            {
                batches.push(batch.rows);
            }
            Ok(())
        });
    let rows = batches
        .first()
        .map(|first| concat_batches(&first.schema(), &batches).unwrap());
    (rows, outcome.is_err())
}

fn agrees_with_serde(text: &[u8], imported: &Result<RecordBatch>) {
    let objects =
        serde_json::Deserializer::from_slice(text).into_iter::<serde_json::Map<String, Value>>();
    let Ok(objects) = objects.collect::<Result<Vec<_>, _>>() else {
        return;
    };
    let rows = match imported {
        Ok(rows) => rows,
        Err(error) => {
            let reasons = [
                "is empty",
                "no columns",
                "no name",
                "given twice",
                "nest over",
                "date-order",
                "first",
            ];
            return assert!(
                reasons
                    .iter()
                    .any(|reason| error.to_string().contains(reason)),
                "{error}"
            );
        }
    };
    assert_eq!(rows.num_rows(), objects.len());
    for (row, object) in objects.iter().enumerate() {
        for (name, value) in object.iter().filter(|(name, _)| !name.is_empty()) {
            assert_holds(&rows[name.as_str()], row, value);
        }
    }
}

fn assert_holds(array: &dyn Array, at: usize, value: &Value) {
    let holds_items = |array: &dyn Array, items: &[Value]| {
        assert_eq!(array.len(), items.len());
        items
            .iter()
            .enumerate()
            .for_each(|(at, item)| assert_holds(array, at, item));
    };
    match (array.data_type(), value) {
        (_, Value::Null) => assert!(array.is_null(at)),
        (DataType::Utf8, Value::String(text)) => {
            assert_eq!(array.as_string::<i32>().value(at), text)
        }
        // It is a date, or stands for null or NaN.
        (_, Value::String(_)) => {}
        _ if array.is_null(at) => panic!("{value} became null"),
        (DataType::Utf8, _) => {
            assert_eq!(
                &serde_json::from_str::<Value>(array.as_string::<i32>().value(at)).unwrap(),
                value
            )
        }
        (DataType::Boolean, Value::Bool(truth)) => assert_eq!(array.as_boolean().value(at), *truth),
        (DataType::Int64, Value::Number(number)) if number.is_i64() => {
            assert_eq!(
                Some(array.as_primitive::<Int64Type>().value(at)),
                number.as_i64()
            )
        }
        (data_type, Value::Number(number)) => {
            let read = cast(&array.slice(at, 1), &DataType::Float64).unwrap();
            let (read, written) = (
                read.as_primitive::<Float64Type>().value(0),
                number.as_f64().unwrap(),
            );
            let error = if data_type == &DataType::Float32 {
                1e-7
            } else {
                1e-14
            };
            assert!(
                (read - written).abs() <= written.abs() * error + 1e-44,
                "{written} became {read}"
            );
        }
        (DataType::List(_), Value::Array(items)) => {
            holds_items(&array.as_list::<i32>().value(at), items)
        }
        (DataType::FixedSizeList(..), Value::Array(items)) => {
            holds_items(&array.as_fixed_size_list().value(at), items)
        }
        (DataType::Struct(_), Value::Object(object)) => {
            for (name, value) in object {
                assert_holds(array.as_struct().column_by_name(name).unwrap(), at, value);
            }
        }
        (data_type, _) => panic!("{value} became {data_type}"),
    }
}
