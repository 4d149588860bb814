//! Every layer below the rules, on one clock.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use kinquest_model::answer::Statement;

use crate::attribution::{
    Actors, Askers, Authors, Cascades, Deletions, Edits, Handlers, Inference, Join, Motives, Platform, Rbac,
    Trackers, Triggers, Vitals,
};
use crate::catalogue::Catalogue;
use crate::lives::{
    Askings, Creations, LifeId, Lives, Mentions, Recorded, Remarks, Requested, Ties, Unwatched, Walk,
};
use crate::memo::Memo;
use crate::record::Chronicle;
use crate::waits::{OperatorWaits, Stalls, Waits};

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
    pub mentions: Rc<Mentions>,
    pub remarks: Rc<Remarks>,
    pub walk: Walk,
    pub rbac: Rc<Rbac>,
    pub authors: Rc<Authors>,
    pub actors: Rc<Actors>,
    pub deletions: Rc<Deletions>,
    pub handlers: Rc<Handlers>,
    pub vitals: Vitals,
    pub edits: Rc<Edits>,
    pub trackers: Rc<Trackers>,
    pub cascades: Rc<Cascades>,
    pub triggers: Triggers,
    pub waits: Rc<Waits>,
    pub stalls: Stalls,
    /// Whether a life only repeats the one before it, which every life of a name would otherwise work out again.
    pub repeats: Memo<LifeId, bool>,
}

impl Case {
    pub fn new(record: Chronicle, catalogue: Arc<Catalogue>, stall_after: Duration) -> Case {
        /// Builds a layer from clones of the layers that it holds.
        macro_rules! layer {
            ($layer:ident { $($held:ident),* }) => { $layer { $($held: $held.clone()),* } };
            ($layer:ident ( $($held:ident),* )) => { $layer::new($($held.clone()),*) };
        }
        let record = Rc::new(record);
        let creations = Rc::new(layer!(Creations(record)));
        let askings = Rc::new(layer!(Askings { record, creations }));
        let recorded = Rc::new(layer!(Recorded { record }));
        let unwatched = Rc::new(layer!(Unwatched { record, askings }));
        let requested = Rc::new(layer!(Requested { record, askings }));
        let lives = Rc::new(layer!(Lives(record, recorded, unwatched, requested)));
        let ties = Rc::new(layer!(Ties { record, lives }));
        let mentions = Rc::new(layer!(Mentions(record, lives)));
        let remarks = Rc::new(layer!(Remarks { record, lives }));

        let rbac = Rc::new(layer!(Rbac(lives)));
        let actors = Rc::new(layer!(Actors { record, lives, ties }));
        let askers = Rc::new(layer!(Askers { record, creations, askings }));
        let join = Rc::new(layer!(Join { record, askers, ties }));
        let inference = Rc::new(layer!(Inference { lives, ties, remarks }));
        let deletions = Rc::new(layer!(Deletions(join, inference)));
        let authors = Rc::new(layer!(Authors(catalogue, record, creations, deletions)));
        let edits = Rc::new(layer!(Edits(record, creations, authors)));
        let handlers = Rc::new(layer!(Handlers(catalogue, lives, rbac, edits)));
        let trackers = Rc::new(layer!(Trackers { catalogue, record, lives }));
        let motives = Rc::new(layer!(Motives { lives, ties, edits, trackers }));
        let cascades = Rc::new(layer!(Cascades(ties, mentions, deletions, handlers, trackers)));
        let platform = Rc::new(layer!(Platform(lives, ties, inference, deletions, motives)));

        let operators =
            Rc::new(layer!(OperatorWaits(catalogue, ties, mentions, remarks, askings, deletions, handlers)));
        let waits = Rc::new(layer!(Waits(catalogue, ties, operators)));
        Case {
            walk: layer!(Walk { record, lives }),
            vitals: layer!(Vitals { record, lives, ties, edits, actors }),
            triggers: layer!(Triggers {
                creations,
                ties,
                remarks,
                deletions,
                trackers,
                motives,
                cascades,
                platform
            }),
            stalls: layer!(Stalls(record, waits, stall_after)),
            repeats: Memo::default(),
            mentions,
            edits,
            trackers,
            cascades,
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
