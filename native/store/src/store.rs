use std::sync::Arc;

use object_store::ObjectStore;
use object_store::list::PaginatedListStore;
use object_store::local::LocalFileSystem;
use object_store::memory::InMemory;
use tarn_runtime::Result;

use crate::cache::Cache;
use crate::counters::Traffic;
use crate::location::Service;
use crate::options::{FSYNC, Options};
use crate::s3::{self, ConnectionPools};

/// What the stores of one registry have in common.
pub(crate) struct Commons {
    pub cache: Arc<Cache>,
    pub traffic: Traffic,
    pub pools: ConnectionPools,
    /// Outlives its store, which may expire while idle.
    pub memory: Arc<InMemory>,
}

/// One service, reached with one set of options and credentials.
#[derive(Clone)]
pub(crate) struct Store {
    pub id: u128,
    pub service: Service,
    pub objects: Arc<dyn ObjectStore>,
    /// Present where a listing comes in name order and can be cut short.
    pub ordered: Option<Arc<dyn PaginatedListStore>>,
    pub cache: Arc<Cache>,
    pub commons: Arc<Commons>,
}

impl Store {
    pub fn build(id: u128, service: &Service, options: &Options, commons: &Arc<Commons>) -> Result<Self> {
        let mut ordered = None;
        let objects: Arc<dyn ObjectStore> = match service {
            Service::Local => {
                Arc::new(LocalFileSystem::new().with_fsync(options.flag(FSYNC)?.unwrap_or(true)))
            }
            Service::Memory => commons.memory.clone(),
            Service::S3 { bucket } => {
                let client = Arc::new(s3::build(bucket, options, &commons.pools)?);
                if options.flag("aws_s3_express")? != Some(true) {
                    ordered = Some(client.clone() as Arc<dyn PaginatedListStore>);
                }
                client
            }
        };
        Ok(Self {
            id,
            service: service.clone(),
            objects,
            ordered,
            cache: commons.cache.clone(),
            commons: commons.clone(),
        })
    }

    pub fn is_local(&self) -> bool {
        self.service == Service::Local
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.service, Service::S3 { .. })
    }

    pub fn traffic(&self) -> &Traffic {
        &self.commons.traffic
    }
}
