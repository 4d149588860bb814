//! Who deleted it, how, and where the cascade began.

use kinquest_model::answer::{Candidate, Confidence, Deletion, Origin, Verdict, Via};
use kinquest_model::{Ref, Time, spoken};

use crate::document::{Line, Row, Text};
use crate::parts::{evidence, remark, whereabouts};
use crate::words::{confidence, user};
use crate::{Setting, text};

pub(super) fn rows(setting: Setting, verdict: &Verdict, deletion: &Deletion) -> Vec<Row> {
    let when = match deletion.window {
        Some(window) => text!["between ", setting.seconds(window.from), " and ", setting.seconds(window.to)],
        None => moment(setting, deletion.at, verdict.created_at),
    };
    let how = match deletion.via {
        Via::Delete | Via::Unknown => None,
        Via::DeleteCollection => Some("with a whole collection"),
        Via::Eviction => Some("through an eviction"),
        Via::GarbageCollection => Some("in garbage collection"),
        Via::Namespace => Some("along with its namespace"),
        Via::Crd => Some("along with its CRD"),
    };
    let deleted = Row::new("Deleted", Line::tagged(when, confidence(deletion.confidence)));
    let deleted = match &deletion.actor {
        Some(actor) => {
            let needs_basis = setting.is_wide() || deletion.confidence < Confidence::Proven;
            deleted
                .and(Text::joined([text!["by ", user(&actor.user).strong()], how.into()], ", "))
                .and(whereabouts(setting, actor))
                .and(needs_basis.then(|| text![&deletion.basis].faint()))
        }
        None => deleted.and(Text::joined([how.unwrap_or("by an unknown actor"), &deletion.basis], ": ")),
    };
    let (candidates, left_out) = setting.fit(&deletion.candidates, if setting.is_brief() { 3 } else { 20 });
    let candidate =
        |it: &Candidate| text![user(&it.actor.user), format!(" ({} at ", it.via), setting.millis(it.at), ")"];
    let mut rows = vec![
        deleted,
        Row::list("Could be", candidates.iter().map(candidate)).and(setting.left_out(left_out)),
        Row::new("Trigger", deletion.trigger.as_ref()),
        Row::list("Logged", deletion.logged.iter().map(|logged| remark(setting, logged, &verdict.object))),
    ];
    rows.extend(origin(setting, &deletion.origin, &verdict.object));
    rows.extend(setting.is_wide().then(|| evidence(setting, &deletion.evidence, Some(&verdict.object))));
    rows
}

/// What a fold adds to [`rows`].
pub(super) fn basis(setting: Setting, verdict: &Verdict, deletion: &Deletion) -> [Row; 3] {
    [
        Row::new("Basis", &deletion.basis),
        Row::new("Sender", deletion.actor.as_ref().map(|actor| whereabouts(setting.widened(), actor))),
        evidence(setting, &deletion.evidence, Some(&verdict.object)),
    ]
}

/// An object's own timestamps have whole seconds, and are shown with no more than that.
fn moment(setting: Setting, deleted: Time, created: Option<Time>) -> Text {
    let is_coarse = deleted == deleted.whole_second();
    let age = created.map(|created| match deleted - created {
        age if is_coarse && age.as_secs() == 0 => ", within a second of its creation".to_owned(),
        age => format!(", {} after it was created", spoken(age)),
    });
    text![if is_coarse { setting.seconds(deleted) } else { setting.tenths(deleted) }, age]
}

fn origin(setting: Setting, origin: &Origin, object: &Ref) -> Option<Row> {
    let actor = origin.actor.as_ref().map_or("an unknown actor".into(), |actor| user(&actor.user).strong());
    let between = origin.chain.iter().filter(|link| **link != origin.object && *link != object);
    let between = Some(Text::listed(between.map(|link| setting.object(link)))).filter(|it| !it.is_empty());
    (origin.object != *object).then(|| {
        Row::new("Began with", text![setting.object(&origin.object), ", deleted by ", actor])
            .and(between.map(|between| text!["and passed down through ", between]))
    })
}
