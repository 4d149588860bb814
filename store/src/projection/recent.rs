//! What was lately worked out for one record, which its neighbours mostly need too.

use std::hash::Hash;

const SLOTS: usize = 1024;

/// Keys are told apart by a 64-bit hash with a secret seed. A newer value takes the slot of an older one.
pub struct Recent<T> {
    hasher: ahash::RandomState,
    slots: Vec<Option<(u64, T)>>,
}

impl<T: Clone> Default for Recent<T> {
    fn default() -> Recent<T> {
        Recent { hasher: ahash::RandomState::new(), slots: vec![None; SLOTS] }
    }
}

impl<T: Clone> Recent<T> {
    pub fn get(&mut self, key: impl Hash, make: impl FnOnce() -> T) -> T {
        let hash = self.hasher.hash_one(key);
        let slot = &mut self.slots[hash as usize % SLOTS];
        slot.take_if(|(own, _)| *own != hash);
        slot.get_or_insert_with(|| (hash, make())).1.clone()
    }
}

#[test]
fn a_value_is_made_once_and_never_given_for_another_key() {
    let mut recent = Recent::default();
    for key in (0..4 * SLOTS).chain(0..SLOTS) {
        assert_eq!(recent.get(key, || key), key);
        assert_eq!(recent.get(key, || unreachable!()), key);
    }
}
