//! Gathers the edits that wait in one process into groups, so that they share their commits.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tarn_runtime::{Error, ErrorKind, Result, Rounds, sleep, spawn};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::round::Round;
use super::{Edit, Edited};
use crate::format::Id;
use crate::log::{Ticket, Version};
use crate::schema::{ensure_call_holds, fixed_row_bytes};
use crate::write::WalMerger;

/// Callers wait while this much is queued or in flight. A larger edit goes alone.
const MAX_QUEUED_BYTES: usize = 64 << 20;
/// A caller whose condition has failed tends to read the row and try again. If it had to queue anew each time, the row
/// would always have changed again. So the process keeps its place for this long, a few times in a row.
const KEEPS_PLACE_FOR: Duration = Duration::from_millis(100);
const MAX_TIMES_KEPT: u32 = 4;

pub struct Editor {
    merger: Arc<WalMerger>,
    rounds: Rounds<Submission, ()>,
    room: Arc<Semaphore>,
    place: Mutex<KeptPlace>,
}

struct Submission {
    table_id: Id,
    edit: Edit,
    caller: Caller,
}

struct Caller {
    outcome: oneshot::Sender<Result<Edited>>,
    _room: OwnedSemaphorePermit,
}

#[derive(Default)]
struct KeptPlace {
    ticket: Option<Ticket>,
    times_in_a_row: u32,
    /// Tells a timer whether the place is still the one that it was set for.
    times_in_all: u64,
}

impl Editor {
    pub fn new(merger: Arc<WalMerger>) -> Arc<Self> {
        let room = Arc::new(Semaphore::new(MAX_QUEUED_BYTES));
        Arc::new(Self {
            merger,
            rounds: Rounds::default(),
            room,
            place: Mutex::default(),
        })
    }

    /// Returns once the edit is durable and visible to every process. It may still land if its caller gives up.
    pub async fn commit(self: &Arc<Self>, known: &Version, edit: Edit) -> Result<Edited> {
        let bytes = edit.bytes(fixed_row_bytes(known.schema.all.arrow.fields()));
        ensure_call_holds(1, bytes)?;
        let bytes = bytes.min(MAX_QUEUED_BYTES) as u32;
        let room = self
            .room
            .clone()
            .acquire_many_owned(bytes)
            .await
            .map_err(Error::internal)?;
        let (outcome, answer) = oneshot::channel();
        let submission = Submission {
            table_id: known.table_id(),
            edit,
            caller: Caller {
                outcome,
                _room: room,
            },
        };
        let editor = self.clone();
        self.rounds
            .join(submission, move |group| editor.clone().commit_all(group))
            .await?;
        answer.await.map_err(Error::internal)?
    }

    async fn commit_all(self: Arc<Self>, mut waiting: Vec<Submission>) -> Result<()> {
        // An edit whose caller has left while it waited need not land.
        waiting.retain(|submission| !submission.caller.outcome.is_closed());
        let mut ticket = self.place.lock().ticket.take();
        // A table may have been dropped and made again between two calls.
        while let Some(table_id) = waiting.first().map(|first| first.table_id) {
            let group = waiting.extract_if(.., |submission| submission.table_id == table_id);
            let (edits, callers): (Vec<_>, Vec<_>) = group
                .map(|Submission { edit, caller, .. }| (edit, caller))
                .unzip();
            let outcomes = self.commit_group(table_id, &edits, &mut ticket).await;
            for (caller, outcome) in callers.into_iter().zip(outcomes) {
                let _ = caller.outcome.send(outcome);
            }
        }
        self.keep_place(ticket);
        Ok(())
    }

    /// A group can be refused for one edit, such as a row that is too large. It is then halved until that stands alone.
    async fn commit_group(
        &self,
        table_id: Id,
        edits: &[Edit],
        ticket: &mut Option<Ticket>,
    ) -> Vec<Result<Edited>> {
        let (mut outcomes, mut parts) = (Vec::new(), vec![edits]);
        while let Some(part) = parts.pop() {
            match Round::new(&self.merger, table_id, part, ticket).run().await {
                Ok(of_part) => outcomes.extend(of_part),
                Err(error) if error.kind() == ErrorKind::InvalidInput && part.len() > 1 => {
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first]);
                }
                Err(error) => outcomes.extend(vec![Err(error); part.len()]),
            }
        }
        outcomes
    }

    /// There is a ticket if the round has queued, and then committed nothing.
    fn keep_place(self: Arc<Self>, ticket: Option<Ticket>) {
        let mut place = self.place.lock();
        place.ticket = ticket.filter(|_| place.times_in_a_row < MAX_TIMES_KEPT);
        if place.ticket.is_none() {
            place.times_in_a_row = 0;
            return;
        }
        place.times_in_a_row += 1;
        place.times_in_all += 1;
        let (editor, kept) = (self.clone(), place.times_in_all);
        let _ = spawn(async move {
            sleep(KEEPS_PLACE_FOR).await;
            let mut place = editor.place.lock();
            if place.times_in_all == kept {
                place.ticket = None;
            }
        });
    }
}
