//! What a store should answer, worked out in the plainest way from the set of its records.

use std::collections::{BTreeMap, BTreeSet};

use kinquest_model::*;

#[derive(Default)]
pub struct Model {
    pub records: Vec<Record>,
    /// By UID.
    pub observations: BTreeMap<String, Vec<Revision>>,
    pub requests: Vec<Request>,
    pub lines: Vec<LogLine>,
    pub claims: Vec<Coverage>,
    pub discovery: BTreeMap<GroupResource, Discovery>,
    pub clusters: Vec<Cluster>,
}

fn holds<T>(condition: &Option<T>, test: impl FnOnce(&T) -> bool) -> bool {
    condition.as_ref().is_none_or(test)
}

pub fn is<T: PartialEq>(wanted: &Option<T>, value: &T) -> bool {
    holds(wanted, |wanted| wanted == value)
}

fn last<T>(mut all: Vec<T>, count: usize) -> Vec<T> {
    all.split_off(all.len().saturating_sub(count))
}

impl Model {
    pub fn of(records: impl IntoIterator<Item = Record>) -> Model {
        let mut model = Model::default();
        let mut observations = Vec::new();
        let mut distinct: BTreeMap<(Time, Vec<u8>), Record> = BTreeMap::new();
        for record in records {
            distinct.insert((record.time(), serde_json::to_vec(&record).unwrap()), record);
        }
        for record in distinct.into_values() {
            model.records.push(record.clone());
            match record {
                Record::Revision(revision) => observations.push(*revision),
                Record::Request(request) => {
                    observations.extend(request.observations());
                    model.requests.push(*request);
                }
                Record::Log(line) => model.lines.push(*line),
                Record::Discovery(it) => drop(model.discovery.insert(it.resource.clone(), it)),
                Record::Coverage(coverage) => {
                    let is_heartbeat = |it: &Coverage| it.claim == Claim::Heartbeat && it.run == coverage.run;
                    model.claims.retain(|it| !(is_heartbeat(it) && is_heartbeat(&coverage)));
                    model.claims.push(coverage);
                }
                Record::Cluster(cluster) => model.clusters.push(cluster),
            }
        }
        observations
            .into_iter()
            .for_each(|it| model.observations.entry(it.uid.clone()).or_default().push(it));
        model.requests = Request::merge(model.requests);
        model.lines.sort();
        model.claims.sort();
        model
    }

    pub fn cluster_name(&self) -> String {
        let named =
            self.clusters.iter().filter(|it| !it.name.is_empty()).map(|it| (it.time, it.name.clone()));
        named.max().unwrap_or_default().1
    }

    pub fn lives(&self, filter: &LifeFilter) -> Vec<LifeSummary> {
        let mut lives = Vec::new();
        for (uid, seen) in &self.observations {
            let shapes: Vec<Shape> = seen.iter().filter_map(Revision::shape).collect();
            let times =
                |gone| seen.iter().filter(move |it| (it.change == Change::Deleted) == gone).map(|it| it.time);
            let life = LifeSummary {
                key: seen[0].key.clone(),
                uid: uid.clone(),
                born: shapes
                    .iter()
                    .filter_map(|it| it.created)
                    .min()
                    .or(seen.iter().map(|it| it.time).min())
                    .unwrap(),
                stamped: shapes.iter().filter_map(Shape::stamped).min(),
                gone: times(true).min(),
                seen: times(false).max(),
            };
            let key = &life.key;
            let since = |start| Span::between(Some(start), life.gone);
            let matches = is(&filter.uid, uid)
                && is(&filter.resource, &key.resource)
                && is(&filter.namespace, &key.namespace)
                && is(&filter.name, &key.name)
                && holds(&filter.name_contains, |part| {
                    key.name.to_lowercase().contains(&part.to_lowercase())
                })
                && holds(&filter.link, |link| {
                    shapes.iter().any(|it| it.links(&key.namespace).contains(link))
                })
                && holds(&filter.alive, |span| span.overlaps(since(life.born)))
                && holds(&filter.deleted, |span| {
                    life.stamped.or(life.gone).is_some_and(|it| span.contains(it))
                })
                && holds(&filter.terminating, |span| life.stamped.is_some_and(|it| span.overlaps(since(it))))
                && !(filter.without_events && key.resource.is("events"));
            lives.extend(matches.then_some(life));
        }
        lives.sort_by_key(|life| (life.stamped.or(life.gone).unwrap_or(life.born), life.uid.clone()));
        let mut lives = last(lives, filter.limit.unwrap_or(usize::MAX));
        lives.sort_by_key(|life| (life.key.clone(), life.born, life.uid.clone()));
        lives
    }

    pub fn merged(&self, uid: &str) -> Vec<Revision> {
        Revision::merge(self.observations.get(uid).cloned().unwrap_or_default())
    }

    pub fn all_revisions(&self) -> Vec<Revision> {
        self.observations.keys().flat_map(|uid| self.merged(uid)).collect()
    }

    pub fn revisions(&self, uid: &str, pick: Pick) -> Vec<Revision> {
        let all = self.merged(uid);
        let is_state = |it: &&Revision| it.change != Change::Deleted;
        match pick {
            Pick::Turns => {
                let states = all.iter().filter(is_state).count();
                let is_turn = |n: &usize| *n == 0 || n + 1 >= states || all[*n].shape() != all[n - 1].shape();
                (0..all.len()).filter(is_turn).map(|n| all[n].clone()).collect()
            }
            Pick::At(time) => all
                .iter()
                .filter(is_state)
                .rfind(|it| it.time <= time)
                .or(all.first())
                .cloned()
                .into_iter()
                .collect(),
            Pick::Watched { limit } => {
                let mut seen = self.observations.get(uid).cloned().unwrap_or_default();
                seen.retain(|it| it.source == Source::Watch);
                seen.sort_by_key(|it| (it.time, it.position()));
                last(seen, limit)
            }
            Pick::Within { span, limit } => {
                last(all.into_iter().filter(|it| span.contains(it.time)).collect(), limit)
            }
        }
    }

    pub fn requests(&self, filter: &RequestFilter) -> Vec<Request> {
        let matches = |it: &&Request| {
            is(&filter.resource, &it.key.resource)
                && is(&filter.namespace, &it.key.namespace)
                && is(&filter.name, &it.key.name)
                && is(&filter.subresource, &it.subresource)
                && (is(&filter.user, &it.user.username) || is(&filter.user, &it.actor().username))
                && (filter.verbs.is_empty() || filter.verbs.contains(&it.verb.as_str()))
                && is(&filter.failed, &it.failed())
                && filter.span.contains(it.received)
        };
        let found = self.requests.iter().filter(matches).cloned();
        match filter.limit {
            None => found.collect(),
            Some(Limit::First(count)) => found.take(count).collect(),
            Some(Limit::Last(count)) => last(found.collect(), count),
        }
    }

    pub fn requested_keys(&self, filter: &RequestFilter) -> Vec<ObjectKey> {
        self.requests(filter).into_iter().map(|it| it.key).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn logs(&self, namespace: &str, name: &str, span: Span, limit: usize) -> Vec<LogLine> {
        let names = |it: &Mention| it.name == name && (it.namespace.is_empty() || it.namespace == namespace);
        let found =
            self.lines.iter().filter(|line| span.contains(line.time) && line.mentions.iter().any(names));
        last(found.cloned().collect(), limit)
    }

    /// The UID and latest position of each object that a watch or a dump has seen, and not seen go.
    pub fn present(&self, scope: &Scope) -> BTreeMap<String, u64> {
        let latest = |seen: &Vec<Revision>| {
            let watched = seen.iter().filter(|it| it.source <= Source::Dump && scope.includes(&it.key));
            watched.map(Revision::position).max().filter(|position| *position != u64::MAX)
        };
        self.observations.iter().filter_map(|(uid, seen)| Some((uid.clone(), latest(seen)?))).collect()
    }
}
