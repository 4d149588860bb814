//! All that one identity did.

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use kinquest_model::answer::{Entry, EntryKind, ErrorKind, Statement};
use kinquest_model::{
    AnswerError, GroupResource, Limit, ObjectKey, Request, RequestFilter, Source, Span, Time, say,
    service_account,
};

use super::entries::{named_by, request_entry};
use super::folding::{describe_fields, fold_repeats};
use super::steps::steps;
use super::strays::{READ_AHEAD, requests_in};
use super::sweeps::victims;
use crate::attribution::CREDENTIAL_ID;
use crate::case::Case;
use crate::lives::{Life, MAX_MEMBERS, Relative, holds};
use crate::record::{CLOCK_TOLERANCE, Reading, SLOW_DELIVERY};

/// Saying what a write changed takes a diff, so only the latest get one.
const MAX_DESCRIBED: usize = 200;

type Activity = (Vec<Relative>, Vec<Entry>, bool);

/// The username that a name stands for. Answers write a service account as `namespace:name`, and one that is
/// shared as `workload as namespace:name`.
pub fn username(case: &Case, name: &str) -> String {
    let short = name.rsplit_once(" as ").map_or(name, |(_, account)| account);
    let has_acted = |user: &String| {
        !case
            .record
            .requests(RequestFilter { limit: Some(Limit::Last(1)), ..RequestFilter::by(user) })
            .is_empty()
    };
    let readings = [name.to_owned(), format!("system:serviceaccount:{short}")];
    readings.into_iter().find(has_acted).unwrap_or_else(|| name.to_owned())
}

pub fn of(
    case: &Case,
    actor: &str,
    namespace: Option<&str>,
    span: Span,
    limit: usize,
    notes: &mut Vec<String>,
) -> Result<Activity, AnswerError> {
    let own = RequestFilter { namespace: namespace.map(str::to_owned), span, ..RequestFilter::by(actor) };
    let (requests, is_cut) = requests_in(case, own, limit * READ_AHEAD);
    if !case.record.has_source(Source::Audit) && !case.record.has_source(Source::Witness) {
        let error = AnswerError::new(
            ErrorKind::NotFound,
            "no requests were recorded, so nothing is known of any identity",
        );
        return Err(error.hint("import an audit log with `kinquest import FILE`, or record with `kinquest collect --audit-log PATH`"));
    } else if requests.is_empty() {
        notes.push(format!(
            "No request by {actor} was recorded in this range. A username must be given whole."
        ));
    }
    let (mut members, mut seen) = (Vec::new(), HashSet::new());
    let mut entries = token_origins(case, &requests);
    let has_audit = requests.iter().any(|request| request.source == Source::Audit);
    let named = requests.iter().enumerate().filter(|(_, it)| it.source == Source::Audit || !has_audit);
    let named = named.map(|(position, request)| (position, request.clone(), None));
    let swept = victims(case, &requests).into_iter().map(|(life, request)| (0, request, Some(life)));
    for (position, request, victim) in named.chain(swept) {
        let (request, is_full) = (&request, seen.len() >= MAX_MEMBERS);
        if is_full && victim.is_some() {
            break;
        }
        let life = victim.or_else(|| hit(case, request)).filter(|_| !is_full);
        let object = life.as_ref().map_or_else(|| named_by(case, request), |life| life.object.clone());
        let mut entry = request_entry(case, &object, request);
        if let Some((kind, summary)) = life
            .as_ref()
            .filter(|_| entry.kind == EntryKind::Request)
            .and_then(|life| effect(case, life, request, position + MAX_DESCRIBED >= requests.len()))
        {
            (entry.kind, entry.summary, entry.statement) = (kind, case.text(&summary), summary);
            entry.resource_version =
                request.reply().map(|reply| reply.resource_version).filter(|_| kind != EntryKind::Deleted);
        }
        entries.push(entry);
        members.extend(life.filter(|life| seen.insert(life.id.clone())).map(|life| Relative {
            life,
            depth: 0,
            tie: None,
        }));
    }
    entries.sort_by_key(|entry| entry.time);
    Ok((members, fold_repeats(entries), is_cut || seen.len() >= MAX_MEMBERS))
}

/// The life that a request named.
fn hit(case: &Case, request: &Request) -> Option<Rc<Life>> {
    if request.key.name.is_empty()
        || request.key.resource.is("events")
        || !(request.is_write() || request.failed())
    {
        return None;
    }
    let lives = case.lives.namesakes(&request.key);
    if let Some(uid) = request.carried_uid() {
        return lives.iter().find(|life| life.uid() == uid).cloned();
    }
    let at = if request.is_creation() && request.took_effect() {
        request.completed + SLOW_DELIVERY
    } else {
        request.completed
    };
    lives.iter().rfind(|life| life.born <= at && request.received <= life.span().to).cloned()
}

/// What a request did to a life, where the record shows that.
fn effect(
    case: &Case,
    life: &Life,
    request: &Rc<Request>,
    with_fields: bool,
) -> Option<(EntryKind, Statement)> {
    let is_it =
        |other: Option<Rc<Request>>| other.is_some_and(|other| other.natural_key() == request.natural_key());
    if !request.may_have_taken_effect() || !request.is_write() {
        return None;
    } else if request.is_deletion() {
        let (kind, summary) = if life.stamped.is_some() {
            (EntryKind::Stamped, say!("deletion asked for"))
        } else {
            (EntryKind::Deleted, say!("deleted"))
        };
        let summary = if request.is_eviction() { say!("evicted") } else { summary };
        return is_it(case.deletions.of(life)?.request.clone()).then_some((kind, summary));
    } else if request.is_creation() {
        return Some((EntryKind::Created, say!("created")));
    }
    let is_near = |time: Time| request.span().widened(SLOW_DELIVERY * 4).contains(time);
    let finalizer = holds(life).iter().find_map(|hold| {
        if hold.until.is_some_and(is_near) && is_it(case.authors.remover(life, hold)) {
            return Some((EntryKind::FinalizerRemoved, say!("removed the finalizer {}", hold.name)));
        }
        (is_near(hold.added.time()) && is_it(case.authors.adder(life, hold)))
            .then(|| (EntryKind::FinalizerAdded, say!("added the finalizer {}", hold.name)))
    });
    if finalizer.is_some() || !with_fields {
        return finalizer;
    }
    let (steps, _) = steps(
        case,
        life,
        Span::new(request.received - CLOCK_TOLERANCE, request.completed + SLOW_DELIVERY),
        10,
    );
    let own = steps.into_iter().find(|step| is_it(step.maker.clone()))?;
    Some((EntryKind::Changed, describe_fields(&own.fields)))
}

/// The requests that minted the tokens which an identity used, whenever that was.
fn token_origins(case: &Case, requests: &[Rc<Request>]) -> Vec<Entry> {
    let used = requests.iter().filter_map(|request| {
        Some((service_account(&request.user.username)?, request.user.extra_value(CREDENTIAL_ID)?))
    });
    let used: BTreeSet<_> = used.collect();
    let accounts: BTreeSet<_> = used.iter().map(|(account, _)| *account).collect();
    let mut entries = Vec::new();
    for account in accounts {
        let key = ObjectKey::new(GroupResource::named("serviceaccounts"), account.0, account.1);
        let minted = case
            .record
            .requests(RequestFilter { subresource: Some("token".to_owned()), ..RequestFilter::on(&key) });
        for request in minted.iter() {
            let Some(id) = request.annotations.get("authentication.kubernetes.io/issued-credential-id")
            else {
                continue;
            };
            if used.contains(&(account, id.as_str())) {
                let entry = request_entry(case, &case.record.kinds().reference(&key, ""), request);
                let statement = say!("minted the token {}, which this identity used", id);
                entries.push(Entry {
                    kind: EntryKind::TokenMinted,
                    summary: case.text(&statement),
                    statement,
                    ..entry
                });
            }
        }
    }
    entries
}
