//! Undo and redo over the whole draft.

use serde::{Deserialize, Serialize};

const MOST_STEPS: usize = 100;

/// The states before and after the present one. Each is a draft, with the revision that it began from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct History<T> {
    past: Vec<T>,
    future: Vec<T>,
}

impl<T> Default for History<T> {
    fn default() -> Self {
        Self { past: Vec::new(), future: Vec::new() }
    }
}

impl<T> History<T> {
    /// Keeps the state that an edit is about to replace.
    pub(super) fn record(&mut self, before: T) {
        self.past.drain(..self.past.len().saturating_sub(MOST_STEPS));
        self.past.push(before);
        self.future.clear();
    }

    /// Returns the state before `present` or, with `forward`, the one after. If there is none, it returns `present`.
    pub(super) fn step(&mut self, present: T, forward: bool) -> T {
        let (from, to) = if forward { (&mut self.future, &mut self.past) } else { (&mut self.past, &mut self.future) };
        let Some(next) = from.pop() else { return present };
        to.push(present);
        next
    }

    pub(super) fn can_step(&self, forward: bool) -> bool {
        !if forward { &self.future } else { &self.past }.is_empty()
    }
}
