//! What to export.

use kinquest_model::answer::Clock;
use kinquest_model::answer::ErrorKind;
use kinquest_model::question::{ObjectQuestion, SurveyQuestion, TimelineQuestion};
use kinquest_model::{AnswerError, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The scope of a bundle, and how much of it to hide. Like every question it is flat, so that it is also a
/// URL's query string.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ExportQuestion {
    /// `KIND[.GROUP]/NAME`: one object's verdict, with its family.
    pub object: Option<String>,
    /// The object's namespace; or without an object, all that happened in this namespace.
    pub namespace: Option<String>,
    /// Picks one life of the name.
    pub uid: Option<String>,
    /// A username: all that this identity did.
    pub actor: Option<String>,
    /// Every finding, with the verdict on each object that one is about.
    pub findings: bool,
    /// A label selector that narrows the findings.
    pub selector: Option<String>,
    /// Only these rules, separated by commas.
    pub rules: Option<String>,
    /// Findings to leave out, as `check` takes them.
    pub ignore: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// The moment to answer for; by default `until`, or else the end of coverage.
    pub at: Option<Time>,
    /// Seconds that a wait may last before it is a stall; 120 by default.
    pub stall_after: Option<f64>,
    /// Replaces users, addresses and hosts, and leaves out free text.
    pub anonymize: bool,
    /// Replaces the names of objects and namespaces too.
    pub anonymize_names: bool,
    /// Keeps the values of environment variables and ConfigMaps.
    pub unmasked: bool,
}

impl ExportQuestion {
    /// Finds the mistakes that need no record.
    pub fn validate(&self) -> Result<(), AnswerError> {
        let scopes = [self.is_one_object(), self.actor.is_some(), self.findings];
        let is_bounded = self.namespace.is_some() || self.since.is_some() || self.until.is_some();
        let mistake = match scopes.into_iter().filter(|chosen| *chosen).count() {
            0 if !is_bounded => "say what to export",
            2.. => "an object, an actor and all findings are separate scopes: choose one",
            _ if self.is_one_object() && self.since.is_some() => {
                "an object is exported with its whole life, so `since` does not apply"
            }
            _ if self.selector.is_some() && !self.findings => {
                "a selector narrows findings, and no other scope"
            }
            _ if self.since.zip(self.until).is_some_and(|(since, until)| since > until) => {
                "`since` is after `until`"
            }
            _ if self.unmasked && self.anonymizes() => {
                "anonymizing leaves out all values, so they cannot be unmasked"
            }
            _ => return Ok(()),
        };
        let scopes =
            "the scopes are KIND/NAME, -n NAMESPACE, --actor USER, --since and --until, and --findings";
        Err(AnswerError::new(ErrorKind::Invalid, mistake).hint(scopes))
    }

    pub(crate) fn is_one_object(&self) -> bool {
        self.object.is_some() || self.uid.is_some()
    }

    pub(crate) fn is_whole_namespace(&self) -> bool {
        self.namespace.is_some() && !self.is_one_object() && self.actor.is_none() && !self.findings
    }

    pub(crate) fn anonymizes(&self) -> bool {
        self.anonymize || self.anonymize_names
    }

    pub(crate) fn moment(&self) -> Option<Time> {
        self.at.or(self.until)
    }

    /// The question that a bundle about one object answers in `verdict.json`.
    pub fn object_question(&self) -> ObjectQuestion {
        let ExportQuestion { object, namespace, uid, stall_after, .. } = self.clone();
        ObjectQuestion { object, namespace, uid, stall_after, at: self.moment() }
    }

    pub(crate) fn survey_question(&self) -> SurveyQuestion {
        let ExportQuestion { namespace, selector, since, stall_after, rules, ignore, .. } = self.clone();
        SurveyQuestion { namespace, selector, since, stall_after, rules, ignore, at: self.moment() }
    }

    pub(crate) fn timeline_question(&self) -> TimelineQuestion {
        let ExportQuestion { namespace, actor, since, until, at, .. } = self.clone();
        TimelineQuestion { namespace, actor, since, until: until.or(at), ..TimelineQuestion::default() }
    }

    /// The heading of a scope that is wider than one object.
    pub(crate) fn title(&self) -> String {
        let mut title = match &self.actor {
            Some(actor) => format!("What {actor} did"),
            None => if self.findings { "All findings" } else { "What happened" }.to_owned(),
        };
        title.extend(self.namespace.as_ref().map(|namespace| format!(" in namespace {namespace}")));
        for (word, time) in [("since", self.since), ("until", self.until)] {
            title.extend(time.map(|time| format!(" {word} {}", Clock::DATED.seconds(time))));
        }
        title
    }
}
