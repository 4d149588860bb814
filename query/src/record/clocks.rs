//! Estimates how far the collector's clock is from the API server's.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::{Change, LifeFilter, LifeSummary, Limit, Pick, RequestFilter, Source, Span, Time};

use super::lookups::{Lookups, filter_of};
use crate::memo::Memo;

pub const SECOND: Duration = Duration::from_secs(1);

/// How far an effect may seem to precede its request once the clocks are aligned.
pub const CLOCK_TOLERANCE: Duration = Duration::from_millis(50);

/// A healthy watch shows a change within this long of its request.
pub const USUAL_DELIVERY: Duration = Duration::from_millis(150);

/// A busy one takes up to this long.
pub const SLOW_DELIVERY: Duration = Duration::from_millis(1_500);

/// Beyond this, a request is not taken to explain a change by its time alone.
pub const SLOWEST_DELIVERY: Duration = Duration::from_secs(30);

const SAMPLES: usize = 8;

/// Moments within one such stretch share an estimate.
const STRETCH_MICROS: i64 = 60_000_000;

pub struct Clocks {
    lookups: Rc<Lookups>,
    least_delays: Memo<Time, Option<i64>>,
}

impl Clocks {
    pub fn new(lookups: Rc<Lookups>) -> Clocks {
        Clocks { lookups, least_delays: Memo::default() }
    }

    /// Microseconds to take off the collector's times near a moment. Delivery also takes time, so the least
    /// delay between a creation and its revision bounds the skew, and one that delivery explains is left alone.
    pub fn skew_near(&self, moment: Time) -> i64 {
        let is_exact = self.lookups.has_source(Source::Audit);
        let explained = if is_exact { USUAL_DELIVERY } else { SECOND + SLOW_DELIVERY };
        self.least_delay(moment)
            .filter(|delay| *delay < 0 || delay.unsigned_abs() > explained.as_micros() as u64)
            .unwrap_or(0)
    }

    pub fn least_delay(&self, moment: Time) -> Option<i64> {
        let until = moment.shifted(STRETCH_MICROS - moment.micros().rem_euclid(STRETCH_MICROS));
        self.least_delays.get(&until, || {
            if !self.lookups.has_source(Source::Watch) {
                return None;
            }
            let from_requests = |count| {
                let least = |span, limit| self.delays_after_requests(span, limit).into_iter().min();
                least(Span::new(Time::MIN, until), Limit::Last(count))
                    .or_else(|| least(Span::new(until, Time::MAX), Limit::First(count)))
            };
            match self.lookups.has_source(Source::Audit) {
                // A busy moment delays a few creates in a row, and must not pass for a clock that is ahead.
                true => from_requests(SAMPLES)
                    .filter(|least| *least <= USUAL_DELIVERY.as_micros() as i64)
                    .or_else(|| from_requests(SAMPLES * 16)),
                false => self.delay_after_timestamps(until),
            }
        })
    }

    /// The longest that the watch took to show a creation at about a moment, in microseconds with the skew.
    pub fn longest_delay(&self, moment: Time) -> Option<i64> {
        let around = Span::instant(moment).widened(SLOW_DELIVERY);
        self.delays_after_requests(around, Limit::First(SAMPLES * 4)).into_iter().max()
    }

    /// A create and the life whose `creationTimestamp` it spans are joined without the collector's clock.
    fn delays_after_requests(&self, span: Span, limit: Limit) -> Vec<i64> {
        let filter = RequestFilter {
            verbs: &["create"],
            subresource: Some(String::new()),
            failed: Some(false),
            span,
            limit: Some(limit),
            ..RequestFilter::default()
        };
        let creates = self.lookups.read(|history| history.requests(&filter));
        let exact = creates.iter().filter(|create| {
            create.source == Source::Audit && create.omissions.is_empty() && !create.key.name.is_empty()
        });
        let delays = exact.filter(|create| !create.is_dry_run()).filter_map(|create| {
            let lives = self
                .lookups
                .read(|history| history.lives(&LifeFilter { limit: Some(4), ..filter_of(&create.key) }));
            let asked = Span::new(create.received.whole_second(), create.completed);
            match lives.iter().filter(|life| asked.contains(life.born)).collect::<Vec<_>>()[..] {
                [life] => Some(self.seen_created(life)?.micros() - create.received.micros()),
                _ => None,
            }
        });
        delays.collect()
    }

    fn delay_after_timestamps(&self, until: Time) -> Option<i64> {
        let alive = Some(Span::new(Time::MIN, until));
        let lives = self.lookups.read(|history| {
            history.lives(&LifeFilter { alive, limit: Some(SAMPLES), ..LifeFilter::default() })
        });
        let delays: Vec<i64> = lives
            .iter()
            .filter_map(|life| Some(self.seen_created(life)?.micros() - life.born.micros()))
            .collect();
        // One or two late deliveries would pass for a clock that is ahead.
        delays.iter().copied().min().filter(|least| *least < 0 || delays.len() >= 3)
    }

    fn seen_created(&self, life: &LifeSummary) -> Option<Time> {
        let first = self
            .lookups
            .read(|history| history.revisions(&life.uid, Pick::At(Time::MIN)))
            .into_iter()
            .next()?;
        (first.source == Source::Watch && first.change == Change::Added && first.is_prompt())
            .then_some(first.time)
    }
}
