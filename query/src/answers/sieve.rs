//! What a survey selects and silences.

use kinquest_model::answer::ErrorKind;
use kinquest_model::question::SurveyQuestion;
use kinquest_model::{AnswerError, Ref};

use crate::case::Case;
use crate::catalogue::wildcard_matches;
use crate::rules::{Diagnosis, RULES, Rule};
use crate::selector::Selector;

pub struct Sieve<'a> {
    pub rules: Vec<&'static str>,
    /// A rule, and perhaps `KIND/NAMESPACE/NAME`.
    ignored: Vec<(&'a str, Option<&'a str>)>,
}

fn known_rule(id: &str) -> Result<&'static str, AnswerError> {
    RULES.iter().map(|rule| rule.id).find(|known| *known == id).ok_or_else(|| {
        AnswerError::new(ErrorKind::Invalid, format!("there is no rule “{id}”"))
            .hint("`kinquest explain` lists the rules")
    })
}

fn words(list: Option<&str>) -> impl Iterator<Item = &str> {
    list.unwrap_or_default().split(',').map(str::trim).filter(|word| !word.is_empty())
}

impl<'a> Sieve<'a> {
    pub fn new(question: &'a SurveyQuestion) -> Result<Sieve<'a>, AnswerError> {
        let chosen: Vec<_> = words(question.rules.as_deref()).map(known_rule).collect::<Result<_, _>>()?;
        let ignored: Vec<_> = words(question.ignore.as_deref())
            .map(|it| it.split_once(':').map_or((it, None), |(rule, object)| (rule, Some(object))))
            .collect();
        for (rule, object) in &ignored {
            if !rule.contains('*') {
                known_rule(rule)?;
            }
            if let Some(object) = object.filter(|object| !(2..=3).contains(&object.split('/').count())) {
                return Err(AnswerError::new(
                    ErrorKind::Invalid,
                    format!("“{object}” is neither KIND/NAMESPACE/NAME nor KIND/NAME"),
                ));
            }
        }
        Ok(Sieve {
            rules: RULES
                .iter()
                .map(|rule| rule.id)
                .filter(|id| chosen.is_empty() || chosen.contains(id))
                .collect(),
            ignored,
        })
    }

    pub fn selects(&self, rule: &Rule) -> bool {
        self.rules.contains(&rule.id)
    }

    pub fn silences(&self, case: &Case, diagnosis: &Diagnosis) -> bool {
        self.silences_finding(case, diagnosis.rule.id, diagnosis.subject())
    }

    pub fn silences_finding(&self, case: &Case, id: &str, subject: &Ref) -> bool {
        let names = |pattern: &str, object: &Ref| {
            let (kind, rest) = pattern.split_once('/').unwrap_or_default();
            let (namespace, name) = rest.split_once('/').unwrap_or(("*", rest));
            let is_kind = wildcard_matches(&kind.to_lowercase(), &object.kind.to_lowercase())
                || case
                    .record
                    .kinds()
                    .resource(&object.api_version, &object.kind)
                    .is_some_and(|own| case.record.kinds().typed(kind).contains(&own));
            is_kind
                && wildcard_matches(namespace, object.namespace.as_deref().unwrap_or_default())
                && wildcard_matches(name, &object.name)
        };
        self.ignored.iter().any(|(rule, pattern)| {
            wildcard_matches(rule, id) && pattern.is_none_or(|pattern| names(pattern, subject))
        })
    }
}

pub fn selector(text: Option<&str>) -> Result<Selector, AnswerError> {
    let invalid = |message: String| {
        AnswerError::new(ErrorKind::Invalid, message)
            .hint("selectors look like `app=web,tier in (a,b),!legacy`")
    };
    text.unwrap_or_default().parse().map_err(invalid)
}
