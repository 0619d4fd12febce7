use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use tarn_table::{FileOptions, Files, Input, Result, Spool, Storage, Value, without_secrets};

use crate::arrow_c;

/// The forms of Java's `Input`.
pub enum GivenRows<'a> {
    Plain(Option<SchemaRef>, Vec<Value<'a>>),
    ArrowStream(u64),
    ArrowIpc(&'a [u8]),
    Files(
        Vec<String>,
        Option<Arc<Spool>>,
        Option<Storage>,
        Box<FileOptions>,
    ),
}

impl<'a> GivenRows<'a> {
    /// An error names the table that the rows are for.
    pub fn open(self, table_uri: &str) -> Result<Input<'a>> {
        let input = match self {
            Self::Plain(None, rows) => Ok(Input::Rows(rows)),
            Self::Plain(Some(schema), rows) => Ok(Input::TypedRows { schema, rows }),
            Self::ArrowStream(address) => arrow_c::import_stream(address).map(Input::Batches),
            Self::ArrowIpc(stream) => arrow_c::parse_stream(stream).map(Input::Batches),
            Self::Files(uris, spool, storage, options) => {
                let spooled = spool.map(|spool| spool.source("the input")).transpose();
                spooled.map(|spooled| {
                    Input::Files(Box::new(Files {
                        uris,
                        spooled,
                        storage,
                        options: *options,
                    }))
                })
            }
        };
        input.map_err(|error| error.context(without_secrets(table_uri)))
    }
}
