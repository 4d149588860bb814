//! A new store with another's records, edited. It is the only way to be rid of something in a log.

use std::path::Path;

use kinquest_model::Record;

use crate::db::{Db, Row, values};
use crate::error::Result;
use crate::log::{Head, Log, Sealing, Stored};
use crate::projection::{self, Names, Prepared};
use crate::{ARCHIVED_CURSOR, backup, file};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rewritten {
    pub records: u64,
    pub changed: u64,
    /// The original's chain, at the instant that was copied.
    pub original: Head,
    pub head: Head,
}

/// Copies a store as [`backup`](crate::backup) does, but as a new log, with a chain and an identity of its
/// own. No record reaches the disk before `edit` has seen it.
pub fn rewrite(
    store: impl AsRef<Path>,
    destination: impl AsRef<Path>,
    mut edit: impl FnMut(&mut Record),
) -> Result<Rewritten> {
    let (store, destination) = (store.as_ref(), destination.as_ref());
    file::recognise(store)?;
    let draft = backup::draft_for(destination)?;
    let mut copy = file::initialise(&draft)?;
    let rewritten = file::connect_reader(store)?.snapshot(|original| {
        copy.execute("BEGIN", &[])?;
        copy.finish(|copy| {
            copy_cursors(original, copy)?;
            copy_log(original, copy, &mut edit)
        })
    })?;
    drop(copy);
    file::publish(draft, destination)?;
    Ok(rewritten)
}

/// So that a collector resumes on the copy. An archive's position is a place in the original's log.
fn copy_cursors(original: &mut Db, copy: &mut Db) -> Result<()> {
    let read = |row: &mut Row| Ok((row.take::<String>()?, row.take::<String>()?));
    for (key, value) in original.all("SELECT key, value FROM cursors", &[], read)? {
        let value = if key == ARCHIVED_CURSOR { "0".to_owned() } else { value };
        copy.execute("INSERT INTO cursors VALUES (?, ?)", &values![&key, &value])?;
    }
    Ok(())
}

fn copy_log(original: &mut Db, copy: &mut Db, edit: &mut impl FnMut(&mut Record)) -> Result<Rewritten> {
    let (source, mut log, mut names) = (Log::read(original)?, Log::read(copy)?, Names::default());
    let (mut chain, mut rewritten) = (source.dropped, Rewritten::default());
    while let Some(stored) = Stored::after(original, chain.seq, 1)?.pop() {
        let mut records = Vec::new();
        for line in stored.lines(&stored.decode()?)? {
            chain = chain.then(&crate::log::digest(line.json), line.carried);
            let before = line.record()?;
            let mut record = before.clone();
            edit(&mut record);
            rewritten.changed += u64::from(record != before);
            let mut prepared = Prepared::new(&record)?;
            prepared.encoded.carried = line.carried;
            records.push(prepared);
        }
        // A record that was tampered with would get a sound place in the new chain.
        if chain != stored.block.head() {
            return Err(stored.mismatch());
        }
        let (first, all) = (log.head.seq + 1, records.iter().collect::<Vec<_>>());
        let new = projection::index(copy, &mut names, &all, first)?;
        log.append(copy, &new.iter().map(|it| &it.record.encoded).collect::<Vec<_>>(), Sealing::COLLECTOR)?;
        if chain.seq <= source.sealed || chain == source.head {
            log.seal(copy, Sealing::COLLECTOR)?;
        }
        // Retention counts from when a record was first stored.
        copy.execute("UPDATE blocks SET written = ? WHERE last >= ?", &values![stored.block.written, first])?;
    }
    if chain != source.head {
        return Err(crate::Error::Damaged(format!("the log ends at record {}, before its head", chain.seq)));
    }
    log.horizon = source.horizon;
    log.save(copy)?;
    Ok(Rewritten { records: log.head.seq, original: source.head, head: log.head, ..rewritten })
}
