//! One function for each method of `dev.tarn.internal.Native`. Each reads its request in the order
//! that the Java caller wrote it.

mod arguments;
mod files;
mod history;
mod index;
mod json;
mod maintenance;
mod read;
mod scan;
mod session;
mod staged;
mod table;
mod write;

use tarn_table::Result;

use crate::wire::{Reader, Reply};

crate::entry::export! {
    "release" => release,
    "panic" => panic,
    "collectCompletions" => crate::completions::collect,
    "collectEvents" => crate::events::collect,
    "supplyCredentials" => crate::credentials::supply,

    "newSession" => session::new,
    "closeSession" => session::close,
    "sessionStats" => session::stats,
    "setAutoMerge" => session::set_auto_merge,
    "open" => session::open,
    "create" => session::create,
    "drop" => session::drop_table,
    "listTables" => session::list_tables,

    "version" => table::version,
    "schema" => table::schema,
    "keyColumn" => table::key_column,
    "info" => table::info,
    "files" => table::files,
    "snapshot" => table::snapshot,
    "prewarm" => table::prewarm,

    "get" => read::get,
    "take" => read::take,

    "search" => read::search,
    "openBlob" => read::open_blob,
    "readBlob" => read::read_blob,

    "scan" => scan::start,
    "nextRows" => scan::next_rows,
    "nextBatch" => scan::next_batch,
    "exportScan" => scan::export,
    "lendBatch" => scan::lend_batch,
    "count" => scan::count,
    "splitScan" => scan::split,

    "newSpool" => files::new_spool,
    "writeSpool" => files::write_spool,
    "newEncoder" => files::new_encoder,
    "encode" => files::encode,
    "newJsonReader" => json::new_reader,
    "pushJson" => json::push,
    "nextJsonRows" => json::next_rows,

    "newWriter" => staged::new_writer,
    "write" => staged::write,
    "deleteRows" => staged::delete_rows,
    "finishWriter" => staged::finish,
    "giveUpWriter" => staged::give_up,
    "commitStaged" => staged::commit,

    "append" => write::append,
    "overwrite" => write::overwrite,
    "mergeInsert" => write::merge_insert,
    "update" => write::update,
    "delete" => write::delete,
    "deleteKeys" => write::delete_keys,
    "ingest" => write::ingest,
    "mergeWal" => write::merge_wal,
    "addColumns" => write::add_columns,
    "renameColumn" => write::rename_column,
    "dropColumns" => write::drop_columns,
    "copyTo" => write::copy_to,

    "versions" => history::versions,
    "tags" => history::tags,
    "createTag" => history::create_tag,
    "moveTag" => history::move_tag,
    "deleteTag" => history::delete_tag,
    "restoreTag" => history::restore_tag,
    "restoreVersion" => history::restore_version,

    "compact" => maintenance::compact,
    "planCleanup" => maintenance::plan_cleanup,
    "cleanup" => maintenance::clean_up,
    "maintain" => maintenance::maintain,
    "verify" => maintenance::verify,
    "setAside" => maintenance::set_aside,

    "setMetric" => index::set_metric,
    "startIndexJob" => index::start_job,
    "awaitIndexJob" => index::await_job,
    "indexJobProgress" => index::job_progress,
    "trainIndex" => index::train,
    "buildIndexSegment" => index::build_segment,
    "commitIndex" => index::commit,
}

async fn release(handle: u64, _: &mut Reader<'_>) -> Result<Reply> {
    crate::handles::remove(handle);
    Ok(Reply::new())
}

/// Lets Java's tests see what becomes of a bug.
#[expect(clippy::panic)]
async fn panic(_: u64, request: &mut Reader<'_>) -> Result<Reply> {
    panic!("{}", request.text()?)
}
