//! Joins bundles to the store and to SQL: a bundle is read by filling a temporary store with its records.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use kinquest_evidence::bundle::{self, AnswerSource, Bundle, BundleError, Contents, Extent, Workbench};
use kinquest_evidence::{ExportQuestion, MaskedHistory};
use kinquest_model::answer::ErrorKind;
use kinquest_model::{AnswerError, Answers, History, Journal, Record, Time};
use kinquest_query::catalogue::Catalogue;
use kinquest_sql::{Engine, Limits, Source};
use kinquest_store::{Options, Reader, Store};

use crate::error::Hint;

const RECORDS_IN_A_BATCH: usize = 1000;

/// A store or a bundle on this machine, open for reading.
#[derive(Clone)]
pub struct Local {
    reader: Arc<Reader>,
    recording: AnswerSource,
    mask: Option<Arc<MaskedHistory>>,
}

/// It asks SQLite first, because opening a store's file in any other way could drop this process's locks on it.
pub fn is_bundle(path: &Path) -> bool {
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
        let Scratch(reader) = Scratch::load(contents.records, contents.manifest.horizon)?;
        Ok(Local::within(reader, catalogue, Some(contents.manifest.answers_for)))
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

    pub fn sql_source(&self) -> Source {
        let source =
            Source::store(self.reader.clone(), self.recording.catalogue.clone()).with_answers(self.answers());
        match self.mask.clone() {
            Some(mask) => {
                source.with_mask(Arc::new(move |record| mask.mask(record)), self.recording.history.clone())
            }
            None => source,
        }
    }

    /// It blocks.
    pub fn export(&self, question: &ExportQuestion) -> Result<Bundle, AnswerError> {
        bundle::export::<Scratch>(&self.recording, question)
    }
}

/// A store that goes when its last reader does.
struct Scratch(Reader);

impl Workbench for Scratch {
    fn load(records: Vec<Record>, horizon: Option<Time>) -> Result<Scratch, AnswerError> {
        // On a thread of its own, since the caller may already be inside a runtime.
        let filled = std::thread::spawn(move || fill(records, horizon)).join();
        filled.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(Scratch).map_err(|error| {
            AnswerError::new(ErrorKind::Failed, format!("cannot make a temporary store: {error:#}"))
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
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("bundle.db");
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let store = Store::open(&path, Options::shared()).await?;
        let mut records = records.into_iter().peekable();
        while records.peek().is_some() {
            store.commit(records.by_ref().take(RECORDS_IN_A_BATCH).collect::<Vec<_>>().into()).await?;
        }
        if let Some(horizon) = horizon {
            store.set_horizon(horizon).await?;
        }
        anyhow::Ok(store.close().await?)
    })?;
    Ok(Reader::temporary(&path, folder)?)
}
