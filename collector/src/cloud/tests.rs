use std::process::Command;

use kinquest_model::GroupResource;

use super::*;

const EKS: &str = "https://0a1b.gr7.eu-west-1.eks.amazonaws.com";
const AKS: &str = "https://prod-1.hcp.westeurope.azmk8s.io:443";
const AKS_ID: &str =
    "/subscriptions/1/resourcegroups/g/providers/Microsoft.ContainerService/managedClusters/prod";

/// The arguments that each command gives its tool, once a shell has read it. Functions stand in for the tools.
fn arguments(server: &str, context: &str, key: &ObjectKey, body: &Value) -> Vec<Vec<String>> {
    let tools = format!(
        r#"aws() {{ printf '%s\n' "$@"; }}; gcloud() {{ aws "$@"; }}
        az() {{ case "$*" in "aks list "*"fqdn=='prod-1.hcp.westeurope.azmk8s.io'"*) echo {AKS_ID} ;; *) aws "$@" ;; esac; }}"#
    );
    let run = |command: &String| {
        let folder = tempfile::tempdir().unwrap();
        let status =
            Command::new("sh").arg("-c").arg(format!("{tools}\n{command}")).current_dir(&folder).status();
        assert!(status.unwrap().success(), "{command}");
        std::fs::read_to_string(folder.path().join(FILE)).unwrap().lines().map(str::to_owned).collect()
    };
    advice(server, context, key, body, "2026-03-01T12:00:00.4Z".parse().unwrap())
        .commands
        .iter()
        .map(run)
        .collect()
}

fn key(resource: &str, name: &str) -> ObjectKey {
    ObjectKey::new(GroupResource::named(resource), "shop", name)
}

#[test]
fn a_provider_that_is_recognised_gets_its_names_filled_in() {
    for (server, context, expected) in [
        (
            EKS,
            "arn:aws:eks:eu-west-1:111122223333:cluster/prod",
            "--region eu-west-1 --log-group-name /aws/eks/prod/cluster",
        ),
        (EKS, "me@example.com@prod.eu-west-1.eksctl.io", "/aws/eks/prod/cluster"),
        (EKS, "renamed", r#"$.objectRef.namespace = "shop""#),
        (
            "https://192.0.2.1",
            "gke_acme-1_europe-west1_prod",
            r#"--project acme-1 resource.type="k8s_cluster" resource.labels.cluster_name="prod" resource.labels.location="europe-west1""#,
        ),
        ("https://192.0.2.1", "connectgateway_acme-1_global_prod", r#"cluster_name="prod" timestamp"#),
    ] {
        let found = arguments(server, context, &key("secrets", "login"), &Value::Null).concat().join(" ");
        assert!(found.contains(expected) && found.matches("login").count() == 1, "{found}");
    }
}

#[test]
fn each_aks_query_keeps_to_the_cluster_and_the_basic_plans_to_its_limits() {
    let [tables, diagnostics, basic] = &arguments(AKS, "renamed", &key("secrets", "login"), &Value::Null)[..]
    else {
        panic!("there are three")
    };
    let body: Value = serde_json::from_str(basic.last().unwrap()).unwrap();
    let queries = [tables.last().unwrap(), diagnostics.last().unwrap(), body["query"].as_str().unwrap()];
    for (query, table) in
        queries.into_iter().zip(["union AKSAudit, AKSAuditAdmin", "AzureDiagnostics", "AKSAuditAdmin"])
    {
        assert!(query.starts_with(&format!(r#"{table} | where _ResourceId =~ "{AKS_ID}" and"#)), "{query}");
        let has_times = query.contains("datetime(2026-03-01T11:58:00Z) .. datetime(2026-03-01T12:02:00Z)");
        assert!(query.contains(r#".name == "login""#) && has_times == (table != "AKSAuditAdmin"), "{query}");
    }
    assert!(
        basic.iter().any(|it| it.ends_with("/search?timespan=2026-03-01T11:58:00Z/2026-03-01T12:02:00Z"))
    );
}

#[test]
fn a_pod_whose_stamp_may_have_moved_is_looked_for_since_it_was_made() {
    for (resource, grace, start) in [
        ("pods", 0, "1772236680000"),
        ("pods", 1, "1772236680000"),
        ("pods", 30, "1772366280000"),
        ("secrets", 0, "1772366280000"),
    ] {
        let body = json!({"metadata": {"creationTimestamp": "2026-02-28T00:00:00Z", "deletionGracePeriodSeconds": grace}});
        let found = arguments(EKS, "renamed", &key(resource, "web"), &body).concat().join(" ");
        assert!(found.contains(&format!("--start-time {start} --end-time 1772366520000")), "{found}");
    }
}

#[test]
fn an_unknown_provider_gets_one_of_each_and_a_name_stays_text() {
    for server in ["https://127.0.0.1:6443", AKS] {
        let found = arguments(server, "kind-kind", &key("secrets", "a'b$(exit 1)"), &Value::Null);
        assert_eq!(found.len(), 3);
        assert!(found.iter().all(|words| words.last().unwrap().contains("a'b$(exit 1)")), "{found:?}");
    }
}
