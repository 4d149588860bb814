//! Fills a temporary store with the archived records that a question's footprint names.
//!
//! The question is asked of what has been copied so far, and what its new lookups would find is copied next. Once it
//! makes no new lookup, every one of them has given what it gives on the whole archive.

use std::collections::HashSet;
use std::sync::Arc;

use kinquest_model::{Lookup, Time, Tracer};
use kinquest_store::{Options, Scratch, Store};

use super::Archived;
use super::fetch::Fetcher;
use crate::error::{Result, failed};
use crate::queried_store::QueriedStore;
use crate::runtime::block_on;

/// A question that goes past either is given the whole archive.
const MOST_LOOKUPS: usize = 500_000;
const MOST_ROUNDS: usize = 64;

pub struct Refill {
    store: Store,
    queried: QueriedStore,
    fetcher: Fetcher,
    /// The lookups that have been provided for; none once the store holds everything.
    fetched: Option<HashSet<Lookup>>,
}

impl Archived {
    pub fn is_small(&self) -> bool {
        self.ledger.records() <= self.archive.0.whole_records
    }

    /// What `ask` gives on the whole archive. It may be called several times, and must read through the
    /// investigator or the answers that it is given.
    pub fn refill<T>(self: &Arc<Self>, mut ask: impl FnMut(&QueriedStore) -> Result<T>) -> Result<T> {
        // Held throughout, so that questions asked together share one store.
        let mut refills = self.archive.0.refills.lock();
        let known = refills.iter().position(|(ledger, _)| *ledger == self.ledger);
        let mut refill = match known {
            Some(place) => refills.remove(place).1,
            None => block_on(self.begin(self.expired()?))?,
        };
        let answer = self.settle(&mut refill, &mut ask)?;
        refills.truncate(1);
        refills.insert(0, (self.ledger.clone(), refill));
        answer
    }

    /// A store with the ambient records.
    async fn begin(self: &Arc<Self>, expired: Option<Time>) -> Result<Refill> {
        let (store, reader) =
            Scratch::create(Options::shared()).await.and_then(Scratch::share).map_err(failed)?;
        let mut fetcher = Fetcher::default();
        fetcher.ambient(self, &store).await?;
        let holes = self.ledger.holes.iter().map(|hole| hole.to);
        if let Some(horizon) = holes.max().max(expired) {
            store.set_horizon(horizon).await.map_err(failed)?;
        }
        let queried = QueriedStore::new(Arc::new(reader), self.archive.0.catalogue.clone())?;
        let queried = QueriedStore { cluster: self.ledger.cluster.clone(), ..queried };
        Ok(Refill { store, queried, fetcher, fetched: Some(HashSet::new()) })
    }

    /// The outer error is the archive's, and the inner the question's.
    fn settle<T>(
        self: &Arc<Self>,
        refill: &mut Refill,
        ask: &mut impl FnMut(&QueriedStore) -> Result<T>,
    ) -> Result<Result<T>> {
        let Refill { store, queried, fetcher, fetched } = refill;
        for _ in 0..if self.is_small() { 0 } else { MOST_ROUNDS } {
            let Some(fetched) = fetched.as_mut().filter(|it| it.len() < MOST_LOOKUPS) else { break };
            let tracer = Tracer::bounded(queried.reader.clone(), MOST_LOOKUPS);
            let investigator = Arc::new(queried.investigator.over(tracer.clone()));
            let answer =
                ask(&QueriedStore { answers: investigator.clone(), investigator, ..queried.clone() });
            let mut footprint = tracer.take();
            if footprint.is_cut {
                break;
            }
            footprint.lookups.retain(|lookup| fetched.insert(lookup.clone()));
            if block_on(fetcher.lookups(self, &footprint.lookups, store))? == 0 {
                return Ok(answer);
            }
        }
        if fetched.take().is_some() {
            block_on(fetcher.everything(self, store))?;
        }
        Ok(ask(queried))
    }
}
