//! Beside each file of revisions, a small one that sums up its lives, so that finding them reads no bodies.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, ListArray, RecordBatch, StringArray};
use datafusion::arrow::datatypes::{DataType, Field, Int64Type, Schema, SchemaRef};
use datafusion::parquet::arrow::ArrowWriter;
use futures::TryStreamExt;
use kinquest_model::{Change, Link, ObjectKey, Record, Revision, Time};
use kinquest_store::{INDEX_VERSION, fingerprint};
use object_store::ObjectMeta;

use super::{Archived, Files};
use crate::error::{Result, explained, failed};
use crate::parquet;
use crate::tables::column::Row;
use crate::tables::{Table, revisions};

/// Past this many, those so far are written, and a life that goes on gets another row.
const LIVES_HELD: usize = 16_384;

/// The columns that say which life a row is about.
pub const NAMES: [&str; 5] = ["api_group", "resource", "namespace", "name", "uid"];
/// The earliest time of each sort, in microseconds.
pub const TIMES: [&str; 4] = ["first", "created", "stamped", "gone"];
/// The fingerprints of all its links.
pub const LINKS: &str = "links";

/// What counts as a link changes between releases, so each reads only the index of its own version.
pub fn table() -> String {
    format!("_index/{INDEX_VERSION}")
}

pub fn schema() -> SchemaRef {
    let names = NAMES.map(|name| Field::new(name, DataType::Utf8, true));
    let times = TIMES.map(|name| Field::new(name, DataType::Int64, true));
    let links = Field::new(LINKS, DataType::new_list(DataType::Int64, true), true);
    Arc::new(Schema::new(Vec::from_iter(names.into_iter().chain(times).chain([links]))))
}

#[derive(Default)]
struct Life {
    times: [Option<Time>; TIMES.len()],
    links: HashSet<Link>,
}

impl Life {
    fn add(&mut self, revision: &Revision) {
        let shape = revision.shape().unwrap_or_default();
        let gone = (revision.change == Change::Deleted).then_some(revision.time);
        for (known, new) in
            self.times.iter_mut().zip([Some(revision.time), shape.created, shape.stamped(), gone])
        {
            *known = known.iter().copied().chain(new).min();
        }
        self.links.extend(shape.links(&revision.key.namespace));
    }
}

fn batch(lives: HashMap<(ObjectKey, String), Life>) -> Result<RecordBatch> {
    let mut lives = Vec::from_iter(lives);
    lives.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    let names = (0..NAMES.len()).map(|column| -> ArrayRef {
        let texts = lives.iter().map(|((key, uid), _)| {
            [&key.resource.group, &key.resource.resource, &key.namespace, &key.name, uid][column]
        });
        Arc::new(StringArray::from_iter_values(texts))
    });
    let times = (0..TIMES.len()).map(|column| -> ArrayRef {
        Arc::new(Int64Array::from_iter(lives.iter().map(|(_, life)| life.times[column].map(Time::micros))))
    });
    let links = lives.iter().map(|(_, life)| {
        let mut links = Vec::from_iter(life.links.iter().map(|link| Some(fingerprint(link))));
        links.sort_unstable();
        Some(links)
    });
    let links: ArrayRef = Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(links));
    RecordBatch::try_new(schema(), names.chain(times).chain([links]).collect()).map_err(failed)
}

/// A file of revisions.
pub struct Indexed {
    /// Below its table's folder, where its index has the same.
    pub path: String,
    pub revisions: ObjectMeta,
    pub index: Option<ObjectMeta>,
}

impl Archived {
    pub async fn indexed(self: &Arc<Self>) -> Result<Vec<Indexed>> {
        let indexes = self.location().list(&self.ledger.folder(&table())).await?;
        let mut indexes: HashMap<_, _> = indexes.into_iter().collect();
        let files = Files { table: &revisions::TABLE, archived: self.clone() }.matching(&[]).await?;
        let pair = |(path, revisions)| Indexed { index: indexes.remove(&path), path, revisions };
        Ok(files.into_iter().map(pair).collect())
    }

    /// Writes the index of some files of revisions, as one.
    pub async fn index<W: Write + Send>(&self, files: Vec<ObjectMeta>, out: W) -> Result<W> {
        let properties = parquet::properties().map_err(explained)?.build();
        let mut writer = ArrowWriter::try_new(out, schema(), Some(properties)).map_err(failed)?;
        let rows = self.read(revisions::TABLE.schema(), files)?;
        let (mut batches, mut lives) =
            (rows.execute_stream().await.map_err(explained)?, HashMap::<_, Life>::new());
        while let Some(rows) = batches.try_next().await.map_err(explained)? {
            for index in 0..rows.num_rows() {
                let Some(Record::Revision(it)) = revisions::record(&Row { batch: &rows, index }) else {
                    return Err(self.foreign());
                };
                lives.entry((it.key.clone(), it.uid.clone())).or_default().add(&it);
            }
            if lives.len() >= LIVES_HELD {
                writer.write(&batch(std::mem::take(&mut lives))?).map_err(failed)?;
            }
        }
        writer.write(&batch(lives)?).and_then(|()| writer.into_inner()).map_err(failed)
    }
}
