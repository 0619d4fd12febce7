//! Writes new rows as fragments and a key run, in memory that does not grow with their number.

use std::sync::Arc;

use arrow::array::RecordBatch;
use futures::TryStreamExt;
use futures::stream::BoxStream;
use tarn_runtime::Result;

use super::{FragmentWriter, Loans, NewFiles, NewKeys, RowIds, SortedKeys};
use crate::format::{Fragment, KeyRun, Manifest};
use crate::schema::{TableSchema, fixed_row_bytes, take_fitting};

/// A larger batch goes in pieces, between which its keys can spill.
const PIECE_ROWS: usize = 1 << 16;
/// Columns that are left out are filled with nulls a piece at a time.
const PIECE_FIXED_BYTES: usize = 32 << 20;

/// Written rows that no version has yet. Their ids count from 0.
#[derive(Default)]
pub struct StagedRows {
    pub fragments: Vec<Fragment>,
    pub rows: u64,
    pub keys: Option<SortedKeys>,
}

impl StagedRows {
    pub async fn write(
        new_files: &NewFiles,
        schema: &Arc<TableSchema>,
        mut batches: BoxStream<'_, Result<RecordBatch>>,
    ) -> Result<Self> {
        let mut stager = Stager::new(new_files, schema);
        while let Some(batch) = batches.try_next().await? {
            stager.push(&batch).await?;
        }
        stager.finish().await
    }

    /// Gives the rows the manifest's next ids.
    pub fn added_to(&self, mut manifest: Manifest) -> Manifest {
        let (base, content) = (manifest.next_row_id, &mut manifest.content);
        let placed = |fragment: &Fragment| Fragment {
            first_row_id: base + fragment.first_row_id,
            ..fragment.clone()
        };
        content.fragments.extend(self.fragments.iter().map(placed));
        content.key_runs.extend(self.keys.iter().map(|keys| KeyRun {
            row_id_base: base + keys.run.row_id_base,
            ..keys.run.clone()
        }));
        content.rows += self.rows;
        manifest.next_row_id += self.rows;
        manifest
    }
}

pub struct Stager {
    schema: Arc<TableSchema>,
    fragments: FragmentWriter,
    /// With the key column's position.
    keys: Option<(usize, NewKeys)>,
    rows: u64,
}

impl Stager {
    pub fn new(new_files: &NewFiles, schema: &Arc<TableSchema>) -> Self {
        let keys = schema
            .key()
            .ok()
            .map(|(position, key_type)| (position, NewKeys::new(new_files, key_type)));
        Self {
            schema: schema.clone(),
            fragments: FragmentWriter::new(new_files, schema),
            keys,
            rows: 0,
        }
    }

    pub async fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        self.push_borrowing(batch, Loans::default()).await
    }

    pub async fn push_borrowing(&mut self, batch: &RecordBatch, mut loans: Loans) -> Result<()> {
        let piece_rows = (PIECE_FIXED_BYTES
            / fixed_row_bytes(self.schema.all.arrow.fields()).max(1))
        .clamp(1, PIECE_ROWS);
        let mut rest = batch.clone();
        while rest.num_rows() > 0 {
            let (first_row, piece) = (
                self.rows,
                self.schema
                    .conform(&take_fitting(&mut rest, piece_rows, usize::MAX))?,
            );
            self.rows += piece.num_rows() as u64;
            if let Some((position, keys)) = &mut self.keys {
                keys.add(piece.column(*position), first_row).await?;
            }
            let borrowed = loans.take_front(piece.num_rows());
            self.fragments
                .push(piece, RowIds::From(first_row), borrowed)
                .await?;
        }
        Ok(())
    }

    pub async fn finish(mut self) -> Result<StagedRows> {
        self.fragments.cut().await?;
        // The keys are stored while the last fragments are.
        let keys = match self.keys {
            Some((_, keys)) => keys.finish().await?,
            None => None,
        };
        Ok(StagedRows {
            fragments: self.fragments.finish().await?,
            rows: self.rows,
            keys,
        })
    }
}
