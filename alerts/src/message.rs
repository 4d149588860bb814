//! A message, as each protocol has it. The names in both are a public contract.

use std::time::Duration;

use kinquest_model::answer::{Confidence, Severity};
use kinquest_model::{Ref, Time};
use kinquest_present::answers::verdict::{Alert, News};
use kinquest_present::slack::slack;
use kinquest_present::terminal::plain;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::receiver::Protocol;

/// Alertmanager ends an alert that it has not heard of for this long. It outlasts a restart of the collector, and the
/// five minutes for which Alertmanager holds back news of a group.
const LIFETIME: Duration = Duration::from_secs(600);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub text: String,
    pub id: String,
    pub status: News,
    pub rule: Option<String>,
    pub severity: Severity,
    pub cluster: String,
    pub namespace: Option<String>,
    pub summary: String,
    /// As `text`, with nothing escaped.
    pub description: String,
    pub objects: Vec<Ref>,
    pub count: usize,
    pub cause: Option<String>,
    pub deleted_by: Option<String>,
    pub deleter_confidence: Option<Confidence>,
    pub next: Option<String>,
    pub url: Option<String>,
    pub since: Time,
    pub at: Time,
}

impl Message {
    pub fn of(id: &str, alert: &Alert, url: Option<String>, now: Time) -> Message {
        let (document, rows) = (alert.document(), alert.rows());
        let first_line =
            |label| Some(rows.iter().find(|row| row.label == label)?.lines.first()?.text.to_string());
        let deletion = alert.verdict.and_then(|verdict| verdict.deletion.as_ref());
        Message {
            text: slack(&document, url.as_deref().map(|url| (url, "Open the verdict"))),
            id: id.to_owned(),
            status: alert.news,
            rule: alert.rule.map(str::to_owned),
            severity: alert.severity,
            cluster: alert.cluster.to_owned(),
            namespace: None,
            summary: alert.headline().to_string(),
            description: plain(&document).trim_end().to_owned(),
            objects: Vec::new(),
            count: alert.count,
            cause: first_line("Finding").or_else(|| first_line("Cause")),
            deleted_by: deletion.and_then(|it| Some(it.actor.as_ref()?.user.clone())),
            deleter_confidence: deletion.map(|it| it.confidence),
            next: first_line("Next"),
            url,
            since: now,
            at: now,
        }
    }

    pub fn body(&self, protocol: Protocol) -> String {
        let mut body = match protocol {
            Protocol::Alertmanager => return self.alert().to_string(),
            Protocol::Notify => json!(self),
        };
        // Slack is not to look for addresses in the text, nor to fetch them.
        (body["parse"], body["unfurl_links"], body["unfurl_media"]) =
            (json!("none"), json!(false), json!(false));
        body.to_string()
    }

    fn alert(&self) -> Value {
        let name = match (self.status, &self.rule) {
            (News::Test, _) => "KinquestTest",
            (_, Some(_)) => "KinquestFinding",
            (_, None) => "KinquestDeletion",
        };
        let labels = json!({
            "alertname": name, "id": self.id, "rule": self.rule, "severity": self.severity,
            "cluster": self.cluster, "namespace": self.namespace,
        });
        let annotations = json!({
            "summary": self.summary, "description": self.description, "slack": self.text, "cause": self.cause,
            "object": self.objects.first().map(Ref::to_string), "count": self.count.to_string(),
            "deleted_by": self.deleted_by, "next": self.next,
        });
        let has_ended = !matches!(self.status, News::Opened | News::Happened | News::Test);
        without_blanks(json!({
            "labels": without_blanks(labels), "annotations": without_blanks(annotations), "generatorURL": self.url,
            "startsAt": self.since.min(self.at), "endsAt": has_ended.then_some(self.at),
        }))
    }
}

fn without_blanks(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, it| !it.is_null() && *it != ""));
    object
}

/// The body of a request for some letters. An alert's lifetime runs from when it is sent, however long it has waited.
pub fn payload(protocol: Protocol, bodies: &[String], now: Time) -> String {
    let alert = |body: &String| {
        let mut alert: Map<String, Value> = serde_json::from_str(body).ok()?;
        alert.entry("endsAt").or_insert_with(|| json!(now + LIFETIME));
        Some(alert)
    };
    match protocol {
        Protocol::Notify => bodies.concat(),
        Protocol::Alertmanager => Value::from_iter(bodies.iter().filter_map(alert)).to_string(),
    }
}

pub fn test(protocol: Protocol) -> String {
    let alert = Alert {
        news: News::Test,
        cluster: "",
        rule: None,
        gloss: "",
        severity: Severity::Info,
        object: &Ref::default(),
        verdict: None,
        others: &[],
        is_mixed: false,
        count: 0,
    };
    Message::of("test", &alert, None, Time::now()).body(protocol)
}
