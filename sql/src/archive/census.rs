//! Finds lives in an archive. Its index is summed up once, and kept in temporary files if it is large.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Seek;
use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::datatypes::Int64Type;
use datafusion::arrow::ipc::reader::StreamReader;
use datafusion::arrow::ipc::writer::StreamWriter;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::functions_aggregate::expr_fn::{max, min};
use datafusion::prelude::{DataFrame, col, lit};
use futures::TryStreamExt;
use kinquest_model::{GroupResource, LifeFilter, LifeSummary, Limit, Lookup, ObjectKey, RequestFilter, Time};
use kinquest_store::fingerprint;
use object_store::ObjectStoreExt;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use tempfile::SpooledTempFile;

use super::files::Chosen;
use super::{Archived, index};
use crate::error::{Result, explained, failed};
use crate::runtime::still_wanted;
use crate::tables::column::Row;
use crate::tables::{requests, revisions};

const IN_MEMORY_BYTES: usize = 16 << 20;

pub struct Census {
    /// A row for each life.
    lives: Spool,
    /// UIDs, each perhaps several times, with links.
    links: Spool,
}

impl Census {
    pub async fn take(archived: &Arc<Archived>) -> Result<Census> {
        let (mut indexes, mut unindexed) = (Vec::new(), Vec::new());
        for file in archived.indexed().await? {
            match file.index {
                Some(index) => indexes.push(index),
                None => unindexed.push(file.revisions),
            }
        }
        let (mut rows, mut _made) = (archived.read(index::schema(), indexes)?, None);
        if !unindexed.is_empty() {
            let folder = kinquest_store::temporary_folder().map_err(failed)?;
            let path = _made.insert(folder).path().join("index.parquet");
            archived.index(unindexed, std::fs::File::create(&path).map_err(failed)?).await?;
            let path = Path::from_filesystem_path(path).map_err(failed)?;
            let files = vec![LocalFileSystem::new().head(&path).await.map_err(failed)?];
            let made = Chosen { url: ObjectStoreUrl::local_filesystem(), schema: index::schema(), files };
            rows = rows.union(archived.table(Arc::new(made))?).map_err(explained)?;
        }
        let earliest = index::TIMES.map(|time| min(col(time)).alias(time));
        let lives =
            rows.clone().aggregate(index::NAMES.map(col).into(), earliest.into()).map_err(explained)?;
        let links = rows.select_columns(&["uid", index::LINKS]).map_err(explained)?;
        let (lives, links) = futures::try_join!(Spool::of(lives), Spool::of(links))?;
        Ok(Census { lives, links })
    }

    /// The UIDs that the filters give.
    pub fn uids(&mut self, filters: &[&LifeFilter]) -> Result<Vec<String>> {
        let (mut by_link, mut by_name) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        let mut broad = Vec::new();
        for (place, filter) in filters.iter().enumerate() {
            match (&filter.link, &filter.name) {
                (Some(link), _) => by_link.entry(fingerprint(link)).or_default().push(place),
                (None, Some(name)) => by_name.entry(name.as_str()).or_default().push(place),
                (None, None) => broad.push(place),
            }
        }
        let by_uid = self.linked(&by_link)?;
        let mut found = vec![BTreeSet::new(); filters.len()];
        self.lives.each(|batch| {
            for row in (0..batch.num_rows()).map(|index| Row { batch, index }) {
                let (named, tied) = (by_name.get(row.text("name")?), by_uid.get(row.text("uid")?));
                let mut places = broad.iter().chain(named.into_iter().chain(tied).flatten()).peekable();
                let Some(life) = places.peek().map(|_| summary(&row)) else { continue };
                let life = life?;
                for &place in places.filter(|place| filters[**place].admits(&life)) {
                    found[place].insert((life.turned(), life.uid.clone()));
                    if filters[place].limit.is_some_and(|limit| found[place].len() > limit) {
                        found[place].pop_first();
                    }
                }
            }
            Some(())
        })?;
        Ok(found.into_iter().flatten().map(|(_, uid)| uid).collect())
    }

    /// For each life that ever had one of these links, the places that they give.
    fn linked(&mut self, by_link: &HashMap<i64, Vec<usize>>) -> Result<HashMap<String, Vec<usize>>> {
        let mut by_uid: HashMap<_, Vec<_>> = HashMap::new();
        if by_link.is_empty() {
            return Ok(by_uid);
        }
        self.links.each(|batch| {
            let lists = batch.column_by_name(index::LINKS)?.as_list_opt::<i32>()?;
            let all = lists.values().as_primitive_opt::<Int64Type>()?.values();
            for (index, ends) in lists.offsets().windows(2).enumerate() {
                for places in all[ends[0] as usize..ends[1] as usize].iter().filter_map(|it| by_link.get(it))
                {
                    by_uid.entry(Row { batch, index }.string("uid")).or_default().extend(places);
                }
            }
            Some(())
        })?;
        Ok(by_uid)
    }
}

fn summary(row: &Row) -> Option<LifeSummary> {
    let resource = GroupResource::new(row.text("api_group")?, row.text("resource")?);
    let key = ObjectKey { resource, namespace: row.string("namespace"), name: row.string("name") };
    let [first, created, stamped, gone] = index::TIMES.map(|time| row.integer(time).map(Time::from_micros));
    Some(LifeSummary { key, uid: row.string("uid"), born: created.or(first)?, stamped, gone, seen: None })
}

/// Rows that can be read again and again.
struct Spool(SpooledTempFile);

impl Spool {
    async fn of(rows: DataFrame) -> Result<Spool> {
        let mut batches = rows.execute_stream().await.map_err(explained)?;
        let file = tempfile::spooled_tempfile(IN_MEMORY_BYTES);
        let mut writer = StreamWriter::try_new(file, &batches.schema()).map_err(failed)?;
        while let Some(batch) = batches.try_next().await.map_err(explained)? {
            writer.write(&batch).map_err(failed)?;
        }
        writer.into_inner().map(Spool).map_err(failed)
    }

    /// `visit` gives `None` for rows that it cannot read.
    fn each(&mut self, mut visit: impl FnMut(&RecordBatch) -> Option<()>) -> Result<()> {
        self.0.rewind().map_err(failed)?;
        for batch in StreamReader::try_new(&mut self.0, None).map_err(failed)? {
            still_wanted()?;
            let damaged =
                || failed("the archive's index is damaged").hint("its _index folder can be removed");
            visit(&batch.map_err(failed)?).ok_or_else(damaged)?;
        }
        Ok(())
    }
}

/// Lookups that give a record of each type that discovery does not describe, from which a store infers it.
pub async fn specimens(archived: &Arc<Archived>, served: &HashSet<GroupResource>) -> Result<Vec<Lookup>> {
    let of_resource = ["api_group", "resource"].map(col);
    let of_type = [&of_resource[..], &[col("api_version"), col("kind"), col("namespace").is_null()]].concat();
    let lives =
        archived.rows(&revisions::TABLE, lit(true))?.aggregate(of_type, vec![min(col("uid")).alias("uid")]);
    let places = archived
        .rows(&requests::TABLE, lit(true))?
        .aggregate(of_resource.into(), vec![max(col("namespace")).alias("namespace")]);
    let mut lookups = Vec::new();
    let mut note = |row: &Row| {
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
    for rows in [lives, places] {
        archived.each(rows.map_err(explained)?, &mut note).await?;
    }
    Ok(lookups)
}
