//! Keeps a busy writer from starving the others.
//!
//! A writer that commits in a loop always knows the newest version first, so it wins every race and never learns that
//! it has rivals. A writer that loses therefore leaves a ticket: a small object in `turns/`. Busy writers list that
//! folder now and then, beside a commit, and wait until the tickets before their own are gone.
//!
//! This is only courtesy, and no promise depends on it. So errors are ignored, every wait has a bound, and anyone may
//! delete a ticket whose writer seems to have died.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use tarn_runtime::{ErrorKind, Instant, now_micros, sleep};
use tarn_store::Object;

use crate::data::TableStore;
use crate::format::{FileKind, Id};

/// How long a ticket may be the first before others delete it. It says that by its size, a byte for each second.
const PATIENCE_SECONDS: RangeInclusive<u64> = 2..=30;
const MAX_WAIT: Duration = Duration::from_secs(60);
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
const MAX_LISTED: usize = 1000;

pub struct Turns {
    store: Arc<TableStore>,
    /// Whether someone was waiting at the last look.
    is_crowded: AtomicBool,
    /// Set if the store refuses to delete tickets, which would then hold up every commit.
    is_off: AtomicBool,
    /// The time of the latest ticket that was seen. A new one comes after it, even if this clock is behind.
    latest_micros: AtomicU64,
}

/// A place in the queue, which is given up when this is dropped.
pub struct Ticket {
    store: Arc<TableStore>,
    id: Id,
    patience_seconds: u64,
}

#[derive(Clone, Copy)]
struct Waiter {
    id: Id,
    patience: Duration,
}

impl Turns {
    pub fn new(store: Arc<TableStore>) -> Self {
        Self {
            store,
            is_crowded: false.into(),
            is_off: false.into(),
            latest_micros: 0.into(),
        }
    }

    pub fn is_crowded(&self) -> bool {
        self.is_crowded.load(Relaxed) && !self.is_off.load(Relaxed)
    }

    /// Finds out whether anyone waits, apart from the caller.
    pub async fn look(&self, own: Option<&Ticket>) {
        let is_anothers = |waiter: &Waiter| own.is_none_or(|own| own.id != waiter.id);
        self.is_crowded
            .store(self.list().await.iter().any(is_anothers), Relaxed);
    }

    /// For a writer whose attempts each take that long.
    pub async fn take_ticket(&self, attempt: Duration) -> Option<Ticket> {
        if self.is_off.load(Relaxed) {
            return None;
        }
        let micros = now_micros().max(self.latest_micros.load(Relaxed).saturating_add(1));
        let ticket = Ticket {
            store: self.store.clone(),
            id: Id::begun_at(micros),
            patience_seconds: patience_seconds(attempt),
        };
        let content = vec![b'.'; ticket.patience_seconds as usize];
        self.object(ticket.id).put(content.into()).await.ok()?;
        self.is_crowded.store(true, Relaxed);
        Some(ticket)
    }

    /// Takes a ticket if the caller has none that lasts long enough, and waits until it is the first. One that others
    /// have deleted is dropped.
    pub async fn queue(&self, ticket: &mut Option<Ticket>, attempt: Duration) {
        if ticket
            .as_ref()
            .is_none_or(|own| own.patience_seconds < patience_seconds(attempt))
        {
            *ticket = self.take_ticket(attempt).await;
        }
        if let Some(own) = ticket.as_ref().map(|ticket| ticket.id) {
            let waiters = self
                .wait_for(self.list().await, |id| place(id) < place(own))
                .await;
            ticket.take_if(|_| waiters.iter().all(|waiter| waiter.id != own));
        }
    }

    /// Lets those go first who are waiting now. It sends no request unless someone was at the last look.
    pub async fn give_way(&self) {
        if self.is_crowded() {
            let waiters = self.list().await;
            let last = waiters.last().map(|last| place(last.id));
            let left = self.wait_for(waiters, |id| Some(place(id)) <= last).await;
            self.is_crowded.store(!left.is_empty(), Relaxed);
        }
    }

    /// Gives the waiters that are left once none is ahead.
    async fn wait_for(
        &self,
        mut waiters: Vec<Waiter>,
        is_ahead: impl Fn(Id) -> bool,
    ) -> Vec<Waiter> {
        let began = Instant::now();
        let mut first_since = None::<(Id, Instant)>;
        while let Some(&Waiter { id, patience }) = waiters.first()
            && is_ahead(id)
            && began.elapsed() < MAX_WAIT
            && self.store.resources.ensure_open().is_ok()
        {
            first_since.take_if(|(first, _)| *first != id);
            let (_, since) = *first_since.get_or_insert_with(|| (id, Instant::now()));
            if since.elapsed() < patience {
                sleep((since.elapsed() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
            } else if let Err(error) = self.object(id).delete().await {
                self.is_off
                    .fetch_or(error.kind() == ErrorKind::AccessDenied, Relaxed);
                break;
            }
            waiters = self.list().await;
        }
        waiters
    }

    /// In the order of the queue.
    async fn list(&self) -> Vec<Waiter> {
        let folder = FileKind::Ticket.folder();
        let listing = self.store.folder.child(folder).list("", MAX_LISTED).await;
        let mut waiters = Vec::new();
        for listed in listing.unwrap_or_default() {
            if let Some((_, id)) = FileKind::parse(&format!("{folder}/{}", listed.name)) {
                self.latest_micros.fetch_max(id.begun_micros(), Relaxed);
                let patience = Duration::from_secs(listed.size.min(*PATIENCE_SECONDS.end()));
                waiters.push(Waiter { id, patience });
            }
        }
        waiters.sort_by_key(|waiter| place(waiter.id));
        waiters
    }

    fn object(&self, id: Id) -> Object {
        FileKind::Ticket.object(&self.store.folder, id)
    }
}

/// One attempt may fail before the others have noticed the ticket, so this lasts for a few.
fn patience_seconds(attempt: Duration) -> u64 {
    ((3 * attempt).as_secs() + PATIENCE_SECONDS.start()).min(*PATIENCE_SECONDS.end())
}

fn place(id: Id) -> (u64, Id) {
    (id.begun_micros(), id)
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let object = FileKind::Ticket.object(&self.store.folder, self.id);
        self.store
            .resources
            .tidying
            .start(async move { _ = object.delete().await });
    }
}
