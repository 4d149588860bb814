//! Who deleted one life, how, and what set it off.

use std::rc::Rc;

use kinquest_model::answer::{Candidate, Deletion, Origin, Via};
use kinquest_model::{Source, Span};

use crate::attribution::{Attribution, via};
use crate::case::Case;
use crate::lives::Life;
use crate::record::Reading;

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
        basis: attribution.basis.text(case.record.clock()),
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
        } else if attribution.candidates.iter().any(|request| request.failed()) {
            "the API server's own log, which says how a request ended after its caller stopped waiting"
                .to_owned()
        } else if attribution.candidates.iter().any(|request| request.may_hide_dry_run()) {
            "an audit log at level Request or above, which shows dry runs and the UID that each delete hit"
                .to_owned()
        } else if !attribution.candidates.is_empty() {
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
