//! Settings that are stored with a table, so that every process follows them.

use tarn_runtime::{Error, Result, unknown_name};

use super::Transactor;
use crate::format::{Feature, Features, Manifest};
use crate::log::{Commit, Version};
use crate::schema::{TableLayout, TableSchema};
use crate::wal::put_first_mark;

pub const SET_PROPERTIES: &str = "set properties";
const LAYOUT: &str = "layout";
const INGEST_LEASE: &str = "ingest_lease";

/// Changes to a table's properties. `None` leaves one as it is.
#[derive(Default)]
pub struct Properties {
    pub layout: Option<TableLayout>,
    ingest_lease: Option<bool>,
}

impl Properties {
    pub const NO_LEASE: Self = Self {
        layout: None,
        ingest_lease: Some(false),
    };

    pub fn parse(given: &[(String, String)]) -> Result<Self> {
        let mut properties = Self::default();
        for (name, value) in given {
            let value = value.trim().to_ascii_lowercase();
            match name.as_str() {
                LAYOUT => properties.layout = Some(value.parse()?),
                INGEST_LEASE => {
                    let neither = |_| {
                        Error::invalid(format_args!(
                            "{INGEST_LEASE} is true or false, not {value:?}"
                        ))
                    };
                    properties.ingest_lease = Some(value.parse().map_err(neither)?);
                }
                _ => {
                    return Err(Error::invalid(unknown_name(
                        "property",
                        name,
                        [LAYOUT, INGEST_LEASE],
                    )));
                }
            }
        }
        Ok(properties)
    }

    /// Each property's name and value.
    pub fn of(version: &Version) -> Vec<(String, String)> {
        vec![
            (
                INGEST_LEASE.to_owned(),
                version.manifest.has_ingest_lease.to_string(),
            ),
            (LAYOUT.to_owned(), version.schema.layout.name().to_owned()),
        ]
    }

    /// `schema` is that of the manifest.
    pub fn apply(&self, mut manifest: Manifest, schema: &TableSchema) -> Result<Manifest> {
        let layout = self.layout.unwrap_or(schema.layout);
        manifest.content.schema = schema.with_layout(layout)?.stored;
        if manifest.has_ingest_lease && self.ingest_lease == Some(false) {
            manifest.last_lease_end_version = manifest.version;
        }
        manifest.has_ingest_lease = self.ingest_lease.unwrap_or(manifest.has_ingest_lease);
        // A table with packed pages is closed to the first release anyway, so its cleanups can be made to leave marks.
        let marks = layout.packs_pages().then_some(Feature::SweepMarks);
        let lease = manifest.has_ingest_lease.then_some(Feature::IngestLease);
        let used: Features = layout
            .features()
            .iter()
            .copied()
            .chain(marks)
            .chain(lease)
            .collect();
        manifest.features |= used.0;
        if self.layout == Some(TableLayout::Format1) && manifest.features != 0 {
            return Err(Error::invalid(
                "the table uses features that the first release lacks; scan it into a new table with the layout format-1",
            ));
        }
        if layout == TableLayout::Format1 && manifest.has_ingest_lease {
            return Err(Error::invalid(format_args!(
                "the layout format-1 rules out {INGEST_LEASE}"
            )));
        }
        Ok(manifest)
    }
}

/// Returns the new version. A layout applies to the fragments that are written from then on.
pub async fn set_properties(transactor: &Transactor, given: &[(String, String)]) -> Result<u64> {
    let properties = Properties::parse(given)?;
    transactor.ensure_writable()?;
    let (start, log) = (transactor.snapshots.newest().await?, transactor.log());
    let new_files = log.new_files();
    let work = async {
        if !start.manifest.uses(Feature::SweepMarks) {
            put_first_mark(
                &new_files,
                &properties.apply(start.manifest.clone(), &start.schema)?,
            )
            .await?;
        }
        let draft =
            |commit: &Commit| properties.apply(commit.independent_draft()?, &commit.base.schema);
        Commit::begin(log, &start, &new_files, SET_PROPERTIES)
            .await?
            .run(draft)
            .await
    };
    Ok(new_files.guard(work).await?.number())
}
