use kinquest_model::answer::{
    Check, Clock, Covered, Diffs, Fact, FieldChange, Search, Shown, Statement, Status, Stuck, Timeline, Tree,
    Verdict,
};
use kinquest_model::question::{
    DiffQuestion, ObjectQuestion, SearchQuestion, SurveyQuestion, TimelineQuestion,
};
use kinquest_model::{AnswerError, Answers, Time, say};
use serde::de::DeserializeOwned;

use super::*;

fn changed(path: &str, before: &str, after: Value) -> FieldChange {
    FieldChange { path: path.into(), before: Some(before.into()), after: Some(after), incomparable: false }
}

fn settings() -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "app"})
}

/// A server with one answer, and one recorded change of a ConfigMap.
struct Canned(Value, Vec<FieldChange>);

fn answer<T: DeserializeOwned>(mut fields: Value) -> Result<T, AnswerError> {
    (fields["notes"], fields["truncated"], fields["coverage"]) =
        (json!([]), json!(false), json!(Covered::default()));
    Ok(serde_json::from_value(fields).unwrap())
}

impl Answers for Canned {
    fn diff(&self, _: &DiffQuestion) -> Result<Diffs, AnswerError> {
        let change = json!({"time": Time::default(), "change": "modified", "relisted": false, "resourceVersion": "2", "fields": self.1});
        answer(json!({"object": settings(), "changes": [change]}))
    }

    fn timeline(&self, _: &TimelineQuestion) -> Result<Timeline, AnswerError> {
        answer(json!({"lanes": [{"object": settings(), "depth": 0, "finalizers": []}], "entries": [self.0]}))
    }

    fn check(&self, _: &SurveyQuestion) -> Result<Check, AnswerError> {
        answer(json!({"findings": [self.0], "rules": [], "objectsChecked": 1, "silenced": 0}))
    }

    fn why(&self, _: &ObjectQuestion) -> Result<Verdict, AnswerError> {
        unreachable!()
    }

    fn show(&self, _: &ObjectQuestion) -> Result<Shown, AnswerError> {
        unreachable!()
    }

    fn tree(&self, _: &ObjectQuestion) -> Result<Tree, AnswerError> {
        unreachable!()
    }

    fn stuck(&self, _: &SurveyQuestion) -> Result<Stuck, AnswerError> {
        unreachable!()
    }

    fn search(&self, _: &SearchQuestion) -> Result<Search, AnswerError> {
        unreachable!()
    }

    fn status(&self) -> Result<Status, AnswerError> {
        unreachable!()
    }
}

#[test]
fn a_diff_is_masked_by_its_paths() {
    let shown = |path: &str, value: Value| {
        let server = Canned(Value::Null, vec![changed(path, "", value)]);
        let mut diffs = Masked::new(&server, Masker::default()).diff(&DiffQuestion::default()).unwrap();
        diffs.changes.remove(0).fields.remove(0).after.unwrap()
    };
    assert_eq!(shown(r#"data["app.conf"]"#, json!("x")), MASKED);
    assert_eq!(shown("data.mode", json!("[masked 2]")), MASKED);
    assert_eq!(shown("spec.containers[name=a].env[name=A.B].value", json!("x")), MASKED);
    let added = shown("spec.containers[name=a]", json!({"env": [{"name": "A", "value": "x"}]}));
    assert_eq!(added, json!({"env": [{"name": "A", "value": MASKED}]}));
    assert_eq!(shown("metadata.labels.env", json!("prod")), "prod");
    assert_eq!(shown("spec.containers[name=a].env[*].name", json!(["A"])), json!(["A"]));
    assert_eq!(
        shown("spec.manifest", json!("{kind: Secret, data: {a: CANARY}}")),
        "kind: Secret\ndata:\n  a: \"[redacted]\"\n"
    );
}

fn told(more: Value, recorded: FieldChange) -> String {
    let mut entry = json!({"time": Time::default(), "kind": "changed", "object": settings(), "resourceVersion": "2", "count": 1});
    entry.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
    let server = Canned(entry, vec![recorded]);
    let timeline = Masked::new(&server, Masker::default()).timeline(&TimelineQuestion::default()).unwrap();
    assert!(!serde_json::to_string(&timeline).unwrap().contains("fast"), "{timeline:?}");
    timeline.entries[0].summary.clone()
}

#[test]
fn a_timeline_says_that_a_value_changed_but_not_to_what() {
    for (change, expected) in [
        (changed("data.mode", "a: b", json!("fast")), "data.mode: [masked] → [masked]"),
        (
            changed("spec.env[name=A].value", "1", json!("fast")),
            "spec.env[name=A].value: [masked] → [masked]",
        ),
        (changed("spec.priority", "1", json!(2)), "spec.priority: 1 → 2"),
    ] {
        let statement = say!("{}", change.clone());
        let summary = statement.text(Clock::DATED);
        assert_eq!(told(json!({"summary": summary, "statement": statement}), change.clone()), expected);
        assert_eq!(told(json!({"summary": summary}), change), expected, "from an earlier server");
    }
    let unrecorded = json!({"summary": "data.mode: slow → fast", "resourceVersion": "1"});
    assert_eq!(told(unrecorded, changed("spec.a", "1", json!(2))), "changed");
}

#[test]
fn a_timeline_names_only_the_program_of_an_exec() {
    let request = json!({
        "auditID": "1", "received": Time::default(), "verb": "create", "user": "u", "source": "audit",
        "uri": "/exec?command=login&command=fast",
    });
    let exec = json!({"kind": "exec", "summary": "exec login fast", "request": request});
    assert_eq!(told(exec, changed("spec.a", "1", json!(2))), "exec login [masked]");
}

#[test]
fn a_finding_is_worded_again_from_its_masked_facts() {
    let value = format!("pg-{}", "7f3a".repeat(200));
    let statement = say!(
        "it says “{}” since {}",
        Fact::quote(&format!("no {value}")),
        changed("data.b", "1", json!("2"))
    );
    let recorded = vec![
        changed("data.a", "correlated", json!(value)),
        changed("data.b", "1", json!("2")),
        changed("data.c", "last-resort", json!("pg-1234")),
    ];
    let found = |statement: &Statement, summary: &str| {
        let step = json!({"risk": "last-resort", "statement": say!("check {}", Fact::quote("pg-1234"))});
        let finding = json!({
            "rule": "r", "severity": "error", "confidence": "correlated", "summary": summary, "statement": statement,
            "objects": [settings()], "evidence": [], "next": ["check pg-1234"], "steps": [step], "from": Time::default(),
            "endedBy": "pg-1234",
        });
        let server = Canned(finding, recorded.clone());
        let mut check = Masked::new(&server, Masker::default()).check(&SurveyQuestion::default()).unwrap();
        assert!(!serde_json::to_string(&check).unwrap().contains("pg-"), "{check:?}");
        check.findings.remove(0)
    };
    let finding = found(&statement, &statement.text(Clock::DATED));
    assert_eq!(finding.summary, "it says “no [masked]” since data.b: [masked] → [masked]");
    assert_eq!(finding.next, ["check [masked]"]);
    let earlier = found(&Statement::default(), "no pg-1234 since data.b: 1 → 2");
    assert_eq!(earlier.summary, "no [masked] since data.b: [masked]");
}
