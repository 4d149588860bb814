//! Stores that an earlier release wrote with less redaction.

use kinquest_model::redact::Redactor;
use kinquest_model::{Batch, Cursor, History, Journal, Json, LifeFilter, Pick, Record};
use kinquest_store::{Error, Options, Reader, Store, rewrite, verify};
use serde_json::json;

use crate::records::bulk;
use crate::support::{Folder, drop_through, run_sql, sealed_entries};

const CANARY: &str = "correct-horse-battery";

/// Some records, one of which holds a Secret, and the UID of its object.
fn leaking() -> (Vec<Record>, String) {
    let mut records = bulk(0..3);
    let Some(Record::Revision(seen)) = records.iter_mut().find(|it| matches!(it, Record::Revision(_))) else {
        panic!("there is no revision")
    };
    let mut body = seen.body.as_ref().unwrap().value();
    body["manifest"] = json!(format!("{{kind: Secret, stringData: {{a: {CANARY}}}}}"));
    seen.body = Some(Json::from(&body));
    let uid = seen.uid.clone();
    // It lives on, so retention carries it.
    records.remove(1);
    (records, uid)
}

fn shows_canary(reader: &Reader, uid: &str) -> bool {
    format!("{:?}", reader.revisions(uid, Pick::Turns).unwrap()).contains(CANARY)
}

#[tokio::test]
async fn a_reader_redacts_when_it_is_asked_to() {
    let (records, uid) = leaking();
    let folder = Folder::holding([records]).await;
    let reader = folder.reader();
    assert!(shows_canary(&reader, &uid));
    reader.redact_reads();
    assert!(!shows_canary(&reader, &uid));
}

#[tokio::test]
async fn a_cleaned_copy_lacks_the_value_and_nothing_else() {
    let ((records, uid), folder, cleaned) = (leaking(), Folder::new(), Folder::new());
    let store = folder.store().await;
    store.commit(records.into()).await.unwrap();
    store.seal().await.unwrap();
    drop_through(&store, u64::from(u32::MAX)).await;
    let cursors = vec![Cursor { key: "watch".into(), value: Some("7".into()) }];
    store.commit(Batch { records: bulk(3..5), cursors }).await.unwrap();

    let rewritten = rewrite(folder.db(), cleaned.db(), |record| Redactor::keyless().record(record)).unwrap();
    assert_eq!((rewritten.changed, rewritten.original), (1, store.stats().head));
    assert!(verify(cleaned.db(), Some(rewritten.head)).unwrap().faults.is_empty());
    let (original, copy) = (folder.reader(), cleaned.reader());
    assert!(shows_canary(&original, &uid) && !format!("{:?}", sealed_entries(&copy)).contains(CANARY));
    assert_eq!(copy.lives(&LifeFilter::default()).unwrap(), original.lives(&LifeFilter::default()).unwrap());
    assert_eq!(copy.horizon().unwrap().unwrap(), original.horizon().unwrap().unwrap());
    assert_ne!(copy.id().unwrap(), original.id().unwrap());
    let resumed = Store::open(cleaned.db(), Options::collector()).await.unwrap();
    assert_eq!(resumed.cursor("watch").await.unwrap().as_deref(), Some("7"));
    assert!(matches!(rewrite(folder.db(), cleaned.db(), |_| {}), Err(Error::Exists(_))));
}

#[tokio::test]
async fn a_broken_chain_is_not_made_sound() {
    let (folder, cleaned) = (Folder::holding([leaking().0]).await, Folder::new());
    run_sql(&folder.db(), "UPDATE blocks SET hash = zeroblob(32)").await;
    assert!(matches!(rewrite(folder.db(), cleaned.db(), |_| {}), Err(Error::Damaged(_))));
    assert_eq!(cleaned.0.path().read_dir().unwrap().count(), 0);
}
