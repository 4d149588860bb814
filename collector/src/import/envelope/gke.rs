//! Cloud Logging's LogEntry, to which GKE converts each audit event with some loss.

use kinquest_model::Omission;
use serde_json::{Map, Value, json};

use super::definition::Envelope;
use super::labels::container;
use crate::audit::{Entry, Event};
use crate::import::fields::Fields;
use crate::import::format::Format;
use crate::import::phrases::{Note, Skip};
use crate::import::reading::Reading;
use crate::import::wrapping::{Content, Wrapping};

pub const FORMAT: Format = Format::envelope("gke", "GKE (Cloud Logging)");

pub const ENVELOPE: Envelope = Envelope {
    object: open,
    lists: &["/entries", "/receivedMessages"],
    first_keys: &["insertId", "protoPayload", "logName"],
    ..Envelope::NONE
};

fn open(fields: &Fields, wrapping: Wrapping, reading: &mut Reading) -> bool {
    let wrapping = wrapping.within(FORMAT, None);
    if let Some(entries) = fields.list("entries").or_else(|| fields.list("receivedMessages")) {
        if fields.has("nextPageToken") {
            reading.note(Note::PartialExport);
        }
        entries.into_iter().for_each(|entry| reading.open(entry, wrapping));
    } else if let Some(data) = fields.object("message").text("data") {
        reading.open(Content::Encoded(&data), wrapping);
    } else if let Some(payload) = fields.first(&["protoPayload", "protopayload_auditlog"]) {
        let payload = Value::from(Fields::of(payload).to_map());
        if payload["serviceName"]
            .as_str()
            .map_or(!text(&payload["methodName"]).starts_with("io.k8s."), |it| it != "k8s.io")
        {
            reading.skip(Skip::OtherService);
        } else if is_wanted(&fields.object("resource").object("labels"), reading) {
            reading.entry(entry(fields, payload), wrapping.format.unwrap_or(FORMAT));
        }
    } else if let Some(line) = fields.first(&["textPayload", "jsonPayload"]) {
        let labels = fields.object("resource").object("labels");
        let origin = container(&labels);
        if is_wanted(&labels, reading) {
            let wrapping = wrapping.within(FORMAT, fields.time(&["timestamp"]));
            reading.open(line, wrapping.from(origin.as_deref()));
        }
    } else {
        return false;
    }
    true
}

fn is_wanted(labels: &Fields, reading: &mut Reading) -> bool {
    let [Some(project), Some(location), Some(name)] =
        ["project_id", "location", "cluster_name"].map(|it| labels.text(it))
    else {
        return true;
    };
    reading.is_wanted(&format!("projects/{project}/locations/{location}/clusters/{name}"), &name)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn entry(fields: &Fields, mut payload: Value) -> Result<Entry, Skip> {
    let time = fields.time(&["timestamp"]).ok_or(Skip::NoTime)?;
    let operation = Value::from(fields.object("operation").to_map());
    let is_set = |name: &str| operation[name] == true || text(&operation[name]).eq_ignore_ascii_case("true");
    let is_unfinished = is_set("first") && !is_set("last");
    // Each part of a split entry has a share of the bodies, and all of the rest.
    let is_split = fields.has("split");
    let [sent, reply] = ["request", "response"].map(|name| body(&mut payload, name).filter(|_| !is_split));
    let verb = text(&payload["methodName"]).rsplit('.').next().unwrap_or_default();
    let labels = labels(fields);
    let is_dry_run =
        labels.iter().any(|(name, value)| name.to_lowercase().ends_with("dryrun") && value != "");
    let event = json!({
        "auditID": operation["id"].as_str().map(Into::into).or(fields.text("insertId")).unwrap_or_default(),
        "stage": if is_unfinished { "ResponseStarted" } else { "ResponseComplete" },
        "verb": verb,
        "requestURI": uri(text(&payload["resourceName"])),
        "user": user(&payload["authenticationInfo"]),
        "sourceIPs": payload["requestMetadata"]["callerIp"].as_str().into_iter().collect::<Vec<_>>(),
        "userAgent": text(&payload["requestMetadata"]["callerSuppliedUserAgent"]),
        "responseStatus": {"code": code(&payload, verb, reply.as_ref()), "message": failure(&payload["status"])},
        "requestObject": sent,
        "responseObject": reply,
        "annotations": labels,
    });
    let mut entry = Event::parse(&event.to_string())?.into_entry(Some(time))?;
    if let Entry::Request(request) = &mut entry {
        request.dry_run = is_dry_run;
        let lost_bodies = is_split || request.omissions.contains(&Omission::Bodies);
        request.omissions = lost_bodies.then_some(Omission::Bodies).into_iter().collect();
        request.omissions.extend([Omission::Query, Omission::Impersonation, Omission::ExactTime]);
    }
    Ok(entry)
}

/// `<group>/<version>/…`, where the core group is `core`. Anything else is no resource.
fn uri(resource_name: &str) -> String {
    let is_version = |step: &str| matches!(step.as_bytes(), [b'v', b'0'..=b'9', ..]);
    match resource_name.splitn(3, '/').collect::<Vec<_>>().as_slice() {
        [] | [""] => String::new(),
        ["core", version, rest] => format!("/api/{version}/{rest}"),
        [group, version, _] if is_version(version) && !matches!(*group, "api" | "openapi") => {
            format!("/apis/{resource_name}")
        }
        _ => format!("/{}", resource_name.trim_start_matches('/')),
    }
}

fn user(info: &Value) -> Value {
    let delegates = info["serviceAccountDelegationInfo"].as_array().into_iter().flatten();
    let delegates = delegates.filter_map(|it| {
        it["firstPartyPrincipal"]["principalEmail"].as_str().or(it["principalSubject"].as_str())
    });
    let mut extra: Map<_, _> = ["principalSubject", "authoritySelector"]
        .into_iter()
        .filter_map(|name| Some((name.to_owned(), json!([info[name].as_str().filter(|it| !it.is_empty())?]))))
        .collect();
    extra.extend(
        Some(delegates.collect::<Vec<_>>())
            .filter(|it| !it.is_empty())
            .map(|it| ("delegatedBy".into(), json!(it))),
    );
    json!({"username": info["principalEmail"].as_str().unwrap_or(text(&info["principalSubject"])), "extra": extra})
}

fn labels(fields: &Fields) -> Map<String, Value> {
    let mut labels = fields.object("labels").to_map();
    labels.retain(|_, value| value.is_string());
    labels
}

/// BigQuery holds a body as JSON text, under another name.
fn body(payload: &mut Value, name: &str) -> Option<Value> {
    let as_text = payload[format!("{name}Json")].as_str().and_then(|text| serde_json::from_str(text).ok());
    let mut body = as_text.or_else(|| payload.get_mut(name).map(Value::take))?;
    let fields = body.as_object_mut()?;
    fields.shift_remove("@type");
    // A JSON Patch is a list, which a LogEntry cannot hold.
    (!fields.is_empty()).then_some(())?;
    restore_integers(&mut body);
    Some(body)
}

/// Protobuf has only floating-point numbers.
fn restore_integers(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(restore_integers),
        Value::Array(items) => items.iter_mut().for_each(restore_integers),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < 9e15) {
                *value = (whole as i64).into();
            }
        }
        _ => {}
    }
}

fn grpc_code(status: &Value) -> u64 {
    status["code"].as_u64().or_else(|| text(&status["code"]).parse().ok()).unwrap_or(0)
}

fn failure(status: &Value) -> &str {
    if grpc_code(status) == 0 { "" } else { text(&status["message"]) }
}

/// The HTTP status, from the reply or else from the gRPC code; 0 where it is unknown.
fn code(payload: &Value, verb: &str, reply: Option<&Value>) -> u64 {
    if let Some(code) = reply.filter(|it| it["kind"] == "Status").and_then(|it| it["code"].as_u64()) {
        return code;
    }
    let is_stream = ["exec", "attach", "portforward"]
        .iter()
        .any(|it| text(&payload["methodName"]).contains(&format!(".{it}.")));
    match grpc_code(&payload["status"]) {
        0 if payload["authorizationInfo"][0]["granted"] == false => 403,
        0 if payload["status"].is_null() && reply.is_none() => 0,
        0 if verb == "create" => 201,
        0 => 200,
        2 if is_stream => 101,
        3 | 11 => 400,
        4 => 504,
        5 => 404,
        6 | 10 => 409,
        7 => 403,
        8 => 429,
        9 => 412,
        14 => 503,
        16 => 401,
        _ => 500,
    }
}
