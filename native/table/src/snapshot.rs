//! A view in a few bytes, which reopen it on any machine.

use std::future::ready;
use std::sync::Arc;

use tarn_runtime::{ErrorKind, Result};
use tarn_store::Slot;

use crate::format::{Id, SnapshotRef};
use crate::state::TableState;
use crate::table::expired;
use crate::version::{Origin, Version};
use crate::wal::View;
use crate::{Source, Table, frame};

/// A manifest's name comes back when a table is dropped and made again, but its commit id never does.
fn slot(commit_id: Id) -> Slot {
    Slot(commit_id.high, commit_id.low)
}

impl Table {
    /// The URI, in a form that holds from any working directory, and the view.
    pub async fn snapshot(&self) -> Result<(String, Vec<u8>)> {
        self.run(async {
            let view = self.view(Source::All).await?;
            let Version { manifest, origin, .. } = &*view.version;
            origin
                .object(&self.state.folder)
                .memo(slot(manifest.commit_id), ready(Ok(view.version.clone())))
                .await?;
            let snapshot = SnapshotRef {
                commit_id: manifest.commit_id,
                version: manifest.version,
                tag_manifest: if let Origin::Tag(id) = origin { Some(*id) } else { None },
                wal_ends: view.wal_ends(),
            };
            Ok((self.state.folder.uri(), frame::encode(frame::SNAPSHOT, &snapshot)))
        })
        .await
    }
}

impl TableState {
    pub async fn reopen(&self, snapshot: &[u8]) -> Result<Arc<View>> {
        let snapshot: SnapshotRef = frame::decode_handed(frame::SNAPSHOT, snapshot, "a snapshot")?;
        let origin = snapshot.tag_manifest.map_or(Origin::Numbered(snapshot.version), Origin::Tag);
        let load = async {
            match Version::load(&self.folder, origin, self.head.known().as_ref()).await {
                Ok(version) if version.manifest.commit_id == snapshot.commit_id => Ok(version),
                Ok(_) => Err(expired("another table is in its place")),
                Err(error) if error.kind() == ErrorKind::ObjectMissing => Err(expired(error)),
                Err(error) => Err(error),
            }
        };
        let version = origin.object(&self.folder).memo(slot(snapshot.commit_id), load).await?;
        View::new(version, snapshot.wal_ends).map(Arc::new)
    }
}
