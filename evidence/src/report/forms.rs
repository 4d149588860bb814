//! The report as one page that loads nothing and runs nothing, and as Markdown that fits the body of an issue.

use askama::Template;
use kinquest_present::document::{Row, Text};
use kinquest_present::html::{self, Html};
use kinquest_present::markdown::markdown;
use kinquest_present::{Document, text};

use super::Report;
use super::document::Room;
use crate::bundle::Manifest;
use crate::drawing;

/// GitHub takes 65,536 characters in an issue.
const LONGEST_MARKDOWN: usize = 60_000;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    title: &'a str,
    manifest: &'a Manifest,
    body: String,
}

impl Report {
    pub(crate) fn html(&self, manifest: &Manifest) -> Result<String, askama::Error> {
        let headline = self.cases.first().map_or("", |case| &case.verdict.headline);
        let title = self.overview.as_ref().map_or(headline, |overview| &overview.title);
        let mut document = self.document(&Room { lanes: Some(60), waits: 500, entries: 300, changes: 20 });
        document.section("bundle", |section| about(section, manifest));
        let page = Page { title, manifest, body: Html::UNLINKED.document(&document) };
        Ok(page.render()?.chars().map(html::visible).collect())
    }

    pub(crate) fn markdown(&self) -> String {
        let document = self.document(&Room { lanes: None, waits: 30, entries: 60, changes: 8 });
        let (mut text, is_cut) = markdown(&document, LONGEST_MARKDOWN);
        if is_cut {
            text += "Some parts are left out for length. `kinquest export` writes them all.\n\n";
        }
        text + "<sub>Written by kinquest. Times are UTC.</sub>\n"
    }
}

fn about(document: &mut Document, manifest: &Manifest) {
    let (count, head) = (manifest.records.count.to_string(), Text::name(&manifest.records.head));
    document.heading("About this bundle").rows([
        Row::new(
            "Records",
            text![count, " in ", Text::name("records.jsonl"), ", whose chain ends in ", head],
        ),
        Row::new("Hidden", manifest.redactions.summary()),
        Row::list("Limits", &manifest.notes),
        Row::new(
            "Check it",
            Text::marked("`kinquest verify BUNDLE`, or `sha256sum -c SHA256SUMS` in this folder"),
        ),
        Row::new("Ask it", Text::command(manifest.command())),
    ]);
}
