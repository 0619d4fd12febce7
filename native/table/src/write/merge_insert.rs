//! Joins a stream of rows with the table on its key.
//!
//! An upsert of whole rows does the same whatever it matches. So it is staged like an append, and its sorted
//! keys then meet the key runs in one pass. Any other merge looks the source up a chunk at a time.

use arrow::array::{BooleanArray, RecordBatch, UInt64Array};
use arrow::compute::{concat_batches, filter_record_batch, take_record_batch};
use futures::{StreamExt, TryStreamExt, stream};
use tarn_runtime::{Error, ErrorKind, Result};

use super::{Change, Changes, Transaction, Transactor, WhenTaken, rows_passing};
use crate::data::{Borrowing, Expect, NewKeys, RowSet, Stager, fragment_bytes};
use crate::expr::{Filter, Side, Sql};
use crate::schema::{Batches, KeyEntries, KeyType, batch_bytes, take_fitting};
use crate::snapshot::{BaseScan, Snapshot};

/// What a row's key and match take beside its values.
const MATCH_BYTES: usize = 64;

pub struct MergeInsert {
    pub when_matched: WhenMatched,
    /// Whether rows with new keys are inserted, or skipped.
    pub inserts: bool,
    pub when_absent: WhenAbsent,
}

pub enum WhenMatched {
    Keep,
    /// Sets the columns that the source has, where the condition on `source` and `target` holds.
    Update(Option<Sql>),
    Delete,
    Fail,
}

/// For the table's rows whose keys the source lacks.
pub enum WhenAbsent {
    Keep,
    /// Those that pass the filter.
    Delete(Option<Sql>),
}

impl MergeInsert {
    pub const UPSERT: Self = Self {
        when_matched: WhenMatched::Update(None),
        inserts: true,
        when_absent: WhenAbsent::Keep,
    };

    fn is_upsert(&self) -> bool {
        matches!(
            self,
            Self {
                when_matched: WhenMatched::Update(None),
                inserts: true,
                when_absent: WhenAbsent::Keep
            }
        )
    }
}

/// Matches the source with the table, one chunk of the source at a time.
struct Join<'a> {
    start: &'a Snapshot,
    merge: &'a MergeInsert,
    condition: Option<(Filter, Vec<Side>)>,
    key_name: &'a str,
    key_type: KeyType,
    stager: Stager,
    /// The new keys that are not inserted. They are kept only to notice a key that the source has twice.
    skipped: NewKeys,
    matched: RowSet,
    removed: RowSet,
    updated: u64,
}

/// A row of the table, and the row of the chunk that has its key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Match {
    row_id: u64,
    source_row: u64,
}

/// Each batch may have other columns. `source.schema` has those that they all have.
pub async fn merge_insert(
    transactor: &Transactor,
    merge: &MergeInsert,
    source: Batches,
) -> Result<Changes> {
    transactor
        .run(|transaction| merge_in(transaction, merge, source))
        .await
}

/// Like [`merge_insert`] for a source that is in memory, and so can be read again after a conflict.
pub async fn merge_insert_with_restarts(
    transactor: &Transactor,
    merge: &MergeInsert,
    source: Batches,
) -> Result<Changes> {
    let batches: Vec<RecordBatch> = source.stream.try_collect().await?;
    let work = |transaction| {
        let stream = stream::iter(batches.clone()).map(Ok).boxed();
        merge_in(
            transaction,
            merge,
            Batches {
                schema: source.schema.clone(),
                stream,
            },
        )
    };
    transactor.run_with_restarts(work).await
}

async fn merge_in(
    transaction: Transaction,
    merge: &MergeInsert,
    source: Batches,
) -> Result<Changes> {
    let operation = if merge.is_upsert() {
        "upsert"
    } else {
        "merge insert"
    };
    let schema = transaction.schema();
    schema.key()?;
    if merge.is_upsert() && source.schema.fields().len() == schema.all.columns.len() {
        let staged = transaction.stage(source).await?;
        let change = Change {
            staged,
            when_taken: WhenTaken::Replace,
            ..Default::default()
        };
        let changes = change.commit(&transaction, operation).await?;
        return Ok(changes.with_updated(changes.deleted.min(changes.inserted)));
    }
    let absent = match &merge.when_absent {
        WhenAbsent::Keep => RowSet::default(),
        WhenAbsent::Delete(filter) => rows_passing(&transaction.start, filter.as_ref()).await?,
    };
    let (change, updated) = Join::new(&transaction, merge)?.run(source, absent).await?;
    Ok(change
        .commit(&transaction, operation)
        .await?
        .with_updated(updated))
}

impl<'a> Join<'a> {
    fn new(transaction: &'a Transaction, merge: &'a MergeInsert) -> Result<Self> {
        let start = &transaction.start;
        let (key, key_type) = start.schema().key()?;
        let condition = match &merge.when_matched {
            WhenMatched::Update(Some(sql)) => Some(Filter::parse_on_pair(sql, start.schema())?),
            _ => None,
        };
        Ok(Self {
            start,
            merge,
            condition,
            key_name: start.schema().all.arrow.field(key).name(),
            key_type,
            stager: transaction.stager(),
            skipped: NewKeys::new(&transaction.new_files, key_type),
            matched: RowSet::default(),
            removed: RowSet::default(),
            updated: 0,
        })
    }

    /// Gives the change, and how many rows it updates. It also removes those of `unless_matched` that it doesn't match.
    async fn run(mut self, source: Batches, unless_matched: RowSet) -> Result<(Change, u64)> {
        self.merge_all(source).await?;
        let staged = self.stager.finish().await?;
        self.skipped.ensure_unique().await?;
        let removed = RowSet(self.removed.0 | (unless_matched.0 - self.matched.0));
        let change = Change {
            removed,
            when_taken: WhenTaken::Conflict,
            only_updates: staged.rows == self.updated,
            ..Change::checked_against(self.start, staged)
        };
        Ok((change, self.updated))
    }

    async fn merge_all(&mut self, mut source: Batches) -> Result<()> {
        self.admit(&RecordBatch::new_empty(source.schema))?;
        let chunk_bytes = fragment_bytes(&self.start.store.resources.compute);
        let mut held = Vec::<RecordBatch>::new();
        let mut held_bytes = 0;
        while let Some(batch) = source.stream.try_next().await? {
            let mut rest = self.admit(&batch)?;
            while rest.num_rows() > 0 {
                let piece = take_fitting(&mut rest, chunk_bytes.div_ceil(MATCH_BYTES), chunk_bytes);
                let bytes = batch_bytes(&piece) + MATCH_BYTES * piece.num_rows();
                if held.first().is_some_and(|first| {
                    first.schema() != piece.schema() || held_bytes + bytes > chunk_bytes
                }) {
                    self.merge_chunk(std::mem::take(&mut held)).await?;
                    held_bytes = 0;
                }
                held.push(piece);
                held_bytes += bytes;
            }
        }
        self.merge_chunk(held).await
    }

    fn admit(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let batch = self.start.schema().conform_some(batch)?;
        let tested = self
            .condition
            .iter()
            .flat_map(|(filter, sides)| filter.columns.arrow.fields().iter().zip(sides));
        let tested = tested
            .filter(|(_, side)| **side == Side::Source)
            .map(|(field, _)| field.name().as_str());
        match tested
            .chain([self.key_name])
            .find(|name| batch.column_by_name(name).is_none())
        {
            Some(name) => {
                Err(ErrorKind::SchemaMismatch
                    .error(format_args!("the source lacks column {name:?}")))
            }
            None => Ok(batch),
        }
    }

    async fn merge_chunk(&mut self, batches: Vec<RecordBatch>) -> Result<()> {
        let Some(schema) = batches.first().map(RecordBatch::schema) else {
            return Ok(());
        };
        let chunk = concat_batches(&schema, &batches).map_err(Error::invalid)?;
        drop(batches);
        let matches = self.look_up(&chunk).await?;
        let mut is_new = vec![true; chunk.num_rows()];
        matches
            .iter()
            .for_each(|found| is_new[found.source_row as usize] = false);
        let new =
            filter_record_batch(&chunk, &BooleanArray::from(is_new)).map_err(Error::internal)?;
        if !self.merge.inserts {
            self.skipped.add(&new[self.key_name], 0).await?;
        } else if new.num_rows() > 0 {
            self.stager.push(&new).await?;
        }
        match self.merge.when_matched {
            WhenMatched::Update(_) if !matches.is_empty() => self.update(&chunk, &matches).await?,
            WhenMatched::Delete => self.removed.0 |= row_set(&matches).0,
            _ => {}
        }
        Ok(())
    }

    /// In the order of the table's rows.
    async fn look_up(&mut self, chunk: &RecordBatch) -> Result<Vec<Match>> {
        let mut keys = KeyEntries::default();
        self.key_type.collect(&chunk[self.key_name], 0, &mut keys)?;
        let keys = keys.sorted(|key| Err(self.key_type.repeated(key)))?;
        let row_ids = self
            .start
            .find_in_base(&keys.keys(), Expect::Present)
            .await?;
        let mut matches = Vec::new();
        for ((key, source_row), row_id) in keys.iter().zip(row_ids) {
            match row_id {
                Some(_) if matches!(self.merge.when_matched, WhenMatched::Fail) => {
                    return Err(self.key_type.taken(key));
                }
                Some(row_id) if self.matched.0.contains(row_id) => {
                    return Err(self.key_type.repeated(key));
                }
                Some(row_id) => matches.push(Match { row_id, source_row }),
                None => {}
            }
        }
        matches.sort_unstable();
        self.matched.0 |= row_set(&matches).0;
        Ok(matches)
    }

    async fn update(&mut self, chunk: &RecordBatch, mut matches: &[Match]) -> Result<()> {
        let schema = self.start.schema();
        let needed = schema.columns_where(|column| {
            chunk.column_by_name(column.field.name()).is_none()
                || self
                    .condition
                    .as_ref()
                    .is_some_and(|(filter, _)| filter.columns.has(column))
        });
        let borrowing = Borrowing::of(schema, |column| {
            chunk.column_by_name(column.field.name()).is_none()
        });
        let unread = borrowing.without(self.condition.as_ref().map(|(filter, _)| &filter.columns));
        let mut windows = BaseScan {
            only: Some(row_set(matches)),
            ..self.start.skipping(unread).scan_base(needed)
        }
        .windows();
        while let Some(window) = windows.try_next().await? {
            let here = matches
                .split_off(..window.rows.num_rows())
                .unwrap_or_default();
            let source_rows =
                UInt64Array::from_iter_values(here.iter().map(|found| found.source_row));
            let source = take_record_batch(chunk, &source_rows).map_err(Error::internal)?;
            let mut rows = schema.all.pick(&[&source, &window.rows])?;
            let mut row_ids = window.row_ids();
            if let Some(passing) = self.test(&source, &window.rows)? {
                rows = filter_record_batch(&rows, &passing).map_err(Error::internal)?;
                row_ids = passing
                    .values()
                    .set_indices()
                    .map(|row| row_ids[row])
                    .collect();
            }
            self.updated += row_ids.len() as u64;
            let loans = self.start.loans_of(&row_ids, &borrowing).await?;
            self.removed.add_all(row_ids);
            self.stager.push_borrowing(&rows, loans).await?;
        }
        if matches.is_empty() {
            Ok(())
        } else {
            Err(Error::corrupt(
                "a key leads to a row that no fragment holds",
            ))
        }
    }

    /// For each pair of rows, whether it meets the condition, if there is one.
    fn test(&self, source: &RecordBatch, target: &RecordBatch) -> Result<Option<BooleanArray>> {
        let Some((filter, sides)) = &self.condition else {
            return Ok(None);
        };
        let arrays = filter
            .columns
            .arrow
            .fields()
            .iter()
            .zip(sides)
            .map(|(field, side)| {
                (if *side == Side::Source {
                    source
                } else {
                    target
                })[field.name().as_str()]
                .clone()
            });
        let tested = filter.columns.batch(arrays.collect(), source.num_rows())?;
        Ok(Some(BooleanArray::new(filter.passing(&tested)?, None)))
    }
}

fn row_set(matches: &[Match]) -> RowSet {
    let mut rows = RowSet::default();
    rows.add_all(matches.iter().map(|found| found.row_id).collect());
    rows
}
