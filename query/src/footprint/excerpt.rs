//! A few records as a history in memory, from which parts can be left out cheaply.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use kinquest_model::{
    Change, Cluster, Coverage, Discovery, History, HistoryError, Inventory, LifeFilter, LifeSummary, Limit,
    Link, LogLine, ObjectKey, Pick, Record, Request, RequestFilter, Revision, Shape, Source, Span, Time,
};

/// Takes records as a `Gathering` gives them: each request and each fact once.
pub struct Excerpt {
    horizon: Option<Time>,
    /// In order of time.
    entries: Vec<Arc<Entry>>,
    lives: BTreeMap<String, Arc<Life>>,
    lives_by_name: HashMap<String, Vec<Arc<Life>>>,
    lives_by_link: OnceLock<HashMap<Link, Vec<Arc<Life>>>>,
    requests_by_name: HashMap<String, Vec<Arc<Entry>>>,
}

struct Entry {
    record: Record,
    /// The revision itself, or those that a reply shows.
    observations: Vec<Revision>,
}

struct Life {
    summary: LifeSummary,
    observations: usize,
    revisions: Vec<Revision>,
    /// The places of its turns among those.
    turns: Vec<usize>,
    links: BTreeSet<Link>,
}

impl Life {
    fn of(seen: Vec<Revision>) -> Life {
        let shapes: Vec<Shape> = seen.iter().filter_map(Revision::shape).collect();
        let times =
            |gone| seen.iter().filter(move |it| (it.change == Change::Deleted) == gone).map(|it| it.time);
        let created = shapes.iter().filter_map(|shape| shape.created).min();
        let summary = LifeSummary {
            key: seen[0].key.clone(),
            uid: seen[0].uid.clone(),
            born: created.or(seen.iter().map(|it| it.time).min()).unwrap_or_default(),
            stamped: shapes.iter().filter_map(Shape::stamped).min(),
            seen: times(false).max(),
            gone: times(true).min(),
        };
        let links = shapes.iter().flat_map(|shape| shape.links(&summary.key.namespace)).collect();
        let (observations, revisions) = (seen.len(), Revision::merge(seen));
        let shapes: Vec<_> = revisions.iter().map(Revision::shape).collect();
        let states = revisions.iter().filter(|it| it.change != Change::Deleted).count();
        let turns = (0..revisions.len()).filter(|&n| n == 0 || n + 1 >= states || shapes[n] != shapes[n - 1]);
        Life { summary, observations, turns: turns.collect(), revisions, links }
    }
}

impl Excerpt {
    pub fn new(mut records: Vec<Record>, horizon: Option<Time>) -> Excerpt {
        records.sort_by_key(Record::time);
        let entry = |record| {
            let observations = match &record {
                Record::Revision(revision) => vec![Revision::clone(revision)],
                Record::Request(request) => request.observations(),
                _ => Vec::new(),
            };
            Arc::new(Entry { record, observations })
        };
        Excerpt::index(records.into_iter().map(entry).collect(), horizon, &BTreeMap::new())
    }

    /// The part of it that `keeps` chooses.
    pub fn part(&self, mut keeps: impl FnMut(&Record) -> bool) -> Excerpt {
        let entries = self.entries.iter().filter(|entry| keeps(&entry.record)).cloned().collect();
        Excerpt::index(entries, self.horizon, &self.lives)
    }

    /// A life that has lost no observation is as it was in the `whole`.
    fn index(
        entries: Vec<Arc<Entry>>,
        horizon: Option<Time>,
        whole: &BTreeMap<String, Arc<Life>>,
    ) -> Excerpt {
        let mut seen: BTreeMap<&String, Vec<&Revision>> = BTreeMap::new();
        let mut requests_by_name: HashMap<_, Vec<_>> = HashMap::new();
        for entry in &entries {
            entry.observations.iter().for_each(|it| seen.entry(&it.uid).or_default().push(it));
            if let Record::Request(request) = &entry.record {
                requests_by_name.entry(request.key.name.clone()).or_default().push(entry.clone());
            }
        }
        let (mut lives, mut lives_by_name) = (BTreeMap::new(), HashMap::<_, Vec<_>>::new());
        for (uid, seen) in seen {
            let same = whole.get(uid).filter(|life| life.observations == seen.len()).cloned();
            let life = same.unwrap_or_else(|| Arc::new(Life::of(seen.into_iter().cloned().collect())));
            lives_by_name.entry(life.summary.key.name.clone()).or_default().push(life.clone());
            lives.insert(uid.clone(), life);
        }
        Excerpt { horizon, entries, lives, lives_by_name, lives_by_link: OnceLock::new(), requests_by_name }
    }

    fn linked(&self, link: &Link) -> &[Arc<Life>] {
        let index = self.lives_by_link.get_or_init(|| {
            let mut index: HashMap<_, Vec<_>> = HashMap::new();
            for life in self.lives.values() {
                life.links.iter().for_each(|link| index.entry(link.clone()).or_default().push(life.clone()));
            }
            index
        });
        index.get(link).map_or(&[], Vec::as_slice)
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.entries.iter().map(|entry| &entry.record)
    }

    /// The names that were deleted or had a finalizer, of which the SQL tables would name an actor.
    pub fn names_with_actors(&self) -> BTreeSet<ObjectKey> {
        let is_held = |life: &Life| life.links.iter().any(|link| matches!(link, Link::Finalizer(_)));
        let lives =
            self.lives.values().filter(|it| it.summary.stamped.or(it.summary.gone).is_some() || is_held(it));
        let asked = self.records().filter_map(as_request).filter(|it| it.is_deletion()).map(|it| &it.key);
        let keys = lives.map(|life| &life.summary.key).chain(asked);
        keys.filter(|key| !key.name.is_empty() && !key.resource.is("events")).cloned().collect()
    }
}

fn as_request(record: &Record) -> Option<&Request> {
    if let Record::Request(request) = record { Some(request) } else { None }
}

fn last<T>(mut all: Vec<T>, count: usize) -> Vec<T> {
    all.split_off(all.len().saturating_sub(count))
}

impl History for Excerpt {
    fn cluster(&self) -> Result<Cluster, HistoryError> {
        let mut clusters =
            self.records().filter_map(|it| if let Record::Cluster(it) = it { Some(it) } else { None });
        Ok(clusters.next().cloned().unwrap_or_default())
    }

    fn inventory(&self) -> Result<Inventory, HistoryError> {
        Ok(Inventory {
            objects: self.lives.len() as u64,
            revisions: self.lives.values().map(|life| life.revisions.len() as u64).sum(),
            requests: self.records().filter_map(as_request).count() as u64,
            log_lines: self.records().filter(|record| matches!(record, Record::Log(_))).count() as u64,
            ..Inventory::default()
        })
    }

    fn resources(&self) -> Result<Vec<Discovery>, HistoryError> {
        let served =
            self.records().filter_map(|it| if let Record::Discovery(it) = it { Some(it) } else { None });
        let mut served: Vec<_> = served.cloned().collect();
        served.sort_by(|a, b| a.resource.cmp(&b.resource));
        Ok(served)
    }

    fn coverage(&self) -> Result<Vec<Coverage>, HistoryError> {
        let claims =
            self.records().filter_map(|it| if let Record::Coverage(it) = it { Some(it) } else { None });
        let mut claims: Vec<_> = claims.cloned().collect();
        claims.sort();
        Ok(claims)
    }

    fn horizon(&self) -> Result<Option<Time>, HistoryError> {
        Ok(self.horizon)
    }

    fn lives(&self, filter: &LifeFilter) -> Result<Vec<LifeSummary>, HistoryError> {
        let mut lives: Vec<&Arc<Life>> = match (&filter.uid, &filter.name, &filter.link) {
            (Some(uid), ..) => self.lives.get(uid).into_iter().collect(),
            (None, Some(name), _) => self.lives_by_name.get(name).into_iter().flatten().collect(),
            (None, None, Some(link)) => self.linked(link).iter().collect(),
            (None, None, None) => self.lives.values().collect(),
        };
        lives.retain(|it| {
            filter.link.as_ref().is_none_or(|link| it.links.contains(link)) && filter.admits(&it.summary)
        });
        let mut lives: Vec<&LifeSummary> = lives.into_iter().map(|life| &life.summary).collect();
        lives.sort_by_key(|life| (life.turned(), &life.uid));
        let mut lives = last(lives, filter.limit.unwrap_or(usize::MAX));
        lives.sort_by_key(|life| (&life.key, life.born, &life.uid));
        Ok(lives.into_iter().cloned().collect())
    }

    fn revisions(&self, uid: &str, pick: Pick) -> Result<Vec<Revision>, HistoryError> {
        let Some(Life { revisions, turns, .. }) = self.lives.get(uid).map(Arc::as_ref) else {
            return Ok(Vec::new());
        };
        let picked: Vec<&Revision> = match pick {
            Pick::Turns => turns.iter().map(|turn| &revisions[*turn]).collect(),
            Pick::At(time) => {
                let state = revisions.iter().rfind(|it| it.change != Change::Deleted && it.time <= time);
                Vec::from_iter(state.or(revisions.first()))
            }
            Pick::Watched { limit } => {
                let seen = self.entries.iter().flat_map(|entry| &entry.observations);
                let mut seen: Vec<_> =
                    seen.filter(|it| it.uid == uid && it.source == Source::Watch).collect();
                seen.sort_by_key(|it| (it.time, it.position()));
                last(seen, limit)
            }
            Pick::Within { span, limit } => {
                last(revisions.iter().filter(|it| span.contains(it.time)).collect(), limit)
            }
        };
        Ok(picked.into_iter().cloned().collect())
    }

    fn requests(&self, filter: &RequestFilter) -> Result<Vec<Request>, HistoryError> {
        let entries = match &filter.name {
            Some(name) => self.requests_by_name.get(name).map_or(&[][..], Vec::as_slice),
            None => &self.entries,
        };
        let start = entries.partition_point(|entry| entry.record.time() < filter.span.from);
        let within = entries[start..].iter().take_while(|entry| entry.record.time() <= filter.span.to);
        let mut found: Vec<_> =
            within.filter_map(|it| as_request(&it.record)).filter(|it| filter.admits(it)).collect();
        found.sort_by_key(|request| request.natural_key());
        match filter.limit {
            Some(Limit::First(count)) => found.truncate(count),
            Some(Limit::Last(count)) => found = last(found, count),
            None => {}
        }
        Ok(found.into_iter().cloned().collect())
    }

    fn requested_keys(&self, filter: &RequestFilter) -> Result<Vec<ObjectKey>, HistoryError> {
        Ok(Vec::from_iter(BTreeSet::from_iter(self.requests(filter)?.into_iter().map(|request| request.key))))
    }

    fn logs(
        &self,
        namespace: &str,
        name: &str,
        span: Span,
        limit: usize,
    ) -> Result<Vec<LogLine>, HistoryError> {
        let lines = self.records().filter_map(|it| if let Record::Log(it) = it { Some(&**it) } else { None });
        let mut lines: Vec<_> =
            lines.filter(|line| span.contains(line.time) && line.names(namespace, name)).collect();
        lines.sort();
        Ok(last(lines, limit).into_iter().cloned().collect())
    }
}
