//! A store or a bundle on this machine. A bundle is read by filling a temporary store with its records.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use kinquest_evidence::bundle::{self, AnswerSource, Bundle, BundleError, Contents, Extent, Workbench};
use kinquest_evidence::{ExportQuestion, MaskedHistory};
use kinquest_model::answer::ErrorKind;
use kinquest_model::question::SurveyQuestion;
use kinquest_model::{AnswerError, Answers, Asker, Coverage, History, Journal, Record, Time};
use kinquest_process::Hint;
use kinquest_query::catalogue::Catalogue;
use kinquest_sql::{Engine, Limits, Source};
use kinquest_store::{Options, Reader, Scratch, Store};
use kinquest_web::{Backend, Exporter};

use crate::Confined;

const RECORDS_IN_A_BATCH: usize = 1000;

/// A store or a bundle on this machine, open for reading.
#[derive(Clone)]
pub struct Local {
    reader: Arc<Reader>,
    recording: AnswerSource,
    mask: Option<Arc<MaskedHistory>>,
}

/// It asks SQLite first, because opening a store's file in any other way could drop this process's locks on it.
pub(crate) fn is_bundle(path: &Path) -> bool {
    !kinquest_store::is_store(path) && Bundle::is_at(path)
}

impl Local {
    pub fn store(reader: Reader, catalogue: Catalogue) -> Local {
        Local::within(reader, catalogue, None)
    }

    fn within(reader: Reader, catalogue: Catalogue, extent: Option<Extent>) -> Local {
        let reader = Arc::new(reader);
        Local { recording: AnswerSource { history: reader.clone(), catalogue, extent }, reader, mask: None }
    }

    /// A bundle is verified first.
    pub fn open(path: &Path, catalogue: Catalogue) -> anyhow::Result<Local> {
        if !is_bundle(path) {
            return Ok(Local::store(Reader::open(path)?, catalogue));
        }
        let contents = Bundle::read(path).and_then(|bundle| bundle.contents());
        let is_unsound = matches!(contents, Err(BundleError::Refused(_)));
        let contents = contents.with_context(|| format!("cannot open the bundle {}", path.display()));
        let advice = "`kinquest verify` lists all that is wrong with a bundle; a compressed log or dump is for `kinquest import`";
        Local::bundle(if is_unsound { contents.hint(advice)? } else { contents? }, &catalogue)
    }

    /// The reader's own catalogue overrules the one in the bundle.
    pub fn bundle(contents: Contents, own: &Catalogue) -> anyhow::Result<Local> {
        let mut catalogue = Catalogue::builtin();
        for yaml in contents.catalogues.iter().map(String::as_str).chain(own.added()) {
            catalogue.extend_from(yaml).context("cannot read the bundle's catalogue")?;
        }
        let Loaded(reader) = Loaded::load(contents.records, contents.manifest.horizon)?;
        let (extent, is_plain) =
            (contents.manifest.answers_for, contents.manifest.redactions.anonymized.is_empty());
        Ok(Local::within(reader, catalogue, Some(if is_plain { extent } else { extent.anonymized() })))
    }

    /// The same, for someone who cannot read the store, and so is not to see what an earlier release missed.
    pub fn redacted(self) -> Local {
        self.reader.redact_reads();
        self
    }

    /// The same, with no credential, environment variable or ConfigMap value in its answers or its SQL.
    pub fn masked(self) -> Local {
        let mask = MaskedHistory::new(self.recording.history.clone());
        Local {
            recording: AnswerSource { history: mask.history(), ..self.recording },
            mask: Some(mask),
            ..self
        }
    }

    pub fn answers(&self) -> Arc<dyn Answers> {
        self.recording.answers()
    }

    /// What bears on every answer, such as an unfinished import.
    pub fn caveats(&self) -> anyhow::Result<BTreeSet<String>> {
        let claims = self.recording.history.coverage()?;
        Ok(Coverage::standing_caveats(&claims).into_iter().map(|(_, reason)| reason.to_owned()).collect())
    }

    pub fn sql_source(&self) -> Source {
        let source = Source::store(self.reader.clone(), self.recording.catalogue.clone())
            .with_answers(self.answers())
            .excerpt(self.recording.extent.is_some());
        match self.mask.clone() {
            Some(mask) => {
                source.with_mask(Arc::new(move |record| mask.mask(record)), self.recording.history.clone())
            }
            None => source,
        }
    }

    /// It blocks.
    pub fn export(&self, question: &ExportQuestion) -> Result<Bundle, AnswerError> {
        bundle::export::<Loaded>(&self.recording, question)
    }

    /// A bundle of what `check` finds for this question.
    pub fn export_findings(&self, survey: &SurveyQuestion) -> Result<Bundle, AnswerError> {
        let SurveyQuestion { namespace, selector, since, stall_after, rules, ignore, .. } = survey.clone();
        let question = ExportQuestion {
            findings: true,
            namespace,
            selector,
            since,
            stall_after,
            rules,
            ignore,
            ..ExportQuestion::default()
        };
        self.export(&question)
    }

    /// What a server answers from. SQL opens `db` again, with the same catalogues, in a process of its own.
    pub fn backend(self, db: &Path, catalogues: &[PathBuf]) -> Backend {
        self.reader.redact_reads();
        Backend {
            answers: self.answers(),
            sql: Arc::new(Confined::new(db, catalogues)),
            exporter: Arc::new(self),
        }
    }
}

impl Exporter for Local {
    fn export(&self, question: &ExportQuestion, out: &mut dyn Write) -> Result<(), AnswerError> {
        send(&Local::export(self, question)?, out)
    }
}

pub(crate) fn send(bundle: &Bundle, out: &mut dyn Write) -> Result<(), AnswerError> {
    bundle
        .write(out)
        .map_err(|error| AnswerError::new(ErrorKind::Failed, format!("cannot write the bundle: {error}")))
}

/// A store that goes when its last reader does.
struct Loaded(Reader);

impl Workbench for Loaded {
    fn load(records: Vec<Record>, horizon: Option<Time>) -> Result<Loaded, AnswerError> {
        // On a thread of its own, since the caller may already be inside a runtime.
        let (asker, fill) = (Asker::current(), move || fill(records, horizon));
        let filled = std::thread::spawn(move || match asker {
            Some(asker) => asker.serve(fill),
            None => fill(),
        })
        .join();
        filled.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(Loaded).map_err(|error| {
            AnswerError::new(ErrorKind::Failed, format!("{error:#}"))
                .hint("TMPDIR names the folder that it goes in")
        })
    }

    fn history(&self) -> Arc<dyn History> {
        Arc::new(self.0.clone())
    }

    fn tables(&self, recording: &AnswerSource) -> Result<Vec<(&'static str, Vec<u8>)>, AnswerError> {
        let local = Local { reader: Arc::new(self.0.clone()), recording: recording.clone(), mask: None };
        Engine::new(vec![local.sql_source()], Limits::default()).parquet()
    }
}

fn fill(records: Vec<Record>, horizon: Option<Time>) -> anyhow::Result<Reader> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let scratch = Scratch::create(Options::shared()).await?;
        commit_all(scratch.store(), records).await?;
        Ok(scratch.finish(horizon).await?)
    })
}

pub(crate) async fn commit_all(store: &Store, records: Vec<Record>) -> anyhow::Result<()> {
    let mut records = records.into_iter().peekable();
    while records.peek().is_some() {
        anyhow::ensure!(!Asker::current().is_some_and(|asker| asker.has_left()), "the export was abandoned");
        store.commit(records.by_ref().take(RECORDS_IN_A_BATCH).collect::<Vec<_>>().into()).await?;
    }
    Ok(())
}
