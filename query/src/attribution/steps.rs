//! What each revision changed, and what that says of the request that made it.

use std::rc::Rc;

use kinquest_model::answer::FieldChange;
use kinquest_model::{Change, Json, Request, Revision, Shape, Source, Time};
use serde_json::{Value, json};

use super::state::State;
use crate::lives::{condition, could_have_written};

pub struct Step {
    pub revision: Revision,
    /// The position and time of the revision before it.
    pub previous: Option<(u64, Time)>,
    pub before: State,
    pub after: State,
    pub fields: Vec<FieldChange>,
    pub maker: Option<Rc<Request>>,
    /// States in between may be missing, so it may also show what others changed.
    pub(super) is_mixed: bool,
    /// It is the object's first state.
    pub(super) is_birth: bool,
    pub is_stamp: bool,
    /// The finalizers that it added and removed.
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

/// The steps from each revision to the next, with no maker yet.
pub fn steps_from(previous: Option<Revision>, revisions: Vec<Revision>) -> Vec<Step> {
    let value = |revision: &Revision| Rc::new(revision.body.as_ref().map(Json::value).unwrap_or_default());
    let mut before = previous.as_ref().map(value).unwrap_or_default();
    let mut state = State::new(&before, previous.as_ref().and_then(|it| it.body.as_ref()));
    let mut old = previous.as_ref().and_then(Revision::shape);
    let mut previous = previous.map(|it| (it.position(), it.time));
    let lacking = |from: &Option<Shape>, other: &Option<Shape>| -> Vec<String> {
        let names = from.iter().flat_map(|shape| &shape.finalizers);
        names
            .filter(|name| other.as_ref().is_none_or(|other| !other.finalizers.contains(name)))
            .cloned()
            .collect()
    };
    let has_stamp = |shape: &Option<Shape>| shape.as_ref().is_some_and(|shape| shape.deadline.is_some());
    let step = |revision: Revision| {
        let is_gone = revision.change == Change::Deleted;
        let (after, new) = if is_gone { (Rc::default(), None) } else { (value(&revision), revision.shape()) };
        let fields = match after["kind"] == "PartialObjectMetadata" {
            _ if is_gone => Vec::new(),
            true => crate::fields::changes(
                &json!({"metadata": before["metadata"]}),
                &json!({"metadata": after["metadata"]}),
            ),
            false => crate::fields::changes(&before, &after),
        };
        let step = Step {
            previous: previous.replace((revision.position(), revision.time)),
            before: std::mem::replace(&mut state, State::new(&after, revision.body.as_ref())),
            is_stamp: has_stamp(&new) && old.is_some() && !has_stamp(&old),
            added: lacking(&new, &old),
            removed: lacking(&old, &new),
            maker: None,
            is_mixed: false,
            is_birth: revision.change == Change::Added,
            revision,
            after: state.clone(),
            fields,
        };
        (before, old) = (after, new);
        step
    };
    revisions.into_iter().map(step).collect()
}

pub const EVICTED: &str = "EvictionByEvictionAPI";

/// An eviction puts this condition on a pod just before it deletes it.
pub fn is_marked_evicted(pod: &Value) -> bool {
    condition(pod, "DisruptionTarget").is_some_and(|it| it["status"] == "True" && it["reason"] == EVICTED)
}

fn is_under(path: &str, top: &str) -> bool {
    path.strip_prefix(top).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

impl Step {
    /// Its maker, if all that it shows is that one's work.
    pub fn author(&self) -> Option<&Rc<Request>> {
        self.maker.as_ref().filter(|_| !self.is_mixed)
    }

    pub fn is_gone(&self) -> bool {
        self.revision.change == Change::Deleted
    }

    /// The watch shows every revision, so one request made all of this step. A reply can date a revision that
    /// was only listed, which then follows no other.
    pub fn is_single(&self) -> bool {
        self.revision.source == Source::Watch
            && (self.previous.is_some() || self.revision.change != Change::Modified)
            && !self.revision.relisted
            && self.revision.change != Change::Listed
    }

    /// The delete that takes away the last of a pod's grace period also removes it, in a revision of its own.
    pub fn ends_grace(&self) -> bool {
        self.is_gone() && self.is_single() && self.removed.is_empty()
    }

    pub fn changes(&self, top: &str) -> bool {
        self.fields.iter().any(|field| is_under(&field.path, top))
    }

    pub fn changes_only(&self, tops: &[&str]) -> bool {
        self.fields.iter().all(|field| tops.iter().any(|top| is_under(&field.path, top)))
    }

    /// Whether a request of this verb, subresource, body and field manager can have made it.
    pub fn could_be_by(&self, request: &Request) -> bool {
        // Without the state before it, nothing is known of what it changed.
        if self.before.is_null() {
            return true;
        }
        let grace = "metadata.deletionGracePeriodSeconds";
        if is_marked_evicted(&self.after) && !is_marked_evicted(&self.before) && self.is_single() {
            return request.is_eviction();
        } else if self.changes(grace) || (self.is_gone() && self.removed.is_empty()) {
            return request.is_deletion();
        } else if request.source == Source::Witness {
            let edit = request.finalizers.as_ref();
            return edit.is_some_and(|edit| edit.added == self.added && edit.removed == self.removed);
        }
        let touches_finalizers = !self.added.is_empty() || !self.removed.is_empty();
        let is_allowed = match request.subresource.as_str() {
            _ if request.is_deletion() => false,
            // Where status has no subresource of its own, a change to it raises the generation.
            "" => touches_finalizers || self.fields.is_empty() || !self.changes_only(&["status"]),
            "finalize" => touches_finalizers,
            // The API server takes its finalizer off a CRD in a write to the status.
            "status" if touches_finalizers => self.before["kind"] == "CustomResourceDefinition",
            "status" | "approval" => self.changes("status") && self.changes_only(&["status", "metadata"]),
            "scale" | "resize" | "ephemeralcontainers" => self.changes("spec"),
            "binding" => return self.changes("spec.nodeName"),
            _ => false,
        };
        // Scaling to zero leaves no entry, since a Scale with no replicas has no fields.
        let sets_a_field = request.subresource != "scale"
            && self.fields.iter().any(|field| field.after.is_some() && field.path != "metadata.generation");
        is_allowed
            && self.is_in_patch(request)
            && (self.is_gone()
                || could_have_written(
                    request,
                    &self.before,
                    &self.after,
                    sets_a_field && self.removed.is_empty(),
                ))
    }

    /// A merge patch changes only what it mentions, though admission may add to that.
    fn is_in_patch(&self, request: &Request) -> bool {
        let patch = request.request_body.as_ref().filter(|_| request.verb == "patch").map(Json::value);
        // An apply also removes what it leaves out.
        let Some(patch) = patch.filter(|patch| patch.is_object() && patch.get("kind").is_none()) else {
            return true;
        };
        let mentions = |path: &str| {
            let mut steps = path.split(['.', '[']);
            match (steps.next(), steps.next()) {
                (Some("metadata"), Some(field)) => {
                    patch["metadata"].as_object().is_some_and(|it| it.keys().any(|key| key.ends_with(field)))
                }
                (Some("data"), _) if patch.get("stringData").is_some() => true,
                (top, _) => top.is_some_and(|top| patch.get(top).is_some()),
            }
        };
        let finalizers = ["metadata.finalizers", "spec.finalizers"].into_iter().filter(|_| self.is_gone());
        self.fields.iter().map(|field| field.path.as_str()).chain(finalizers).any(mentions)
    }
}
