//! Makes a message from the masked verdict on an alert's first object.

use std::sync::Arc;

use kinquest_evidence::{MaskedHistory, masked};
use kinquest_model::Ref;
use kinquest_model::answer::Verdict;
use kinquest_model::question::ObjectQuestion;
use kinquest_present::answers::verdict::{self, News};
use kinquest_query::pages;
use url::Url;

use crate::dispatcher::Round;
use crate::ledger::{Alert, Told, shared_id};
use crate::message::Message;

pub struct Subject<'a> {
    pub id: &'a str,
    pub alert: &'a Alert,
    pub told: &'a Told,
    pub news: News,
    /// At least one.
    pub objects: &'a [Ref],
    pub count: usize,
}

pub fn word(
    round: &Round,
    Subject { id, alert, told, news, objects, count }: Subject,
) -> anyhow::Result<Message> {
    let (object, others) = objects.split_first().ok_or_else(|| anyhow::anyhow!("an alert has no object"))?;
    let (verdict, rule) = (masked_verdict(round, object)?, alert.rule.as_deref());
    let shown = verdict::Alert {
        news,
        cluster: &told.cluster,
        rule,
        gloss: rule.and_then(pages::page).map_or("", pages::summary),
        severity: told.severity,
        object,
        verdict: verdict.as_ref(),
        others,
        is_mixed: id == shared_id(rule),
        count,
    };
    let url = round.settings.page.as_ref().map(|page| link(page, object));
    Ok(Message {
        namespace: told.namespace.clone(),
        objects: objects.to_vec(),
        since: alert.since,
        ..Message::of(id, &shown, url, round.now)
    })
}

/// The records are masked as a bundle's are. The answer is too, for a value that is quoted before it is read.
fn masked_verdict(round: &Round, object: &Ref) -> anyhow::Result<Option<Verdict>> {
    let pinned = round.investigator.pinned(1)?;
    let answers = masked(Arc::new(pinned.over(MaskedHistory::new(pinned.history()).history())));
    let Ref { namespace, uid, .. } = object.clone();
    let stall_after = round.question.stall_after;
    let question = ObjectQuestion { object: Some(object.target()), namespace, uid, at: None, stall_after };
    // An alert without its verdict is better than none, and must not hold up the others.
    let verdict = answers.why(&question);
    Ok(verdict.inspect_err(|error| tracing::warn!(%error, "an alert has no verdict")).ok())
}

fn link(page: &Url, object: &Ref) -> String {
    let mut url = page.clone();
    url.set_path(&format!("{}/object", page.path().trim_end_matches('/')));
    let pairs = [
        ("object", Some(object.target())),
        ("namespace", object.namespace.clone()),
        ("uid", object.uid.clone()),
    ];
    url.query_pairs_mut().extend_pairs(pairs.into_iter().filter_map(|(name, value)| Some((name, value?))));
    url.into()
}
