//! Whether a verdict changes with time alone, and when it next may. This knows no rule: it asks again as if
//! nothing had happened for long, and counts deadlines from whatever the verdict read.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ahash::HashMap;
use kinquest_model::{
    CURRENT_WITHIN, Claim, Conclusion, Coverage, Footprint, Found, History, HistoryError, Lookup, ObjectKey,
    Pick, Relay, Revision, Source, Time,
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

/// A time, with the name whose own turn it is, if any.
type Turn = (Time, Option<ObjectKey>);

/// Notes when what each lookup finds took a turn.
pub struct Turns {
    source: Arc<dyn History>,
    noted: Mutex<HashMap<Lookup, Vec<Turn>>>,
}

impl Turns {
    pub fn new(source: Arc<dyn History>) -> Turns {
        Turns { source, noted: Mutex::default() }
    }

    fn noted(&self) -> MutexGuard<'_, HashMap<Lookup, Vec<Turn>>> {
        self.noted.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn turns_of(revisions: &[Revision]) -> Vec<Turn> {
    let (mut turns, mut before) = (Vec::new(), None);
    for revision in revisions {
        let shape = revision.shape();
        if shape != before || revision.position() == u64::MAX {
            let grace = shape.as_ref().and_then(|it| it.deadline.zip(Some(revision.time + it.grace)));
            turns.extend(grace.into_iter().flat_map(<[Time; 2]>::from).map(|end| (end, None)));
            turns.push((revision.time, Some(revision.key.clone())));
        }
        before = shape;
    }
    turns
}

impl Relay for Turns {
    fn source(&self) -> &dyn History {
        &*self.source
    }

    fn find(&self, lookup: Lookup) -> Result<Found, HistoryError> {
        let found = lookup.find(&*self.source)?;
        let turns = match &lookup {
            Lookup::Revisions { pick: Pick::Turns, .. } => turns_of(&found.revisions),
            Lookup::Requests(filter) if filter.name.is_some() || filter.failed == Some(true) => {
                let telling =
                    found.requests.iter().filter(|it| it.failed() || it.is_deletion() || it.verb == "create");
                telling.map(|it| (it.received, (!it.failed()).then(|| it.key.clone()))).collect()
            }
            _ => return Ok(found),
        };
        self.noted().insert(lookup, turns);
        Ok(found)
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
        turns: &Turns,
        name: &ObjectKey,
        now: Time,
        stall_after: Duration,
    ) -> Moments {
        let mut moments =
            Moments { now, stall_after, latest: Time::MIN, latest_own: Time::MIN, deadline: Time::MAX };
        let noted = turns.noted();
        for (time, key) in footprint.lookups.iter().filter_map(|lookup| noted.get(lookup)).flatten() {
            moments.add(*time, key.as_ref() == Some(name));
        }
        moments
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
