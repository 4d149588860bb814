//! Remembers what was worked out, so that rules can ask freely.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;

pub struct Memo<K, V>(RefCell<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Memo(RefCell::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    /// `make` may use this memo again.
    pub fn get(&self, key: &K, make: impl FnOnce() -> V) -> V {
        if let Some(value) = self.0.borrow().get(key) {
            return value.clone();
        }
        let value = make();
        self.0.borrow_mut().insert(key.clone(), value.clone());
        value
    }

    pub fn clear(&self) {
        self.0.borrow_mut().clear();
    }
}
