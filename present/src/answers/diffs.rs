//! The answer to `diff`: each revision, with who made it and the fields that changed.

use kinquest_model::answer::{Diffs, RevisionDiff};

use super::blame::webhook;
use crate::document::{Block, Text};
use crate::parts::{author, fields, in_a_line, limits, whereabouts};
use crate::{Detail, Document, Setting, text};

const TRUNCATED: &str = "Earlier changes are left out. Raise --limit, or look back with --until.";
/// Fields that a report has given by the time it comes to the changes, or that only count them.
const UNTELLING: [&str; 6] = [
    "apiVersion",
    "kind",
    "metadata.name",
    "metadata.namespace",
    "metadata.creationTimestamp",
    "metadata.generation",
];

pub fn diffs(diffs: &Diffs, detail: Detail) -> Document {
    let setting = Setting::new(detail, &diffs.coverage);
    let mut document = Document::default();
    document.headline(headline(diffs)).append(changes(setting, &diffs.changes));
    let none = match diffs.field {
        Some(_) => {
            "No change to that field is recorded in that range. `kinquest blame` shows the fields that it has."
        }
        None => "No change is recorded in that range.",
    };
    document.paragraph(diffs.changes.is_empty().then(|| Text::marked(none)));
    let truncated = diffs.truncated.then(|| TRUNCATED.to_owned());
    let notes: Vec<String> = truncated.into_iter().chain(diffs.notes.iter().cloned()).collect();
    document.rows(limits(setting, &notes, &diffs.coverage, 3));
    document
}

pub fn headline(diffs: &Diffs) -> String {
    let field = diffs.field.as_ref().map(|field| format!("{field} in "));
    format!("Changes to {}{}", field.unwrap_or_default(), diffs.object)
}

pub fn changes(setting: Setting, changes: &[RevisionDiff]) -> Document {
    let (most_fields, longest) = match setting.detail {
        Detail::Brief => (20, 120),
        Detail::Folded => (40, 200),
        Detail::Wide => (usize::MAX, usize::MAX),
    };
    let block = |change: &RevisionDiff| {
        let mut telling = change.fields.clone();
        telling.retain(|field| !setting.is_folded() || !UNTELLING.contains(&field.path.as_str()));
        let fields = fields(setting, &telling, most_fields, |value| in_a_line(value, longest));
        Block::Change(heading(setting, change), fields)
    };
    Document(changes.iter().map(block).collect())
}

fn heading(setting: Setting, change: &RevisionDiff) -> Text {
    let (actor, version) = (change.actor.as_ref(), &change.resource_version);
    let by = author(setting.widened(), actor, change.manager.as_deref());
    let details = [
        change.webhook.as_ref().map(|it| text!["by ", webhook(setting, it)]),
        Some(text![change.webhook.as_ref().map(|_| "on a request "), by]),
        actor.filter(|_| setting.is_wide()).map(|actor| whereabouts(setting, actor)),
        (!version.is_empty()).then(|| text!["at version ", version]),
        change.relisted.then(|| text!["found by relisting, so it may sum up several changes"]),
        change.request.as_ref().filter(|_| setting.is_wide()).map(|it| text!["audit ID ", &it.audit_id]),
    ];
    let what = text![setting.millis(change.time).faint(), "  ", text![&change.change].strong()];
    Text::joined([what, Text::joined(details, ", ")], " ")
}
