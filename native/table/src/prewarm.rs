use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::Result;

use crate::fragment::FragmentReader;
use crate::keys::Run;
use crate::wal::View;
use crate::{Source, Table};

const PARALLEL_FRAGMENTS: usize = 32;

impl Table {
    /// Brings into the caches all that lookups and searches read before they come to the rows.
    pub async fn prewarm(&self) -> Result<()> {
        let table = &self.state.folder;
        let load = |view: Arc<View>| async move {
            let content = view.version.content();
            view.version.deleted(table).await?;
            let open = |fragment| async move { FragmentReader::open(table, &fragment).await.map(drop) };
            let fragments = stream::iter(content.fragments_from(table, 0).await?);
            fragments.map(open).buffer_unordered(PARALLEL_FRAGMENTS).try_collect::<()>().await?;
            for run in &content.key_runs {
                Run::open(table, *run).await?.warm().await?;
            }
            for index in &content.indexes {
                for segment in self.state.open_segments(index).await? {
                    segment.warm().await?;
                }
            }
            self.session.stores.flush().await;
            Ok(())
        };
        self.run(self.read_view(Source::Base, load)).await
    }
}
