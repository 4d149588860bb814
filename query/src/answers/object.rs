//! One object's state, changes and family.

use kinquest_model::answer::{Diffs, ErrorKind, Fact, Member, RevisionDiff, Shown, Tree};
use kinquest_model::question::{DiffQuestion, ObjectQuestion};
use kinquest_model::{AnswerError, Change, Pick, Revision, Span, Time, say};

use super::field_history::{History, by_author, history};
use super::notes;
use super::resolve::{Resolved, resolve, target};
use super::steps::{Step, steps};
use crate::case::Case;
use crate::fields::Pattern;
use crate::inquiry::Inquiry;
use crate::lives::change_manager;
use crate::lives::{Life, family};
use crate::record::SECOND;
use crate::record::{MAX_RELATIVES, Reading};

const DEFAULT_CHANGES: u32 = 200;
const MAX_CHANGES: usize = 10_000;

fn no_state(life: &Life) -> AnswerError {
    AnswerError::new(
        ErrorKind::NotFound,
        format!("no state of {} was recorded: only requests show it", life.object),
    )
    .hint(format!("`kinquest timeline {}` lists them", life.object.arguments()))
}

/// The revision that stands for the moment asked about, with a note where it is from another.
pub fn last_state(case: &Case, life: &Life) -> Result<(Revision, Option<String>), AnswerError> {
    let revision = case
        .record
        .revisions(&life.id, Pick::At(case.record.lookups.at))
        .pop()
        .filter(|it| it.body.is_some())
        .ok_or_else(|| no_state(life))?;
    let note = match life.gone {
        Some(gone) if gone.length() >= SECOND => {
            Some(format!("It had gone by {}; this is its last state.", gone.to))
        }
        Some(gone) => Some(format!("It went at {}; this is its last state.", gone.to)),
        None => (revision.time > case.record.lookups.at)
            .then(|| format!("It was first seen at {}, and may have been different before.", revision.time)),
    };
    Ok((revision, note))
}

pub fn change_limit(asked: Option<u32>) -> usize {
    (asked.unwrap_or(DEFAULT_CHANGES) as usize).min(MAX_CHANGES)
}

pub fn show(inquiry: &Inquiry, question: &ObjectQuestion) -> Result<Shown, AnswerError> {
    let Resolved { case, life, note: lives_note } = resolve(inquiry, target!(question))?;
    let (revision, note) = last_state(&case, &life)?;
    let notes = lives_note
        .into_iter()
        .chain(notes::caveats(&case))
        .chain(note)
        .chain(notes::of_size(&revision))
        .collect();
    Ok(Shown {
        object: life.object.clone(),
        state: life.state(),
        time: revision.time,
        source: revision.source,
        resource_version: revision.resource_version,
        body: revision.body.map(|body| body.value()).unwrap_or_default(),
        notes,
    })
}

pub fn diff(inquiry: &Inquiry, question: &DiffQuestion) -> Result<Diffs, AnswerError> {
    let pattern: Option<Pattern> = question.field.as_deref().map(str::parse).transpose()?;
    let Resolved { case, life, note: lives_note } = resolve(inquiry, target!(question))?;
    let case = &*case;
    if life.turns.is_empty() {
        return Err(no_state(&life));
    }
    let mut span = Span::between(question.since, question.until);
    let mut limit = change_limit(question.limit);
    if let Some(version) = &question.resource_version {
        let all = case.record.revisions(&life.id, Pick::Within { span, limit: MAX_CHANGES });
        let missing = || {
            AnswerError::new(
                ErrorKind::NotFound,
                format!("version {version} of {} was not recorded", life.object),
            )
        };
        let wanted = all.iter().find(|it| it.resource_version == *version).ok_or_else(missing)?;
        (span, limit) = (Span::instant(wanted.time), MAX_CHANGES);
    }
    let mut notes = Vec::from_iter(lives_note);
    let (mut changes, truncated) = match &pattern {
        Some(pattern) => {
            let History { found, unread, is_full } =
                history(inquiry, &life, span, limit, |case, step| by_author(case, step, pattern));
            let unread = unread.map(|step| step.revision.time).filter(|time| span.contains(*time));
            notes.extend(unread.filter(|_| !is_full).map(|time| format!("Reading stopped at {time}.")));
            (found, unread.is_some())
        }
        None => {
            let (steps, truncated) = steps(case, &life, span, limit);
            (steps.into_iter().map(|step| whole_diff(case, step)).collect(), truncated)
        }
    };
    changes.retain(|it| {
        question.resource_version.as_ref().is_none_or(|version| it.resource_version == *version)
    });
    notes.extend(notes::of_life(case, &life));
    Ok(Diffs {
        object: life.object.clone(),
        field: question.field.clone(),
        changes,
        truncated,
        notes,
        coverage: case.record.covered(life.span(), Some(&[&life.key])),
    })
}

fn whole_diff(case: &Case, step: Step) -> RevisionDiff {
    RevisionDiff {
        time: step.revision.time,
        change: step.revision.change.as_str().to_owned(),
        relisted: step.revision.relisted,
        resource_version: step.revision.resource_version.clone(),
        actor: step.author().map(|request| case.actors.of(request)),
        manager: (![Change::Listed, Change::Deleted].contains(&step.revision.change))
            .then(|| change_manager(&step.before, &step.after))
            .flatten(),
        request: step.author().map(|request| request.note()),
        webhook: None,
        fields: step.fields,
    }
}

pub fn tree(inquiry: &Inquiry, question: &ObjectQuestion) -> Result<Tree, AnswerError> {
    let Resolved { case, life, note: lives_note } = resolve(inquiry, target!(question))?;
    let case = &*case;
    let mut notes = Vec::from_iter(lives_note.into_iter().chain(notes::caveats(case)));
    let mut at: Time = life.until;
    if life.gone.is_some() {
        // Once it has gone, so has most of its family.
        at = case.deletions.asked_at(&life).unwrap_or(life.until).min(life.until).shifted(-1).max(life.born);
        notes.push("It is gone; this is its family just before it was deleted.".to_owned());
    }
    let family = family(&case.ties, &life, Span::instant(at));
    let gone =
        case.ties.dependents(&life, Span::new(Time::MIN, at)).iter().filter(|it| !it.exists_at(at)).count();
    if gone > 0 {
        notes.push(case.text(&say!(
            "{} had gone by then; ask as of an earlier moment.",
            Fact::bounded_count(gone, MAX_RELATIVES, "dependent")
        )));
    }
    let members = family.members.into_iter().map(|member| {
        let state = member.life.state_at(at);
        let finalizers =
            if member.life.exists_at(at) { member.life.shape_at(at).finalizers.clone() } else { Vec::new() };
        Member { object: member.life.object.clone(), depth: member.depth, tie: member.tie, state, finalizers }
    });
    Ok(Tree {
        object: life.object.clone(),
        at,
        members: members.collect(),
        truncated: family.truncated,
        notes,
    })
}
