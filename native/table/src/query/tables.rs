//! Finds the tables under a prefix.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::{ErrorKind, Result};
use tarn_store::Folder;

use crate::log::Head;

const MAX_DEPTH: usize = 4;
const PARALLEL_FOLDERS: usize = 16;

/// Their paths from `root`, sorted. It does not look inside a table.
pub async fn list_tables(root: &Folder) -> Result<Vec<String>> {
    let mut tables = Vec::new();
    let mut level = root.subfolders().await?;
    for _ in 0..MAX_DEPTH {
        let found = stream::iter(level)
            .map(|path| examine(root, path))
            .buffered(PARALLEL_FOLDERS);
        let (here, below): (Vec<_>, Vec<_>) = found.try_collect().await?;
        tables.extend(here.into_iter().flatten());
        level = below.concat();
    }
    tables.sort();
    Ok(tables)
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
    Ok((
        None,
        folder
            .subfolders()
            .await?
            .iter()
            .map(|name| format!("{path}/{name}"))
            .collect(),
    ))
}
