use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::Result;

use crate::data::{Fetched, FragmentReader, Run};
use crate::index::kind_of;
use crate::snapshot::Snapshot;

const PARALLEL_FRAGMENTS: usize = 32;

/// Brings into the caches all that lookups and searches read before they come to the rows.
pub async fn prewarm(snapshot: Snapshot) -> Result<()> {
    let table = snapshot.folder();
    snapshot.deleted().await?;
    let columns = &snapshot.schema().all;
    let open = |fragment| async move {
        let reader = FragmentReader::open(table, &fragment).await?;
        Fetched::nothing(reader).warm_dictionaries(columns).await
    };
    let opens = stream::iter(snapshot.fragments().await?).map(open);
    opens
        .buffer_unordered(PARALLEL_FRAGMENTS)
        .try_collect::<()>()
        .await?;
    for run in &snapshot.content().key_runs {
        Run::open(table, run.clone()).await?.warm().await?;
    }
    for index in &snapshot.content().indexes {
        kind_of(&index.kind)?.warm(table, index).await?;
    }
    Ok(())
}
