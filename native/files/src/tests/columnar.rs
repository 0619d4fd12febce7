use arrow::array::{ArrayRef, Int64Array, ListArray};
use arrow::datatypes::Float64Type;
use arrow::ipc::CompressionType;
use arrow::ipc::writer::{IpcWriteOptions, StreamWriter};

use super::*;
use crate::Encoder;

/// The lengths of its lists, with 0 for a null.
fn lists(lengths: impl Iterator<Item = usize> + Clone) -> RecordBatch {
    let list = |length| (length > 0).then(|| vec![Some(0.1); length]);
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..lengths.clone().count() as i64));
    RecordBatch::try_from_iter([
        ("id", ids),
        ("v", Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(lengths.map(list)))),
    ])
    .unwrap()
}

/// As Parquet, as an Arrow file, and as a compressed Arrow stream.
fn files(batch: &RecordBatch) -> [Vec<u8>; 3] {
    let encode =
        |mut encoder: Encoder| [Some(batch), None].map(|batch| encoder.encode(batch).unwrap()).concat();
    let options = IpcWriteOptions::default().try_with_compression(Some(CompressionType::LZ4_FRAME)).unwrap();
    let mut stream = StreamWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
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
    let import = import(vec![source], FileOptions::default(), Target::default(), Metrics::untimed().into());
    io_runtime().unwrap().block_on(import).unwrap().schema.field(1).data_type().clone()
}

#[test]
fn lists_are_vectors_only_if_all_have_one_length() {
    for bytes in files(&lists([2, 0, 2].into_iter())) {
        assert_eq!(type_of_lists(&bytes), DataType::new_fixed_size_list(DataType::Float64, 2, true));
        assert!(plain("no name", bytes).ends_with("\n0|[0.1, 0.1]\n1|~\n2|[0.1, 0.1]"));
    }
    for bytes in files(&lists(std::iter::repeat_n(2, 20_000).chain([1, 3]))) {
        assert_eq!(type_of_lists(&bytes), DataType::new_list(DataType::Float64, true));
    }
}

#[test]
fn a_type_that_is_asked_for_rounds_only_floats() {
    let [parquet, ..] = files(&lists([2].into_iter()));
    let shown = |name, data_type| {
        let options =
            FileOptions { types: vec![Field::new(name, data_type, true)].into(), ..Default::default() };
        show(&[("a.parquet", &parquet)], options, Target::default())
    };
    assert_eq!(
        shown("V", DataType::new_fixed_size_list(DataType::Float32, 2, true)),
        "id Int64|V FixedSizeList(2 x Float32)\n0|[0.1, 0.1]"
    );
    assert!(shown("v", DataType::new_list(DataType::Int32, true)).ends_with("its values would change"));
    assert!(shown("vv", DataType::Utf8).ends_with("unknown column \"vv\"; did you mean \"v\"?"));
}

#[test]
fn damage_is_an_error_or_other_rows() {
    for bytes in files(&lists([2, 0, 2].into_iter())) {
        survives_damage("a.parquet", &bytes, true);
    }
}
