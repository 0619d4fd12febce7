use tarn_runtime::{Error, ErrorKind};

const DENIALS: [&str; 5] =
    ["AccessDenied", "ExpiredToken", "InvalidAccessKeyId", "InvalidToken", "SignatureDoesNotMatch"];

/// Gives a store's error its kind, and a message with the root cause and without raw XML.
pub(crate) fn translate(error: object_store::Error) -> Error {
    use object_store::Error as Store;
    let text = error.to_string();
    let code = xml_element(&text, "Code");
    let kind = match (&error, code) {
        (Store::NotFound { .. }, _) | (_, Some("NoSuchBucket")) => ErrorKind::ObjectMissing,
        (Store::PermissionDenied { .. } | Store::Unauthenticated { .. }, _) => ErrorKind::AccessDenied,
        (_, Some(code)) if DENIALS.contains(&code) => ErrorKind::AccessDenied,
        (Store::NotImplemented { .. } | Store::NotSupported { .. }, _) => ErrorKind::Unsupported,
        _ => ErrorKind::Storage,
    };
    if let Some(code) = code {
        return kind
            .error(format_args!("{code}: {}", xml_element(&text, "Message").unwrap_or("no reason given")));
    }
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    match causes.last().map(ToString::to_string) {
        Some(root) if !text.contains(&root) => kind.error(format_args!("{text}: {root}")),
        _ => kind.error(text),
    }
}

fn xml_element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some(rest.split_once(&format!("</{name}>"))?.0)
}
