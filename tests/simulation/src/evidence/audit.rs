//! The API servers' audit logs, as `import` records them.

use kinquest_model::{Claim, Json, Level, Outcome, Record, Request, Source, Time, User};

use super::policy::SHIPPED;
use super::{Setup, blind, claim, sees};
use crate::Truth;
use crate::cluster::{Action, Distribution, Exchange, Kind, Reply, Who, parsed};
use crate::dice::Dice;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Bodies,
    Request,
    Metadata,
    Shipped,
}

/// The API server deletes a CRD's instances in its storage, with no request.
pub fn is_sent(exchange: &Exchange) -> bool {
    !(exchange.call.by == Who::ApiServer && exchange.call.key.kind == Kind::Cart)
}

pub fn records(truth: &Truth, setup: &Setup, detail: Detail, dice: &mut Dice) -> Vec<Record> {
    // A provider puts all servers' records in one stream.
    let is_merged = dice.chance(0.5);
    let mut files: Vec<Vec<Request>> = vec![Vec::new(); truth.servers * 2];
    for (number, exchange) in truth.exchanges.iter().enumerate() {
        let logged = exchange.span.to;
        let is_lost = setup.lost_server == Some(exchange.server)
            || setup.log_gap.is_some_and(|gap| gap.contains(logged));
        if is_sent(exchange) && truth.span.contains(logged) && !is_lost {
            let part = usize::from(setup.log_gap.is_some_and(|gap| gap.to < logged));
            let file = if is_merged { 0 } else { exchange.server };
            files[file * 2 + part].extend(request(exchange, number, truth.distribution, detail));
        }
    }
    let mut records = Vec::new();
    for (number, mut file) in files.into_iter().enumerate() {
        file.sort_by_key(|request| request.completed);
        let lines = file.into_iter().map(|request| (!dice.chance(setup.damage)).then_some(request));
        import(&format!("file-{number}"), lines, &mut records);
    }
    records
}

/// A file vouches for the time from its first record to its last, less that around each damaged line.
fn import(run: &str, lines: impl Iterator<Item = Option<Request>>, records: &mut Vec<Record>) {
    let (mut first, mut last, mut is_broken) = (Time::MAX, None, false);
    let mut holes: Vec<(Time, Time)> = Vec::new();
    for line in lines {
        let Some(request) = line else {
            is_broken = true;
            continue;
        };
        match (last.filter(|_| is_broken), holes.last_mut()) {
            (Some(last), Some((_, end))) if *end == last => *end = request.completed,
            (Some(last), _) => holes.push((last, request.completed)),
            (None, _) => {}
        }
        (first, last, is_broken) = (first.min(request.received), Some(request.completed), false);
        records.push(request.into());
    }
    let Some(last) = last else { return };
    let damaged = holes.into_iter().flat_map(|(from, to)| [(from, blind("a line is damaged")), (to, sees())]);
    let claims = [(first, sees())].into_iter().chain(damaged).chain([(last, Claim::Heartbeat)]);
    records.extend(claims.map(|(time, it)| claim(Source::Audit, run, time, it)));
}

/// `None` where the policy does not log it.
pub fn request(
    exchange: &Exchange,
    number: usize,
    distribution: Distribution,
    detail: Detail,
) -> Option<Request> {
    let Exchange { call, reply, read, .. } = exchange;
    let mut request = bare(exchange, number, distribution);
    request.level = match detail {
        Detail::Bodies => Level::RequestResponse,
        Detail::Request => Level::Request,
        Detail::Metadata => Level::Metadata,
        Detail::Shipped => SHIPPED.level(&request)?,
    };
    if request.level >= Level::Request {
        request.request_body = Some(parsed(&call.body(read.as_ref().map(|it| &***it))));
    }
    if request.level == Level::RequestResponse {
        let with_managers = detail != Detail::Shipped || !SHIPPED.omit_managed_fields;
        request.response_body = Some(reply_body(exchange, with_managers));
    }
    match (&call.action, reply, read) {
        (Action::Create(object), Reply::Object(_, made), _) if object.is_generated => {
            request.key.name =
                if request.response_body.is_some() { made.key.name.to_string() } else { String::new() };
        }
        (Action::Create(object), ..) if object.is_generated => request.key.name.clear(),
        // `objectRef` is filled from the body, at every level.
        (Action::Update(_), _, Some(read)) => {
            (request.uid, request.resource_version) = (read.uid.to_string(), read.version.to_string());
        }
        _ => {}
    }
    Some(request)
}

pub fn bare(exchange: &Exchange, number: usize, distribution: Distribution) -> Request {
    let Exchange { call, reply, span, .. } = exchange;
    let (user, impersonated) = match distribution.user(call.by) {
        carol if call.by == Who::Carol => (User::named("gateway"), Some(carol)),
        user => (user, None),
    };
    let mut outcome = Outcome { code: reply.code(), ..Outcome::default() };
    match reply {
        Reply::Removed(uid) => outcome.uid = uid.to_string(),
        Reply::Refused(_, message) => outcome.message = (*message).to_owned(),
        _ => {}
    }
    Request {
        received: span.from,
        completed: span.to,
        source: Source::Audit,
        id: number.to_string(),
        level: Level::Metadata,
        unfinished: false,
        verb: call.verb().to_owned(),
        uri: call.uri(),
        user,
        impersonated,
        source_ips: Vec::new(),
        user_agent: distribution.user_agent(call.by),
        key: call.key.recorded(),
        api_version: call.key.kind.names().0.to_owned(),
        subresource: call.subresource().to_owned(),
        uid: String::new(),
        resource_version: String::new(),
        outcome: Some(outcome),
        dry_run: false,
        finalizers: None,
        annotations: Default::default(),
        omissions: Vec::new(),
        request_body: None,
        response_body: None,
    }
}

fn reply_body(Exchange { call, reply, .. }: &Exchange, with_managers: bool) -> Json {
    const PARTIAL: &str = r#""apiVersion":"meta.k8s.io/v1","kind":"PartialObjectMetadata"#;
    // These two ask for metadata alone.
    let is_partial =
        call.by == Who::GarbageCollector || (call.by == Who::NamespaceController && call.is_deletion());
    let (api_version, kind, _) = call.key.kind.names();
    parsed(&match reply {
        Reply::Object(_, state) if is_partial => {
            format!(r#"{{{PARTIAL}","metadata":{}}}"#, state.metadata(with_managers))
        }
        Reply::Object(_, state) if with_managers => return state.body(),
        Reply::Object(_, state) => state.json(false),
        Reply::List(items) if is_partial => {
            let items: Vec<_> =
                items.iter().map(|it| format!(r#"{{"metadata":{}}}"#, it.metadata(with_managers))).collect();
            format!(r#"{{{PARTIAL}List","items":[{}]}}"#, items.join(","))
        }
        Reply::List(items) => {
            let items: Vec<_> = items.iter().map(|item| item.json(with_managers)).collect();
            format!(r#"{{"kind":"{kind}List","apiVersion":"{api_version}","items":[{}]}}"#, items.join(","))
        }
        Reply::Removed(uid) => {
            format!(r#"{{"kind":"Status","apiVersion":"v1","details":{{"uid":"{uid}"}}}}"#)
        }
        Reply::Success(code) | Reply::Refused(code, _) => {
            format!(r#"{{"kind":"Status","apiVersion":"v1","code":{code}}}"#)
        }
    })
}
