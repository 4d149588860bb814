//! The report as one page that loads nothing and runs nothing.

use askama::Template;
use kinquest_model::answer::{Entry, Timeline};

use super::{Case, Report, facts, folding};
use crate::bundle::Manifest;
use crate::drawing::{self, Links, Viewport};
use crate::text::{escape, visible};

const MOST_LANES: usize = 60;
const MOST_ENTRIES: usize = 300;
const MOST_CHANGES: usize = 20;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report,
    manifest: &'a Manifest,
    title: &'a str,
}

impl Report {
    pub(crate) fn html(&self, manifest: &Manifest) -> Result<String, askama::Error> {
        let headline = self.cases.first().map_or("", |case| &case.verdict.headline);
        let title = self.overview.as_ref().map_or(headline, |overview| &overview.title);
        Ok(Page { report: self, manifest, title }.render()?.chars().map(visible).collect())
    }
}

/// Leads from a mark to its row in the table below the picture.
struct Rows {
    section: usize,
    first: usize,
}

impl Links for Rows {
    fn entry(&self, index: usize, _: &Entry) -> Option<String> {
        (index >= self.first).then(|| format!("#entry-{}-{}", self.section, index - self.first))
    }
}

impl Page<'_> {
    /// Escaped, with its commands as code.
    fn step(&self, step: &str) -> String {
        let step = facts::step(step);
        let tags = [("", ""), ("<code>", "</code>")].into_iter().cycle();
        step.split('`').zip(tags).map(|(part, (open, close))| [open, &escape(part), close].concat()).collect()
    }

    fn graph(&self, case: &Case) -> Option<String> {
        drawing::wait_chain(&case.verdict, &())
    }

    fn picture(&self, timeline: &Timeline, section: &usize) -> String {
        let rows = Rows { section: *section, first: timeline.entries.len().saturating_sub(MOST_ENTRIES) };
        drawing::timeline(timeline, &Viewport { lanes: 0..MOST_LANES, ..Viewport::default() }, &rows)
    }
}
