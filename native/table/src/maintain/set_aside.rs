//! A generation that can't be read stops every merge, and so every transaction. Giving its rows up is for a
//! person to decide.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::{ErrorKind, Result};
use tarn_store::Folder;

use crate::format::{ASIDE, GenerationName};
use crate::log::{Commit, Version};
use crate::schema::Key;
use crate::snapshot::Source;
use crate::wal::{Generation, PARALLEL_OPENS};
use crate::write::Transactor;

pub struct SetAside {
    pub name: String,
    pub problem: String,
    /// The copy. `None` if the generation was missing.
    pub uri: Option<String>,
    /// `None` if they can't be read either.
    pub keys: Option<Vec<Key>>,
}

/// Reads every pending generation from the store, and gives up those that are corrupt or missing.
pub async fn set_aside_corrupt_generations(transactor: &Transactor) -> Result<Vec<SetAside>> {
    transactor.ensure_writable()?;
    let log = transactor.log();
    let snapshot = transactor
        .snapshots
        .take_within(Source::Wal, Duration::ZERO)
        .await?;
    let version = &snapshot.version;
    let uncached = log.store.without_cache();
    let examined = stream::iter(snapshot.pending_generations().to_vec())
        .map(|name| examine(&uncached.folder, version, name));
    let found: Vec<_> = examined.buffered(PARALLEL_OPENS).try_collect().await?;
    let (names, reports): (Vec<_>, Vec<_>) = found.into_iter().flatten().unzip();
    let draft = |commit: &Commit| {
        let mut draft = commit.independent_draft()?;
        if draft.wal != version.manifest.wal {
            return Err(commit.conflict("another writer merged the WAL"));
        }
        draft.wal.set_aside.extend(&names);
        Ok(draft)
    };
    if !names.is_empty() {
        Commit::begin(log, version, &log.new_files(), "set aside")
            .await?
            .run(draft)
            .await?;
    }
    Ok(reports)
}

/// `None` if the generation is sound. It copies one that is corrupt.
async fn examine(
    table: &Folder,
    version: &Version,
    name: GenerationName,
) -> Result<Option<(GenerationName, SetAside)>> {
    let object = name.object(table, version.table_id());
    let (problem, keys) = match Generation::open_head(&object).await {
        Ok(generation) => match generation.rows(&version.schema.all).await {
            Ok(_) => return Ok(None),
            Err(problem) => (problem, Some(generation.keys().clone())),
        },
        Err(problem) => (problem, None),
    };
    let uri = match problem.kind() {
        ErrorKind::ObjectMissing => None,
        ErrorKind::Corrupt => {
            let copy = table.object(&format!("{ASIDE}/{}/{name}", version.table_id()));
            copy.put(object.read_whole().await?).await?;
            Some(copy.uri())
        }
        _ => return Err(problem),
    };
    let (_, key_type) = version.schema.key()?;
    let keys = keys.map(|keys| keys.iter().map(|(key, _)| key_type.decode(key)).collect());
    Ok(Some((
        name,
        SetAside {
            name: object.name().to_owned(),
            problem: problem.to_string(),
            uri,
            keys,
        },
    )))
}
