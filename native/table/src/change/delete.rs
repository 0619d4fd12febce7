use std::sync::Arc;

use tarn_runtime::Result;

use super::{Change, Changes};
use crate::filter::Sql;
use crate::keys::Expect;
use crate::row_set::RowSet;
use crate::scan::BaseScan;
use crate::schema::Projection;
use crate::version::Version;
use crate::{Key, Table};

impl Table {
    pub async fn delete(&self, filter: &Sql) -> Result<Changes> {
        self.transact_anew(|start, scratch| async move {
            let change = Change { removed: self.passing(&start, Some(filter)).await?, ..Default::default() };
            change.commit(&self.state, &start, &scratch, "delete").await
        })
        .await
    }

    /// A key that the table lacks is passed over.
    pub async fn delete_keys(&self, keys: &[Key]) -> Result<Changes> {
        self.transact_anew(|start, scratch| async move {
            let (_, key_type) = start.schema.key()?;
            let keys = keys.iter().map(|key| key_type.encode(key)).collect::<Result<Vec<_>>>()?;
            let keys: Vec<&[u8]> = keys.iter().map(Vec::as_slice).collect();
            let row_ids = start.find_keys(&self.state.folder, &keys, Expect::Present).await?;
            let mut change = Change::default();
            change.removed.add_all(row_ids.into_iter().flatten().collect());
            change.commit(&self.state, &start, &scratch, "delete").await
        })
        .await
    }

    pub(super) async fn passing(&self, version: &Arc<Version>, filter: Option<&Sql>) -> Result<RowSet> {
        let scan = BaseScan { filter: version.filter(filter)?, ..BaseScan::of(version, Projection::none()) };
        scan.row_set(&self.state).await
    }
}
