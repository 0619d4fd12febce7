//! Other programs' files, on their way in and out.

use std::io::{self, BufRead};
use std::path::PathBuf;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use tarn_table::{Encoder, Result, Spool};
use tokio::sync::Mutex;

use super::scan::{Cursor, PIECE_BYTES};
use crate::handles::Held;

impl Held for Spool {
    const NAME: &str = "spool";
}

pub enum ExportFormat {
    Parquet,
    Arrow,
}

/// A file that is made of a scan's rows, on its way to Java.
pub struct Export {
    rows: Arc<Cursor>,
    state: Mutex<ExportState>,
}

struct ExportState {
    encoder: Encoder,
    /// Parquet gives a whole row group at once, which a small heap couldn't take.
    unsent: io::Cursor<Vec<u8>>,
    has_ended: bool,
}

impl Held for Export {
    const NAME: &str = "export";
}

pub struct Piece {
    pub bytes: Vec<u8>,
    pub has_more: bool,
}

pub async fn new_spool(folder: Option<&str>) -> Result<Arc<Spool>> {
    let folder = folder.map_or_else(std::env::temp_dir, PathBuf::from);
    Spool::new(&folder).map(Arc::new)
}

pub async fn write_spool(spool: Arc<Spool>, bytes: &[u8]) -> Result<()> {
    spool.write(bytes)
}

pub async fn new_export(
    rows: Arc<Cursor>,
    format: ExportFormat,
    schema: SchemaRef,
) -> Result<Arc<Export>> {
    let encoder = match format {
        ExportFormat::Parquet => Encoder::parquet(schema)?,
        ExportFormat::Arrow => Encoder::arrow(schema)?,
    };
    let state = ExportState {
        encoder,
        unsent: io::Cursor::default(),
        has_ended: false,
    };
    Ok(Arc::new(Export {
        rows,
        state: Mutex::new(state),
    }))
}

pub async fn next_piece(export: Arc<Export>) -> Result<Piece> {
    let mut state = export.state.lock().await;
    if state.unsent.fill_buf()?.is_empty() && !state.has_ended {
        let batch = export.rows.next().await?;
        state.unsent = io::Cursor::new(state.encoder.encode(batch.as_ref())?);
        state.has_ended = batch.is_none();
    }
    let unsent = state.unsent.fill_buf()?;
    let bytes = unsent[..unsent.len().min(PIECE_BYTES)].to_vec();
    let has_more = bytes.len() < unsent.len() || !state.has_ended;
    state.unsent.consume(bytes.len());
    Ok(Piece { bytes, has_more })
}
