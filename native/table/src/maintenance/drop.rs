//! A drop commits a marker, and deletes all else. The marker stays, or a stalled writer could create the next
//! manifest and bring the table back without its files.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use tarn_runtime::Result;
use tarn_store::{Storage, without_secrets};

use super::cleanup::Sweep;
use crate::Session;
use crate::commit::Commit;
use crate::format::{Content, Cutoff, Id, Manifest};
use crate::schema::TableSchema;
use crate::scratch::Scratch;

impl Session {
    /// On a table that is already dropped, it deletes what an interrupted drop has left, and then fails.
    pub async fn drop_table(self: &Arc<Self>, uri: &str, storage: &Storage) -> Result<()> {
        let drop = async {
            let state = self.state(uri, storage).await?;
            let (last, scratch) = (state.head.last_manifest().await?, Scratch::new(&state));
            if !last.manifest.is_dropped {
                Commit::begin(&state, &last, &scratch, "drop").await?.run(marker).await?;
            }
            Sweep::plan(&state, None).await?.delete(&state).await?;
            last.ensure_not_dropped()
        };
        drop.await.map_err(|error| error.context(without_secrets(uri)))
    }
}

fn marker(commit: &Commit) -> Result<Manifest> {
    let Manifest { commit_id, version, committed_micros, operation, cutoff, .. } =
        commit.independent_draft()?;
    let schema =
        TableSchema::create(&Schema::new([Arc::new(Field::new("dropped", DataType::Null, true))]), None)?
            .stored;
    Ok(Manifest {
        table_id: Id::random(),
        commit_id,
        version,
        committed_micros,
        operation,
        content: Content { schema, ..Default::default() },
        cutoff: Cutoff {
            oldest_version: version,
            begun_micros: committed_micros.max(cutoff.begun_micros) + 1,
        },
        is_dropped: true,
        ..Default::default()
    })
}
