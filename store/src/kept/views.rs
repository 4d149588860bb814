//! The kept verdicts as rows, for people who open the file in `sqlite3` and for metrics.

use kinquest_model::answer::{Actor, Finding, Severity};
use kinquest_model::{Conclusion, group_of};

use crate::db::{Db, Value, values};
use crate::error::Result;
use crate::projection::Dictionary;

const LONGEST_NOTE: usize = 120;

pub const NAMES: [&str; 4] = ["deletions", "finalizers", "findings", "kept"];

/// Joins `kept_names n` to the words of its key, which [`KEY_WORDS`] selects.
pub const TO_WORDS: &str =
    "CROSS JOIN kept_words g ON g.id = n.api_group CROSS JOIN kept_words r ON r.id = n.resource
                            CROSS JOIN kept_words s ON s.id = n.namespace";
pub const KEY_WORDS: &str = "g.text, r.text, s.text, n.name";

pub fn create(db: &mut Db) -> Result<()> {
    let list = |columns: &[&str], column: fn(&str) -> String| {
        columns.iter().map(|it| column(it)).collect::<Vec<_>>().join(", ")
    };
    let words =
        |columns| list(columns, |it| format!("(SELECT text FROM kept_words WHERE id = k.{it}) AS {it}"));
    let times = |columns| {
        list(columns, |it| format!("strftime('%Y-%m-%dT%H:%M:%fZ', k.{it} / 1e6, 'unixepoch') AS {it}"))
    };
    let (cluster, time) = ("(SELECT cluster FROM cluster_name) AS cluster", times(&["time"]));
    let shared = format!(
        "{cluster}, {time}, g.text AS api_group, r.text AS resource, {}, nullif(s.text, '') AS namespace, n.name, k.uid",
        words(&["kind"])
    );
    let named = format!("CROSS JOIN kept_names n ON n.id = k.name {TO_WORDS}");
    db.script(&format!(
        "CREATE VIEW deletions AS SELECT {shared}, {}, {}, coalesce(k.origin_name, n.name) AS origin_name
         FROM kept_deletions k {named};
         CREATE VIEW finalizers AS SELECT {shared}, {}, {}, k.held_micros / 1e6 AS held_seconds, k.stalled
         FROM kept_finalizers k {named};
         CREATE VIEW findings AS
         SELECT DISTINCT {cluster}, {time}, {}, coalesce(k.subject, n.name) AS name, k.uid, printf('%016x', k.id) AS id,
                {}, {}, k.ended_by, k.summary
         FROM kept_findings k {named};
         CREATE VIEW kept AS
         SELECT strftime('%Y-%m-%dT%H:%M:%fZ', k.now / 1e6, 'unixepoch') AS time, h.seq - k.position AS records_behind,
                (SELECT count(*) FROM kept_names WHERE urgency NOT NULL OR expires <= k.now) AS stale_names,
                coalesce(k.last_name, k.last_key) NOT NULL OR k.epoch <> h.epoch AS rebuilding
         FROM kept_head k, head h",
        words(&["username", "impersonated_by", "user_agent", "via", "confidence", "origin_kind", "origin_namespace", "origin_username"]),
        times(&["gone_at"]),
        words(&["finalizer", "added_by", "manager", "removed_by"]),
        times(&["added_at", "removed_at", "gone_at"]),
        words(&["api_group", "kind", "namespace"]),
        words(&["rule", "severity", "confidence"]),
        times(&["ended_at"]),
    ))
}

/// [`Finding::id`] as the integer that the tables hold.
pub fn id_of(finding: &Finding) -> i64 {
    u64::from_str_radix(&finding.id(), 16).unwrap_or_default().cast_signed()
}

/// Nearly every pod that goes has a note on why, and in full those would be a quarter of all that is kept.
fn abridged(finding: &Finding) -> String {
    match finding.summary.char_indices().nth(LONGEST_NOTE).filter(|_| finding.severity == Severity::Info) {
        Some((end, _)) => format!("{}…", &finding.summary[..end]),
        None => finding.summary.clone(),
    }
}

/// Replaces the rows of some names, each given by its id and its text.
pub fn replace(db: &mut Db, names: &[(i64, &str, &[Conclusion])]) -> Result<()> {
    let (mut deletions, mut finalizers, mut findings) = (Vec::new(), Vec::new(), Vec::new());
    let user = |actor: &Option<Actor>| Value::from(actor.as_ref().map(|it| &it.user));
    for &(id, own, lives) in names {
        let other = |name: &String| Value::from(Some(name).filter(|name| *name != own));
        for Conclusion { object, born, gone_at, deletion, finalizers: holds, findings: found, .. } in lives {
            let (uid, kind) = (object.uid.as_ref(), &object.kind);
            if let Some(it) = deletion {
                let (actor, origin) = (it.actor.as_ref(), &it.origin.object);
                deletions.push(values![
                    id,
                    deletions.len(),
                    it.at,
                    *gone_at,
                    uid,
                    other(&origin.name),
                    kind,
                    user(&it.actor),
                    actor.and_then(|it| it.impersonated_by.as_ref()),
                    actor.and_then(|it| it.user_agent.as_ref()),
                    it.via.as_str(),
                    it.confidence.as_str(),
                    &origin.kind,
                    origin.namespace.as_ref(),
                    user(&it.origin.actor)
                ]);
            }
            for it in holds {
                let held = it.held_seconds.map(|seconds| (seconds * 1e6).round() as i64);
                finalizers.push(values![
                    id,
                    finalizers.len(),
                    it.added_at.unwrap_or(*born),
                    it.added_at,
                    it.removed_at,
                    *gone_at,
                    uid,
                    held,
                    it.stalled,
                    kind,
                    &it.name,
                    user(&it.added_by),
                    it.manager.as_ref(),
                    user(&it.removed_by)
                ]);
            }
            for it in found {
                let subject = it.objects.first().unwrap_or(object);
                findings.push(values![
                    id,
                    findings.len(),
                    id_of(it),
                    it.from,
                    it.to,
                    subject.uid.as_ref(),
                    other(&subject.name),
                    &abridged(it),
                    it.ended_by.as_ref(),
                    group_of(&subject.api_version),
                    &subject.kind,
                    subject.namespace.as_ref(),
                    &it.rule,
                    it.severity.as_str(),
                    it.confidence.as_str()
                ]);
            }
        }
    }
    let ids: Vec<_> = names.iter().map(|(id, ..)| values![*id]).collect();
    insert(db, "kept_deletions", &ids, deletions, 6)?;
    insert(db, "kept_finalizers", &ids, finalizers, 9)?;
    insert(db, "kept_findings", &ids, findings, 9)
}

fn insert<const N: usize>(
    db: &mut Db,
    table: &str,
    names: &[[Value; 1]],
    mut rows: Vec<[Value; N]>,
    first_word: usize,
) -> Result<()> {
    intern(db, rows.iter_mut().flat_map(|row| &mut row[first_word..]))?;
    db.bulk(&format!("DELETE FROM {table} WHERE name IN {{rows}}"), names)?;
    db.bulk(&format!("INSERT INTO {table} SELECT * FROM {{rows}}"), &rows)
}

/// Puts its id among `kept_words` in the place of each text.
pub fn intern<'a>(db: &mut Db, cells: impl Iterator<Item = &'a mut Value>) -> Result<()> {
    let cells: Vec<_> = cells.filter(|cell| **cell != Value::Null).collect();
    let words: Vec<_> = cells.iter().map(|cell| [Value::clone(cell)]).collect();
    let ids = Dictionary::new("kept_words", ["text"]).ids(db, &words)?;
    cells.into_iter().zip(ids).for_each(|(cell, id)| *cell = id.into());
    Ok(())
}
