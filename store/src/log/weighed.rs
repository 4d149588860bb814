//! A cache that is bounded by the size of what it holds.

use std::hash::Hash;

use lru::LruCache;

/// Drops what was used longest ago, but never the last that was put.
pub struct Weighed<K, V> {
    items: LruCache<K, (V, usize)>,
    bytes: usize,
    most_bytes: usize,
}

impl<K: Hash + Eq, V: Clone> Weighed<K, V> {
    pub fn new(most_bytes: usize) -> Self {
        Weighed { items: LruCache::unbounded(), bytes: 0, most_bytes }
    }

    pub fn get(&mut self, key: &K) -> Option<V> {
        self.items.get(key).map(|(value, _)| value.clone())
    }

    pub fn put(&mut self, key: K, value: V, bytes: usize) {
        self.bytes += bytes;
        self.bytes -= self.items.put(key, (value, bytes)).map_or(0, |(_, replaced)| replaced);
        while self.bytes > self.most_bytes
            && self.items.len() > 1
            && let Some((_, (_, oldest))) = self.items.pop_lru()
        {
            self.bytes -= oldest;
        }
    }
}
