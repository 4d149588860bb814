//! What a query reads.

use std::fmt;
use std::sync::Arc;

use kinquest_model::{Answers, History, Record};
use kinquest_query::{Catalogue, Investigator};
use kinquest_store::{Head, Reader};

use crate::archive::{Archive, Archived};
use crate::error::Result;
use crate::queried_store::{Mask, QueriedStore};

/// A store or an archive.
#[derive(Clone)]
pub struct Source {
    place: Place,
    name: Option<String>,
    answers: Option<Arc<dyn Answers>>,
    mask: Option<(Mask, Arc<dyn History>)>,
    is_excerpt: bool,
}

#[derive(Clone)]
enum Place {
    Store(Arc<Reader>, Catalogue),
    Archive(Archive),
}

impl Source {
    pub fn store(reader: Arc<Reader>, catalogue: Catalogue) -> Source {
        Source {
            place: Place::Store(reader, catalogue),
            name: None,
            answers: None,
            mask: None,
            is_excerpt: false,
        }
    }

    /// Every cluster in the archive.
    pub fn archive(archive: Archive) -> Source {
        Source { place: Place::Archive(archive), name: None, answers: None, mask: None, is_excerpt: false }
    }

    /// Gives a store's `cluster` column in place of the name that it knows, or picks one cluster of an archive.
    pub fn named(self, cluster: &str) -> Source {
        Source { name: Some(cluster.to_owned()), ..self }
    }

    /// Takes a store's `findings`, `gaps`, `timeline` and `family` from these answers.
    pub fn with_answers(self, answers: Arc<dyn Answers>) -> Source {
        Source { answers: Some(answers), ..self }
    }

    /// For a store that has only some of the records: its `changes` are those that its answers vouch for.
    pub fn excerpt(self, is_excerpt: bool) -> Source {
        Source { is_excerpt, ..self }
    }

    /// Edits each of a store's records before a query can see it. Conclusions are drawn from `history`, which
    /// gives the records with the same edits.
    pub fn with_mask(
        self,
        mask: Arc<dyn Fn(&mut Record) + Send + Sync>,
        history: Arc<dyn History>,
    ) -> Source {
        Source { mask: Some((mask, history)), ..self }
    }

    pub(crate) fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// `None` for an archive.
    pub(crate) fn recording(&self) -> Result<Option<QueriedStore>> {
        let Place::Store(reader, catalogue) = &self.place else { return Ok(None) };
        let mut recording = QueriedStore::new(reader.clone(), catalogue.clone())?;
        recording.cluster = self.name.clone().unwrap_or(recording.cluster);
        if let Some((mask, history)) = &self.mask {
            recording.investigator = Arc::new(Investigator::new(history.clone(), catalogue.clone()));
            recording.answers = recording.investigator.clone();
            recording.mask = Some(mask.clone());
        }
        recording.answers = self.answers.clone().unwrap_or(recording.answers);
        recording.is_excerpt = self.is_excerpt;
        Ok(Some(recording))
    }
}

/// The sources as they stand when one query begins.
#[derive(Clone, Default)]
pub(crate) struct Sources {
    pub recordings: Vec<Arc<QueriedStore>>,
    pub archived: Vec<Arc<Archived>>,
}

impl Sources {
    /// A store that is given twice, or is in two archives, counts once: its longest copy does.
    pub fn load(sources: &[Source]) -> Result<Sources> {
        let mut all = Sources::default();
        for source in sources {
            if let Some(new) = source.recording()?.map(Arc::new) {
                let is_same =
                    |known: &&mut Arc<QueriedStore>| (&known.id, &known.cluster) == (&new.id, &new.cluster);
                match all.recordings.iter_mut().find(is_same) {
                    Some(known) if length(known)? < length(&new)? => *known = new,
                    Some(_) => {}
                    None => all.recordings.push(new),
                }
            }
            let Place::Archive(archive) = &source.place else { continue };
            for new in archive.stores_of(source.name())? {
                match all.archived.iter_mut().find(|known| known.ledger.store == new.ledger.store) {
                    Some(known) if known.ledger.records() < new.ledger.records() => *known = new,
                    Some(_) => {}
                    None => all.archived.push(new),
                }
            }
        }
        // A store goes by the name in its archive, or its rows would be split between two clusters.
        for recording in &mut all.recordings {
            if let Some(archived) = all.archived.iter().find(|archived| archived.ledger.store == recording.id)
            {
                Arc::make_mut(recording).cluster.clone_from(&archived.ledger.cluster);
            }
        }
        Ok(all)
    }

    pub fn archive_of(&self, recording: &QueriedStore) -> Option<&Arc<Archived>> {
        self.archived.iter().find(|archived| archived.ledger.store == recording.id)
    }
}

/// How many records a store has ever had.
fn length(recording: &QueriedStore) -> Result<u64> {
    Ok(recording.history().inventory()?.head.parse().map_or(0, |head: Head| head.seq))
}

impl fmt::Debug for Sources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} stores, {:?}", self.recordings.len(), self.archived)
    }
}
