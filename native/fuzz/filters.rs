//! Scans with any text as the filter.
#![no_main]

use std::sync::LazyLock;

use tarn_fuzz::{FOLDER, assert_no_bug, open, scan};
use tarn_table::{Table, io_runtime};

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    LazyLock::force(&FOLDER);
    io_runtime().unwrap().block_on(open()).unwrap()
});

libfuzzer_sys::fuzz_target!(|filter: &str| assert_no_bug(scan(&TABLE, Some(filter))));
