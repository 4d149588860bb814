//! What is announced, and to whom.

use std::time::Duration;

use anyhow::Context;
use kinquest_model::Ref;
use kinquest_model::answer::Severity;
use kinquest_model::question::SurveyQuestion;
use url::Url;

use crate::receiver::{Receiver, web_address};

#[derive(Clone)]
pub struct Settings {
    pub(crate) receivers: Vec<Receiver>,
    pub(crate) choice: Choice,
    pub(crate) page: Option<Url>,
    pub(crate) wait: Duration,
}

/// An empty list of rules or namespaces stands for all.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Choice {
    /// The least that is announced.
    pub severity: Severity,
    pub rules: Vec<String>,
    /// As `check --ignore` takes them.
    pub ignored: Vec<String>,
    pub namespaces: Vec<String>,
    /// Every deletion of these kinds is announced.
    pub deletions: Vec<String>,
}

impl Settings {
    /// `page` is where readers reach the page. An alert is sent once no object has joined it for `wait`.
    pub fn new(
        receivers: Vec<Receiver>,
        choice: Choice,
        page: Option<&str>,
        wait: Duration,
    ) -> anyhow::Result<Settings> {
        kinquest_query::check_choice_of_rules(&choice.question(Duration::ZERO))?;
        let page = page.map(web_address).transpose().context("cannot use --alert-page-url")?;
        Ok(Settings { receivers, choice, page, wait })
    }

    pub fn receivers(&self) -> &[Receiver] {
        &self.receivers
    }
}

impl Choice {
    pub(crate) fn question(&self, stall_after: Duration) -> SurveyQuestion {
        SurveyQuestion {
            rules: Some(self.rules.join(",")),
            ignore: Some(self.ignored.join(",")),
            stall_after: Some(stall_after.as_secs_f64()),
            ..SurveyQuestion::default()
        }
    }

    pub(crate) fn has_place_of(&self, object: &Ref) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|it| Some(&**it) == namespace_of(object))
    }
}

/// A Namespace is of concern to those whose objects are in it.
pub(crate) fn namespace_of(object: &Ref) -> Option<&str> {
    object.namespace.as_deref().or((object.kind == "Namespace").then_some(&object.name))
}
