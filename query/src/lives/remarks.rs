//! What controllers say about an object: in its status, in Events and in their logs.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Citation, CitationKind, Fact, Remark, Statement, clipped};
use kinquest_model::{LifeFilter, Link, LogLine, Pick, Source, Span, Time, say};
use serde_json::Value;

use super::life::{Life, Turn};
use super::loader::Lives;
use super::occurrences::{latest_occurrence, within};
use super::reports::{Report, reports};
use crate::record::{Chronicle, SECOND};

const MAX_EVENTS: usize = 100;
const MAX_LOG_LINES: usize = 1_000;

/// A remark with the record that it comes from.
pub struct Said {
    pub remark: Remark,
    pub citation: Citation,
}

fn text_of<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<String> {
    values.into_iter().filter_map(Value::as_str).find(|text| !text.is_empty()).map(str::to_owned)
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

/// What an object's status and annotations report.
fn reported(life: &Life, body: &Value) -> Vec<Said> {
    let last = life.last_turn();
    let said = |Report { place, message, since }| {
        let mut said = said(
            life,
            CitationKind::Revision,
            since.unwrap_or(last.map_or(life.born, Turn::time)),
            &place,
            &message,
        );
        said.citation.resource_version = last.map(|turn| turn.revision.resource_version.clone());
        said
    };
    reports(body).into_iter().map(said).collect()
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
        let mut all = reported(life, &self.lives.body_at(life, span.to));
        all.extend(self.events_said(life, span));
        all.extend(self.logs_said(life, span));
        all.sort_by_key(|said| said.remark.to);
        all
    }

    /// What was said of a life from its stamp to a moment, without what its status had been saying before.
    pub fn since_stamp(&self, life: &Life, at: Time) -> Vec<Said> {
        let Some(stamped) = life.stamped else { return Vec::new() };
        let stamp = life
            .turns
            .iter()
            .find(|turn| turn.shape.deadline.is_some())
            .filter(|turn| turn.revision.is_prompt());
        let before = stamp.map(|turn| reports(turn.body()));
        let is_new = |said: &Said| match &before {
            // Whoever cannot create it again is a victim of the wait, and not its handler.
            _ if said.remark.message.contains("is being deleted")
                && said.remark.message.contains("already exists") =>
            {
                false
            }
            _ if said.remark.kind != CitationKind::Revision => said.remark.to >= stamped.whole_second(),
            // A pod's status is its kubelet's.
            _ if life.is("pods") => false,
            Some(before) => before.iter().all(|old| old.message != said.remark.message),
            None => said.remark.to >= stamped.whole_second(),
        };
        self.about(life, Span::new(stamped, at)).into_iter().filter(is_new).collect()
    }

    /// The latest trouble that was reported of a life in a span.
    pub fn complaint(&self, life: &Life, span: Span) -> Option<Said> {
        self.about(life, span).into_iter().rfind(|said| said.remark.is_problem)
    }

    pub fn events(&self, life: &Life, span: Span) -> Vec<Remark> {
        self.events_said(life, span).into_iter().map(|said| said.remark).collect()
    }

    /// The Events that overlap a span, each with all of its repeats up to the span's end.
    pub fn events_said(&self, life: &Life, span: Span) -> Vec<Said> {
        folded(self.each_event(life, span))
    }

    /// The same with only the repeats in the span.
    pub fn events_within(&self, life: &Life, span: Span) -> Vec<Said> {
        let clip = |Said { remark, citation }| {
            let remark = within(&self.record, citation.object.as_ref()?.uid.as_ref()?, remark, span)?;
            Some(Said { remark, citation })
        };
        let events = self.each_event(life, span);
        folded(if span == Span::ALL { events } else { events.into_iter().filter_map(clip).collect() })
    }

    fn each_event(&self, life: &Life, span: Span) -> Vec<Said> {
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
            let (last, count) = latest_occurrence(&revision, &event);
            let to = last.unwrap_or(summary.born);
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
            said.remark.count = count;
            said.remark.from = if said.remark.count > 1 { summary.born.min(to) } else { to };
            said.remark.is_problem = event["type"].as_str().is_some_and(|it| it != "Normal" && it != "Debug");
            said.remark.speaker = text_of([
                &event["reportingComponent"],
                &event["reportingController"],
                &event["source"]["component"],
            ]);
            said.citation.object = Some(self.record.kinds().reference(&summary.key, &summary.uid));
            said.citation.resource_version = Some(revision.resource_version);
            (is_own && Span::new(said.remark.from, to).overlaps(span.widened(SECOND))).then_some(said)
        });
        read.collect()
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
    pub fn quoted(&self) -> Statement {
        let source = match self.remark.kind {
            CitationKind::Event => say!("an Event says"),
            CitationKind::Log => say!("its controller logged"),
            _ if self.remark.reason.starts_with("metadata.") => say!("an annotation on it says"),
            _ => say!("its status says"),
        };
        say!("{} “{}”", source, Fact::quote(&self.remark.message))
    }
}
