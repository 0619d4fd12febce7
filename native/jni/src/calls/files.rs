//! Other programs' files, on their way in and out.

use std::io::{BufRead, Cursor};
use std::path::PathBuf;
use std::sync::Arc;

use tarn_table::{DateOrder, DecimalMark, Encoder, FileOptions, Files, Format, Quoting, Result, Spool};
use tokio::sync::Mutex;

use super::scan::PIECE_BYTES;
use crate::arrow_c::parse_schema;
use crate::handles::{self, Held};
use crate::wire::{Reader, Reply, malformed};

impl Held for Spool {
    const NAME: &str = "spool";
}

/// A file on its way to Java.
struct Export {
    encoder: Encoder,
    /// Parquet gives a whole row group at once, which a small heap couldn't take.
    unsent: Cursor<Vec<u8>>,
    has_ended: bool,
}

impl Held for Mutex<Export> {
    const NAME: &str = "export";
}

impl Reader<'_> {
    pub fn files(&mut self) -> Result<Files> {
        let formats = [
            ("parquet", Format::Parquet),
            ("arrow", Format::Arrow),
            ("csv", Format::Csv),
            ("json", Format::Json),
        ];
        let quotings =
            [("doubled", Quoting::Doubled), ("backslash", Quoting::Backslash), ("none", Quoting::None)];
        let marks = [("point", DecimalMark::Point), ("comma", DecimalMark::Comma)];
        let orders = [("dmy", DateOrder::Dmy), ("mdy", DateOrder::Mdy), ("ymd", DateOrder::Ymd)];
        Ok(Files {
            uris: self.list(Reader::string)?,
            spooled: self.optional(|spool| handles::get::<Spool>(spool.amount()?)?.source("the input"))?,
            storage: self.optional(Reader::storage)?,
            options: FileOptions {
                format: self.choice(&formats)?,
                encoding: self.optional(Reader::string)?,
                delimiter: self.optional(Reader::byte)?,
                quoting: self.choice(&quotings)?,
                skip_lines: self.optional(Reader::amount)?,
                names: self.columns()?,
                null_text: self.optional(Reader::string)?,
                decimal_mark: self.choice(&marks)?,
                date_order: self.choice(&orders)?,
                types: self
                    .optional(|types| Ok(parse_schema(types.bytes()?)?.fields().clone()))?
                    .unwrap_or_default(),
            },
        })
    }

    fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<Option<T>> {
        let find = |name| {
            choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or_else(malformed)
        };
        self.optional(Reader::text)?.map(find).transpose()
    }
}

pub async fn new_spool(_: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let folder = request.optional(Reader::text)?.map_or_else(std::env::temp_dir, PathBuf::from);
    Ok(Reply::of_long(handles::insert(Arc::new(Spool::new(&folder)?))))
}

pub async fn write_spool(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    handles::get::<Spool>(handle)?.write(request.bytes()?).map(|()| Reply::new())
}

pub async fn new_encoder(_: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let encoder = match (request.text()?, parse_schema(request.bytes()?)?) {
        ("parquet", schema) => Encoder::parquet(schema)?,
        ("arrow", schema) => Encoder::arrow(schema)?,
        _ => return Err(malformed()),
    };
    let export = Export { encoder, unsent: Cursor::default(), has_ended: false };
    Ok(Reply::of_long(handles::insert(Arc::new(Mutex::new(export)))))
}

/// Replies with the next piece of the file that a scan's rows make, and whether more will come.
pub async fn encode(handle: u64, request: &mut Reader<'_>) -> Result<Reply> {
    let (export, scan) = (handles::get::<Mutex<Export>>(handle)?, request.amount()?);
    let mut export = export.lock().await;
    if export.unsent.fill_buf()?.is_empty() && !export.has_ended {
        let batch = super::scan::next(scan).await?;
        export.unsent = Cursor::new(export.encoder.encode(batch.as_ref())?);
        export.has_ended = batch.is_none();
    }
    let unsent = export.unsent.fill_buf()?;
    let length = unsent.len().min(PIECE_BYTES);
    let mut reply = Reply::of_bytes(&unsent[..length]);
    let has_more = length < unsent.len() || !export.has_ended;
    export.unsent.consume(length);
    reply.byte(has_more.into());
    Ok(reply)
}
