//! Checks that edits are linearizable: that each took effect at one moment during its call, on the rows of that moment.
//!
//! The versions give the order of all commits. What is left to find is the order of the edits that share a version, so
//! every order is tried on a model of the rows.

use std::collections::{BTreeMap, BTreeSet};

use super::calls::{Action, Call, Reply, Step};
use super::checker::{Check, ensure};
use super::history::{Cells, Committed, History};
use super::rows::cell;
use crate::{Changes, ErrorKind};

/// Each key's value and cells.
type State = BTreeMap<i64, (i64, Cells)>;

/// Looks for the orders of edits that make one version.
struct Orders<'a> {
    before: &'a Committed,
    target: State,
    /// The states that those orders pass through.
    states: BTreeSet<State>,
}

impl History {
    pub fn check_edits(&self, calls: &[Call]) -> Check {
        let edits: Vec<&Call> = calls
            .iter()
            .filter(|call| matches!(call.action, Action::Edit(_)))
            .collect();
        let mut states: Vec<BTreeSet<State>> =
            self.0.iter().map(|at| [state_of(at)].into()).collect();
        let mut landed = BTreeSet::new();
        for (before, after) in self
            .0
            .iter()
            .zip(&self.0[1..])
            .filter(|(_, after)| after.operation() == "edit")
        {
            let may_be_in_it = |call: &&Call| {
                call.table == Some(after.table())
                    && call.start < after.time
                    && match told(call) {
                        Some(changes) => changes.version == after.number() && changes_rows(changes),
                        None => !call.has_surely_failed(),
                    }
            };
            let mut orders = Orders {
                before,
                target: state_of(after),
                states: BTreeSet::new(),
            };
            let candidates: Vec<&Call> = edits.iter().copied().filter(may_be_in_it).collect();
            let is_explained = orders.explain(state_of(before), &candidates);
            ensure!(
                is_explained,
                "edits have one order",
                "no order of {candidates:?} makes version {}",
                after.number()
            );
            states[after.number() as usize - 1].extend(orders.states);
            let new_values = after
                .rows
                .iter()
                .filter(|(key, value)| before.rows.get(key) != Some(value));
            for value in BTreeSet::from_iter(new_values.map(|(_, value)| *value)) {
                ensure!(
                    landed.insert(value),
                    "a write lands once",
                    "call {value}, in version {}",
                    after.number()
                );
            }
        }
        for call in edits.into_iter().filter(|call| has_met_the_rows(call)) {
            let during = self.during(call.start, call.end.as_ref().unwrap().0);
            let fits = |at: &Committed| {
                // Only a call that was in the group can have seen a state on the way to its version.
                let (in_group, last) = (call.start < at.time, state_of(at));
                let mut outcomes = states[at.number() as usize - 1]
                    .iter()
                    .filter(|state| in_group || **state == last)
                    .map(|state| play(call, state, at));
                call.table == Some(at.table())
                    && match told(call) {
                        Some(changes) if changes.version != at.number() => false,
                        Some(changes) if changes_rows(changes) => {
                            at.operation() == "edit" && call.start < at.time
                        }
                        Some(_) => outcomes.any(|outcome| {
                            outcome.is_some_and(|(_, changes)| !changes_rows(changes))
                        }),
                        None => outcomes.any(|outcome| outcome.is_none()),
                    }
            };
            ensure!(
                during.iter().any(fits),
                "edits have one order",
                "no moment fits {call:?}"
            );
        }
        Ok(())
    }
}

impl Orders<'_> {
    /// Whether some order of the calls leads from `state` to the target. It must have all that were acknowledged.
    fn explain(&mut self, state: State, calls: &[&Call]) -> bool {
        let mut is_explained =
            state == self.target && calls.iter().all(|call| told(call).is_none());
        for (at, call) in calls.iter().enumerate() {
            let is_as_told = |changes: Changes| {
                told(call).is_none_or(|told| {
                    told == Changes {
                        version: told.version,
                        ..changes
                    }
                })
            };
            if let Some((next, changes)) = play(call, &state, self.before)
                && changes_rows(changes)
                && is_as_told(changes)
            {
                is_explained |= self.explain(next, &[&calls[..at], &calls[at + 1..]].concat());
            }
        }
        if is_explained {
            self.states.insert(state);
        }
        is_explained
    }
}

/// Whether the edit was told that it succeeded, or that its condition failed.
pub fn has_met_the_rows(call: &Call) -> bool {
    let outcome = call
        .end
        .as_ref()
        .map(|(_, outcome)| outcome.as_ref().map_err(|error| error.kind()));
    matches!(outcome, Some(Ok(_) | Err(ErrorKind::ConditionFailed)))
}

fn told(call: &Call) -> Option<Changes> {
    match call.acknowledged()? {
        (_, Reply::Edited(changes)) => Some(*changes),
        _ => None,
    }
}

fn changes_rows(changes: Changes) -> bool {
    changes.inserted + changes.updated + changes.deleted > 0
}

fn state_of(at: &Committed) -> State {
    at.rows
        .iter()
        .map(|(key, value)| (*key, (*value, at.cells_of(*key))))
        .collect()
}

/// What the edit makes of the state, by the names that columns have in that version. `None` if a condition fails.
fn play(call: &Call, before: &State, names: &Committed) -> Option<(State, Changes)> {
    let Action::Edit(steps) = &call.action else {
        panic!("{call:?} is no edit")
    };
    let (mut after, mut written) = (before.clone(), BTreeSet::new());
    for step in steps {
        match *step {
            Step::ExpectAtMost(key, most) if before.get(&key)?.0 > most => return None,
            Step::ExpectAbsent(key) if before.contains_key(&key) => return None,
            Step::ExpectAtMost(..) | Step::ExpectAbsent(_) => continue,
            Step::Remove(key) => _ = after.remove(&key),
            Step::Set(key) => after.get_mut(&key)?.0 = call.value,
            Step::Put(key) => {
                let (value, cells) = after.entry(key).or_default();
                *value = call.value;
                let given = call
                    .names
                    .iter()
                    .filter_map(|name| Some((names.column(name)?, cell(call.value, name))));
                cells.extend(given);
            }
        }
        written.insert(step.key());
    }
    let count = |was, is| {
        written
            .iter()
            .filter(|key| (before.contains_key(key), after.contains_key(key)) == (was, is))
            .count() as u64
    };
    let changes = Changes {
        version: 0,
        inserted: count(false, true),
        updated: count(true, true),
        deleted: count(true, false),
    };
    Some((after, changes))
}
