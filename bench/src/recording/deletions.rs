//! The objects that the endless audit log deletes.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::Value;

use super::{RecordedTraffic, Template};

pub struct Deletion {
    pub resource: String,
    pub namespace: String,
    pub name: String,
    pub user: String,
}

impl RecordedTraffic {
    /// Up to `count` of the objects that the first `records` delete, chosen at random but always alike.
    pub fn some_deletions(&self, records: u64, count: usize) -> Result<Vec<Deletion>> {
        // A pod is deleted again to confirm that it has stopped.
        let mut seen = HashSet::new();
        let first: Vec<_> = (self.requests.iter())
            .filter(|request| deletion(request, 0).is_some_and(|it| seen.insert((it.resource, it.name))))
            .collect();
        ensure!(!first.is_empty(), "the recording deletes nothing");
        let copies = 1 + (records as usize - self.audit_log.lines().count()) / self.requests.len();
        let all = copies * first.len();
        let chosen = rand::seq::index::sample(&mut StdRng::seed_from_u64(0), all, count.min(all));
        Ok(chosen
            .iter()
            .filter_map(|it| deletion(first[it % first.len()], (it / first.len()) as u64))
            .collect())
    }
}

fn deletion(request: &Template, copy: u64) -> Option<Deletion> {
    request.text().contains(r#""verb":"delete""#).then_some(())?;
    let mut line = Vec::new();
    request.write(copy, &mut line);
    let event: Value = serde_json::from_slice(&line).ok()?;
    (event["responseStatus"]["code"] == 200).then_some(())?;
    let text = |pointer| Some(event.pointer(pointer)?.as_str()?.to_owned());
    Some(Deletion {
        resource: text("/objectRef/resource")?,
        namespace: text("/objectRef/namespace")?,
        name: text("/objectRef/name")?,
        user: text("/user/username")?,
    })
}
