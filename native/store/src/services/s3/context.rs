//! What reqsign, which fetches AWS's credentials, sees of the machine: variables, files, programs and the network.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use object_store::{ClientConfigKey, ClientOptions};
use reqsign_core::{CommandExecute, CommandOutput, Context, FileRead, HttpSend, StaticEnv};

use crate::network::Network;
use crate::options::Options;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(8);
/// Off AWS, nothing answers at the metadata address.
const METADATA_CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

/// The library sees the options as its environment, and so nothing that they have ruled out.
pub fn context(options: &Options, network: &Arc<Network>) -> Context {
    use ClientConfigKey::{ConnectTimeout, ProxyCaCertificate, ProxyExcludes, ProxyUrl};
    let mut far = ClientOptions::new().with_allow_http(true);
    for key in [ProxyUrl, ProxyCaCertificate, ProxyExcludes, ConnectTimeout] {
        if let Some(value) = options.get(key.as_ref()) {
            far = far.with_config(key, value);
        }
    }
    let sts = options.get("aws_endpoint_url_sts").map(str::to_owned);
    Context::new()
        .with_env(variables(options.iter()))
        .with_file_read(Machine)
        .with_command_execute(Machine)
        .with_http_send(Sender {
            network: network.clone(),
            sts,
            far,
        })
}

/// Of two options with one name, the later counts.
pub fn variables<'a>(options: impl Iterator<Item = (&'a str, &'a str)>) -> StaticEnv {
    let envs = options
        .map(|(name, value)| (name.to_uppercase(), value.to_owned()))
        .collect();
    StaticEnv {
        home_dir: std::env::home_dir(),
        envs,
    }
}

fn failed(error: impl std::error::Error + Send + Sync + 'static) -> reqsign_core::Error {
    reqsign_core::Error::unexpected(error.to_string()).with_source(error)
}

#[derive(Debug)]
struct Machine;

impl FileRead for Machine {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        std::fs::read(path).map_err(failed)
    }
}

/// For a profile's `credential_process`.
impl CommandExecute for Machine {
    async fn command_execute<'a>(
        &'a self,
        program: &'a str,
        arguments: &'a [&'a str],
    ) -> reqsign_core::Result<CommandOutput> {
        let output = tokio::process::Command::new(program)
            .args(arguments)
            .kill_on_drop(true)
            .output()
            .await
            .map_err(failed)?;
        Ok(CommandOutput {
            status: output.status.code().unwrap_or(-1),
            stdout: output.stdout,
            stderr: output.stderr,
        })
    }
}

struct Sender {
    network: Arc<Network>,
    /// In place of AWS's token service.
    sts: Option<String>,
    /// For the token service and single sign-on, which are reached as the store is.
    far: ClientOptions,
}

impl HttpSend for Sender {
    async fn http_send(
        &self,
        mut request: http::Request<Bytes>,
    ) -> reqsign_core::Result<http::Response<Bytes>> {
        // The metadata of an instance or a container is plain HTTP, on the machine's own link.
        let options = match request.uri().scheme_str() {
            Some("https") => self.far.clone(),
            _ => ClientOptions::new()
                .with_allow_http(true)
                .with_connect_timeout(METADATA_CONNECT_TIMEOUT),
        };
        if let Some(sts) = self.sts.as_ref().filter(|_| {
            request
                .uri()
                .host()
                .is_some_and(|host| host.starts_with("sts."))
        }) {
            let rest = request
                .uri()
                .path_and_query()
                .map_or("/", |rest| rest.as_str());
            *request.uri_mut() = [sts.trim_end_matches('/'), rest]
                .concat()
                .parse()
                .map_err(failed)?;
        }
        let unanswered = |error: reqwest::Error| failed(error.without_url());
        let mut request = reqwest::Request::try_from(request).map_err(unanswered)?;
        *request.timeout_mut() = Some(REQUEST_TIMEOUT);
        let client = self.network.pools.client(&options).map_err(failed)?;
        let (head, body) =
            http::Response::from(client.execute(request).await.map_err(unanswered)?).into_parts();
        Ok(http::Response::from_parts(
            head,
            body.collect().await.map_err(unanswered)?.to_bytes(),
        ))
    }
}

impl std::fmt::Debug for Sender {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Sender")
    }
}
