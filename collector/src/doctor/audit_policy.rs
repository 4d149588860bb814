//! Tries an audit policy on the requests that verdicts depend on.

use std::io::Read;
use std::path::Path;

use kinquest_model::Level;
use serde::Deserialize;

use super::{Check, Health, Topic, listed, or_else_well};

const LARGEST_POLICY: u64 = 1 << 20;
pub const RECOMMENDED_POLICY: &str = include_str!("../../audit-policy.yaml");
pub(super) const USE_RECOMMENDED: &str = "take the rules that `kinquest doctor --print-audit-policy` prints";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Policy {
    rules: Vec<Rule>,
    #[serde(default)]
    omit_stages: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    level: String,
    users: Vec<String>,
    user_groups: Vec<String>,
    verbs: Vec<String>,
    resources: Vec<Resources>,
    namespaces: Vec<String>,
    #[serde(rename = "nonResourceURLs")]
    non_resource_urls: Vec<String>,
    omit_stages: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Resources {
    group: String,
    resources: Vec<String>,
    resource_names: Vec<String>,
}

/// A request by some controller, for an object and in a namespace that no rule names.
#[derive(Clone, Copy)]
struct Trial {
    user: &'static str,
    verb: &'static str,
    group: &'static str,
    resource: &'static str,
}

const OPERATOR: &str = "system:serviceaccount:example:operator";
const GARBAGE_COLLECTOR: &str = "system:serviceaccount:kube-system:generic-garbage-collector";
const GROUPS: [&str; 2] = ["system:authenticated", "system:serviceaccounts"];
const CUSTOM: (&str, &str) = ("example.com", "custom resources");
const SECRETS: (&str, &str) = ("", "secrets");
const KINDS: [(&str, &str); 7] = [
    ("", "namespaces"),
    ("", "pods"),
    ("", "persistentvolumeclaims"),
    ("", "configmaps"),
    ("apps", "deployments"),
    ("apiextensions.k8s.io", "customresourcedefinitions"),
    CUSTOM,
];

fn trial(verb: &'static str, (group, resource): (&'static str, &'static str)) -> Trial {
    Trial { user: OPERATOR, verb, group, resource }
}

pub fn check_audit_policy(file: &Path) -> Vec<Check> {
    let text = std::fs::File::open(file).and_then(|file| {
        std::io::read_to_string(encoding_rs_io::DecodeReaderBytes::new(file.take(LARGEST_POLICY)))
    });
    // The parser's message would quote the file, which may be the wrong one and hold credentials.
    let policy = text.map_err(|error| error.to_string()).and_then(|text| {
        serde_saphyr::from_str::<Policy>(&text).map_err(|_| "it is not an audit Policy with rules".to_owned())
    });
    match policy {
        Ok(policy) => {
            or_else_well(policy.faults(), Topic::Audit, "the policy gives proven verdicts and logs no Secret")
        }
        Err(problem) => vec![
            Topic::Audit
                .says(Health::Error, format!("cannot read {}: {problem}", file.display()))
                .remedy("name the file that kube-apiserver has as --audit-policy-file"),
        ],
    }
}

impl Policy {
    fn faults(&self) -> Vec<Check> {
        let deletions: Vec<Trial> = (KINDS.map(|kind| trial("delete", kind)).into_iter())
            .chain([trial("deletecollection", CUSTOM), trial("create", ("", "pods/eviction"))])
            .chain([Trial { user: GARBAGE_COLLECTOR, ..trial("delete", ("apps", "replicasets")) }])
            .collect();
        let writes = ["create", "update", "patch"].into_iter();
        let writes = writes.flat_map(|verb| [("", "pods"), SECRETS, CUSTOM].map(|kind| trial(verb, kind)));
        let secret_verbs = ["get", "list", "create", "update", "patch", "delete", "deletecollection"];
        let secret_requests = secret_verbs.map(|verb| trial(verb, SECRETS)).into_iter();
        let secret_requests = secret_requests.chain([trial("create", ("", "serviceaccounts/token"))]);

        let unlogged = |trial: &Trial| self.level(trial).is_none();
        let bodiless = |trial: &Trial| self.level(trial).is_some_and(|level| level < Level::RequestResponse);
        let exposes = |trial: &Trial| match self.level(trial) {
            Some(Level::RequestResponse) => true,
            Some(Level::Request) => {
                trial.resource == SECRETS.1 && ["create", "update", "patch"].contains(&trial.verb)
            }
            _ => false,
        };
        let all_deletions = deletions.iter().copied().chain([trial("delete", SECRETS)]);
        [
            fault(
                Health::Error,
                secret_requests.filter(exposes),
                "logs Secret values or tokens in clear for",
            ),
            fault(
                Health::Error,
                all_deletions.filter(unlogged),
                "will not say who deleted, as it does not log",
            ),
            fault(
                Health::Warning,
                deletions.iter().copied().filter(bodiless),
                "cannot prove every deletion, as it omits the reply to",
            ),
            fault(
                Health::Warning,
                writes.filter(unlogged),
                "will not say who changed a finalizer or was refused, as it does not log",
            ),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// What is logged once the request is complete.
    fn level(&self, trial: &Trial) -> Option<Level> {
        let rule = self.rules.iter().find(|rule| rule.matches(trial))?;
        let is_omitted =
            self.omit_stages.iter().chain(&rule.omit_stages).any(|stage| stage == "ResponseComplete");
        serde_json::from_value(rule.level.as_str().into()).ok().filter(|_| !is_omitted)
    }
}

fn fault(health: Health, trials: impl Iterator<Item = Trial>, problem: &str) -> Option<Check> {
    let names: Vec<String> = trials.map(|trial| format!("{} {}", trial.verb, trial.resource)).collect();
    let summary = format!("the policy {problem}: {}", listed(&names));
    (!names.is_empty()).then(|| Topic::Audit.says(health, summary).remedy(USE_RECOMMENDED))
}

impl Rule {
    fn matches(&self, trial: &Trial) -> bool {
        let admits = |listed: &[String], own: &[&str]| {
            listed.is_empty() || listed.iter().any(|it| own.contains(&&**it))
        };
        let is_cluster_scoped = trial.resource == "customresourcedefinitions";
        admits(&self.users, &[trial.user])
            && admits(&self.user_groups, &GROUPS)
            && admits(&self.verbs, &[trial.verb])
            && admits(&self.namespaces, if is_cluster_scoped { &[""] } else { &[] })
            && self.non_resource_urls.is_empty()
            && (self.resources.is_empty() || self.resources.iter().any(|resources| resources.include(trial)))
    }
}

impl Resources {
    fn include(&self, trial: &Trial) -> bool {
        let (resource, subresource) = trial.resource.split_once('/').unwrap_or((trial.resource, ""));
        let patterns =
            ["*".to_owned(), trial.resource.to_owned(), format!("{resource}/*"), format!("*/{subresource}")];
        (self.group == trial.group || self.group == "*")
            && self.resource_names.is_empty()
            && (self.resources.is_empty() || self.resources.iter().any(|pattern| patterns.contains(pattern)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn faults(rules: &str) -> Vec<(Health, String)> {
        let policy: Policy = serde_saphyr::from_str(&format!("rules: [{rules}]")).unwrap();
        policy.faults().into_iter().map(|check| (check.status, check.summary)).collect()
    }

    #[test]
    fn the_recommended_policy_has_no_fault() {
        assert_eq!(serde_saphyr::from_str::<Policy>(RECOMMENDED_POLICY).unwrap().faults(), []);
    }

    #[test]
    fn metadata_alone_proves_less() {
        let [(Health::Warning, summary)] = &faults("{level: Metadata}")[..] else { panic!() };
        assert!(summary.contains("omits the reply to: delete namespaces"), "{summary}");
    }

    #[test]
    fn a_reply_to_a_delete_exposes_a_secret_and_its_request_does_not() {
        let [(Health::Error, summary)] = &faults(
            "{level: RequestResponse, verbs: [delete, deletecollection]}, \
            {level: RequestResponse, resources: [{resources: ['*/eviction']}]}, {level: Metadata}",
        )[..] else {
            panic!()
        };
        assert!(summary.ends_with("in clear for: delete secrets, deletecollection secrets"), "{summary}");
    }

    #[test]
    fn the_first_rule_that_matches_decides() {
        let silenced =
            faults(&format!("{{level: None, users: ['{GARBAGE_COLLECTOR}']}}, {{level: Metadata}}"));
        assert!(silenced[0].1.ends_with("does not log: delete replicasets"), "{silenced:?}");
        let elsewhere = "{level: None, namespaces: [kube-system]}, {level: None, nonResourceURLs: ['*']}, {level: Metadata}";
        assert_eq!(faults(elsewhere), faults("{level: Metadata}"));
        assert_eq!(faults("{level: Metadata, omitStages: [ResponseComplete]}"), faults("{level: None}"));
    }
}
