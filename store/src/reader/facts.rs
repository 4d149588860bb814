//! Coverage, discovery and the cluster's identity. Every question asks for these, so they are kept
//! parsed, and only what is new is read.

use std::collections::{BTreeMap, HashMap};

use kinquest_model::{Cluster, Coverage, Discovery, GroupResource, Record, Time};

use crate::db::{Db, Row, values};
use crate::error::Result;
use crate::log::Line;

#[derive(Default)]
pub struct Facts {
    epoch: i64,
    last_seq: u64,
    by_slot: HashMap<i64, Record>,
    /// Sorted, and made again when a claim arrives.
    coverage: Option<Vec<Coverage>>,
    last_type: i64,
    /// What revisions and requests show of each resource.
    inferred: BTreeMap<GroupResource, Discovery>,
}

/// A row's record, from its `seq` and `json`.
pub fn fact(row: &mut Row) -> Result<(u64, Record)> {
    let (seq, json): (u64, String) = (row.take()?, row.take()?);
    Ok((seq, Line { seq, carried: false, json: json.as_bytes() }.record()?))
}

impl Facts {
    pub fn refresh(&mut self, db: &mut Db) -> Result<&mut Facts> {
        let marks = "SELECT epoch, (SELECT max(seq) FROM facts), (SELECT max(id) FROM types) FROM head";
        let read = |row: &mut Row| Ok((row.take()?, row.take::<Option<u64>>()?, row.take::<Option<i64>>()?));
        let (epoch, last_seq, last_type) = db.first(marks, &[], read)?.unwrap_or_default();
        // A pinned reader may be behind one that shares this.
        let is_ahead = last_seq.unwrap_or(0) < self.last_seq || last_type.unwrap_or(0) < self.last_type;
        if epoch != self.epoch || is_ahead {
            *self = Facts { epoch, ..Facts::default() };
        }
        if last_seq > Some(self.last_seq) {
            let sql = "SELECT slot, seq, json FROM facts WHERE seq > ? ORDER BY seq";
            for (slot, (seq, record)) in
                db.all(sql, &values![self.last_seq], |row| Ok((row.take()?, fact(row)?)))?
            {
                self.by_slot.insert(slot, record);
                (self.last_seq, self.coverage) = (seq, None);
            }
        }
        if last_type > Some(self.last_type) {
            let sql = "SELECT id, api_group, resource, api_version, kind, namespaced FROM types WHERE id > ? ORDER BY id";
            db.each(sql, &values![self.last_type], |row| self.infer(row))?;
        }
        Ok(self)
    }

    fn infer(&mut self, row: &mut Row) -> Result<()> {
        self.last_type = row.take()?;
        let resource = GroupResource { group: row.take()?, resource: row.take()? };
        let (api_version, kind, namespaced): (String, String, bool) = (row.take()?, row.take()?, row.take()?);
        if !resource.resource.is_empty() {
            let blank = Discovery { resource: resource.clone(), ..Discovery::default() };
            let known = self.inferred.entry(resource).or_insert(blank);
            known.namespaced |= namespaced;
            // The shorter version wins a tie, so that v1 is preferred to v1beta1 and events.k8s.io/v1.
            let brevity = |version: &str| (!version.is_empty(), std::cmp::Reverse(version.len()));
            if (&kind, brevity(&api_version), &api_version)
                > (&known.kind, brevity(&known.api_version), &known.api_version)
            {
                (known.kind, known.api_version) = (kind, api_version);
            }
        }
        Ok(())
    }

    pub fn resources(&self) -> Vec<Discovery> {
        let mut resources: BTreeMap<_, _> = self.inferred.iter().collect();
        for record in self.by_slot.values() {
            if let Record::Discovery(discovery) = record {
                resources.insert(&discovery.resource, discovery);
            }
        }
        resources.into_values().cloned().collect()
    }

    pub fn coverage(&mut self) -> Vec<Coverage> {
        let sorted = self.coverage.get_or_insert_with(|| {
            let claim = |record: &Record| match record {
                Record::Coverage(coverage) => Some(coverage.clone()),
                _ => None,
            };
            let mut claims: Vec<_> = self.by_slot.values().filter_map(claim).collect();
            claims.sort();
            claims
        });
        sorted.clone()
    }

    pub fn cluster(&self) -> Cluster {
        identity(self.by_slot.values())
    }
}

pub fn cluster(db: &mut Db) -> Result<Cluster> {
    let records = db.all(r#"SELECT seq, json FROM facts WHERE json GLOB '{"cluster"*'"#, &[], fact)?;
    Ok(identity(records.iter().map(|(_, record)| record)))
}

/// For each field, the latest value that is not empty.
pub fn identity<'a>(records: impl Iterator<Item = &'a Record>) -> Cluster {
    let as_cluster = |record: &'a Record| match record {
        Record::Cluster(cluster) => Some(cluster),
        _ => None,
    };
    let all: Vec<&Cluster> = records.filter_map(as_cluster).collect();
    let latest = |field: fn(&Cluster) -> &String| {
        let given = all.iter().map(|it| (it.time, field(it))).filter(|(_, value)| !value.is_empty());
        given.max().map(|(_, value)| value.clone()).unwrap_or_default()
    };
    Cluster {
        time: all.iter().map(|it| it.time).max().unwrap_or(Time::default()),
        name: latest(|it| &it.name),
        uid: latest(|it| &it.uid),
        provider_id: latest(|it| &it.provider_id),
        version: latest(|it| &it.version),
    }
}
