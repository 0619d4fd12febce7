//! Finds the tables under a prefix.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::{ErrorKind, Result};
use tarn_store::{Folder, Storage, without_secrets};

use crate::Session;
use crate::head::Head;

const MAX_DEPTH: usize = 4;
const PARALLEL_FOLDERS: usize = 16;

impl Session {
    /// Their paths from `uri`, sorted. It does not look inside a table.
    pub async fn list_tables(&self, uri: &str, storage: &Storage) -> Result<Vec<String>> {
        let list = async {
            let root = &self.stores.folder(uri, storage).await?;
            let (mut tables, mut level) = (Vec::new(), root.subfolders().await?);
            for _ in 0..MAX_DEPTH {
                let found = stream::iter(level).map(|path| examine(root, path)).buffered(PARALLEL_FOLDERS);
                let (here, below): (Vec<_>, Vec<_>) = found.try_collect().await?;
                tables.extend(here.into_iter().flatten());
                level = below.concat();
            }
            tables.sort();
            Result::<_>::Ok(tables)
        };
        list.await.map_err(|error| error.context(without_secrets(uri)))
    }
}

/// The path if it is a table's, or else those of its folders.
async fn examine(root: &Folder, path: String) -> Result<(Option<String>, Vec<String>)> {
    let folder = root.child(&path);
    let is_table = match Arc::new(Head::new(folder.clone())).newest().await {
        Ok(_) => true,
        Err(error) if error.kind() == ErrorKind::TableNotFound => false,
        // A table that this release can't read is still there.
        Err(error) if matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::Unsupported) => true,
        Err(error) => return Err(error),
    };
    if is_table {
        return Ok((Some(path), Vec::new()));
    }
    Ok((None, folder.subfolders().await?.iter().map(|name| format!("{path}/{name}")).collect()))
}
