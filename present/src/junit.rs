//! Findings as a JUnit report: a test case for each finding, and a passing one for each rule without any.

use std::collections::HashSet;

use kinquest_model::Ref;
use kinquest_model::answer::{Check, Finding, Severity, Verdict};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::document::Block;
use crate::folding::{Alike, fold};
use crate::parts::cause::tells;
use crate::parts::finding::card;
use crate::terminal::{plain, safe_lines};
use crate::{Detail, Document, Setting, answers};

const MOST_VERDICTS: usize = 30;

/// The objects whose verdicts [`junit`] can use: one for each fault first, and then its repeats.
pub fn subjects(check: &Check) -> Vec<&Ref> {
    let findings = fold(&check.findings).into_iter().map(|group| group.first).chain(&check.findings);
    let faults = findings.filter(|finding| finding.severity > Severity::Info);
    let mut seen = HashSet::new();
    let subjects = faults.filter_map(|finding| finding.objects.first()).filter(|it| seen.insert(*it));
    subjects.take(MOST_VERDICTS).collect()
}

/// Causes come before symptoms, and a case leads with the cause where one of `verdicts` gives it.
pub fn junit(
    check: &Check,
    verdicts: &[Verdict],
    fails: impl Fn(Severity) -> bool,
) -> anyhow::Result<String> {
    let setting = Setting::new(Detail::Wide, &check.coverage);
    let mut findings: Vec<&Finding> = check.findings.iter().collect();
    findings.sort_by_key(|finding| finding.symptom);
    let mut suite = TestSuite::new("kinquest");
    suite.add_test_cases(findings.into_iter().map(|finding| {
        case(setting, finding, verdicts.iter().find(|it| explains(it, finding)), fails(finding.severity))
    }));
    for rule in check.rules.iter().filter(|rule| !check.findings.iter().any(|it| it.rule == **rule)) {
        let mut case = TestCase::new(rule, TestCaseStatus::success());
        case.set_classname(format!("kinquest.{rule}"));
        suite.add_test_case(case);
    }
    // Otherwise a report of nothing but passes would stand for a cluster that was not looked at.
    for unlisted in check.unlisted.iter().filter(|it| it.failed && fails(Severity::Error)) {
        let mut case =
            TestCase::new(xml_text(&unlisted.resource), TestCaseStatus::non_success(NonSuccessKind::Error));
        case.set_classname("kinquest.unlisted").status.set_message(xml_text(&unlisted.reason));
        suite.add_test_case(case);
    }
    let mut report = Report::new("kinquest");
    report.add_test_suite(suite);
    Ok(report.to_string()?)
}

/// An object may have other findings too, which its cause has no bearing on.
fn explains(verdict: &Verdict, finding: &Finding) -> bool {
    let bears_on_it = match &verdict.cause {
        Some(cause) => cause.rule == finding.rule || finding.symptom && finding.to.is_none(),
        None => verdict.unexplained.is_some() && finding.to.is_none(),
    };
    bears_on_it && finding.objects.first() == Some(&verdict.object)
}

fn case(setting: Setting, finding: &Finding, verdict: Option<&Verdict>, failed: bool) -> TestCase {
    let mut document =
        verdict.map_or_else(Document::default, |it| answers::verdict::lead(it, Detail::Folded));
    let card = card(setting, &Alike::alone(finding));
    match verdict.and_then(|it| it.cause.as_ref()).is_some_and(|cause| tells(cause, finding)) {
        true => document.rows(card.rows),
        false => document.add(Block::Card(card)),
    };
    let description = xml_text(&plain(&document));
    let subject = finding.objects.first().map_or_else(|| finding.rule.clone(), ToString::to_string);
    let mut case = TestCase::new(xml_text(&subject), TestCaseStatus::success());
    case.set_classname(format!("kinquest.{}", finding.rule)).set_timestamp(finding.from.utc());
    if failed {
        let cause = verdict.and_then(|verdict| verdict.cause.as_ref()).filter(|_| finding.symptom);
        let message = cause.map_or(&finding.summary, |cause| &cause.summary);
        case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        case.status
            .set_type(finding.severity.as_str())
            .set_message(xml_text(message))
            .set_description(description);
    } else {
        case.set_system_out(description);
    }
    case
}

/// XML has no way to write these two.
fn xml_text(text: &str) -> String {
    safe_lines(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
