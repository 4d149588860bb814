//! Judges what `run` recorded.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use kinquest_model::answer::{Check, Finding, Severity};
use kinquest_model::question::SurveyQuestion;
use kinquest_model::{Answers, Ref, Time};
use kinquest_process::Note;
use kinquest_query::{Catalogue, Investigator};
use kinquest_store::Reader;
use tokio::time::sleep;

use super::clusters::Clusters;

/// Long enough for the command's last writes to be watched and committed, and for controllers to react.
const ROUND: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Review {
    pub survey: SurveyQuestion,
    pub catalogue: Catalogue,
    /// When the command was started.
    pub began: Time,
}

pub struct Reviewed {
    pub check: Check,
    /// How many findings were left out, as being from before the command.
    pub inherited: usize,
}

impl Review {
    pub fn answers(&self, store: &Path) -> anyhow::Result<Investigator> {
        Ok(Investigator::new(Arc::new(Reader::open(store)?), self.catalogue.clone()))
    }

    /// Returns once more waiting could change nothing, or the cluster has gone.
    pub(super) async fn settle(&self, clusters: &Clusters<'_>, note: Note) {
        let mut announced = false;
        loop {
            sleep(ROUND).await;
            let Some(store) = clusters.active_store().await else { return };
            let review = self.clone();
            if let Ok(Ok(false)) = tokio::task::spawn_blocking(move || review.is_undecided(&store)).await {
                return;
            }
            if !std::mem::replace(&mut announced, true) {
                note("waiting for what is under way to finish or to stall; --settle limits this");
            }
        }
    }

    /// Whether a deletion is under way, or something lacks only its age to be a fault.
    fn is_undecided(&self, store: &Path) -> anyhow::Result<bool> {
        let answers = self.answers(store)?;
        let lasting_faults = |stall_after| -> anyhow::Result<usize> {
            let findings = answers.check(&SurveyQuestion { stall_after, ..self.survey.clone() })?.findings;
            Ok(findings
                .iter()
                .filter(|finding| finding.to.is_none() && finding.severity > Severity::Info)
                .count())
        };
        Ok(answers.stuck(&self.survey)?.terminating_normally > 0
            || lasting_faults(Some(0.0))? > lasting_faults(self.survey.stall_after)?)
    }

    /// What was already wrong when the command began is not its fault.
    pub fn check(&self, store: &Path) -> anyhow::Result<Reviewed> {
        let answers = self.answers(store)?;
        let mut check = answers.check(&self.survey)?;
        // A stamp has whole seconds, so one from the same second may be the command's.
        let is_early = |finding: &Finding| finding.from < self.began.whole_second();
        if !check.findings.iter().any(is_early) {
            return Ok(Reviewed { check, inherited: 0 });
        }
        // A date alone could come from a slow clock, so the record must show the fault at that moment too.
        let (at, stall_after) = (Some(self.began), Some(0.0));
        let before = answers.check(&SurveyQuestion { at, stall_after, ..self.survey.clone() })?.findings;
        let at_fault: HashSet<&Ref> = before.iter().filter_map(|finding| finding.objects.first()).collect();
        let is_inherited = |it: &mut Finding| {
            is_early(it) && it.objects.first().is_some_and(|object| at_fault.contains(object))
        };
        let inherited = check.findings.extract_if(.., is_inherited).count();
        Ok(Reviewed { check, inherited })
    }
}

/// `later` is about the cluster that was recorded next.
pub fn joined(mut whole: Check, later: Check) -> Check {
    whole.findings.extend(later.findings);
    whole.findings.sort_by_key(|finding| Reverse(finding.severity));
    whole.objects_checked += later.objects_checked;
    whole.silenced += later.silenced;
    whole.unlisted.extend(later.unlisted);
    let further: Vec<String> = later.notes.into_iter().filter(|note| !whole.notes.contains(note)).collect();
    whole.notes.extend(further);
    whole.coverage.from = whole.coverage.from.or(later.coverage.from);
    whole.coverage.to = later.coverage.to.or(whole.coverage.to);
    whole.coverage.gaps.extend(later.coverage.gaps);
    whole
}
