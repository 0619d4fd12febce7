mod context;
mod credentials;
mod profile;

use std::sync::Arc;

use async_trait::async_trait;
use object_store::ClientOptions;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential};
use object_store::client::HttpConnector;
use opendal::{Configurator, Operator};
use reqsign_core::ProvideCredentialChain;
use tarn_runtime::{Error, Result, unknown_name};

use self::credentials::{Aws, IDENTITY_OPTIONS};
use super::{Built, Service, Setup, invalid, owned};
use crate::backend::{Backend, ObjectStore, OpenDal};
use crate::credentials::{Credentials, Leases, Lent};
use crate::network::{Gate, S3Signer};

const LIBRARY: &str = "library";
const EXPRESS: &str = "aws_s3_express";
/// Beside those of object_store.
const OWN_OPTIONS: [&str; 6] = [
    LIBRARY,
    "aws_profile",
    "aws_config_file",
    "aws_shared_credentials_file",
    "aws_container_authorization_token",
    "aws_ec2_metadata_disabled",
];
/// What OpenDAL calls object_store's options. It has none for the rest that shape a request.
const IN_OPENDAL: [(&str, Option<&str>); 8] = [
    ("aws_skip_signature", Some("skip_signature")),
    ("aws_request_payer", Some("enable_request_payer")),
    ("aws_server_side_encryption", Some("server_side_encryption")),
    (
        "aws_sse_kms_key_id",
        Some("server_side_encryption_aws_kms_key_id"),
    ),
    ("aws_sse_customer_key_base64", None),
    ("aws_checksum_algorithm", None),
    (EXPRESS, None),
    ("aws_virtual_hosted_style_request", None),
];

pub struct S3;

/// What both libraries need.
struct Bucket<'a> {
    setup: &'a Setup<'a>,
    region: String,
    endpoint: Option<String>,
    client: ClientOptions,
    leases: Arc<Leases>,
    /// Whether it is a directory bucket of S3 Express, which lists its objects in no order.
    is_express: bool,
}

#[async_trait]
impl Service for S3 {
    fn schemes(&self) -> &'static [&'static str] {
        &["s3", "s3a"]
    }

    fn prefix(&self) -> &'static str {
        "aws"
    }

    fn option(&self, spelling: &str) -> Option<String> {
        match spelling {
            "aws_ec2_metadata_service_endpoint" => Some("aws_metadata_endpoint".to_owned()),
            own if OWN_OPTIONS.contains(&own) => Some(own.to_owned()),
            _ => Some(
                spelling
                    .parse::<AmazonS3ConfigKey>()
                    .ok()?
                    .as_ref()
                    .to_owned(),
            ),
        }
    }

    fn common_options(&self) -> Vec<String> {
        owned(
            &[
                &OWN_OPTIONS[..],
                &IDENTITY_OPTIONS,
                &IN_OPENDAL.map(|(name, _)| name),
                &["aws_endpoint", "aws_region"],
            ]
            .concat(),
        )
    }

    fn identity_options(&self) -> &'static [&'static str] {
        &IDENTITY_OPTIONS
    }

    async fn build(&self, setup: &Setup<'_>) -> Result<Built> {
        let bucket = Bucket::find(setup).await?;
        let backend: Arc<dyn Backend> = match setup.options.get(LIBRARY).unwrap_or("object_store") {
            "object_store" => Arc::new(bucket.through_object_store()?),
            "opendal" => Arc::new(bucket.through_opendal()?),
            other => {
                return Err(Error::invalid(unknown_name(
                    LIBRARY,
                    other,
                    ["object_store", "opendal"],
                )));
            }
        };
        let is_aws = bucket
            .endpoint
            .as_deref()
            .is_none_or(|endpoint| endpoint.trim_end_matches('/').ends_with(".amazonaws.com"));
        Ok(Built {
            backend,
            leases: Some(bucket.leases),
            is_trusted: is_aws,
        })
    }
}

impl<'a> Bucket<'a> {
    async fn find(setup: &'a Setup<'a>) -> Result<Self> {
        let (options, aws) = (
            setup.options,
            Aws::new(setup.options, &setup.shared.network),
        );
        let first_of = |names: [&str; 2]| {
            names
                .into_iter()
                .find_map(|name| options.get(name))
                .map(str::to_owned)
        };
        let (mut region, mut endpoint) = (
            first_of(["aws_region", "aws_default_region"]),
            first_of(["aws_endpoint_url_s3", "aws_endpoint"]),
        );
        let has_own_keys = options.has("aws_access_key_id") || options.credentials.is_some();
        if endpoint.is_none() && (region.is_none() || !has_own_keys)
            || region.is_none() && !has_own_keys
        {
            let profile = aws.profile().await?;
            region = region.or(profile.region().map(str::to_owned));
            // The caller's own keys must not go to an endpoint that the caller never named.
            endpoint = endpoint.or(profile
                .endpoint_url()
                .filter(|_| !has_own_keys)
                .map(str::to_owned));
        }
        let source = match &options.credentials {
            Some(source) => source.clone(),
            None if options.flag("aws_skip_signature")? == Some(true) => {
                Arc::new(Credentials::default())
            }
            None => aws.source().await?,
        };
        let mut client = setup.client_options(endpoint.as_deref())?;
        if endpoint
            .as_deref()
            .is_some_and(|endpoint| endpoint.starts_with("http:"))
            && !options.has("proxy_url")
        {
            // Nothing will speak TLS, and loading root certificates is most of a cold open.
            client = client.with_no_system_certificates(true);
        }
        let (region, leases) = (
            region.unwrap_or_else(|| "us-east-1".to_owned()),
            Leases::new(source, &setup.shared.network.metrics),
        );
        let name = &setup.location.authority;
        let is_express = name.ends_with("--x-s3")
            || name.ends_with("--xa-s3")
            || options.flag(EXPRESS)? == Some(true);
        Ok(Self {
            setup,
            region,
            endpoint,
            client,
            leases,
            is_express,
        })
    }

    fn gate(&self) -> Gate {
        // S3 Express takes the keys of a session, which only the libraries have.
        let signer = || S3Signer::new(self.leases.clone(), &self.region, self.endpoint.is_some());
        self.setup.gate.with_signer((!self.is_express).then(signer))
    }

    fn through_object_store(&self) -> Result<ObjectStore> {
        let convert = |Credentials {
                           key_id,
                           secret,
                           token,
                           ..
                       }: &Credentials| AwsCredential {
            key_id: key_id.clone(),
            secret_key: secret.clone(),
            token: token.clone(),
        };
        let given = self
            .setup
            .options
            .iter()
            .filter_map(|(name, value)| Some((name.parse().ok()?, value)));
        // object_store asks AWS itself for an Express session, even if another endpoint is given.
        let builder =
            AmazonS3Builder::new().with_s3_express(self.is_express && self.endpoint.is_none());
        let builder = given.fold(builder, |builder, (key, value)| {
            builder.with_config(key, value)
        });
        let client = (self
            .endpoint
            .iter()
            .fold(builder, AmazonS3Builder::with_endpoint))
        .with_bucket_name(&self.setup.location.authority)
        .with_region(&self.region)
        .with_credentials(Arc::new(Lent {
            leases: self.leases.clone(),
            convert,
        }))
        .with_client_options(self.client.clone())
        .with_http_connector(self.gate())
        .build()
        .map_err(invalid)?;
        Ok(if self.is_express {
            ObjectStore::unordered(Arc::new(client))
        } else {
            ObjectStore::ordered(client)
        })
    }

    fn through_opendal(&self) -> Result<OpenDal> {
        let mut config = vec![
            ("bucket", self.setup.location.authority.as_str()),
            ("region", &self.region),
            ("disable_config_load", "true"),
        ];
        config.extend(
            self.endpoint
                .as_deref()
                .map(|endpoint| ("endpoint", endpoint)),
        );
        for (name, twin) in IN_OPENDAL {
            if let Some(value) = self
                .setup
                .options
                .get(name)
                .filter(|value| *value != "false")
            {
                config.push((
                    twin.ok_or_else(|| {
                        Error::invalid(format_args!(
                            "option {name:?} needs the library object_store"
                        ))
                    })?,
                    value,
                ));
            }
        }
        let credentials = ProvideCredentialChain::new().push(Lent {
            leases: self.leases.clone(),
            convert: Credentials::for_reqsign,
        });
        let config = opendal::services::S3Config::from_iter(
            config
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value.to_owned())),
        );
        let operator = config.and_then(|config| {
            Operator::new(config.into_builder().credential_provider_chain(credentials))
        });
        let mut backend = OpenDal::new(
            operator,
            self.gate().connect(&self.client).map_err(invalid)?,
        )?;
        if self.setup.options.flag("aws_disable_bulk_delete")? == Some(true) {
            backend = backend.without_batch_delete();
        }
        Ok(if self.is_express {
            backend
        } else {
            backend.flat()
        })
    }
}
