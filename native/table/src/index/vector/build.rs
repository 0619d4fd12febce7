//! A build has three steps: train a model, build segments with it, and join them into an index. What passes between
//! the steps are stored messages, so each step can run on another machine.

use std::sync::Arc;

use tarn_runtime::{Error, ErrorKind, Result};
use tarn_vector::{IndexSpec, Metric, Model, Query};

use super::{IndexOptions, VectorColumn, builder, segment_file, settings};
use crate::format::{BuiltPart, Features, FileKind, Id, Index, TrainedIndex};
use crate::index::{IndexWork, NewIndex};
use crate::log::Version;

/// Training cuts the rows into this many shares, and each part gets whole shares. So builders agree on their parts,
/// whatever is compacted meanwhile.
const SHARES: u64 = 4096;

pub async fn train(work: &IndexWork, column: &str, options: &IndexOptions) -> Result<TrainedIndex> {
    let trained = train_if_any(work, column, options).await?;
    trained.ok_or_else(|| Error::invalid("there are no vectors to train an index on"))
}

/// `None` if there are no vectors to train on.
pub(super) async fn train_if_any(
    work: &IndexWork,
    column: &str,
    options: &IndexOptions,
) -> Result<Option<TrainedIndex>> {
    let snapshot = &work.snapshot;
    let column = VectorColumn::named(snapshot.schema(), column)?;
    let rows = snapshot.content().rows;
    let centroids = checked_centroids(&column, options)?;
    let asked_partitions = options
        .centroids
        .as_ref()
        .map(Vec::len)
        .or(options.partitions);
    let partitions = asked_partitions.unwrap_or_else(|| options.kind.default_partitions(rows));
    let metric = options.metric.map_or_else(
        || settings::metric(snapshot.content(), column.column.id),
        Ok,
    )?;
    let spec = IndexSpec::new(
        options.kind,
        metric,
        column.dimensions,
        partitions,
        options.bits,
    )?;
    let model = builder(work)
        .train(spec, centroids, rows, |count| {
            column.sample(snapshot, count)
        })
        .await?;
    let Some(model) = model else { return Ok(None) };

    let end_row_id = snapshot.version.manifest.next_row_id;
    let index = Index {
        field_id: column.column.id,
        kind: spec.kind.name().to_owned(),
        metric: spec.metric.name().to_owned(),
        partitions: model.spec.partitions as u32,
        bits: spec.bits,
        end_row_id,
        deleted_before: snapshot.deleted().await?.count_in(0..end_row_id),
        trained_rows: rows,
        trained_partitions: model.spec.partitions as u32,
        ..Default::default()
    };
    let positions: Vec<u64> = (1..SHARES)
        .map(|share| share * rows / SHARES)
        .filter(|_| rows > 0)
        .collect();
    let share_bounds = [
        vec![0],
        snapshot.row_ids_at(&positions).await?,
        vec![end_row_id],
    ]
    .concat();
    Ok(Some(TrainedIndex {
        id: Id::random(),
        share_bounds,
        table_id: snapshot.version.table_id(),
        version: snapshot.version.number(),
        index,
        model: model.to_bytes(),
        asked_partitions: asked_partitions.map(|partitions| partitions as u32),
        follows_column_metric: options.metric.is_none(),
    }))
}

/// Fails unless `version` still has the rows that the model was trained for.
pub fn ensure_trained_on(trained: &TrainedIndex, version: &Version) -> Result<()> {
    if trained.table_id != version.table_id() || version.number() < trained.version {
        return Err(Error::invalid(
            "the model was trained on another table, or on a later version",
        ));
    }
    if version.manifest.reset_version > trained.version {
        return Err(ErrorKind::Conflict
            .error("the table was overwritten or restored since the model was trained"));
    }
    Ok(())
}

/// Stores a segment for one of `parts` equal parts of the rows.
pub async fn build_part(
    work: &IndexWork,
    trained: &TrainedIndex,
    part: u32,
    parts: u32,
) -> Result<BuiltPart> {
    let first_row_id_of = |part: u32| {
        let shares = trained.share_bounds.len().saturating_sub(1) as u64;
        let share = shares * u64::from(part) / u64::from(parts);
        trained
            .share_bounds
            .get(share as usize)
            .copied()
            .unwrap_or(0)
    };
    let column = VectorColumn::with_id(work.snapshot.schema(), trained.index.field_id)?;
    let (rows, vectors) = column
        .scan(
            &work.snapshot,
            first_row_id_of(part)..first_row_id_of(part + 1),
        )
        .await?;
    let (id, object) = work.new_files.new_file(FileKind::IndexSegment);
    let model = Arc::new(Model::from_bytes(&trained.model)?);
    let built = builder(work)
        .build(model, rows, vectors, object.upload())
        .await?;
    let file = segment_file(id, &built);
    Ok(BuiltPart {
        model_id: trained.id,
        part,
        parts,
        file,
        rows: built.rows,
    })
}

pub fn join_parts(trained: &TrainedIndex, mut parts: Vec<BuiltPart>) -> Result<NewIndex> {
    parts.sort_by_key(|built| built.part);
    let count = parts.len() as u32;
    let expected = (0..count).map(|part| (trained.id, part, count));
    if count == 0
        || !parts
            .iter()
            .map(|built| (built.model_id, built.part, built.parts))
            .eq(expected)
    {
        return Err(Error::invalid(
            "an index needs exactly one segment of each part, all built with its model",
        ));
    }
    let index = Index {
        rows: parts.iter().map(|built| built.rows).sum(),
        segments: parts.iter().map(|built| built.file.clone()).collect(),
        ..trained.index.clone()
    };
    let settings = settings::of_index(&index, trained.asked_partitions);
    let record_settings = settings::recorder(settings, trained.follows_column_metric);
    Ok(NewIndex {
        features: Features::default(),
        index,
        expects_old_index: false,
        record_settings,
    })
}

/// The centroids that the options give, one after another.
fn checked_centroids(column: &VectorColumn, options: &IndexOptions) -> Result<Option<Vec<f32>>> {
    let Some(given) = &options.centroids else {
        return Ok(None);
    };
    if options
        .partitions
        .is_some_and(|partitions| partitions != given.len())
    {
        return Err(Error::invalid(
            "the number of partitions differs from that of the centroids",
        ));
    }
    if given
        .iter()
        .any(|centroid| centroid.len() != column.dimensions)
    {
        return Err(ErrorKind::SchemaMismatch.error(format_args!(
            "each centroid needs {} dimensions",
            column.dimensions
        )));
    }
    if given
        .iter()
        .any(|centroid| Query::new(Metric::L2, centroid).is_err())
    {
        return Err(Error::invalid(
            "a centroid holds NaN, or has an infinite length",
        ));
    }
    Ok(Some(given.concat()))
}
