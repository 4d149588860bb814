//! Turns each discovery into records, and into the scopes that need a stream.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kinquest_model::{Batch, Claim, Cursor, GroupResource, Record, Scope, Time, blindness};

use super::identity::RECHECK;
use super::shared::{Run, Shared, Trouble};
use super::{Error, Resource, Served, discovery};

/// Lists the resources being recorded, so that one withdrawn while the collector is stopped is noticed.
const CURSOR: &str = "watch/resources";

pub struct Plan {
    shared: Arc<Shared>,
    run: Run,
    /// What was last served, and what has been withdrawn but not yet recorded as ended.
    known: BTreeMap<GroupResource, Resource>,
    failing_groups: BTreeSet<String>,
    /// The resources that this run has a `Discovery` record of.
    announced: BTreeSet<GroupResource>,
}

impl Plan {
    pub async fn load(shared: &Arc<Shared>, run: &Run) -> Result<Plan, Error> {
        let cursor = shared.journal.cursor(CURSOR).await?;
        let mut known: Vec<Resource> =
            cursor.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        // An earlier release recorded these.
        known.retain(|resource| !discovery::is_a_view(&resource.name));
        Ok(Plan {
            shared: shared.clone(),
            run: run.clone(),
            known: known.into_iter().map(|resource| (resource.name.clone(), resource)).collect(),
            failing_groups: BTreeSet::new(),
            announced: BTreeSet::new(),
        })
    }

    /// Asks what is served, and records what has changed.
    pub async fn update(&mut self) -> Result<(), Trouble> {
        self.shared.verify_cluster(RECHECK).await?;
        let Served { mut resources, failing_groups } = discovery::discover(&*self.shared.api).await?;
        // A group that fails has withdrawn nothing.
        for (name, resource) in self.known.iter().filter(|(name, _)| failing_groups.contains(&name.group)) {
            resources.entry(name.clone()).or_insert_with(|| resource.clone());
        }
        let now = self.shared.pulse.now();
        let mut records = if self.announced.is_empty() { self.open(&resources, now) } else { Vec::new() };
        records.extend(self.note_groups(failing_groups, now));
        for (name, resource) in &resources {
            let is_new = self.announced.insert(name.clone());
            if self.known.insert(name.clone(), resource.clone()).as_ref() != Some(resource) || is_new {
                records.push(Record::Discovery(resource.record(now)));
            }
            if let Some(reason) = self.shared.options.selection.exclusion(resource).filter(|_| is_new) {
                let scope = Scope { resource: Some(name.clone()), namespace: None };
                records.push(self.run.claim(now, Claim::Blind { scope, reason: reason.into() }));
            }
        }
        if !records.is_empty() {
            self.write(records).await?;
        }
        self.shared.served.send_replace(resources);
        Ok(())
    }

    pub fn scopes(&self) -> Vec<(Scope, Resource)> {
        let selection = &self.shared.options.selection;
        let chosen = self.known.values().filter(|resource| selection.exclusion(resource).is_none());
        chosen.flat_map(|it| selection.scopes(it).into_iter().map(|scope| (scope, it.clone()))).collect()
    }

    pub fn failing_groups(&self) -> &BTreeSet<String> {
        &self.failing_groups
    }

    /// Drops a resource whose end has been recorded, unless it is already served again.
    pub async fn forget(&mut self, name: &GroupResource) -> Result<(), Error> {
        if !self.shared.served.borrow().contains_key(name) && self.known.remove(name).is_some() {
            self.write(Vec::new()).await?;
        }
        Ok(())
    }

    fn open(&self, resources: &BTreeMap<GroupResource, Resource>, now: Time) -> Vec<Record> {
        let selection = &self.shared.options.selection;
        for pattern in
            selection.patterns().filter(|it| !resources.values().any(|resource| it.matches(resource)))
        {
            tracing::warn!(%pattern, "no resource that is served now has this name");
        }
        if selection.namespaces.is_empty() {
            return Vec::new();
        }
        let reason = format!("{} {}", blindness::OUTSIDE, selection.namespaces.join(","));
        vec![self.run.claim(now, Claim::Blind { scope: Scope::default(), reason })]
    }

    fn note_groups(&mut self, failing: BTreeSet<String>, now: Time) -> Vec<Record> {
        let changed = failing.symmetric_difference(&self.failing_groups).map(|group| {
            let scope = Scope { resource: Some(GroupResource::new(group, "")), namespace: None };
            if !failing.contains(group) {
                return self.run.claim(now, Claim::Ended { scope });
            }
            tracing::warn!(group, "an API group does not answer; check its APIService");
            self.run.claim(now, Claim::Blind { scope, reason: blindness::NO_DISCOVERY.into() })
        });
        let records = changed.collect();
        self.failing_groups = failing;
        records
    }

    async fn write(&self, records: Vec<Record>) -> Result<(), Error> {
        let value = serde_json::to_string(&self.known.values().collect::<Vec<_>>()).ok();
        let cursors = vec![Cursor { key: CURSOR.into(), value }];
        Ok(self.shared.journal.append(Batch { records, cursors }).await?)
    }
}
