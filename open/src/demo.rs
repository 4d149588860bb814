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

const RECORDING: &[u8] = include_bytes!("../../demo/recording.jsonl.zst");

/// Writes the recording to `db`, where it stays.
pub fn open(db: &Path) -> anyhow::Result<Local> {
    let records = records().context("the built-in recording is damaged")?;
    refuse_another_record(db, &records)?;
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

/// A log is append-only, so made-up incidents could never be taken out of a real record again.
fn refuse_another_record(db: &Path, records: &[Record]) -> anyhow::Result<()> {
    if !db.metadata().is_ok_and(|file| file.len() > 0) {
        return Ok(());
    }
    let uid = Reader::open(db)?.cluster()?.uid;
    let is_its_cluster = |record: &Record| matches!(record, Record::Cluster(own) if own.uid == uid);
    if !uid.is_empty() && records.iter().any(is_its_cluster) {
        return Ok(());
    }
    Err(usage(format!("{} holds another record, and was left as it is", db.display()))
        .hint("--db names another file for the demo")
        .into())
}
