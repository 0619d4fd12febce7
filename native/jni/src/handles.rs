//! Java holds ids, never pointers. A call clones the `Arc`, so `close()` can't free what it uses, and
//! an id is never used again, so a stale one can't reach another object.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::RwLock;
use tarn_table::{ErrorKind, Result};

static HANDLES: RwLock<BTreeMap<u64, Arc<dyn Any + Send + Sync>>> = RwLock::new(BTreeMap::new());
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

/// Something that Java can hold.
pub trait Held: Send + Sync + 'static {
    const NAME: &str;
}

pub fn insert(object: Arc<impl Held>) -> u64 {
    let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    HANDLES.write().insert(id, object);
    id
}

pub fn get<T: Held>(id: u64) -> Result<Arc<T>> {
    let object = HANDLES
        .read()
        .get(&id)
        .cloned()
        .and_then(|object| object.downcast().ok());
    object.ok_or_else(|| ErrorKind::Closed.error(format_args!("the {} is closed", T::NAME)))
}

pub fn remove(id: u64) {
    // Dropped after the lock is let go: freeing a session takes a while.
    let object = HANDLES.write().remove(&id);
    drop(object);
}

/// Of all sessions.
pub fn count() -> u64 {
    HANDLES.read().len() as u64
}
