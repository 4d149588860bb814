//! The limits of an answer, and what would lift them.

use std::rc::Rc;

use kinquest_model::answer::{Clock, Fact, State, short_user};
use kinquest_model::{LifeFilter, Request, Revision, Source, Span, Time, say, spoken};

use super::deletion::{doubt_of_log, doubts};
use super::scope;
use crate::case::Case;
use crate::lives::Life;
use crate::record::{Reading, SECOND};

/// A watch that lasted less than this was a snapshot.
const SNAPSHOT: std::time::Duration = std::time::Duration::from_millis(1);

/// Whether the record has only lists of the cluster, and nothing in between.
pub fn is_snapshot(case: &Case) -> bool {
    let has_lists = case.record.has_source(Source::Watch) || case.record.has_source(Source::Dump);
    has_lists && case.record.sight().extent().is_some() && !case.record.sight().has_watched(SNAPSHOT)
}

/// What every answer says, such as that an import is unfinished.
pub fn caveats(case: &Case) -> Vec<String> {
    case.record.lookups.caveats().into_iter().map(|gap| format!("Beware that {}.", gap.reason)).collect()
}

pub fn of_record(case: &Case) -> Vec<String> {
    let mut notes = caveats(case);
    match case.record.sight().extent() {
        None if case.record.lookups.at < Time::MAX => {
            notes.push(format!("Nothing had been recorded by {}.", case.record.lookups.at))
        }
        None => notes.push(
            "Nothing has been recorded yet: run `kinquest collect` or `kinquest import FILE`.".to_owned(),
        ),
        Some(extent)
            if case.record.lookups.at < Time::MAX && case.record.lookups.at - extent.to > SECOND * 10 =>
        {
            notes.push(format!(
                "The record ends at {}, {} before the moment asked about.",
                extent.to,
                spoken(case.record.lookups.at - extent.to)
            ));
        }
        Some(_) => {}
    }
    if is_snapshot(case) {
        let lacks = if case.record.has_source(Source::Audit) {
            ""
        } else {
            "who deleted what, who added each finalizer, "
        };
        notes.push(format!(
            "This is a snapshot. A recording (`kinquest collect`) would add {lacks}what went before and whether a wait is shrinking."
        ));
    }
    notes
}

/// For an answer about everything in a namespace or the cluster, in which finding nothing reads as health.
pub fn of_survey(case: &Case, namespace: Option<&str>) -> Vec<String> {
    let mut notes = of_record(case);
    if case.record.sight().extent().is_none() {
        return notes;
    }
    let unseen = scope::unseen_by_survey(case, namespace);
    notes.extend(unseen.and_then(|unseen| scope::note(case, unseen, namespace)));
    let mut unlisted = case.record.sight().unlisted(namespace);
    while let Some(reason) = unlisted.first().map(|first| first.reason.clone()) {
        let alike = Fact::list(unlisted.extract_if(.., |it| it.reason == reason).map(|it| it.resource));
        notes.push(
            say!("This says nothing of {}, which could not be listed: {}.", alike, Fact::quote(&reason))
                .text(Clock::DATED),
        );
    }
    if !case.record.sight().has_watched(SNAPSHOT) {
        notes.extend(doubt_of_log(case));
    }
    notes
}

/// Requests that the verdict does not rest on, but that change how it reads.
fn of_other_deletes(case: &Case, life: &Life) -> Option<String> {
    let (by, at) = (
        |it: &Request| short_user(it.username()).to_owned(),
        |it: &Request| case.record.clock().seconds(it.received),
    );
    let Some(attribution) = case.deletions.of(life) else {
        let unseen =
            life.turns.is_empty().then(|| case.askings.of(life, Span::new(life.born, case.record.now())))?;
        let sweep = &unseen.iter().find(|it| !it.covers)?.request;
        return Some(format!(
            "A deletecollection by {} at {} may have deleted it: the record does not show whether its selector matched.",
            by(sweep),
            at(sweep)
        ));
    };
    let later = life.node_name().map(|_| case.askings.of(life, Span::new(attribution.at, life.until)))?;
    let forces = |it: &Request| {
        it.delete_options()["gracePeriodSeconds"] == 0
            || it.query_parameter("gracePeriodSeconds").is_some_and(|it| it == "0")
    };
    let force = &later
        .iter()
        .find(|it| it.request.received > attribution.at && !it.only_confirms() && forces(&it.request))?
        .request;
    Some(format!(
        "At {}, {} forced the deletion, without waiting for its containers to stop.",
        at(force),
        by(force)
    ))
}

pub fn of_life(case: &Case, life: &Rc<Life>) -> Vec<String> {
    [limits(case, life), doubts(case, life, false)].concat()
}

pub fn of_verdict(case: &Case, life: &Rc<Life>) -> Vec<String> {
    [limits(case, life), doubts(case, life, true)].concat()
}

pub fn of_size(revision: &Revision) -> Option<String> {
    let note =
        "It was too large to record whole: its largest values are left out, and changes to them do not show.";
    revision.body.as_ref()?.is_abridged().then(|| note.to_owned())
}

fn limits(case: &Case, life: &Life) -> Vec<String> {
    let mut notes = of_record(case);
    if life.turns.is_empty() {
        notes.push(
            "Only requests show this object, so its finalizers, owners and contents are unknown. An audit log with bodies, a dump or a recording would add them."
                .to_owned(),
        );
    } else if life.gone.is_none() && case.record.now() - life.until > SECOND * 10 {
        notes.push(format!(
            "Its state is known only up to {}, though the record goes on to {}.",
            life.until,
            case.record.now()
        ));
    }
    let unreadable = life.body()["metadata"][Revision::UNREADABLE].as_array().into_iter().flatten();
    notes.extend(
        unreadable.filter_map(|field| field.as_str()).map(|field| {
            format!("Its metadata.{field} could not be read, so what rests on that may be wrong.")
        }),
    );
    notes.extend(life.last_turn().and_then(|turn| of_size(&turn.revision)));
    if let Some(found) = case.record.restored_at(&life.id) {
        notes.push(format!("At {found} it was found set back to an older version, as by an etcd restore. What that undid is left out, except in an answer for an earlier moment."));
    }
    notes.extend(of_other_deletes(case, life));
    if life.disappearance.as_ref().is_some_and(|gone| gone.relisted) {
        notes.push("It went while the watch was blind, and was found missing from the next list.".to_owned());
    }
    if let Some(horizon) =
        case.record.lookups.read(|history| history.horizon()).filter(|horizon| life.born < *horizon)
    {
        notes.push(format!("Retention has dropped part of what happened before {horizon}."));
    }
    notes
}

/// A controller that cannot find what is plainly there may be looking at another cluster.
pub fn other_cluster(case: &Case, life: &Life) -> Option<String> {
    let stamped = life.stamped.filter(|_| life.state() == State::Terminating)?;
    case.remarks.about(life, Span::new(stamped, Time::MAX)).iter().rev().find_map(|said| {
        let (before, _) = said.remark.message.rsplit_once("\" not found")?;
        let (before, name) = before.rsplit_once('"')?;
        let resources = case.record.kinds().typed(before.split_whitespace().last()?);
        let named = case.lives.matching(LifeFilter { name: Some(name.to_owned()), limit: Some(20), ..Default::default() });
        let is_near = |other: &Life| other.key.namespace.is_empty() || life.key.namespace.is_empty() || other.key.namespace == life.key.namespace;
        let is_there = |other: &Life| other.is_live_at(said.remark.to) && other.gone.is_none();
        let found = named.iter().find(|other| resources.contains(&&other.key.resource) && is_near(other) && is_there(other))?;
        Some(format!(
            "At {} its controller said that {} was not found, but that is recorded as live: the controller may be using another cluster.",
            case.record.clock().seconds(said.remark.to),
            found.object
        ))
    })
}
