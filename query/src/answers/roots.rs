//! Which findings, and which deletions, have one cause.

use std::rc::Rc;

use kinquest_model::answer::{Deletion, Via};
use kinquest_model::question::SurveyQuestion;
use kinquest_model::{AnswerError, LifeSummary, Ref};
use serde_json::{Value, json};

use super::resolve::{Target, resolve};
use super::sieve::Sieve;
use super::stuck::{Shared, explain, shared};
use super::{bare_deletion, cause};
use crate::case::Case;
use crate::inquiry::Inquiry;
use crate::lives::Life;
use crate::rules::{Diagnosis, Examiner, RULES, Role};

/// What one finding comes of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root {
    /// The same for all findings of one cause, also in a later process. It is not masked.
    pub key: String,
    /// The rule that explains it, which may be its own.
    pub rule: String,
    /// The record shows that the finding has ended.
    pub is_over: bool,
    /// The question selects the finding or its cause, and silences neither.
    pub is_wanted: bool,
}

/// A deletion, and the request or the cascade that it is part of.
#[derive(Clone, Debug, PartialEq)]
pub struct RootedDeletion {
    /// As [`Root::key`].
    pub key: String,
    pub object: Ref,
    pub deletion: Deletion,
}

pub fn roots(
    inquiry: &Inquiry,
    findings: &[(String, Ref)],
    question: &SurveyQuestion,
) -> Result<Vec<Root>, AnswerError> {
    let (sieve, examiner) = (Sieve::new(question)?, &inquiry.examiner);
    Ok(findings.iter().map(|(rule, subject)| root(inquiry, examiner, &sieve, rule, subject)).collect())
}

pub fn rooted_deletion(inquiry: &Inquiry, summary: &LifeSummary) -> Option<RootedDeletion> {
    let (case, life) = inquiry.about(&inquiry.case().lives.load(summary)?);
    let deletion = bare_deletion(&case, &life)?;
    let key = match (deletion.via, &deletion.actor) {
        (Via::DeleteCollection, Some(actor)) if deletion.origin.object == life.object => {
            json!([actor.user, life.key.resource, life.key.namespace])
        }
        _ => identity(&deletion.origin.object),
    };
    Some(RootedDeletion { key: key.to_string(), object: life.object.clone(), deletion })
}

/// Fails as a survey would, on a rule that does not exist or a pattern that is malformed.
pub fn check_choice_of_rules(question: &SurveyQuestion) -> Result<(), AnswerError> {
    Sieve::new(question).map(drop)
}

fn root(inquiry: &Inquiry, examiner: &Examiner, sieve: &Sieve<'_>, rule: &str, subject: &Ref) -> Root {
    let (name, uid) = (subject.target(), subject.uid.as_deref());
    let target = Target { object: Some(&name), namespace: subject.namespace.as_deref(), uid, at: None };
    let resolved = resolve(inquiry, target).ok();
    let case = resolved.as_ref().map_or_else(|| inquiry.case(), |it| it.case.clone());
    let mut own =
        resolved.as_ref().map_or_else(Vec::new, |it| examiner.examine(&it.life, |it| it.id == rule));
    own.retain(|it| identity(it.subject()) == identity(subject));
    let own = own.into_iter().max_by_key(|it| (it.draft.end.is_none(), it.draft.from));
    let is_over = own.as_ref().is_some_and(|it| it.draft.end.is_some());
    let of_wait = resolved.and_then(|it| behind_wait(examiner, &case, &it.life, rule, is_over));

    let cause = of_wait.as_ref().or(own.as_ref());
    let cause_rule = cause.map_or(rule, |it| it.rule.id);
    let common = cause.map_or_else(|| identity(subject), |it| in_common(&case, it, of_wait.is_some()));
    let is_silenced =
        sieve.silences_finding(&case, rule, subject) || cause.is_some_and(|it| sieve.silences(&case, it));
    Root {
        key: json!([cause_rule, common]).to_string(),
        rule: cause_rule.to_owned(),
        is_over,
        is_wanted: !is_silenced && sieve.rules.iter().any(|it| [rule, cause_rule].contains(it)),
    }
}

/// All that goes on with an object that hangs comes under the cause of that; of what is over, only its wait does.
fn behind_wait(
    examiner: &Examiner,
    case: &Case,
    life: &Rc<Life>,
    rule: &str,
    is_over: bool,
) -> Option<Diagnosis> {
    let role = RULES.iter().find(|it| it.id == rule)?.role;
    match (matches!(role, Role::Hang | Role::LastResort | Role::Stall), is_over) {
        (false, true) => None,
        (true, true) => cause::of_stall(examiner, case, life).map(|root| root.diagnosis),
        (_, false) => explain(examiner, case, life).map(|(diagnosis, _)| diagnosis),
    }
}

fn in_common(case: &Case, diagnosis: &Diagnosis, holds_a_deletion: bool) -> Value {
    let is_wait = holds_a_deletion || diagnosis.explains_a_wait();
    match shared(case, diagnosis) {
        Shared::Root(_, root) if is_wait || root != *diagnosis.subject() => identity(&root),
        Shared::Handling(_, handlers) if is_wait && !handlers.is_empty() => json!(handlers),
        // The same thing, done by the same actors to neighbours.
        _ => {
            json!([diagnosis.subject().namespace, diagnosis.draft.statement.gist(Some(diagnosis.subject()))])
        }
    }
}

fn identity(object: &Ref) -> Value {
    object.uid.as_ref().map_or_else(|| json!([object.kind, object.namespace, object.name]), |uid| json!(uid))
}
