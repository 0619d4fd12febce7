use std::path::{Component, Path, PathBuf};

use tarn_runtime::{Error, Result, unknown_name};
use url::Url;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Service {
    Local,
    Memory,
    S3 { bucket: String },
}

/// A parsed URI: which service, and where in it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub service: Service,
    /// Has no slash at either end.
    pub prefix: String,
}

impl Location {
    pub fn parse(uri: &str) -> Result<Self> {
        let Some((scheme, rest)) = uri.split_once("://") else {
            return if uri.starts_with("file:/") { Self::file_uri(uri) } else { Self::local(Path::new(uri)) };
        };
        match scheme.to_ascii_lowercase().as_str() {
            "file" => Self::file_uri(uri),
            "memory" => Self::new(Service::Memory, rest),
            "s3" | "s3a" => match rest.split_once('/').unwrap_or((rest, "")) {
                ("", _) => Err(Error::invalid("the URI names no bucket")),
                (bucket, prefix) => Self::new(Service::S3 { bucket: bucket.to_owned() }, prefix),
            },
            _ => Err(Error::invalid(unknown_name("URI scheme", scheme, ["file", "memory", "s3"]))),
        }
    }

    fn new(service: Service, prefix: &str) -> Result<Self> {
        let prefix = object_store::path::Path::parse(prefix.trim_matches('/')).map_err(Error::invalid)?;
        Ok(Self { service, prefix: prefix.into() })
    }

    fn file_uri(uri: &str) -> Result<Self> {
        let path = Url::parse(uri).ok().and_then(|url| url.to_file_path().ok());
        Self::local(&path.ok_or_else(|| Error::invalid("a file URI needs an absolute path and no host"))?)
    }

    fn local(path: &Path) -> Result<Self> {
        let mut absolute = PathBuf::new();
        for component in std::path::absolute(path).map_err(Error::invalid)?.components() {
            if component == Component::ParentDir {
                // ".." after a link leads to the parent of the link's target.
                absolute = absolute.canonicalize().unwrap_or(absolute);
                absolute.pop();
            } else {
                absolute.push(component);
            }
        }
        Self::new(Service::Local, absolute.to_str().ok_or_else(|| Error::invalid("the path is not UTF-8"))?)
    }
}

impl Service {
    /// What comes before an object's path when other programs name it.
    pub fn root_uri(&self) -> String {
        match self {
            Self::Local => "/".to_owned(),
            Self::Memory => "memory://".to_owned(),
            Self::S3 { bucket } => format!("s3://{bucket}/"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_place_are_equal() {
        let place = Location { service: Service::Local, prefix: "no such/table".to_owned() };
        for uri in
            ["/no such/table/", "file:///no%20such/table", "file:/no such/table", "/no such/./x/../table"]
        {
            assert_eq!(Location::parse(uri).unwrap(), place, "{uri}");
        }
        assert_eq!(Location::parse("s3a://b/t/").unwrap(), Location::parse("S3://b/t").unwrap());
    }

    #[test]
    fn bad_uris_are_refused() {
        for uri in ["", "s3://", "s3://b/a//t", "s3://b/../t", "ftp://host/t", "file://host/t"] {
            assert!(Location::parse(uri).is_err(), "{uri}");
        }
    }
}
