//! Tells the failures that may pass from those that won't. It says which of the secret, the bucket, the region and
//! the endpoint is wrong, without markup or URLs.

use std::borrow::Cow;
use std::io;
use std::time::Duration;

use http::{Method, StatusCode};
use tarn_runtime::{Error, ErrorKind};

use super::retry::{Failure, Retry};
use super::signing::BUCKET_REGION;
use super::transfer::{Answer, Unanswered};

const MAX_CHARACTERS: usize = 300;
/// These ask for a retry, whatever status they come with. S3 sends the first two even under 200, once it has
/// begun to answer a copy or a batch of deletes. Azure's batches hold the next two.
const TRANSIENT_CODES: [&str; 8] = [
    "InternalError",
    "SlowDown",
    "ServerBusy",
    "OperationTimedOut",
    "ServiceUnavailable",
    "RequestTimeout",
    "OperationAborted",
    "ConditionalRequestConflict",
];

type Cause = dyn std::error::Error + 'static;

/// The failure in an answer that a retry may mend.
pub fn transient(host: &str, method: &Method, answer: &Answer) -> Option<Failure> {
    let status = answer.status();
    let body = report(method, answer)?;
    let mut codes = body
        .split("<Code>")
        .skip(1)
        .filter_map(|rest| Some(rest.split_once("</Code>")?.0));
    let code = codes.find(|code| TRANSIENT_CODES.contains(code));
    let retry = match status.as_u16() {
        501 => return None,
        // A full disk.
        507 => Retry::AFewTimes,
        // R2 answers 499 when it has lost the connection.
        408 | 429 | 499 | 500.. => Retry::UntilTheDeadline,
        _ => code.map(|_| Retry::UntilTheDeadline)?,
    };
    let code = code
        .or_else(|| xml_element(&body, "Code"))
        .map(|code| format!(" ({})", plain(code)));
    let said = format_args!(
        "{host} answers {status}{}: {}",
        code.unwrap_or_default(),
        reason(&body)
    );
    Some(Failure {
        error: ErrorKind::Storage.error(said),
        retry,
        silence: Duration::ZERO,
    })
}

/// The body, if it is the store's own words. That of a successful read is an object or a listing.
fn report<'a>(method: &Method, answer: &'a Answer) -> Option<Cow<'a, str>> {
    let is_content = answer.status().is_success() && method.is_safe();
    (!is_content).then(|| String::from_utf8_lossy(answer.body()))
}

fn reason(body: &str) -> String {
    let message = xml_element(body, "Message").and_then(|message| message.lines().next());
    message.map_or_else(|| "no reason was given".to_owned(), plain)
}

/// object_store takes any answer to a POST for an error if it has one of two words, and those answers repeat the
/// paths of objects. So the words are spelt with character references, which mean the same in XML.
pub fn without_false_alarms(answer: Answer) -> Answer {
    answer.map(|body| match str::from_utf8(&body) {
        Ok(text) if text.trim_start().starts_with('<') => text
            .replace("InternalError", "&#73;nternalError")
            .replace("SlowDown", "&#83;lowDown")
            .into(),
        _ => body,
    })
}

/// The error for an answer that no retry would change, and that means the same for every request.
pub fn refusal(host: &str, method: &Method, answer: &Answer) -> Option<Error> {
    let status = answer.status();
    let body = report(method, answer)?;
    // A copy that fails after its 200 was sent has an error as its whole body.
    let root = body
        .split_once("?>")
        .map_or(&*body, |(_, rest)| rest)
        .trim_start();
    if status.is_success() && !root.starts_with("<Error>") {
        return None;
    }
    let header = |name| answer.headers().get(name)?.to_str().ok();
    let code = xml_element(&body, "Code").or_else(|| header("x-ms-error-code"));
    let said = reason(&body);
    let (kind, advice) = match (code.unwrap_or_default(), status) {
        ("SignatureDoesNotMatch", _) => (
            ErrorKind::AccessDenied,
            "the secret key is not that of the access key".into(),
        ),
        ("InvalidAccessKeyId", _) => (
            ErrorKind::AccessDenied,
            format!("{host} does not know the access key"),
        ),
        ("ExpiredToken" | "TokenRefreshRequired", _) => (
            ErrorKind::AccessDenied,
            "the session token has expired".into(),
        ),
        ("InvalidToken" | "InvalidTokenId", _) => (
            ErrorKind::AccessDenied,
            "the session token is not valid".into(),
        ),
        ("NoSuchBucket" | "ContainerNotFound", _) => (
            ErrorKind::ObjectMissing,
            format!("{host} has no such bucket"),
        ),
        ("AuthorizationHeaderMalformed" | "InvalidRegion" | "PermanentRedirect", _)
        | (_, StatusCode::MOVED_PERMANENTLY) => {
            let advice = match (header(BUCKET_REGION), xml_element(&body, "Region")) {
                (Some(region), _) => {
                    format!(
                        "the bucket is in the region {region}; set aws_region and aws_endpoint to match"
                    )
                }
                (None, Some(region)) => {
                    format!("the bucket is in the region {region}; set aws_region to that")
                }
                (None, None) => format!("the region or the endpoint is wrong: {said}"),
            };
            (ErrorKind::InvalidInput, advice)
        }
        ("NoSuchUpload", _) => (
            ErrorKind::ObjectMissing,
            "the upload has been finished or aborted".into(),
        ),
        (_, StatusCode::UNAUTHORIZED) => (
            ErrorKind::AccessDenied,
            format!("{host} does not accept the credentials"),
        ),
        (_, StatusCode::FORBIDDEN) => (
            ErrorKind::AccessDenied,
            format!("{host} denies these credentials access: {said}"),
        ),
        (_, StatusCode::RANGE_NOT_SATISFIABLE) => {
            return Some(Error::corrupt("the object is truncated"));
        }
        (_, StatusCode::NOT_IMPLEMENTED) => (
            ErrorKind::Unsupported,
            format!("{host} does not support the request: {said}"),
        ),
        _ if status.is_success() => (ErrorKind::Storage, said),
        _ => return None,
    };
    Some(kind.error(format_args!(
        "{}: {advice}",
        code.map_or_else(|| status.to_string(), plain)
    )))
}

/// `is_known` says whether the host has ever answered. If not, a name or a certificate that is wrong stays so.
pub fn unanswered(host: &str, reason: Unanswered, is_known: bool) -> Failure {
    let error = match reason {
        Unanswered::Broken(error) => error.without_url(),
        Unanswered::Late { option, silence } => {
            let said = format_args!(
                "{host} did not answer in time; the option {option:?} sets how long to wait"
            );
            return Failure {
                error: ErrorKind::Storage.error(said),
                retry: Retry::AFewTimes,
                silence,
            };
        }
    };
    let cause = causes(&error)
        .last()
        .map(|root| plain(&root.to_string()))
        .unwrap_or_default();
    let (said, may_pass) = if error.is_connect() {
        let may_pass = is_known || error.is_timeout() || is_turned_away(&error);
        (
            format!("cannot connect to {host}: {cause}; is the endpoint right?"),
            may_pass,
        )
    } else {
        let may_pass = !(error.is_timeout() || error.is_builder() || error.is_redirect());
        (format!("a request to {host} failed: {cause}"), may_pass)
    };
    let retry = if may_pass {
        Retry::UntilTheDeadline
    } else {
        Retry::AFewTimes
    };
    Failure {
        error: ErrorKind::Storage.error(said),
        retry,
        silence: Duration::ZERO,
    }
}

/// As by a server that is restarting, or a balancer that has none behind it.
fn is_turned_away(error: &Cause) -> bool {
    use io::ErrorKind::{ConnectionAborted, ConnectionRefused, ConnectionReset, UnexpectedEof};
    let has_kind = |error: &io::Error| {
        matches!(
            error.kind(),
            ConnectionRefused | ConnectionReset | ConnectionAborted | UnexpectedEof
        ) || error.get_ref().is_some_and(|inner| is_turned_away(inner))
    };
    causes(error)
        .filter_map(|cause| cause.downcast_ref())
        .any(has_kind)
}

/// The error of ours that a library has wrapped, or else its `text`, made readable.
pub fn explain(kind: ErrorKind, error: &Cause, text: String) -> Error {
    if let Some(ours) = causes(error).find_map(|cause| cause.downcast_ref::<Error>()) {
        return ours.clone();
    }
    if let Some(code) = xml_element(&text, "Code") {
        return kind.error(plain(&format!(
            "{code}: {}",
            xml_element(&text, "Message").unwrap_or("no reason was given")
        )));
    }
    match causes(error)
        .skip(1)
        .last()
        .map(ToString::to_string)
        .filter(|root| !text.contains(root))
    {
        Some(root) => kind.error(format_args!("{}: {}", plain(&text), plain(&root))),
        None => kind.error(plain(&text)),
    }
}

pub fn causes(error: &Cause) -> impl Iterator<Item = &Cause> {
    std::iter::successors(Some(error), |cause| cause.source())
}

/// Up to any markup, and without the query of any URL, which can hold a token.
fn plain(text: &str) -> String {
    let words = text
        .split('<')
        .next()
        .unwrap_or_default()
        .split_whitespace();
    let words: Vec<&str> = words
        .map(|word| {
            word.split_once('?')
                .filter(|_| word.contains("://"))
                .map_or(word, |(url, _)| url)
        })
        .collect();
    words
        .join(" ")
        .trim_end_matches(':')
        .chars()
        .filter(|letter| !letter.is_control())
        .take(MAX_CHARACTERS)
        .collect()
}

fn xml_element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some(rest.split_once(&format!("</{name}>"))?.0)
}
