//! What the admission witness sees: deletions, creates and changes of finalizers, and never an outcome.

use kinquest_model::{Claim, FinalizerEdit, Omission, Record, Request, Source};

use super::{audit, claim, sees};
use crate::Truth;
use crate::cluster::{Action, Exchange, Field, Kind, Reply, State};

pub fn records(truth: &Truth) -> Vec<Record> {
    let mut records = Vec::from(
        [(truth.span.from, sees()), (truth.span.to, Claim::Heartbeat)]
            .map(|(time, it)| claim(Source::Witness, "witness", time, it)),
    );
    for (number, exchange) in truth.exchanges.iter().enumerate() {
        let Exchange { call, reply, found, committed, .. } = exchange;
        if !truth.span.contains(*committed) || !audit::is_sent(exchange) {
            continue;
        }
        // Admission comes just before the write.
        let time = exchange.span.from.max(committed.shifted(-2_000));
        let review = |verb: &str, subject: Option<&State>, finalizers| {
            let request = audit::bare(exchange, number, truth.distribution);
            Record::from(Request {
                received: time,
                completed: time,
                source: Source::Witness,
                verb: verb.to_owned(),
                uri: subject.map_or(&call.key, |it| &it.key).path(),
                user: request.actor().clone(),
                impersonated: None,
                user_agent: String::new(),
                key: subject.map_or(&call.key, |it| &it.key).recorded(),
                uid: subject.map(|it| it.uid.to_string()).unwrap_or_default(),
                resource_version: subject
                    .filter(|_| verb != "create")
                    .map(|it| it.version.to_string())
                    .unwrap_or_default(),
                outcome: None,
                dry_run: call.is_dry_run,
                finalizers,
                omissions: vec![Omission::Query, Omission::Impersonation],
                ..request
            })
        };
        match (&call.action, reply) {
            (Action::Evict, _) => records.push(review("create", None, None)),
            (_, Reply::Refused(..)) => {}
            (_, Reply::List(victims)) => {
                records.extend(victims.iter().map(|victim| review("deletecollection", Some(victim), None)));
            }
            (Action::Delete(_), _) if found.is_some() || call.key.kind == Kind::Project => {
                records.push(review("delete", found.as_deref(), None));
            }
            (_, Reply::Object(201, made)) => records.push(review("create", Some(made), edit(exchange))),
            _ => records.extend(edit(exchange).map(|edit| review("update", found.as_deref(), Some(edit)))),
        }
    }
    records
}

fn edit(exchange: &Exchange) -> Option<FinalizerEdit> {
    let mut edit = FinalizerEdit::default();
    for field in exchange.events.iter().flat_map(|event| &event.fields) {
        if let Field::Finalizer(name) = field {
            let had = exchange.found.as_ref().is_some_and(|found| found.has(name));
            if had { &mut edit.removed } else { &mut edit.added }.push((*name).to_owned());
        }
    }
    Some(edit).filter(|edit| *edit != FinalizerEdit::default())
}
