use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};

use tarn_runtime::{Error, Result, unknown_name};
use url::Url;

use super::{ALL, LOCAL, Reach, Service};

/// A parsed URI: which service, and where in it.
pub(crate) struct Location {
    pub service: &'static dyn Service,
    /// The bucket or the host. Empty for a service that has neither.
    pub authority: String,
    /// Has no slash at either end.
    pub prefix: String,
}

/// A URI as an error may show it. No URI that works is changed.
pub fn without_secrets(uri: &str) -> Cow<'_, str> {
    let Some((scheme, rest)) = uri
        .split_once("://")
        .filter(|(scheme, _)| !scheme.eq_ignore_ascii_case("memory"))
    else {
        return uri.into();
    };
    let rest = rest.split_once('?').map_or(rest, |(before, _)| before);
    // A password may hold a slash, so the authority can't be cut off first. A port is followed by one.
    let has_password = |(user, _): &(&str, &str)| {
        user.split_once(':').is_some_and(|(name, after)| {
            !name.contains('/')
                && after
                    .split_once('/')
                    .is_none_or(|(port, _)| port.parse::<u16>().is_err())
        })
    };
    format!(
        "{scheme}://{}",
        rest.rsplit_once('@')
            .filter(has_password)
            .map_or(rest, |(_, host)| host)
    )
    .into()
}

impl Location {
    pub fn parse(uri: &str) -> Result<Self> {
        let Some((scheme, rest)) = uri.split_once("://") else {
            return if uri.starts_with("file:/") {
                Self::file_uri(uri)
            } else {
                Self::local(Path::new(uri))
            };
        };
        let is_named = |service: &&dyn Service| {
            service
                .schemes()
                .iter()
                .any(|known| known.eq_ignore_ascii_case(scheme))
        };
        let known = || ALL.iter().flat_map(|service| service.schemes()).copied();
        let service = ALL.iter().copied().find(is_named);
        let service =
            service.ok_or_else(|| Error::invalid(unknown_name("URI scheme", scheme, known())))?;
        match (service.reach(), rest.split_once('/').unwrap_or((rest, ""))) {
            (Reach::Local, _) => Self::file_uri(uri),
            (Reach::Memory, _) => Self::new(service, "", rest),
            (_, ("", _)) => Err(Error::invalid("the URI names no bucket or host")),
            _ if without_secrets(uri) != uri => Err(Error::invalid(
                "a table's URI is shown and stored, so it takes no password or query; give them as options",
            )),
            (_, (authority, _))
                if !authority
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"-._@:[]".contains(&byte)) =>
            {
                Err(Error::invalid(format_args!(
                    "{authority:?} is not the name of a bucket or host"
                )))
            }
            (_, (authority, prefix)) => Self::new(service, authority, prefix),
        }
    }

    /// What comes before an object's path when other programs name it.
    pub fn root_uri(&self) -> String {
        match self.service.reach() {
            // On Windows a path begins with its drive.
            Reach::Local => if cfg!(windows) { "" } else { "/" }.to_owned(),
            Reach::Memory => "memory://".to_owned(),
            Reach::Remote => format!("{}://{}/", self.service.schemes()[0], self.authority),
        }
    }

    fn new(service: &'static dyn Service, authority: &str, prefix: &str) -> Result<Self> {
        let prefix =
            object_store::path::Path::parse(prefix.trim_matches('/')).map_err(Error::invalid)?;
        Ok(Self {
            service,
            authority: authority.to_owned(),
            prefix: prefix.into(),
        })
    }

    fn file_uri(uri: &str) -> Result<Self> {
        let path = Url::parse(uri).ok().and_then(|url| url.to_file_path().ok());
        Self::local(
            &path.ok_or_else(|| Error::invalid("a file URI needs an absolute path and no host"))?,
        )
    }

    fn local(path: &Path) -> Result<Self> {
        let mut absolute = PathBuf::new();
        for component in std::path::absolute(path)
            .map_err(Error::invalid)?
            .components()
        {
            if component == Component::ParentDir {
                // ".." after a link leads to the parent of the link's target.
                absolute = absolute.canonicalize().unwrap_or(absolute);
                absolute.pop();
            } else {
                absolute.push(component);
            }
        }
        let absolute = absolute
            .to_str()
            .ok_or_else(|| Error::invalid("the path is not UTF-8"))?;
        Self::new(LOCAL, "", &absolute.replace(std::path::MAIN_SEPARATOR, "/"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(uri: &str) -> String {
        Location::parse(uri)
            .map(|location| location.root_uri() + &location.prefix)
            .unwrap()
    }

    #[test]
    fn spellings_of_one_place_are_equal() {
        for uri in [
            "/no such/table/",
            "file:///no%20such/table",
            "file:/no such/table",
            "/no such/./x/../table",
        ] {
            assert_eq!(place(uri), "/no such/table");
        }
        assert_eq!([place("s3a://b/t/"), place("S3://b/t")], ["s3://b/t"; 2]);
        for uri in [
            "az://box@account.dfs.core.windows.net/t",
            "webdav://host:80/me@home/t",
            "s3://b/a:b@c",
        ] {
            assert_eq!(place(uri), uri);
        }
    }

    #[test]
    fn bad_uris_are_refused_and_their_secrets_are_not_shown() {
        for uri in [
            "",
            "s3://",
            "s3://b/a//t",
            "s3://b/../t",
            "s3://a b/t",
            "ftp://host/t",
            "file://host/t",
        ] {
            assert!(Location::parse(uri).is_err(), "{uri}");
        }
        for uri in [
            "s3://key:secret@host/t",
            "s3://key:se/cret@host/t",
            "s3://host/t?sig=secret",
        ] {
            assert!(
                Location::parse(uri).is_err() && without_secrets(uri) == "s3://host/t",
                "{uri}"
            );
        }
    }
}
