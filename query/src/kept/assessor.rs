//! The investigation as a store's [`Judge`].

use std::cell::Cell;
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use kinquest_model::answer::{Clock, ErrorKind};
use kinquest_model::question::{DEFAULT_STALL_SECONDS, ObjectQuestion};
use kinquest_model::{
    Footprint, Found, History, HistoryError, Judge, Judgement, LifeFilter, LifeSummary, Lookup, ObjectKey,
    Pick, Relay, Revision, Source, Span, Time, Tracer,
};

use super::expiry::{self, Later, Moments, Turns};
use super::verdict::KeptLife;
use crate::answers;
use crate::catalogue::Catalogue;
use crate::inquiry::Inquiry;
use crate::lives::STRETCH;
use crate::record::{Clocks, Lookups, Sight};
use crate::trail::{Stretch, Trail};

/// A kept verdict that made more lookups than this is made again after any record.
const MOST_LOOKUPS: usize = 10_000;
/// Names share what they work out until it has taken this many steps, which bounds the memory.
const MOST_REMEMBERED: usize = 50_000;
const MINUTE_MICROS: i64 = 60_000_000;

#[derive(Clone)]
pub struct Assessor {
    pub(crate) catalogue: Arc<Catalogue>,
    pub(crate) stall_after: Duration,
}

/// Clocks that are compared on a history of their own, so that their samples stay out of a footprint.
fn clocks_on(history: Arc<dyn History>) -> Rc<Clocks> {
    Rc::new(Clocks::new(Rc::new(Lookups::new(history, Time::MAX))))
}

/// The same coverage, and no records.
struct Blank(Arc<dyn History>);

impl Relay for Blank {
    fn source(&self) -> &dyn History {
        &*self.0
    }

    fn find(&self, _: Lookup) -> Result<Found, HistoryError> {
        Ok(Found::default())
    }
}

fn unreadable(error: impl ToString) -> HistoryError {
    HistoryError(error.to_string())
}

/// Fails if any read did.
fn finished<T>(inquiry: &Inquiry, answer: T) -> Result<T, HistoryError> {
    inquiry.clocks.lookups.finish(inquiry.lookups.finish(Ok(answer))).map_err(unreadable)
}

/// Without a footprint.
fn conclude(inquiry: &Inquiry, filter: &LifeFilter) -> Result<Judgement, HistoryError> {
    let (mut judgement, mut kept) = (Judgement::default(), Vec::new());
    for stop in inquiry.case().walk.stops(filter) {
        let moment = stop.focus().map_or(Time::MAX, |at| at.shifted(-at.micros().rem_euclid(MINUTE_MICROS)));
        judgement.skews.push((moment, inquiry.clocks.skew_near(moment)));
        for (case, life) in inquiry.at_stop(&stop, filter) {
            let (life, conclusion) = KeptLife::of(inquiry, &case, &life, &stop)?;
            kept.push(life);
            judgement.lives.push(conclusion);
        }
    }
    judgement.skews.dedup();
    finished(inquiry, Judgement { text: serde_json::to_string(&kept).map_err(unreadable)?, ..judgement })
}

impl Assessor {
    /// With the default stall threshold unless one is given.
    pub fn new(catalogue: Catalogue, stall_after: Option<Duration>) -> Assessor {
        let stall_after = stall_after.unwrap_or(Duration::from_secs_f64(DEFAULT_STALL_SECONDS));
        Assessor { catalogue: Arc::new(catalogue), stall_after }
    }

    fn inquiry(&self, history: Arc<dyn History>, clocks: &Rc<Clocks>) -> Inquiry {
        let lookups = Rc::new(Lookups::new(history, Time::MAX));
        Inquiry::with_clocks(lookups, clocks.clone(), self.catalogue.clone(), self.stall_after)
    }

    /// For a reader, who needs no footprints.
    pub(super) fn texts(
        &self,
        history: &Arc<dyn History>,
    ) -> impl Fn(&ObjectKey) -> Result<String, HistoryError> {
        let inquiry = self.inquiry(history.clone(), &clocks_on(history.clone()));
        let judged = Cell::new(0usize);
        move |name| {
            if judged.replace(judged.get() + 1).is_multiple_of(STRETCH) {
                inquiry.forget();
            }
            Ok(conclude(&inquiry, &LifeFilter::on(name))?.text)
        }
    }

    fn explain(
        &self,
        history: Arc<dyn History>,
        clocks: Arc<dyn History>,
        life: &LifeSummary,
        in_full: bool,
    ) -> Result<String, HistoryError> {
        let (inquiry, uid) = (self.inquiry(history, &clocks_on(clocks)), Some(life.uid.clone()));
        if !in_full {
            return Ok(conclude(&inquiry, &LifeFilter { uid, ..LifeFilter::on(&life.key) })?.text);
        }
        match answers::why(&inquiry, &ObjectQuestion { uid, ..ObjectQuestion::default() }) {
            Err(error) if error.kind == ErrorKind::Failed => Err(unreadable(error)),
            verdict => finished(&inquiry, serde_json::to_string(&verdict.ok()).map_err(unreadable)?),
        }
    }
}

impl Judge for Assessor {
    fn edition(&self, history: &dyn History) -> Result<String, HistoryError> {
        let (claims, horizon) = (history.coverage()?, history.horizon()?);
        let sources: BTreeSet<Source> = claims.iter().map(|claim| claim.source).collect();
        let now = expiry::now(&claims);
        // Without the watch, every object's state is read from other records.
        let is_watched = claims.iter().any(|claim| claim.source == Source::Watch && claim.time == now);
        let extent = Sight::new(&claims, 0, Span::between(horizon, None)).extent();
        let is_dated = extent.map(Clock::over).is_none_or(|clock| clock == Clock::DATED);
        let mut hasher = DefaultHasher::new();
        (env!("RULES_EDITION"), self.catalogue.added(), self.stall_after).hash(&mut hasher);
        (sources, is_watched, is_dated, horizon).hash(&mut hasher);
        Ok(format!("{:016x}", hasher.finish()))
    }

    fn reach(&self) -> Duration {
        self.stall_after.saturating_mul(2).saturating_add(Duration::from_secs(60))
    }

    fn now(&self, history: &dyn History) -> Result<Time, HistoryError> {
        Ok(expiry::now(&history.coverage()?))
    }

    fn judge(
        &self,
        history: &Arc<dyn History>,
        names: &[ObjectKey],
        is_growing: bool,
    ) -> Result<Vec<Judgement>, HistoryError> {
        let (trail, clocks, claims) = (Trail::begin(), clocks_on(history.clone()), history.coverage()?);
        let turns = Arc::new(Turns::new(history.clone()));
        let (now, followed) = (expiry::now(&claims), trail.through(turns.clone()));
        let later = Arc::new(Later::new(followed.clone(), claims, self.stall_after));
        let (present, later) = (self.inquiry(followed, &clocks), self.inquiry(later, &clocks));
        let mut remembered_from = 0;
        let judge = |name: &ObjectKey| {
            if trail.length() - remembered_from > MOST_REMEMBERED {
                remembered_from = trail.length();
                [&present, &later].into_iter().for_each(Inquiry::forget);
            }
            let filter = LifeFilter::on(name);
            let (judgement, stretch) = Stretch::of(|| conclude(&present, &filter));
            let (judgement, mut footprint) = (judgement?, stretch.footprint(MOST_LOOKUPS));
            let moments = Moments::read(&footprint, &turns, name, now, self.stall_after);
            footprint.expires = match moments.may_tick(&judgement.lives) {
                false => None,
                true if !is_growing => Some(now.shifted(1)),
                true if moments.is_fresh() => Some(moments.next_deadline()),
                true => {
                    // A finding is still reported after it ends, so what is the same then is the same until then.
                    let (then, stretch) = Stretch::of(|| conclude(&later, &filter));
                    let Footprint { lookups, is_cut, .. } = stretch.footprint(MOST_LOOKUPS);
                    footprint.lookups.extend(lookups);
                    footprint.is_cut |= is_cut;
                    (then?.text != judgement.text).then(|| moments.next_deadline())
                }
            };
            Ok(Judgement { footprint, ..judgement })
        };
        names.iter().map(judge).collect()
    }

    fn skews(&self, history: &Arc<dyn History>, moments: &[Time]) -> Result<Vec<i64>, HistoryError> {
        let clocks = clocks_on(history.clone());
        clocks
            .lookups
            .finish(Ok(moments.iter().map(|moment| clocks.skew_near(*moment)).collect()))
            .map_err(unreadable)
    }

    fn footprint(
        &self,
        history: &Arc<dyn History>,
        life: &LifeSummary,
        in_full: bool,
    ) -> Result<Footprint, HistoryError> {
        let is_held =
            |revision: &Revision| revision.shape().is_some_and(|shape| !shape.finalizers.is_empty());
        if life.stamped.or(life.gone).is_none()
            && !history.revisions(&life.uid, Pick::Turns)?.iter().any(is_held)
        {
            return Ok(Footprint::default());
        }
        let (tracer, samples) = (Tracer::new(history.clone()), Tracer::new(history.clone()));
        let verdict = self.explain(tracer.clone(), samples.clone(), life, in_full)?;
        let mut footprint = tracer.take();
        // Where the clocks agree, the strangers that were sampled to show it are no evidence.
        if self.explain(history.clone(), Arc::new(Blank(history.clone())), life, in_full)? != verdict {
            footprint.lookups.extend(samples.take().lookups);
        }
        Ok(footprint)
    }
}
