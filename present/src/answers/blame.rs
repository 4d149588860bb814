//! The answer to `blame`: a YAML document with each field's author in a comment, or one field's history.

use std::collections::HashMap;

use kinquest_model::answer::{Blame, BlamedField, FieldBasis, MutatingWebhook};
use serde_json::Value;

use crate::document::{Block, Row, Table, Target, Text, Tone};
use crate::parts::{YamlLine, in_a_line, limits, whereabouts, yaml_lines};
use crate::words::{confidence, user, user_in_short};
use crate::{Detail, Document, Setting, text};

/// Comments begin in one column, unless a line reaches past this.
const LAST_COLUMN: usize = 56;
const LONGEST_VALUE: usize = 48;

pub fn blame(blame: &Blame, detail: Detail) -> Document {
    let setting = Setting::new(detail, &blame.coverage).about(&blame.object);
    let mut document = Document::default();
    let limits = limits(setting, &blame.notes, &blame.coverage, 3);
    match (&blame.field, detail) {
        (Some(field), _) => {
            document.headline(format!("History of {field} in {}", blame.object));
            if !blame.fields.is_empty() {
                document.add(Block::Table(history(setting, blame)));
            }
            document.rows(limits)
        }
        (None, Detail::Folded) => document.add(Block::Listing(annotated(setting, blame))).rows(limits),
        // What goes to a terminal stays YAML throughout.
        (None, _) => {
            let seen =
                format!("{} is {}; this is how it was seen at {}", blame.object, blame.state, blame.time);
            let comment = |line: Text| text!["# ", line].faint();
            let closing = limits.into_iter().flat_map(|Row { label, lines, .. }| {
                lines.into_iter().map(move |line| Text::joined([label.into(), line.text], ": "))
            });
            let opening = [text!["---"].faint(), comment(seen.into())].into_iter();
            document.add(Block::Listing(
                opening.chain(annotated(setting, blame)).chain(closing.map(comment)).collect(),
            ))
        }
    };
    document
}

fn annotated(setting: Setting, blame: &Blame) -> Vec<Text> {
    let fields: HashMap<&str, &BlamedField> =
        blame.fields.iter().filter_map(|field| Some((field.pointer.as_deref()?, field))).collect();
    let lines = yaml_lines(&blame.body, &|pointer| fields.contains_key(pointer));
    let width = |line: &YamlLine| {
        [&line.margin, &line.key, &line.rest].map(|it| it.chars().count()).iter().sum::<usize>()
    };
    let commented = lines.iter().filter(|line| line.pointer.is_some());
    let column = commented.map(width).filter(|width| *width <= LAST_COLUMN).max().unwrap_or(0);
    let line = |line: &YamlLine| {
        let Some(field) = line.pointer.as_deref().and_then(|pointer| fields.get(pointer)) else {
            return text![&line.margin, &line.key, &line.rest];
        };
        let gap = " ".repeat(column.saturating_sub(width(line)) + 2);
        let more = setting.is_wide().then(|| text!["  ", confidence(field.confidence)]);
        let comment = text![text!["# ", when(setting, field)].faint(), "  ", who(setting, field), more];
        text![&line.margin, link(blame, field, &line.key), &line.rest, gap, comment]
    };
    lines.iter().map(line).collect()
}

fn link(blame: &Blame, field: &BlamedField, words: &str) -> Text {
    Text::link(Target::Field(blame.object.clone(), field.path.clone()), words)
}

fn history(setting: Setting, blame: &Blame) -> Table {
    let is_one_field = blame.fields.iter().all(|field| Some(&field.path) == blame.field.as_ref());
    let longest = if setting.is_wide() { usize::MAX } else { LONGEST_VALUE };
    let write = |value: &Option<Value>| value.as_ref().map(|value| in_a_line(value, longest));
    let row = |field: &BlamedField| {
        let change = match (write(&field.before), write(&field.value)) {
            (Some(before), Some(after)) => format!("{before} → {after}"),
            (Some(before), None) => format!("{before} → (none)"),
            (None, after) => after.unwrap_or_default(),
        };
        let path = if is_one_field { Text::default() } else { link(blame, field, &field.path) };
        let version = setting.is_wide().then_some(&field.resource_version);
        [
            when(setting, field).faint(),
            version.into(),
            path,
            change.into(),
            confidence(field.confidence),
            who(setting, field),
        ]
    };
    Table::new(&["When", "Version", "Field", "Value", "Confidence", "Set by"], blame.fields.iter().map(row))
}

fn when(setting: Setting, field: &BlamedField) -> Text {
    match (field.since, field.at) {
        (Some(since), Some(at)) => text![setting.seconds(since), " to ", setting.seconds(at)],
        (None, Some(at)) => setting.seconds(at),
        _ if field.basis == FieldBasis::BeforeRecord => text!["before the record"],
        _ => text!["by ", setting.seconds(field.seen_at)],
    }
}

pub(crate) fn webhook(setting: Setting, webhook: &MutatingWebhook) -> Text {
    let configuration = setting.is_wide().then(|| text![" of ", Text::name(&webhook.configuration)]);
    text!["webhook ", Text::name(&webhook.name), configuration]
}

fn who(setting: Setting, field: &BlamedField) -> Text {
    let named = |name: &str| if setting.is_wide() { user(name) } else { user_in_short(name) };
    let on_behalf =
        || field.request.as_ref().map(|request| text![", on a request by ", named(&request.user)].faint());
    let or_webhooks =
        || Text::joined(field.possible_webhooks.iter().map(|it| text![" or ", webhook(setting, it)]), "");
    let author = match (&field.actor, &field.webhook, &field.manager) {
        (Some(actor), ..) => {
            let behind = match setting.is_wide() {
                true => whereabouts(setting, actor),
                false => {
                    actor.impersonated_by.as_deref().map(|it| text!["impersonated by ", named(it)]).into()
                }
            };
            text![Text::joined([named(&actor.user).toned(Tone::Accent), behind], ", "), or_webhooks()]
        }
        (_, Some(own), _) => text![webhook(setting, own).toned(Tone::Warning), on_behalf()],
        _ if field.basis == FieldBasis::Admission && field.request.is_none() => {
            text!["API server or a webhook"].faint()
        }
        _ if field.basis == FieldBasis::Admission => {
            text![text!["API server"].faint(), or_webhooks(), on_behalf()]
        }
        (.., Some(manager)) => text!["field manager \"", manager, "\""],
        _ => text!["unknown"].faint(),
    };
    let request = field.request.as_ref().filter(|_| setting.is_wide());
    Text::joined([author, request.map(|it| text!["audit ID ", &it.audit_id]).into()], ", ")
}
