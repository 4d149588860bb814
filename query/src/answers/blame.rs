//! Who last set each of an object's fields, and the history of one field.

use std::ops::ControlFlow;

use kinquest_model::answer::{Blame, BlamedField, FieldBasis};
use kinquest_model::question::BlameQuestion;
use kinquest_model::{AnswerError, Revision, Source, Span, Time};
use serde_json::Value;

use super::blamed::{Blamer, changed_fields};
use super::field_history::{History, history};
use super::notes;
use super::object::{change_limit, last_state};
use super::resolve::{Resolved, resolve, target};
use super::rewind::{Depth, rewind};
use super::steps::Step;
use crate::attribution::Credits;
use crate::case::Case;
use crate::fields::{Pattern, Trails, leaves, without_noise};
use crate::inquiry::Inquiry;
use crate::lives::Life;

pub fn blame(inquiry: &Inquiry, question: &BlameQuestion) -> Result<Blame, AnswerError> {
    let pattern: Option<Pattern> = question.field.as_deref().map(str::parse).transpose()?;
    let Resolved { case, life, note: lives_note } = resolve(inquiry, target!(question))?;
    let (revision, state_note) = last_state(&case, &life)?;
    let state = revision.body.as_ref().map(|body| body.value()).unwrap_or_default();
    let asked = Asked { inquiry, case: &case, life: &life, span: Span::between(question.since, question.at) };
    let mut notes = Vec::from_iter(lives_note);
    let (fields, unread) = match &pattern {
        Some(pattern) => asked.history_of(pattern, change_limit(question.limit), (&revision, &state)),
        None => {
            notes.extend(state_note);
            asked.last_writes(&revision, &state)
        }
    };
    if let Some(time) = unread.filter(|time| asked.span.contains(*time)) {
        notes.push(format!("Earlier changes are left out. Ask as of {time} to go on from there."));
    }
    if fields.is_empty() && pattern.is_some() {
        notes.push("No state that was read has that field. Name none to see all that it has.".to_owned());
    }
    notes.extend(unaudited(&case, &fields));
    notes.extend(notes::of_life(&case, &life));
    Ok(Blame {
        object: life.object.clone(),
        state: life.state(),
        time: revision.time,
        resource_version: revision.resource_version,
        field: question.field.clone(),
        body: if pattern.is_some() { Value::Null } else { without_noise(state) },
        fields,
        truncated: unread.is_some(),
        notes,
        coverage: case.record.covered(life.span(), Some(&[&life.key])),
    })
}

fn unaudited(case: &Case, fields: &[BlamedField]) -> Option<String> {
    let why = match case.record.has_source(Source::Audit) {
        true => "No request on record fits where a field manager is given",
        false => "There is no audit log, so only field managers are known",
    };
    let names_one = fields.iter().any(|field| field.basis == FieldBasis::Manager);
    names_one.then(|| format!("{why}. A client chooses that name, so it is no identity."))
}

struct Asked<'a> {
    inquiry: &'a Inquiry,
    case: &'a Case,
    life: &'a Life,
    span: Span,
}

/// The fields, and the time of the latest revision that was left unread.
type Found = (Vec<BlamedField>, Option<Time>);

impl Asked<'_> {
    fn last_writes(&self, revision: &Revision, state: &Value) -> Found {
        let all = leaves(&Value::Null, state);
        let (mut trails, mut found) = (Trails::of(&all), vec![None; all.len()]);
        let unread = rewind(self.inquiry, self.life, self.span, Depth::BOUNDED, |case, step| {
            let Step { revision: made, before, after, maker, .. } = step;
            if trails.is_empty() {
                return ControlFlow::Break(());
            }
            let (before, after) = (&*before.whole(), &*after.whole());
            let set = if after.is_null() { Vec::new() } else { trails.step_back(before, after) };
            if !set.is_empty() {
                let credits = Credits::new(&case.record, made, [before, after], maker.as_ref());
                let blamer = Blamer::new(case, self.life, made);
                set.iter().for_each(|(field, leaf)| found[*field] = Some(blamer.changed(&credits, leaf)));
            }
            ControlFlow::Continue(())
        });
        let unread = unread.filter(|_| !trails.is_empty());
        let (basis, earliest) = match &unread {
            Some(step) => (FieldBasis::Unread, if step.after.is_null() { revision } else { &step.revision }),
            None => (FieldBasis::BeforeRecord, revision),
        };
        let blamer = Blamer::new(self.case, self.life, earliest);
        let fields = all.iter().zip(found).map(|(leaf, found)| BlamedField {
            // An item may have moved since it was set.
            path: leaf.path(),
            pointer: Some(leaf.pointer()),
            ..found.unwrap_or_else(|| blamer.standing(basis, state, leaf))
        });
        (fields.collect(), unread.as_ref().map(|step| step.revision.time))
    }

    fn history_of(&self, pattern: &Pattern, limit: usize, (revision, state): (&Revision, &Value)) -> Found {
        let fields = |case: &Case, step: &Step| changed_fields(case, self.life, step, pattern);
        let History { found, unread, is_full } = history(self.inquiry, self.life, self.span, limit, fields);
        let standing = |basis, revision, state| {
            let (blamer, all) = (Blamer::new(self.case, self.life, revision), leaves(&Value::Null, state));
            all.iter()
                .filter(|leaf| pattern.picks(leaf))
                .map(|leaf| blamer.standing(basis, state, leaf))
                .collect()
        };
        // The value that the changes began from.
        let mut fields: Vec<BlamedField> = match &unread {
            _ if is_full => Vec::new(),
            Some(step) if step.after.is_null() => standing(FieldBasis::Unread, revision, state),
            Some(step) => standing(FieldBasis::Unread, &step.revision, &step.after.whole()),
            None if found.is_empty() => standing(FieldBasis::BeforeRecord, revision, state),
            None => Vec::new(),
        };
        fields.extend(found);
        (fields, unread.as_ref().map(|step| step.revision.time))
    }
}
