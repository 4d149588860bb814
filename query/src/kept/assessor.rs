//! The investigation as a store's [`Judge`].

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use kinquest_model::answer::{Clock, ErrorKind};
use kinquest_model::question::{DEFAULT_STALL_SECONDS, ObjectQuestion};
use kinquest_model::{
    AnswerError, Footprint, Found, History, HistoryError, Judge, Judgement, LifeFilter, LifeSummary, Lookup,
    ObjectKey, Pick, Relay, Revision, Source, Span, Time, Tracer,
};

use super::expiry::{self, Later, Moments};
use super::verdict::KeptLife;
use crate::answers;
use crate::catalogue::Catalogue;
use crate::inquiry::Inquiry;
use crate::record::{Clocks, Lookups, Sight};

/// A kept verdict that made more lookups than this is made again after any record.
const MOST_LOOKUPS: usize = 10_000;
const MINUTE_MICROS: i64 = 60_000_000;

#[derive(Clone)]
pub struct Assessor {
    pub(crate) catalogue: Arc<Catalogue>,
    pub(crate) stall_after: Duration,
}

/// Clocks that are compared on a history of their own, so that their samples stay out of a footprint.
struct Comparison {
    lookups: Rc<Lookups>,
    clocks: Rc<Clocks>,
}

impl Comparison {
    fn on(history: Arc<dyn History>) -> Comparison {
        let lookups = Rc::new(Lookups::new(history, Time::MAX));
        Comparison { clocks: Rc::new(Clocks::new(lookups.clone())), lookups }
    }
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

impl Assessor {
    /// With the default stall threshold unless one is given.
    pub fn new(catalogue: Catalogue, stall_after: Option<Duration>) -> Assessor {
        let stall_after = stall_after.unwrap_or(Duration::from_secs_f64(DEFAULT_STALL_SECONDS));
        Assessor { catalogue: Arc::new(catalogue), stall_after }
    }

    fn ask<T>(
        &self,
        history: Arc<dyn History>,
        comparison: &Comparison,
        answer: impl FnOnce(&Inquiry) -> Result<T, AnswerError>,
    ) -> Result<T, HistoryError> {
        let lookups = Rc::new(Lookups::new(history, Time::MAX));
        let inquiry = Inquiry::with_clocks(
            lookups,
            comparison.clocks.clone(),
            self.catalogue.clone(),
            self.stall_after,
        );
        comparison.lookups.finish(inquiry.lookups.finish(answer(&inquiry))).map_err(unreadable)
    }

    /// Without a footprint.
    fn conclude(
        &self,
        history: Arc<dyn History>,
        comparison: &Comparison,
        filter: &LifeFilter,
    ) -> Result<Judgement, HistoryError> {
        self.ask(history, comparison, |inquiry| {
            let (mut judgement, mut kept) = (Judgement::default(), Vec::new());
            for stop in inquiry.case().walk.stops(filter) {
                let moment =
                    stop.focus().map_or(Time::MAX, |at| at.shifted(-at.micros().rem_euclid(MINUTE_MICROS)));
                judgement.skews.push((moment, inquiry.clocks.skew_near(moment)));
                for (case, life) in inquiry.at_stop(&stop, filter) {
                    let (life, conclusion) = KeptLife::of(inquiry, &case, &life, &stop)?;
                    kept.push(life);
                    judgement.lives.push(conclusion);
                }
            }
            judgement.skews.dedup();
            Ok(Judgement { text: serde_json::to_string(&kept).map_err(unreadable)?, ..judgement })
        })
    }

    /// For a reader, who needs no footprints.
    pub(super) fn texts(
        &self,
        history: &Arc<dyn History>,
    ) -> impl Fn(&ObjectKey) -> Result<String, HistoryError> {
        let comparison = Comparison::on(history.clone());
        move |name| Ok(self.conclude(history.clone(), &comparison, &LifeFilter::on(name))?.text)
    }

    fn explain(
        &self,
        history: Arc<dyn History>,
        clocks: Arc<dyn History>,
        life: &LifeSummary,
        in_full: bool,
    ) -> Result<String, HistoryError> {
        let (comparison, uid) = (Comparison::on(clocks), Some(life.uid.clone()));
        if !in_full {
            return Ok(self
                .conclude(history, &comparison, &LifeFilter { uid, ..LifeFilter::on(&life.key) })?
                .text);
        }
        self.ask(history, &comparison, |inquiry| {
            match answers::why(inquiry, &ObjectQuestion { uid, ..ObjectQuestion::default() }) {
                Err(error) if error.kind == ErrorKind::Failed => Err(error),
                verdict => Ok(serde_json::to_string(&verdict.ok()).map_err(unreadable)?),
            }
        })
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
        let (comparison, claims) = (Comparison::on(history.clone()), history.coverage()?);
        let (now, tracer) = (expiry::now(&claims), Tracer::bounded(history.clone(), MOST_LOOKUPS));
        let later = Arc::new(Later::new(tracer.clone(), claims, self.stall_after));
        let judge = |name: &ObjectKey| {
            let filter = LifeFilter::on(name);
            let judgement = self.conclude(tracer.clone(), &comparison, &filter)?;
            let mut footprint = tracer.take();
            let moments = Moments::read(&footprint, &**history, name, now, self.stall_after)?;
            footprint.expires = match moments.may_tick(&judgement.lives) {
                false => None,
                true if !is_growing => Some(now.shifted(1)),
                true if moments.is_fresh() => Some(moments.next_deadline()),
                true => {
                    // A finding is still reported after it ends, so what is the same then is the same until then.
                    let is_same = self.conclude(later.clone(), &comparison, &filter)?.text == judgement.text;
                    let Footprint { lookups, is_cut, .. } = tracer.take();
                    footprint.lookups.extend(lookups);
                    footprint.is_cut |= is_cut;
                    (!is_same).then(|| moments.next_deadline())
                }
            };
            Ok(Judgement { footprint, ..judgement })
        };
        names.iter().map(judge).collect()
    }

    fn skews(&self, history: &Arc<dyn History>, moments: &[Time]) -> Result<Vec<i64>, HistoryError> {
        let Comparison { lookups, clocks } = Comparison::on(history.clone());
        lookups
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
