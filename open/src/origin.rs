//! Where a reading command gets its answers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use kinquest_evidence::ExportQuestion;
use kinquest_evidence::bundle::{AnswerSource, Bundle, rehearse};
use kinquest_model::Answers;
use kinquest_model::question::ObjectQuestion;
use kinquest_process::{Note, usage};
use kinquest_sql::Source;
use kinquest_sql::archive::{self, Archive};
use kinquest_web::{Exporter, Remote, RemoteOptions, Sql};

use crate::{Confined, Local, Place, load_catalogue};

pub struct Origin {
    /// A store, a bundle or an archive.
    pub place: Place,
    /// Which cluster to read, of an archive of several.
    pub cluster: Option<String>,
    /// A server's URL, which overrules the place.
    pub server: Option<(String, RemoteOptions)>,
    pub catalogues: Vec<PathBuf>,
    pub note: Note,
}

/// Reads `[CLUSTER=]PATH`. A file with `=` in its name wins.
pub fn named_path(path: &Path) -> (Option<&str>, &Path) {
    let named = path.to_str().and_then(|text| text.split_once('='));
    match named.filter(|(name, _)| !name.is_empty() && !path.exists() && !archive::is_archive(path)) {
        Some((name, path)) => (Some(name), path.as_ref()),
        None => (None, path),
    }
}

impl Origin {
    /// The server, where one was named. It blocks, so call it outside async code.
    pub fn remote(&self) -> anyhow::Result<Option<Remote>> {
        let Some((url, options)) = &self.server else { return Ok(None) };
        if !self.catalogues.is_empty() {
            (self.note)("the server answers with its own catalogue; give --catalogue to it instead");
        }
        let remote = Remote::connect(url, options)?;
        if remote.exposes_token() {
            (self.note)("the token is sent unencrypted; use https:// or kubectl port-forward");
        }
        Ok(Some(remote))
    }

    pub fn answers(&self) -> anyhow::Result<Arc<dyn Answers>> {
        if let Some(remote) = self.remote()? {
            return Ok(Arc::new(remote));
        }
        if let Some(archive) = self.archive(&self.place)? {
            return Ok(archive.answers(self.cluster.as_deref())?);
        }
        Ok(self.local()?.answers())
    }

    /// Answers and SQL for someone else's questions, from a server, a store or a bundle.
    pub fn shared(&self, masked: bool) -> anyhow::Result<(Arc<dyn Answers>, Arc<dyn Sql>)> {
        if let Some(remote) = self.remote()?.map(Arc::new) {
            return Ok((remote.clone(), remote));
        }
        let local = self.local()?.redacted();
        let sql = Confined::new(&self.place.path(), &self.catalogues);
        Ok((if masked { local.masked() } else { local }.answers(), Arc::new(sql)))
    }

    /// The store or the bundle.
    pub fn local(&self) -> anyhow::Result<Local> {
        self.local_at(&self.place)
    }

    /// Makes a bundle. `ask` may use the record to put its question.
    pub fn export(
        &self,
        ask: impl FnOnce(&dyn Answers) -> anyhow::Result<ExportQuestion>,
    ) -> anyhow::Result<Bundle> {
        if let Some(remote) = self.remote()? {
            let mut packed = Vec::new();
            remote.export(&ask(&remote)?, &mut packed)?;
            let checked =
                Bundle::unpack(packed.as_slice()).and_then(|bundle| bundle.contents().map(|_| bundle));
            return checked.context("the server sent no sound bundle");
        }
        let Some(archive) = self.archive(&self.place)? else {
            let local = self.local()?;
            return Ok(local.export(&ask(&*local.answers())?)?);
        };
        let question = ask(&*archive.answers(self.cluster.as_deref())?)?;
        let ExportQuestion { object, namespace, uid, at, until, .. } = question.clone();
        let subject = ObjectQuestion { object, namespace, uid, at: at.or(until), stall_after: None };
        let catalogue = load_catalogue(&self.catalogues)?;
        let extract = archive.extract_for(self.cluster.as_deref(), &subject, |history| {
            rehearse(&AnswerSource { history, catalogue: catalogue.clone(), extent: None }, &question)
        })?;
        Ok(Local::store(extract, catalogue).export(&question)?)
    }

    /// A source for each `[CLUSTER=]PATH`, or else for the place.
    pub fn sql_sources(&self, paths: &[PathBuf]) -> anyhow::Result<Vec<Source>> {
        let at = |path: &Path| self.sql_source(&Place(Some(path.to_owned())));
        let open = |path: &PathBuf| match named_path(path) {
            (Some(name), path) => Ok(at(path)?.named(name)),
            (None, path) => at(path),
        };
        if paths.is_empty() {
            Ok(vec![self.sql_source(&self.place)?])
        } else {
            paths.iter().map(open).collect()
        }
    }

    fn sql_source(&self, place: &Place) -> anyhow::Result<Source> {
        match self.archive(place)? {
            Some(archive) => {
                Ok(self.cluster.as_deref().into_iter().fold(Source::archive(archive), Source::named))
            }
            None => {
                let local = self.local_at(place)?;
                // Rows have no place for a note.
                local.caveats()?.iter().for_each(|caveat| (self.note)(caveat));
                Ok(local.sql_source())
            }
        }
    }

    fn local_at(&self, place: &Place) -> anyhow::Result<Local> {
        self.archive(place)?;
        place.refuse_an_archive()?;
        Local::open(&place.existing(self.note)?, load_catalogue(&self.catalogues)?)
    }

    /// The archive, where that is what the place is.
    fn archive(&self, place: &Place) -> anyhow::Result<Option<Archive>> {
        let path = place.path();
        if !place.is_archive() {
            let misplaced =
                format!("--cluster picks a cluster of an archive, and {} is not one", path.display());
            return self.cluster.as_ref().map_or(Ok(None), |_| Err(usage(misplaced).into()));
        }
        let mut options = archive::Options::default();
        options.catalogue = load_catalogue(&self.catalogues)?;
        Ok(Some(Archive::open(&path, options)?))
    }
}
