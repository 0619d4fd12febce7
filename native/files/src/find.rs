//! The files that a path or URI stands for.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use tarn_runtime::{Error, Result, blocking};
use tarn_store::{Registry, Storage, without_secrets};

use crate::source::Place;
use crate::{Format, Source, Spool};

const MAX_FILES: usize = 1_000_000;
/// A link that leads in a circle must not be followed for ever.
const MAX_DEPTH: usize = 16;
const HIVE_NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// One file, or those of a folder at any depth, in name order.
pub async fn find(
    uri: &str,
    stores: &Registry,
    storage: &Storage,
    spill_dir: &Path,
) -> Result<Vec<Source>> {
    let found = match local_path(uri) {
        Some(path) => {
            let spill_dir = spill_dir.to_owned();
            blocking(move || find_local(&path, &spill_dir)).await
        }
        None => find_remote(uri, stores, storage).await,
    };
    found.map_err(|error| error.context(without_secrets(uri)))
}

fn local_path(uri: &str) -> Option<PathBuf> {
    if uri.starts_with("file:/") {
        return url::Url::parse(uri).ok()?.to_file_path().ok();
    }
    (!uri.contains("://")).then(|| uri.into())
}

fn find_local(path: &Path, spill_dir: &Path) -> Result<Vec<Source>> {
    let (name, metadata) = (
        path.display().to_string(),
        fs::metadata(path).map_err(unreadable)?,
    );
    if metadata.is_dir() {
        let mut files = Vec::new();
        walk(path, "", &mut files).map_err(unreadable)?;
        return choose(files);
    }
    let file = File::open(path).map_err(unreadable)?;
    if metadata.is_file() {
        return Ok(vec![Source::new(
            name,
            Place::Local(path.to_owned()),
            metadata.len(),
        )]);
    }
    let spool = Spool::new(spill_dir)?;
    spool.copy(file)?;
    Ok(vec![spool.source(&name)?])
}

fn unreadable(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => missing(),
        _ => Error::invalid(error),
    }
}

fn missing() -> Error {
    Error::invalid("there is no such file or folder")
}

/// Gives each file with its path from the outermost folder.
fn walk(folder: &Path, prefix: &str, files: &mut Vec<(String, Source)>) -> io::Result<()> {
    if prefix.matches('/').count() > MAX_DEPTH {
        return Err(io::Error::other(format!(
            "its folders nest over {MAX_DEPTH} deep"
        )));
    }
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, name) = (
            entry.path(),
            format!("{prefix}{}", entry.file_name().display()),
        );
        if files.len() > MAX_FILES
            || entry.file_name().as_encoded_bytes().starts_with(b".") && name != ".hoodie"
        {
            continue;
        }
        let metadata =
            fs::metadata(&path).map_err(|error| io::Error::other(format!("{name}: {error}")))?;
        if metadata.is_dir() {
            walk(&path, &format!("{name}/"), files)?;
        } else if metadata.is_file() {
            files.push((
                name,
                Source::new(
                    path.display().to_string(),
                    Place::Local(path),
                    metadata.len(),
                ),
            ));
        }
    }
    Ok(())
}

async fn find_remote(uri: &str, stores: &Registry, storage: &Storage) -> Result<Vec<Source>> {
    let folder = stores.folder(uri, storage).await?;
    if let Some(object) = folder.as_object().filter(|_| !uri.ends_with('/'))
        && let Some(size) = object.size().await?
    {
        return Ok(vec![Source::new(
            uri.to_owned(),
            Place::Remote(object),
            size,
        )]);
    }
    let mut files = Vec::new();
    for listed in folder.list("", MAX_FILES + 1).await? {
        let object = folder.object(&listed.name);
        // A web server's index page gives no sizes.
        let size = if listed.size > 0 {
            Some(listed.size)
        } else {
            object.size().await?
        };
        files.extend(size.map(|size| {
            (
                listed.name,
                Source::new(object.uri(), Place::Remote(object), size),
            )
        }));
    }
    if files.is_empty() {
        Err(missing())
    } else {
        choose(files)
    }
}

/// Leaves out what is not data, such as `_SUCCESS` and `README.md`.
fn choose(mut files: Vec<(String, Source)>) -> Result<Vec<Source>> {
    if files.len() > MAX_FILES {
        return Err(Error::invalid(format_args!(
            "a folder may have {MAX_FILES} files; import its parts in turn"
        )));
    }
    if let Some(kind) = files.iter().find_map(|(path, _)| table_kind(path)) {
        return Err(Error::invalid(format_args!(
            "this holds a {kind} table, whose files have old and deleted rows too; export it first"
        )));
    }
    let is_hidden = |part: &str| part.starts_with(['.', '_']) && !part.contains('=');
    let is_data = |part: &str| part.starts_with('_') && Format::of_name(part).is_some();
    files.retain(|(path, source)| {
        source.size > 0
            && path
                .split('/')
                .all(|part| !is_hidden(part) || is_data(part))
    });
    files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    // Hive and Trino write files without an extension.
    let has_known = files
        .iter()
        .any(|(path, _)| Format::of_name(path).is_some());
    let (data, others): (Vec<_>, Vec<_>) = files
        .into_iter()
        .partition(|(path, _)| !has_known || Format::of_name(path).is_some());
    if let Some((_, first)) = others.first() {
        tracing::warn!(
            "{}: left out, as no data file has such a name ({} in all)",
            first.name,
            others.len()
        );
    }
    if data.is_empty() {
        return Err(Error::invalid("the folder has no data files"));
    }
    Ok(data
        .into_iter()
        .map(|(path, source)| Source {
            partition: partition(&path),
            ..source
        })
        .collect())
}

fn table_kind(path: &str) -> Option<&'static str> {
    let is_in = |folder| path.split('/').rev().skip(1).any(|part| part == folder);
    [
        (is_in("versions") && path.ends_with(".manifest"), "Tarn"),
        (is_in("_versions") && path.ends_with(".manifest"), "Lance"),
        (is_in("_delta_log"), "Delta"),
        (
            is_in("metadata") && path.ends_with(".metadata.json"),
            "Iceberg",
        ),
        (is_in(".hoodie"), "Hudi"),
    ]
    .into_iter()
    .find_map(|(is_it, kind)| is_it.then_some(kind))
}

fn partition(path: &str) -> Vec<(String, Option<String>)> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let pairs = path
        .rsplit_once('/')
        .into_iter()
        .flat_map(|(folders, _)| folders.split('/'));
    let pairs = pairs.filter_map(|folder| folder.split_once('='));
    pairs
        .map(|(name, value)| (decode(name), (value != HIVE_NULL).then(|| decode(value))))
        .collect()
}
