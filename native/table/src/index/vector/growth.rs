//! What an index should look like once its table has grown since training.

use tarn_runtime::Result;
use tarn_vector::IndexType;

use crate::format::Index;

/// With fewer rows than this in all, or for each partition, a table was near empty.
const ENOUGH_ROWS: u64 = 1000;
const ENOUGH_PARTITION_ROWS: u64 = 32;
/// An index of a near-empty table is trained again once it is off by this factor.
const RETRAIN_FACTOR: u64 = 4;

/// How many rows a partition should hold, in a table of `rows`.
pub fn target_rows(index: &Index, rows: u64) -> Result<usize> {
    // As by default, the number of partitions and their size each grow with the root of the rows.
    let grown =
        (index.trained_rows as f64 * rows as f64).sqrt() / f64::from(index.trained_partitions);
    // The size that partitions had in a near-empty table says nothing of what the user wants.
    let default_partitions = index.kind.parse::<IndexType>()?.default_partitions(rows) as u64;
    let most_partitions = default_partitions.max(index.trained_partitions.into());
    let least = if was_near_empty(index) {
        rows / most_partitions
    } else {
        0
    };
    Ok(least.max(grown as u64) as usize)
}

/// Whether the index is past what moving rows between its partitions can mend.
pub fn needs_training(index: &Index, rows: u64) -> Result<bool> {
    let has_outgrown_codebooks = index.kind.parse::<IndexType>()?.has_codebooks()
        && rows > RETRAIN_FACTOR * index.trained_rows;
    // The first release splits such an index into as many as one partition for each row.
    let wanted_partitions = rows / target_rows(index, rows)?.max(1) as u64;
    let is_shattered = u64::from(index.partitions)
        > RETRAIN_FACTOR * wanted_partitions.max(index.trained_partitions.into());
    Ok(was_near_empty(index)
        && rows > index.trained_rows
        && (has_outgrown_codebooks || is_shattered))
}

fn was_near_empty(index: &Index) -> bool {
    index.trained_rows
        < ENOUGH_ROWS.max(ENOUGH_PARTITION_ROWS * u64::from(index.trained_partitions))
}
