//! Decides who set one field of a revision.
//!
//! The request that made a revision need not have written all that differs from the state before it: states in
//! between may be missing, and the API server and its webhooks write too.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, FieldBasis, MutatingWebhook};
use kinquest_model::{Change, Limit, Pick, Request, RequestFilter, Revision, Source, Span, Time};
use serde_json::Value;

use super::ownership::Manager;
use super::payload::{Mention, Payload};
use crate::fields::Leaf;
use crate::lives::change_manager;
use crate::record::{Chronicle, Reading, SLOW_DELIVERY};

#[derive(Clone, PartialEq)]
pub struct Credit {
    pub basis: FieldBasis,
    pub confidence: Confidence,
    /// The request in which it was set, whoever set it.
    pub request: Option<Rc<Request>>,
    pub manager: Option<String>,
    pub webhook: Option<MutatingWebhook>,
    pub possible_webhooks: Vec<MutatingWebhook>,
}

impl Credit {
    pub fn new(basis: FieldBasis, confidence: Confidence) -> Credit {
        Credit {
            basis,
            confidence,
            request: None,
            manager: None,
            webhook: None,
            possible_webhooks: Vec::new(),
        }
    }

    /// For a field that no change on hand accounts for, which goes to the manager that owns it.
    pub fn standing(basis: FieldBasis, state: &Value, leaf: &Leaf) -> Credit {
        let latest = Manager::owning(state, &leaf.route).into_iter().max_by_key(|it| it.time());
        let confidence = if latest.is_some() { Confidence::Inferred } else { Confidence::Unknown };
        Credit { manager: latest.map(|it| it.name().to_owned()), ..Credit::new(basis, confidence) }
    }
}

/// How many of the writes between two states are searched for the one that set a field.
const MOST_BETWEEN: usize = 50;

struct Writer {
    request: Rc<Request>,
    payload: Payload,
    manager: Option<String>,
    /// Its reply has the revision's version.
    is_proven: bool,
}

impl Writer {
    fn new(request: &Rc<Request>, revision: &Revision) -> Writer {
        Writer {
            payload: Payload::of(request),
            manager: request.field_manager(),
            is_proven: request.reply().is_some_and(|it| it.resource_version == revision.resource_version),
            request: request.clone(),
        }
    }

    /// The version that the object had to have.
    fn precondition(&self) -> Option<&str> {
        let version = self.payload.precondition().unwrap_or(&self.request.resource_version);
        Some(version).filter(|version| !["", "0"].contains(version))
    }

    /// Whether its body has only what its sender meant to write. An update carries along what others wrote.
    fn is_deliberate(&self) -> bool {
        self.request.verb != "update" || self.request.subresource == "scale"
    }
}

/// One revision, with the state on record before it.
pub struct Credits<'a> {
    revision: &'a Revision,
    before: &'a Value,
    after: &'a Value,
    maker: Option<Writer>,
    /// One write led from the one state to the other.
    pub is_one_write: bool,
    /// Unless the revision is one prompt write: since when the object may have been changing.
    pub since: Option<Time>,
    /// Where states are missing, the writes of that time, oldest first.
    between: Vec<Writer>,
}

impl<'a> Credits<'a> {
    pub fn new(
        record: &Chronicle,
        revision: &'a Revision,
        [before, after]: [&'a Value; 2],
        maker: Option<&Rc<Request>>,
    ) -> Credits<'a> {
        let maker = maker.map(|request| Writer::new(request, revision));
        let is_one_write = match (revision.change, maker.as_ref().and_then(Writer::precondition)) {
            (Change::Added, _) => !revision.relisted || maker.as_ref().is_some_and(|it| it.is_proven),
            (Change::Listed, _) => false,
            (_, Some(version)) => before["metadata"]["resourceVersion"] == version,
            _ => !before.is_null() && was_watched(record, revision),
        };
        let previous = || {
            let earlier = record.revisions(&revision.uid, Pick::At(revision.time.shifted(-1))).pop();
            earlier.filter(|it| it.position() < revision.position()).map(|it| it.time)
        };
        let since = revision.since.filter(|it| *it > Time::MIN).or_else(|| (!is_one_write).then(previous)?);
        let writes = since.filter(|_| !is_one_write).map(|since| {
            let (span, limit) = (Span::new(since, revision.time), Some(Limit::Last(MOST_BETWEEN)));
            record.requests(RequestFilter {
                verbs: &["patch", "update"],
                span,
                limit,
                ..RequestFilter::on(&revision.key)
            })
        });
        let is_own =
            |it: &&Rc<Request>| it.took_effect() && it.carried_uid().is_none_or(|uid| uid == revision.uid);
        let between = writes.iter().flat_map(|writes| writes.iter()).filter(is_own);
        let between =
            between.map(|request| Writer::new(request, revision)).filter(Writer::is_deliberate).collect();
        Credits { revision, before, after, maker, is_one_write, since, between }
    }

    pub fn of(&self, leaf: &Leaf) -> Credit {
        let owners = if leaf.after.is_some() { Manager::owning(self.after, &leaf.route) } else { Vec::new() };
        // Of the last writes that sent this value, the first changed the field.
        let mentions = self.between.iter().rev().map(|writer| (writer, writer.payload.mention(leaf)));
        let naming = mentions.filter(|(_, mention)| *mention > Mention::Absent);
        let sender =
            naming.take_while(|(_, mention)| *mention == Mention::Exact).last().map(|(writer, _)| writer);
        let mut writers = sender.filter(|_| !is_one_of_a_set(leaf)).into_iter().chain(&self.maker);
        writers
            .find_map(|it| self.by_request(it, leaf, &owners))
            .unwrap_or_else(|| self.by_manager(leaf, &owners))
    }

    fn by_request(&self, writer: &Writer, leaf: &Leaf, owners: &[Manager]) -> Option<Credit> {
        let Writer { request, payload, manager, is_proven } = writer;
        let (mention, is_implied) = (payload.mention(leaf), is_implied(request, leaf));
        let is_own = |owner: &&Manager| manager.as_deref() == Some(owner.name());
        let writers: Vec<_> = owners.iter().filter(|it| it.wrote_since(self.before, &leaf.route)).collect();
        let is_anothers = manager.is_some() && !writers.is_empty() && !writers.iter().any(is_own);
        if !is_implied && (is_anothers || !is_in_reach(request, leaf)) {
            return None;
        }
        let confidence =
            if *is_proven && self.is_one_write { Confidence::Proven } else { Confidence::Correlated };
        let credit = |basis| Credit { request: Some(request.clone()), ..Credit::new(basis, confidence) };
        let is_sent = is_implied || mention == Mention::Exact;
        if let Some(webhook) = payload.webhook_behind(leaf).filter(|_| !is_sent) {
            return Some(Credit { webhook: Some(webhook), ..credit(FieldBasis::Webhook) });
        }
        let owner = owners.iter().find(is_own).or(writers.first().copied());
        let is_the_senders = match self.is_one_write {
            _ if is_implied => true,
            true if is_bookkeeping(leaf) || request.is_deletion() => false,
            true if owner.is_some() || leaf.after.is_none() => true,
            // A body is logged with its defaults, and a new object's status is the server's.
            true if self.has_managers() => is_sent && !leaf.is_within(&["status"]),
            true => mention > Mention::Absent || !payload.is_logged(),
            false if is_sent && writer.is_deliberate() => true,
            false => return None,
        };
        // Nobody owns what was removed.
        let remover = manager.clone().filter(|_| leaf.after.is_none() && self.has_managers());
        let may_be_changed = !is_sent && !is_bookkeeping(leaf);
        let possible_webhooks = if may_be_changed { payload.unseen_webhooks() } else { Vec::new() };
        Some(Credit {
            confidence: if possible_webhooks.is_empty() { confidence } else { Confidence::Inferred },
            manager: owner.map(|it| it.name().to_owned()).or(remover).filter(|_| is_the_senders),
            possible_webhooks,
            ..credit(if is_the_senders { FieldBasis::Request } else { FieldBasis::Admission })
        })
    }

    fn by_manager(&self, leaf: &Leaf, owners: &[Manager]) -> Credit {
        if self.before.is_null() && self.revision.change != Change::Added {
            return Credit::standing(FieldBasis::BeforeRecord, self.after, leaf);
        }
        // A manager's time has whole seconds, so a second write within one leaves no trace.
        let earliest: Time = self.revision.since.unwrap_or(self.revision.time) - SLOW_DELIVERY;
        let is_recent = |owner: &&Manager| owner.time().is_none_or(|time| time >= earliest.whole_second());
        let writers = owners.iter().filter(|it| it.wrote_since(self.before, &leaf.route));
        let owner = writers.max_by_key(|it| it.time()).or(owners.iter().find(is_recent));
        let writer = || change_manager(self.before, self.after).filter(|_| self.is_one_write);
        let manager = match owner {
            Some(owner) => Some(owner.name().to_owned()),
            None if leaf.after.is_none() || is_identity(leaf) => writer(),
            None if is_bookkeeping(leaf) || (self.has_managers() && writer().is_some()) => {
                return Credit::new(FieldBasis::Admission, Confidence::Inferred);
            }
            None => None,
        };
        match manager {
            Some(_) => Credit { manager, ..Credit::new(FieldBasis::Manager, Confidence::Inferred) },
            None => Credit::new(FieldBasis::Unknown, Confidence::Unknown),
        }
    }

    /// Whether a field that no manager owns is known to have been written by none.
    fn has_managers(&self) -> bool {
        Manager::all(self.after).any(Manager::lists_its_fields)
    }
}

/// Only a watch shows every revision: an audit log may be one API server's of several.
fn was_watched(record: &Chronicle, revision: &Revision) -> bool {
    // An audit reply can date a revision that the watch only listed. The latest are ahead of the last heartbeat.
    let seen = record.sight().seen(Source::Watch, &revision.key);
    let is_in_sight =
        seen.iter().find(|span| span.to >= revision.time).is_none_or(|span| span.from <= revision.time);
    revision.source == Source::Watch && !revision.relisted && (is_in_sight || revision.since.is_some())
}

/// A patch to the finalizers usually lists the others' too.
fn is_one_of_a_set(leaf: &Leaf) -> bool {
    is_metadata(leaf, &["finalizers"])
}

fn is_metadata(leaf: &Leaf, fields: &[&str]) -> bool {
    fields.iter().any(|field| leaf.is_within(&["metadata", field]))
}

/// What a create says in its address, and nothing changes later.
pub fn is_identity(leaf: &Leaf) -> bool {
    leaf.is_within(&["apiVersion"]) || leaf.is_within(&["kind"]) || is_metadata(leaf, &["name", "namespace"])
}

fn is_bookkeeping(leaf: &Leaf) -> bool {
    is_metadata(leaf, &["uid", "creationTimestamp", "generation", "selfLink"])
}

/// Whether a request sets the field by being what it is, whatever its body has.
fn is_implied(request: &Request, leaf: &Leaf) -> bool {
    let is_propagation = |name: &Value| name == "foregroundDeletion" || name == "orphan";
    match request.subresource.as_str() {
        _ if request.is_deletion() => {
            is_metadata(leaf, &["deletionTimestamp", "deletionGracePeriodSeconds"])
                || (is_metadata(leaf, &["finalizers"]) && leaf.after.as_deref().is_some_and(is_propagation))
        }
        "binding" => leaf.is_within(&["spec", "nodeName"]),
        _ => is_identity(leaf) && leaf.before.is_none() && request.code() == Some(201),
    }
}

/// Whether a request of its kind can change the field at all.
fn is_in_reach(request: &Request, leaf: &Leaf) -> bool {
    let (is_spec, is_status) = (leaf.is_within(&["spec"]), leaf.is_within(&["status"]));
    is_bookkeeping(leaf)
        || match request.subresource.as_str() {
            _ if request.is_deletion() => {
                is_status || (is_metadata(leaf, &["finalizers"]) && leaf.after.is_some())
            }
            "status" | "approval" | "binding" => is_status || leaf.is_within(&["metadata"]),
            "scale" => is_spec && leaf.after.as_ref().is_none_or(|value| value.is_number()),
            "ephemeralcontainers" | "resize" => is_spec || is_status,
            _ => true,
        }
}
