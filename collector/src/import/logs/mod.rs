//! Controllers' log lines, tied to the objects that they name. One container often mixes formats,
//! so each line is recognised alone.

mod formats;
mod mentions;
mod pairs;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;
use std::time::Duration;

use kinquest_model::redact::mask;
use kinquest_model::{LogLine, Span, Time};
use lru::LruCache;

pub(super) use self::formats::{Clock, clock_of};
pub(super) use self::pairs::pairs;
use super::limits::LOG_LINE_BYTES;

/// How far back an identical line with the same time is remembered.
const REMEMBERED: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// Takes off the time that `kubectl logs --timestamps` and container runtimes put first.
pub(crate) fn split_timestamp(line: &str) -> Option<(Time, &str)> {
    let (time, rest) = line.split_once(' ').unwrap_or((line, ""));
    Some((time.parse().ok()?, rest))
}

/// Text that has no time, and does not go on with a line that has one.
pub(crate) struct Untimed;

/// Joins stack traces and other continuations to their lines, and masks credentials.
#[derive(Default)]
pub(crate) struct Transcript {
    open: Option<LogLine>,
    /// When the open line's last part was written, where a prefix says so.
    stamped: Option<Time>,
    repeats: Option<(RandomState, LruCache<u64, u32>)>,
    guessed_a_year: bool,
}

impl Transcript {
    /// Returns the line before, if this text starts a new one. A klog line has no year, and takes the
    /// one that puts it shortly before `near`.
    pub fn push(
        &mut self,
        text: &str,
        stamped: Option<Time>,
        origin: &str,
        near: Time,
    ) -> Result<Option<LogLine>, Untimed> {
        let parsed = formats::parse(text, near);
        let is_soon = self
            .stamped
            .zip(stamped)
            .is_none_or(|(last, now)| Span::instant(last).widened(Duration::from_secs(1)).contains(now));
        if let Some(open) = &mut self.open
            && parsed.is_none()
            && is_soon
            && open.origin == origin
            && goes_on(&open.text, text)
        {
            if open.text.len() < LOG_LINE_BYTES || text.contains("-----END") {
                open.text.extend(["\n", text]);
            }
            self.stamped = stamped;
            return Ok(None);
        }
        let (line, clock) = parsed.unwrap_or_else(|| (formats::plain(text), Clock::None));
        let time = match (clock, stamped) {
            // The runtime's time is finer than a logger's whole seconds.
            (Clock::Full(own), Some(stamped)) if own == own.whole_second() => stamped,
            (Clock::Full(own), _) => own,
            // And klog's is finer than journald's, though it may be in another zone.
            (Clock::Yearless(own), Some(stamped))
                if stamped == stamped.whole_second()
                    && (own.whole_second().micros() - stamped.micros()) % 60_000_000 == 0 =>
            {
                stamped + (own - own.whole_second())
            }
            (_, Some(stamped)) => stamped,
            (Clock::Yearless(own), None) => {
                self.guessed_a_year = true;
                own
            }
            (Clock::None, None) => return Err(Untimed),
        };
        let finished = self.finish();
        self.open = Some(LogLine { time, origin: origin.to_owned(), text: text.to_owned(), ..line });
        self.stamped = stamped;
        Ok(finished)
    }

    /// Ends the open line.
    pub fn finish(&mut self) -> Option<LogLine> {
        let mut line = self.open.take()?;
        for text in [&mut line.text, &mut line.message, &mut line.error] {
            if let Cow::Owned(masked) = mask(text) {
                *text = masked;
            }
            text.truncate(text.floor_char_boundary(LOG_LINE_BYTES));
            text.shrink_to_fit();
        }
        let (hasher, repeats) =
            self.repeats.get_or_insert_with(|| (RandomState::new(), LruCache::new(REMEMBERED)));
        let count = repeats.get_or_insert_mut(hasher.hash_one((line.time, &line.origin, &line.text)), || 0);
        line.repeat = std::mem::replace(count, count.saturating_add(1));
        Some(line)
    }

    /// Who wrote the open line.
    pub fn origin(&self) -> Option<&str> {
        self.open.as_ref().map(|line| line.origin.as_str())
    }

    pub fn guessed_a_year(&self) -> bool {
        self.guessed_a_year
    }
}

/// An indented line, a frame of a Go stack trace, or the rest of a private key.
fn goes_on(open: &str, text: &str) -> bool {
    let function = text.split('(').next().unwrap_or_default();
    let is_frame =
        function.contains('.') && !function.contains([' ', '"', ':']) && !function.ends_with(['!', '?']);
    text.starts_with([' ', '\t'])
        || is_frame
        || ["goroutine ", "created by "].iter().any(|start| text.starts_with(start))
        || (open.contains("PRIVATE KEY-----") && !open.contains("-----END"))
}
