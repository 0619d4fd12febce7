//! Says which of the secret, the bucket, the region and the endpoint is wrong, without markup or URLs.

use bytes::Bytes;
use http::StatusCode;
use object_store::client::{HttpError, HttpErrorKind};
use tarn_runtime::{Error, ErrorKind};

const MAX_CHARACTERS: usize = 300;

type Cause = dyn std::error::Error + 'static;

/// The error for an answer that no retry would change, and that means the same for every request.
pub fn refusal(host: &str, answer: &http::Response<Bytes>) -> Option<Error> {
    let status = answer.status();
    if status.is_success() {
        return None;
    }
    let (body, header) =
        (String::from_utf8_lossy(answer.body()), |name| answer.headers().get(name)?.to_str().ok());
    let code = xml_element(&body, "Code").or_else(|| header("x-ms-error-code"));
    let region = xml_element(&body, "Region").or_else(|| header("x-amz-bucket-region"));
    let said = xml_element(&body, "Message").and_then(|message| message.lines().next()).map(plain);
    let said = said.unwrap_or_else(|| "no reason was given".to_owned());
    let (kind, advice) = match (code.unwrap_or_default(), status) {
        ("SignatureDoesNotMatch", _) => {
            (ErrorKind::AccessDenied, "the secret key is not that of the access key".into())
        }
        ("InvalidAccessKeyId", _) => {
            (ErrorKind::AccessDenied, format!("{host} does not know the access key"))
        }
        ("ExpiredToken" | "TokenRefreshRequired", _) => {
            (ErrorKind::AccessDenied, "the session token has expired".into())
        }
        ("InvalidToken" | "InvalidTokenId", _) => {
            (ErrorKind::AccessDenied, "the session token is not valid".into())
        }
        ("NoSuchBucket" | "ContainerNotFound", _) => {
            (ErrorKind::ObjectMissing, format!("{host} has no such bucket"))
        }
        ("AuthorizationHeaderMalformed" | "InvalidRegion" | "PermanentRedirect", _)
        | (_, StatusCode::MOVED_PERMANENTLY) => {
            let named =
                region.map(|region| format!("the bucket is in the region {region}; set aws_region to that"));
            (
                ErrorKind::InvalidInput,
                named.unwrap_or_else(|| format!("the region or the endpoint is wrong: {said}")),
            )
        }
        (_, StatusCode::UNAUTHORIZED) => {
            (ErrorKind::AccessDenied, format!("{host} does not accept the credentials"))
        }
        (_, StatusCode::FORBIDDEN) => {
            (ErrorKind::AccessDenied, format!("{host} denies these credentials access: {said}"))
        }
        (_, StatusCode::RANGE_NOT_SATISFIABLE) => return Some(Error::corrupt("the object is truncated")),
        (_, StatusCode::NOT_IMPLEMENTED) => {
            (ErrorKind::Unsupported, format!("{host} does not support the request: {said}"))
        }
        _ => return None,
    };
    Some(kind.error(format_args!("{}: {advice}", code.map_or_else(|| status.to_string(), plain))))
}

pub fn unreachable(host: &str, error: &HttpError) -> Error {
    let cause = causes(error).last().map(|root| plain(&root.to_string())).unwrap_or_default();
    ErrorKind::Storage.error(match error.kind() {
        HttpErrorKind::Connect => format!("cannot connect to {host}: {cause}; is the endpoint right?"),
        HttpErrorKind::Timeout => {
            format!("{host} did not answer in time; the option \"timeout\" sets how long to wait")
        }
        _ => format!("a request to {host} failed: {cause}"),
    })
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
    match causes(error).skip(1).last().map(ToString::to_string).filter(|root| !text.contains(root)) {
        Some(root) => kind.error(format_args!("{}: {}", plain(&text), plain(&root))),
        None => kind.error(plain(&text)),
    }
}

fn causes(error: &Cause) -> impl Iterator<Item = &Cause> {
    std::iter::successors(Some(error), |cause| cause.source())
}

/// Up to any markup, and without the query of any URL, which can hold a token.
fn plain(text: &str) -> String {
    let words = text.split('<').next().unwrap_or_default().split_whitespace();
    let words: Vec<&str> = words
        .map(|word| word.split_once('?').filter(|_| word.contains("://")).map_or(word, |(url, _)| url))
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
