//! The promises of the writing side.

use kinquest_model::*;
use serde_json::json;

use crate::records::{at, bulk, claim, key, watched};
use crate::support::{Folder, drop_through, until};

fn cursor(value: Option<&str>) -> Vec<Cursor> {
    vec![Cursor { key: "watch".into(), value: value.map(str::to_owned) }]
}

#[tokio::test]
async fn what_is_appended_becomes_readable_without_a_flush() {
    let folder = Folder::new();
    let (store, reader) = (folder.store().await, folder.reader());
    store.append(bulk(0..1).into()).await.unwrap();
    until("the reader sees it", || reader.inventory().unwrap().revisions == 2).await;
    let on_a_blocking_thread = tokio::task::spawn_blocking(move || reader.revisions("bulk-0", Pick::Turns));
    assert_eq!(on_a_blocking_thread.await.unwrap().unwrap().len(), 2);
}

#[tokio::test]
async fn cursors_follow_the_queue_and_outlive_a_restart() {
    let folder = Folder::new();
    let store = folder.store().await;
    for value in [Some("1"), None, Some("3")] {
        store.append(Batch { records: bulk(0..1), cursors: cursor(value) }).await.unwrap();
    }
    assert_eq!(store.cursor("watch").await.unwrap().as_deref(), Some("3"));
    store.append(Batch { records: bulk(1..2), cursors: cursor(Some("4")) }).await.unwrap();
    store.close().await.unwrap();
    assert!(store.append(bulk(2..3).into()).await.is_err() && store.close().await.is_ok());
    let store = folder.store().await;
    assert_eq!((store.cursor("watch").await.unwrap().as_deref(), store.stats().head.seq), (Some("4"), 4));
    store.commit(Batch { records: Vec::new(), cursors: cursor(None) }).await.unwrap();
    assert_eq!(store.cursor("watch").await.unwrap(), None);
}

#[tokio::test]
async fn a_commit_counts_only_its_own_new_records() {
    let folder = Folder::new();
    let store = folder.store().await;
    store.append(bulk(0..3).into()).await.unwrap();
    assert_eq!(store.commit([bulk(2..5), bulk(4..5)].concat().into()).await.unwrap(), 4);
}

#[tokio::test]
async fn submitted_batches_get_their_own_receipts_with_or_without_a_later_commit() {
    let folder = Folder::new();
    let store = folder.store().await;
    let submit = |records: Vec<Record>| store.submit(Batch::from(records).into());
    let (first, second) = (submit(bulk(0..3)).await.unwrap(), submit(bulk(2..4)).await.unwrap());
    assert_eq!(store.commit(Batch::default()).await.unwrap(), 0);
    assert_eq!(folder.reader().inventory().unwrap().revisions, 8);
    assert_eq!((first.await.unwrap(), second.await.unwrap()), (6, 2));
    assert_eq!(submit(bulk(4..5)).await.unwrap().await.unwrap(), 2);
    store.close().await.unwrap();
    assert!(submit(bulk(5..6)).await.is_err());
}

#[tokio::test]
async fn a_batch_larger_than_the_queue_is_committed_and_an_absurd_record_is_refused_alone() {
    let folder = Folder::new();
    let store = folder.store().await;
    let line =
        |n, bytes| Record::from(LogLine { time: at(n), text: "x".repeat(bytes), ..LogLine::default() });
    assert!(
        store.commit(vec![line(0, 65 << 20)].into()).await.unwrap_err().to_string().contains("too large")
    );
    assert_eq!(store.commit((0..20).map(|n| line(n, 1 << 20)).collect::<Vec<_>>().into()).await.unwrap(), 20);
    assert_eq!(folder.reader().sealed_blocks(0, 9).unwrap().len(), 2);
    assert_eq!(folder.faults(), [""; 0]);
}

#[tokio::test]
async fn present_objects_come_in_pages() {
    let state = |n| {
        watched(
            &key("pods", &format!("ns-{}", n % 3), &format!("p{n}")),
            &format!("u{n}"),
            n,
            Change::Listed,
            json!({}),
        )
        .into()
    };
    let folder = Folder::holding([(0..2500).map(state).collect()]).await;
    let (store, mut all) = (folder.store().await, Vec::new());
    while let page = store.present(&Scope::default(), all.last()).await.unwrap()
        && !page.is_empty()
    {
        assert!(page.len() <= 1000);
        all.extend(page);
    }
    assert!(all.len() == 2500 && all.is_sorted_by(|a, b| a.key < b.key));
}

#[tokio::test]
async fn an_object_that_is_served_as_two_resources_is_present_as_both() {
    let state = |resource| watched(&key(resource, "", "db"), "uid", 1, Change::Listed, json!({})).into();
    let folder = Folder::holding([vec![state("projects.project.openshift.io"), state("namespaces")]]).await;
    assert_eq!(folder.store().await.present(&Scope::default(), None).await.unwrap().len(), 2);
    assert!(folder.reader().revisions("uid", Pick::Turns).unwrap()[0].key.resource.is("namespaces"));
}

#[tokio::test]
async fn a_pinned_reader_stands_still_through_commits_sealing_and_retention() {
    let folder = Folder::holding([bulk(0..3), vec![claim("run", 1, Claim::Heartbeat)]]).await;
    let (store, reader) = (folder.store().await, folder.reader());
    let state = |history: &dyn History| {
        let lives = history.lives(&LifeFilter::default()).unwrap();
        (lives, history.revisions("bulk-0", Pick::Turns).unwrap(), history.coverage().unwrap())
    };
    // Another reader's caches, so that the pinned one has to find the dropped block itself.
    let (before, pinned) = (state(&folder.reader()), reader.pinned(2).unwrap().unwrap());
    store.commit([bulk(3..6), vec![claim("run", 9, Claim::Heartbeat)]].concat().into()).await.unwrap();
    assert_eq!(reader.coverage().unwrap()[0].time, at(9));
    assert_eq!(pinned.coverage().unwrap()[0].time, at(1));
    store.seal().await.unwrap();
    assert!(drop_through(&store, 6).await.dropped > 0);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_eq!(state(&*pinned), before));
        }
    });
    drop(pinned);
    assert_eq!(reader.revisions("bulk-0", Pick::Turns).unwrap(), []);
}
