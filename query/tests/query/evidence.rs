//! What a user has of a scene, in a store.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::Arc;

use kinquest_model::answer::{Finding, Risk, Severity, Step, Verdict};
use kinquest_model::question::{ObjectQuestion, SurveyQuestion};
use kinquest_model::{Answers, Change, Claim, Coverage, Journal, Level, Record, Scope, Source};
use kinquest_query::{Catalogue, Investigator};
use kinquest_store::{Options, Reader, Store};
use kinquest_testkit::Object;
use serde_json::Value;

use crate::scene::Scene;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    /// The watch, and an audit log with bodies.
    Full,
    /// The watch, and a Metadata log.
    Metadata,
    WatchAlone,
    /// An audit log with bodies.
    AuditAlone,
    MetadataAlone,
    /// A list of everything, taken at the end.
    Snapshot,
}

pub use Evidence::*;

pub const WITH_REQUESTS: [Evidence; 3] = [Full, Metadata, AuditAlone];
pub const WITH_STATES: [Evidence; 4] = [Full, Metadata, WatchAlone, AuditAlone];

pub struct Case {
    investigator: Investigator,
    folder: tempfile::TempDir,
}

impl Deref for Case {
    type Target = Investigator;
    fn deref(&self) -> &Investigator {
        &self.investigator
    }
}

impl Scene {
    pub fn records(&self, evidence: Evidence) -> Vec<Record> {
        let claim =
            |source, claim| Record::Coverage(Coverage { time: self.now, source, run: "run".into(), claim });
        let mut records = self.records.clone();
        records.extend([Source::Watch, Source::Audit].map(|source| claim(source, Claim::Heartbeat)));
        let has = |source| match source {
            Source::Watch => ![AuditAlone, MetadataAlone].contains(&evidence),
            _ => ![WatchAlone, Snapshot].contains(&evidence),
        };
        records.retain_mut(|record| match record {
            Record::Request(request) => {
                if [Metadata, MetadataAlone].contains(&evidence) {
                    (request.level, request.request_body, request.response_body) =
                        (Level::Metadata, None, None);
                }
                has(Source::Audit)
            }
            Record::Coverage(coverage) => has(coverage.source) && evidence != Snapshot,
            _ => has(Source::Watch),
        });
        if evidence == Snapshot {
            let mut seen = BTreeSet::new();
            records.reverse();
            records.retain_mut(|record| {
                let Record::Revision(revision) = record else { return true };
                let is_present = seen.insert(revision.uid.clone()) && revision.change != Change::Deleted;
                (revision.change, revision.time) = (Change::Listed, self.now);
                is_present
            });
            let scope = Scope::default;
            records.extend(
                [Claim::Sees { scope: scope() }, Claim::Ended { scope: scope() }]
                    .map(|it| claim(Source::Watch, it)),
            );
        }
        records
    }

    pub fn case(&self, evidence: Evidence) -> Case {
        Case::of([self.records(evidence)])
    }

    /// The finding of a rule in the verdict on an object, which must be there with each kind of evidence.
    #[track_caller]
    pub fn fires(&self, rule: &str, object: &Value, evidence: &[Evidence]) -> Finding {
        let mut found = Vec::new();
        for evidence in evidence {
            let findings = self.case(*evidence).verdict(object).findings;
            let Some(finding) = findings.iter().find(|it| it.rule == rule && it.severity > Severity::Info)
            else {
                panic!("{rule} did not fire with {evidence:?}: {findings:#?}");
            };
            assert!(!finding.evidence.is_empty() && !finding.next.is_empty(), "{evidence:?}: {finding:#?}");
            let deletes =
                |step: &&Step| step.command.as_ref().is_some_and(|it| it.starts_with("kubectl delete"));
            assert!(finding.steps.iter().filter(deletes).all(|step| step.risk >= Risk::Loss), "{finding:#?}");
            found.push(finding.clone());
        }
        found.remove(0)
    }

    /// A rule gives no warning or error anywhere, whatever the evidence.
    #[track_caller]
    pub fn never_fires(&self, rule: &str) {
        for evidence in [Full, Metadata, WatchAlone, AuditAlone, MetadataAlone, Snapshot] {
            let mut faults = self.case(evidence).faults();
            faults.retain(|finding| rule.is_empty() || finding.rule == rule);
            assert!(faults.is_empty(), "with {evidence:?}: {faults:#?}");
        }
    }

    /// No rule does.
    #[track_caller]
    pub fn is_quiet(&self) {
        self.never_fires("");
    }
}

pub fn about(object: &Value) -> ObjectQuestion {
    ObjectQuestion { uid: Some(object.uid().into()), ..by_name(object) }
}

pub fn by_name(object: &Value) -> ObjectQuestion {
    let namespace = Some(object.namespace().to_owned()).filter(|namespace| !namespace.is_empty());
    ObjectQuestion { object: Some(object.target()), namespace, ..Default::default() }
}

impl Case {
    /// A store with one commit for each batch.
    pub fn of(batches: impl IntoIterator<Item = Vec<Record>>) -> Case {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("kinquest.db");
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let store = Store::open(&path, Options::shared()).await.unwrap();
            for records in batches {
                store.append(records.into()).await.unwrap();
            }
            store.close().await.unwrap();
        });
        Case {
            investigator: Investigator::new(Arc::new(Reader::open(&path).unwrap()), Catalogue::builtin()),
            folder,
        }
    }

    /// The same record, with a catalogue file of the user's own.
    pub fn knowing(self, yaml: &str) -> Case {
        let mut catalogue = Catalogue::builtin();
        catalogue.extend_from(yaml).unwrap();
        let reader = Reader::open(self.folder.path().join("kinquest.db")).unwrap();
        Case { investigator: Investigator::new(Arc::new(reader), catalogue), ..self }
    }

    #[track_caller]
    pub fn verdict(&self, object: &Value) -> Verdict {
        self.why(&about(object)).unwrap()
    }

    #[track_caller]
    pub fn deleter(&self, object: &Value) -> Option<String> {
        self.verdict(object).deletion.expect("a deletion").actor.map(|actor| actor.user)
    }

    pub fn faults(&self) -> Vec<Finding> {
        let mut findings = self.check(&SurveyQuestion::default()).unwrap().findings;
        findings.retain(|finding| finding.severity > Severity::Info);
        findings
    }
}

#[track_caller]
pub fn assert_names(finding: &Finding, objects: &[&Value]) {
    for object in objects {
        assert!(
            finding.objects.iter().any(|it| it.uid.as_deref() == Some(object.uid())),
            "{} is not in {finding:#?}",
            object.name()
        );
    }
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "“{part}” is not in “{text}”");
    }
}
