//! Merges key runs, so that their number grows with the logarithm of the table.

use tarn_runtime::Result;

use super::Cursors;
use super::writer::RunWriter;
use crate::data::{DeletedRows, NewFiles};
use crate::format::KeyRun;
use crate::schema::KeyType;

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
    /// The smallest runs that are due to be merged, if any are.
    pub fn due_runs(runs: &[KeyRun]) -> Option<Vec<KeyRun>> {
        Self::first_tier_of(runs, FAN_IN)
    }

    /// Like [`Self::due_runs`], once so many have piled up that nobody seems to merge them in the background.
    pub fn overdue_runs(runs: &[KeyRun]) -> Option<Vec<KeyRun>> {
        Self::first_tier_of(runs, 3 * FAN_IN)
    }

    fn first_tier_of(runs: &[KeyRun], least: usize) -> Option<Vec<KeyRun>> {
        let tier = |run: &KeyRun| run.keys.max(1).ilog(FAN_IN as u64);
        let mut runs = runs.to_vec();
        runs.sort_by_key(tier);
        let due = runs
            .chunk_by(|a, b| tier(a) == tier(b))
            .find(|peers| peers.len() >= least)?;
        Some(due[..due.len().min(MAX_FAN_IN)].to_vec())
    }

    pub async fn write(
        new_files: &NewFiles,
        inputs: Vec<KeyRun>,
        deleted: &DeletedRows,
        key_type: KeyType,
    ) -> Result<Self> {
        let output = merge(new_files, &inputs, deleted, key_type).await?;
        Ok(Self { inputs, output })
    }

    pub fn output(&self) -> Option<&KeyRun> {
        self.output.as_ref()
    }

    /// False if another writer has merged one of the inputs meanwhile.
    pub fn applies_to(&self, runs: &[KeyRun]) -> bool {
        self.inputs.iter().all(|input| runs.contains(input))
    }

    /// Does nothing unless it [`Self::applies_to`] them.
    pub fn apply(&self, runs: &mut Vec<KeyRun>) {
        if self.applies_to(runs) {
            runs.retain(|run| !self.inputs.contains(run));
            runs.extend(self.output.clone());
        }
    }

    pub async fn discard_unless_in(self, new_files: &NewFiles, committed: &[KeyRun]) {
        if let Some(unused) = self.output.filter(|output| !committed.contains(output)) {
            new_files.discard(unused.file.id).await;
        }
    }
}

/// Leaves out deleted rows, and fails if two others have one key.
pub async fn merge(
    new_files: &NewFiles,
    runs: &[KeyRun],
    deleted: &DeletedRows,
    key_type: KeyType,
) -> Result<Option<KeyRun>> {
    let mut cursors = Cursors::start(new_files.folder(), runs, deleted).await?;
    let mut writer = RunWriter::new(new_files);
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
