//! A build is three steps: train, build segments, and commit them. What passes between the steps is
//! bytes, so that each can run on another machine.

use std::sync::Arc;

use prost::Message;
use tarn_runtime::{Error, ErrorKind, Result};
use tarn_vector::{Builder, IndexSpec, Metric, Model, Query};

use super::{IndexOptions, VectorColumn};
use crate::commit::Commit;
use crate::format::{BuiltPart, File, FileKind, Id, Index, TrainedIndex, VectorSettings};
use crate::scratch::Scratch;
use crate::state::TableState;
use crate::version::Version;
use crate::{Source, Table, frame};

/// Parts are made of whole shares, so that builders agree on them whatever is compacted meanwhile.
const SHARES: u64 = 4096;

/// What must hold of the column when its new index is committed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Requires {
    Nothing,
    /// Its metric is that of the new index.
    SameMetric,
    /// Its metric and its index are as they were at the start. So maintenance never undoes a user's change.
    NoChange,
}

impl Table {
    /// Trains on all rows that the table has now, and gives the model for indexing just those.
    pub async fn train_index(&self, column: &str, options: &IndexOptions) -> Result<Vec<u8>> {
        self.transact(|version, _| async move {
            let trained = self.state.train(&self.state.builder(), &version, column, options).await?;
            Ok(frame::encode(frame::INDEX_STEP, &trained.ok_or_else(no_vectors)?))
        })
        .await
    }

    /// Stores a segment for one of `parts` shares of the rows. No version has it yet.
    pub async fn build_index_segment(&self, model: &[u8], part: u32, parts: u32) -> Result<Vec<u8>> {
        let scratch = Scratch::after(&self.state, &self.known());
        self.run(async {
            if part >= parts {
                return Err(Error::invalid(format_args!(
                    "there is no part {part} of {parts}; they count from 0"
                )));
            }
            let trained: TrainedIndex = unframe(model)?;
            let mut version = self.view(Source::Base).await?.version.clone();
            if self.fixed.is_none() && version.number() < trained.version {
                version = self.state.head.newest().await?;
            }
            trained.ensure_applies_to(&version)?;
            let builder = self.state.builder();
            let build = self.state.build_part(&builder, &scratch, &version, &trained, (part, parts));
            Ok(frame::encode(frame::INDEX_STEP, &self.state.guard(&version, &scratch, build).await?))
        })
        .await
    }

    /// Makes one segment of each part the column's index, and returns the new version.
    pub async fn commit_index(&self, model: &[u8], segments: &[&[u8]]) -> Result<u64> {
        self.run(async {
            self.ensure_writable()?;
            let parts = segments.iter().copied().map(unframe).collect::<Result<_>>()?;
            let newest = self.state.head.of_table(self.id(), Default::default()).await?;
            let trained: TrainedIndex = unframe(model)?;
            self.state
                .commit_parts(&newest, &Scratch::new(&self.state), &trained, parts, trained.requires())
                .await
        })
        .await
    }
}

fn unframe<M: Message + Default>(bytes: &[u8]) -> Result<M> {
    frame::decode_handed(frame::INDEX_STEP, bytes, "a step of an index build")
}

pub(super) fn no_vectors() -> Error {
    Error::invalid("there are no vectors to train an index on")
}

impl TrainedIndex {
    pub(super) fn requires(&self) -> Requires {
        if self.follows_column_metric { Requires::SameMetric } else { Requires::Nothing }
    }

    fn ensure_applies_to(&self, version: &Version) -> Result<()> {
        if self.table_id != version.table_id() || version.number() < self.version {
            return Err(Error::invalid("the model was trained on another table, or on a later version"));
        }
        if version.manifest.reset_version > self.version {
            return Err(ErrorKind::Conflict
                .error("the table was overwritten or restored since the model was trained"));
        }
        Ok(())
    }
}

impl TableState {
    pub(super) fn builder(&self) -> Builder {
        Builder { scheduler: self.session.scheduler.clone(), progress: Arc::default() }
    }

    /// `None` if there are no vectors to train on.
    pub(super) async fn train(
        &self,
        builder: &Builder,
        version: &Version,
        column: &str,
        options: &IndexOptions,
    ) -> Result<Option<TrainedIndex>> {
        let (column, rows) = (VectorColumn::named(version, column)?, version.content().rows);
        let centroids = options
            .centroids
            .as_deref()
            .map(|given| checked_centroids(given, &column, options))
            .transpose()?;
        let asked_partitions = options.centroids.as_ref().map(Vec::len).or(options.partitions);
        let partitions = asked_partitions.unwrap_or_else(|| options.kind.default_partitions(rows));
        let metric = options.metric.map_or_else(|| version.content().metric(column.column.id), Ok)?;
        let spec = IndexSpec::new(options.kind, metric, column.dimensions, partitions, options.bits)?;
        let model = builder.train(spec, centroids, rows, |count| column.sample(self, version, count)).await?;
        let Some(model) = model else { return Ok(None) };
        let index = Index {
            field_id: column.column.id,
            kind: spec.kind.name().to_owned(),
            metric: spec.metric.name().to_owned(),
            partitions: model.spec.partitions as u32,
            bits: spec.bits,
            end_row_id: version.manifest.next_row_id,
            deleted_before: version.deleted(&self.folder).await?.count_in(0..version.manifest.next_row_id),
            trained_rows: rows,
            trained_partitions: model.spec.partitions as u32,
            ..Default::default()
        };
        let positions: Vec<u64> =
            (1..SHARES).map(|share| share * rows / SHARES).filter(|_| rows > 0).collect();
        let share_bounds =
            [vec![0], self.row_ids_at(version, &positions).await?, vec![index.end_row_id]].concat();
        Ok(Some(TrainedIndex {
            id: Id::random(),
            share_bounds,
            table_id: version.table_id(),
            version: version.number(),
            index,
            model: model.to_bytes(),
            asked_partitions: asked_partitions.map(|partitions| partitions as u32),
            follows_column_metric: options.metric.is_none(),
        }))
    }

    pub(super) async fn build_part(
        self: &Arc<Self>,
        builder: &Builder,
        scratch: &Scratch,
        version: &Arc<Version>,
        trained: &TrainedIndex,
        (part, parts): (u32, u32),
    ) -> Result<BuiltPart> {
        let mark = |part: u32| {
            let share =
                trained.share_bounds.len().saturating_sub(1) as u64 * u64::from(part) / u64::from(parts);
            trained.share_bounds.get(share as usize).copied().unwrap_or(0)
        };
        let column = VectorColumn::with_id(version, trained.index.field_id)?;
        let (rows, vectors) = column.scan(self, version, mark(part)..mark(part + 1)).await?;
        let (id, object) = scratch.new_file(FileKind::IndexSegment);
        let built = builder
            .build(Arc::new(Model::from_bytes(&trained.model)?), rows, vectors, object.upload())
            .await?;
        let file = File { id, size_bytes: built.size_bytes, head: built.head };
        Ok(BuiltPart { model_id: trained.id, part, parts, file, rows: built.rows })
    }

    pub(super) async fn commit_parts(
        &self,
        start: &Version,
        scratch: &Scratch,
        trained: &TrainedIndex,
        mut parts: Vec<BuiltPart>,
        requires: Requires,
    ) -> Result<u64> {
        trained.ensure_applies_to(start)?;
        parts.sort_by_key(|built| built.part);
        let count = parts.len() as u32;
        let expected = (0..count).map(|part| (trained.id, part, count));
        if count == 0 || !parts.iter().map(|built| (built.model_id, built.part, built.parts)).eq(expected) {
            return Err(Error::invalid(
                "an index needs exactly one segment of each part, all built with its model",
            ));
        }
        let (rows, segments) =
            (parts.iter().map(|built| built.rows).sum(), parts.iter().map(|built| built.file).collect());
        let index = Index { rows, segments, ..trained.index.clone() };
        let settings = index.settings(trained.asked_partitions);
        self.commit_index(start, scratch, index, settings, requires).await
    }

    pub(super) async fn commit_index(
        &self,
        start: &Version,
        scratch: &Scratch,
        index: Index,
        settings: VectorSettings,
        requires: Requires,
    ) -> Result<u64> {
        let draft = |commit: &Commit| {
            let mut draft = commit.draft()?;
            // They may have been written on other machines.
            index
                .segments
                .iter()
                .try_for_each(|segment| commit.ensure_not_cleaned(segment.id.begun_micros()))?;
            if !draft.content.schema.field_ids.contains(&index.field_id) {
                return Err(commit.conflict("the column was dropped"));
            }
            if requires == Requires::NoChange
                && draft.content.index(index.field_id) != start.content().index(index.field_id)
            {
                return Err(commit.conflict("the index was replaced"));
            }
            if requires != Requires::Nothing && draft.content.metric(index.field_id)?.name() != index.metric {
                return Err(commit.conflict("the column's metric was changed"));
            }
            draft.content.set(settings.clone());
            draft.content.indexes.retain(|other| other.field_id != index.field_id);
            draft.content.indexes.push(index.clone());
            Ok(draft)
        };
        Ok(Commit::begin(self, start, scratch, "index build").await?.run(draft).await?.number())
    }
}

fn checked_centroids(given: &[Vec<f32>], column: &VectorColumn, options: &IndexOptions) -> Result<Vec<f32>> {
    if options.partitions.is_some_and(|partitions| partitions != given.len()) {
        return Err(Error::invalid("the number of partitions differs from that of the centroids"));
    }
    if given.iter().any(|centroid| centroid.len() != column.dimensions) {
        return Err(ErrorKind::SchemaMismatch
            .error(format_args!("each centroid needs {} dimensions", column.dimensions)));
    }
    if given.iter().any(|centroid| Query::new(Metric::L2, centroid).is_err()) {
        return Err(Error::invalid("a centroid holds NaN, or has an infinite length"));
    }
    Ok(given.concat())
}
