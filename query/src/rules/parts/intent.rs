//! Tells what somebody meant from what merely happened.

use kinquest_model::{Pick, Span, Time};
use serde_json::{Value, json};

use crate::attribution::is_by_hand;
use crate::case::Case;
use crate::fields;
use crate::lives::Life;
use crate::record::Reading;

/// Whether a life's spec changed in a span, which makes what its controller did then deliberate.
pub fn spec_changed(case: &Case, life: &Life, span: Span) -> bool {
    let spec = |at: Time| {
        let mut body = case.record.revisions(&life.id, Pick::At(at)).into_iter().next()?.body?.value();
        // A ConfigMap has its wishes in `data`.
        body.as_object_mut()?.retain(|field, _| field != "metadata" && field != "status");
        Some(body)
    };
    spec(span.from) != spec(span.to)
}

/// Whether a person, a pipeline or a test made a life, by its request or else by its first field manager.
pub fn is_made_by_hand(case: &Case, life: &Life) -> bool {
    let managers = || life.turns.first()?.body()["metadata"]["managedFields"].as_array();
    match case.creations.of(life) {
        Some(request) => !request.is_controller(),
        None => managers().into_iter().flatten().any(|it| it["manager"].as_str().is_some_and(is_by_hand)),
    }
}

/// Every annotation, label and field of an object, as `diff` names them.
pub fn settings(body: &Value) -> Vec<(String, Value)> {
    let wishes = json!({"spec": body["spec"], "metadata": {"labels": body["metadata"]["labels"], "annotations": body["metadata"]["annotations"]}});
    fields::changes(&Value::Null, &wishes).into_iter().filter_map(|it| Some((it.path, it.after?))).collect()
}

/// The key or the field's own name at the end of a path, in lower case.
pub fn last_step(path: &str) -> String {
    let step = match path.strip_suffix("\"]").and_then(|it| it.rsplit_once("[\"")) {
        Some((_, key)) => key.rsplit('/').next(),
        None => path.rsplit('.').next(),
    };
    step.unwrap_or(path).to_lowercase()
}
