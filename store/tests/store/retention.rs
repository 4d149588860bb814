//! What retention drops, what it carries, and how the store copes without room.

use std::time::Duration;

use kinquest_model::*;
use kinquest_store::{Obstacle, Options, Retention, Store};
use serde_json::json;

use crate::records::{at, bulk, claim, key, request, scope, watched};
use crate::support::{Folder, connect, drop_through, run_sql, sealed_entries, until};

const MIB: u64 = 1 << 20;

fn at_most(bytes: u64) -> Retention {
    Retention { max_age: None, max_bytes: Some(bytes) }
}

/// A Secret that is stuck, because its owner was deleted by a pod that has since gone too.
fn incident() -> Vec<Record> {
    let (secret, owner, pod) =
        (key("secrets", "db", "s"), key("widgets.example.com", "db", "w"), key("pods", "db", "p"));
    let state = |seconds, change, finalizers: &[&str], stamp: Option<i64>| {
        let metadata = json!({"finalizers": finalizers, "deletionTimestamp": stamp.map(at), "ownerReferences": [{"uid": "owner"}]});
        Record::from(watched(&secret, "secret", seconds, change, metadata))
    };
    let mut origin = request("operator", "delete", &owner, 499);
    origin.user.extra.insert("authentication.kubernetes.io/pod-uid".into(), vec!["pod".into()]);
    let mut records = vec![state(0, Change::Added, &[], None), state(100, Change::Modified, &[], None)];
    records.extend([200, 300, 400].map(|seconds| state(seconds, Change::Modified, &["hold"], None)));
    records.extend([500, 600, 700].map(|seconds| state(seconds, Change::Modified, &["hold"], Some(500))));
    for (user, verb, seconds) in
        [("holder", "patch", 200), ("bystander", "patch", 300), ("collector", "delete", 500)]
    {
        records.push(request(user, verb, &secret, seconds).into());
    }
    for (key, uid, gone) in [(&owner, "owner", 499), (&pod, "pod", 650)] {
        records.extend(
            [(1, Change::Added), (gone, Change::Deleted)]
                .map(|(seconds, change)| watched(key, uid, seconds, change, json!({})).into()),
        );
    }
    records.push(origin.into());
    records
}

#[tokio::test]
async fn what_explains_a_terminating_object_outlives_every_pass() {
    // A block each, so that a record and what it explains never leave together.
    let folder =
        Folder::holding(incident().into_iter().map(|record| vec![record]).chain([bulk(800..810)])).await;
    let (store, reader) = (folder.store().await, folder.reader());
    for _ in 0..3 {
        store.seal().await.unwrap();
        assert!(drop_through(&store, u64::MAX).await.carried > 0);
        let uids: Vec<_> =
            reader.lives(&LifeFilter::default()).unwrap().into_iter().map(|life| life.uid).collect();
        assert_eq!(uids, ["pod", "secret", "owner"]);
        let kept = reader.revisions("secret", Pick::Within { span: Span::ALL, limit: 99 }).unwrap();
        assert_eq!(kept.iter().map(Revision::position).collect::<Vec<_>>(), [100, 200, 400, 500, 700]);
        let users: Vec<_> = reader
            .requests(&RequestFilter::default())
            .unwrap()
            .into_iter()
            .map(|it| it.user.username)
            .collect();
        assert_eq!(users, ["holder", "operator", "collector"]);
    }
    store.seal().await.unwrap();
    assert!(sealed_entries(&reader).iter().all(|entry| entry.carried));
    assert_eq!(reader.horizon().unwrap(), Some(at(809).shifted(1)));
    assert_eq!(folder.faults(), [""; 0]);

    store
        .commit(
            vec![watched(&key("secrets", "db", "s"), "secret", 900, Change::Deleted, json!({})).into()]
                .into(),
        )
        .await
        .unwrap();
    for _ in 0..3 {
        store.seal().await.unwrap();
        drop_through(&store, u64::MAX).await;
    }
    assert_eq!(reader.inventory().unwrap().objects, 0);
    assert_eq!(reader.requests(&RequestFilter::default()).unwrap(), []);
    assert_eq!(reader.resources().unwrap(), []);
}

#[tokio::test]
async fn a_late_import_does_not_bring_a_deleted_object_back_to_life() {
    let state =
        |seconds, change| vec![watched(&key("pods", "db", "p"), "pod", seconds, change, json!({})).into()];
    let folder = Folder::holding([state(20, Change::Deleted), state(10, Change::Added)]).await;
    drop_through(&folder.store().await, 1).await;
    assert_eq!(folder.reader().lives(&LifeFilter::default()).unwrap()[0].gone, Some(at(20)));
}

#[tokio::test]
async fn open_claims_and_discovery_are_carried_and_spent_claims_are_not() {
    let sees = |run, seconds, resource| claim(run, seconds, Claim::Sees { scope: scope(resource) });
    let discovery = Discovery {
        time: at(0),
        resource: GroupResource::named("pods"),
        kind: "Pod".into(),
        ..Discovery::default()
    };
    let old = vec![
        sees("finished", -90_000, "pods"),
        claim("finished", -80_000, Claim::Heartbeat),
        claim("running", 0, Claim::Blind { scope: scope("pods"), reason: "starting".into() }),
        sees("running", 1, "pods"),
        sees("running", 1, "widgets"),
        claim("running", 2, Claim::Ended { scope: scope("widgets") }),
        claim("running", 5, Claim::Heartbeat),
        Record::Discovery(discovery.clone()),
    ];
    let folder = Folder::holding([old, vec![claim("running", 9, Claim::Heartbeat)]]).await;
    drop_through(&folder.store().await, 8).await;
    let coverage: Vec<_> = folder.reader().coverage().unwrap().into_iter().map(Record::Coverage).collect();
    assert_eq!(coverage, [sees("running", 1, "pods"), claim("running", 9, Claim::Heartbeat)]);
    assert_eq!(folder.reader().resources().unwrap(), [discovery]);
}

#[tokio::test]
async fn a_size_limit_shrinks_the_file_and_keeps_the_newest_records() {
    let folder = Folder::holding((0..20).map(|n| bulk(n * 100..n * 100 + 100))).await;
    let (store, reader) = (folder.store().await, folder.reader());
    let (before, young) =
        (store.stats(), Retention { max_age: Some(Duration::from_secs(3600)), max_bytes: None });
    assert!(before.bytes > 2 * MIB);
    assert_eq!(store.prune(young).await.unwrap().dropped, 0);
    let pruned = store.prune(at_most(MIB)).await.unwrap();
    assert_eq!((pruned.carried, pruned.obstacle, pruned.early), (0, None, false));
    assert!(
        (MIB / 2..=MIB).contains(&(store.stats().bytes + store.stats().wal_bytes)),
        "{:?}",
        store.stats()
    );
    assert_eq!(reader.revisions("bulk-0", Pick::Turns).unwrap(), []);
    assert_eq!(reader.revisions("bulk-1999", Pick::Turns).unwrap().len(), 2);
    let verification = kinquest_store::verify(folder.db(), Some(before.head)).unwrap();
    assert_eq!((verification.faults.len(), verification.dropped), (0, pruned.dropped));
}

#[tokio::test]
async fn nothing_is_dropped_before_it_is_archived() {
    let folder = Folder::holding([bulk(0..5), bulk(5..10)]).await;
    let pruned = drop_through(&folder.store().await, 19).await;
    assert_eq!((pruned.dropped, pruned.obstacle), (10, Some(Obstacle::Unarchived)));
}

#[tokio::test]
async fn live_objects_over_the_limit_are_kept_and_not_carried_round_and_round() {
    let folder = Folder::holding([bulk(0..300).into_iter().step_by(2).collect()]).await;
    let store = folder.store().await;
    let pruned = store.prune(at_most(MIB / 4)).await.unwrap();
    assert_eq!((pruned.carried, pruned.obstacle), (300, Some(Obstacle::LiveObjects)));
    assert_eq!(store.prune(at_most(MIB / 4)).await.unwrap().dropped, 0);
    assert_eq!(store.present(&Scope::default(), None).await.unwrap().len(), 300);
}

/// A store whose last batch, which moves the cursor `watch` to `end`, is waiting for room.
async fn overfilled(folder: &Folder) -> (Store, i64) {
    let store = Store::open(folder.db(), Options::collector().quota(2 * MIB)).await.unwrap();
    let mut end = 0;
    while store.commit(bulk(end..end + 25).into()).await.is_ok() {
        store.seal().await.unwrap();
        end += 25;
    }
    let cursors = vec![Cursor { key: "watch".into(), value: Some("end".into()) }];
    store.append(Batch { records: bulk(end..end + 100), cursors }).await.unwrap();
    until("the queue is held up", || store.stats().disk_full).await;
    (store, end + 100)
}

#[tokio::test]
async fn a_full_disk_holds_the_queue_until_early_pruning_makes_room() {
    let folder = Folder::new();
    let (store, end) = overfilled(&folder).await;
    assert!(matches!(store.commit(bulk(-1..0).into()).await, Err(JournalError::DiskFull(_))));
    assert_eq!(store.stats().queued_records, 200);
    assert!(store.prune(Retention::default()).await.unwrap().early);
    assert_eq!(store.cursor("watch").await.unwrap().as_deref(), Some("end"));
    assert!(!store.stats().disk_full);
    assert_eq!(folder.reader().revisions(&format!("bulk-{}", end - 1), Pick::Turns).unwrap().len(), 2);
    assert_eq!(folder.reader().revisions("bulk--1", Pick::Turns).unwrap(), []);
    assert_eq!(folder.faults(), [""; 0]);
}

#[tokio::test]
async fn closing_on_a_full_disk_fails_and_leaves_the_cursor_behind_what_was_lost() {
    let folder = Folder::new();
    let (store, _) = overfilled(&folder).await;
    assert!(matches!(store.close().await, Err(kinquest_store::Error::DiskFull(_))));
    assert_eq!(folder.store().await.cursor("watch").await.unwrap(), None);
    assert_eq!(folder.faults(), [""; 0]);
}

#[tokio::test]
async fn a_slow_reader_delays_only_the_return_of_space() {
    let folder = Folder::holding([bulk(0..100)]).await;
    let store = folder.store().await;
    let mut slow = connect(&folder.db()).await;
    let count = "SELECT count(*) FROM revisions";
    let seen: i64 =
        sqlx::query_scalar("BEGIN; SELECT count(*) FROM revisions").fetch_one(&mut slow).await.unwrap();
    for round in 1..12 {
        store.commit(bulk(round * 100..round * 100 + 100).into()).await.unwrap();
        store.seal().await.unwrap();
        store.prune(at_most(MIB)).await.unwrap();
    }
    assert!(store.stats().wal_bytes > 2 * MIB);
    assert_eq!(sqlx::query_scalar::<_, i64>(count).fetch_one(&mut slow).await.unwrap(), seen);
    sqlx::query("COMMIT").execute(&mut slow).await.unwrap();
    store.prune(at_most(MIB / 2)).await.unwrap();
    assert!(store.stats().bytes + store.stats().wal_bytes <= MIB / 2, "{:?}", store.stats());
    assert_eq!(folder.faults(), [""; 0]);
}

#[tokio::test]
async fn free_pages_that_keep_the_file_over_its_limit_are_given_back() {
    let folder = Folder::holding([bulk(0..10)]).await;
    run_sql(&folder.db(), "CREATE TABLE ballast AS SELECT zeroblob(2 << 20); DROP TABLE ballast").await;
    let (store, length) = (folder.store().await, || folder.db().metadata().unwrap().len());
    assert!(length() > MIB);
    assert_eq!(store.prune(at_most(MIB)).await.unwrap().dropped, 0);
    assert!(length() <= MIB, "{} bytes", length());
}
