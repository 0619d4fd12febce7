use std::any::Any;
use std::fmt::Display;
use std::io;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Says what the caller can do about an error. Each kind is one exception type in Java.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    InvalidInput,
    SchemaMismatch,
    DuplicateKey,
    TableNotFound,
    TableExists,
    VersionNotFound,
    Conflict,
    ConditionFailed,
    CommitUnknown,
    SnapshotExpired,
    BacklogFull,
    Corrupt,
    ObjectMissing,
    Unsupported,
    AccessDenied,
    Storage,
    Closed,
    Interrupted,
    Timeout,
    Internal,
}

impl ErrorKind {
    pub fn error(self, message: impl Display) -> Error {
        Error {
            kind: self,
            message: message.to_string(),
        }
    }
}

/// `Clone`, because one failure reaches every caller that shared the work.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    pub fn invalid(message: impl Display) -> Self {
        ErrorKind::InvalidInput.error(message)
    }

    pub fn corrupt(message: impl Display) -> Self {
        ErrorKind::Corrupt.error(message)
    }

    pub fn internal(message: impl Display) -> Self {
        ErrorKind::Internal.error(message)
    }

    pub fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        Self::internal(format_args!(
            "a bug in Tarn: {}",
            text.unwrap_or("a panic without a message")
        ))
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Puts what was being worked on in front of the message.
    pub fn context(self, context: impl Display) -> Self {
        self.kind.error(format_args!("{context}: {}", self.message))
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let kind = match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => ErrorKind::ObjectMissing,
            io::ErrorKind::PermissionDenied => ErrorKind::AccessDenied,
            _ => ErrorKind::Storage,
        };
        kind.error(error)
    }
}

/// Words an unknown name, with the nearest known one where the caller may have misspelt it.
pub fn unknown_name<'a>(
    what: &str,
    given: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    let lowercase = given.to_lowercase();
    let distance = |name: &str| strsim::damerau_levenshtein(&lowercase, &name.to_lowercase());
    let nearest = known.into_iter().map(|name| (distance(name), name)).min();
    match nearest {
        Some((edits, name)) if edits <= given.len().div_ceil(3) => {
            format!("unknown {what} {given:?}; did you mean {name:?}?")
        }
        _ => format!("unknown {what} {given:?}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_suggested_only_when_it_is_near() {
        let known = ["image", "vector"];
        assert_eq!(
            unknown_name("column", "vectr", known),
            r#"unknown column "vectr"; did you mean "vector"?"#
        );
        assert_eq!(
            unknown_name("column", "price", known),
            r#"unknown column "price""#
        );
    }
}
