//! Files whose totals and parts disagree.

use arrow::array::{ArrayRef, Int64Array, ListArray};
use arrow::datatypes::Int64Type;
use arrow::ipc::writer::{FileWriter, StreamWriter};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::{
    ColumnChunkMetaData, ParquetMetaDataReader, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::properties::WriterProperties;

use super::*;

const ID: usize = 0;
const LIST: usize = 1;

fn rows(ids: std::ops::Range<i64>) -> RecordBatch {
    let lists = ListArray::from_iter_primitive::<Int64Type, _, _>(
        ids.clone().map(|id| Some([Some(id); 2])),
    );
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(ids));
    RecordBatch::try_from_iter([("id", ids), ("list", Arc::new(lists))]).unwrap()
}

fn all_twelve() -> String {
    (0..12).fold("id Int64|list List(Int64)".to_owned(), |shown, id| {
        format!("{shown}\n{id}|[{id}, {id}]")
    })
}

/// Twelve rows in two row groups, with three rows to a page, after a change to what the footer says of the groups.
fn parquet(change: impl Fn(&mut [RowGroupMetaData])) -> Vec<u8> {
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_write_batch_size(1)
        .set_data_page_row_count_limit(3);
    let mut writer =
        ArrowWriter::try_new(Vec::new(), rows(0..0).schema(), Some(properties.build())).unwrap();
    for ids in [0..6, 6..12] {
        writer.write(&rows(ids)).unwrap();
        writer.flush().unwrap();
    }
    let mut bytes = writer.into_inner().unwrap();
    let mut footer = ParquetMetaDataReader::new()
        .parse_and_finish(&Bytes::from(bytes.clone()))
        .unwrap()
        .into_builder();
    let mut groups = footer.take_row_groups();
    change(&mut groups);
    ParquetMetaDataWriter::new(&mut bytes, &footer.set_row_groups(groups).build())
        .finish()
        .unwrap();
    bytes
}

fn say_rows(group: &mut RowGroupMetaData, rows: i64) {
    *group = group
        .clone()
        .into_builder()
        .set_num_rows(rows)
        .build()
        .unwrap();
}

fn say_values(chunk: &mut ColumnChunkMetaData, values: i64) {
    *chunk = chunk
        .clone()
        .into_builder()
        .set_num_values(values)
        .build()
        .unwrap();
}

/// Both pages of a chunk have the same size.
fn leave_out_last_page(chunk: &mut ColumnChunkMetaData) {
    let half = chunk.compressed_size() / 2;
    *chunk = chunk
        .clone()
        .into_builder()
        .set_total_compressed_size(half)
        .build()
        .unwrap();
}

#[test]
fn a_wrong_total_in_the_footer_changes_no_row() {
    // In Thrift's encoding: the next field as an int64 of 12, and then the list of two row groups.
    let (mut bytes, total_and_groups) = (parquet(|_| {}), [0x16, 2 * 12, 0x19, 0x2c]);
    let at = bytes
        .windows(4)
        .rposition(|window| window == total_and_groups)
        .unwrap()
        + 1;
    for total in [0, 1, 11, 13, 63] {
        bytes[at] = 2 * total;
        assert_eq!(plain("a.parquet", &bytes), all_twelve(), "{total}");
    }
}

#[test]
fn pages_are_believed_if_their_row_group_or_their_chunks_agree() {
    for said in [-1, 0, 5, 7, 1 << 40] {
        let wrong_rows =
            parquet(|groups| groups.iter_mut().for_each(|group| say_rows(group, said)));
        assert_eq!(plain("a.parquet", wrong_rows), all_twelve(), "{said}");
        let wrong_values = parquet(|groups| say_values(&mut groups[0].columns_mut()[ID], said));
        assert_eq!(plain("a.parquet", wrong_values), all_twelve(), "{said}");
    }
}

#[test]
fn pages_that_lack_what_the_totals_promise_are_refused() {
    let lacks_rows = parquet(|groups| {
        groups[1]
            .columns_mut()
            .iter_mut()
            .for_each(leave_out_last_page)
    });
    assert!(
        plain("a.parquet", lacks_rows)
            .ends_with("row group 2, column \"id\" says 6 values, but its pages have 3")
    );
    let lacks_items = parquet(|groups| say_values(&mut groups[0].columns_mut()[LIST], 13));
    assert!(plain("a.parquet", lacks_items).ends_with("says 13 values, but its pages have 12"));
}

#[test]
fn columns_never_slip_against_each_other_between_row_groups() {
    let slipped = parquet(|groups| {
        leave_out_last_page(&mut groups[0].columns_mut()[ID]);
        leave_out_last_page(&mut groups[1].columns_mut()[LIST]);
    });
    assert!(plain("a.parquet", slipped).starts_with("a.parquet: it can't be read as Parquet"));
}

#[test]
fn arrow_streams_that_were_joined_are_refused() {
    let stream = |ids| {
        let mut writer = StreamWriter::try_new(Vec::new(), &rows(0..0).schema()).unwrap();
        writer.write(&rows(ids)).unwrap();
        writer.into_inner().unwrap()
    };
    assert!(
        plain("a.arrows", [stream(0..6), stream(6..12)].concat()).contains("more follows the end")
    );
    assert_eq!(
        plain("a.arrows", [stream(0..12), vec![0; 8]].concat()),
        all_twelve()
    );
}

#[test]
fn the_footer_of_an_arrow_file_lists_each_batch_once() {
    const BLOCK_BYTES: usize = 24;
    let mut writer = FileWriter::try_new(Vec::new(), &rows(0..0).schema()).unwrap();
    [0..6, 6..12]
        .into_iter()
        .for_each(|ids| writer.write(&rows(ids)).unwrap());
    let whole = writer.into_inner().unwrap();
    let (body, trailer) = whole.split_at(whole.len() - 10);
    let footer_bytes = arrow::ipc::reader::read_footer_length(trailer.try_into().unwrap()).unwrap();
    let footer = arrow::ipc::root_as_footer(&body[body.len() - footer_bytes..]).unwrap();
    let blocks = footer.recordBatches().unwrap().bytes().as_ptr().addr() - whole.as_ptr().addr();
    assert_eq!(plain("a.arrow", &whole), all_twelve());

    for count in [0, 1] {
        let mut fewer = whole.clone();
        fewer[blocks - 4] = count;
        assert!(plain("a.arrow", fewer).ends_with("a batch of rows that its footer doesn't list"));
    }
    let mut repeated = whole.clone();
    repeated.copy_within(blocks..blocks + BLOCK_BYTES, blocks + BLOCK_BYTES);
    assert!(plain("a.arrow", repeated).ends_with("the footer lists a batch twice"));
}
