//! Turns one life's revisions, requests, Events and log lines into timeline entries.

use std::rc::Rc;

use kinquest_model::answer::{CitationKind, Clock, Entry, EntryKind, Fact, Statement};
use kinquest_model::{Change, Ref, Request, Source, Span, Time, say};

use super::folding::{describe_fields, fold_repeats};
use super::steps::{Step, requests_around, steps};
use crate::case::Case;
use crate::lives::{Life, Turn};
use crate::record::{Reading, SECOND};

pub fn entry(time: Time, kind: EntryKind, object: &Ref, statement: Statement) -> Entry {
    Entry {
        time,
        kind,
        object: object.clone(),
        lane: None,
        actor: None,
        summary: statement.text(Clock::DATED),
        statement,
        resource_version: None,
        request: None,
        count: 1,
        last: None,
    }
}

fn with_request(case: &Case, entry: Entry, request: Option<&Rc<Request>>) -> Entry {
    Entry {
        actor: request.map(|request| case.actors.of(request)),
        request: request.map(|request| request.note()),
        ..entry
    }
}

fn step_entries(case: &Case, life: &Life, step: &Step) -> Vec<Entry> {
    let revision = &step.revision;
    let holding = |shape: Option<&Turn>| match shape
        .map(|turn| &turn.shape.finalizers)
        .filter(|names| !names.is_empty())
    {
        Some(names) => say!(", held by {}", Fact::list(names)),
        None => Statement::default(),
    };
    let mut said = match revision.change {
        Change::Added if step.added.is_empty() => vec![(EntryKind::Created, say!("created"))],
        Change::Added => {
            vec![(EntryKind::Created, say!("created with the finalizer {}", Fact::list(&step.added)))]
        }
        _ if step.before.is_null() && revision.change != Change::Deleted => {
            let state = if life.is_deleted_by(revision.time) {
                say!(", Terminating{}", holding(life.turn_at(revision.time)))
            } else {
                Statement::default()
            };
            vec![(EntryKind::Listed, say!("first seen{}", state))]
        }
        _ => {
            let stamp = step.is_stamp.then(|| {
                (EntryKind::Stamped, say!("deletion asked for{}", holding(life.turn_at(revision.time))))
            });
            let added = step
                .added
                .iter()
                .filter(|_| !step.is_stamp)
                .map(|name| (EntryKind::FinalizerAdded, say!("added the finalizer {}", name)));
            let removed = step
                .removed
                .iter()
                .map(|name| (EntryKind::FinalizerRemoved, say!("removed the finalizer {}", name)));
            stamp.into_iter().chain(added).chain(removed).collect()
        }
    };
    if revision.change == Change::Deleted {
        said.push((EntryKind::Deleted, if life.stamped.is_some() { say!("gone") } else { say!("deleted") }));
    } else if said.is_empty() {
        said.push((EntryKind::Changed, describe_fields(&step.fields)));
    }
    let late = if revision.relisted {
        say!(" (found by relisting)")
    } else if revision.since.is_some() {
        say!(" (seen late)")
    } else {
        Statement::default()
    };
    let make = |(kind, summary): (EntryKind, Statement)| {
        // Whoever removes the last finalizer is not the deleter.
        let maker = if kind == EntryKind::Stamped { step.maker.as_ref() } else { step.author() };
        let maker =
            maker.filter(|_| kind != EntryKind::Deleted || step.removed.is_empty() || life.stamped.is_none());
        let time = maker.filter(|_| !revision.is_prompt()).map_or(revision.time, |maker| maker.received);
        let resource_version = Some(revision.resource_version.clone()).filter(|version| !version.is_empty());
        with_request(
            case,
            Entry { resource_version, ..entry(time, kind, &life.object, summary.and(late.clone())) },
            maker,
        )
    };
    said.into_iter().map(make).collect()
}

/// A request on its own terms, where no revision tells what it did.
pub fn request_entry(case: &Case, object: &Ref, request: &Rc<Request>) -> Entry {
    let action = request.action();
    let (kind, summary) = match request.code() {
        Some(code) if request.failed() => {
            let message =
                Some(request.message()).filter(|it| !it.is_empty()).map(|it| say!(": {}", Fact::quote(it)));
            (EntryKind::Refused, say!("{} refused with {}{}", action, code.to_string(), message))
        }
        _ if ["exec", "attach", "portforward"].contains(&request.subresource.as_str()) => {
            let query = request.uri.split_once('?').map_or("", |(_, query)| query);
            let command: Vec<_> = form_urlencoded::parse(query.as_bytes())
                .filter(|(key, _)| key == "command")
                .map(|(_, word)| word)
                .collect();
            (
                EntryKind::Exec,
                say!("{}", action)
                    .and((!command.is_empty()).then(|| say!(" {}", Fact::Quote(command.join(" "))))),
            )
        }
        _ if request.is_dry_run() => (EntryKind::Request, say!("{} as a dry run", action)),
        _ if request.subresource == "token" => (EntryKind::Request, say!("minted a token")),
        _ if request.verb == "deletecollection" => {
            let selectors =
                ["labelSelector", "fieldSelector"].iter().filter_map(|name| request.query_parameter(name));
            let selectors = Some(selectors.collect::<Vec<_>>().join(",")).filter(|it| !it.is_empty());
            (EntryKind::Request, say!("{}{}", action, selectors.map(|it| say!(" {}", Fact::Quote(it)))))
        }
        _ => (EntryKind::Request, say!("{}", action)),
    };
    with_request(case, entry(request.received, kind, object, summary), Some(request))
}

/// A refusal, or a write that no revision shows. Reads, and writes that the watch shows anyway, would bury
/// the story.
pub fn is_telling(case: &Case, request: &Request) -> bool {
    let is_unseen = || {
        !case.record.sight().covers(Source::Watch, &request.key, request.span())
            && request.observations().is_empty()
    };
    request.code() == Some(403) || (request.is_write() && (request.failed() || is_unseen()))
}

/// What a request is about, where no life is known for it.
pub fn named_by(case: &Case, request: &Request) -> Ref {
    let mut object = case.record.kinds().reference(&request.key, "");
    if request.key.resource.resource.is_empty() {
        object.name.clone_from(&request.uri);
    }
    object
}

/// Everything that happened to one life in a span, and whether earlier revisions were left out.
pub fn life_entries(case: &Case, life: &Life, span: Span, limit: usize) -> (Vec<Entry>, bool) {
    let (steps, truncated) = steps(case, life, span, limit);
    let mut entries: Vec<Entry> = steps.iter().flat_map(|step| step_entries(case, life, step)).collect();
    let span =
        steps.first().filter(|_| truncated).map_or(span, |first| Span::new(first.revision.time, span.to));
    let mut told: Vec<Rc<Request>> = steps.into_iter().filter_map(|step| step.maker).collect();
    let has =
        |entries: &[Entry], kinds: &[EntryKind]| entries.iter().any(|entry| kinds.contains(&entry.kind));

    // What only requests, or only the object's own timestamps, show.
    if life.is_birth_known && span.contains(life.born) && !has(&entries, &[EntryKind::Created]) {
        let creation = case.creations.of(life);
        entries.push(with_request(
            case,
            entry(life.born, EntryKind::Created, &life.object, say!("created")),
            creation.as_ref(),
        ));
        told.extend(creation);
    }
    if let Some(attribution) = case.deletions.of(life).filter(|it| span.contains(it.at)) {
        let is_told = has(&entries, &[EntryKind::Stamped])
            || (life.stamped.is_none()
                && entries.iter().any(|it| {
                    it.kind == EntryKind::Deleted && (it.request.is_some() || attribution.request.is_none())
                }));
        if !is_told {
            let is_held = life.stamped.is_some() || life.disappearance.is_some();
            let (kind, summary) = if is_held {
                (EntryKind::Stamped, say!("deletion asked for"))
            } else if let Some(window) = attribution.window.filter(|it| it.length() >= SECOND) {
                (EntryKind::Deleted, say!("deleted at some time between {} and {}", window.from, window.to))
            } else {
                (EntryKind::Deleted, say!("deleted"))
            };
            entries.push(with_request(
                case,
                entry(attribution.at, kind, &life.object, summary),
                attribution.request.as_ref(),
            ));
            told.extend(attribution.request.clone());
        }
    }
    let mut others = requests_around(case, life, span);
    let has_audit = others.iter().any(|request| request.source == Source::Audit);
    others.retain(|request| {
        span.contains(request.received) && !told.iter().any(|it| it.natural_key() == request.natural_key())
    });
    others.retain(|it| {
        let is_aside =
            !["", "status", "log", "finalize", "scale", "binding"].contains(&it.subresource.as_str());
        (is_telling(case, it) || it.is_deletion() || it.is_dry_run() || is_aside)
            && !(it.source == Source::Witness
                && (has_audit || told.iter().any(|told| told.sender() == it.sender())))
    });
    entries.extend(others.iter().map(|request| request_entry(case, &life.object, request)));

    for said in case.remarks.events_within(life, span).into_iter().chain(case.remarks.logs_said(life, span)) {
        let remark = said.remark;
        let kind = if remark.kind == CitationKind::Log { EntryKind::Log } else { EntryKind::Event };
        let speaker = remark.controller.or(remark.speaker).map(|speaker| say!(" ({})", speaker));
        let summary = say!("{}: {}{}", remark.reason, Fact::Quote(remark.message), speaker);
        entries.push(Entry {
            count: remark.count,
            last: (remark.count > 1).then_some(remark.to),
            ..entry(
                remark.from.max(span.from).max(if life.is_birth_known { life.born } else { Time::MIN }),
                kind,
                &life.object,
                summary,
            )
        });
    }
    entries.sort_by_key(|entry| entry.time);
    (fold_repeats(entries), truncated)
}
