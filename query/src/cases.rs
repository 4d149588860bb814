//! The cases at one log position, one for each way in which the clocks stood.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use kinquest_model::{LifeFilter, Time};

use crate::case::Case;
use crate::catalogue::Catalogue;
use crate::lives::{Life, Stop};
use crate::memo::Memo;
use crate::record::{Chronicle, Clocks, Lookups};

pub struct Cases {
    pub lookups: Rc<Lookups>,
    pub clocks: Rc<Clocks>,
    pub catalogue: Arc<Catalogue>,
    pub stall_after: Duration,
    /// By skew. Clocks nearly always agree, and then there is one.
    cases: Memo<i64, Rc<Case>>,
}

impl Cases {
    pub fn new(
        lookups: Rc<Lookups>,
        clocks: Rc<Clocks>,
        catalogue: Arc<Catalogue>,
        stall_after: Duration,
    ) -> Cases {
        Cases { lookups, clocks, catalogue, stall_after, cases: Memo::default() }
    }

    /// With the clocks as they stood near a moment, or else at the end.
    pub fn case_near(&self, moment: Option<Time>) -> Rc<Case> {
        let skew = self.clocks.skew_near(moment.unwrap_or(Time::MAX).min(self.lookups.at));
        self.cases.get(&skew, || {
            let record = Chronicle::new(self.lookups.clone(), self.clocks.clone(), skew);
            Rc::new(Case::new(record, self.catalogue.clone(), self.stall_after))
        })
    }

    /// For what is about no one object.
    pub fn case(&self) -> Rc<Case> {
        self.case_near(None)
    }

    /// The case in which a life is judged, and the life as that has it. It depends on the life alone, so
    /// every question gives one answer about it.
    pub fn about(&self, life: &Rc<Life>) -> (Rc<Case>, Rc<Life>) {
        let case = self.case_near(life.focus);
        let own = case.lives.life(life.uid()).unwrap_or_else(|| life.clone());
        (case, own)
    }

    /// The lives at one stop of a walk, each with its case.
    pub fn at_stop(&self, stop: &Stop, filter: &LifeFilter) -> Vec<(Rc<Case>, Rc<Life>)> {
        let case = self.case_near(stop.focus());
        case.walk.lives_at(stop, filter).into_iter().map(|life| (case.clone(), life)).collect()
    }

    pub fn forget(&self) {
        self.cases.clear();
    }
}
