//! Finds the records that a new segment holds a second time, as when another source reports what was archived.
//! Of two such rows the archive keeps the one that a store would show.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::sync::Arc;

use datafusion::arrow::array::BooleanArray;
use datafusion::arrow::compute::filter_record_batch;
use futures::TryStreamExt;
use kinquest_model::{Level, Record, Source, Span};
use object_store::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::fetch::during;
use super::{Archived, Files};
use crate::error::{Result, explained, failed};
use crate::parquet;
use crate::tables::column::Row;
use crate::tables::{Table, events, logs, requests, revisions};

/// Where a segment can repeat the earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overlap {
    /// Its first position.
    pub segment: u64,
    pub span: Span,
}

/// Wide enough that no two records ever share one.
type Identity = [u64; 2];

fn identity(of: impl Hash) -> Identity {
    [0u8, 1].map(|half| {
        let mut hasher = DefaultHasher::new();
        (half, &of).hash(&mut hasher);
        hasher.finish()
    })
}

/// As `Revision::merge` and `Request::merge` order them: the least is best. Of equals, the later stays.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Revision { source: Source, is_late: bool },
    Request { is_unfinished: bool, level: Reverse<Level>, omissions: usize },
    Alike,
}

struct Sameness {
    table: &'static dyn Table,
    /// The large columns that `of` does without.
    unread: &'static [&'static str],
    of: fn(&Row) -> Option<(Identity, Rank)>,
}

static TABLES: [Sameness; 4] = [
    Sameness {
        table: &revisions::TABLE,
        unread: &["body"],
        of: |row| {
            let Record::Revision(it) = revisions::record(row)? else { return None };
            let rank = Rank::Revision { source: it.source, is_late: !it.is_prompt() };
            Some((identity((&it.key, &it.uid, it.position())), rank))
        },
    },
    Sameness {
        table: &requests::TABLE,
        unread: &["request_body", "response_body"],
        of: |row| {
            let Record::Request(it) = requests::record(row)? else { return None };
            let (level, omissions) = (Reverse(it.level), it.omissions.len());
            Some((
                identity(it.natural_key()),
                Rank::Request { is_unfinished: it.unfinished, level, omissions },
            ))
        },
    },
    Sameness {
        table: &events::TABLE,
        unread: &[],
        of: |row| {
            let field =
                |json, name| serde_json::from_str::<HashMap<String, &RawValue>>(json).ok()?.remove(name);
            let version =
                field(row.text("body")?, "metadata").and_then(|it| field(it.get(), "resourceVersion"));
            let version = version.map(RawValue::get).ok_or(row.time("time"));
            Some((identity((row.text("event_uid"), version)), Rank::Alike))
        },
    },
    Sameness {
        table: &logs::TABLE,
        unread: &[],
        of: |row| {
            let line = (row.time("time"), row.text("origin"), row.integer("repeat"), row.text("text"));
            Some((identity(line), Rank::Alike))
        },
    },
];

/// The rows that one file is to lose.
pub struct Repeats {
    sameness: &'static Sameness,
    /// From the top of the archive.
    pub path: String,
    pub file: ObjectMeta,
    identities: HashSet<Identity>,
    pub rows: u64,
}

impl Repeats {
    pub fn table(&self) -> &'static str {
        self.sameness.table.name()
    }
}

impl Archived {
    pub async fn repeats(self: &Arc<Self>, overlap: Overlap) -> Result<Vec<Repeats>> {
        let mut all = Vec::new();
        for sameness in &TABLES {
            let (table, condition) = (sameness.table, during([overlap.span].into_iter()));
            let files =
                Files { table, archived: self.clone() }.matching(std::slice::from_ref(&condition)).await?;
            let (new, old): (Vec<_>, Vec<_>) = files
                .into_iter()
                .partition(|(path, _)| self.ledger.segment_of(path) == Some(overlap.segment));
            if new.is_empty() || old.is_empty() {
                continue;
            }
            let rows = |file: &ObjectMeta| {
                let rows = self.read(table.schema(), vec![file.clone()])?.filter(condition.clone());
                rows.and_then(|rows| rows.drop_columns(sameness.unread)).map_err(explained)
            };
            let (count, folder) = (new.len(), self.ledger.folder(table.name()));
            let mut files = Vec::from_iter(new.into_iter().chain(old).map(|(path, file)| Repeats {
                path: format!("{folder}/{path}"),
                identities: HashSet::new(),
                rows: 0,
                sameness,
                file,
            }));
            let mut newcomers = HashMap::new();
            for place in 0..files.len() {
                let rows = rows(&files[place].file)?;
                let compare = |row: &Row| {
                    let (identity, rank) = (sameness.of)(row)?;
                    if place < count {
                        newcomers.insert(identity, (rank, place));
                    } else if let Some(&(other, its_place)) = newcomers.get(&identity) {
                        let loser = &mut files[if rank < other { its_place } else { place }];
                        let is_first = loser.identities.insert(identity);
                        loser.rows += u64::from(is_first || rank >= other);
                    }
                    Some(())
                };
                self.each(rows, compare).await?;
            }
            all.extend(files.into_iter().filter(|file| file.rows > 0));
        }
        Ok(all)
    }

    /// Writes a file's other rows.
    pub async fn without<W: Write + Send>(&self, repeats: &Repeats, out: W) -> Result<W> {
        let Sameness { table, of, .. } = repeats.sameness;
        let mut writer = parquet::writer(*table, out).map_err(explained)?;
        let rows = self.read(table.schema(), vec![repeats.file.clone()])?;
        let mut batches = rows.execute_stream().await.map_err(explained)?;
        while let Some(batch) = batches.try_next().await.map_err(explained)? {
            let stays = |index| {
                of(&Row { batch: &batch, index }).is_none_or(|it| !repeats.identities.contains(&it.0))
            };
            let staying = BooleanArray::from(Vec::from_iter((0..batch.num_rows()).map(stays)));
            writer.write(&filter_record_batch(&batch, &staying).map_err(failed)?).map_err(failed)?;
        }
        writer.into_inner().map_err(failed)
    }
}
