//! Indexes, of any kind.
//!
//! Every index **covers** the rows below a row id, its `end_row_id`. Its **files** are immutable segments that name
//! rows by id. A query asks the index about the covered rows, masks the deleted ones, and looks at the newer rows
//! itself. So an index is never out of date: one that lags only costs time. This layer writes segments and reads them.
//! It commits nothing.

pub mod vector;

use std::sync::Arc;

use async_trait::async_trait;
use tarn_runtime::{Error, Result};
use tarn_store::Folder;
use tarn_vector::{Progress, Scheduler};

use crate::data::{DeletedRows, NewFiles};
use crate::format::{Content, Features, File, Index};
use crate::log::Version;
use crate::snapshot::Snapshot;

/// Each kind that a table can have.
pub const KINDS: &[&dyn IndexKind] = &[&vector::VectorIndex];

/// What differs between kinds of index. Maintenance, `verify` and `prewarm` reach every kind through [`KINDS`].
/// The items for `Self: Sized` have types of the kind's own, and are for callers that know which kind they want.
#[async_trait]
pub trait IndexKind: Sync {
    /// What a user can ask for in a new index.
    type Options
    where
        Self: Sized;
    type Question
    where
        Self: Sized;
    type Answer
    where
        Self: Sized;

    /// Whether a type of index, as a manifest names it, is of this kind.
    fn has_type(&self, index_type: &str) -> bool;

    /// Indexes all rows of the snapshot.
    async fn build(
        &self,
        work: &IndexWork,
        column: &str,
        options: &Self::Options,
    ) -> Result<NewIndex>
    where
        Self: Sized;

    /// Makes the column's index cover all rows, or builds it again if it is missing. `None` if there is nothing to do.
    async fn extend(&self, work: &IndexWork, column: &str) -> Result<Option<NewIndex>>;

    /// Takes a step of bounded cost towards covering all rows, for the background. `None` if none is worth its cost.
    async fn catch_up(&self, work: &IndexWork, index: &Index) -> Result<Option<NewIndex>>;

    /// Whether the index needs [`Self::extend`] even though it covers nearly all of the table's `rows`.
    fn is_outgrown(&self, index: &Index, rows: u64) -> Result<bool>;

    /// The ids of the columns that should have an index of this kind, and have lost it by an overwrite.
    fn missing(&self, content: &Content) -> Vec<u32>;

    /// Answers for the covered rows that are not deleted.
    async fn answer(
        &self,
        snapshot: &Snapshot,
        index: &Index,
        question: &Self::Question,
    ) -> Result<Self::Answer>
    where
        Self: Sized;

    /// Brings into the caches what [`Self::answer`] reads.
    async fn warm(&self, table: &Folder, index: &Index) -> Result<()>;

    /// Reads all of one segment, and fails if it is damaged.
    async fn verify_file(&self, table: &Folder, segment: File) -> Result<()>;

    /// Fails unless the index has each of the rows that it covers, once.
    async fn verify_rows(&self, snapshot: &Snapshot, index: &Index) -> Result<()>;
}

/// What a build reads, where it writes, and what it runs on.
pub struct IndexWork {
    pub snapshot: Snapshot,
    pub new_files: NewFiles,
    pub scheduler: Scheduler,
    pub progress: Arc<Progress>,
}

/// An index whose segments are stored, and that is to take the place of its column's.
pub struct NewIndex {
    pub index: Index,
    /// The features of the format that its segments use.
    pub features: Features,
    /// Whether the column's index must still be the one that the build started from. Maintenance sets it, so that
    /// it never undoes a user's change.
    pub expects_old_index: bool,
    /// Notes in the manifest whatever else the kind keeps. It fails if a change meanwhile has made the index wrong.
    pub record_settings: RecordSettings,
}

pub type RecordSettings = Box<dyn Fn(&mut Content) -> Result<()> + Send + Sync>;

pub fn kind_of(index_type: &str) -> Result<&'static dyn IndexKind> {
    let kind = KINDS.iter().copied().find(|kind| kind.has_type(index_type));
    kind.ok_or_else(|| Error::corrupt(format_args!("there is no type of index {index_type:?}")))
}

/// The kind of the index that a column has, or has lost.
pub fn kind_on_column(version: &Version, column: &str) -> Result<&'static dyn IndexKind> {
    let field_id = version.schema.column(column)?.id;
    if let Some(index) = version.content().index(field_id) {
        return kind_of(&index.kind);
    }
    let kind = KINDS
        .iter()
        .copied()
        .find(|kind| kind.missing(version.content()).contains(&field_id));
    kind.ok_or_else(|| Error::invalid(format_args!("column {column:?} has no index to optimize")))
}

/// The ids of the columns that have lost their index by an overwrite.
pub fn missing_indexes(content: &Content) -> Vec<u32> {
    KINDS
        .iter()
        .flat_map(|kind| kind.missing(content))
        .collect()
}

/// At most how many of the index's rows have been deleted since it was built.
pub fn stale_rows(index: &Index, deleted: &DeletedRows) -> u64 {
    deleted
        .count_in(0..index.end_row_id)
        .saturating_sub(index.deleted_before)
}
