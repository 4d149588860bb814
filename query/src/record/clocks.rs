//! Estimates how far the collector's clock is from the API server's.

use std::cell::OnceCell;
use std::rc::Rc;
use std::time::Duration;

use kinquest_model::{
    Change, LifeFilter, LifeSummary, Limit, Pick, Request, RequestFilter, Source, Span, Time,
};

use super::leaps::{Leap, find_leap};
use super::lookups::{Lookups, filter_of};
use crate::memo::Memo;

pub const SECOND: Duration = Duration::from_secs(1);

/// How far an effect may seem to precede its request once the clocks are aligned.
pub const CLOCK_TOLERANCE: Duration = Duration::from_millis(50);

/// A healthy watch shows a change within this long of its request.
pub const USUAL_DELIVERY: Duration = Duration::from_millis(150);

/// The collector marks a change as late once it has waited this long.
pub const PROMPT_DELIVERY: Duration = Duration::from_millis(500);

/// A busy watch takes up to this long.
pub const SLOW_DELIVERY: Duration = Duration::from_millis(1_500);

/// Beyond this, a request is not taken to explain a change by its time alone.
pub const SLOWEST_DELIVERY: Duration = Duration::from_secs(30);

const SAMPLES: usize = 8;

/// The quickest of this many creations was not held up on its way.
const ENOUGH_SAMPLES: usize = 4;

/// Moments within one such stretch share an estimate.
const STRETCH_MICROS: i64 = 60_000_000;

/// How far the collector's clock is ahead: by no more than `least`, and no less than that less `margin`.
#[derive(Clone, Copy)]
pub struct Estimate {
    /// The least delay between a creation and its revision, in microseconds.
    pub least: i64,
    /// How much of that may have been delivery.
    pub margin: Duration,
}

pub struct Clocks {
    pub lookups: Rc<Lookups>,
    estimates: Memo<Time, Option<Estimate>>,
    leap: OnceCell<Option<Leap>>,
}

impl Clocks {
    pub fn new(lookups: Rc<Lookups>) -> Clocks {
        Clocks { lookups, estimates: Memo::default(), leap: OnceCell::new() }
    }

    /// A time of the collector's, less what its clock was ahead by then and has been set back by since.
    pub fn steady(&self, time: Time) -> Time {
        let leap = self.leap.get_or_init(|| find_leap(&self.lookups));
        time.shifted(-leap.filter(|leap| leap.span.contains(time)).map_or(0, |leap| leap.ahead))
    }

    /// Microseconds to take off the collector's times near a moment. Delivery also takes time, so the least
    /// delay between a creation and its revision bounds the skew, and one that delivery explains is left alone.
    pub fn skew_near(&self, moment: Time) -> i64 {
        let is_unexplained =
            |it: &Estimate| it.least < 0 || it.least > it.margin.max(USUAL_DELIVERY).as_micros() as i64;
        self.estimate(moment).filter(is_unexplained).map_or(0, |it| it.least)
    }

    pub fn least_delay(&self, moment: Time) -> Option<i64> {
        self.estimate(moment).map(|estimate| estimate.least)
    }

    pub fn estimate(&self, moment: Time) -> Option<Estimate> {
        let until = moment.shifted(STRETCH_MICROS - moment.micros().rem_euclid(STRETCH_MICROS));
        self.estimates.get(&until, || {
            if !self.lookups.has_source(Source::Watch) {
                return None;
            }
            let from_requests = |count| {
                let mut delays = self.delays_after_requests(Span::new(Time::MIN, until), Limit::Last(count));
                if delays.len() < ENOUGH_SAMPLES {
                    delays
                        .extend(self.delays_after_requests(Span::new(until, Time::MAX), Limit::First(count)));
                }
                let margin = if delays.len() < ENOUGH_SAMPLES {
                    PROMPT_DELIVERY + USUAL_DELIVERY
                } else {
                    CLOCK_TOLERANCE
                };
                Some(Estimate { least: delays.into_iter().min()?, margin })
            };
            // A busy moment delays a few creates in a row, and must not pass for a clock that is ahead.
            let is_plain =
                |it: &Estimate| it.least <= USUAL_DELIVERY.as_micros() as i64 && it.margin == CLOCK_TOLERANCE;
            let exact = || from_requests(SAMPLES).filter(is_plain).or_else(|| from_requests(SAMPLES * 16));
            self.lookups.has_source(Source::Audit).then(exact).flatten().or_else(|| {
                Some(Estimate { least: self.delay_after_timestamps(until)?, margin: SECOND + SLOW_DELIVERY })
            })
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
        // Two creates of a name in one second could be taken for each other.
        let is_alone = |create: &&Request| {
            let is_near = |other: &Request| {
                other.key == create.key && other.span().widened(SECOND).overlaps(create.span())
            };
            creates.iter().filter(|other| is_near(other)).count() == 1
        };
        let delays = exact.filter(|create| !create.is_dry_run()).filter(is_alone).filter_map(|create| {
            let lives = self
                .lookups
                .read(|history| history.lives(&LifeFilter { limit: Some(4), ..filter_of(&create.key) }));
            let asked = Span::new(create.received.whole_second(), create.completed);
            match lives.iter().filter(|life| asked.contains(life.born)).collect::<Vec<_>>()[..] {
                // A revision that the watch showed late is dated by the reply, which says nothing of its clock.
                [life] => Some(
                    self.seen_created(life).filter(|seen| *seen != create.completed)?.micros()
                        - create.received.micros(),
                ),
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
        let mut delays: Vec<i64> = lives
            .iter()
            .filter_map(|life| Some(self.seen_created(life)?.micros() - life.born.micros()))
            .collect();
        if delays.len() < 3 {
            delays.extend(lives.iter().filter_map(|life| self.delay_after_stamp(life)));
        }
        // One or two late deliveries would pass for a clock that is ahead, though not by this much.
        let is_plain = |least: i64| least < 0 || least > (SECOND * 10).as_micros() as i64;
        delays.iter().copied().min().filter(|least| is_plain(*least) || delays.len() >= 3)
    }

    fn delay_after_stamp(&self, life: &LifeSummary) -> Option<i64> {
        let second = life.stamped?;
        let turns = self.lookups.read(|history| history.revisions(&life.uid, Pick::Turns));
        let stamp = turns.into_iter().find(|it| it.shape().is_some_and(|shape| shape.deadline.is_some()))?;
        let is_exact = stamp.is_prompt() && self.steady(stamp.time) == stamp.time;
        (stamp.source == Source::Watch && is_exact).then(|| stamp.time.micros() - second.micros())
    }

    fn seen_created(&self, life: &LifeSummary) -> Option<Time> {
        let first = self
            .lookups
            .read(|history| history.revisions(&life.uid, Pick::At(Time::MIN)))
            .into_iter()
            .next()?;
        let is_exact = first.is_prompt() && self.steady(first.time) == first.time;
        (first.source == Source::Watch && first.change == Change::Added && is_exact).then_some(first.time)
    }
}
