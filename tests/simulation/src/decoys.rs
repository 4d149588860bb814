//! Requests that look like the deleter, sent from a millisecond to three seconds before or after it.

use crate::cluster::{Action, Call, Key, Kind, Options, Selector, Uid};
use crate::stories::Story;

impl Story<'_> {
    pub fn amid_decoys(&mut self, key: &Key, deletion: Call) {
        self.world.send(self.now, deletion);
        for _ in 0..self.world.dice.pick(&[0, 0, 1, 1, 2]) {
            let (by, distance) = (self.user(), self.world.dice.millis(1.0, 3_000.0));
            let either_side = self.world.dice.pick(&[self.now - distance, self.now + distance]);
            let with = |options| by.calls(key, Action::Delete(options));
            let is_pod = key.kind == Kind::Pod;
            let (at, decoy) = match self.world.dice.below(8) {
                0 | 1 => (either_side, by.deletes(key).dry()),
                2 => (either_side, with(Options { uid: Some(Uid(0)), ..Options::default() })),
                3 if is_pod => (either_side, by.sweeps(key, Selector::Phase("Failed"))),
                3 if !key.namespace.is_empty() => (either_side, by.sweeps(key, Selector::Tier("none"))),
                4 if is_pod => (self.now + distance, with(Options { grace: Some(0), ..Options::default() })),
                4 if !key.namespace.is_empty() => (either_side, by.sweeps(key, Selector::All).dry()),
                5 if is_pod => (either_side, by.calls(key, Action::Evict).dry()),
                _ => (self.now + distance, by.deletes(key)),
            };
            self.world.send(at, decoy);
        }
    }
}
