//! Merges key runs, so that their number grows with the logarithm of the table.

use tarn_runtime::Result;

use super::writer::RunWriter;
use super::{Cursors, KeyType};
use crate::deleted::Deleted;
use crate::format::KeyRun;
use crate::scratch::Scratch;
use crate::version::Version;

/// This many runs within this factor of each other in size are merged.
const FAN_IN: usize = 4;
pub const MAX_FAN_IN: usize = 32;

/// Committed runs, and one written to replace them.
pub struct RunMerge {
    inputs: Vec<KeyRun>,
    /// `None` if all of their rows are deleted.
    output: Option<KeyRun>,
}

impl RunMerge {
    /// Merges the smallest runs that are due, if any are.
    pub async fn if_due(scratch: &Scratch, version: &Version) -> Result<Option<Self>> {
        let tier = |run: &KeyRun| run.keys.max(1).ilog(FAN_IN as u64);
        let mut runs = version.content().key_runs.clone();
        runs.sort_by_key(tier);
        match runs.chunk_by(|a, b| tier(a) == tier(b)).find(|peers| peers.len() >= FAN_IN) {
            Some(due) => Self::of(scratch, version, &due[..due.len().min(MAX_FAN_IN)]).await.map(Some),
            None => Ok(None),
        }
    }

    pub async fn of(scratch: &Scratch, version: &Version, runs: &[KeyRun]) -> Result<Self> {
        let deleted = version.deleted(&scratch.table).await?;
        Ok(Self {
            output: merge(scratch, runs, deleted, version.schema.key()?.1).await?,
            inputs: runs.to_vec(),
        })
    }

    /// Does nothing if another writer has merged one of the inputs meanwhile.
    pub fn apply(&self, runs: &mut Vec<KeyRun>) {
        if self.inputs.iter().all(|input| runs.contains(input)) {
            runs.retain(|run| !self.inputs.contains(run));
            runs.extend(self.output);
        }
    }

    pub async fn discard_unless_in(self, scratch: &Scratch, version: &Version) {
        if let Some(unused) = self.output.filter(|output| !version.content().key_runs.contains(output)) {
            scratch.discard(unused.file.id).await;
        }
    }
}

/// Leaves out deleted rows, and fails if two others have one key.
pub async fn merge(
    scratch: &Scratch,
    runs: &[KeyRun],
    deleted: &Deleted,
    key_type: KeyType,
) -> Result<Option<KeyRun>> {
    let mut cursors = Cursors::start(&scratch.table, runs, deleted).await?;
    let mut writer = RunWriter::new(scratch);
    loop {
        let push = |key: &[u8], row_id| match writer.last_key() {
            Some(last) if last == key => Err(key_type.repeated(key)),
            _ => writer.push(key, row_id),
        };
        if !cursors.visit(push).await? {
            return writer.finish().await;
        }
        writer.end_block().await?;
    }
}
