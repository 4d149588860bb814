use kinquest_model::{Change, Claim};

use super::*;

const LATEST: &str = "2026-03-14T12:00:05.999999Z";

fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {
        "creationTimestamp": "2026-03-14T11:00:00Z", "name": name, "namespace": "db", "resourceVersion": "7", "uid": format!("uid-{name}"),
    }})
}

/// A Secret, and a pod that was asked to go at 12:00:05.
pub fn pair() -> [Value; 2] {
    let (mut secret, mut pod) = (object("v1", "Secret", "login"), object("v1", "Pod", "web"));
    secret["data"] = json!({"password": PASSWORD});
    pod["metadata"]["deletionTimestamp"] = "2026-03-14T12:00:35Z".into();
    pod["metadata"]["deletionGracePeriodSeconds"] = 30.into();
    [secret, pod]
}

fn list(kind: &str, items: &[Value]) -> Value {
    json!({"apiVersion": "v1", "items": items, "kind": kind, "metadata": {}})
}

pub fn kubectl_outputs() -> [String; 6] {
    let (all, objects) = (list("List", &pair()), pair());
    let documents = objects.each_ref().map(yaml);
    [
        pretty(&all),
        yaml(&all),
        lines(objects.iter().map(pretty)),
        documents.join("---\n"),
        documents.concat(),
        yaml(&json!(objects)),
    ]
}

impl Imported {
    fn objects(&self) -> Vec<String> {
        self.revisions().iter().map(|it| format!("{} {}", it.key.resource, it.key.name)).collect()
    }

    fn whole_scopes(&self) -> Vec<String> {
        let scope = |record: &Record| match record {
            Record::Coverage(it) => {
                if let Claim::Ended { scope } = &it.claim {
                    Some(scope.clone())
                } else {
                    None
                }
            }
            _ => None,
        };
        let scopes = self.records.iter().filter_map(scope);
        scopes.map(|it| format!("{} in {}", it.resource.unwrap(), it.namespace.unwrap_or_default())).collect()
    }

    fn times(&self) -> Vec<(String, Dated)> {
        self.summary.dumps.iter().map(|it| (it.time.to_string(), it.dated)).collect()
    }
}

#[test]
fn kubectl_output_is_a_snapshot_at_its_latest_timestamp_however_it_was_saved() {
    let expected = imported(&kubectl_outputs()[0]);
    assert_eq!(expected.objects(), ["secrets login", "pods web"]);
    assert_eq!((expected.times(), expected.whole_scopes()), (vec![(LATEST.into(), Dated::Content)], vec![]));
    assert_eq!(expected.summary.suggestion.as_ref().unwrap().name, "web");
    for text in kubectl_outputs() {
        for (way, resave) in saved::RESAVINGS.iter().enumerate() {
            assert_eq!(imported(resave(&text)).records, expected.records, "way {way} of {text}");
        }
    }
}

#[test]
fn flags_date_a_dump_and_declare_it_complete() {
    let with = |at: &str| {
        let options = Options { at: at.parse().ok(), complete: true, ..Options::default() };
        Memory::default().import(&[("all.json", kubectl_outputs()[0].as_bytes())], options)
    };
    let dated = with("2026-03-15T00:00:00Z");
    assert_eq!(dated.times(), [("2026-03-15T00:00:00.000000Z".into(), Dated::Flag)]);
    assert_eq!(dated.whole_scopes(), ["pods in db", "secrets in db"]);
    assert!(with("2026-03-13T00:00:00Z").summary.refused[0].reason.contains("after --at"));
}

#[test]
fn watch_events_are_changes_that_were_seen_late() {
    let events =
        ["ADDED", "MODIFIED", "DELETED"].map(|kind| pretty(&json!({"type": kind, "object": pair()[1]})));
    let result = imported(lines(events));
    let changes: Vec<_> = result.revisions().iter().map(|it| (it.change, it.is_prompt())).collect();
    assert_eq!(changes, [(Change::Listed, false), (Change::Modified, false), (Change::Deleted, false)]);
}

#[test]
fn a_yaml_list_survives_its_length_a_bad_item_and_a_cut() {
    let mut item = object("v1", "ConfigMap", "a");
    item["data"] = json!({"text": "x".repeat(4000)});
    let numbered = |number: usize| {
        let mut item = item.clone();
        item["metadata"]["uid"] = number.to_string().into();
        item
    };
    let long = imported(yaml(&list("List", &(0..600).map(numbered).collect::<Vec<_>>())));
    assert_eq!((long.summary.objects, long.skipped()), (600, vec![]));
    let second_list = format!("- {}\n", "x".repeat(4000)).repeat(300);
    let two_lists = imported(format!("items:\n- [\n- {}\nevents:\n{second_list}", "x".repeat(20_000)));
    assert_eq!(two_lists.skipped()[0].0, Skip::BadYaml);
    let text = &kubectl_outputs()[1];
    let damaged = imported(text.replace("name: login", "name: [login"));
    assert_eq!((damaged.objects(), damaged.skipped()), (vec!["pods web".into()], vec![(Skip::BadYaml, 1)]));
    assert_eq!(damaged.summary.skipped[0].places, ["input:3"]);
    let cut = imported(&text[..text.find("deletionTimestamp").unwrap()]);
    assert_eq!((cut.objects(), cut.skipped()), (vec!["secrets login".into()], vec![(Skip::CutOff, 1)]));
}

#[test]
fn a_must_gather_states_its_time_and_holds_its_lists_whole() {
    let mut page = list("SecretList", &pair()[..1]);
    page["metadata"]["continue"] = "more".into();
    let result = imported(gzip(tar(&[
        ("mg/image/namespaces/db/core/pods.yaml", yaml(&list("PodList", &pair()[1..])).as_bytes()),
        ("mg/image/namespaces/db/core/services.yaml", yaml(&list("ServiceList", &[])).as_bytes()),
        ("mg/image/namespaces/db/core/secrets.yaml", yaml(&page).as_bytes()),
        ("mg/image/namespaces/db/x.io/geese/a.yaml", yaml(&object("x.io/v1", "Goose", "a")).as_bytes()),
        ("mg/image/namespaces/db/pods/web/app/app/logs/current.log", b"2026-03-14T12:00:01.5Z Starting\n"),
        (
            "mg/image/timestamp",
            b"2026-03-14 14:00:00.1 +0100 CET m=+0.3\n2026-03-14 14:02:00.5 +0100 CET m=+120.7\n",
        ),
    ])));
    assert_eq!(result.objects(), ["pods web", "secrets login", "geese.x.io a"]);
    assert_eq!(result.times(), [("2026-03-14T13:02:00.500000Z".into(), Dated::Stated)]);
    assert_eq!(result.whole_scopes(), ["pods in db", "services in db"]);
    assert_eq!(result.logs()[0].origin, "db/web/app");
    assert_eq!(result.summary.formats, [(Format::MustGather, 3), (Format::ControllerLog, 1)].into());
}

#[test]
fn a_support_bundle_has_bare_arrays_and_logs_without_a_year() {
    let result = imported(tar(&[
        (
            "b/cluster-resources/custom-resources/geese.x.io/db.yaml",
            yaml(&json!([object("x.io/v1", "Goose", "a")])).as_bytes(),
        ),
        (
            "b/cluster-resources/pods/logs/db/web/app-previous.log",
            b"I0314 10:00:00.000001 1 a.go:1] Starting\n",
        ),
        ("b/cluster-resources/pods-errors.json", b"[\"forbidden\"]"),
    ]));
    assert_eq!(
        (result.objects(), result.whole_scopes()),
        (vec!["geese.x.io a".into()], vec!["geese.x.io in db".into()])
    );
    assert_eq!(result.logs()[0].time.to_string(), "2026-03-14T10:00:00.000001Z");
    assert_eq!(result.skipped(), [(Skip::UnknownFile, 1)]);
}

#[test]
fn cluster_info_gives_items_their_kind_and_logs_their_container() {
    let pods = pretty(&list("PodList", &[json!({"metadata": pair()[1]["metadata"]})]));
    let marker = |word| format!("==== {word} logs for container app of pod db/web ====\n");
    let log = format!("{}{{\"ts\":\"{LATEST}\",\"msg\":\"Starting\"}}{}", marker("START"), marker("END"));
    let folder = imported(tar(&[("d/db/pods.json", pods.as_bytes()), ("d/db/web/logs.txt", log.as_bytes())]));
    let stream = imported(format!("{pods}\n{log}"));
    for result in [&folder, &stream] {
        assert_eq!((result.objects(), result.skipped()), (vec!["pods web".into()], vec![]));
        assert_eq!(result.logs()[0].origin, "db/web/app");
    }
    assert_eq!(folder.whole_scopes(), ["pods in db"]);
}

#[test]
fn files_that_only_look_like_one_dump_stay_apart() {
    let [monday, tuesday] = pair().map(|it| pretty(&list("List", &[it])));
    let result =
        imported(tar(&[("d/mon/pods.json", monday.as_bytes()), ("d/tue/pods.json", tuesday.as_bytes())]));
    assert_eq!((result.times().len(), result.whole_scopes()), (2, vec![]));
}

#[test]
fn a_definition_in_the_dump_gives_the_plural() {
    let mut definition = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "geese.x.io");
    definition["spec"] =
        json!({"group": "x.io", "names": {"kind": "Goose", "plural": "geese"}, "versions": [{"name": "v1"}]});
    assert_eq!(imported(lines([object("x.io/v1", "Goose", "a"), definition])).objects()[0], "geese.x.io a");
}

#[test]
fn a_dump_of_another_cluster_is_refused_whole() {
    let dump = |uid: &str| {
        let mut system = object("v1", "Namespace", "kube-system");
        system["metadata"]["uid"] = uid.into();
        lines(pair().into_iter().chain([system]))
    };
    let other = tar(&[
        ("mg/cluster-scoped-resources/core/all.json", dump("2").as_bytes()),
        ("mg/namespaces/db/pods/web/app/app/logs/current.log", b"2026-03-14T12:00:01.5Z Starting\n"),
    ]);
    let result = Memory::default().import(&[("a", dump("1").as_bytes()), ("b", &other)], Options::default());
    assert_eq!((result.summary.objects, result.summary.refused[0].name.as_str()), (3, "b/mg"));
    assert!(result.logs().is_empty());
}
