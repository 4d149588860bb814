//! The records that an answer cites, and what controllers said.

use std::collections::HashSet;

use kinquest_model::Ref;
use kinquest_model::answer::{Citation, CitationKind, Remark, clipped};

use crate::document::{Line, Row, Target, Text};
use crate::words::counted;
use crate::{Setting, text};

/// The `most` citations that say the most, in order of time: what was asked or said before what was seen.
pub(crate) fn key_evidence<'a>(citations: impl Iterator<Item = &'a Citation>, most: usize) -> Vec<Citation> {
    let mut cited: Vec<_> = citations.collect();
    cited.sort_by_key(|it| (it.kind != CitationKind::Request, it.kind == CitationKind::Revision));
    // A retry is no new evidence, and neither is a second revision or log line of one object.
    let mut seen = HashSet::new();
    cited.retain(|it| {
        let request = it.request.as_ref().map(|request| (&request.verb, &request.user, request.code));
        seen.insert((it.kind, &it.object, request))
    });
    cited.truncate(most);
    cited.sort_by_key(|citation| citation.time);
    cited.into_iter().cloned().collect()
}

/// `subject` is what they are cited for.
pub(crate) fn evidence(setting: Setting, citations: &[Citation], subject: Option<&Ref>) -> Row {
    let setting = subject.map_or(setting, |subject| setting.about(subject));
    let is_of_another = |it: &Citation| it.kind != CitationKind::Event && it.object.as_ref() != subject;
    let needs_names = citations.iter().any(is_of_another);
    let lines = citations.iter().flat_map(|citation| {
        // An Event's own name says nothing.
        let is_named = needs_names && (setting.is_wide() || citation.kind != CitationKind::Event);
        let name = citation.object.as_ref().filter(|_| is_named).map(|it| setting.object_name(it) + ": ");
        let summary = setting.abridged(&citation.summary, if setting.is_brief() { 160 } else { 600 });
        let target = Target::Record(Box::new(citation.clone()), subject.cloned());
        let cited = Text::link(target, name.unwrap_or_default() + &summary);
        let time = setting.tenths(citation.time).faint();
        match (&citation.request, &citation.resource_version) {
            (Some(request), _) if setting.is_wide() => {
                let key = format!("{} {}, audit ID {}", request.verb, request.uri, request.audit_id);
                vec![Line::led(time, cited), text![key].faint().into()]
            }
            (None, Some(version)) if setting.is_wide() => {
                let key = format!("{} at resourceVersion {version}", citation.kind);
                vec![Line::led(time, cited), text![key].faint().into()]
            }
            (Some(request), _) if setting.is_folded() => {
                vec![Line::led(time, text![cited, text![" audit ID ", &request.audit_id].faint()])]
            }
            _ => vec![Line::led(time, cited)],
        }
    });
    Row::list("Evidence", lines)
}

/// The quotation, and where it is from. `subject` is what the answer is about.
pub(crate) fn remark(setting: Setting, remark: &Remark, subject: &Ref) -> Text {
    let place = match remark.kind {
        CitationKind::Event => format!("Event {}", remark.reason),
        CitationKind::Log => {
            remark.controller.as_ref().map_or("log".into(), |name| format!("controller {name}"))
        }
        CitationKind::Revision | CitationKind::Request => format!("status {}", remark.reason),
    };
    let details = [
        Some(text![place]),
        (remark.object != *subject).then(|| text!["on ", setting.object(&remark.object)]),
        remark.reconcile_id.as_ref().filter(|_| remark.count == 1).map(|id| text!["reconcileID ", id]),
        (remark.count > 1).then(|| counted(remark.count, "time").into()),
    ];
    let message = match setting.is_wide() {
        true => setting.abridged(&remark.message, usize::MAX),
        false => clipped(&remark.message),
    };
    text![format!("“{message}” "), text!["(", Text::joined(details, ", "), ")"].faint()]
}
