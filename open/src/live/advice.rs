//! Fits answers to someone who has a cluster and no recording.

use kinquest_collector::cloud::{self, Advice};
use kinquest_model::answer::{Clock, ErrorKind, Finding, Impact, Risk, Step, Verdict};
use kinquest_model::question::ObjectQuestion;
use kinquest_model::{AnswerError, History, LifeFilter};

use super::Opened;

/// A step as someone with only the cluster can take it, if they can.
fn without_a_store(step: Step) -> Option<Step> {
    let Some(arguments) = step.command.as_deref().and_then(|command| command.strip_prefix("kinquest "))
    else {
        return Some(step);
    };
    let command = match arguments.split_once(' ') {
        Some(("why", object)) => Some(format!("kinquest why --live {object}")),
        Some(("timeline", object)) if !object.starts_with('-') => Some(format!("kubectl describe {object}")),
        // The others read a record. Advice to change something stands without its command.
        _ if step.risk == Risk::None || step.statement.is_empty() => return None,
        _ => None,
    };
    Some(Step { command, ..step })
}

impl Opened {
    /// Fits a finding's next steps to someone who has no store.
    pub fn adapt(&self, finding: &mut Finding, clock: Clock) {
        if self.snapshot.is_some() {
            finding.steps = finding.steps.drain(..).filter_map(without_a_store).collect();
            finding.next = finding.steps.iter().map(|step| step.text(clock)).collect();
        }
    }

    /// The same for the steps before a deletion.
    pub fn adapt_impact(&self, impact: &mut Impact) {
        if self.snapshot.is_some() {
            impact.steps = impact.steps.drain(..).filter_map(without_a_store).collect();
            impact.next = impact.steps.iter().map(|step| step.text(Clock::of(&impact.coverage))).collect();
        }
    }

    /// Says why `--live` knows nothing of an object.
    pub fn explain(&self, error: AnswerError) -> AnswerError {
        let sees_only_the_present = self.snapshot.as_ref().is_some_and(|snapshot| !snapshot.has_audit_log);
        match sees_only_the_present && error.kind == ErrorKind::NotFound {
            true => error.hint("--live sees only what exists now; for what has gone, add --audit-log FILE"),
            false => error,
        }
    }

    /// Adapts its findings, and adds how to learn who deleted the object.
    pub fn advise(&self, verdict: &mut Verdict) {
        verdict.findings.iter_mut().for_each(|finding| self.adapt(finding, Clock::of(&verdict.coverage)));
        let Some(snapshot) = self.snapshot.as_ref().filter(|snapshot| !snapshot.has_audit_log) else {
            return;
        };
        let Some(deletion) = verdict.deletion.as_mut().filter(|deletion| deletion.actor.is_none()) else {
            return;
        };
        // Whoever began the cascade is the one to look for.
        let uid = deletion.origin.object.uid.clone();
        let question = ObjectQuestion { uid: uid.clone(), ..ObjectQuestion::default() };
        let first = self.answers.why(&question);
        let at = first.ok().and_then(|first| first.deletion).map_or(deletion.at, |first| first.at);
        let lives = snapshot.reader.lives(&LifeFilter { uid, limit: Some(1), ..LifeFilter::default() });
        let Some(life) = lives.ok().and_then(|mut lives| lives.pop()) else { return };
        let whose = match deletion.origin.object == verdict.object {
            true => String::new(),
            false => format!(" for {}", deletion.origin.object),
        };
        let body = self.answers.show(&question).map(|shown| shown.body).unwrap_or_default();
        let Advice { heading, commands } =
            cloud::advice(&snapshot.server, &snapshot.context, &life.key, &body, at);
        let ask = format!("the audit log{whose}, and add --audit-log FILE. {heading}:");
        deletion.would_settle = Some([vec![ask], commands].concat().join("\n"));
    }
}
