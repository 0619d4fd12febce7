//! Reads parts of one large binary value, without fetching the rest.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, AsArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use bytes::Bytes;
use tarn_runtime::{Error, ErrorKind, Result, type_name};

use crate::data::{FragmentReader, StoredBlob, fragment_list};
use crate::log::expired;
use crate::schema::{Key, Projection};
use crate::snapshot::{Located, Purpose, RowLocation, Snapshots, Source};

/// One binary value, of which any part can be read. It stays what it was when it was opened.
pub struct Blob {
    content: BlobContent,
    /// For errors.
    table_uri: Arc<str>,
}

enum BlobContent {
    Stored(StoredBlob),
    Loaded(Bytes),
}

/// `None` if the key is missing or the value is null.
pub async fn open_blob(
    snapshots: &Snapshots,
    table_uri: Arc<str>,
    key: Key,
    column: &str,
    source: Source,
) -> Result<Option<Blob>> {
    let content = snapshots
        .look_up(&[key], source, |located| open_located(located, column))
        .await?;
    Ok(content.map(|content| Blob { content, table_uri }))
}

async fn open_located(
    Located {
        snapshot,
        mut locations,
    }: Located,
    name: &str,
) -> Result<Option<BlobContent>> {
    let column = snapshot.schema().column(name)?;
    let data_type = column.field.data_type();
    let is_fixed_size = matches!(data_type, DataType::FixedSizeBinary(_));
    if !is_fixed_size && !matches!(data_type, DataType::Binary | DataType::LargeBinary) {
        return Err(Error::invalid(format_args!(
            "column {name:?} is {}, not binary",
            type_name(data_type)
        )));
    }
    let Some(location) = locations.pop().flatten() else {
        return Ok(None);
    };
    if let RowLocation::Base { row_id } = location
        && !is_fixed_size
    {
        let fragment =
            fragment_list::fragment_of(snapshot.folder(), snapshot.content(), row_id).await?;
        let reader = FragmentReader::open(snapshot.folder(), &fragment).await?;
        let row = reader.position_of(row_id)?;
        let (reader, row) = reader.home_of(column, row).await?;
        if StoredBlob::can_be_opened(&reader, column) {
            return Ok(StoredBlob::open(reader, column, row)
                .await?
                .map(BlobContent::Stored));
        }
    }
    // A value that is pending, packed or of a fixed size can only be read whole.
    let row = snapshot
        .read_rows(
            &[location],
            &Projection::of(vec![column.clone()]),
            Purpose::Lookup,
        )
        .await?;
    let values = cast(row.column(0), &DataType::LargeBinary).map_err(Error::internal)?;
    let value = values
        .is_valid(0)
        .then(|| values.as_binary::<i64>().value(0));
    Ok(value.map(|value| BlobContent::Loaded(Bytes::copy_from_slice(value))))
}

impl Blob {
    pub fn size(&self) -> usize {
        match &self.content {
            BlobContent::Stored(blob) => blob.size(),
            BlobContent::Loaded(bytes) => bytes.len(),
        }
    }

    /// As much of `range` as the blob has.
    pub async fn read(&self, range: Range<usize>) -> Result<Bytes> {
        let range = range.start..range.end.min(self.size());
        match &self.content {
            _ if range.is_empty() => Ok(Bytes::new()),
            BlobContent::Stored(blob) => blob.read(range).await.map_err(|error| {
                let error = if error.kind() == ErrorKind::ObjectMissing {
                    expired(error)
                } else {
                    error
                };
                error.context(&self.table_uri)
            }),
            BlobContent::Loaded(bytes) => Ok(bytes.slice(range)),
        }
    }
}
