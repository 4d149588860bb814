//! One store, as the tables read it.

use std::ops::{ControlFlow, RangeInclusive};
use std::sync::Arc;

use kinquest_model::{Answers, History, LogLine, Record, Revision, Time};
use kinquest_query::Investigator;
use kinquest_query::catalogue::Catalogue;
use kinquest_store::{Block, Reader, RequestRow};

use crate::archive::Archived;
use crate::error::{Result, failed};
use crate::filter::MAX_LOOKUPS;
use crate::runtime::still_wanted;
use crate::tables::Scan;

pub type Mask = Arc<dyn Fn(&mut Record) + Send + Sync>;

/// A scan's rows, some at a time.
pub type Pages<T> = Box<dyn Iterator<Item = Result<Vec<T>>>>;

/// A part of the log, by the numbers of its records.
#[derive(Clone, Debug)]
pub struct Positions {
    pub range: RangeInclusive<u64>,
    /// Whether to take the copies that retention appended again before it dropped the originals.
    pub with_carried: bool,
}

#[derive(Clone)]
pub struct QueriedStore {
    pub id: String,
    pub cluster: String,
    pub reader: Arc<Reader>,
    pub investigator: Arc<Investigator>,
    /// The investigator, unless the source gives others.
    pub answers: Arc<dyn Answers>,
    pub mask: Option<Mask>,
    /// It has only some of the records, as a bundle does.
    pub is_excerpt: bool,
    /// Where scans go, if `reader` has only an archive's ambient records.
    pub archived: Option<Arc<Archived>>,
}

impl QueriedStore {
    pub fn new(reader: Arc<Reader>, catalogue: Catalogue) -> Result<QueriedStore> {
        let known = reader.cluster()?;
        let name = [known.name, known.provider_id, known.uid].into_iter().find(|name| !name.is_empty());
        let investigator = Arc::new(Investigator::new(reader.clone(), catalogue));
        Ok(QueriedStore {
            id: reader.id().map_err(failed)?,
            cluster: name.unwrap_or_else(|| "default".to_owned()),
            answers: investigator.clone(),
            mask: None,
            is_excerpt: false,
            archived: None,
            investigator,
            reader,
        })
    }

    pub fn history(&self) -> &dyn History {
        &*self.reader
    }

    /// What the store needs to know of a scan.
    pub fn scan(&self, scan: &Scan, bodies: bool) -> kinquest_store::Scan {
        let only = |column| scan.filter.only(column);
        kinquest_store::Scan {
            span: scan.filter.span,
            api_group: only("api_group"),
            resource: only("resource"),
            namespace: only("namespace"),
            name: only("name"),
            uid: only("uid"),
            without_resources: scan.filter.other_than.iter().take(MAX_LOOKUPS).cloned().collect(),
            share: scan.share,
            verbs: scan.filter.few("verb"),
            failed: (scan.filter.least_code >= 400).then_some(true),
            user: only("username").or_else(|| only("impersonated_by")),
            records: scan.positions.as_ref().map(|positions| positions.range.clone()),
            with_carried: scan.positions.as_ref().is_some_and(|positions| positions.with_carried),
            // A mask is written for whole records.
            bodies: bodies || self.mask.is_some(),
            ..kinquest_store::Scan::default()
        }
    }

    pub fn revisions(&self, scan: kinquest_store::Scan) -> Result<Pages<Revision>> {
        match &self.archived {
            Some(archived) => archived.revisions(&scan),
            None => Ok(stored(self.reader.scan_revisions(scan))),
        }
    }

    pub fn requests(&self, scan: kinquest_store::Scan) -> Result<Pages<RequestRow>> {
        match &self.archived {
            Some(archived) => archived.requests(&scan),
            None => Ok(stored(self.reader.scan_requests(scan))),
        }
    }

    pub fn logs(&self, scan: kinquest_store::Scan) -> Result<Pages<LogLine>> {
        match &self.archived {
            Some(archived) => archived.logs(&scan),
            None => Ok(stored(self.reader.scan_logs(scan))),
        }
    }

    /// As [`Reader::scan_states`].
    pub fn states(&self, uids: Vec<String>, at: Time, bodies: bool) -> Result<Pages<Revision>> {
        match &self.archived {
            Some(archived) => archived.states(uids, at, bodies),
            None => Ok(stored(self.reader.scan_states(uids, at, bodies))),
        }
    }

    /// `take` gets the same kind of record back.
    pub fn masked<T: Into<Record>>(&self, record: T, take: fn(Record) -> Option<Box<T>>) -> Option<T> {
        let Some(mask) = &self.mask else { return Some(record) };
        let mut record = record.into();
        mask(&mut record);
        take(record).map(|record| *record)
    }

    /// The sealed blocks that end after a position, oldest first.
    pub fn blocks(&self, mut after: u64) -> impl Iterator<Item = Result<Block>> {
        let mut page = Vec::new().into_iter();
        std::iter::from_fn(move || {
            if page.as_slice().is_empty() {
                match self.reader.sealed_blocks(after, 256) {
                    Ok(blocks) => page = blocks.into_iter(),
                    Err(error) => return Some(Err(failed(error))),
                }
            }
            page.next().inspect(|block| after = block.last).map(Ok)
        })
    }
}

fn stored<T: 'static>(pages: kinquest_store::Pages<T>) -> Pages<T> {
    Box::new(pages.map(|page| page.map_err(failed)))
}

/// Visits the rows of a scan until the visitor breaks.
pub fn each<T>(pages: Pages<T>, mut visit: impl FnMut(T) -> Option<ControlFlow<()>>) -> Result<()> {
    for page in pages {
        still_wanted()?;
        if page?.into_iter().any(|row| visit(row).is_some_and(|flow| flow.is_break())) {
            break;
        }
    }
    Ok(())
}
