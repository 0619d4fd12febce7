mod blocks;
mod columnar;
mod csv;
mod json;
mod json_stream;
mod structs;
mod totals;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use futures::TryStreamExt;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use tarn_runtime::{Compute, ErrorKind, Metrics, Result, io_runtime};
use tarn_store::{Registry, Storage, StoreLimits};

use crate::{FileOptions, Target, find, import};

fn compute() -> Compute {
    Compute::new(2, 0, std::env::temp_dir(), Metrics::untimed().into())
}

fn read(path: &Path, options: FileOptions, target: Target) -> Result<Vec<RecordBatch>> {
    io_runtime()?.block_on(async {
        let metrics = Arc::new(Metrics::untimed());
        let limits = StoreLimits {
            cache_bytes: 0,
            second_cache: None,
            second_cache_bytes: 0,
            max_requests: 1,
            stand_in: None,
        };
        let stores = Registry::new(&limits, &metrics)?;
        let sources = find(
            path.to_str().unwrap(),
            &stores,
            &Storage::default(),
            &std::env::temp_dir(),
        )
        .await?;
        import(sources, options, target, metrics, compute())
            .await?
            .into_stream()
            .try_collect()
            .await
    })
}

/// The columns and then the rows, each on a line, or else the error without its file's folder.
fn show(files: &[(&str, &[u8])], options: FileOptions, target: Target) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let path = if let [(name, _)] = files {
        folder.path().join(name)
    } else {
        folder.path().to_owned()
    };
    let batches = match read(&path, options, target) {
        Ok(batches) => batches,
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}");
            return error
                .to_string()
                .replace(&format!("{}/", folder.path().display()), "");
        }
    };
    let (mut lines, mut last_header) = (Vec::new(), String::new());
    for batch in batches {
        let names: Vec<_> = batch
            .schema()
            .fields()
            .iter()
            .map(|field| format!("{} {}", field.name(), field.data_type()))
            .collect();
        if last_header != names.join("|") {
            last_header = names.join("|");
            lines.push(last_header.clone());
        }
        lines.extend(shown_rows(&batch));
    }
    lines.join("\n")
}

fn shown_rows(batch: &RecordBatch) -> Vec<String> {
    let style = FormatOptions::new().with_null("~");
    let columns: Vec<_> = batch
        .columns()
        .iter()
        .map(|array| ArrayFormatter::try_new(array, &style).unwrap())
        .collect();
    let line = |row| {
        columns
            .iter()
            .map(|column| column.value(row).to_string())
            .collect::<Vec<_>>()
            .join("|")
    };
    (0..batch.num_rows()).map(line).collect()
}

fn plain(name: &str, bytes: impl AsRef<[u8]>) -> String {
    show(
        &[(name, bytes.as_ref())],
        FileOptions::default(),
        Target::default(),
    )
}

fn table(key: &str, columns: &[(&str, DataType)]) -> Target {
    let columns = columns
        .iter()
        .map(|(name, data_type)| Field::new(*name, data_type.clone(), true))
        .collect();
    Target {
        columns,
        key: Some(key.to_owned()),
        keeps_omissions: false,
    }
}

/// `show` holds that an error blames the input, and this that no panic of Tarn's own is behind it.
fn survives_damage(name: &str, bytes: &[u8], may_panic: bool) {
    for seed in 0..400 {
        let (mut random, mut damaged) = (SmallRng::seed_from_u64(seed), bytes.to_vec());
        for _ in 0..random.random_range(1..4) {
            let (at, other) = (
                random.random_range(0..damaged.len()),
                bytes[random.random_range(0..bytes.len())],
            );
            match random.random_range(0..8) {
                0 => damaged.truncate(at + 1),
                1..=3 => damaged.insert(at, other),
                4 => damaged[at] = random.random(),
                _ => damaged[at] = other,
            }
        }
        let shown = plain(name, &damaged);
        assert!(
            may_panic || !shown.contains("may be damaged"),
            "seed {seed}: {shown}"
        );
    }
}
