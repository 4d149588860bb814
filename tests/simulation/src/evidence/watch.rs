//! What the collector records: a list, and then each change a little after it happened.

use std::collections::BTreeMap;
use std::time::Duration;

use kinquest_model::{Change, Claim, Record, Revision, Scope, Source, Time};

use super::{Setup, States, claim};
use crate::Truth;
use crate::cluster::{Kind, State, Uid};
use crate::dice::Dice;

const KINDS: [Kind; 11] = {
    use Kind::*;
    [Namespace, Node, Definition, Lease, ServiceAccount, ConfigMap, Secret, Pod, ReplicaSet, Deployment, Cart]
};

pub fn records(truth: &Truth, setup: &Setup) -> Vec<Record> {
    let mut watch = Watch { truth, setup, records: Vec::new() };
    match setup.states {
        States::Unseen => return Vec::new(),
        States::Listed => {
            watch.list(truth.span.to);
            watch.claim(truth.span.to, |scope| Claim::Ended { scope });
        }
        States::Watched => {
            watch.list(truth.span.from);
            watch.follow();
        }
    }
    let mut records = watch.records;
    for record in &mut records {
        match record {
            Record::Revision(it) => {
                (it.time, it.since) =
                    (it.time.shifted(setup.skew), it.since.map(|it| it.shifted(setup.skew)));
            }
            Record::Coverage(it) => it.time = it.time.shifted(setup.skew),
            _ => {}
        }
    }
    records
}

struct Watch<'a> {
    truth: &'a Truth,
    setup: &'a Setup,
    records: Vec<Record>,
}

fn revision(state: &State, change: Change, time: Time) -> Revision {
    let (api_version, kind, _) = state.key.kind.names();
    Revision {
        time,
        source: Source::Watch,
        change,
        since: None,
        relisted: false,
        key: state.key.recorded(),
        api_version: api_version.to_owned(),
        kind: kind.to_owned(),
        uid: state.uid.to_string(),
        resource_version: state.version.to_string(),
        body: Some(state.body()),
    }
}

impl<'a> Watch<'a> {
    fn is_watched(&self, kind: Kind) -> bool {
        kind != Kind::Lease || self.setup.has_leases
    }

    fn kinds(&self) -> Vec<Kind> {
        KINDS.into_iter().filter(|kind| self.is_watched(*kind)).collect()
    }

    fn claim(&mut self, time: Time, about: impl Fn(Scope) -> Claim) {
        let scope = |kind: Kind| Scope { resource: Some(kind.resource()), namespace: None };
        let scopes = if self.setup.has_leases {
            vec![Scope::default()]
        } else {
            self.kinds().into_iter().map(scope).collect()
        };
        self.records
            .extend(scopes.into_iter().map(|scope| claim(Source::Watch, "watch", time, about(scope))));
    }

    fn present(&self, at: Time) -> BTreeMap<Uid, &'a State> {
        let truth = self.truth;
        let states = truth.lives.iter().filter(|life| self.is_watched(life.key.kind)).filter_map(|life| {
            let (last, _) =
                life.revisions.iter().rfind(|(_, request)| truth.exchanges[*request].committed <= at)?;
            (last.change != Change::Deleted).then_some((life.uid, &*last.state))
        });
        states.collect()
    }

    fn list(&mut self, time: Time) {
        self.records
            .extend(self.present(time).values().map(|state| revision(state, Change::Listed, time).into()));
        self.claim(time, |scope| Claim::Sees { scope });
    }

    fn follow(&mut self) {
        let Watch { truth, setup, .. } = *self;
        // Every setup of one history has the same delays.
        let mut dice = Dice::new(truth.seed.rotate_left(32));
        let (mut delivered, mut renewed) = ([Time::MIN; 12], BTreeMap::new());
        for exchange in truth.exchanges.iter().filter(|it| truth.span.contains(it.committed)) {
            for event in &exchange.events {
                let kind = event.state.key.kind;
                let most = if dice.chance(0.03) { 400.0 } else { 25.0 };
                // Order holds within one resource, and not between two.
                let time =
                    (exchange.committed + dice.millis(1.0, most)).max(delivered[kind as usize].shifted(20));
                delivered[kind as usize] = time;
                if kind == Kind::Lease {
                    // The collector keeps one renewal a minute.
                    let last = renewed.entry(event.state.uid).or_insert(truth.span.from);
                    if !setup.has_leases || time - *last < Duration::from_secs(60) {
                        continue;
                    }
                    *last = time;
                }
                let seen = revision(&event.state, event.change, time);
                match setup.watch_gap.filter(|(gap, _)| gap.from < time && exchange.committed <= gap.to) {
                    None => self.records.push(seen.into()),
                    Some((_, true)) => {}
                    Some((gap, false)) => {
                        let since = Some(gap.from - Duration::from_millis(500));
                        self.records.push(Revision { time: time.max(gap.to), since, ..seen }.into());
                    }
                }
            }
        }
        if let Some((gap, true)) = setup.watch_gap {
            self.relist(gap.from - Duration::from_millis(500), gap.to);
        }
        self.records.push(claim(Source::Watch, "watch", truth.span.to, Claim::Heartbeat));
    }

    /// Records how a new list differs from what was delivered before the break.
    fn relist(&mut self, since: Time, time: Time) {
        let mut known = BTreeMap::new();
        for record in &self.records {
            match record {
                Record::Revision(it) if it.time > time => {}
                Record::Revision(it) if it.change == Change::Deleted => drop(known.remove(&it.uid)),
                Record::Revision(it) => drop(known.insert(it.uid.clone(), (**it).clone())),
                _ => {}
            }
        }
        let mut found = Vec::new();
        for state in self.present(time).into_values() {
            match known.remove(&state.uid.to_string()) {
                Some(old) if old.resource_version == state.version.to_string() => {}
                Some(_) => found.push(revision(state, Change::Modified, time)),
                None => found.push(revision(state, Change::Added, time)),
            }
        }
        let gone = |old| Revision {
            time,
            change: Change::Deleted,
            resource_version: String::new(),
            body: None,
            ..old
        };
        let changes = found.into_iter().chain(known.into_values().map(gone));
        self.records.extend(changes.map(|it| Revision { since: Some(since), relisted: true, ..it }.into()));
        self.claim(since, |scope| Claim::Blind {
            scope,
            reason: "its resume point had expired (410)".to_owned(),
        });
        self.claim(time, |scope| Claim::Sees { scope });
    }
}
