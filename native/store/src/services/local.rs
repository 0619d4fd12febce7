//! The services that need no network.

use std::sync::Arc;

use async_trait::async_trait;
use object_store::local::LocalFileSystem;
use tarn_runtime::Result;

use super::{Built, Reach, Service, Setup, owned};
use crate::backend::ObjectStore;

pub const LOCAL: &dyn Service = &Local;
const FSYNC: &str = "fsync";

struct Local;

#[async_trait]
impl Service for Local {
    fn schemes(&self) -> &'static [&'static str] {
        &["file"]
    }

    fn reach(&self) -> Reach {
        Reach::Local
    }

    fn option(&self, spelling: &str) -> Option<String> {
        (spelling == FSYNC).then(|| FSYNC.to_owned())
    }

    fn common_options(&self) -> Vec<String> {
        owned(&[FSYNC])
    }

    async fn build(&self, setup: &Setup<'_>) -> Result<Built> {
        let disk = LocalFileSystem::new().with_fsync(setup.options.flag(FSYNC)?.unwrap_or(true));
        Ok(Built {
            backend: Arc::new(ObjectStore::unordered(Arc::new(disk))),
            leases: None,
            is_trusted: true,
        })
    }
}

pub struct Memory;

#[async_trait]
impl Service for Memory {
    fn schemes(&self) -> &'static [&'static str] {
        &["memory"]
    }

    fn reach(&self) -> Reach {
        Reach::Memory
    }

    async fn build(&self, setup: &Setup<'_>) -> Result<Built> {
        Ok(Built {
            backend: setup.shared.memory.clone(),
            leases: None,
            is_trusted: true,
        })
    }
}
