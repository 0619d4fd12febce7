//! A drop commits a marker, and deletes all else. The marker stays, or a stalled writer could create the next
//! manifest and bring the table back without its files.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use tarn_runtime::Result;

use super::Sweep;
use crate::format::{Content, Cutoff, Id, Manifest};
use crate::log::{Commit, Log};
use crate::schema::TableSchema;

/// On a table that is already dropped, it deletes what an interrupted drop has left, and then fails.
pub async fn drop_table(log: &Log) -> Result<()> {
    let last = log.head.last_manifest().await?;
    if !last.manifest.is_dropped {
        Commit::begin(log, &last, &log.new_files(), "drop")
            .await?
            .run(marker)
            .await?;
    }
    Sweep::plan(log, None).await?.delete(log).await?;
    last.ensure_not_dropped()
}

fn marker(commit: &Commit) -> Result<Manifest> {
    let Manifest {
        commit_id,
        version,
        committed_micros,
        operation,
        cutoff,
        ..
    } = commit.independent_draft()?;
    let schema = TableSchema::create(
        &Schema::new([Arc::new(Field::new("dropped", DataType::Null, true))]),
        None,
    )?
    .stored;
    Ok(Manifest {
        table_id: Id::random(),
        commit_id,
        version,
        committed_micros,
        operation,
        content: Content {
            schema,
            ..Default::default()
        },
        cutoff: Cutoff {
            oldest_version: version,
            begun_micros: committed_micros.max(cutoff.begun_micros) + 1,
        },
        is_dropped: true,
        ..Default::default()
    })
}
