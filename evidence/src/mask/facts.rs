//! Masks the facts of an answer, and makes its sentences again from them.

use kinquest_model::answer::{Cause, Clock, Effect, Entry, Fact, FieldChange, Finding, Statement};
use kinquest_model::{Json, ObjectKey, say};
use serde_json::{Value, json};

use super::{Place, REDACTOR, Walk, commands};

impl Walk<'_> {
    pub fn finding(&mut self, finding: &mut Finding, clock: Clock) {
        if self.statement(&mut finding.statement) {
            finding.summary = finding.statement.text(clock);
        }
        let masked = finding.steps.iter_mut().map(|step| self.statement(&mut step.statement));
        if masked.filter(|is_masked| *is_masked).count() > 0 {
            finding.next = finding.steps.iter().map(|step| step.text(clock)).collect();
        }
    }

    pub fn cause(&mut self, cause: &mut Cause, clock: Clock) {
        cause.change.iter_mut().flat_map(|change| &mut change.fields).for_each(|field| self.change(field));
        if self.statement(&mut cause.statement) {
            cause.summary = cause.statement.text(clock);
        }
    }

    pub fn effect(&mut self, effect: &mut Effect, clock: Clock) {
        if self.statement(&mut effect.statement) {
            effect.reason = effect.statement.text(clock);
        }
    }

    pub fn entry(&mut self, entry: &mut Entry, clock: Clock) {
        let program = entry.request.as_ref().and_then(|request| commands::program(&request.uri));
        if let Some(program) = &program {
            entry.statement = say!("exec {}", Fact::quote(program));
        }
        if self.statement(&mut entry.statement) || program.is_some() {
            entry.summary = entry.statement.text(clock);
        }
    }

    /// Whether anything was masked.
    fn statement(&mut self, statement: &mut Statement) -> bool {
        let original = statement.clone();
        statement.visit(&mut |fact| match fact {
            Fact::Quote(text) => self.prose(text),
            Fact::Change(change) => self.change(change),
            _ => {}
        });
        *statement != original
    }

    /// A change does not say what it is a change of. `data` is a ConfigMap's, since a Secret's is hashed.
    pub fn change(&mut self, change: &mut FieldChange) {
        let original = change.clone();
        for value in [&mut change.before, &mut change.after].into_iter().flatten() {
            redact(value);
            self.value(Place::ConfigMap.along(steps(&change.path), value), "", value);
        }
        if *change != original {
            // Both values together, for a sentence that has no facts: either alone may be too short to find.
            let told = Fact::from(FieldChange { path: String::new(), ..original }).text(Clock::DATED);
            self.state.echoes.learn(told.trim_start_matches(':'));
        }
    }
}

/// A server may be of an earlier release, whose redaction knew less.
pub(super) fn redact(value: &mut Value) {
    let mut body = Json::from(&json!({"part": value}));
    let original = body.clone();
    REDACTOR.body(&ObjectKey::default(), &mut body);
    if body != original {
        *value = body.value().get_mut("part").map(Value::take).unwrap_or_default();
    }
}

/// The keys in a path such as `spec.containers[name=app].env[name=X].value`. What stands in brackets is one
/// step, whatever it holds.
fn steps(path: &str) -> impl Iterator<Item = &str> {
    path.split('[').enumerate().flat_map(|(position, part)| {
        let (item, keys) =
            if position == 0 { (None, part) } else { (Some("[]"), part.rsplit(']').next().unwrap_or("")) };
        item.into_iter().chain(keys.split('.').filter(|key| !key.is_empty()))
    })
}
