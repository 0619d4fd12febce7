//! Sends a request once and reads all of its answer. It may take any time while bytes keep moving.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http::Method;
use http_body_util::BodyExt;
use object_store::client::{HttpError, HttpRequest, HttpRequestBody};
use parking_lot::Mutex;
use tarn_runtime::{Error, Result};

use crate::options::{Options, STALL_TIMEOUT, TIMEOUT};

const DEFAULT_STALL: Duration = Duration::from_secs(30);
/// A server may say nothing while it copies an object or joins its parts, so it gets this many times as long.
const SERVER_WORK_FACTOR: u32 = 10;
/// An upload is handed to the connection in pieces of this size, and each counts as progress.
const PIECE_BYTES: usize = 128 << 10;
/// Up to this much of an upload's end waits in the network's buffers, where its progress can't be seen.
const BUFFERED_MIB: usize = 8;
/// So the answer may come later, by one more stall timeout for each so many MiB.
const MIB_PER_STALL: u32 = 4;

pub type Answer = http::Response<Bytes>;

#[derive(Clone, Copy)]
pub struct TimeLimits {
    whole: Duration,
    stall: Duration,
}

/// Why a request got no answer.
pub enum Unanswered {
    Broken(reqwest::Error),
    /// It ran past the limit that `option` sets, and nothing had moved for the last `silence`.
    Late {
        option: &'static str,
        silence: Duration,
    },
}

impl TimeLimits {
    pub fn new(options: &Options) -> Result<Self> {
        let whole = options.duration(TIMEOUT)?;
        // A caller who gives each request ten minutes does not expect one to be cut off sooner.
        let default_stall = if whole.is_some() {
            Duration::MAX
        } else {
            DEFAULT_STALL
        };
        let stall = options.duration(STALL_TIMEOUT)?.unwrap_or(default_stall);
        if stall.is_zero() {
            return Err(Error::invalid(format_args!(
                "option {STALL_TIMEOUT:?} must be more than zero"
            )));
        }
        Ok(Self {
            whole: whole.unwrap_or(Duration::MAX),
            stall,
        })
    }

    pub async fn send(
        self,
        client: &reqwest::Client,
        request: HttpRequest,
    ) -> Result<Answer, Unanswered> {
        let factor = if is_long_server_work(&request) {
            SERVER_WORK_FACTOR
        } else {
            1
        };
        let progress = Progress::new(self.stall.saturating_mul(factor));
        // Silence beyond that was allowed for. Counted as an outage, it would leave no time for a retry.
        let late = |option| {
            Err(Unanswered::Late {
                option,
                silence: progress.silence().min(self.stall),
            })
        };
        tokio::select! {
            biased;
            answer = exchange(client, request, &progress) => answer.map_err(Unanswered::Broken),
            () = progress.stalled() => late(STALL_TIMEOUT),
            () = tokio::time::sleep(self.whole) => late(TIMEOUT),
        }
    }
}

fn is_long_server_work(request: &HttpRequest) -> bool {
    let is_copy = request
        .headers()
        .keys()
        .any(|name| name.as_str().ends_with("-copy-source"));
    let names_upload = request
        .uri()
        .query()
        .is_some_and(|query| query.contains("uploadId="));
    is_copy || request.method() == "COPY" || request.method() == Method::POST && names_upload
}

async fn exchange(
    client: &reqwest::Client,
    request: HttpRequest,
    progress: &Arc<Progress>,
) -> reqwest::Result<Answer> {
    let request = request.map(|body| watched(body, progress.clone()));
    let mut response = client.execute(request.try_into()?).await?;
    progress.note();
    let mut body = Vec::new();
    // A length that is absurd is no reason to fail before the bytes come.
    let _ = body.try_reserve_exact(response.content_length().unwrap_or(0) as usize);
    while let Some(piece) = response.chunk().await? {
        progress.note();
        body.extend_from_slice(&piece);
    }
    Ok(http::Response::<reqwest::Body>::from(response).map(|_| body.into()))
}

fn watched(body: HttpRequestBody, progress: Arc<Progress>) -> reqwest::Body {
    let size = body.content_length();
    // Only requests that carry no object have their body in one piece.
    if size == 0 || body.as_bytes().is_some() {
        return body.as_bytes().cloned().unwrap_or_default().into();
    }
    let cut = |mut rest: Bytes| {
        let next = move || (!rest.is_empty()).then(|| rest.split_to(rest.len().min(PIECE_BYTES)));
        stream::iter(std::iter::from_fn(next)).map(Ok::<_, HttpError>)
    };
    let mut unsent = size;
    let note = move |piece: &Bytes| {
        unsent -= piece.len();
        match unsent {
            0 => progress.note_buffered(size),
            _ => progress.note(),
        }
    };
    reqwest::Body::wrap_stream(
        body.into_data_stream()
            .map_ok(cut)
            .try_flatten()
            .inspect_ok(note),
    )
}

struct Progress {
    stall: Duration,
    /// When bytes last moved, and how long the next may take.
    last: Mutex<(Instant, Duration)>,
}

impl Progress {
    fn new(stall: Duration) -> Arc<Self> {
        Arc::new(Self {
            stall,
            last: Mutex::new((Instant::now(), stall)),
        })
    }

    fn note(&self) {
        *self.last.lock() = (Instant::now(), self.stall);
    }

    /// The connection has taken the last piece of an upload of `size` bytes.
    fn note_buffered(&self, size: usize) {
        let buffered_mib = (size >> 20).min(BUFFERED_MIB) as u32;
        let to_drain = (self.stall / MIB_PER_STALL).saturating_mul(buffered_mib);
        *self.last.lock() = (Instant::now(), self.stall.saturating_add(to_drain));
    }

    fn silence(&self) -> Duration {
        self.last.lock().0.elapsed()
    }

    async fn stalled(&self) {
        loop {
            let (moved, allowed) = *self.last.lock();
            match allowed.checked_sub(moved.elapsed()) {
                Some(left) => tokio::time::sleep(left.min(self.stall)).await,
                None => return,
            }
        }
    }
}
