//! The commands that fetch one deletion's audit records from a managed control plane.

#[cfg(test)]
mod tests;

use std::time::Duration;

use kinquest_model::{ObjectKey, Span, Time, shell_word};
use serde_json::{Value, json};

/// An object's own timestamps have whole seconds, and a provider may date a record by its arrival.
const MARGIN: Duration = Duration::from_secs(120);
const FILE: &str = "audit.json";
const LOG_ANALYTICS: &str = "https://api.loganalytics.io";
/// Stands for an AKS cluster's resource id in a query.
const RESOURCE_ID: &str = "CLUSTER_RESOURCE_ID";

/// What to run to learn who deleted an object.
pub struct Advice {
    /// Says which command is for what.
    pub heading: &'static str,
    /// Each is enough by itself.
    pub commands: Vec<String>,
}

enum Provider<'a> {
    Eks { region: &'a str, cluster: &'a str },
    Gke { project: &'a str, location: Option<&'a str>, cluster: &'a str },
    Aks { host: &'a str },
}

/// The requests to look for. Those to the collection count too, because a `deletecollection` names no object.
struct Search<'a> {
    key: &'a ObjectKey,
    span: Span,
}

/// For the provider that the connection shows, or else for each. `deleted` is the time that `body`'s stamp gives.
pub fn advice(server: &str, context: &str, key: &ObjectKey, body: &Value, deleted: Time) -> Advice {
    let span =
        Span::new(earliest(key, body).unwrap_or(deleted).min(deleted).whole_second(), deleted.whole_second());
    let search = Search { key, span: span.widened(MARGIN) };
    let (heading, commands) = match recognise(server, context) {
        Some(Provider::Eks { region, cluster }) => ("On EKS", vec![search.eks(region, cluster)]),
        Some(Provider::Gke { project, location, cluster }) => {
            ("On GKE", vec![search.gke(project, location, cluster)])
        }
        Some(Provider::Aks { host }) => (
            "On AKS, from its own tables, from AzureDiagnostics, or from a table on the Basic plan",
            search.aks(Some(host)).into(),
        ),
        None => {
            let [aks, ..] = search.aks(None);
            let gke = search.gke("PROJECT", Some("LOCATION"), "CLUSTER");
            ("On a managed cluster", vec![search.eks("REGION", "CLUSTER"), gke, aks])
        }
    };
    Advice { heading, commands: commands.iter().map(|command| format!("{command} > {FILE}")).collect() }
}

/// A later delete that cuts a pod's grace period to 0 or 1 moves its stamp to that moment, and leaves no trace
/// of the first. That may then have come at any time since the pod was made.
fn earliest(key: &ObjectKey, body: &Value) -> Option<Time> {
    let metadata = &body["metadata"];
    let may_have_moved = key.resource.is("pods") && metadata["deletionGracePeriodSeconds"].as_i64()? <= 1;
    metadata["creationTimestamp"].as_str()?.parse().ok().filter(|_| may_have_moved)
}

/// By the names that each provider's own tool writes into a kubeconfig.
fn recognise<'a>(server: &'a str, context: &'a str) -> Option<Provider<'a>> {
    let host = server.trim_start_matches("https://").split([':', '/']).next().unwrap_or_default();
    if let ["arn", _, "eks", region, _, resource] = context.split(':').collect::<Vec<_>>()[..] {
        return Some(Provider::Eks { region, cluster: resource.trim_start_matches("cluster/") });
    }
    if let [tool @ ("gke" | "connectgateway"), project, location, cluster] =
        context.split('_').collect::<Vec<_>>()[..]
    {
        // The gateway gives the location of a fleet membership, which need not be the cluster's.
        return Some(Provider::Gke { project, location: (tool == "gke").then_some(location), cluster });
    }
    if let Some(rest) = host.strip_suffix(".eks.amazonaws.com") {
        // eksctl names a context USER@CLUSTER.REGION.eksctl.io.
        let named =
            context.strip_suffix(".eksctl.io").and_then(|name| name.rsplit('@').next()?.split('.').next());
        return Some(Provider::Eks { region: rest.rsplit('.').next()?, cluster: named.unwrap_or("CLUSTER") });
    }
    host.ends_with(".azmk8s.io").then_some(Provider::Aks { host })
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

fn line(words: &[&str]) -> String {
    words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")
}

impl Search<'_> {
    fn times(&self) -> [String; 2] {
        [self.span.from, self.span.to].map(|time| time.utc().format("%Y-%m-%dT%H:%M:%SZ").to_string())
    }

    fn in_namespace(&self, condition: impl Fn(&str) -> String) -> String {
        if self.key.namespace.is_empty() { String::new() } else { condition(&self.key.namespace) }
    }

    fn eks(&self, region: &str, cluster: &str) -> String {
        let filter = format!(
            r#"{{ $.objectRef.resource = {}{} && ($.objectRef.name = {} || $.verb = "deletecollection") }}"#,
            quoted(&self.key.resource.resource),
            self.in_namespace(|it| format!(" && $.objectRef.namespace = {}", quoted(it))),
            quoted(&self.key.name),
        );
        let [start, end] = [self.span.from, self.span.to].map(|time| time.utc().timestamp_millis());
        format!(
            "aws logs filter-log-events --output json {} --log-stream-name-prefix kube-apiserver-audit \
             --start-time {start} --end-time {end} --filter-pattern {}",
            line(&["--region", region, "--log-group-name", &format!("/aws/eks/{cluster}/cluster")]),
            shell_word(&filter)
        )
    }

    fn gke(&self, project: &str, location: Option<&str>, cluster: &str) -> String {
        let ([from, to], resource) = (self.times(), &self.key.resource.resource);
        let collection = self.in_namespace(|it| format!("namespaces/{it}/")) + resource;
        let filter = format!(
            r#"resource.type="k8s_cluster" resource.labels.cluster_name={}{} timestamp>="{from}" timestamp<="{to}" (protoPayload.resourceName:{} OR protoPayload.methodName:{})"#,
            quoted(cluster),
            location.map(|it| format!(" resource.labels.location={}", quoted(it))).unwrap_or_default(),
            quoted(&format!("{collection}/{}", self.key.name)),
            quoted(&format!("{resource}.deletecollection")),
        );
        format!("gcloud logging read --format json {}", line(&["--project", project, &filter]))
    }

    /// A workspace may hold many clusters' logs, and nothing in a kubeconfig but the host names one for sure.
    fn aks(&self, host: Option<&str>) -> [String; 3] {
        let look_up = |host: &str| {
            let query = format!("[?fqdn=='{host}' || privateFqdn=='{host}'].id");
            format!(r#""$(az aks list --output tsv --query {})""#, shell_word(&query))
        };
        let word = |query: String| match host.zip(query.split_once(RESOURCE_ID)) {
            Some((host, (before, after))) => shell_word(before) + &look_up(host) + &shell_word(after),
            None => shell_word(&query),
        };
        let [from, to] = self.times();
        let (cluster, during) = (
            format!(r#"_ResourceId =~ "{RESOURCE_ID}""#),
            format!("between (datetime({from}) .. datetime({to}))"),
        );
        let about = |object: &str, verb: &str| {
            format!(
                r#"{object}.resource == {}{} and ({object}.name == {} or {verb} == "deletecollection")"#,
                quoted(&self.key.resource.resource),
                self.in_namespace(|it| format!(" and {object}.namespace == {}", quoted(it))),
                quoted(&self.key.name),
            )
        };
        let (columns, text) =
            (about("ObjectRef", "Verb"), about("parse_json(log_s).objectRef", "parse_json(log_s).verb"));
        let analytics = |query| {
            format!(
                "az monitor log-analytics query --output json --workspace WORKSPACE_ID --analytics-query {}",
                word(query)
            )
        };
        // The Basic plan answers only /search, on one table, with the time outside the query.
        let search = format!("{LOG_ANALYTICS}/v1/workspaces/WORKSPACE_ID/search?timespan={from}/{to}");
        let body = json!({"query": format!("AKSAuditAdmin | where {cluster} and {columns}")});
        [
            analytics(format!(
                "union AKSAudit, AKSAuditAdmin | where {cluster} and RequestReceivedTime {during} and {columns}"
            )),
            analytics(format!(
                r#"AzureDiagnostics | where {cluster} and TimeGenerated {during} and Category startswith "kube-audit" and {text}"#
            )),
            format!(
                "az rest --method post {} --body {}",
                line(&["--resource", LOG_ANALYTICS, "--url", &search]),
                word(body.to_string())
            ),
        ]
    }
}
