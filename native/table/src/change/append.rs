use tarn_runtime::Result;

use super::{Change, Changes};
use crate::commit::Commit;

use crate::scratch::Scratch;
use crate::stage::Staged;
use crate::version::Version;
use crate::{Batches, Table};

impl Table {
    /// Adds rows in one version. Fails if the table has one of their keys.
    pub async fn append(&self, rows: Batches) -> Result<Changes> {
        self.transact(|start, scratch| async move {
            let change = Change { staged: self.stage(&start, &scratch, rows).await?, ..Default::default() };
            change.commit(&self.state, &start, &scratch, "append").await
        })
        .await
    }

    /// Replaces all rows in one version. The schema stays, and indexes go.
    pub async fn overwrite(&self, rows: Batches) -> Result<Changes> {
        self.transact(|start, scratch| async move {
            let staged = self.stage(&start, &scratch, rows).await?;
            let draft = |commit: &Commit| Ok(staged.added_to(commit.emptied_draft()?));
            let version = Commit::begin(&self.state, &start, &scratch, "overwrite").await?.run(draft).await?;
            Ok(Changes::of_overwrite(&start, &staged, &version))
        })
        .await
    }

    pub(super) async fn stage(&self, start: &Version, scratch: &Scratch, rows: Batches) -> Result<Staged> {
        start.schema.admit(&rows.schema)?;
        Staged::write(&self.state, scratch, &start.schema, rows.stream).await
    }
}
