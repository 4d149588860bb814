//! The outbox, and receivers that are down, slow or unwilling.

use std::time::Duration;

use kinquest_alerts::{Address, Protocol, Receivers};
use kinquest_model::Time;
use kinquest_store::{Letter, MOST_LETTERS, Posting, Reader};
use kinquest_testkit::Webhook;
use serde_json::json;

use crate::rig::*;
use crate::scene::*;

async fn with_letters(webhook: Webhook, count: usize) -> Rig {
    let mut rig = Rig::with(webhook).await;
    rig.start().await;
    let letter =
        |number: usize| Letter { receiver: "notify".into(), body: number.to_string(), ..Letter::default() };
    let dropped =
        rig.store.post(Posting { letters: (0..count).map(letter).collect(), notes: Vec::new() }).await;
    assert_eq!(dropped.unwrap().len(), count.saturating_sub(MOST_LETTERS));
    rig
}

#[tokio::test]
async fn a_receiver_that_is_down_gets_everything_in_order_after_a_kill() {
    let mut rig = Rig::with(Webhook::down()).await;
    rig.start().await;
    let held = rig.strand(1);
    rig.gather().await;
    let mut pauses = Vec::new();
    for _ in 0..8 {
        pauses.push(rig.courier().attempt(Time::now()).await.unwrap().as_secs());
    }
    assert_eq!(pauses, [1, 2, 4, 8, 16, 32, 60, 60]);
    rig.scene.set_finalizers(OPERATOR, &held[0], &[]);
    rig.start().await;
    rig.gather().await;
    rig.start().await;
    rig.webhook.listen();
    assert_eq!(rig.gist().await, ["opened handler-gone 1", "closed handler-gone 1"]);
}

#[tokio::test]
async fn retry_after_is_honoured_in_both_forms_and_across_a_kill() {
    let mut rig = with_letters(Webhook::up(), 1).await;
    let (minute, start) = (Duration::from_secs(60), Time::now());
    rig.webhook.refuse_one("429 Too Many Requests\nRetry-After: 600");
    assert_eq!(rig.courier().attempt(start).await.unwrap(), minute * 10);
    rig.start().await;
    rig.deliver(start + minute * 9).await;
    assert_eq!(rig.webhook.posts().len(), 1);

    let date = (start + minute * 40).utc().format("%a, %d %b %Y %T GMT");
    rig.webhook.refuse_one(&format!("503 Service Unavailable\nRetry-After: {date}"));
    rig.deliver(start + minute * 20).await;
    rig.deliver(start + minute * 39).await;
    assert_eq!(rig.webhook.posts().len(), 2);
    rig.deliver(start + minute * 41).await;
    assert_eq!(rig.webhook.taken(), [json!(0)]);
}

#[tokio::test]
async fn a_message_that_is_objected_to_holds_up_no_other_and_a_redirect_is_not_followed() {
    let (mut rig, elsewhere) = (with_letters(Webhook::up(), 2).await, Webhook::up());
    rig.webhook.refuse_one("400 Bad Request");
    rig.webhook.refuse_one(&format!("307 Temporary Redirect\nLocation: {}", elsewhere.url()));
    rig.webhook.refuse_one("401 Unauthorized");
    for _ in 0..3 {
        rig.deliver(Time::now()).await;
    }
    assert_eq!((rig.webhook.taken(), elsewhere.posts().len()), (vec![json!(1)], 0));
}

#[tokio::test]
async fn a_full_outbox_drops_its_oldest_and_a_receiver_that_is_removed_takes_its_letters_along() {
    let mut rig = with_letters(Webhook::down(), MOST_LETTERS + 7).await;
    let reader = Reader::open(rig.store.path()).unwrap();
    let letters = reader.letters("notify", Time::now(), usize::MAX).unwrap();
    assert_eq!((letters.len(), &*letters[0].1), (MOST_LETTERS, "7"));
    rig.receivers.clear();
    rig.start().await;
    assert!(reader.unsent_letters().unwrap().is_empty());
}

#[tokio::test]
async fn secrets_are_read_from_files_as_editors_save_them_and_are_in_no_error() {
    let (folder, webhook) = (tempfile::tempdir().unwrap(), Webhook::down());
    let [url, token] = ["url", "token"].map(|name| folder.path().join(name));
    std::fs::write(&url, format!("\u{feff}{}\r\n", webhook.url())).unwrap();
    let addresses =
        vec![Address::File(url), Address::Given(format!("hooks.example.com/{}", Webhook::SECRET))];
    let receivers =
        Receivers { protocol: Protocol::Notify, addresses, token_file: Some(token.clone()), ca_file: None };
    let [good, bad] = &receivers.each().collect::<Vec<_>>()[..] else { panic!() };
    let mut errors =
        vec![format!("{:#}", good.check().unwrap_err()), format!("{:#}", bad.check().unwrap_err())];
    for text in [format!("two words {}", Webhook::SECRET), "first\n".to_owned()] {
        std::fs::write(&token, text).unwrap();
        errors.push(good.send_test().await.unwrap_err().reason);
    }
    for (error, cause) in
        errors.iter().zip(["cannot read", "notify-2: expected a URL", "one URL or token", "refused"])
    {
        assert!(error.contains(cause) && !error.contains(Webhook::SECRET), "{error}");
    }
    webhook.listen();
    std::fs::write(&token, "second\n").unwrap();
    good.send_test().await.unwrap();
    assert!(webhook.posts()[0].head.contains("authorization: Bearer second\r\n"));
}
