//! The stored messages. See docs/format.md.

mod handed;
mod names;

use bytes::Bytes;
pub use handed::{BuiltPart, Snapshot, StagedWrite, TrainedIndex};
pub use names::{FileKind, Id};
use tarn_store::Extent;

/// An object, and the part of it that leads to the rest.
#[derive(Clone, Copy, PartialEq, Eq, prost::Message)]
pub struct File {
    #[prost(message, required, tag = "1")]
    pub id: Id,
    #[prost(uint64, tag = "2")]
    pub size_bytes: u64,
    #[prost(message, required, tag = "3")]
    pub head: Extent,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Manifest {
    #[prost(message, required, tag = "1")]
    pub table_id: Id,
    #[prost(message, required, tag = "2")]
    pub commit_id: Id,
    #[prost(uint64, tag = "3")]
    pub version: u64,
    /// By the writer's clock, and later than the version before.
    #[prost(uint64, tag = "4")]
    pub committed_micros: u64,
    /// For people: what made this version.
    #[prost(string, tag = "5")]
    pub operation: String,
    /// The last version that replaced the content, by overwrite or restore.
    #[prost(uint64, tag = "6")]
    pub reset_version: u64,
    #[prost(uint64, tag = "7")]
    pub next_row_id: u64,
    #[prost(message, required, tag = "8")]
    pub content: Content,
    #[prost(message, repeated, tag = "9")]
    pub tags: Vec<Tag>,
    #[prost(message, required, tag = "10")]
    pub wal: WalState,
    #[prost(uint32, tag = "11")]
    pub last_field_id: u32,
    #[prost(message, required, tag = "12")]
    pub cutoff: Cutoff,
    /// The marker that a drop leaves. It has a table id of its own, and nothing else but a cutoff.
    #[prost(bool, tag = "13")]
    pub is_dropped: bool,
    /// The last batch of each stream that commits its batches once. The latest to have committed comes last.
    #[prost(message, repeated, tag = "14")]
    pub streams: Vec<StreamPosition>,
    /// The last version that a restore made. A write that was staged before it can't be committed.
    #[prost(uint64, tag = "15")]
    pub last_restore_version: u64,
    /// The last version that took fragments out of the content: a compaction, an overwrite or a restore.
    #[prost(uint64, tag = "16")]
    pub last_removal_version: u64,
    /// The first 64 names that columns have lost, by a rename, a drop or a restore.
    #[prost(message, repeated, tag = "17")]
    pub former_names: Vec<ColumnName>,
    /// The flags of every feature that a commit has used. The frame repeats them.
    #[prost(uint64, tag = "18")]
    pub features: u64,
}

#[derive(Clone, Copy, PartialEq, prost::Message)]
pub struct ColumnName {
    /// Of the name's UTF-8.
    #[prost(fixed64, tag = "1")]
    pub checksum: u64,
    #[prost(uint32, tag = "2")]
    pub field_id: u32,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct StreamPosition {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(uint64, tag = "2")]
    pub batch: u64,
}

/// What cleanup may have deleted. Neither part ever goes back.
#[derive(Clone, Copy, PartialEq, prost::Message)]
pub struct Cutoff {
    /// The versions before this one.
    #[prost(uint64, tag = "1")]
    pub oldest_version: u64,
    /// The files that were begun before this time, and that no later version or its tags refer to.
    #[prost(uint64, tag = "2")]
    pub begun_micros: u64,
}

/// The part of a manifest that a restore brings back.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Content {
    #[prost(message, required, tag = "1")]
    pub schema: StoredSchema,
    /// The older fragments, in row order.
    #[prost(message, repeated, tag = "2")]
    pub lists: Vec<ListPointer>,
    /// The newer fragments, in row order.
    #[prost(message, repeated, tag = "3")]
    pub fragments: Vec<Fragment>,
    #[prost(message, repeated, tag = "4")]
    pub key_runs: Vec<KeyRun>,
    #[prost(message, repeated, tag = "5")]
    pub indexes: Vec<Index>,
    /// Each is a set of deleted row ids, and no two share one. Oldest first.
    #[prost(message, repeated, tag = "6")]
    pub deletions: Vec<File>,
    /// Not counting deleted ones.
    #[prost(uint64, tag = "7")]
    pub rows: u64,
    /// For each vector column that was given a metric or an index.
    #[prost(message, repeated, tag = "8")]
    pub vector_settings: Vec<VectorSettings>,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct StoredSchema {
    /// An Arrow IPC stream without batches.
    #[prost(bytes = "bytes", tag = "1")]
    pub arrow: Bytes,
    /// One for each top-level field.
    #[prost(uint32, repeated, tag = "2")]
    pub field_ids: Vec<u32>,
    #[prost(uint32, optional, tag = "3")]
    pub key_field_id: Option<u32>,
    /// 0 for a new table, and after a change a checksum of the columns' ids and names, with its top bit set. A count
    /// of the changes would come round again after a restore. The first release stored such counts.
    #[prost(uint32, tag = "4")]
    pub revision: u32,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Fragment {
    /// Its head is a [`PageTable`].
    #[prost(message, required, tag = "1")]
    pub file: File,
    #[prost(uint64, tag = "2")]
    pub first_row_id: u64,
    /// Deleted ones included.
    #[prost(uint32, tag = "3")]
    pub rows: u32,
    /// How many ids between its first and last row are of rows that a compaction left out.
    #[prost(uint64, tag = "4")]
    pub skipped_ids: u64,
    /// What the rows take in memory.
    #[prost(uint64, tag = "5")]
    pub value_bytes: u64,
    /// Says which columns the file has. See `TableSchema::file_revision`.
    #[prost(uint32, tag = "6")]
    pub schema_revision: u32,
    /// Of all that follows the head, which only other readers need.
    #[prost(fixed64, tag = "7")]
    pub footer_checksum: u64,
    /// [`Statistics`] of the first columns, with the whole fragment as one zone.
    #[prost(bytes = "bytes", tag = "8")]
    pub statistics: Bytes,
    /// A column has a time that Parquet's units can't hold, so other programs see bare integers in it.
    #[prost(bool, tag = "9")]
    pub has_bare_times: bool,
    /// The feature flags that a reader of this file must know.
    #[prost(uint64, tag = "10")]
    pub features: u64,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Statistics {
    #[prost(message, repeated, tag = "1")]
    pub fields: Vec<FieldStatistics>,
}

/// The bounds of a column, or of a field in a struct, in each zone of a fragment.
#[derive(Clone, PartialEq, prost::Message)]
pub struct FieldStatistics {
    #[prost(uint32, tag = "1")]
    pub field_id: u32,
    /// The field's position in each struct on the way to it.
    #[prost(uint32, repeated, tag = "2")]
    pub path: Vec<u32>,
    /// For each zone: 1 if it has nulls, plus 2 if it has values.
    #[prost(bytes = "vec", tag = "3")]
    pub flags: Vec<u8>,
    /// For each zone, its least and its greatest rank. Each is `high * 2^64 + low`, in that order.
    #[prost(sint64, repeated, tag = "4")]
    pub ranks: Vec<i64>,
}

#[derive(Clone, Copy, PartialEq, prost::Message)]
pub struct ListPointer {
    /// Its head is a [`FragmentList`].
    #[prost(message, required, tag = "1")]
    pub file: File,
    #[prost(uint64, tag = "2")]
    pub first_row_id: u64,
    #[prost(uint32, tag = "3")]
    pub fragments: u32,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct FragmentList {
    #[prost(message, repeated, tag = "1")]
    pub fragments: Vec<Fragment>,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct PageTable {
    #[prost(message, repeated, tag = "1")]
    pub leaves: Vec<LeafPages>,
    /// The set of the rows' ids, if the fragment skips any.
    #[prost(bytes = "vec", tag = "2")]
    pub row_ids: Vec<u8>,
    /// Empty if the fragment is a single zone.
    #[prost(message, repeated, tag = "3")]
    pub zones: Vec<ZonePointer>,
}

/// Where the [`Statistics`] of one column's zones are.
#[derive(Clone, Copy, PartialEq, prost::Message)]
pub struct ZonePointer {
    #[prost(uint32, tag = "1")]
    pub field_id: u32,
    #[prost(message, required, tag = "2")]
    pub extent: Extent,
}

/// The pages of one Parquet column, which lie one after another.
#[derive(Clone, PartialEq, prost::Message)]
pub struct LeafPages {
    /// Of the top-level field that the column belongs to.
    #[prost(uint32, tag = "1")]
    pub field_id: u32,
    #[prost(uint64, tag = "2")]
    pub offset: u64,
    #[prost(bool, tag = "3")]
    pub snappy: bool,
    /// For each page, its header included.
    #[prost(uint32, repeated, tag = "4")]
    pub lengths: Vec<u32>,
    #[prost(uint32, repeated, tag = "5")]
    pub rows: Vec<u32>,
    /// For each 64 KiB piece of each page.
    #[prost(fixed32, repeated, tag = "6")]
    pub checksums: Vec<u32>,
    /// The top-level field's times were converted to Parquet's units. The first release never did that.
    #[prost(bool, tag = "7")]
    pub in_parquet_units: bool,
}

#[derive(Clone, Copy, PartialEq, prost::Message)]
pub struct KeyRun {
    /// Its head is a [`KeyRunHead`].
    #[prost(message, required, tag = "1")]
    pub file: File,
    #[prost(uint64, tag = "2")]
    pub keys: u64,
    /// Added to every row number in the run.
    #[prost(uint64, tag = "3")]
    pub row_id_base: u64,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct KeyRunHead {
    #[prost(bytes = "vec", tag = "1")]
    pub first_key: Vec<u8>,
    /// Each block's last key, with the block's number as its row.
    #[prost(message, required, tag = "2")]
    pub last_keys: KeyBlock,
    #[prost(message, repeated, tag = "3")]
    pub blocks: Vec<Extent>,
    /// One for each 64 blocks.
    #[prost(message, repeated, tag = "4")]
    pub filters: Vec<Extent>,
}

/// Sorted keys. Each begins with some bytes of the key before it, and goes on with a suffix.
#[derive(Clone, PartialEq, prost::Message)]
pub struct KeyBlock {
    #[prost(uint32, repeated, tag = "1")]
    pub shared_lengths: Vec<u32>,
    #[prost(uint32, repeated, tag = "2")]
    pub suffix_lengths: Vec<u32>,
    #[prost(bytes = "vec", tag = "3")]
    pub suffixes: Vec<u8>,
    /// Each key's row, less the row of the key before it.
    #[prost(sint64, repeated, tag = "4")]
    pub row_steps: Vec<i64>,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Index {
    #[prost(uint32, tag = "1")]
    pub field_id: u32,
    #[prost(string, tag = "2")]
    pub kind: String,
    #[prost(string, tag = "3")]
    pub metric: String,
    #[prost(uint32, tag = "4")]
    pub partitions: u32,
    #[prost(uint32, tag = "5")]
    pub bits: u32,
    /// Rows from this id on are not indexed.
    #[prost(uint64, tag = "6")]
    pub end_row_id: u64,
    #[prost(uint64, tag = "7")]
    pub rows: u64,
    #[prost(message, repeated, tag = "8")]
    pub segments: Vec<File>,
    /// As they were at training. They say how large a partition should be.
    #[prost(uint64, tag = "9")]
    pub trained_rows: u64,
    #[prost(uint32, tag = "10")]
    pub trained_partitions: u32,
    /// How many ids below the end were deleted when it was built. It may hold the rows deleted since.
    #[prost(uint64, tag = "11")]
    pub deleted_before: u64,
}

/// What a vector column keeps through an overwrite.
#[derive(Clone, PartialEq, prost::Message)]
pub struct VectorSettings {
    #[prost(uint32, tag = "1")]
    pub field_id: u32,
    #[prost(string, tag = "2")]
    pub metric: String,
    /// The index that the column should have.
    #[prost(message, optional, tag = "3")]
    pub index: Option<IndexRecipe>,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct IndexRecipe {
    #[prost(string, tag = "1")]
    pub kind: String,
    /// Absent if the number is to suit the rows.
    #[prost(uint32, optional, tag = "2")]
    pub partitions: Option<u32>,
    #[prost(uint32, tag = "3")]
    pub bits: u32,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Tag {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(uint64, tag = "2")]
    pub version: u64,
    #[prost(message, required, tag = "3")]
    pub manifest: Id,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct WalState {
    /// The epoch that writers use.
    #[prost(uint64, tag = "1")]
    pub epoch: u64,
    /// The same, or the one before it while that is drained.
    #[prost(uint64, tag = "2")]
    pub oldest_epoch: u64,
    /// The last merged generation of each shard that has one.
    #[prost(message, repeated, tag = "3")]
    pub positions: Vec<GenerationName>,
    /// Corrupt generations past those, which readers and merges leave out.
    #[prost(message, repeated, tag = "4")]
    pub set_aside: Vec<GenerationName>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, prost::Message)]
pub struct GenerationName {
    #[prost(uint64, tag = "1")]
    pub epoch: u64,
    #[prost(message, required, tag = "2")]
    pub shard: Id,
    #[prost(uint64, tag = "3")]
    pub number: u64,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct GenerationHead {
    #[prost(uint32, repeated, tag = "1")]
    pub field_ids: Vec<u32>,
    #[prost(message, required, tag = "2")]
    pub keys: KeyBlock,
    /// The rows. The offset counts from the end of the frame.
    #[prost(message, required, tag = "3")]
    pub body: Extent,
}
