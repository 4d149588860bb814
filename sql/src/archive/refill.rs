//! Fills a temporary store with the archived records that a question's footprint names.
//!
//! The question is asked of what has been copied so far, and what its new lookups would find is copied next. Once it
//! makes no new lookup, every one of them has given what it gives on the whole archive.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use kinquest_model::{History, Lookup, Time, Tracer};
use kinquest_store::{Options, Scratch, Store};

use super::Archived;
use super::fetch::Fetcher;
use crate::error::{Result, failed};
use crate::queried_store::QueriedStore;
use crate::runtime::{GLANCE, block_on, still_wanted};
use crate::tables::{Nature, Scan, Table};

/// A question that goes past either is given the whole archive.
const MOST_LOOKUPS: usize = 500_000;
const MOST_ROUNDS: usize = 64;
/// So is one about a small archive that makes more than a lookup for so many records.
const RECORDS_FOR_A_LOOKUP: u64 = 50;
const MOST_KEPT: usize = 4;

pub struct Refill {
    store: Store,
    /// Under one veil for as long as it lasts, so that a masked value keeps its number.
    queried: QueriedStore,
    fetcher: Fetcher,
    /// The lookups that have been provided for; none once the store holds everything.
    fetched: Option<HashSet<Lookup>>,
}

impl Refill {
    /// Whether earlier questions have left too little room for another.
    fn is_spent(&self) -> bool {
        self.fetched.as_ref().is_some_and(|fetched| fetched.len() > MOST_LOOKUPS / 2)
    }
}

impl Archived {
    /// What `ask` gives on the whole archive. It may be called several times, and must read through the
    /// investigator, the answers or the mask that it is given.
    pub fn refill<T>(self: &Arc<Self>, mut ask: impl FnMut(&QueriedStore) -> Result<T>) -> Result<T> {
        // Held while anything is copied, so that questions asked together share one store.
        let mut refills = loop {
            still_wanted()?;
            if let Some(refills) = self.archive.0.refills.try_lock_for(GLANCE) {
                break refills;
            }
        };
        let known = refills.iter().position(|(ledger, _)| ledger.store == self.ledger.store);
        let mut refill = match known.map(|place| refills.remove(place)) {
            Some((ledger, refill)) if ledger == self.ledger && !refill.is_spent() => refill,
            _ => block_on(self.begin(self.expired()?))?,
        };
        let (answer, queried) = (self.settle(&mut refill, &mut ask), refill.queried.clone());
        let answer = answer?.filter(|_| queried.mask.is_none());
        refills.truncate(MOST_KEPT - 1);
        refills.insert(0, (self.ledger.clone(), refill));
        drop(refills);
        answer.unwrap_or_else(|| ask(&queried))
    }

    /// A store on which a scan of a table gives what it does on the whole archive.
    pub fn store_for(self: &Arc<Self>, table: &dyn Table, scan: &Scan) -> Result<QueriedStore> {
        let (nature, is_derived) =
            (table.outline().nature, self.ledger.derived_through == self.ledger.through);
        if nature == Nature::Logged || (nature == Nature::OfTime && is_derived) {
            let ambient = self.refill(|store| Ok(store.clone()))?;
            return Ok(QueriedStore { archived: Some(self.clone()), mask: None, ..ambient });
        }
        self.refill(|store| {
            let mut wanted = scan.limit.unwrap_or(usize::MAX);
            table.read(store, scan, &mut |batch| {
                wanted = wanted.saturating_sub(batch.num_rows());
                if wanted == 0 { ControlFlow::Break(Ok(())) } else { ControlFlow::Continue(()) }
            })?;
            Ok(store.clone())
        })
    }

    /// A store with the ambient records.
    async fn begin(self: &Arc<Self>, expired: Option<Time>) -> Result<Refill> {
        let (store, reader) =
            Scratch::create(Options::shared()).await.and_then(Scratch::share).map_err(failed)?;
        if self.is_guarded() {
            reader.redact_reads();
        }
        let mut fetcher = Fetcher::default();
        fetcher.ambient(self, &store).await?;
        let holes = self.ledger.holes.iter().map(|hole| hole.to);
        if let Some(horizon) = holes.max().max(expired) {
            store.set_horizon(horizon).await.map_err(failed)?;
        }
        let queried = QueriedStore::new(Arc::new(reader), self.archive.0.catalogue.clone())?;
        let queried = QueriedStore { cluster: self.ledger.cluster.clone(), ..queried };
        let queried = self.veiled(&queried, queried.reader.clone());
        Ok(Refill { store, queried, fetcher, fetched: Some(HashSet::new()) })
    }

    /// The same store, read through another history and a new veil.
    fn veiled(&self, queried: &QueriedStore, history: Arc<dyn History>) -> QueriedStore {
        let (mask, veiled) = self.archive.0.veil.map(|veil| veil(history.clone())).unzip();
        let investigator = Arc::new(queried.investigator.over(veiled.unwrap_or(history)));
        QueriedStore { answers: investigator.clone(), investigator, mask, ..queried.clone() }
    }

    /// Copies all that the question needs, and gives its answer if that was found on the way.
    fn settle<T>(
        self: &Arc<Self>,
        refill: &mut Refill,
        ask: &mut impl FnMut(&QueriedStore) -> Result<T>,
    ) -> Result<Option<Result<T>>> {
        let Refill { store, queried, fetcher, fetched } = refill;
        let most = match self.ledger.records() {
            records if records <= self.archive.0.whole_records => (records / RECORDS_FOR_A_LOOKUP) as usize,
            _ => MOST_LOOKUPS,
        };
        for _ in 0..MOST_ROUNDS {
            let Some(fetched) = fetched.as_mut().filter(|it| it.len() <= most) else { break };
            let tracer = Tracer::bounded(queried.reader.clone(), most);
            let answer = ask(&self.veiled(queried, tracer.clone()));
            let mut footprint = tracer.take();
            if footprint.is_cut {
                break;
            }
            footprint.lookups.retain(|lookup| fetched.insert(lookup.clone()));
            if block_on(fetcher.lookups(self, &footprint.lookups, store))? == 0 {
                return Ok(Some(answer));
            }
        }
        if fetched.take().is_some() {
            block_on(fetcher.everything(self, store))?;
        }
        Ok(None)
    }
}
