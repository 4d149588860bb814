//! Whether a verdict changes with time alone, and when it next may. This knows no rule: it asks again as if
//! nothing had happened for long, and counts deadlines from whatever the verdict read.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kinquest_model::{
    CURRENT_WITHIN, Claim, Conclusion, Coverage, Footprint, History, HistoryError, Lookup, ObjectKey, Pick,
    Relay, Source, Time,
};

use crate::record::{SECOND, SLOWEST_DELIVERY};

/// Liveness and the end of a loop have deadlines of their own, which these bound.
const SOONEST_REVIEW: Duration = Duration::from_secs(30);
const LATEST_REVIEW: Duration = Duration::from_secs(600);

/// No rule counts a deadline further than this from what it read.
fn longest_wait(stall_after: Duration) -> Duration {
    stall_after.saturating_mul(4).saturating_add(Duration::from_secs(3600))
}

/// The time that deadlines are compared with. A watched object's state is known only as far as the watch vouches.
pub fn now(claims: &[Coverage]) -> Time {
    let end = |wanted: fn(Source) -> bool| claims.iter().rfind(|it| wanted(it.source)).map(|it| it.time);
    let last = end(|source| source != Source::Logs).unwrap_or(Time::MIN);
    end(|source| source == Source::Watch).filter(|watch| *watch + CURRENT_WITHIN >= last).unwrap_or(last)
}

/// The same records, after the sources that are running have gone on for long and seen nothing.
pub struct Later {
    source: Arc<dyn History>,
    claims: Vec<Coverage>,
}

impl Later {
    pub fn new(source: Arc<dyn History>, mut claims: Vec<Coverage>, stall_after: Duration) -> Later {
        let now = now(&claims);
        let ends: HashMap<_, _> = claims.iter().map(|it| ((it.source, it.run.clone()), it.time)).collect();
        let goes_on =
            |source, end| !matches!(source, Source::Dump | Source::Logs) && end + CURRENT_WITHIN >= now;
        for ((source, run), _) in ends.into_iter().filter(|((source, _), end)| goes_on(*source, *end)) {
            claims.retain(|it| !(it.claim == Claim::Heartbeat && it.source == source && it.run == run));
            claims.push(Coverage {
                time: now + longest_wait(stall_after),
                source,
                run,
                claim: Claim::Heartbeat,
            });
        }
        claims.sort();
        Later { source, claims }
    }
}

impl Relay for Later {
    fn source(&self) -> &dyn History {
        &*self.source
    }

    fn claims(&self) -> Result<Vec<Coverage>, HistoryError> {
        Ok(self.claims.clone())
    }
}

/// The times at which what a verdict read took a turn.
pub struct Moments {
    now: Time,
    stall_after: Duration,
    latest: Time,
    /// Of the name itself.
    latest_own: Time,
    /// The first at which the stall threshold, counted from one of them, is yet to pass.
    deadline: Time,
}

impl Moments {
    pub fn read(
        footprint: &Footprint,
        history: &dyn History,
        name: &ObjectKey,
        now: Time,
        stall_after: Duration,
    ) -> Result<Moments, HistoryError> {
        let mut moments =
            Moments { now, stall_after, latest: Time::MIN, latest_own: Time::MIN, deadline: Time::MAX };
        for lookup in &footprint.lookups {
            match lookup {
                Lookup::Revisions { pick: Pick::Turns, .. } => {
                    let mut before = None;
                    for revision in lookup.find(history)?.revisions {
                        let shape = revision.shape();
                        if shape != before || revision.position() == u64::MAX {
                            let grace =
                                shape.as_ref().and_then(|it| it.deadline.zip(Some(revision.time + it.grace)));
                            moments.add(revision.time, revision.key == *name);
                            grace
                                .into_iter()
                                .flat_map(<[Time; 2]>::from)
                                .for_each(|end| moments.add(end, false));
                        }
                        before = shape;
                    }
                }
                Lookup::Requests(filter) if filter.name.is_some() || filter.failed == Some(true) => {
                    let requests = lookup.find(history)?.requests;
                    let telling =
                        requests.iter().filter(|it| it.failed() || it.is_deletion() || it.verb == "create");
                    telling.for_each(|it| moments.add(it.received, it.key == *name && !it.failed()));
                }
                _ => {}
            }
        }
        Ok(moments)
    }

    fn add(&mut self, time: Time, is_own: bool) {
        self.latest = self.latest.max(time);
        self.latest_own = self.latest_own.max(if is_own { time } else { Time::MIN });
        // Whole-second timestamps and a skew can put the true deadline a little later.
        let deadlines = [Duration::ZERO, SECOND * 3].map(|slack| time + self.stall_after + slack);
        self.deadline = deadlines.into_iter().filter(|it| *it > self.now).fold(self.deadline, Time::min);
    }

    /// False where it is certain that time alone changes nothing.
    pub fn may_tick(&self, lives: &[Conclusion]) -> bool {
        let is_open = |life: &Conclusion| {
            // A life that only requests show may end, for all that is known, with the record.
            life.object.uid.is_none()
                || (life.deletion.is_some() && life.gone_at.is_none_or(|gone| gone >= self.now))
                || life.findings.iter().any(|finding| finding.to.is_none())
        };
        self.latest + longest_wait(self.stall_after) >= self.now || lives.iter().any(is_open)
    }

    /// Whether other sources may yet report the name's last turn, or the objects that time its delivery.
    pub fn is_fresh(&self) -> bool {
        self.latest_own + SLOWEST_DELIVERY > self.now
    }

    pub fn next_deadline(&self) -> Time {
        let review = self.now + ((self.now - self.latest) / 4).clamp(SOONEST_REVIEW, LATEST_REVIEW);
        self.deadline.min(review)
    }
}
