//! What a file's place in a dump says of it.

use kinquest_model::GroupResource;

use crate::import::format::Format;

const CLUSTER_INFO_LISTS: [&str; 7] =
    ["events", "replication-controllers", "services", "daemonsets", "deployments", "replicasets", "pods"];

#[derive(Debug, Default)]
pub struct Layout {
    /// Without the suffix of its compression.
    pub file_name: String,
    /// The folder of the dump that the file is part of, and the tool that made it.
    pub dump: Option<(String, Format)>,
    /// The namespace that a typed list in this place holds whole; empty for the cluster's scope.
    pub lists: Option<String>,
    pub resource: Option<GroupResource>,
    /// `namespace/pod/container`, for a log.
    pub container: Option<String>,
    /// It states when the dump was taken.
    pub is_timestamp: bool,
    /// It holds no evidence, or holds a copy.
    pub is_ignored: bool,
}

impl Layout {
    pub fn of(path: &str) -> Layout {
        let path = path.trim_end_matches(".gz").trim_end_matches(".zst");
        let steps: Vec<&str> = path.split('/').filter(|step| *step != ".").collect();
        let file = steps.last().copied().unwrap_or_default();
        // The longest match, so that a namespace may be called `namespaces` and a pod `cluster`.
        let found = (0..steps.len()).find_map(|at| Some((at, match_at(&steps[at..])?)));
        let (at, mut layout) = found.unwrap_or_default();
        if let Some((root, _)) = &mut layout.dump {
            *root = steps[..at].join("/");
        }
        layout.is_ignored |=
            [".html", ".patch", ".audit_logs_listing", "-errors.json"].iter().any(|it| file.ends_with(it));
        Layout { file_name: file.to_owned(), ..layout }
    }

    fn within(format: Format) -> Layout {
        Layout { dump: Some((String::new(), format)), ..Layout::default() }
    }

    fn listing(self, namespace: &str) -> Layout {
        Layout { lists: Some(namespace.to_owned()), ..self }
    }

    fn holding(self, group: &str, plural: &str) -> Layout {
        Layout {
            resource: Some(GroupResource::new(if group == "core" { "" } else { group }, plural)),
            ..self
        }
    }

    fn log_of(self, namespace: &str, pod: &str, container: &str) -> Layout {
        Layout { container: Some(format!("{namespace}/{pod}/{container}")), ..self }
    }
}

fn stem(file: &str) -> &str {
    file.rsplit_once('.').map_or(file, |(stem, _)| stem)
}

fn is_data(file: &str) -> bool {
    file.ends_with(".json") || file.ends_with(".yaml")
}

fn is_group(folder: &str) -> bool {
    folder.contains('.') || ["core", "apps", "batch", "autoscaling", "policy", "extensions"].contains(&folder)
}

/// `v1`, or `apps-v1`.
fn is_api_version(folder: &str) -> bool {
    matches!(folder.rsplit('-').next().unwrap_or_default().as_bytes(), [b'v', b'0'..=b'9', ..])
}

fn match_at(steps: &[&str]) -> Option<Layout> {
    let [must_gather, crust, bundle, cluster_info] =
        [Format::MustGather, Format::CrustGather, Format::SupportBundle, Format::ClusterInfo]
            .map(Layout::within);
    Some(match *steps {
        ["cluster-resources", ref rest @ ..] => support_bundle(bundle, rest),
        ["cluster-info", "cluster_version.json"] => bundle,
        ["timestamp"] => Layout { is_timestamp: true, ..must_gather },
        ["collected.timestamp"] => Layout { is_timestamp: true, ..crust },

        ["namespaces", namespace, "v1", "pod", pod, container, _] => crust.log_of(namespace, pod, container),
        ["namespaces", _, api, _, _] | ["cluster", api, _, _] if is_api_version(api) => crust,

        ["cluster-scoped-resources", group, file] => must_gather.holding(group, stem(file)).listing(""),
        ["cluster-scoped-resources", group, plural, _] => must_gather.holding(group, plural),
        ["namespaces", namespace, file] if stem(file) == namespace => must_gather,
        ["namespaces", _, "pods", pod, file] if stem(file) == pod => must_gather,
        ["namespaces", namespace, "pods", pod, container, _, "logs", _, ..] => {
            must_gather.log_of(namespace, pod, container)
        }
        ["namespaces", namespace, group, file] if is_group(group) => {
            must_gather.holding(group, stem(file)).listing(namespace)
        }
        ["namespaces", _, group, plural, _] if is_group(group) => must_gather.holding(group, plural),

        [file] if stem(file) == "nodes" && is_data(file) => cluster_info.holding("", "nodes").listing(""),
        [namespace, file] if CLUSTER_INFO_LISTS.contains(&stem(file)) && is_data(file) => {
            cluster_info.listing(namespace)
        }
        [_, _, "logs.txt"] => cluster_info,

        // The kubelet's own files.
        ["pods", folder, container, _] => {
            let [namespace, pod, _] = folder.split('_').collect::<Vec<_>>()[..] else { return None };
            Layout::default().log_of(namespace, pod, container)
        }
        ["containers", file] => {
            let [pod, namespace, container] = file.split('_').collect::<Vec<_>>()[..] else { return None };
            Layout::default().log_of(namespace, pod, container.rsplit_once('-')?.0)
        }
        _ => return None,
    })
}

fn support_bundle(bundle: Layout, steps: &[&str]) -> Layout {
    let custom = |bundle, name: &str| Layout { resource: Some(GroupResource::named(name)), ..bundle };
    match *steps {
        ["pods", "logs", namespace, pod, file] => {
            bundle.log_of(namespace, pod, stem(file).trim_end_matches("-previous"))
        }
        ["auth-cani-list" | "image-pull-secrets", ..] | ["groups.json"] => {
            Layout { is_ignored: true, ..bundle }
        }
        ["custom-resources", name, file] => custom(bundle, name).listing(stem(file)),
        ["custom-resources", file] => custom(bundle, stem(file)).listing(""),
        [_, file] => bundle.listing(stem(file)),
        [_] => bundle.listing(""),
        _ => bundle,
    }
}
