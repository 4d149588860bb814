//! One question's work. It reads lazily and remembers, so that rules can ask freely.

use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use crate::cases::Cases;
use crate::catalogue::Catalogue;
use crate::record::{Clocks, Lookups};
use crate::rules::{Examiner, RULES};

pub struct Inquiry {
    pub examiner: Examiner,
}

impl Inquiry {
    pub fn new(lookups: Lookups, catalogue: Arc<Catalogue>, stall_after: Duration) -> Inquiry {
        let lookups = Rc::new(lookups);
        let clocks = Rc::new(Clocks::new(lookups.clone()));
        Inquiry::with_clocks(lookups, clocks, catalogue, stall_after)
    }

    /// With clocks that several questions share.
    pub fn with_clocks(
        lookups: Rc<Lookups>,
        clocks: Rc<Clocks>,
        catalogue: Arc<Catalogue>,
        stall_after: Duration,
    ) -> Inquiry {
        Inquiry { examiner: Examiner::new(Cases::new(lookups, clocks, catalogue, stall_after), RULES) }
    }

    /// Drops what was remembered, so that a walk over the whole store stays bounded.
    pub fn forget(&self) {
        self.examiner.forget();
    }
}

impl Deref for Inquiry {
    type Target = Cases;

    fn deref(&self) -> &Cases {
        &self.examiner.cases
    }
}
