//! Who deleted one life, how, and what set it off.

use std::rc::Rc;

use kinquest_model::answer::{Candidate, Deletion, Origin, Via};
use kinquest_model::{ObjectKey, Source, Span, say};

use crate::attribution::{Attribution, via};
use crate::case::Case;
use crate::lives::Life;
use crate::record::{Lack, PROMPT_DELIVERY, Reading};

const MAX_CANDIDATES: usize = 10;

pub fn deletion(case: &Case, life: &Rc<Life>) -> Option<Deletion> {
    let attribution = case.deletions.of(life)?;
    Some(Deletion {
        trigger: case.triggers.of(life).map(|it| case.text(&it)),
        would_settle: would_settle(case, life, &attribution),
        logged: case.remarks.logged_near(life, attribution.at),
        evidence: case.deletions.cite_deletion(life),
        ..bare_deletion(case, life)?
    })
}

/// Who and how, without the trigger, advice, log lines and evidence, which take longer to find.
pub fn bare_deletion(case: &Case, life: &Rc<Life>) -> Option<Deletion> {
    let attribution = case.deletions.of(life)?;
    let cascade = case.cascades.of(life);
    let first = &cascade[0];
    let actor_of =
        |attribution: &Attribution| attribution.request.as_ref().map(|request| case.actors.of(request));
    let candidates = attribution.candidates.iter().take(MAX_CANDIDATES).map(|request| Candidate {
        actor: case.actors.of(request),
        at: request.received,
        via: via(request),
        request: request.note(),
    });
    Some(Deletion {
        at: attribution.at,
        window: attribution.window,
        actor: actor_of(&attribution),
        via: attribution.via,
        confidence: attribution.confidence,
        candidates: candidates.collect(),
        origin: Origin {
            object: first.object.clone(),
            actor: case.deletions.of(first).and_then(|first| actor_of(&first)),
            chain: cascade.iter().map(|life| life.object.clone()).collect(),
        },
        basis: case
            .text(&attribution.basis.clone().and(attribution.doubt.clone().map(|doubt| say!("; {}", doubt)))),
        trigger: None,
        would_settle: None,
        logged: Default::default(),
        evidence: Vec::new(),
    })
}

fn would_settle(case: &Case, life: &Life, attribution: &Attribution) -> Option<String> {
    let span = attribution.window.unwrap_or(Span::instant(attribution.at));
    let resource = &life.key.resource;
    Some(
        if attribution.request.is_some()
            || (attribution.via == Via::Crd && case.record.has_source(Source::Audit))
        {
            return None;
        } else if let Some(Lack::Server(_)) =
            attribution.lack.clone().or_else(|| case.record.lack(Source::Audit, &life.key, span))
        {
            "the audit log of each API server: `kinquest import FILE`".to_owned()
        } else if attribution.lack.as_ref().is_some_and(Lack::is_known) {
            "an unbroken audit log of that moment: `kinquest import FILE`".to_owned()
        } else if attribution.candidates.iter().any(|request| request.failed()) {
            "the API server's own log, which says how a request ended after its caller stopped waiting"
                .to_owned()
        } else if attribution.candidates.iter().any(|request| request.may_hide_dry_run()) {
            "an audit log at level Request or above, which shows dry runs and the UID that each delete hit"
                .to_owned()
        } else if attribution.candidates.len() > 1 {
            "the logs of the candidates: the API server does not record which of them came first".to_owned()
        } else if !case.record.has_source(Source::Audit) {
            "the API server's audit log: `kinquest import FILE` for this moment, and `kinquest collect --audit-log PATH` \
             or the admission witness from now on"
                .to_owned()
        } else if !case.record.sight().covers(Source::Audit, &life.key, span) {
            format!("the audit log for {}, which the record lacks: `kinquest import FILE`", attribution.at)
        } else if !case.record.records(Source::Audit, resource) {
            format!("an audit policy that logs writes to {resource}: the log has none")
        } else {
            "the audit logs of the other API servers, or an audit policy that leaves out no user".to_owned()
        },
    )
}

/// What is left open about the names in an answer on a life. `has_basis` says that the answer has its deletion's.
pub fn doubts(case: &Case, life: &Rc<Life>, has_basis: bool) -> Vec<String> {
    let cascade = case.cascades.of(life);
    let mut above =
        cascade.iter().filter(|it| *it != life).filter_map(|it| Some((it, case.deletions.of(it)?)));
    let origin = above.find_map(|(parent, attribution)| match attribution.request {
        None if *parent != cascade[0] => {
            Some(say!("Its origin is in doubt: no request shows why {} was deleted.", &parent.object))
        }
        _ => attribution
            .doubt
            .clone()
            .map(|doubt| say!("Its origin is in doubt, at {}: {}.", &parent.object, doubt)),
    });
    let first = life.turns.first().map_or(life.born, |turn| turn.time().max(life.born));
    let last = life
        .disappearance
        .as_ref()
        .map(|it| it.time)
        .or(life.last_turn().map(|turn| turn.time()))
        .unwrap_or(first);
    let changes = Span::new(first, last).widened(PROMPT_DELIVERY);
    let is_audited =
        case.record.sight().extents().get(&Source::Audit).is_some_and(|log| log.overlaps(changes));
    let lack = is_audited.then(|| case.record.lack(Source::Audit, &life.key, changes)).flatten();
    // With a watch the doubt is one of milliseconds, which need not be told twice.
    let is_told = has_basis
        && case.record.sight().covers(Source::Watch, &life.key, Span::new(first, last))
        && case.deletions.of(life).is_some_and(|it| it.lack == lack && it.doubt.is_some());
    let writers = lack.filter(|lack| *lack != Lack::End && !is_told).map(|lack| match lack {
        Lack::Server(_) => say!("Only those are named whose own records prove it, since {}.", lack.clause()),
        Lack::Uncounted => {
            say!("The log may lack other API servers' requests, so a repeat can pass for the first.")
        }
        _ => say!(
            "A repeat can pass for the request that came first, which the record may lack: {}.",
            lack.clause()
        ),
    });
    origin.into_iter().chain(writers).map(|doubt| case.text(&doubt)).collect()
}

/// Where no watch shows objects go, one whose last request is not on record seems to hang.
pub fn doubt_of_log(case: &Case) -> Option<String> {
    let log = *case.record.sight().extents().get(&Source::Audit)?;
    let key = ObjectKey::default();
    let lack = case.record.lack(Source::Audit, &key, log).filter(|lack| *lack != Lack::End)?;
    Some(case.text(&say!("No watch confirms the audit log, which may lack requests: {}.", lack.clause())))
}
