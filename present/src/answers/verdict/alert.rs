//! The verdict as an alert: what a reader who has just been woken needs, and no more.

use kinquest_model::answer::{Finding, Severity, Verdict};
use kinquest_model::{Ref, shell_word};

use super::{Telling, deletion, steps};
use crate::document::{Line, Role, Row, Text};
use crate::words::{self, counted, shorten};
use crate::{Detail, Document, Setting, text};

const MOST_NAMED: usize = 4;
const MOST_LINES: usize = 5;
const MOST_STEPS: usize = 3;
const LONGEST_WORDS: usize = 400;

/// What a message says of its alert.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum News {
    Opened,
    /// It was over as soon as it was seen, so no message will end it.
    Happened,
    Closed,
    /// Later evidence showed it wrong.
    Retracted,
    /// Its objects have come under another cause.
    Superseded,
    /// The settings no longer choose it.
    Deselected,
    Test,
}

pub struct Alert<'a> {
    pub news: News,
    pub cluster: &'a str,
    /// None where it tells of a deletion.
    pub rule: Option<&'a str>,
    /// What the rule finds, in general. It stands in where the verdict does not have the finding.
    pub gloss: &'a str,
    pub severity: Severity,
    pub object: &'a Ref,
    /// On the object, unless the record has lost it.
    pub verdict: Option<&'a Verdict>,
    /// Some of the other objects of the same cause.
    pub others: &'a [Ref],
    /// There were too many causes for each to have an alert.
    pub is_mixed: bool,
    /// How many objects there are in all.
    pub count: usize,
}

impl Alert<'_> {
    pub fn document(&self) -> Document {
        let mut document = Document::default();
        document.headline(self.headline()).rows(self.rows());
        document
    }

    pub fn headline(&self) -> Text {
        let word = match self.news {
            News::Opened | News::Happened if self.rule.is_none() => "deletion",
            News::Opened | News::Happened => self.severity.as_str(),
            News::Closed => "resolved",
            News::Retracted => "retracted",
            News::Superseded => "superseded",
            News::Deselected => "deselected",
            News::Test => return "This is a test of kinquest's alerts. Nothing is wrong.".into(),
        };
        let what = match (self.verdict.filter(|it| it.deletion.is_some()), self.rule) {
            (Some(verdict), _) => verdict.headline.clone(),
            (None, Some(rule)) => format!("{rule} on {}", self.object),
            (None, None) => format!("{} was deleted", self.object),
        };
        let place = (!self.cluster.is_empty()).then(|| text![" in ", self.cluster]);
        text![word[..1].to_uppercase(), &word[1..], place, " — ", what]
    }

    pub fn rows(&self) -> Vec<Row> {
        let mut rows = match self.news {
            News::Test => return Vec::new(),
            News::Opened | News::Happened => self.beginning(),
            _ => self.end(),
        };
        let uid = self.object.uid.as_ref().map(|uid| format!(" --uid {}", shell_word(uid)));
        let why = format!("kinquest why {}{}", self.object.arguments(), uid.unwrap_or_default());
        rows.push(Row::new("More", Text::command(why)));
        Row::kept(rows.into_iter().map(abridged))
    }

    /// The rule's finding on the object, or else on what the object waits for.
    pub fn finding(&self) -> Option<&Finding> {
        let verdict = self.verdict?;
        let is_cause = verdict.cause.as_ref().is_some_and(|cause| Some(&*cause.rule) == self.rule);
        let mut of_rule = verdict.findings.iter().filter(|it| Some(&*it.rule) == self.rule);
        let is_own = |it: &&Finding| it.objects.contains(self.object);
        of_rule.clone().find(is_own).or_else(|| of_rule.next().filter(|_| is_cause))
    }

    fn beginning(&self) -> Vec<Row> {
        let Some(verdict) = self.verdict else { return vec![Row::new("Finding", self.gloss), self.others()] };
        let (telling, finding) = (Telling::new(verdict, Detail::Folded), self.finding());
        let setting = telling.setting;
        let is_cause =
            self.rule.is_none() || verdict.cause.as_ref().is_some_and(|it| Some(&*it.rule) == self.rule);
        let mut rows = Vec::new();
        if !is_cause {
            let told = |it: &Finding| {
                let summary =
                    text![setting.said(&it.statement, &it.summary), " (", words::rule(&it.rule), ")"];
                Line::tagged(summary, words::confidence(it.confidence))
            };
            rows.push(Row::new("Finding", finding.map_or_else(|| self.gloss.into(), told)));
        }
        if is_cause || finding.is_none() || verdict.unexplained.is_some() {
            rows.extend(telling.conclusion().into_iter().filter(|row| row.is_key));
        }
        rows.extend(verdict.deletion.iter().flat_map(|it| deletion::rows(setting, verdict, it)));
        let mut next = match finding.filter(|_| !is_cause) {
            Some(finding) => steps::next(setting, verdict, Some(finding)),
            None => telling.next(),
        };
        next.lines.truncate(MOST_STEPS);
        rows.extend([self.others(), next]);
        rows
    }

    fn end(&self) -> Vec<Row> {
        let how = match self.news {
            News::Retracted => Some("later records show that this was wrong"),
            News::Superseded => Some("the record now shows another cause"),
            News::Deselected => Some("the collector's settings leave it out; it may still go on"),
            _ => self.finding().and_then(|it| it.ended_by.as_deref()),
        };
        let was = text![self.rule.map(words::rule), ", on ", counted(self.count, "object")];
        vec![Row::new("Was", was), Row::new("Ended", how)]
    }

    fn others(&self) -> Row {
        let setting = Setting::dated(Detail::Folded);
        let (named, _) = setting.fit(self.others, MOST_NAMED);
        let list = Text::joined(named.iter().map(|object| setting.located(object)), ", ");
        // Objects may still be joining, and no later message says so.
        let rest = setting.more(self.count.saturating_sub(1 + named.len()), "more so far");
        let all = Text::joined([list, rest], " ");
        match self.is_mixed && self.count > 1 {
            true => {
                Row::new("Others", all).and("their causes may differ; there were too many for an alert each")
            }
            false => Row::new("Same cause", all),
        }
    }
}

/// Receivers refuse or cut long messages. A command is of no use unless it is whole.
fn abridged(mut row: Row) -> Row {
    if let Some(last) = row.lines.pop() {
        // The last line of a path is its root.
        row.lines.truncate(MOST_LINES - 1);
        row.lines.push(last);
    }
    let spans = row.lines.iter_mut().flat_map(|line| &mut line.text.0);
    spans
        .filter(|span| span.role != Role::Command)
        .for_each(|span| span.text = shorten(&span.text, LONGEST_WORDS));
    row
}
