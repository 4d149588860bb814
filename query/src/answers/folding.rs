//! Sums up changes to fields, and folds the entries that a controller's retries repeat.

use kinquest_model::answer::{Entry, EntryKind, Fact, FieldChange, Statement};
use kinquest_model::{Time, redact, say};
use serde_json::Value;

/// The first two steps of a path: `status.conditions` for `status.conditions[type=Ready].status`.
fn top_of(path: &str) -> &str {
    path.match_indices(['.', '[']).nth(1).map_or(path, |(end, _)| &path[..end])
}

pub fn describe_fields(fields: &[FieldChange]) -> Statement {
    let is_short = |value: &Option<Value>| match value {
        Some(Value::String(text)) => text.len() <= 40 && !redact::is_hash(text),
        other => other.as_ref().is_some_and(|it| !it.is_object() && !it.is_array()),
    };
    let telling: Vec<_> = fields
        .iter()
        .filter(|field| !["metadata.generation", "status.observedGeneration"].contains(&field.path.as_str()))
        .collect();
    match telling[..] {
        [] => say!("changed nothing of substance"),
        [only] if is_short(&only.before) && is_short(&only.after) => say!("{}", only.clone()),
        _ => {
            // Many changes under one field read better as that field.
            let is_many = telling.len() > 3;
            let mut paths: Vec<_> =
                telling.iter().map(|field| if is_many { top_of(&field.path) } else { &field.path }).collect();
            paths.dedup();
            say!("changed {}", Fact::list(paths))
        }
    }
}

/// Whether an entry is a change to nothing but fields under these.
pub fn changes_only(entry: &Entry, tops: &[&str]) -> bool {
    let mut is_within = entry.kind == EntryKind::Changed;
    entry.statement.clone().visit(&mut |fact| {
        let path = match fact {
            Fact::Change(change) => &change.path,
            Fact::Name(path) => path,
            _ => return,
        };
        is_within &= tops.iter().any(|top| path.starts_with(top));
    });
    is_within
}

/// What an entry shares with its repeats, if it is of a kind that retries make. Counters and times differ.
fn refrain(entry: &Entry) -> Option<(Statement, Option<&str>)> {
    let is_retry = matches!(entry.kind, EntryKind::Refused | EntryKind::Request)
        || changes_only(entry, &["status", "metadata.annotations", "spec.renewTime"]);
    let mut statement = is_retry.then(|| entry.statement.clone())?;
    let is_tick = |value: &Value| value.as_str().is_some_and(|text| text.parse::<Time>().is_ok());
    statement.visit(&mut |fact| {
        let Fact::Change(change) = fact else { return };
        let is_counter =
            ["attempt", "retr", "count"].iter().any(|it| change.path.to_lowercase().contains(it));
        if is_counter || change.after.as_ref().is_some_and(is_tick) {
            *fact = Fact::Name(std::mem::take(&mut change.path));
        }
    });
    Some((statement, entry.actor.as_ref().map(|actor| actor.user.as_str())))
}

/// Folds what repeats with nothing else happening to the object in between.
pub fn fold_repeats(entries: Vec<Entry>) -> Vec<Entry> {
    const LOOK_BACK: usize = 50;
    let refrains: Vec<_> = entries.iter().map(refrain).collect();
    // The position of each entry that is kept, with its count and the time of its last repeat.
    let mut kept: Vec<(usize, u64, Option<Time>)> = Vec::new();
    for (position, entry) in entries.iter().enumerate() {
        let recent = kept.iter_mut().rev().take(LOOK_BACK).filter(|(other, ..)| {
            entries[*other].object == entry.object
                && !matches!(entries[*other].kind, EntryKind::Event | EntryKind::Log)
        });
        let mut repeatable = recent.take_while(|(other, ..)| refrains[*other].is_some());
        match repeatable.find(|(other, ..)| refrains[*other] == refrains[position]) {
            Some((_, count, last)) => (*count, *last) = (*count + 1, Some(entry.time)),
            None => kept.push((position, entry.count, entry.last)),
        }
    }
    kept.into_iter()
        .map(|(position, count, last)| Entry { count, last, ..entries[position].clone() })
        .collect()
}
