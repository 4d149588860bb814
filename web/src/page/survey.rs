//! The views of the whole record: the front page, findings, search and coverage.

use std::collections::HashSet;
use std::time::Duration;

use askama::Template;
use kinquest_model::answer::{Check, Covered, ErrorKind, Finding, Search, Severity, Stuck};
use kinquest_model::question::{SearchQuestion, SurveyQuestion, TimelineQuestion};
use kinquest_model::{Ref, Source, Time};
use kinquest_present::answers::{check, objects, status, stuck};
use kinquest_present::folding::fold;
use kinquest_present::{Detail, Document, Setting, parts};

use super::address::Address;
use super::form::{Form, Mistake};
use super::frame::{Frame, Rendered, render};
use super::words::{Count, Moment};
use super::{assets, words};
use crate::http_error::HttpError;

/// How far back from the end of the record the front page looks for findings that have ended.
const RECENT: Duration = Duration::from_secs(24 * 3600);
const FINDINGS_IN_FRONT: usize = 8;
const DELETIONS_IN_FRONT: u32 = 12;
const PAGE: usize = 50;
const MOST_GAPS: usize = 200;

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    frame: Frame,
    stuck: Stuck,
    is_checked: bool,
    findings: Vec<Finding>,
    deletions: Search,
}

impl Overview {
    fn headline(&self) -> String {
        stuck::headline(&self.stuck)
    }

    fn problems(&self) -> String {
        self.frame.html(&stuck::problems(&self.stuck, Detail::Folded))
    }

    fn notes(&self) -> Vec<String> {
        stuck::notes(&self.stuck)
    }

    fn recent(&self) -> String {
        let (setting, groups) = (Setting::new(Detail::Folded, &self.stuck.coverage), fold(&self.findings));
        let (shown, left_out) = setting.fit(&groups, FINDINGS_IN_FRONT);
        self.frame.html(parts::cards(setting, shown).paragraph(setting.left_out(left_out)))
    }
}

fn survey(frame: &Frame) -> Result<SurveyQuestion, HttpError> {
    Ok(SurveyQuestion {
        namespace: frame.address.typed("namespace"),
        selector: frame.address.typed("selector"),
        since: frame.address.time("since")?,
        at: frame.at,
        stall_after: frame.stall_after,
        rules: frame.address.typed("rules"),
        ignore: None,
    })
}

pub(super) async fn overview(frame: Frame) -> Rendered {
    let question = survey(&frame)?;
    let end = frame.at.or(frame.status.coverage.to);
    let lately = SurveyQuestion { since: end.map(|end| end - RECENT), ..question.clone() };
    let deleted = SearchQuestion {
        namespace: question.namespace.clone(),
        deleted: Some(true),
        at: frame.at,
        limit: Some(DELETIONS_IN_FRONT),
        ..SearchQuestion::default()
    };
    // Checking everything is the slowest question, so what is stuck is shown without waiting for it.
    let is_update = frame.is_update;
    let (stuck, check, deletions) = tokio::try_join!(
        frame.app.ask(move |answers| answers.stuck(&question)),
        frame.app.ask(move |answers| is_update.then(|| answers.check(&lately)).transpose()),
        frame.app.ask(move |answers| answers.search(&deleted)),
    )?;
    let is_checked = check.is_some();
    let findings = check.map(|check| beside(&stuck, check.findings)).unwrap_or_default();
    render(&Overview { frame, stuck, is_checked, findings, deletions })
}

/// The errors and warnings that are about neither a stuck object nor its cause, the most pressing first.
fn beside(stuck: &Stuck, mut findings: Vec<Finding>) -> Vec<Finding> {
    let held: HashSet<&Ref> =
        stuck.problems.iter().flat_map(|problem| &problem.objects).map(|it| &it.object).collect();
    let is_shown = |finding: &Finding| {
        let is_same = |cause: &Finding| (&cause.rule, &cause.objects) == (&finding.rule, &finding.objects);
        finding.objects.first().is_some_and(|subject| held.contains(subject))
            || stuck.problems.iter().any(|problem| is_same(&problem.cause))
    };
    findings.retain(|finding| finding.severity > Severity::Info && !is_shown(finding));
    findings.sort_by_key(|finding| std::cmp::Reverse((finding.to.is_none(), finding.severity, finding.from)));
    findings
}

#[derive(Template)]
#[template(path = "findings.html")]
struct Findings {
    frame: Frame,
    check: Check,
    offset: usize,
}

impl Findings {
    fn headline(&self) -> String {
        check::headline(&self.check)
    }

    fn shown(&self) -> String {
        let groups: Vec<_> = fold(&self.check.findings).into_iter().skip(self.offset).take(PAGE).collect();
        self.frame.html(&parts::cards(Setting::new(Detail::Folded, &self.check.coverage), &groups))
    }

    fn export(&self) -> Address {
        let address = &self.frame.address;
        let link = self
            .frame
            .export()
            .with("findings", true)
            .with_some("since", address.time("since").ok().flatten());
        ["namespace", "selector", "rules"]
            .iter()
            .fold(link, |link, name| link.with_some(name, address.typed(name)))
    }

    fn pages(&self) -> Pages {
        let groups = fold(&self.check.findings).len();
        let next = Some(self.offset.saturating_add(PAGE)).filter(|next| *next < groups);
        Pages::new(&self.frame.address, self.offset, next)
    }
}

pub(super) async fn findings(frame: Frame) -> Rendered {
    let question = survey(&frame)?;
    let offset = frame.address.number("offset")?.unwrap_or(0);
    let check = frame.app.ask(move |answers| answers.check(&question)).await?;
    render(&Findings { frame, check, offset })
}

struct Pages {
    previous: Option<Address>,
    next: Option<Address>,
}

impl Pages {
    fn new(address: &Address, offset: usize, next: Option<usize>) -> Pages {
        let previous = (offset > 0).then(|| address.with("offset", offset.saturating_sub(PAGE)));
        Pages { previous, next: next.map(|next| address.with("offset", next)) }
    }
}

#[derive(Template)]
#[template(path = "search.html")]
struct Found {
    frame: Frame,
    found: Result<Search, HttpError>,
    /// The identity that the text names, if it names one.
    user: Option<String>,
    pages: Pages,
}

impl Found {
    fn lives(&self, found: &Search) -> String {
        self.frame
            .html(&objects::lives(Setting::new(Detail::Folded, &self.frame.status.coverage), &found.objects))
    }

    /// Only a kind can be unknown to a search.
    fn form(&self) -> Form<'_> {
        let unknown = self.found.as_ref().err().filter(|it| it.error.kind == ErrorKind::NotFound);
        self.frame.form().with(unknown.map(|it| Mistake { field: "kind", words: it.error.message.clone() }))
    }
}

pub(super) async fn search(frame: Frame) -> Rendered {
    let address = &frame.address;
    let offset: u32 = address.number("offset")?.unwrap_or(0);
    let question = SearchQuestion {
        text: address.typed("text"),
        kind: address.typed("kind"),
        namespace: address.typed("namespace"),
        selector: address.typed("selector"),
        deleted: address.text("deleted").map(|_| true),
        at: frame.at,
        limit: Some(PAGE as u32),
        offset: Some(offset),
        ..SearchQuestion::default()
    };
    let deeds = question.text.clone().map(|actor| TimelineQuestion {
        actor: Some(actor),
        at: frame.at,
        until: frame.at,
        limit: Some(1),
        ..TimelineQuestion::default()
    });
    let (found, user) = tokio::join!(
        frame.app.ask(move |answers| answers.search(&question)),
        frame.app.ask(move |answers| deeds.map(|deeds| answers.timeline(&deeds)).transpose()),
    );
    // A record without requests knows no identity, which is no fault of the search.
    let user = user.ok().flatten().filter(|deeds| !deeds.entries.is_empty()).and_then(|deeds| deeds.actor);
    let next = found.as_ref().ok().and_then(|found| found.next_offset).map(|next| next as usize);
    let pages = Pages::new(address, offset as usize, next);
    render(&Found { frame, found, user, pages })
}

#[derive(Template)]
#[template(path = "coverage.html")]
struct Coverage {
    frame: Frame,
}

impl Coverage {
    fn headline(&self) -> String {
        status::headline(&self.frame.status)
    }

    fn contents(&self) -> String {
        self.frame.html(&status::contents(&self.frame.status, Detail::Folded))
    }

    fn gaps(&self) -> String {
        let (coverage, mut document) = (&self.frame.status.coverage, Document::default());
        parts::gaps(&mut document, Setting::new(Detail::Folded, coverage), &coverage.gaps, MOST_GAPS);
        self.frame.html(&document)
    }
}

pub(super) async fn coverage(frame: Frame) -> Rendered {
    render(&Coverage { frame })
}

/// Where a stretch of time lies on a strip that stands for the whole record, in percent.
struct Stretch {
    left: f64,
    width: f64,
}

fn stretch(record: &Covered, from: &Time, to: &Time) -> Stretch {
    const THINNEST: f64 = 0.6;
    let (start, end) = (record.from.unwrap_or(*from), record.to.unwrap_or(*to));
    if start >= end {
        return Stretch { left: 0.0, width: 100.0 };
    }
    let place = |time: Time| ((time - start).as_secs_f64() / (end - start).as_secs_f64()).min(1.0) * 100.0;
    let left = place(*from).min(100.0 - THINNEST);
    Stretch { left, width: (place(*to) - left).max(THINNEST) }
}

/// The gaps of one source, with whether each hides only part of the cluster.
fn gaps_of(record: &Covered, source: &Source) -> Vec<(Stretch, bool)> {
    let gaps = record.gaps.iter().rev().filter(|gap| gap.source == *source).take(MOST_GAPS);
    gaps.map(|gap| (stretch(record, &gap.from, &gap.to), gap.resource.is_some() || gap.namespace.is_some()))
        .collect()
}
