//! One step's fields, each with who set it and when.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use kinquest_model::answer::{Actor, BlamedField, Confidence, FieldBasis};
use kinquest_model::{Change, Request, Revision};
use serde_json::Value;

use super::steps::Step;
use crate::attribution::{Credit, Credits, is_identity};
use crate::case::Case;
use crate::fields::{Leaf, Pattern, leaves};
use crate::lives::{Asked, Life};
use crate::record::Reading;

/// The fields that a step changed and a pattern picks, each with its credit.
pub fn credited<T>(
    case: &Case,
    step: &Step,
    pattern: &Pattern,
    mut take: impl FnMut(&Credits, &Leaf) -> T,
) -> Vec<T> {
    let (before, after) = (step.before.whole(), step.after.whole());
    // Dropping the last finalizer shows only as the object's disappearance.
    let released = (step.revision.change == Change::Deleted).then(|| {
        let mut last = Value::clone(&before);
        last.pointer_mut("/metadata/finalizers").map(Value::take);
        last
    });
    let after = released.as_ref().unwrap_or(&after);
    let mut picked = leaves(&before, after);
    picked.retain(|leaf| pattern.picks(leaf));
    let credits = OnceCell::new();
    let read = || Credits::new(&case.record, &step.revision, [&before, after], step.maker.as_ref());
    picked.iter().map(|leaf| take(credits.get_or_init(read), leaf)).collect()
}

/// Puts the fields of one revision into an answer's terms.
pub struct Blamer<'a> {
    case: &'a Case,
    life: &'a Life,
    revision: &'a Revision,
    /// Of the request that was last credited.
    actor: RefCell<Option<(Rc<Request>, Actor)>>,
}

impl<'a> Blamer<'a> {
    pub fn new(case: &'a Case, life: &'a Life, revision: &'a Revision) -> Blamer<'a> {
        Blamer { case, life, revision, actor: RefCell::default() }
    }

    /// A field that the revision changed.
    pub fn changed(&self, credits: &Credits, leaf: &Leaf) -> BlamedField {
        let (credit, revision) = (credits.of(leaf), self.revision);
        let (at, since) = match &credit.request {
            _ if credit.basis == FieldBasis::BeforeRecord => return self.undated(credit, leaf),
            _ if revision.is_prompt() && credits.is_one_write => (revision.time, None),
            Some(request) => (request.completed, None),
            None => (revision.time, credits.since),
        };
        BlamedField { at: Some(at), since, ..self.field(credit, leaf) }
    }

    /// A field that was already so in the revision, whose state is `state`.
    pub fn standing(&self, basis: FieldBasis, state: &Value, leaf: &Leaf) -> BlamedField {
        self.undated(Credit::standing(basis, state, leaf), leaf)
    }

    /// An object dates its own creation and its stamp, however late it is first seen.
    fn undated(&self, credit: Credit, leaf: &Leaf) -> BlamedField {
        let (case, life) = (self.case, self.life);
        let is_stamp = leaf.is_within(&["metadata", "deletionTimestamp"])
            && matches!(life.asked, Some(Asked::Stamp { .. }));
        let (at, request) = if is_stamp {
            (life.stamped, case.deletions.of(life).and_then(|it| Some((it.request.clone()?, it.confidence))))
        } else if is_identity(leaf) && life.is_birth_known {
            (Some(life.born), case.creations.of(life).map(|request| (request, Confidence::Correlated)))
        } else {
            (None, None)
        };
        let credit = match request {
            Some((request, confidence)) => {
                Credit { request: Some(request), ..Credit::new(FieldBasis::Request, confidence) }
            }
            None => credit,
        };
        BlamedField { at, ..self.field(credit, leaf) }
    }

    fn actor(&self, request: &Rc<Request>) -> Actor {
        let mut last = self.actor.borrow_mut();
        last.take_if(|(known, _)| !Rc::ptr_eq(known, request));
        last.get_or_insert_with(|| (request.clone(), self.case.actors.of(request))).1.clone()
    }

    fn field(&self, credit: Credit, leaf: &Leaf) -> BlamedField {
        let Credit { basis, confidence, request, manager, webhook, possible_webhooks } = credit;
        let change = leaf.change();
        BlamedField {
            path: change.path,
            pointer: None,
            value: change.after,
            before: change.before,
            at: None,
            since: None,
            seen_at: self.revision.time,
            resource_version: self.revision.resource_version.clone(),
            actor: request
                .as_ref()
                .filter(|_| basis == FieldBasis::Request)
                .map(|request| self.actor(request)),
            request: request.map(|request| request.note()),
            manager,
            confidence,
            basis,
            webhook,
            possible_webhooks,
        }
    }
}

/// The fields that a step changed and a pattern picks.
pub fn changed_fields(case: &Case, life: &Life, step: &Step, pattern: &Pattern) -> Vec<BlamedField> {
    let blamer = Blamer::new(case, life, &step.revision);
    credited(case, step, pattern, |credits, leaf| blamer.changed(credits, leaf))
}
