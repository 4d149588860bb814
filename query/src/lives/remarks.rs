//! What controllers say about an object: in its status, in Events and in their logs.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Citation, CitationKind, Remark};
use kinquest_model::{LifeFilter, Link, LogLine, Pick, Source, Span, Time};
use serde_json::Value;

use super::life::Life;
use super::loader::Lives;
use crate::record::{Chronicle, SECOND};
use crate::wording::clipped;

const MAX_EVENTS: usize = 100;
const MAX_LOG_LINES: usize = 1_000;

/// A remark with the record that it comes from.
pub struct Said {
    pub remark: Remark,
    pub citation: Citation,
}

pub fn condition<'a>(body: &'a Value, kind: &str) -> Option<&'a Value> {
    body["status"]["conditions"].as_array()?.iter().find(|condition| condition["type"] == kind)
}

fn time_of(value: &Value) -> Option<Time> {
    value.as_str()?.parse().ok()
}

fn text_of<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<String> {
    values.into_iter().filter_map(Value::as_str).find(|text| !text.is_empty()).map(str::to_owned)
}

fn sounds_like_trouble(text: &str) -> bool {
    let text = text.to_lowercase();
    let words = [
        "error",
        "fail",
        "denied",
        "forbidden",
        "not found",
        "unable",
        "cannot",
        "waiting",
        "remaining",
        "blocked",
        "degraded",
        "stalled",
    ];
    words.iter().any(|word| text.contains(word))
}

fn said(life: &Life, kind: CitationKind, time: Time, reason: &str, message: &str) -> Said {
    let remark = Remark {
        kind,
        object: life.object.clone(),
        from: time,
        to: time,
        count: 1,
        is_problem: true,
        reason: reason.to_owned(),
        message: message.to_owned(),
        speaker: None,
        controller: None,
        reconcile_id: None,
    };
    let summary = clipped(&format!("{reason}: {message}"));
    let citation = Citation {
        kind,
        time,
        summary,
        object: Some(life.object.clone()),
        resource_version: None,
        request: None,
    };
    Said { remark, citation }
}

/// Conditions that report trouble, and the error and message fields that operators put in a status.
pub fn status_remarks(life: &Life, body: &Value) -> Vec<Said> {
    let seen = life.last_turn().map_or(life.born, |turn| turn.time());
    let mut found = Vec::new();
    for condition in body["status"]["conditions"].as_array().into_iter().flatten() {
        let (kind, message) = (
            condition["type"].as_str().unwrap_or_default(),
            condition["message"].as_str().unwrap_or_default(),
        );
        // Some types name the trouble, and are False when all is well.
        let names_trouble = sounds_like_trouble(kind)
            || ["Deleti", "Terminat", "Pressure", "Disruption"].iter().any(|it| kind.contains(it));
        if !message.is_empty() && (condition["status"] == "True") == names_trouble {
            let time = time_of(&condition["lastTransitionTime"]).unwrap_or(seen);
            found.push(said(life, CitationKind::Revision, time, kind, message));
        }
    }
    for (field, value) in body["status"].as_object().into_iter().flatten() {
        let name = field.to_lowercase();
        let value = value
            .as_array()
            .and_then(|items| items.last())
            .filter(|_| name.contains("error"))
            .unwrap_or(value);
        let Some(text) = text_of([value, &value["description"], &value["message"], &value["error"]]) else {
            continue;
        };
        let is_prose = text.contains(' ') && sounds_like_trouble(&text);
        if name.contains("error") || name.contains("failure") || is_prose {
            found.push(said(life, CitationKind::Revision, seen, &format!("status.{field}"), &text));
        }
    }
    let version = life.last_turn().map(|turn| turn.revision.resource_version.clone());
    found.iter_mut().for_each(|said| said.citation.resource_version.clone_from(&version));
    found
}

/// Folds remarks that say the same thing, and orders them by when they were last said.
fn folded(mut all: Vec<Said>) -> Vec<Said> {
    let key = |said: &Said| {
        (
            said.remark.reason.clone(),
            said.remark.message.clone(),
            said.remark.speaker.clone(),
            said.remark.controller.clone(),
        )
    };
    all.sort_by_cached_key(|said| (key(said), said.remark.to));
    all.dedup_by(|later, kept| {
        let is_repeat = key(later) == key(kept);
        if is_repeat {
            (later.remark.from, later.remark.count) =
                (kept.remark.from.min(later.remark.from), kept.remark.count + later.remark.count);
            std::mem::swap(later, kept);
        }
        is_repeat
    });
    all.sort_by_key(|said| said.remark.to);
    all
}

pub struct Remarks {
    pub record: Rc<Chronicle>,
    pub lives: Rc<Lives>,
}

impl Remarks {
    /// Everything said about a life in a span, latest last.
    pub fn about(&self, life: &Life, span: Span) -> Vec<Said> {
        let mut all = status_remarks(life, &self.lives.body_at(life, span.to));
        all.extend(self.events_said(life, span));
        all.extend(self.logs_said(life, span));
        all.sort_by_key(|said| said.remark.to);
        all
    }

    /// The latest trouble that was reported of a life in a span.
    pub fn complaint(&self, life: &Life, span: Span) -> Option<Said> {
        self.about(life, span).into_iter().rfind(|said| said.remark.is_problem)
    }

    pub fn events(&self, life: &Life, span: Span) -> Vec<Remark> {
        self.events_said(life, span).into_iter().map(|said| said.remark).collect()
    }

    pub fn events_said(&self, life: &Life, span: Span) -> Vec<Said> {
        let link = Link::About { namespace: life.key.namespace.clone(), name: life.key.name.clone() };
        // An Event is stored when it first happens, and is kept for an hour after it last does.
        let alive = Span::new(span.from.max(life.born), span.to).widened(self.record.skew_margin());
        let events = self.record.summaries(&LifeFilter {
            link: Some(link),
            alive: Some(alive),
            limit: Some(MAX_EVENTS),
            ..Default::default()
        });
        let read = events.iter().filter_map(|summary| {
            let revision = self.record.revisions(&summary.uid, Pick::At(span.to)).into_iter().next()?;
            let event = revision.body.as_ref()?.value();
            let about = event.get("involvedObject").unwrap_or(&event["regarding"]);
            let last = [
                &event["series"]["lastObservedTime"],
                &event["lastTimestamp"],
                &event["deprecatedLastTimestamp"],
                &event["eventTime"],
            ];
            let stated = last.into_iter().find_map(time_of).unwrap_or(summary.born);
            let to = if revision.is_prompt() { revision.time } else { stated };
            // A kubelet gives a Node's name as its UID.
            let is_own = match about["uid"]
                .as_str()
                .filter(|uid| !uid.is_empty() && *uid != life.key.name && life.object.uid.is_some())
            {
                Some(uid) => uid == life.id,
                None => {
                    about["kind"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case(&life.object.kind))
                        && life.span().widened(SECOND).contains(to)
                }
            };
            let message = text_of([&event["message"], &event["note"]]).unwrap_or_default();
            let mut said =
                said(life, CitationKind::Event, to, event["reason"].as_str().unwrap_or_default(), &message);
            said.remark.count = [&event["series"]["count"], &event["count"], &event["deprecatedCount"]]
                .into_iter()
                .find_map(Value::as_u64)
                .unwrap_or(1)
                .max(1);
            said.remark.from = if said.remark.count > 1 { summary.born.min(to) } else { to };
            said.remark.is_problem = event["type"] == "Warning";
            said.remark.speaker = text_of([
                &event["reportingComponent"],
                &event["reportingController"],
                &event["source"]["component"],
            ]);
            said.citation.object = Some(self.record.kinds().reference(&summary.key, &summary.uid));
            said.citation.resource_version = Some(revision.resource_version);
            (is_own && Span::new(said.remark.from, to).overlaps(span.widened(SECOND))).then_some(said)
        });
        folded(read.collect())
    }

    fn log_lines(&self, life: &Life, span: Span) -> Vec<LogLine> {
        if !self.record.has_source(Source::Logs) {
            return Vec::new();
        }
        // A controller goes on logging about an object for a moment after it has gone, unless another has its name.
        let life_span =
            Span::new(life.born.whole_second(), life.gone_at().map_or(Time::MAX, |gone| gone + SECOND * 5));
        let successor = self
            .lives
            .namesakes(&life.key)
            .iter()
            .map(|other| other.born)
            .filter(|born| *born > life.born)
            .min();
        let to = span.to.min(life_span.to).min(self.record.lookups.at).min(successor.unwrap_or(Time::MAX));
        let span = Span::new(span.from.max(if life.is_birth_known { life_span.from } else { Time::MIN }), to);
        let mut lines = self
            .record
            .lookups
            .read(|history| history.logs(&life.key.namespace, &life.key.name, span, MAX_LOG_LINES));
        lines.retain(|line| {
            line.mentions.iter().filter(|mention| mention.name == life.key.name).any(|mention| {
                mention.kind.is_empty()
                    || self.record.kinds().typed(&mention.kind).contains(&&life.key.resource)
            })
        });
        lines
    }

    pub fn logs_said(&self, life: &Life, span: Span) -> Vec<Said> {
        folded(self.log_lines(life, span).iter().map(|line| logged(life, line)).collect())
    }

    /// The line about a life that is nearest to a moment. It says which of a process's controllers was at work.
    pub fn logged_near(&self, life: &Life, at: Time) -> Option<Remark> {
        let lines = self.log_lines(life, Span::instant(at).widened(Duration::from_secs(2)));
        let speaks_of_deleting = |line: &LogLine| {
            ["delet", "remov", "prun", "clean"].iter().any(|it| line.message.to_lowercase().contains(it))
        };
        let nearest = lines
            .iter()
            .min_by_key(|line| (!speaks_of_deleting(line), (line.time.micros() - at.micros()).abs()))?;
        Some(logged(life, nearest).remark)
    }
}

fn logged(life: &Life, line: &LogLine) -> Said {
    let text = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    let message = if line.error.is_empty() {
        line.message.clone()
    } else {
        format!("{}: {}", line.message, line.error)
    };
    let mut said = said(
        life,
        CitationKind::Log,
        line.time,
        if line.level.is_empty() { "log" } else { &line.level },
        &message,
    );
    said.remark.is_problem = !line.error.is_empty() || ["warning", "error"].contains(&line.level.as_str());
    said.remark.speaker = text(&line.origin);
    said.remark.controller = text(&line.controller);
    said.remark.reconcile_id = text(&line.reconcile_id);
    said
}

impl Said {
    /// Such as `its status says "…"`.
    pub fn quoted(&self) -> String {
        let source = match self.remark.kind {
            CitationKind::Event => "an Event says",
            CitationKind::Log => "its controller logged",
            _ => "its status says",
        };
        format!("{source} “{}”", clipped(&self.remark.message))
    }
}
