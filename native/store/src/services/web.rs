use std::sync::Arc;

use async_trait::async_trait;
use object_store::http::HttpBuilder;
use tarn_runtime::{Error, Result};

use super::{Built, Service, Setup, invalid};
use crate::backend::{ObjectStore, Web};

/// Each scheme is a service of its own, since a URI's scheme is otherwise only a spelling.
pub struct Http(pub &'static [&'static str]);

#[async_trait]
impl Service for Http {
    fn schemes(&self) -> &'static [&'static str] {
        self.0
    }

    async fn build(&self, setup: &Setup<'_>) -> Result<Built> {
        setup.ensure_no_source()?;
        let (root, builder) = (
            setup.location.root_uri(),
            HttpBuilder::new().with_http_connector(setup.gate.clone()),
        );
        let options = setup.client_options(Some(&root))?;
        let files = builder
            .with_url(&root)
            .with_client_options(options.clone())
            .build()
            .map_err(invalid)?;
        let web = Web::new(
            ObjectStore::unordered(Arc::new(files)),
            root.parse().map_err(Error::invalid)?,
            setup.client(&options)?,
        );
        Ok(Built {
            backend: Arc::new(web),
            leases: None,
            is_trusted: false,
        })
    }
}
