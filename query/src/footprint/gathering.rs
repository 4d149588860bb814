//! Gathers the records that it takes to repeat the lookups of some footprints.
//!
//! Each lookup selects from a set of records. So a subset that holds all that was returned returns the same,
//! provided that each life in it adds up as it did in the whole.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use kinquest_model::{
    Change, Footprint, History, HistoryError, Json, LogLine, Lookup, Pick, Record, Request, Revision, Span,
    Time,
};

/// About what a record takes beside its bodies.
const ENVELOPE_BYTES: u64 = 600;
/// How far apart a reply and the watch may be taken to have seen one revision.
const DELIVERY: Duration = Duration::from_secs(300);
const MOST_REVISIONS_SEARCHED: usize = 20_000;

pub struct Gathering<'a> {
    source: &'a dyn History,
    most_bytes: u64,
    bytes: u64,
    followed: HashSet<Lookup>,
    /// The lives that have turned up, and whose turns are yet to be read.
    partial: BTreeSet<String>,
    /// For each life, the revisions that only a reply has shown so far, by position.
    shown: BTreeMap<String, BTreeMap<u64, Time>>,
    /// When each life that was listed was last seen.
    sightings: BTreeMap<String, Time>,
    revisions: BTreeMap<(String, u64), Revision>,
    requests: BTreeMap<(Time, String, String, String), Request>,
    lines: BTreeSet<LogLine>,
    /// Sightings that merging would fold into one, though a restore lies between them.
    unmerged: Vec<Revision>,
}

impl<'a> Gathering<'a> {
    /// `source` is the pinned history that the footprints were traced on.
    pub fn new(source: &'a dyn History, most_bytes: u64) -> Gathering<'a> {
        let (followed, partial, shown, sightings, revisions, requests, lines) = Default::default();
        Gathering {
            source,
            most_bytes,
            bytes: 0,
            followed,
            partial,
            shown,
            sightings,
            revisions,
            requests,
            lines,
            unmerged: Vec::new(),
        }
    }

    pub fn add(&mut self, footprint: &Footprint) -> Result<(), HistoryError> {
        if footprint.is_cut {
            return Err(self.too_large());
        }
        footprint.lookups.iter().try_for_each(|lookup| self.follow(lookup))?;
        self.add_revisions_that_replies_show()?;
        while let Some(uid) = self.partial.pop_first() {
            self.follow(&Lookup::turns(&uid))?;
        }
        Ok(())
    }

    fn follow(&mut self, lookup: &Lookup) -> Result<(), HistoryError> {
        if !self.followed.insert(lookup.clone()) {
            return Ok(());
        }
        let found = lookup.find(self.source)?;
        for life in found.lives {
            self.sightings.extend(life.seen.map(|seen| (life.uid.clone(), seen)));
            self.partial.insert(life.uid);
        }
        if let Lookup::Revisions { pick: Pick::Watched { .. }, .. } = lookup {
            self.unmerged.extend(found.revisions.iter().cloned());
        }
        found.revisions.into_iter().for_each(|revision| self.add_revision(revision));
        found.requests.into_iter().for_each(|request| self.add_request(request));
        for line in found.lines {
            self.bytes += if self.lines.insert(line) { ENVELOPE_BYTES } else { 0 };
        }
        if let Lookup::RequestedKeys(filter) = lookup {
            found.keys.iter().try_for_each(|key| self.follow(&Lookup::Requests(filter.latest_on(key))))?;
        }
        if self.bytes > self.most_bytes { Err(self.too_large()) } else { Ok(()) }
    }

    fn add_revision(&mut self, revision: Revision) {
        let bytes = size(&[&revision.body]);
        self.partial.insert(revision.uid.clone());
        if self.revisions.insert((revision.uid.clone(), revision.position()), revision).is_none() {
            self.bytes += bytes;
        }
    }

    fn add_request(&mut self, request: Request) {
        let (received, id, verb, uri) = request.natural_key();
        let key = (received, id.into(), verb.into(), uri.into());
        if self.requests.contains_key(&key) {
            return;
        }
        for shown in request.observations() {
            self.partial.insert(shown.uid.clone());
            // A life's deletion is among its turns.
            if shown.change != Change::Deleted {
                let position = shown.position();
                self.shown.entry(shown.uid).or_default().insert(position, shown.time);
            }
        }
        self.bytes += size(&[&request.request_body, &request.response_body]);
        self.requests.insert(key, request);
    }

    /// A reply brings a revision with it. Unless the watch's view of that revision comes too, it has another
    /// time here than it had in the source.
    fn add_revisions_that_replies_show(&mut self) -> Result<(), HistoryError> {
        for (uid, mut positions) in std::mem::take(&mut self.shown) {
            positions.retain(|position, _| !self.revisions.contains_key(&(uid.clone(), *position)));
            let Some((from, to)) = positions.values().min().zip(positions.values().max()) else { continue };
            let span = Span::new(*from, *to).widened(DELIVERY);
            for revision in
                self.source.revisions(&uid, Pick::Within { span, limit: MOST_REVISIONS_SEARCHED })?
            {
                if positions.contains_key(&revision.position()) {
                    self.add_revision(revision);
                }
            }
        }
        Ok(())
    }

    /// What has been gathered so far, with the ambient records, in order of time.
    pub fn records(&self) -> Result<Vec<Record>, HistoryError> {
        let mut records = vec![Record::Cluster(self.source.cluster()?)];
        let is_folded = |it: &&Revision| self.revisions.get(&(it.uid.clone(), it.position())) != Some(it);
        records.extend(self.unmerged.iter().filter(is_folded).cloned().map(Record::from));
        for (uid, seen) in &self.sightings {
            let last = self.revisions.range((uid.clone(), 0)..(uid.clone(), u64::MAX)).next_back();
            records.extend(last.and_then(|(_, last)| seen_again(last, *seen)).map(Record::from));
        }
        records.extend(self.source.resources()?.into_iter().map(Record::Discovery));
        records.extend(self.source.coverage()?.into_iter().map(Record::Coverage));
        records.extend(self.requests.values().cloned().map(Record::from));
        records.extend(self.revisions.values().cloned().map(Record::from));
        records.extend(self.lines.iter().cloned().map(Record::from));
        records.sort_by_key(Record::time);
        Ok(records)
    }

    fn too_large(&self) -> HistoryError {
        let most = self.most_bytes >> 20;
        HistoryError(format!("the evidence takes more than {most} MiB: export one object, or a shorter time"))
    }
}

fn size(bodies: &[&Option<Json>]) -> u64 {
    ENVELOPE_BYTES + bodies.iter().copied().flatten().map(|body| body.text().len() as u64).sum::<u64>()
}

/// Merging folds away a later sighting of an unchanged object, which still shows that it was there then.
fn seen_again(last: &Revision, time: Time) -> Option<Revision> {
    let again = Revision { time, change: Change::Listed, since: None, relisted: false, ..last.clone() };
    (time > last.time && again.position() == last.position()).then_some(again)
}
