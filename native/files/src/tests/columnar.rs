use arrow::array::{ArrayRef, Float64Array, Int64Array, ListArray, StringArray};
use arrow::datatypes::Float64Type;
use arrow::ipc::CompressionType;
use arrow::ipc::writer::{IpcWriteOptions, StreamWriter};

use super::*;
use crate::Encoder;

/// The lengths of its lists, with 0 for a null.
fn lists(lengths: impl Iterator<Item = usize> + Clone) -> RecordBatch {
    let list = |length| (length > 0).then(|| vec![Some(0.1); length]);
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(
        0..lengths.clone().count() as i64,
    ));
    RecordBatch::try_from_iter([
        ("id", ids),
        (
            "v",
            Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(
                lengths.map(list),
            )),
        ),
    ])
    .unwrap()
}

/// As Parquet, as an Arrow file, and as a compressed Arrow stream.
fn files(batch: &RecordBatch) -> [Vec<u8>; 3] {
    let encode = |mut encoder: Encoder| {
        [Some(batch), None]
            .map(|batch| encoder.encode(batch).unwrap())
            .concat()
    };
    let options = IpcWriteOptions::default()
        .try_with_compression(Some(CompressionType::LZ4_FRAME))
        .unwrap();
    let mut stream =
        StreamWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
    stream.write(batch).unwrap();
    [
        encode(Encoder::parquet(batch.schema()).unwrap()),
        encode(Encoder::arrow(batch.schema()).unwrap()),
        stream.into_inner().unwrap(),
    ]
}

fn type_of_lists(bytes: &[u8]) -> DataType {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let source = crate::Source::new(
        String::new(),
        crate::source::Place::Local(file.path().to_owned()),
        bytes.len() as u64,
    );
    let import = import(
        vec![source],
        FileOptions::default(),
        Target::default(),
        Metrics::untimed().into(),
        compute(),
    );
    io_runtime()
        .unwrap()
        .block_on(import)
        .unwrap()
        .schema
        .field(1)
        .data_type()
        .clone()
}

#[test]
fn lists_are_vectors_only_if_all_have_one_length() {
    for bytes in files(&lists([2, 0, 2].into_iter())) {
        assert_eq!(
            type_of_lists(&bytes),
            DataType::new_fixed_size_list(DataType::Float64, 2, true)
        );
        assert!(plain("no name", bytes).ends_with("\n0|[0.1, 0.1]\n1|~\n2|[0.1, 0.1]"));
    }
    for bytes in files(&lists(std::iter::repeat_n(2, 20_000).chain([1, 3]))) {
        assert_eq!(
            type_of_lists(&bytes),
            DataType::new_list(DataType::Float64, true)
        );
    }
}

#[test]
fn a_type_that_is_asked_for_rounds_only_floats() {
    let [parquet, ..] = files(&lists([2].into_iter()));
    let shown = |name, data_type| {
        let options = FileOptions {
            types: vec![Field::new(name, data_type, true)].into(),
            ..Default::default()
        };
        show(&[("a.parquet", &parquet)], options, Target::default())
    };
    assert_eq!(
        shown(
            "V",
            DataType::new_fixed_size_list(DataType::Float32, 2, true)
        ),
        "id Int64|V FixedSizeList(2 x Float32)\n0|[0.1, 0.1]"
    );
    assert!(
        shown("v", DataType::new_list(DataType::Int32, true)).ends_with("its values would change")
    );
    assert!(shown("vv", DataType::Utf8).ends_with("unknown column \"vv\"; did you mean \"v\"?"));
}

#[test]
fn damage_is_an_error_or_other_rows() {
    for bytes in files(&lists([2, 0, 2].into_iter())) {
        survives_damage("a.parquet", &bytes, true);
    }
}

#[test]
fn no_other_value_changes_with_its_type() {
    let cases: [(ArrayRef, DataType); 4] = [
        (
            Arc::new(StringArray::from(vec!["1.239"])),
            DataType::Decimal128(10, 2),
        ),
        (
            Arc::new(StringArray::from(vec!["2024-01-31T23:30:00-05:00"])),
            DataType::Date32,
        ),
        (
            Arc::new(Int64Array::from(vec![(1 << 53) + 1])),
            DataType::Float64,
        ),
        (Arc::new(Float64Array::from(vec![1e300])), DataType::Float32),
    ];
    for (array, data_type) in cases {
        assert!(
            crate::cast::convert(&array, &Field::new("c", data_type, true), false).is_err(),
            "{array:?}"
        );
    }
}

#[test]
fn int96_times_keep_their_nanoseconds_or_their_range() {
    use parquet::data_type::{Int96, Int96Type};
    let shown = |julian_day: u32, nanos: u32| {
        let schema =
            parquet::schema::parser::parse_message_type("message m { required int96 t; }").unwrap();
        let mut file = parquet::file::writer::SerializedFileWriter::new(
            Vec::new(),
            schema.into(),
            Default::default(),
        )
        .unwrap();
        let mut group = file.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        column
            .typed::<Int96Type>()
            .write_batch(&[Int96::from(vec![nanos, 0, julian_day])], None, None)
            .unwrap();
        column.close().unwrap();
        group.close().unwrap();
        plain("a.parquet", file.into_inner().unwrap())
    };
    assert_eq!(
        shown(2_440_588, 1),
        "t Timestamp(ns)\n1970-01-01T00:00:00.000000001"
    );
    assert_eq!(
        shown(5_373_484, 1000),
        "t Timestamp(µs)\n9999-12-31T00:00:00.000001"
    );
}
