use kinquest_model::Time;
use kinquest_model::answer::Finding;
use kinquest_model::question::SurveyQuestion;

use super::column::{as_json, columns};
use super::{About, Definition, Nature, Outline};

pub static TABLE: Definition<Finding> = Definition {
    outline: Outline {
        name: "findings",
        nature: Nature::Derived { ended: "ended_at" },
        description: "What `kinquest check` reports, with the object that each finding is about.",
        time: "When it began.",
        is_indexed: false,
    },
    about: |finding| match finding.objects.first() {
        Some(object) => About::object(finding.from, object),
        None => About { time: finding.from, ..About::default() },
    },
    columns: columns! {
        rule: Text = |finding| &finding.rule, "The rule, as `kinquest explain` takes it.";
        severity: Text = |finding| finding.severity.as_str(), "`error`, `warning` or `info`.";
        confidence: Text = |finding| finding.confidence.as_str(), "`proven`, `correlated`, `inferred` or `unknown`.";
        ended_at: Time = |finding| finding.to, "Null while it lasts.";
        ended_by: Text = |finding| finding.ended_by.as_ref(), "What ended it.";
        summary: Text = |finding| &finding.summary, "The finding in a sentence.";
        next: Texts = |finding| &finding.next, "What to do, safest first.";
        objects: Json = |finding| as_json(&finding.objects), "Every object involved, cause and victim.";
        evidence: Json = |finding| as_json(&finding.evidence), "The records that it rests on.";
        id: Text = |finding| finding.id(), "The same for one rule about one life, whatever later evidence changes.";
    },
    read: |recording, scan, rows| {
        let since = scan.ended_since.max(Some(scan.filter.span.from)).filter(|since| *since > Time::MIN);
        if !recording.is_excerpt {
            return recording.investigator.findings(since, scan.threads, |finding| rows.push(&finding));
        }
        let question = SurveyQuestion { since, ..SurveyQuestion::default() };
        rows.extend(recording.answers.check(&question)?.findings);
        Ok(())
    },
};
