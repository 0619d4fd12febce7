//! What programs hand from one machine to another. None of it is stored in a table.

use super::{File, Fragment, GenerationName, Id, Index, KeyRun};

/// What a `SnapshotRef` holds beside its URI.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Snapshot {
    #[prost(message, required, tag = "1")]
    pub commit_id: Id,
    #[prost(uint64, tag = "2")]
    pub version: u64,
    /// Present if the manifest is a tag's.
    #[prost(message, optional, tag = "3")]
    pub tag_manifest: Option<Id>,
    /// The last pending generation of each shard that has one.
    #[prost(message, repeated, tag = "4")]
    pub wal_ends: Vec<GenerationName>,
}

/// What an `IndexModel` holds.
#[derive(Clone, PartialEq, prost::Message)]
pub struct TrainedIndex {
    #[prost(message, required, tag = "1")]
    pub id: Id,
    #[prost(message, required, tag = "2")]
    pub table_id: Id,
    #[prost(uint64, tag = "3")]
    pub version: u64,
    /// Without segments.
    #[prost(message, required, tag = "4")]
    pub index: Index,
    #[prost(bytes = "vec", tag = "5")]
    pub model: Vec<u8>,
    /// Row ids that cut the rows into equal shares, from 0 to the index's end.
    #[prost(uint64, repeated, tag = "6")]
    pub marks: Vec<u64>,
    /// Present if the options gave a number of partitions, or centroids.
    #[prost(uint32, optional, tag = "7")]
    pub asked_partitions: Option<u32>,
    /// The options named no metric, so the index took the column's.
    #[prost(bool, tag = "8")]
    pub follows_column_metric: bool,
}

/// What an `IndexSegment` holds.
#[derive(Clone, Copy, PartialEq, prost::Message)]
pub struct BuiltPart {
    #[prost(message, required, tag = "1")]
    pub model_id: Id,
    #[prost(uint32, tag = "2")]
    pub part: u32,
    #[prost(uint32, tag = "3")]
    pub parts: u32,
    #[prost(message, required, tag = "4")]
    pub file: File,
    #[prost(uint64, tag = "5")]
    pub rows: u64,
}

/// What a `StagedWrite` holds.
#[derive(Clone, PartialEq, prost::Message)]
pub struct StagedWrite {
    #[prost(message, required, tag = "1")]
    pub table_id: Id,
    /// The columns that the rows were written with.
    #[prost(uint32, repeated, tag = "2")]
    pub field_ids: Vec<u32>,
    /// Their row ids count from 0.
    #[prost(message, repeated, tag = "3")]
    pub fragments: Vec<Fragment>,
    #[prost(message, optional, tag = "4")]
    pub keys: Option<KeyRun>,
    /// A set of the ids of rows to delete.
    #[prost(bytes = "vec", tag = "5")]
    pub deleted: Vec<u8>,
    /// The names that the columns had, in the order of their ids above.
    #[prost(string, repeated, tag = "6")]
    pub field_names: Vec<String>,
    /// The version whose columns, and perhaps rows, the writer saw.
    #[prost(uint64, tag = "7")]
    pub started_version: u64,
    /// The newest version when the writer finished. Only a later one can have committed this write.
    #[prost(uint64, tag = "8")]
    pub finished_version: u64,
}
