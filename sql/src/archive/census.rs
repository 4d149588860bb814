//! Finds lives in an archive, which has no index of them. One scan sums them all up into a temporary file.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::sync::Arc;
use std::time::Duration;

use datafusion::functions::expr_fn::regexp_like;
use datafusion::prelude::{DataFrame, SessionContext, col, lit};
use kinquest_model::{
    GroupResource, LifeFilter, LifeSummary, Limit, Link, Lookup, ObjectKey, Record, RequestFilter, Time,
};

use super::Archived;
use crate::error::{Result, explained, failed};
use crate::tables::column::Row;
use crate::tables::revisions;

/// With more links than this, reading every body is as quick as looking for them first.
const MOST_SOUGHT: usize = 1_000;

/// A pod's timestamp moves when its grace period is cut, so the two fields are taken from one revision.
const SUMMARIES: &str = "
    SELECT uid, api_group, resource, namespace, name, min(time) AS first, min(created) AS created,
           min(CASE WHEN change = 'deleted' THEN time END) AS gone, min(to_unixtime(deadline) - grace) AS stamped
    FROM (
        SELECT uid, api_group, resource, namespace, name, time, change,
               json_get_str(metadata, 'creationTimestamp') AS created,
               TRY_CAST(json_get_str(metadata, 'deletionTimestamp') AS TIMESTAMP) AS deadline,
               coalesce(json_get_int(metadata, 'deletionGracePeriodSeconds'), 0) AS grace
        FROM (SELECT *, json_get_json(body, 'metadata') AS metadata FROM revisions)
    ) GROUP BY uid, api_group, resource, namespace, name";

/// A life's key, UID, birth, stamp and end.
type Line = (ObjectKey, String, Time, Option<Time>, Option<Time>);

#[derive(Default)]
pub struct Census(Option<File>);

impl Census {
    /// The UIDs that the filters give.
    pub async fn uids(&mut self, archived: &Arc<Archived>, filters: &[&LifeFilter]) -> Result<Vec<String>> {
        let mut uids: Vec<String> = filters.iter().filter_map(|filter| filter.uid.clone()).collect();
        let filters: Vec<_> = filters.iter().filter(|filter| filter.uid.is_none()).collect();
        if filters.is_empty() {
            return Ok(uids);
        }
        let links =
            linked(archived, filters.iter().filter_map(|filter| filter.link.as_ref()).collect()).await?;
        let (mut by_link, mut by_name) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (place, filter) in filters.iter().enumerate() {
            match &filter.link {
                Some(link) => by_link.entry(link).or_default().push(place),
                None => by_name.entry(filter.name.clone()).or_default().push(place),
            }
        }
        let mut found = vec![BTreeSet::new(); filters.len()];
        for line in BufReader::new(self.file(archived).await?).lines() {
            let (key, uid, born, stamped, gone): Line =
                serde_json::from_str(&line.map_err(failed)?).map_err(failed)?;
            let life = LifeSummary { key, uid, born, stamped, gone, seen: None };
            let named = [None, Some(life.key.name.clone())].map(|name| by_name.get(&name));
            let tied = links.get(&life.uid).into_iter().flatten().map(|link| by_link.get(link));
            for &place in
                named.into_iter().chain(tied).flatten().flatten().filter(|it| filters[**it].admits(&life))
            {
                found[place].insert((life.turned(), life.uid.clone()));
                if filters[place].limit.is_some_and(|limit| found[place].len() > limit) {
                    found[place].pop_first();
                }
            }
        }
        uids.extend(found.into_iter().flatten().map(|(_, uid)| uid));
        Ok(uids)
    }

    /// From its start.
    async fn file(&mut self, archived: &Arc<Archived>) -> Result<&File> {
        let file = match self.0.take() {
            Some(file) => file,
            None => summarise(archived).await?,
        };
        let mut file = &*self.0.insert(file);
        file.rewind().map_err(failed)?;
        Ok(file)
    }
}

async fn query(archived: &Arc<Archived>, sql: &str) -> Result<DataFrame> {
    SessionContext::new_with_state(archived.session().map_err(explained)?).sql(sql).await.map_err(explained)
}

/// Lookups that give a record of each type that discovery does not describe, from which a store infers it.
pub async fn specimens(archived: &Arc<Archived>, served: &HashSet<GroupResource>) -> Result<Vec<Lookup>> {
    let sql = "SELECT api_group, resource, min(uid) AS uid, NULL AS namespace FROM revisions
               GROUP BY api_group, resource, api_version, kind, revisions.namespace IS NULL
               UNION ALL SELECT api_group, resource, NULL, max(namespace) FROM requests GROUP BY api_group, resource";
    let mut lookups = Vec::new();
    let note = |row: &Row| {
        let resource = GroupResource::new(&row.string("api_group"), &row.string("resource"));
        if !resource.resource.is_empty() && !served.contains(&resource) {
            let (resource, namespace) = (Some(resource), Some(row.string("namespace")));
            let request = RequestFilter {
                resource,
                namespace,
                limit: Some(Limit::Last(1)),
                ..RequestFilter::default()
            };
            lookups.push(row.text("uid").map_or(Lookup::Requests(request), Lookup::turns));
        }
        Some(())
    };
    archived.each(query(archived, sql).await?, note).await?;
    Ok(lookups)
}

async fn summarise(archived: &Arc<Archived>) -> Result<File> {
    let rows = query(archived, SUMMARIES).await?;
    let (mut file, mut written) = (BufWriter::new(tempfile::tempfile().map_err(failed)?), Ok(()));
    let write = |row: &Row| {
        let resource = GroupResource::new(row.text("api_group")?, row.text("resource")?);
        let key = ObjectKey { resource, namespace: row.string("namespace"), name: row.string("name") };
        let born = row.text("created").and_then(|created| created.parse().ok()).or(row.time("first"))?;
        let stamped =
            row.integer("stamped").map(|second| Time::default() + Duration::from_secs(second.unsigned_abs()));
        let line: Line = (key, row.string("uid"), born, stamped, row.time("gone"));
        let line = serde_json::to_string(&line).ok()?;
        if written.is_ok() {
            written = writeln!(file, "{line}");
        }
        Some(())
    };
    archived.each(rows, write).await?;
    written.and_then(|()| Ok(file.into_inner()?)).map_err(failed)
}

/// For each life that ever had one of these links, which.
async fn linked(archived: &Arc<Archived>, links: HashSet<&Link>) -> Result<HashMap<String, HashSet<Link>>> {
    let mut found: HashMap<_, HashSet<_>> = HashMap::new();
    let word = |link: &&Link| match link {
        Link::Owner(word) | Link::Finalizer(word) | Link::Label { value: word, .. } => word.clone(),
        Link::Reference { name, .. } | Link::About { name, .. } => name.clone(),
    };
    // Any character that JSON or a pattern might escape stands for anything.
    let loosely =
        |c: char| if c.is_ascii_alphanumeric() || c == '-' { c.to_string() } else { ".{1,12}?".to_owned() };
    let words: BTreeSet<String> =
        links.iter().map(|link| word(link).chars().map(loosely).collect()).collect();
    let condition = match words.len() {
        0 => return Ok(found),
        1..=MOST_SOUGHT => regexp_like(col("body"), lit(Vec::from_iter(words).join("|")), None),
        _ => lit(true),
    };
    let note = |row: &Row| {
        let Record::Revision(revision) = revisions::record(row)? else { return None };
        let own = revision.shape().map(|shape| shape.links(&revision.key.namespace)).unwrap_or_default();
        for link in own.into_iter().filter(|link| links.contains(link)) {
            found.entry(revision.uid.clone()).or_default().insert(link);
        }
        Some(())
    };
    archived.each(archived.rows(&revisions::TABLE, condition)?, note).await?;
    Ok(found)
}
