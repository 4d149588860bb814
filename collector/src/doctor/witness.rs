//! Whether a registered witness can do no harm.

use k8s_openapi::api::admissionregistration::v1::{ValidatingWebhook, ValidatingWebhookConfiguration};
use kube::{Api, ResourceExt};

use super::{Check, Health, Topic, or_else_well};
use crate::receivers::WITNESS_PATH;

const LONGEST_TIMEOUT_SECONDS: i32 = 5;

/// Nothing where none is registered, or where registrations cannot be read.
pub(super) async fn check(client: kube::Client) -> Vec<Check> {
    let configurations = Api::<ValidatingWebhookConfiguration>::all(client).list(&Default::default()).await;
    let mut checks = Vec::new();
    for configuration in configurations.into_iter().flatten() {
        let witnesses = configuration.webhooks.iter().flatten().filter(|webhook| is_witness(webhook));
        checks.extend(witnesses.flat_map(|webhook| judge(&configuration.name_any(), webhook)));
    }
    checks
}

fn is_witness(webhook: &ValidatingWebhook) -> bool {
    let path = webhook.client_config.service.as_ref().and_then(|service| service.path.as_ref());
    path.or(webhook.client_config.url.as_ref()).is_some_and(|address| address.contains(WITNESS_PATH))
}

fn judge(name: &str, webhook: &ValidatingWebhook) -> Vec<Check> {
    let fault = |health, problem, remedy| {
        let remedy = format!("{remedy} in the ValidatingWebhookConfiguration");
        Topic::Witness.says(health, format!("{name} {problem}")).remedy(remedy)
    };
    let mut faults = Vec::new();
    if webhook.failure_policy.as_deref() != Some("Ignore") {
        faults.push(fault(
            Health::Error,
            "blocks requests whenever kinquest is down",
            "set `failurePolicy: Ignore`",
        ));
    }
    if webhook.timeout_seconds.is_none_or(|seconds| seconds > LONGEST_TIMEOUT_SECONDS) {
        faults.push(fault(
            Health::Warning,
            "holds requests for long if kinquest hangs",
            "set `timeoutSeconds: 1`",
        ));
    }
    let mut rules = webhook.namespace_selector.iter().flat_map(|it| it.match_expressions.iter().flatten());
    if rules.any(|rule| rule.key == "kubernetes.azure.com/managedby" && rule.operator == "NotIn") {
        faults.push(fault(
            Health::Warning,
            "is kept out of kube-system and other namespaces by AKS",
            "remove that namespaceSelector, and set the annotation `admissions.enforcer/disabled: \"true\"`",
        ));
    }
    or_else_well(faults, Topic::Witness, format!("{name} is registered, and fails open"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_apis_defaults_are_both_faults() {
        let statuses =
            |webhook| judge("kinquest", &webhook).iter().map(|check| check.status).collect::<Vec<_>>();
        assert_eq!(statuses(ValidatingWebhook::default()), [Health::Error, Health::Warning]);
        let (failure_policy, timeout_seconds) = (Some("Ignore".to_owned()), Some(1));
        assert_eq!(
            statuses(ValidatingWebhook { failure_policy, timeout_seconds, ..Default::default() }),
            [Health::Ok]
        );
    }

    #[test]
    fn a_registration_that_aks_has_narrowed_is_a_warning() {
        let rule = serde_json::json!({"key": "kubernetes.azure.com/managedby", "operator": "NotIn", "values": ["aks"]});
        let webhook = serde_json::json!({
            "failurePolicy": "Ignore", "timeoutSeconds": 1, "namespaceSelector": {"matchExpressions": [rule]},
        });
        let checks = judge("kinquest", &serde_json::from_value(webhook).unwrap());
        assert!(matches!(&checks[..], [one] if one.status == Health::Warning && one.summary.contains("AKS")));
    }
}
