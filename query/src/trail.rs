//! Gives each of several verdicts its own footprint, though they share what one of them has worked out.
//!
//! A thread that is being followed notes each lookup, and each use of a remembered value as the stretch of the
//! trail in which that was made.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use ahash::HashSet;
use kinquest_model::{Footprint, Found, History, HistoryError, Lookup, Relay};

thread_local! {
    static MARKS: RefCell<Option<Vec<Mark>>> = const { RefCell::new(None) };
}

enum Mark {
    Made(Box<Lookup>),
    Repeated(Range<usize>),
}

fn note(mark: impl FnOnce() -> Mark) {
    MARKS.with_borrow_mut(|marks| marks.iter_mut().next().map(|marks| marks.push(mark())));
}

fn length() -> usize {
    MARKS.with_borrow(|marks| marks.as_ref().map_or(0, Vec::len))
}

/// The part of the trail that some work left. Empty on a thread that is not being followed.
pub struct Stretch(Range<usize>);

impl Stretch {
    pub fn of<T>(work: impl FnOnce() -> T) -> (T, Stretch) {
        let start = length();
        (work(), Stretch(start..length()))
    }

    /// Counts the work as done again.
    pub fn repeat(&self) {
        if !self.0.is_empty() {
            note(|| Mark::Repeated(self.0.clone()));
        }
    }

    /// Its lookups, each once, up to a bound.
    pub fn footprint(&self, most: usize) -> Footprint {
        MARKS.with_borrow(|marks| {
            let marks = marks.as_deref().unwrap_or_default();
            let (mut walked, mut seen, mut lookups) = (HashSet::default(), HashSet::default(), Vec::new());
            let mut pending = Vec::from([self.0.clone()]);
            while let Some(stretch) = pending.last_mut().filter(|_| lookups.len() <= most) {
                match stretch.next().map(|place| &marks[place]) {
                    Some(Mark::Made(lookup)) => {
                        lookups.extend(seen.insert(lookup).then(|| Lookup::clone(lookup)))
                    }
                    Some(Mark::Repeated(earlier)) => {
                        pending.extend(walked.insert(earlier).then(|| earlier.clone()))
                    }
                    None => drop(pending.pop()),
                }
            }
            let is_cut = lookups.len() > most;
            lookups.truncate(most);
            Footprint { lookups, is_cut, expires: None }
        })
    }
}

/// This thread is followed while it lasts. What was remembered meanwhile must not outlive it.
pub struct Trail(PhantomData<*const ()>);

impl Trail {
    pub fn begin() -> Trail {
        MARKS.set(Some(Vec::new()));
        Trail(PhantomData)
    }

    /// The same history, whose lookups are noted.
    pub fn through(&self, history: Arc<dyn History>) -> Arc<dyn History> {
        Arc::new(Followed(history))
    }

    pub fn length(&self) -> usize {
        length()
    }
}

impl Drop for Trail {
    fn drop(&mut self) {
        MARKS.set(None);
    }
}

struct Followed(Arc<dyn History>);

impl Relay for Followed {
    fn source(&self) -> &dyn History {
        &*self.0
    }

    fn find(&self, lookup: Lookup) -> Result<Found, HistoryError> {
        let found = lookup.find(&*self.0);
        note(|| Mark::Made(lookup.into()));
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memo::Memo;

    #[test]
    fn a_remembered_value_brings_its_own_lookups_and_no_others() {
        let (_trail, memo) = (Trail::begin(), Memo::<String, ()>::default());
        let look = |uid: &str| note(|| Mark::Made(Lookup::turns(uid).into()));
        let inner = || memo.get("inner", || look("a"));
        let outer = || memo.get("outer", || [look("b"), inner(), look("a")][0]);
        let footprint = |work: &dyn Fn(), most| Stretch::of(work).1.footprint(most);

        assert_eq!(
            footprint(&|| [inner(), look("c"), outer()][0], 9).lookups,
            ["a", "c", "b"].map(Lookup::turns)
        );
        assert_eq!(
            footprint(&outer, 2),
            Footprint { lookups: ["b", "a"].map(Lookup::turns).into(), ..Footprint::default() }
        );
        assert_eq!(footprint(&inner, 9).lookups, [Lookup::turns("a")]);
        assert!(footprint(&outer, 1).is_cut);
    }
}
