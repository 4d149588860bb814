//! All that is concluded about one life, in the form in which it is kept.

use std::collections::BTreeMap;
use std::rc::Rc;

use kinquest_model::answer::{Deletion, Finalizer, Finding, State};
use kinquest_model::{AnswerError, Conclusion, HistoryError, ObjectKey, Owner, Ref, Span, Time};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::answers;
use crate::answers::rows::{self, ObjectRow, OwnerRow, Subject};
use crate::case::Case;
use crate::inquiry::Inquiry;
use crate::lives::{Life, Stop};

/// JSON that is parsed only by the reader that wants it.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct Part(Box<RawValue>);

impl Part {
    fn of(value: &impl Serialize) -> Result<Part, HistoryError> {
        serde_json::value::to_raw_value(value).map(Part).map_err(|error| HistoryError(error.to_string()))
    }

    fn read<T: DeserializeOwned>(&self) -> Result<T, AnswerError> {
        parsed(self.0.get())
    }
}

pub fn parsed<T: DeserializeOwned>(text: &str) -> Result<T, AnswerError> {
    Ok(serde_json::from_str(text).map_err(|_| HistoryError("a kept verdict is damaged".into()))?)
}

#[derive(Serialize, Deserialize)]
pub struct KeptLife {
    object: Ref,
    born: Time,
    gone_at: Option<Time>,
    /// What a filter on `alive` compares, where that is not the two times above.
    listed: Option<Span>,
    state: State,
    is_birth_known: bool,
    deleted_at: Option<Time>,
    held_by: Vec<String>,
    labels: BTreeMap<String, String>,
    owners: Part,
    deletion: Part,
    finalizers: Part,
    findings: Part,
}

impl KeptLife {
    pub fn of(
        inquiry: &Inquiry,
        case: &Case,
        life: &Rc<Life>,
        stop: &Stop,
    ) -> Result<(KeptLife, Conclusion), HistoryError> {
        let (row, stall) = (rows::object_row(case, life), case.stalls.of(life));
        let conclusion = Conclusion {
            object: life.object.clone(),
            born: life.born,
            gone_at: life.gone_at(),
            deletion: answers::deletion(case, life),
            finalizers: answers::finalizers(case, life),
            findings: answers::findings(inquiry, life),
            is_stuck: row.state == State::Terminating
                && stall.as_ref().is_some_and(|stall| stall.to.is_none()),
        };
        let owners: Vec<_> =
            rows::owner_rows(life).into_iter().map(|it| (it.owner, it.from, it.to)).collect();
        let kept = KeptLife {
            object: row.subject.object,
            born: row.subject.born,
            gone_at: row.subject.gone_at,
            listed: match stop {
                Stop::Recorded(summary) => Some(Span::between(Some(summary.born), summary.gone)),
                Stop::Requested(_) => None,
            },
            state: row.state,
            is_birth_known: row.created_at.is_some(),
            deleted_at: row.deleted_at,
            held_by: row.finalizers,
            labels: row.labels,
            owners: Part::of(&owners)?,
            deletion: Part::of(&conclusion.deletion)?,
            finalizers: Part::of(&conclusion.finalizers)?,
            findings: Part::of(&conclusion.findings)?,
        };
        Ok((kept, conclusion))
    }

    pub fn is_alive_in(&self, span: Span) -> bool {
        span.overlaps(self.listed.unwrap_or(Span::between(Some(self.born), self.gone_at)))
    }

    pub fn subject(&self, key: &ObjectKey) -> Subject {
        Subject { key: key.clone(), object: self.object.clone(), born: self.born, gone_at: self.gone_at }
    }

    pub fn object_row(self, key: &ObjectKey) -> ObjectRow {
        ObjectRow {
            subject: self.subject(key),
            state: self.state,
            created_at: self.is_birth_known.then_some(self.born),
            deleted_at: self.deleted_at,
            finalizers: self.held_by,
            labels: self.labels,
        }
    }

    pub fn owner_rows(&self, key: &ObjectKey) -> Result<Vec<OwnerRow>, AnswerError> {
        let stays: Vec<(Owner, Time, Option<Time>)> = self.owners.read()?;
        Ok(stays
            .into_iter()
            .map(|(owner, from, to)| OwnerRow { subject: self.subject(key), owner, from, to })
            .collect())
    }

    pub fn deletion(&self) -> Result<Option<Deletion>, AnswerError> {
        self.deletion.read()
    }

    pub fn finalizers(&self) -> Result<Vec<Finalizer>, AnswerError> {
        self.finalizers.read()
    }

    pub fn findings(&self) -> Result<Vec<Finding>, AnswerError> {
        self.findings.read()
    }
}
