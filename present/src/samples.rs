//! Answers for tests.

use kinquest_model::answer::*;
use kinquest_model::{Ref, Source, Time, say};
use serde_json::json;

pub(crate) fn at(time: &str) -> Time {
    format!("2026-03-01T{time}Z").parse().unwrap()
}

pub(crate) fn coverage() -> Covered {
    let (from, to) = (Some(at("08:00:00")), Some(at("12:00:00")));
    Covered { from, to, sources: vec![Source::Watch, Source::Audit], ..Covered::default() }
}

pub(crate) fn object(kind: &str, name: &str) -> Ref {
    let namespace = (kind != "Node").then(|| "shop".to_owned());
    Ref { api_version: "v1".into(), kind: kind.into(), namespace, name: name.into(), uid: None }
}

pub(crate) fn actor(user: &str) -> Option<Actor> {
    Some(Actor { user: user.into(), ..Actor::default() })
}

pub(crate) fn finding(rule: &str, subject: &Ref, statement: Statement) -> Finding {
    let step = |risk, statement, command: &str| Step { risk, statement, command: Some(command.into()) };
    let steps = vec![
        step(Risk::None, Statement::default(), "kubectl get pdb -n shop"),
        step(Risk::LastResort, say!("as a last resort, remove the finalizer by hand"), "kubectl patch node"),
    ];
    Finding {
        rule: rule.into(),
        severity: Severity::Error,
        confidence: Confidence::Proven,
        summary: statement.text(Clock::DATED),
        objects: vec![subject.clone()],
        evidence: Vec::new(),
        next: steps.iter().map(|step| step.text(Clock::DATED)).collect(),
        from: at("11:19:00"),
        to: None,
        ended_by: None,
        statement,
        steps,
        symptom: false,
    }
}

/// A drain that two disruption budgets block. `name` is in every text that comes from the cluster.
pub(crate) fn drain(name: &str) -> Verdict {
    let (node, pod) = (object("Node", "ip-7"), object("Pod", name));
    let statement = say!("two disruption budgets select {}, so its eviction fails", &pod);
    let stall =
        finding("stalled-finalizer", &node, say!("{} has held {}", "karpenter.sh/termination", &node));
    let link = |object: &Ref, link: &str, mechanism| PathLink {
        object: object.clone(),
        link: link.into(),
        mechanism,
    };
    let (before, after) = (None, Some(json!(name)));
    let cause = Cause {
        rule: "eviction-blocked".into(),
        summary: statement.text(Clock::DATED),
        statement: statement.clone(),
        confidence: Confidence::Proven,
        object: pod.clone(),
        change: Some(Trigger {
            kind: EntryKind::Changed,
            at: at("09:12:00"),
            actor: actor("dana"),
            object: object("PodDisruptionBudget", "all"),
            fields: vec![FieldChange { path: "spec.selector".into(), before, after, incomparable: false }],
        }),
        path: vec![
            link(&pod, "eviction refused 118 times (500)", Mechanism::Wait),
            link(&node, "waits for its pods to be evicted", Mechanism::Symptom),
        ],
    };
    let verdict = json!({
        "object": node, "state": "terminating", "headline": "Node ip-7 has been Terminating for 41m",
        "cause": cause, "at": at("12:00:00"), "coverage": coverage(),
        "deletion": {
            "at": at("11:19:00"), "actor": actor("karpenter"), "via": "delete", "confidence": "proven",
            "candidates": [], "origin": {"object": node, "chain": []}, "basis": name, "evidence": [],
        },
        "findings": [finding("eviction-blocked", &pod, statement), Finding { symptom: true, ..stall }],
        "finalizers": [], "blockers": [], "remarks": [], "otherLives": [], "notes": [],
    });
    serde_json::from_value(verdict).unwrap()
}

pub(crate) fn check(findings: Vec<Finding>) -> Check {
    let rules = vec!["wait-cycle".into()];
    Check {
        findings,
        rules,
        objects_checked: 9,
        silenced: 0,
        unlisted: Vec::new(),
        notes: Vec::new(),
        coverage: coverage(),
    }
}
