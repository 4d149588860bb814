//! The built-in recording, which demo/record makes.

use std::path::Path;

use anyhow::Context;
use kinquest_model::{History, Record};
use kinquest_process::usage;
use kinquest_query::Catalogue;
use kinquest_store::{Options, Reader, Store};

use crate::local::{Local, commit_all};

/// The demo keeps out of the default store, so that a real recording never meets its made-up incidents.
pub const STORE: &str = "kinquest-demo.db";

const RECORDING: &[u8] = include_bytes!("../recording.jsonl.zst");

/// The cluster of the recording that earlier releases had, and how many revisions and requests that made.
const EARLIER: (&str, u64, u64) = ("ba6657bb-a38d-4e78-94eb-38325241e94d", 962, 1569);

/// Writes the recording to `db`, where it stays.
pub fn open(db: &Path) -> anyhow::Result<Local> {
    let records = records().context("the built-in recording is damaged")?;
    make_way(db, &records, EARLIER)?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let store = Store::open(db, Options::shared()).await?;
        commit_all(&store, records).await?;
        anyhow::Ok(store.close().await?)
    })?;
    Ok(Local::store(Reader::open(db)?, Catalogue::builtin()))
}

fn records() -> anyhow::Result<Vec<Record>> {
    let lines = String::from_utf8(zstd::decode_all(RECORDING)?)?;
    Ok(lines.lines().map(Record::decode).collect::<Result<_, _>>()?)
}

/// A log is append-only, so made-up incidents could never be taken out of a real record again. An earlier
/// demo's store is replaced, unless something was added to it.
fn make_way(db: &Path, records: &[Record], earlier: (&str, u64, u64)) -> anyhow::Result<()> {
    if !db.metadata().is_ok_and(|file| file.len() > 0) {
        return Ok(());
    }
    let reader = Reader::open(db)?;
    let (uid, held) = (reader.cluster()?.uid, reader.inventory()?);
    if (&*uid, held.revisions, held.requests) == earlier {
        drop(reader);
        return std::fs::remove_file(db).with_context(|| format!("cannot replace {}", db.display()));
    }
    let is_its_cluster = |record: &Record| matches!(record, Record::Cluster(own) if own.uid == uid);
    if !uid.is_empty() && records.iter().any(is_its_cluster) {
        return Ok(());
    }
    Err(usage(format!("{} holds another record, and was left as it is", db.display()))
        .hint("--db names another file for the demo")
        .into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_demos_store_is_replaced_only_while_it_holds_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let db = folder.path().join(STORE);
        let held = open(&db).unwrap().answers().status().unwrap();
        let uid = held.cluster_uid.unwrap();
        assert!(make_way(&db, &[], (&uid, held.revisions, held.requests - 1)).is_err() && db.exists());
        make_way(&db, &[], (&uid, held.revisions, held.requests)).unwrap();
        assert!(!db.exists());
    }
}
