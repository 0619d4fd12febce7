use std::ops::Range;

use arrow::array::{Array, AsArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use bytes::Bytes;
use tarn_runtime::{Error, ErrorKind, Result, type_name};

use crate::fragment::{FragmentReader, StoredBlob};
use crate::lookup::Located;
use crate::rows::{Place, Purpose};
use crate::schema::Projection;
use crate::table::expired;
use crate::{Key, Source, Table};

/// One binary value, of which any part can be read. It stays what it was when it was opened.
pub struct Blob {
    content: Content,
    blame: Box<dyn Fn(Error) -> Error + Send + Sync>,
}

enum Content {
    Stored(StoredBlob),
    Loaded(Bytes),
}

impl Table {
    /// `None` if the key is missing or the value is null.
    pub async fn open_blob(&self, key: Key, column: &str, source: Source) -> Result<Option<Blob>> {
        let content =
            self.run(self.look_up(&[key], source, |located| self.blob_content(located, column))).await?;
        Ok(content.map(|content| Blob { content, blame: Box::new(self.blame()) }))
    }

    async fn blob_content(
        &self,
        Located { version, mut places }: Located,
        name: &str,
    ) -> Result<Option<Content>> {
        let column = version.schema.column(name)?;
        let data_type = column.field.data_type();
        if !matches!(data_type, DataType::Binary | DataType::LargeBinary | DataType::FixedSizeBinary(_)) {
            return Err(Error::invalid(format_args!(
                "column {name:?} is {}, not binary",
                type_name(data_type)
            )));
        }
        match places.pop().flatten() {
            None => Ok(None),
            Some(Place::Base { row_id }) if !matches!(data_type, DataType::FixedSizeBinary(_)) => {
                let fragment = version.content().fragment_of(&self.state.folder, row_id).await?;
                let reader = FragmentReader::open(&self.state.folder, &fragment).await?;
                let row = reader.position_of(row_id)?;
                Ok(StoredBlob::open(reader, column, row).await?.map(Content::Stored))
            }
            Some(place) => {
                let row = self
                    .state
                    .read_rows(&version, &[place], &Projection::of(vec![column.clone()]), Purpose::Lookup)
                    .await?;
                let values = cast(row.column(0), &DataType::LargeBinary).map_err(Error::internal)?;
                Ok(values
                    .is_valid(0)
                    .then(|| Content::Loaded(Bytes::copy_from_slice(values.as_binary::<i64>().value(0)))))
            }
        }
    }
}

impl Blob {
    pub fn size(&self) -> usize {
        match &self.content {
            Content::Stored(blob) => blob.size(),
            Content::Loaded(bytes) => bytes.len(),
        }
    }

    /// As much of `range` as the blob has.
    pub async fn read(&self, range: Range<usize>) -> Result<Bytes> {
        let range = range.start..range.end.min(self.size());
        match &self.content {
            _ if range.is_empty() => Ok(Bytes::new()),
            Content::Stored(blob) => blob.read(range).await.map_err(|error| {
                (self.blame)(if error.kind() == ErrorKind::ObjectMissing { expired(error) } else { error })
            }),
            Content::Loaded(bytes) => Ok(bytes.slice(range)),
        }
    }
}
