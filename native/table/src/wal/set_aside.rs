//! A generation that can't be read stops every merge, and so every transaction. Giving its rows up is for a
//! person to decide.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::{ErrorKind, Result};

use super::Generation;
use super::generation::PARALLEL_OPENS;
use crate::commit::Commit;
use crate::format::GenerationName;
use crate::scratch::Scratch;
use crate::state::TableState;
use crate::version::Version;
use crate::{Key, Table};

/// Where the bytes of such generations are kept until the table is dropped.
pub const ASIDE: &str = "aside";

pub struct SetAside {
    pub name: String,
    pub problem: String,
    /// The copy. `None` if the generation was missing.
    pub uri: Option<String>,
    /// `None` if they can't be read either.
    pub keys: Option<Vec<Key>>,
}

impl Table {
    /// Reads every pending generation from the store, and gives up those that are corrupt or missing.
    pub async fn set_aside_corrupt_generations(&self) -> Result<Vec<SetAside>> {
        self.run(async {
            self.ensure_writable()?;
            let (view, stored) =
                (self.state.view(self.id(), Duration::ZERO).await?, self.state.without_cache());
            let examine = |name| stored.examine(&view.version, name);
            let found: Vec<_> = stream::iter(view.pending.clone())
                .map(examine)
                .buffered(PARALLEL_OPENS)
                .try_collect()
                .await?;
            let (names, reports): (Vec<_>, Vec<_>) = found.into_iter().flatten().unzip();
            let draft = |commit: &Commit| {
                let mut draft = commit.independent_draft()?;
                if draft.wal != view.version.manifest.wal {
                    return Err(commit.conflict("another writer merged the WAL"));
                }
                draft.wal.set_aside.extend(&names);
                Ok(draft)
            };
            if !names.is_empty() {
                let scratch = Scratch::new(&self.state);
                Commit::begin(&self.state, &view.version, &scratch, "set aside").await?.run(draft).await?;
            }
            Ok(reports)
        })
        .await
    }
}

impl TableState {
    /// Copies a generation that is corrupt.
    async fn examine(
        &self,
        version: &Version,
        name: GenerationName,
    ) -> Result<Option<(GenerationName, SetAside)>> {
        let object = name.object(&self.folder, version.table_id());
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
                let copy = self.folder.object(&format!("{ASIDE}/{}/{name}", version.table_id()));
                copy.put(object.read_whole().await?).await?;
                Some(copy.uri())
            }
            _ => return Err(problem),
        };
        let (_, key_type) = version.schema.key()?;
        let keys = keys.map(|keys| keys.iter().map(|(key, _)| key_type.decode(key)).collect());
        Ok(Some((name, SetAside { name: object.name().to_owned(), problem: problem.to_string(), uri, keys })))
    }
}
