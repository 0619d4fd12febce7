//! Tasks that tidy up after an interrupted call, such as by deleting its files.
//!
//! A call is interrupted by dropping its future, which can start a task but can't wait for one. So whoever
//! interrupted it waits instead, for a short time, and so does a session that closes.

use std::cell::Cell;
use std::time::Duration;

use tokio::sync::watch;

use crate::{spawn, within};

/// The tasks of one session. Each holds a receiver of the channel until it ends.
#[derive(Clone, Default)]
pub struct Tidying(watch::Sender<()>);

thread_local!(static STARTED_HERE: Cell<Option<Tidying>> = const { Cell::new(None) });

impl Tidying {
    /// Long enough for a healthy store, and short enough for an interrupt to be prompt on one that has stalled.
    pub const ON_INTERRUPT: Duration = Duration::from_millis(500);
    /// The process may end after a close, and the tasks with it.
    pub const ON_CLOSE: Duration = Duration::from_secs(10);

    pub fn start(&self, task: impl Future<Output = ()> + Send + 'static) {
        let running = self.0.subscribe();
        // Without a runtime no call could have run, so there is nothing to tidy.
        let _ = spawn(async move {
            task.await;
            drop(running);
        });
        let _ = STARTED_HERE.try_with(|started| started.set(Some(self.clone())));
    }

    /// The tasks that this thread has added to since it last asked.
    pub fn started_on_this_thread() -> Option<Self> {
        STARTED_HERE.take()
    }

    /// Waits until no task runs, or the time is up. The tasks go on either way.
    pub async fn wait(&self, limit: Duration) {
        within(limit, self.0.closed()).await;
    }
}
