//! Remembers what was worked out, so that rules can ask freely.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::hash::Hash;

use ahash::HashMap;

use crate::trail::Stretch;

/// A value counts, each time that it is used, as the lookups that went into it.
pub struct Memo<K, V>(RefCell<HashMap<K, (V, Stretch)>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Memo(RefCell::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// `make` may use this memo again.
    pub fn get<Q>(&self, key: &Q, make: impl FnOnce() -> V) -> V
    where
        K: Borrow<Q>,
        Q: Eq + Hash + ToOwned<Owned = K> + ?Sized,
    {
        if let Some((value, stretch)) = self.0.borrow().get(key) {
            stretch.repeat();
            return value.clone();
        }
        let (value, stretch) = Stretch::of(make);
        self.0.borrow_mut().insert(key.to_owned(), (value.clone(), stretch));
        value
    }

    pub fn clear(&self) {
        self.0.borrow_mut().clear();
    }
}
