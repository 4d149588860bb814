//! The answer to `why`: the cause and what to do about it, then the story, within one screen.

mod alert;
mod background;
mod deletion;
mod holds;
mod steps;

pub use alert::{Alert, News};
pub use background::{background, waits};
use kinquest_model::answer::{Fact, Finding, Remark, Severity, State, Verdict};

use crate::document::{Row, Text};
use crate::folding::{Alike, Picked, Room, groups, pick};
use crate::parts::{cards, cause, evidence, finding, key_evidence, limits, remark};
use crate::words::user;
use crate::{Detail, Document, Setting, text};

const MOST_FINDINGS: usize = 3;
const MOST_CITED: usize = 3;
const MOST_REMARKS: usize = 2;

pub fn verdict(verdict: &Verdict, detail: Detail) -> Document {
    let telling = Telling::new(verdict, detail);
    let mut document = Document::default();
    document.headline(&verdict.headline);
    document.section("lead", |section| telling.lead(section));
    document.section("story", |section| telling.story(section));
    document.section("findings", |section| telling.findings(section));
    document.section("limits", |section| telling.limits(section));
    document
}

/// Only the cause and its path, or what was ruled out, and what becomes of the data.
pub fn lead(verdict: &Verdict, detail: Detail) -> Document {
    let mut document = Document::default();
    document.rows(Telling::new(verdict, detail).conclusion());
    document
}

struct Telling<'a> {
    verdict: &'a Verdict,
    setting: Setting<'a>,
    /// The findings that the cause stands for.
    own: Option<Alike<'a>>,
    /// All others.
    picked: Picked<'a>,
}

impl<'a> Telling<'a> {
    fn new(verdict: &'a Verdict, detail: Detail) -> Telling<'a> {
        let setting = Setting::new(detail, &verdict.coverage).about(&verdict.object);
        let mut groups = groups(setting, &verdict.findings);
        let is_own =
            |group: &Alike| verdict.cause.as_ref().is_some_and(|cause| cause::tells(cause, group.first));
        let own = groups.iter().position(is_own).map(|position| groups.remove(position));
        // Faults, or else what merely explains.
        let has_faults = verdict.findings.iter().any(|finding| finding.severity > Severity::Info);
        let least = if has_faults { Severity::Warning } else { Severity::Info };
        let room = Room { least, of_a_rule: 2, in_all: MOST_FINDINGS - usize::from(own.is_some()) };
        Telling { verdict, setting, own, picked: pick(setting, groups, room) }
    }

    /// The findings that are in sight, the cause's first.
    fn told(&self) -> impl Iterator<Item = &'a Finding> {
        self.own.iter().chain(&self.picked.shown).map(|group| group.first)
    }

    fn leads_with_cause(&self) -> bool {
        self.verdict.cause.is_some() || self.verdict.unexplained.is_some()
    }

    fn conclusion(&self) -> Vec<Row> {
        let mut rows = match (&self.verdict.cause, &self.verdict.unexplained) {
            (Some(cause), _) => cause::rows(self.setting, cause, self.own.as_ref()).into(),
            (None, Some(unexplained)) => cause::unexplained(unexplained).into(),
            (None, None) => Vec::new(),
        };
        rows.push(Row::new("Data", self.verdict.data.as_ref()).key());
        rows
    }

    fn next(&self) -> Row {
        // Advice about a symptom would distract from the advice about its cause. Wide cards have their own.
        let first = self.told().next().filter(|_| self.own.is_some() || !self.setting.is_wide());
        steps::next(self.setting, self.verdict, first)
    }

    fn lead(&self, section: &mut Document) {
        section.rows(self.conclusion().into_iter().chain(self.leads_with_cause().then(|| self.next())));
        if let Some(own) = &self.own {
            let [_, last_resorts] = finding::steps_and_last_resorts(self.setting.widened(), own.first);
            cause::backing(section, self.setting, own, last_resorts);
        }
    }

    fn story(&self, section: &mut Document) {
        let Telling { verdict, setting, .. } = *self;
        let uid = setting.is_wide().then(|| verdict.object.uid.as_deref().unwrap_or("not recorded"));
        let is_all = !setting.is_brief();
        let created = verdict.created_at.filter(|_| is_all || verdict.deletion.is_none()).map(|time| {
            text![setting.seconds(time), verdict.created_by.as_ref().map(|it| text![" by ", user(&it.user)])]
        });
        let mut rows = vec![Row::new("UID", uid), Row::new("Created", created)];
        rows.extend(verdict.deletion.iter().flat_map(|it| deletion::rows(setting, verdict, it)));
        rows.extend(holds::finalizers(setting, verdict));
        rows.extend(holds::blockers(setting, verdict));
        // Without a watch, that is only the latest time at which it can have gone. The record's end says nothing.
        let gone = verdict
            .gone_at
            .filter(|gone| is_all && Some(*gone) < verdict.coverage.to)
            .map(|time| text!["by ", setting.tenths(time)]);
        rows.push(Row::new("Gone", gone));
        rows.push(Row::list(
            "Reported",
            self.remarks().iter().map(|it| remark(setting, it, &verdict.object)),
        ));
        section.rows(rows);
        if let Some(deleted) = verdict.deletion.as_ref().filter(|_| setting.is_folded()) {
            section.fold("basis", "How the deleter is known", |fold| {
                fold.rows(deletion::basis(setting, verdict, deleted));
            });
        }
    }

    /// The latest complaints that nothing in sight quotes.
    fn remarks(&self) -> Vec<&'a Remark> {
        let mut said: Vec<&Remark> = self.verdict.remarks.iter().collect();
        if self.setting.is_wide() {
            return said;
        }
        let mut quotes = Vec::new();
        let of_cause = self.verdict.cause.iter().map(|cause| &cause.statement);
        for statement in of_cause.chain(self.told().map(|finding| &finding.statement)) {
            statement.clone().visit(&mut |fact| {
                if let Fact::Quote(quote) = fact {
                    quotes.push(std::mem::take(quote));
                }
            });
        }
        said.retain(|remark| remark.is_problem && !quotes.contains(&remark.message));
        said.dedup_by_key(|remark| &remark.message);
        said.split_off(said.len().saturating_sub(MOST_REMARKS))
    }

    fn findings(&self, section: &mut Document) {
        let Telling { verdict, setting, picked, .. } = self;
        section.append(cards(*setting, &picked.shown));
        if setting.is_folded() {
            finding::the_rest(section, *setting, &[&picked.surplus[..], &picked.minor].concat());
        } else if setting.is_brief() {
            section.rows([Row::new("", setting.left_out(picked.surplus.iter().map(Alike::count).sum()))]);
            if self.own.is_none() {
                let of_deletion = verdict.deletion.iter().filter(|_| picked.shown.is_empty());
                let cited =
                    self.told().flat_map(|it| &it.evidence).chain(of_deletion.flat_map(|it| &it.evidence));
                section.rows([evidence(*setting, &key_evidence(cited, MOST_CITED), Some(&verdict.object))]);
            }
        }
    }

    /// The requests behind the cause, those at its root first. Its other records are told by the cause itself.
    fn proof(&self) -> Row {
        let own = self.own.iter().filter(|_| self.setting.is_brief()).flat_map(|own| &own.first.evidence);
        let mut requests: Vec<_> = own.filter(|cited| cited.request.is_some()).collect();
        requests
            .sort_by_key(|cited| cited.object.as_ref() != self.verdict.cause.as_ref().map(|it| &it.object));
        evidence(
            self.setting,
            &key_evidence(requests.into_iter(), MOST_CITED - 1),
            Some(&self.verdict.object),
        )
    }

    fn limits(&self, section: &mut Document) {
        let Telling { verdict, setting, .. } = *self;
        let mut rows = vec![if self.leads_with_cause() { self.proof() } else { self.next() }];
        rows.extend(verdict.other_lives.iter().filter(|_| setting.is_wide()).map(|life| {
            let born = life.created_at.map(|time| text![", created ", setting.seconds(time)]);
            let uid = Text::name(life.object.uid.as_deref().unwrap_or("no UID"));
            Row::new("Namesake", text![uid, ", ", life.state.as_str(), born])
        }));
        let is_early = verdict.state == State::Terminating
            && verdict.progress.is_none()
            && verdict.findings.is_empty()
            && !verdict.finalizers.iter().any(|it| it.stalled);
        let threshold = if setting.is_folded() { "stall threshold" } else { "--stall-after" };
        let early =
            is_early.then(|| format!("This is no stall yet. A shorter {threshold} applies the rules now."));
        rows.push(Row::new("Note", early));
        rows.extend(limits(setting, &verdict.notes, &verdict.coverage, 1));
        section.rows(rows);
    }
}
