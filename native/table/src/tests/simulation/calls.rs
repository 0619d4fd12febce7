//! What a simulated program asks of a table, and the record of what it was told.
//!
//! A row is a key and a value. The value is the number of the call that wrote it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::{ArrayRef, FixedSizeListArray, Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Float32Type};

use super::machine::Process;
use super::store::PREFIX;
use crate::format::Id;
use crate::tests::search::options;
use crate::tests::{from, numbers, scan, setting};
use crate::*;

pub type Rows = BTreeMap<i64, i64>;
pub type Keys = Vec<i64>;

#[derive(Clone, Debug)]
pub enum Action {
    Create(Keys),
    Drop,
    Ingest(Keys),
    Append(Keys),
    Upsert(Keys),
    /// Each key through a writer of its own, and one commit.
    StagedUpsert(Keys),
    Update(Keys),
    Delete(Keys),
    Overwrite(Keys),
    Restore(u64),
    RestoreTag(&'static str),
    Merge,
    Tag(&'static str),
    MoveTag(&'static str),
    DeleteTag(&'static str),
    Compact,
    Index,
    IndexInSteps,
    Optimize,
    Cleanup(Duration),
    Maintain,
    Get(Keys),
    Scan,
    Search,
    /// Takes a snapshot, and scans it.
    Snapshot,
    ReadVersion(u64),
    ReadTag(&'static str),
    // The rest are only failed request by request, and are in no random run.
    /// A merge-insert that deletes what it matches.
    MergeAway(Keys),
    /// Adds a column, renames it and drops it.
    Columns,
    Copy,
    Verify,
    SetAside,
}

#[derive(Clone, Debug)]
pub enum Reply {
    Done,
    Version(u64),
    /// As they came, so that a repeated key shows.
    Rows(Vec<(i64, i64)>),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub number: i64,
    pub process: Process,
    pub freshness: Freshness,
    /// That of the handle, if it had one.
    pub table: Option<Id>,
    pub action: Action,
    pub start: Duration,
    /// `None` if it was given up, or its process was killed.
    pub end: Option<(Duration, Result<Reply>)>,
}

impl Call {
    pub fn acknowledged(&self) -> Option<(Duration, &Reply)> {
        self.end.as_ref().and_then(|(time, outcome)| Some((*time, outcome.as_ref().ok()?)))
    }

    pub fn was_acknowledged_before(&self, time: Duration) -> bool {
        self.acknowledged().is_some_and(|(end, _)| end < time)
    }

    /// Whether the caller was told that nothing was changed.
    pub fn has_surely_failed(&self) -> bool {
        let Some((_, Err(error))) = &self.end else { return false };
        match self.action {
            Action::Ingest(_) => error.kind() == ErrorKind::BacklogFull,
            // It deletes its files after its commit.
            Action::Drop => error.kind() == ErrorKind::TableNotFound,
            _ => error.kind() != ErrorKind::CommitUnknown,
        }
    }
}

pub fn batch(keys: &[i64], value: i64) -> RecordBatch {
    let vectors = keys.iter().map(|key| Some([Some(*key as f32), Some(value as f32)]));
    let columns: [(_, ArrayRef); 3] = [
        ("id", Arc::new(Int64Array::from(keys.to_vec()))),
        ("n", Arc::new(Int64Array::from_value(value, keys.len()))),
        ("v", Arc::new(FixedSizeListArray::from_iter_primitive::<Float32Type, _, _>(vectors, 2))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

pub fn copy_uri(uri: &str) -> String {
    uri.replace(PREFIX, "copy/")
}

pub fn rows_of(batch: &RecordBatch) -> Vec<(i64, i64)> {
    numbers(batch, "id").into_iter().zip(numbers(batch, "n")).collect()
}

impl Action {
    /// For all but those that take no handle.
    pub async fn run(&self, table: &Arc<Table>, value: i64) -> Result<Reply> {
        let written = |keys: &Keys| Batches::of(batch(keys, value));
        let asked = |keys: &Keys| keys.iter().copied().map(Key::Int).collect::<Vec<_>>();
        let read_at = async |at| {
            let fixed = table.session.open(table.uri(), OpenOptions { at, ..table.options.clone() }).await?;
            Ok(Reply::Rows(rows_of(&scan(&fixed, Source::All).await?)))
        };
        let index = async |options| table.start_index_job("v", options).await?.outcome().await;
        let version = match self {
            Self::Create(_) | Self::Drop => panic!("{self:?} takes no handle"),
            Self::Ingest(keys) => return table.ingest(batch(keys, value)).await.map(|()| Reply::Done),
            Self::Append(keys) => table.append(written(keys)).await?.version,
            Self::Upsert(keys) => table.merge_insert(&MergeInsert::UPSERT, written(keys)).await?.version,
            Self::StagedUpsert(keys) => {
                let mut writes = Vec::new();
                for key in keys {
                    let writer = table.writer().await?;
                    writer.write(written(&vec![*key])).await?;
                    writes.push(writer.finish().await?);
                }
                let writes: Vec<_> = writes.iter().map(Vec::as_slice).collect();
                table.commit_staged(&writes, WriteMode::Upsert, None).await?.version
            }
            Self::Update(keys) => {
                let filter = format!("id IN ({})", format!("{keys:?}").trim_matches(['[', ']']));
                let update =
                    Update { filter: Some(filter.as_str().into()), ..setting("n", &value.to_string()) };
                table.update(&update).await?.version
            }
            Self::Delete(keys) => table.delete_keys(&asked(keys)).await?.version,
            Self::Overwrite(keys) => table.overwrite(written(keys)).await?.version,
            Self::Restore(number) => table.restore_version(*number).await?,
            Self::RestoreTag(name) => table.restore_tag(name).await?,
            Self::Merge => table.merge_wal().await?,
            Self::Tag(name) => table.create_tag(name, None).await?,
            Self::MoveTag(name) => table.move_tag(name, None).await?,
            Self::DeleteTag(name) => return table.delete_tag(name).await.map(|()| Reply::Done),
            Self::Compact => table.compact().await?.version,
            Self::Index => index(Some(options("ivf_flat", Metric::L2))).await?,
            Self::IndexInSteps => {
                let model = table.train_index("v", &options("ivf_flat", Metric::L2)).await?;
                let segment = table.build_index_segment(&model, 0, 1).await?;
                table.commit_index(&model, &[&segment]).await?
            }
            Self::Optimize => index(None).await?,
            Self::Cleanup(age) => return table.clean_up(*age).await.map(|_| Reply::Done),
            Self::Maintain => table.maintain(Duration::ZERO).await?.compaction.version,
            Self::Get(keys) => {
                return Ok(Reply::Rows(rows_of(&table.get(&asked(keys), &from(Source::All)).await?.rows)));
            }
            Self::Scan => return Ok(Reply::Rows(rows_of(&scan(table, Source::All).await?))),
            Self::Search => return Ok(Reply::Rows(rows_of(&table.search(&search_for_all()).await?.rows))),
            Self::MergeAway(keys) => {
                let merge = MergeInsert {
                    when_matched: WhenMatched::Delete,
                    inserts: false,
                    when_absent: WhenAbsent::Keep,
                };
                table.merge_insert(&merge, written(keys)).await?.version
            }
            Self::Columns => {
                table.add_columns(&vec![Field::new("a", DataType::Int64, true)].into()).await?;
                table.rename_column("a", "b").await?;
                return table.drop_columns(&["b".into()]).await.map(|_| Reply::Done);
            }
            Self::Copy => return table.copy_to(&copy_uri(table.uri()), None).await.map(|()| Reply::Done),
            Self::Verify => {
                assert_eq!(table.verify().await?.problems, Default::default());
                return Ok(Reply::Done);
            }
            Self::SetAside => return table.set_aside_corrupt_generations().await.map(|_| Reply::Done),
            Self::Snapshot => return read_at(At::Snapshot(table.snapshot().await?.1)).await,
            Self::ReadVersion(number) => return read_at(At::Version(*number)).await,
            Self::ReadTag(name) => return read_at(At::Tag(name.to_string())).await,
        };
        Ok(Reply::Version(version))
    }
}

fn search_for_all() -> Search {
    Search {
        column: "v".into(),
        queries: vec![vec![0.0, 0.0]],
        limit: 1000,
        effort: Effort { probes: Some(1000), graph_width: None },
        refine: None,
        is_exact: false,
        metric: None,
        filter: None,
        read: from(Source::All),
    }
}
