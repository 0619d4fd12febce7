//! Keeps a value from landing in the wrong column when a name passes from one column to another.
//!
//! Rows are stored by column id, and `ingest` turns names into ids by a schema that may be [`SCHEMA_LAG`] old:
//!
//! ```text
//! one process   swaps the names of columns a and b, and returns
//! another                                                         ingests a = 1, which lands in b
//! ```
//!
//! Asking the store first would cost every ingest a trip. Instead, the rare commit that gives a column a name which
//! another has had does not return until no process can be using an older schema.

use std::sync::Arc;
use std::time::Duration;

use tarn_runtime::{Result, sleep};
use tarn_store::checksum;

use super::{Commit, Version};
use crate::format::{ColumnName, Manifest, Rule};
use crate::schema::TableSchema;

/// How old a schema may be for rows to be written by its names.
pub const SCHEMA_LAG: Duration = Duration::from_secs(1);
/// Once a manifest lists this many, every new name counts as one that a column has had.
const MAX_FORMER_NAMES: usize = 64;

impl Commit<'_> {
    /// Like [`Self::run`], for a change that may give the table other columns.
    pub async fn run_changing_columns(
        mut self,
        draft: impl Fn(&Self) -> Result<Manifest>,
    ) -> Result<Arc<Version>> {
        loop {
            let mut draft = draft(&self)?;
            let before = names_in(&self.base.schema);
            let after = names_in(&TableSchema::load(draft.content.schema.clone())?);
            note_former_names(&mut draft.former_names, &before, &after);
            let reuses_a_name = after
                .iter()
                .any(|name| !before.contains(name) && was_anothers(name, &draft.former_names));
            if let Some(version) = self.attempt(draft).await? {
                drop(self);
                if reuses_a_name && Rule::ReusedNameIsWaitedOut.holds() {
                    sleep(SCHEMA_LAG).await;
                }
                return Ok(version);
            }
        }
    }
}

fn names_in(schema: &TableSchema) -> Vec<ColumnName> {
    let columns = schema.all.columns.iter();
    columns
        .map(|column| ColumnName {
            checksum: checksum(column.field.name().as_bytes()),
            field_id: column.id,
        })
        .collect()
}

fn note_former_names(former: &mut Vec<ColumnName>, before: &[ColumnName], after: &[ColumnName]) {
    for name in before {
        if former.len() < MAX_FORMER_NAMES && !after.contains(name) && !former.contains(name) {
            former.push(*name);
        }
    }
}

fn was_anothers(name: &ColumnName, former: &[ColumnName]) -> bool {
    former.len() >= MAX_FORMER_NAMES
        || former
            .iter()
            .any(|other| other.checksum == name.checksum && other.field_id != name.field_id)
}
