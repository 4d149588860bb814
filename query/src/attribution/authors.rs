//! Finds the request that made a revision, and the field manager behind a change.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use kinquest_model::answer::Citation;
use kinquest_model::{Change, Pick, Request, Revision, Source, Span, Time, WRITE_VERBS};
use serde_json::Value;

use crate::catalogue::Catalogue;
use crate::lives::{Creations, Hold, Life, Turn, cite};
use crate::record::{
    CLOCK_TOLERANCE, Chronicle, Reading, SECOND, SLOW_DELIVERY, SLOWEST_DELIVERY, USUAL_DELIVERY,
};

/// How long before the request that fits another sender's must lie, to be taken for an earlier write.
const CLEAR_LEAD: Duration = Duration::from_millis(500);

/// What a revision changed, as far as that narrows down the request.
#[derive(Clone, Copy)]
pub enum Edit<'a> {
    Status,
    FinalizerAdded(&'a str),
    FinalizerRemoved(&'a str),
    Other,
}

/// A write with its reply read once.
pub struct Write {
    pub request: Rc<Request>,
    version: Option<String>,
}

impl Write {
    pub fn all(life: &Life, requests: &[Rc<Request>]) -> Vec<Write> {
        let writes =
            requests.iter().filter(|it| it.is_write() && it.may_have_taken_effect() && !it.is_creation());
        let own = writes.filter(|write| write.is_about(&life.object));
        own.map(|it| Write { request: it.clone(), version: it.reply().map(|reply| reply.resource_version) })
            .collect()
    }

    fn could_make(&self, edit: Edit<'_>, revision: &Revision) -> bool {
        let request = &self.request;
        let witnessed = request.finalizers.as_ref().filter(|_| request.source == Source::Witness);
        let is_whole = ["", "finalize"].contains(&request.subresource.as_str());
        let is_propagation = |name: &str| {
            ["foregroundDeletion", "orphan"].contains(&name) || name.starts_with("customresourcecleanup")
        };
        let is_plausible = match edit {
            Edit::FinalizerAdded(name) | Edit::FinalizerRemoved(name) if request.is_deletion() => {
                is_propagation(name) && matches!(edit, Edit::FinalizerAdded(_))
            }
            Edit::FinalizerAdded(name) if request.source == Source::Witness => {
                witnessed.is_some_and(|edit| edit.added.iter().any(|it| it == name))
            }
            Edit::FinalizerRemoved(name) if request.source == Source::Witness => {
                witnessed.is_some_and(|edit| edit.removed.iter().any(|it| it == name))
            }
            Edit::FinalizerAdded(_) | Edit::FinalizerRemoved(_) => is_whole,
            _ if request.is_deletion() || request.source == Source::Witness => false,
            Edit::Status => true,
            Edit::Other => request.subresource != "status",
        };
        // The reply to dropping the last finalizer has the version before it.
        is_plausible
            && (revision.change == Change::Deleted
                || self.version.as_ref().is_none_or(|it| *it == revision.resource_version))
    }
}

/// The one write among `writes` that made a revision; `None` where several senders' fit as well.
pub fn maker_among(writes: &[Write], revision: &Revision, edit: Edit<'_>) -> Option<Rc<Request>> {
    let latest = revision.time + CLOCK_TOLERANCE;
    let mut fitting: Vec<&Write> =
        writes.iter().filter(|it| it.request.received <= latest && it.could_make(edit, revision)).collect();
    if fitting.iter().any(|write| write.request.source == Source::Audit) {
        fitting.retain(|write| write.request.source == Source::Audit);
    }
    if revision.change != Change::Deleted {
        // A write that changes nothing is answered with the same version, so the first one made it.
        if let Some(first) = fitting.iter().find(|write| write.version.is_some()) {
            return Some(first.request.clone());
        }
    }
    if !revision.is_prompt() {
        return None;
    }
    let last = &fitting.last()?.request;
    // Nothing is written to an object once it is gone, so the last write that succeeded removed it.
    if revision.change == Change::Deleted && last.source == Source::Audit {
        return (revision.time - last.completed <= SLOWEST_DELIVERY).then(|| last.clone());
    }
    let delay = revision.time - last.completed;
    let rival =
        fitting.iter().rev().map(|write| &write.request).find(|other| other.sender() != last.sender());
    let is_clear = match rival {
        None => delay <= SLOW_DELIVERY * 4,
        Some(rival) if delay <= USUAL_DELIVERY => last.received - rival.completed >= CLEAR_LEAD,
        Some(rival) => delay <= SLOW_DELIVERY && revision.time - rival.completed > SLOW_DELIVERY * 2,
    };
    is_clear.then(|| last.clone())
}

pub struct Authors {
    pub catalogue: Arc<Catalogue>,
    pub record: Rc<Chronicle>,
    pub creations: Rc<Creations>,
}

impl Authors {
    pub fn maker(&self, life: &Life, revision: &Revision, edit: Edit<'_>) -> Option<Rc<Request>> {
        if revision.change == Change::Added {
            return self.creations.of(life);
        }
        let from =
            revision.since.unwrap_or(revision.time - SLOWEST_DELIVERY).max(life.born.whole_second() - SECOND);
        let requests = self.record.requests_on(
            &life.key,
            &WRITE_VERBS,
            Span::new(from, revision.time + CLOCK_TOLERANCE),
        );
        let maker = maker_among(&Write::all(life, &requests), revision, edit);
        maker.or_else(|| (!requests.is_empty()).then(|| self.maker_by_order(life, revision))?)
    }

    /// Writes in quick succession cannot be told apart by time. But where they did not overlap and each
    /// made one revision, the two are in the same order.
    fn maker_by_order(&self, life: &Life, revision: &Revision) -> Option<Rc<Request>> {
        const MOST: usize = 100;
        let around = Span::instant(revision.time).widened(SLOWEST_DELIVERY);
        let mut revisions = self.record.revisions(&life.id, Pick::Within { span: around, limit: MOST });
        let covered = Span::instant(revision.time).widened(USUAL_DELIVERY);
        if revisions.len() == MOST
            || revision.source != Source::Watch
            || !self.record.is_audited(&life.key, covered)
        {
            return None;
        }
        let is_by_delete = |it: &Revision| {
            let deadlines = life.turns.iter().map(|turn| (turn.revision.position(), turn.shape.deadline));
            let before =
                deadlines.clone().rfind(|(position, _)| *position < it.position()).and_then(|it| it.1);
            deadlines.into_iter().any(|(position, deadline)| position == it.position() && deadline != before)
                || (it.change == Change::Deleted && life.shape().finalizers.is_empty())
        };
        revisions.retain(|it| matches!(it.change, Change::Modified | Change::Deleted) && !is_by_delete(it));
        let own = Span::new(
            around.from.max(self.creations.of(life).map_or(life.born, |it| it.received)),
            around.to.min(life.span().to),
        );
        let mut writes = self.record.requests_on(&life.key, &["update", "patch"], own).to_vec();
        writes.retain(|write| write.took_effect() && write.code() != Some(201));

        let mut times: Vec<_> =
            revisions.iter().map(|it| it.time).chain(writes.iter().map(|it| it.received)).collect();
        times.sort();
        let burst =
            times.chunk_by(|a, b| *b - *a <= SLOW_DELIVERY).find(|burst| burst.contains(&revision.time))?;
        let burst = Span::new(*burst.first()?, *burst.last()?);
        revisions.retain(|it| burst.contains(it.time));
        writes.retain(|write| burst.contains(write.received));
        let is_paired = writes.len() == revisions.len()
            && writes.windows(2).all(|pair| pair[0].completed <= pair[1].received + CLOCK_TOLERANCE / 10)
            && writes
                .iter()
                .zip(&revisions)
                .all(|(write, made)| made.is_prompt() && write.received <= made.time + CLOCK_TOLERANCE);
        let position =
            revisions.iter().position(|it| it.position() == revision.position()).filter(|_| is_paired)?;
        Some(writes[position].clone())
    }

    pub fn adder(&self, life: &Life, hold: &Hold<'_>) -> Option<Rc<Request>> {
        if hold.is_from_creation() {
            // Admission adds the platform's own to a new object.
            let is_admitted =
                self.catalogue.is_platform(hold.name) && finalizer_manager(hold.added, hold.name).is_none();
            return self.creations.of(life).filter(|_| !is_admitted);
        }
        self.maker(life, &hold.added.revision, Edit::FinalizerAdded(hold.name)).filter(|_| !hold.is_initial)
    }

    pub fn remover(&self, life: &Life, hold: &Hold<'_>) -> Option<Rc<Request>> {
        self.maker(life, hold.removed?, Edit::FinalizerRemoved(hold.name))
    }

    pub fn cite_creation(&self, life: &Life) -> Option<Citation> {
        let first = || life.turns.first().map(|turn| cite(life, &turn.revision, "first seen"));
        self.creations.of(life).map(|request| request.cite(&life.object)).or_else(first)
    }
}

fn managers(body: &Value) -> impl Iterator<Item = &Value> {
    body["metadata"]["managedFields"].as_array().into_iter().flatten()
}

/// The field manager that owns a finalizer, and the second in which it last wrote.
pub fn finalizer_manager(turn: &Turn, finalizer: &str) -> Option<(String, Option<Time>)> {
    let field = format!("v:{}", Value::from(finalizer));
    let entry = managers(turn.body())
        .find(|it| it["fieldsV1"]["f:metadata"]["f:finalizers"].get(&field).is_some())?;
    Some((entry["manager"].as_str()?.to_owned(), entry["time"].as_str().and_then(|time| time.parse().ok())))
}

/// The field manager whose entry a change touched, if there is just one that gained by it.
pub fn change_manager(before: &Value, after: &Value) -> Option<String> {
    let same = |a: &Value, b: &Value| {
        ["manager", "operation", "subresource"].iter().all(|field| a[field] == b[field])
    };
    let wrote = |entry: &&Value| {
        managers(before).find(|old| same(old, entry)).is_none_or(|old| old["time"] != entry["time"])
    };
    match managers(after).filter(wrote).collect::<Vec<_>>()[..] {
        [entry] => entry["manager"].as_str().map(str::to_owned),
        _ => None,
    }
}
