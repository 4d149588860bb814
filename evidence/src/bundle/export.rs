//! Makes a bundle: captures the answers' footprint, prunes it to what they rest on, hides what must not leave,
//! and then writes every file from what is left.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Arc;

use kinquest_model::answer::ErrorKind;
use kinquest_model::{AnswerError, History, Record, Time, pin};
use kinquest_query::Sitting;
use kinquest_query::catalogue::Catalogue;

use super::archive::{self, Files};
use super::capture::{Capture, capture};
use super::inquiry::{self, Inquiry};
use super::manifest::{FORMAT, FORMAT_VERSION};
use super::prune::prune;
use super::{AnswerSource, Bundle, CATALOGUES, MAX_EXPANDED_BYTES, Manifest, RECORDS, chain, exhibits};
use crate::ExportQuestion;
use crate::anonymize::Anonymizer;
use crate::mask::{Masker, Tally};
use crate::report::Report;
use crate::tap::Tap;

const UNATTRIBUTED: &str =
    "For objects that it does not answer for, the actors in its SQL tables may rest on incomplete records.";

/// A scratch store, with SQL over it. This crate knows neither SQLite nor DataFusion.
pub trait Workbench: Sized {
    /// A store that holds only these records.
    fn load(records: Vec<Record>, horizon: Option<Time>) -> Result<Self, AnswerError>;

    fn history(&self) -> Arc<dyn History>;

    /// Each SQL table's name, with its rows as Parquet. `recording` is over [`Workbench::history`].
    fn tables(&self, recording: &AnswerSource) -> Result<Vec<(&'static str, Vec<u8>)>, AnswerError>;
}

pub(super) fn failed(error: impl Display) -> AnswerError {
    AnswerError::new(ErrorKind::Failed, error.to_string())
}

/// Makes every lookup that [`export`] will, for a source that has to fetch its records first.
pub fn rehearse(source: &AnswerSource, question: &ExportQuestion) -> Result<(), AnswerError> {
    question.validate()?;
    capture(source, question).map(drop)
}

/// The same records and question give the same bundle. It blocks.
pub fn export<W: Workbench>(source: &AnswerSource, question: &ExportQuestion) -> Result<Bundle, AnswerError> {
    question.validate()?;
    let _sitting = Sitting::begin();
    let pinned = AnswerSource { history: pin(&source.history, 1)?, ..source.clone() };
    let (store_head, horizon) = (pinned.history.inventory()?.head, pinned.history.horizon()?);
    let Capture { inquiry: original, excerpt, is_attributed } = capture(&pinned, question)?;
    drop(pinned);

    let mut manifest = Manifest {
        format: FORMAT.into(),
        format_version: FORMAT_VERSION,
        kinquest_version: env!("CARGO_PKG_VERSION").into(),
        scope: question.clone(),
        answers_for: original.extent.clone(),
        store_head,
        horizon,
        ..Manifest::default()
    };
    if let Some(outer) = &source.extent {
        manifest.answers_for.0.retain(|life| outer.0.contains(life));
    }
    let limited = AnswerSource { extent: Some(manifest.answers_for.clone()), ..source.clone() };
    let (mut records, pruned) = prune(&Arc::new(excerpt), &limited, &original.questions)?;
    hide(&mut records, pruned, &original.report, &mut manifest)?;
    // A user's own catalogue is free text, and names their accounts.
    let catalogue = if question.anonymizes() { Catalogue::builtin() } else { source.catalogue.clone() };

    let (lines, chain) = chain::write(&records).map_err(failed)?;
    manifest.records = chain;
    let workbench = W::load(records, manifest.horizon)?;
    let kept = AnswerSource {
        history: pin(&workbench.history(), 1)?,
        catalogue,
        extent: Some(manifest.answers_for.clone()),
    };
    let answers = kept.answers();
    let report = inquiry::report(&manifest.scope, &*answers, &*answers)?;
    manifest.cluster = kept.history.cluster()?.name;
    manifest.notes = limits(&original, &report);
    manifest.notes.extend((!is_attributed).then(|| UNATTRIBUTED.to_owned()));

    let mut files = exhibits::write(&report, &manifest.scope, &*answers, &*kept.history)?;
    files.insert(RECORDS.into(), lines);
    files.insert("report.md".into(), report.markdown().into_bytes());
    files.insert("report.html".into(), report.html(&manifest).map_err(failed)?.into_bytes());
    let catalogues = kept.catalogue.added().into_iter().zip(1..);
    files.extend(catalogues.map(|(yaml, number)| (format!("{CATALOGUES}{number:03}.yaml"), yaml.into())));
    files.extend(
        workbench.tables(&kept)?.into_iter().map(|(name, rows)| (format!("tables/{name}.parquet"), rows)),
    );
    seal(files, manifest)
}

fn hide(
    records: &mut Vec<Record>,
    pruned: Vec<Record>,
    report: &Report,
    manifest: &mut Manifest,
) -> Result<(), AnswerError> {
    let listed = |tally: Tally| {
        tally
            .into_iter()
            .filter(|(_, count)| *count > 0)
            .map(|(sort, count)| (sort.to_owned(), count))
            .collect()
    };
    let scope = &mut manifest.scope;
    let masker = Masker::keeping_values(scope.unmasked);
    // A message that stays may quote a value of an object that went.
    records.iter().cloned().chain(pruned).for_each(|mut record| masker.record(&mut record));
    manifest.redactions.masked = listed(masker.all(records));
    if !scope.anonymizes() {
        return Ok(());
    }
    let mut anonymizer = Anonymizer::new(scope.anonymize_names);
    manifest.redactions.anonymized = listed(anonymizer.all(records).map_err(failed)?);
    if let Some(case) = report.cases.first().filter(|_| scope.is_one_object()) {
        // What replaces a name depends on its kind, which the question may have abbreviated.
        scope.object = Some(case.verdict.object.target());
        scope.namespace.clone_from(&case.verdict.object.namespace);
    }
    anonymizer.scope(scope);
    for life in &mut manifest.answers_for.0 {
        anonymizer.life(Some(&mut life.object), life.namespace.as_mut(), life.uid.as_mut());
    }
    Ok(())
}

fn limits(original: &Inquiry, kept: &Report) -> Vec<String> {
    let mut notes = Vec::new();
    if kept.cases.is_empty() && original.extent.0.is_empty() {
        notes.push("No object is recorded in this scope, so it holds little but the coverage.".to_owned());
    }
    if original.left_out > 0 {
        let (kept, more) = (original.extent.0.len(), original.left_out);
        notes.push(format!("It answers in full for {kept} objects; {more} more are in it only in part."));
    }
    let (before, after) = (rules(&original.report), rules(kept));
    let differences = [
        ("the store gives and this bundle does not", &before - &after),
        ("this bundle gives and the store does not", &after - &before),
    ];
    for (which, rules) in differences.into_iter().filter(|(_, rules)| !rules.is_empty()) {
        let rules = rules.into_iter().collect::<Vec<_>>().join(", ");
        notes.push(format!("Findings that {which}, as hiding text can change what a rule sees: {rules}."));
    }
    notes
}

fn rules(report: &Report) -> BTreeSet<&str> {
    let surveyed =
        report.overview.iter().flat_map(|overview| &overview.check).flat_map(|check| &check.findings);
    let findings = surveyed.chain(report.cases.iter().flat_map(|case| &case.verdict.findings));
    findings.map(|finding| finding.rule.as_str()).collect()
}

fn seal(files: Files, manifest: Manifest) -> Result<Bundle, AnswerError> {
    let mut bundle = Bundle { files };
    bundle.seal(manifest).map_err(failed)?;
    if !archive::fits(&bundle.files) {
        let message = format!("the bundle would take more than {} MiB unpacked", MAX_EXPANDED_BYTES >> 20);
        return Err(
            AnswerError::new(ErrorKind::Invalid, message).hint("export one object, or a shorter time")
        );
    }
    Ok(bundle)
}
