//! Lets a series of questions about the same records share what each works out.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use crate::inquiry::Inquiry;

const MOST_INQUIRIES: usize = 3;

thread_local! {
    /// The last was used last.
    static OPEN: RefCell<Option<Vec<Rc<Inquiry>>>> = const { RefCell::new(None) };
}

/// While it lasts, the latest few histories that this thread asked about are remembered, so they must not change.
/// A history that is pinned anew for each question never counts as the same.
pub struct Sitting(PhantomData<*const ()>);

impl Sitting {
    pub fn begin() -> Sitting {
        OPEN.set(Some(Vec::new()));
        Sitting(PhantomData)
    }
}

impl Drop for Sitting {
    fn drop(&mut self) {
        OPEN.set(None);
    }
}

/// An earlier inquiry that stands for a new one, if there is a sitting and it has one.
pub fn resume(new: Inquiry) -> Rc<Inquiry> {
    let is_the_same = |old: &Rc<Inquiry>| {
        Arc::ptr_eq(&old.lookups.history, &new.lookups.history)
            && (old.lookups.at, old.stall_after) == (new.lookups.at, new.stall_after)
            && old.catalogue.added() == new.catalogue.added()
    };
    let old = OPEN.with_borrow_mut(|open| {
        let open = open.as_mut()?;
        Some(open.remove(open.iter().position(is_the_same)?))
    });
    let inquiry = old.unwrap_or_else(|| Rc::new(new));
    OPEN.with_borrow_mut(|open| {
        if let Some(open) = open {
            open.push(inquiry.clone());
            open.drain(..open.len().saturating_sub(MOST_INQUIRIES));
        }
    });
    inquiry
}
