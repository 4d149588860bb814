//! Every layer below the rules, on one clock.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use kinquest_model::answer::Statement;

use crate::attribution::{
    Actors, Authors, Cascades, Deletions, Handlers, Inference, Join, Rbac, Triggers, Vitals,
};
use crate::catalogue::Catalogue;
use crate::lives::{Askings, Creations, Lives, Recorded, Remarks, Requested, Ties, Unwatched, Walk};
use crate::record::Chronicle;
use crate::waits::{Stalls, Waits};

/// Each layer holds only those that it is built from, so none can call on a later one.
pub struct Case {
    pub catalogue: Arc<Catalogue>,
    /// How long a wait may last before it is a stall.
    pub stall_after: Duration,
    pub record: Rc<Chronicle>,
    pub creations: Rc<Creations>,
    pub askings: Rc<Askings>,
    pub lives: Rc<Lives>,
    pub ties: Rc<Ties>,
    pub remarks: Rc<Remarks>,
    pub walk: Walk,
    pub rbac: Rc<Rbac>,
    pub authors: Rc<Authors>,
    pub actors: Rc<Actors>,
    pub deletions: Rc<Deletions>,
    pub handlers: Rc<Handlers>,
    pub vitals: Vitals,
    pub cascades: Cascades,
    pub triggers: Triggers,
    pub waits: Rc<Waits>,
    pub stalls: Stalls,
}

impl Case {
    pub fn new(record: Chronicle, catalogue: Arc<Catalogue>, stall_after: Duration) -> Case {
        /// Builds a layer from clones of the layers that it holds.
        macro_rules! layer {
            ($layer:ident { $($held:ident),* }) => { $layer { $($held: $held.clone()),* } };
            ($layer:ident ( $($held:ident),* )) => { $layer::new($($held.clone()),*) };
        }
        let record = Rc::new(record);
        let creations = Rc::new(layer!(Creations { record }));
        let askings = Rc::new(layer!(Askings { record, creations }));
        let recorded = Rc::new(layer!(Recorded { record }));
        let unwatched = Rc::new(layer!(Unwatched { record, askings }));
        let requested = Rc::new(layer!(Requested { record, askings }));
        let lives = Rc::new(layer!(Lives(record, recorded, unwatched, requested)));
        let ties = Rc::new(layer!(Ties { record, lives }));
        let remarks = Rc::new(layer!(Remarks { record, lives }));

        let rbac = Rc::new(layer!(Rbac(lives)));
        let authors = Rc::new(layer!(Authors { catalogue, record, creations }));
        let actors = Rc::new(layer!(Actors { record, lives, ties }));
        let join = Rc::new(layer!(Join { record, askings, ties }));
        let inference = Rc::new(layer!(Inference { lives, ties, remarks }));
        let deletions = Rc::new(layer!(Deletions(join, inference)));
        let handlers = Rc::new(layer!(Handlers(catalogue, record, creations, lives, rbac, authors)));

        let waits = Rc::new(layer!(Waits { catalogue, record, lives, ties }));
        Case {
            walk: layer!(Walk { record, lives }),
            vitals: layer!(Vitals { record, lives, ties, authors, actors }),
            cascades: layer!(Cascades { catalogue, lives, ties, deletions, handlers }),
            triggers: layer!(Triggers { record, lives, ties, authors, inference, deletions }),
            stalls: layer!(Stalls(waits, stall_after)),
            catalogue,
            stall_after,
            record,
            creations,
            askings,
            lives,
            ties,
            remarks,
            rbac,
            authors,
            actors,
            deletions,
            handlers,
            waits,
        }
    }

    /// Makes English of a statement, for an answer.
    pub fn text(&self, statement: &Statement) -> String {
        statement.text(self.record.clock())
    }
}
