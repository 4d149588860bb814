//! Who is named for each field, from what the API server really logs and keeps in `managedFields`.

use kinquest_testkit::{Object, until};
use serde_json::{Value, json};

use super::mutator::{WEBHOOK, mutate_deployments};
use super::{Cast, recorder};

#[test]
fn a_field_goes_to_the_request_or_the_webhook_that_wrote_it() {
    let Cast { ns, admin, person, operator, helper } = Cast::new("fields");
    let sidecar = json!({"name": "proxy", "image": "proxy:1"});
    let patch = json!([{"op": "add", "path": "/spec/template/spec/containers/0", "value": sidecar}]);
    let _webhook = mutate_deployments(&admin, &ns, patch);
    let wanted = ns.deployment("web", 0);
    until("the webhook to be called", || {
        let trial = admin.send("POST", &format!("{}?dryRun=All", wanted.collection_path()), Some(&wanted));
        trial.is_ok_and(|made| made.to_string().contains("proxy:1"))
    });
    let web = person.create(&wanted);
    let image =
        json!([{"op": "replace", "path": "/spec/template/spec/containers/1/image", "value": "app:2"}]);
    operator.send("PATCH", &web.path(), Some(&image)).unwrap();
    helper.send("PATCH", &(web.path() + "/scale"), Some(&json!({"spec": {"replicas": 1}}))).unwrap();

    let ask = |command, flags: &[&str]| recorder().run(&[&[command, "--uid", web.uid()], flags].concat());
    let field = |blame: &Value, pointer: &str| {
        blame["fields"].as_array().unwrap().iter().find(|it| it["pointer"] == pointer).expect(pointer).clone()
    };
    let blame = until("the scaling to be credited", || {
        let blame = Some(ask("blame", &["-o", "json"])).filter(|output| output.code == 0)?.json();
        (field(&blame, "/spec/replicas")["actor"]["user"] == helper.username()).then_some(blame)
    });
    let containers = "/spec/template/spec/containers";
    for (pointer, basis, user) in [
        (format!("{containers}/0/image"), "webhook", None),
        (format!("{containers}/0/terminationMessagePath"), "admission", None),
        (format!("{containers}/1/name"), "request", Some(person.username())),
        (format!("{containers}/1/image"), "request", Some(operator.username())),
        ("/metadata/uid".to_owned(), "admission", None),
    ] {
        let field = field(&blame, &pointer);
        let found = json!([field["basis"], field["actor"]["user"], field["confidence"]]);
        assert_eq!(found, json!([basis, user, "proven"]), "{field:#}");
    }

    let text = ask("blame", &[]).stdout;
    let line = text.lines().find(|line| line.contains("image: proxy:1")).expect(&text);
    assert!(line.ends_with(&format!("webhook {WEBHOOK}, on a request by {}", person.username())), "{text}");
    let changes = ask("diff", &["--field", "spec.replicas", "-o", "json"]).json()["changes"].take();
    let writers: Vec<_> = changes.as_array().unwrap().iter().map(|change| &change["actor"]["user"]).collect();
    assert_eq!(writers, [person.username(), helper.username()]);
    let query = format!(
        "SELECT old, username, webhook FROM changes WHERE uid = '{}' AND new IN ('proxy:1', 'app:2') ORDER BY time",
        web.uid()
    );
    let app = &wanted["spec"]["template"]["spec"]["containers"][0]["image"];
    assert_eq!(
        recorder().json(&["sql", &query]),
        json!([{"old": null, "username": null, "webhook": WEBHOOK}, {"old": app, "username": operator.username(), "webhook": null}])
    );
}
