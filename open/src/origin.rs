//! Where a reading command gets its answers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use kinquest_evidence::ExportQuestion;
use kinquest_evidence::bundle::Bundle;
use kinquest_model::Answers;
use kinquest_process::{Note, usage};
use kinquest_sql::Source;
use kinquest_sql::archive::{self, Archive};
use kinquest_web::{Backend, Exporter, Remote, RemoteOptions, Sql};

use crate::archived::{Archived, MASK};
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

/// Whom an archive is read for.
#[derive(Clone, Copy)]
enum Audience {
    /// Someone who can read its files anyway.
    Owner,
    Stranger {
        masked: bool,
    },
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
        if let Some(archive) = self.archive(&self.place, Audience::Owner)? {
            return Ok(archive.answers(self.cluster.as_deref())?);
        }
        Ok(self.local()?.answers())
    }

    /// Answers and SQL for someone else's questions, from a server or the place.
    pub fn shared(&self, masked: bool) -> anyhow::Result<(Arc<dyn Answers>, Arc<dyn Sql>)> {
        if let Some(remote) = self.remote()?.map(Arc::new) {
            return Ok((remote.clone(), remote));
        }
        if let Some(archived) = self.archived(Audience::Stranger { masked })? {
            return Ok((archived.answers()?, self.confined(&archived)));
        }
        let local = self.local()?.redacted();
        let sql = Confined::new(&self.place.for_reading(), &self.catalogues);
        Ok((if masked { local.masked() } else { local }.answers(), Arc::new(sql)))
    }

    /// What a server of the place answers from.
    pub fn backend(&self) -> anyhow::Result<Backend> {
        let Some(archived) = self.archived(Audience::Stranger { masked: false })? else {
            return Ok(self.local()?.backend(&self.place.for_reading(), &self.catalogues));
        };
        Ok(Backend {
            answers: archived.answers()?,
            sql: self.confined(&archived),
            exporter: Arc::new(archived),
        })
    }

    fn confined(&self, archived: &Archived) -> Arc<dyn Sql> {
        Arc::new(Confined::new(&self.place.path(), &self.catalogues).of_cluster(&archived.cluster))
    }

    /// The place, for someone else's query.
    pub(crate) fn shared_sql_source(&self, masked: bool) -> anyhow::Result<Source> {
        if let Some(archived) = self.archived(Audience::Stranger { masked })? {
            return Ok(archived.sql_source());
        }
        let local = self.local()?.redacted();
        Ok(if masked { local.masked() } else { local }.sql_source())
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
        let Some(archived) = self.archived(Audience::Owner)? else {
            let local = self.local()?;
            return Ok(local.export(&ask(&*local.answers())?)?);
        };
        Ok(archived.bundle(&ask(&*archived.answers()?)?)?)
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
        match self.archive(place, Audience::Owner)? {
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
        self.archive(place, Audience::Owner)?;
        place.refuse_an_archive()?;
        Local::open(&place.existing(self.note)?, load_catalogue(&self.catalogues)?)
    }

    fn archived(&self, audience: Audience) -> anyhow::Result<Option<Archived>> {
        let Some(archive) = self.archive(&self.place, audience)? else { return Ok(None) };
        let (cluster, catalogue) =
            (archive.cluster(self.cluster.as_deref())?, load_catalogue(&self.catalogues)?);
        Ok(Some(Archived { archive, cluster, catalogue }))
    }

    /// The archive, where that is what the place is.
    fn archive(&self, place: &Place, audience: Audience) -> anyhow::Result<Option<Archive>> {
        let path = place.path();
        if !place.is_archive() {
            let misplaced =
                format!("--cluster picks a cluster of an archive, and {} is not one", path.display());
            return self.cluster.as_ref().map_or(Ok(None), |_| Err(usage(misplaced).into()));
        }
        let mut options = archive::Options::default();
        options.catalogue = load_catalogue(&self.catalogues)?;
        if let Audience::Stranger { masked } = audience {
            (options.redacts, options.veil) = (true, masked.then_some(MASK));
        }
        Ok(Some(Archive::open(&path, options)?))
    }
}
