//! What a controller writes into an object about its own work: trouble, and the steps that it reaches.

use kinquest_model::Time;
use serde_json::Value;

/// How deep in a status an error is looked for.
const MAX_NESTING: usize = 4;

/// Something that an object's status or annotations say is wrong or awaited.
pub struct Report {
    /// A condition's type, or the path of a field.
    pub place: String,
    pub message: String,
    pub since: Option<Time>,
}

pub fn condition<'a>(body: &'a Value, kind: &str) -> Option<&'a Value> {
    body["status"]["conditions"].as_array()?.iter().find(|condition| condition["type"] == kind)
}

pub fn holds_true(body: &Value, kind: &str) -> bool {
    condition(body, kind).is_some_and(|it| it["status"] == "True")
}

/// Whether an object that runs once, such as a Job or a backup, has ended.
pub fn has_finished(body: &Value) -> bool {
    const ENDS: [&str; 6] = ["succeeded", "failed", "completed", "complete", "finished", "done"];
    let status = &body["status"];
    let mut phases = ["phase", "state"].into_iter().filter_map(|it| status[it].as_str());
    phases.any(|it| ENDS.contains(&it.to_lowercase().as_str()))
        || ["Complete", "Completed", "Succeeded", "Finished"].iter().any(|kind| holds_true(body, kind))
        || ["completionTime", "completionTimestamp"].iter().any(|it| status[it].is_string())
}

pub fn time_of(value: &Value) -> Option<Time> {
    value.as_str()?.parse().ok()
}

pub fn has_any(text: &str, parts: &[&str]) -> bool {
    let text = text.to_lowercase();
    parts.iter().any(|part| text.contains(part))
}

pub fn sounds_like_failure(text: &str) -> bool {
    const SIGNS: [&str; 15] = [
        "error",
        "fail",
        "denied",
        "forbidden",
        "not found",
        "unable",
        "cannot",
        "can't",
        "could not",
        "couldn't",
        "refused",
        "timed out",
        "timeout",
        "degraded",
        "stalled",
    ];
    has_any(text, &SIGNS)
}

pub fn sounds_like_waiting(text: &str) -> bool {
    const SIGNS: [&str; 10] =
        ["wait", "remain", "still ", "yet to", "in use", "used by", "depend", "referenced", "block", "until"];
    // This is how client-go words any timeout.
    has_any(&text.replace("waiting for the condition", ""), &SIGNS) && !sounds_like_absence(text)
}

pub fn sounds_like_absence(text: &str) -> bool {
    has_any(text, &["not found", "notfound", "not exist", "n't exist", "missing", "no such"])
}

/// Conditions of any shape that report trouble, and the errors that operators put in a status or an annotation.
pub fn reports(body: &Value) -> Vec<Report> {
    let mut found = Vec::new();
    for condition in body["status"]["conditions"].as_array().into_iter().flatten() {
        let text = |field: &str| condition[field].as_str().unwrap_or_default();
        // Some types name the trouble, and are False when all is well. Some are only there while it lasts.
        let names_trouble = sounds_like_failure(text("type"))
            || has_any(
                text("type"),
                &["wait", "remain", "block", "delet", "terminat", "pressure", "disruption", "paused"],
            );
        let is_trouble = condition.get("status").is_none()
            || sounds_like_waiting(text("message"))
            || (condition["status"] == "True") == names_trouble
            || (condition["status"] == "False" && has_any(text("reason"), &["fail", "error"]));
        if is_trouble && !text("message").is_empty() {
            let since = time_of(&condition["lastTransitionTime"]);
            found.push(Report { place: text("type").to_owned(), message: text("message").to_owned(), since });
        }
    }
    errors_in("status", &body["status"], 0, &mut found);
    for (key, value) in body["metadata"]["annotations"].as_object().into_iter().flatten() {
        let document = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        let place = format!("metadata.annotations.{key}");
        match document.filter(Value::is_object) {
            // A copy of a manifest says nothing of how its controller fares.
            Some(document) if document.get("spec").or(document.get("kind")).is_some() => {}
            Some(document) => errors_in(&place, &document, MAX_NESTING - 1, &mut found),
            None if has_any(key, &["error", "failure"]) => errors_in(&place, value, MAX_NESTING, &mut found),
            None => {}
        }
    }
    found
}

fn errors_in(place: &str, value: &Value, depth: usize, found: &mut Vec<Report>) {
    let is_for_errors = has_any(place, &["error", "failure"]);
    let mut report =
        |text: &str| found.push(Report { place: place.to_owned(), message: text.to_owned(), since: None });
    match value {
        Value::String(text) => {
            let is_report = match text.contains(' ') {
                true => is_for_errors || sounds_like_failure(text) || sounds_like_waiting(text),
                false => is_for_errors && depth == 1 && !text.is_empty() && time_of(value).is_none(),
            };
            if is_report {
                report(text);
            }
        }
        Value::Array(items) if is_for_errors => {
            items.last().into_iter().for_each(|last| errors_in(place, last, depth, found));
        }
        Value::Object(fields) => {
            // What is kept beside a count of retries is the last attempt's error, whatever its words.
            let is_failing = fields.get("retries").is_some_and(|it| *it != 0) && value["success"] != true;
            match value["message"].as_str().filter(|text| is_failing && !text.is_empty()) {
                Some(text) => report(text),
                None if depth < MAX_NESTING => {
                    fields.iter().for_each(|(field, value)| {
                        errors_in(&format!("{place}.{field}"), value, depth + 1, found)
                    });
                }
                None => {}
            }
        }
        _ => {}
    }
}

/// Whether some words begin with a count of work that is left, as "40 objects remaining" does.
fn counts_down(words: &[&str]) -> bool {
    let Some((count, rest)) = words.split_first() else { return false };
    let mut unit = rest.iter().take(3).take_while(|it| !has_any(it, &["second", "minute", "hour", "tries"]));
    count.parse::<u64>().is_ok() && unit.any(|it| has_any(it, &["remain", "left"]))
}

/// Each stage that a status shows its work to be at. Counts of attempts, times and errors are none.
pub fn stages(body: &Value) -> Vec<String> {
    let mut stages = Vec::new();
    let mut note = |place: &str, text: &str| {
        if !text.is_empty() && !sounds_like_failure(text) && !has_any(text, &["retr", "attempt", "backoff"]) {
            let words: Vec<_> = text.split_whitespace().collect();
            let is_fraction = |(position, word): &(usize, &&str)| {
                word.ends_with('%')
                    || counts_down(&words[*position..])
                    || words.get(position + 1) == Some(&"of")
                    || word.split_once('/').is_some_and(|(done, _)| done.parse::<u64>().is_ok())
            };
            let lasting =
                words.iter().enumerate().filter(|it| is_fraction(it) || !it.1.contains(char::is_numeric));
            stages.push(lasting.fold(place.to_owned(), |stage, (_, word)| stage + " " + word));
        }
    };
    for condition in body["status"]["conditions"].as_array().into_iter().flatten() {
        let text = |field: &str| condition[field].as_str().unwrap_or_default();
        note("", &["type", "status", "reason", "message"].map(text).join(" "));
    }
    let fields = body["status"].as_object().into_iter().flatten();
    let nested = fields.clone().flat_map(|(parent, value)| {
        value.as_object().into_iter().flatten().map(move |field| (parent.as_str(), field))
    });
    for (parent, (field, value)) in fields.map(|field| ("", field)).chain(nested) {
        match value {
            Value::String(text)
                if has_any(field, &["phase", "state", "status", "step", "stage", "progress", "message"]) =>
            {
                note(field, text);
            }
            Value::Number(count)
                if has_any(parent, &["progress"])
                    || has_any(field, &["progress", "percent", "remaining", "step", "processed", "done"]) =>
            {
                note(field, &format!("{count}%"));
            }
            _ => {}
        }
    }
    stages
}
