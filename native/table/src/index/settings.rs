//! What a vector column keeps when its rows are replaced: its metric, and how to build its index again.

use tarn_runtime::{Error, Result};
use tarn_vector::{IndexKind, Metric};

use super::{IndexOptions, VectorColumn};
use crate::Table;
use crate::commit::Commit;
use crate::format::{Content, Index, IndexRecipe, VectorSettings};
use crate::version::Version;

impl Table {
    /// Sets the metric of the column's searches, and of its indexes that name none.
    pub async fn set_metric(&self, name: &str, metric: Metric) -> Result<u64> {
        let draft = |commit: &Commit| {
            let mut draft = commit.independent_draft()?;
            let field_id = VectorColumn::named(&commit.base, name)?.column.id;
            if let Some(index) = draft.content.index(field_id).filter(|index| index.metric != metric.name()) {
                return Err(Error::invalid(format_args!(
                    "column {name:?} has an index for {}; to change its metric, create an index for {}",
                    index.metric,
                    metric.name()
                )));
            }
            let settings = draft.content.settings(field_id).unwrap_or_default();
            draft.content.set(VectorSettings { field_id, metric: metric.name().to_owned(), ..settings });
            Ok(draft)
        };
        self.run(self.commit_alone("set metric", draft)).await
    }
}

impl VectorColumn {
    pub fn name_of(version: &Version, field_id: u32) -> Result<String> {
        Ok(Self::with_id(version, field_id)?.column.field.name().clone())
    }
}

impl Content {
    pub(crate) fn index(&self, field_id: u32) -> Option<&Index> {
        self.indexes.iter().find(|index| index.field_id == field_id)
    }

    /// The first release stores no settings. For a version that it wrote, they follow from the column's index.
    pub(crate) fn settings(&self, field_id: u32) -> Option<VectorSettings> {
        let stored = self.vector_settings.iter().find(|settings| settings.field_id == field_id);
        stored
            .cloned()
            .or_else(|| self.index(field_id).map(|index| index.settings(index.likely_asked_partitions())))
    }

    /// In the order of the columns.
    pub(crate) fn all_settings(&self) -> Vec<VectorSettings> {
        self.schema.field_ids.iter().filter_map(|field_id| self.settings(*field_id)).collect()
    }

    pub(crate) fn metric(&self, field_id: u32) -> Result<Metric> {
        self.settings(field_id).map_or(Ok(Metric::L2), |settings| settings.metric.parse())
    }

    /// The ids of the columns whose index went with an overwrite, and has not been built again.
    pub(crate) fn missing_indexes(&self) -> impl Iterator<Item = u32> {
        let wanted = self.vector_settings.iter().filter(|settings| settings.index.is_some());
        wanted.map(|settings| settings.field_id).filter(|field_id| self.index(*field_id).is_none())
    }

    /// For a restore: a column that had no metric yet keeps the one that it has in `newest`.
    pub(crate) fn keep_metrics_of(&mut self, newest: &Self) {
        for settings in newest.all_settings() {
            if self.schema.field_ids.contains(&settings.field_id)
                && self.settings(settings.field_id).is_none()
            {
                self.set(VectorSettings { index: None, ..settings });
            }
        }
    }

    pub(super) fn set(&mut self, settings: VectorSettings) {
        self.vector_settings.retain(|other| other.field_id != settings.field_id);
        self.vector_settings.push(settings);
    }
}

impl Index {
    pub(super) fn settings(&self, asked_partitions: Option<u32>) -> VectorSettings {
        let recipe = IndexRecipe { kind: self.kind.clone(), partitions: asked_partitions, bits: self.bits };
        VectorSettings { field_id: self.field_id, metric: self.metric.clone(), index: Some(recipe) }
    }

    /// `None` if training took the default number, or was cut down to one partition for each row.
    fn likely_asked_partitions(&self) -> Option<u32> {
        let default = self.kind.parse::<IndexKind>().ok()?.default_partitions(self.trained_rows) as u64;
        let trained = u64::from(self.trained_partitions);
        (trained != default && trained != self.trained_rows).then_some(self.trained_partitions)
    }
}

impl IndexRecipe {
    pub(super) fn options(&self) -> Result<IndexOptions> {
        Ok(IndexOptions {
            kind: self.kind.parse()?,
            metric: None,
            partitions: self.partitions.map(|partitions| partitions as usize),
            bits: Some(self.bits),
            centroids: None,
        })
    }
}
