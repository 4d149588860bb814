//! One file's records while they wait: for their cluster to be known as the store's, and to be compared in time.

use std::time::Duration;

use kinquest_model::{Record, Span, Time};

use super::decoder::{BATCH_BYTES, weight};
use super::format::Format;
use super::times;

/// A file's first batch tells its cluster. Later ones are small, to be stored while the processor has them cached.
const LATER_BYTES: usize = 512 << 10;

/// A time that is this much later than all the others is a stray.
const LONE: Duration = Duration::from_secs(365 * 24 * 3600);

/// Fewer records than this say nothing of what is usual.
const CROWD: usize = 10;

pub(super) struct Item {
    pub line: u64,
    /// The time that it shows its log to cover.
    pub logged: Span,
    pub is_audit: bool,
    /// A record may have been lost just before it.
    pub follows_damage: bool,
    /// None for an audit event that only shows that the log was being written.
    pub record: Option<(Record, Format)>,
}

#[derive(Default)]
pub(super) struct Held {
    items: Vec<Item>,
    bytes: usize,
    /// The latest times of those that were released before.
    earlier: Vec<Time>,
}

impl Held {
    pub fn push(&mut self, item: Item) {
        self.bytes += item.record.as_ref().map_or(size_of::<Item>(), |(record, _)| weight(record));
        self.items.push(item);
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= if self.earlier.is_empty() { BATCH_BYTES } else { LATER_BYTES }
    }

    /// The items, and the time after which one is a stray that must not become the end of the record.
    pub fn take(&mut self) -> (Vec<Item>, Time) {
        let mut all = std::mem::take(&mut self.earlier);
        all.extend(self.items.iter().map(|item| item.logged.to));
        all.sort();
        // Where most are ahead of this machine's clock, that clock is the one that is wrong.
        let tomorrow = times::tomorrow();
        let past = all.partition_point(|time| *time <= tomorrow);
        let mut kept = if past * 2 >= all.len() { past } else { all.len() };
        let few = (kept / CROWD).min(3);
        kept = (kept - few..kept).find(|at| all[*at] - all[at - 1] > LONE).unwrap_or(kept);
        self.earlier = all[kept.saturating_sub(3 * CROWD)..kept].to_vec();
        self.bytes = 0;
        (std::mem::take(&mut self.items), self.earlier.last().copied().unwrap_or(Time::MAX))
    }
}
