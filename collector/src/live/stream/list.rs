//! The `List` state: reads a scope whole, and records how it differs from what the log holds.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use futures::StreamExt;
use kinquest_model::{Batch, Change, Cursor, Present, Record, Revision, Source, Time};
use serde_json::value::RawValue;
use tokio::time::{sleep, timeout};

use super::{Lateness, QUIET_TRIES, Stream};
use crate::live::Error;
use crate::live::api::{Failure, JSON, LIST_TIMEOUT, ListHead, ListMeta, patiently, with_query};
use crate::live::identity::find_named;
use crate::live::object::{Head, disappearance};
use crate::live::shared::Trouble;
use crate::live::split::{Items, Piece, text};

/// The page size of client-go's reflector.
const PAGE: &str = "500";

/// One list in progress.
#[derive(Default)]
struct Listing {
    /// When the first page began to arrive. Every page is as of one version, from just before then.
    time: Option<Time>,
    hasher: RandomState,
    /// What the log holds and the list has not shown yet: the hash of a UID, and of its version.
    unmatched: HashMap<u64, u64>,
    objects: u64,
    unreadable: u64,
}

impl Stream {
    /// Lists once and watches nothing. Gives the number of objects, or the reason for the gap it recorded.
    pub async fn snapshot(mut self) -> Result<Result<u64, String>, Error> {
        self.load().await?;
        loop {
            self.failures += 1;
            let failure = match self.list().await {
                Ok((time, objects)) => {
                    let end = self.sight.end(time);
                    return self.write(vec![end]).await.map(|()| Ok(objects));
                }
                Err(Trouble::Fatal(error)) => return Err(error),
                Err(Trouble::Server(failure)) => failure,
            };
            if failure.code() == Some(404) && self.is_withdrawn() {
                return self.end().await.map(|()| Ok(0));
            }
            let has_waited = failure.is_busy() || failure == Failure::Silence;
            if failure.is_lasting() || has_waited || self.failures == QUIET_TRIES {
                self.go_blind(self.shared.pulse.now(), &failure.to_string()).await?;
                return Ok(Err(failure.to_string()));
            }
            sleep(failure.backoff(self.failures)).await;
        }
    }

    /// Gives the time of the list and the number of objects in it.
    pub(super) async fn list(&mut self) -> Result<(Time, u64), Trouble> {
        let shared = self.shared.clone();
        let _turn = shared.lists.acquire().await;
        self.position.version = None;
        let (asked, mut listing) = (shared.pulse.now(), Listing::default());
        let mut page = self.read_page("", &mut listing).await?;
        let version = page.resource_version;
        while !page.next_page.is_empty() {
            page = self.read_page(&page.next_page, &mut listing).await?;
        }
        let time = listing.time.unwrap_or(asked);
        if listing.unreadable > 0 {
            // Any object that seems to be missing could be one of those.
            tracing::warn!(resource = %self.resource.name, count = listing.unreadable, "skipped listed objects that could not be read");
            shared.health.count_unreadable(Source::Watch, listing.unreadable);
        } else if !listing.unmatched.is_empty() {
            let is_missing = |it: &Present| listing.unmatched.contains_key(&listing.hasher.hash_one(&it.uid));
            self.record_disappearances(time, is_missing).await?;
        }
        self.position.version = Some(version).filter(|version| !version.is_empty());
        self.position.current = Some(asked);
        // What cannot be watched has one gap, which its later lists do not cut into many.
        let stays_blind = self.position.version.is_none() && self.sight.is_blind();
        let claim = (!stays_blind).then(|| self.sight.list(time));
        self.write(Vec::from_iter(claim)).await?;
        (self.outage, self.lateness) = (None, Lateness::owing(shared.pulse.now() - asked));
        Ok((time, listing.objects))
    }

    async fn read_page(&mut self, token: &str, listing: &mut Listing) -> Result<ListMeta, Trouble> {
        let query = [("limit", PAGE), ("continue", token)];
        let query = &query[..if token.is_empty() { 1 } else { 2 }];
        let path = with_query(&self.resource.path(self.scope.namespace.as_deref()), query);
        let mut body = patiently(|| self.shared.api.open(&path, JSON, LIST_TIMEOUT)).await?;
        if listing.time.is_none() {
            listing.time = Some(self.shared.pulse.now());
            self.recall(listing).await?;
        }
        let mut items = Items::default();
        while let Some(chunk) = timeout(LIST_TIMEOUT, body.next()).await.map_err(|_| Failure::Silence)? {
            let mut records = Vec::new();
            for item in items.feed(&chunk?) {
                if self.take_item(item, listing, &mut records).is_none() {
                    listing.unreadable += 1;
                }
            }
            if !records.is_empty() {
                self.write(records).await?;
            }
        }
        let head: ListHead = serde_json::from_slice(&items.finish()).map_err(|_| Failure::Unreadable)?;
        Ok(head.metadata)
    }

    async fn recall(&self, listing: &mut Listing) -> Result<(), Error> {
        let (Listing { hasher, unmatched, .. }, mut last) = (listing, None);
        loop {
            let mut page = self.shared.journal.present(&self.scope, last.as_ref()).await?;
            unmatched.extend(
                page.iter().map(|it| (hasher.hash_one(&it.uid), hasher.hash_one(&it.resource_version))),
            );
            last = page.pop();
            if last.is_none() {
                return Ok(());
            }
        }
    }

    /// `None` if it cannot be read.
    fn take_item(&mut self, item: Piece, listing: &mut Listing, records: &mut Vec<Record>) -> Option<()> {
        let text = text(item?);
        let object: &RawValue = serde_json::from_str(&text).ok()?;
        let head = Head::of(object).filter(Head::is_an_object)?;
        listing.objects += 1;
        let held = listing.unmatched.remove(&listing.hasher.hash_one(&head.metadata.uid));
        if held == Some(listing.hasher.hash_one(&head.metadata.resource_version)) {
            return Some(());
        }
        let time = listing.time?;
        let since = self.position.current.map(|current| current.min(time));
        let change = match (since, held) {
            (None, _) => Change::Listed,
            (Some(_), None) => Change::Added,
            (Some(_), Some(_)) => Change::Modified,
        };
        let revision = head.revision(object, &self.resource, change, time);
        self.keep(Revision { since, relisted: since.is_some(), ..revision }, records);
        Some(())
    }

    async fn record_disappearances(
        &mut self,
        time: Time,
        is_missing: impl Fn(&Present) -> bool,
    ) -> Result<(), Error> {
        // Without an earlier list, the objects are known from a dump or from another scope's watch.
        let since = Some(self.position.current.unwrap_or(Time::MIN).min(time));
        let mut last = None;
        loop {
            let page = self.shared.journal.present(&self.scope, last.as_ref()).await?;
            let Some(end) = page.last() else { return Ok(()) };
            last = Some(end.clone());
            let mut records = Vec::new();
            for Present { key, uid, .. } in page.into_iter().filter(&is_missing) {
                let gone = disappearance(key, uid, &self.resource, time);
                self.keep(Revision { since, relisted: true, ..gone }, &mut records);
            }
            self.write(records).await?;
        }
    }

    /// Closes the record of a resource that is no longer served.
    pub(super) async fn end(&mut self) -> Result<(), Error> {
        let (now, name) = (self.shared.pulse.now(), self.resource.name.to_string());
        let from = self.interrupt("the resource was no longer served", true);
        if !self.shared.journal.present(&self.scope, None).await?.is_empty() {
            self.position.version = None;
            self.go_blind(from, "the resource was withdrawn while it was not being watched").await?;
            // A CRD that merely serves no version still has its objects.
            let definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
            if find_named(&*self.shared.api, definitions, &name).await == Ok(None) {
                self.record_disappearances(now, |_| true).await?;
            }
        }
        tracing::info!(resource = name, "no longer served");
        let cursors = vec![Cursor { key: self.cursor_key(), value: None }];
        Ok(self.shared.journal.append(Batch { records: vec![self.sight.end(now)], cursors }).await?)
    }
}
