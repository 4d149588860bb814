//! Whether a `deletecollection` whose reply was not logged selected a life.

use kinquest_model::{Change, Json, Omission, Pick, Request, Source, Span, Time};
use serde_json::Value;

use super::life::Life;
use crate::record::{Chronicle, Reading};
use crate::selector::Selector;

const MAX_STATES: usize = 100;

/// `None` where the record cannot tell. A selector is held against the object as it was then.
pub fn selects(record: &Chronicle, sweep: &Request, life: &Life) -> Option<bool> {
    if sweep.omissions.contains(&Omission::Query) && sweep.platform_part().is_none() {
        return None;
    }
    let selector = |name| sweep.query_parameter(name).unwrap_or_default().parse::<Selector>().ok();
    let (labels, fields) = (selector("labelSelector")?, selector("fieldSelector")?);
    let by_name = fields.decided_by(|path| match path {
        "metadata.name" => Some(life.key.name.clone()),
        "metadata.namespace" => Some(life.key.namespace.clone()),
        _ => None,
    });
    if by_name == Some(false) || (by_name.is_some() && labels.is_empty()) {
        return by_name;
    }
    let has_labels =
        |body: &Value| labels.matches_by(|key| body["metadata"]["labels"][key].as_str().map(str::to_owned));
    let Some(states) = watched_during(record, sweep, life) else {
        // A policy may leave status writes out, so only the labels can be known without the watch.
        return if has_labels(unchanged_until(record, sweep, life)?) { by_name } else { Some(false) };
    };
    let mut verdicts =
        states.iter().map(|body| has_labels(body) && fields.matches_by(|path| Some(field(body, path))));
    let first = verdicts.next()?;
    verdicts.all(|other| other == first).then_some(first)
}

fn field(body: &Value, path: &str) -> String {
    match path.split('.').fold(body, |value, step| &value[step]) {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Each state that it may have had while the request ran, where the watch missed none.
fn watched_during(record: &Chronicle, sweep: &Request, life: &Life) -> Option<Vec<Value>> {
    let span = sweep.possible_span();
    let from = span.from - record.slack(span.from);
    if !record.sight().covers(Source::Watch, &life.key, Span::new(from, span.to)) {
        return None;
    }
    let stamp = life.turns.iter().find(|turn| turn.shape.deadline.is_some());
    let until = stamp.map_or(Time::MAX, |stamp| stamp.time().max(from));
    let mut later =
        record.revisions(&life.id, Pick::Within { span: Span::new(from, until), limit: MAX_STATES });
    if later.len() == MAX_STATES {
        return None;
    }
    later.retain(|it| {
        let was_by_then =
            it.since.unwrap_or(it.time) <= span.to || (it.is_prompt() && record.could_show(sweep, it.time));
        it.time >= from && it.change != Change::Deleted && was_by_then
    });
    let states = record.revisions(&life.id, Pick::At(from)).into_iter().chain(later);
    Some(states.filter_map(|revision| revision.body.as_ref().map(Json::value)).collect())
}

/// Its nearest recorded state, if the log shows no write between that and the request.
fn unchanged_until<'a>(record: &Chronicle, sweep: &Request, life: &'a Life) -> Option<&'a Value> {
    let turn = life.turn_at(sweep.received)?;
    let between = Span::new(turn.time().min(sweep.received), turn.time().max(sweep.completed));
    let writes =
        record.requests_on(&life.key, &["update", "patch"], between.widened(record.slack(between.from)));
    let may_relabel = |write: &Request| {
        write.took_effect() && write.subresource.is_empty() && write.completed != turn.time()
    };
    (record.is_audited(&life.key, between) && !writes.iter().any(|write| may_relabel(write)))
        .then(|| turn.body())
}
