//! The commands that fetch one deletion's audit records from a managed control plane.

use std::time::Duration;

use kinquest_model::{ObjectKey, Span, Time, shell_word};
use serde_json::Value;

/// An object's own timestamps have whole seconds, and a provider may date a record by its arrival.
const MARGIN: Duration = Duration::from_secs(120);
const FILE: &str = "audit.json";

#[derive(Debug, PartialEq, Eq)]
enum Provider<'a> {
    Eks { region: &'a str, cluster: &'a str },
    Gke { project: &'a str, cluster: &'a str },
    Aks,
}

/// What to run to learn who deleted an object: for the provider that the connection shows, or else for each.
pub fn advice(server: &str, context: &str, key: &ObjectKey, deleted: Time) -> Vec<String> {
    let span = Span::instant(deleted.whole_second()).widened(MARGIN);
    let providers = match recognise(server, context) {
        Some(provider) => vec![provider],
        None => vec![
            Provider::Eks { region: "REGION", cluster: "CLUSTER" },
            Provider::Gke { project: "PROJECT", cluster: "CLUSTER" },
            Provider::Aks,
        ],
    };
    let step = |provider: &Provider| format!("{} > {FILE}", provider.command(key, span));
    providers.iter().map(step).collect()
}

/// By the names that each provider's own tool writes into a kubeconfig.
fn recognise<'a>(server: &'a str, context: &'a str) -> Option<Provider<'a>> {
    let host = server.trim_start_matches("https://").split([':', '/']).next().unwrap_or_default();
    if let ["arn", _, "eks", region, _, resource] = context.split(':').collect::<Vec<_>>()[..] {
        return Some(Provider::Eks { region, cluster: resource.trim_start_matches("cluster/") });
    }
    if let ["gke" | "connectgateway", project, _, cluster] = context.split('_').collect::<Vec<_>>()[..] {
        return Some(Provider::Gke { project, cluster });
    }
    if let Some(rest) = host.strip_suffix(".eks.amazonaws.com") {
        // eksctl names a context USER@CLUSTER.REGION.eksctl.io.
        let named =
            context.strip_suffix(".eksctl.io").and_then(|name| name.rsplit('@').next()?.split('.').next());
        return Some(Provider::Eks { region: rest.rsplit('.').next()?, cluster: named.unwrap_or("CLUSTER") });
    }
    host.ends_with(".azmk8s.io").then_some(Provider::Aks)
}

impl Provider<'_> {
    /// Requests to the collection count too, because a `deletecollection` names no object.
    fn command(&self, key: &ObjectKey, span: Span) -> String {
        let quoted = |text: &str| Value::from(text).to_string();
        let (resource, name) = (quoted(&key.resource.resource), quoted(&key.name));
        let [from, to] = [span.from, span.to].map(|time| time.utc().format("%Y-%m-%dT%H:%M:%SZ"));
        let line = |words: &[&str]| words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ");
        match self {
            Provider::Eks { region, cluster } => {
                let filter = format!(
                    r#"{{ $.objectRef.resource = {resource} && ($.objectRef.name = {name} || $.verb = "deletecollection") }}"#
                );
                let [start, end] = [span.from, span.to].map(|time| time.utc().timestamp_millis());
                format!(
                    "aws logs filter-log-events --output json {} --log-stream-name-prefix kube-apiserver-audit \
                     --start-time {start} --end-time {end} --filter-pattern {}",
                    line(&["--region", region, "--log-group-name", &format!("/aws/eks/{cluster}/cluster")]),
                    shell_word(&filter)
                )
            }
            Provider::Gke { project, cluster } => {
                let filter = format!(
                    r#"resource.type="k8s_cluster" resource.labels.cluster_name={} timestamp>="{from}" timestamp<="{to}" (protoPayload.resourceName:{} OR protoPayload.methodName:{})"#,
                    quoted(cluster),
                    quoted(&format!("{}/{}", key.resource.resource, key.name)),
                    quoted(&format!("{}.deletecollection", key.resource.resource)),
                );
                format!("gcloud logging read --format json {}", line(&["--project", project, &filter]))
            }
            Provider::Aks => {
                let query = format!(
                    r#"union AKSAudit, AKSAuditAdmin | where RequestReceivedTime between (datetime({from}) .. datetime({to})) and ObjectRef.resource == {resource} and (ObjectRef.name == {name} or Verb == "deletecollection")"#
                );
                format!(
                    "az monitor log-analytics query --output json --workspace WORKSPACE_ID --analytics-query {}",
                    shell_word(&query)
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use kinquest_model::GroupResource;

    use super::*;

    fn commands(server: &str, context: &str, name: &str) -> Vec<String> {
        let key = ObjectKey::new(GroupResource::named("secrets"), "shop", name);
        advice(server, context, &key, "2026-03-01T12:00:00.4Z".parse().unwrap())
    }

    #[test]
    fn a_provider_that_is_recognised_gets_one_command_with_its_names_filled_in() {
        let eks = "https://0a1b.gr7.eu-west-1.eks.amazonaws.com";
        for (server, context, expected) in [
            (
                eks,
                "arn:aws:eks:eu-west-1:111122223333:cluster/prod",
                "--region eu-west-1 --log-group-name /aws/eks/prod/cluster",
            ),
            (eks, "me@example.com@prod.eu-west-1.eksctl.io", "/aws/eks/prod/cluster"),
            (eks, "renamed", "--start-time 1772366280000 --end-time 1772366520000"),
            (
                "https://192.0.2.1",
                "gke_acme-1_europe-west1_prod",
                r#"--project acme-1 'resource.type="k8s_cluster" resource.labels.cluster_name="prod""#,
            ),
            (
                "https://prod-1.hcp.westeurope.azmk8s.io:443",
                "prod",
                "datetime(2026-03-01T11:58:00Z) .. datetime(2026-03-01T12:02:00Z)",
            ),
        ] {
            let found = commands(server, context, "login");
            assert!(
                matches!(&found[..], [one] if one.contains(expected) && one.contains("login")),
                "{found:?}"
            );
        }
    }

    #[test]
    fn otherwise_each_is_offered_and_a_name_stays_inside_its_quotes() {
        let found = commands("https://127.0.0.1:6443", "kind-kind", r#"a'b"$(c)"#);
        assert_eq!(found.len(), 3);
        assert!(found.iter().all(|command| command.contains(r#"a'\''b\"$(c)""#)), "{found:?}");
    }
}
