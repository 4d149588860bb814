//! The simulated API server answers, logs and announces each kind of request as a real one does.

use kinquest_model::redact::Redactor;
use kinquest_model::{Record, Request, Span, Time};
use kinquest_simulation::cluster::{
    Action, BACKUP, CLEANUP, Call, Distribution, Edit, Exchange, Kind, Object, Options, Selector, Server,
    Uid, Who,
};
use kinquest_simulation::evidence::{Detail, request};
use kinquest_testkit::{Client, ControlPlane, Object as _, until};
use serde_json::{Value, json};

fn script(namespace: &'static str) -> Vec<Call> {
    let [plain, held, old, new] =
        ["plain", "held", "old", "new"].map(|name| Kind::ConfigMap.at(namespace, name));
    let [evicted, finished] = ["evicted", "finished"].map(|name| Kind::Pod.at(namespace, name));
    let (by, make) = (Who::Alice, |key: &_| Who::Alice.creates(Object::new(Clone::clone(key))));
    let delete = |key, options| by.calls(key, Action::Delete(options));
    vec![
        make(&plain),
        make(&plain),
        by.patches(&plain, Edit::Spec(2)).dry(),
        by.patches(&plain, Edit::Spec(2)),
        by.patches(&plain, Edit::Nothing),
        by.calls(&plain, Action::Update(Edit::Spec(3))),
        by.calls(&plain, Action::Update(Edit::Spec(3))),
        delete(&plain, Options { uid: Some(Uid(0)), ..Options::default() }),
        by.deletes(&plain).dry(),
        by.deletes(&plain),
        by.deletes(&plain),
        by.calls(&held, Action::Apply(1)),
        by.calls(&held, Action::Apply(1)),
        by.patches(&held, Edit::Add(CLEANUP)),
        by.deletes(&held).dry(),
        by.deletes(&held),
        by.deletes(&held),
        make(&held),
        by.patches(&held, Edit::Add(BACKUP)),
        make(&old),
        make(&new),
        by.patches(&old, Edit::Tier("old")),
        by.sweeps(&old, Selector::All).dry(),
        by.sweeps(&old, Selector::Tier("old")),
        by.sweeps(&old, Selector::NotNamed("new")),
        by.patches(&held, Edit::Remove(CLEANUP)),
        make(&evicted),
        make(&finished),
        by.patches(&finished, Edit::Phase("Succeeded")),
        by.sweeps(&finished, Selector::Phase("Succeeded")),
        by.calls(&evicted, Action::Evict).dry(),
        by.calls(&evicted, Action::Evict),
        by.deletes(&evicted),
        delete(&evicted, Options { grace: Some(0), ..Options::default() }),
        delete(&new, Options { policy: Some("Foreground"), ..Options::default() }),
    ]
}

fn simulate(namespace: &'static str) -> Vec<Exchange> {
    let (mut server, now) = (Server::default(), Time::now());
    server.handle(&Who::Alice.creates(Object::new(Kind::Namespace.at("", namespace))), None, "kubectl", now);
    let exchange = |call: Call| {
        let found = server.get(&call.key).cloned();
        let (reply, events) = server.handle(&call, found.as_ref().map(|it| &***it), "kubectl", now);
        Exchange {
            call,
            server: 0,
            span: Span::instant(now),
            committed: now,
            read: found.clone(),
            found,
            reply,
            events,
        }
    };
    script(namespace).into_iter().map(exchange).collect()
}

fn send(client: &Client, Exchange { call, read, .. }: &Exchange) {
    // No kubelet is to act on these pods.
    let text = call.body(read.as_ref().map(|it| &***it)).replace("node-1", "no-node");
    let mut body: Value = serde_json::from_str(&text).unwrap();
    let method = match call.action {
        Action::Apply(_) => return drop(client.apply(&body)),
        Action::Create(_) | Action::Evict => "POST",
        Action::Patch(_) => "PATCH",
        Action::Delete(_) | Action::Sweep(_) => "DELETE",
        Action::Update(_) => {
            let stored = client.get(&body).unwrap();
            body = body.with(
                json!({"metadata": {"uid": stored.uid(), "resourceVersion": stored.resource_version()}}),
            );
            "PUT"
        }
    };
    let _ = client.send(method, &call.uri(), Some(&body));
}

/// What kinquest reads of an object.
fn gist(object: &Value) -> Value {
    let metadata = &object["metadata"];
    let entries = metadata["managedFields"].as_array().into_iter().flatten();
    let mut managers: Vec<_> =
        entries.map(|it| format!("{} {} {}", it["manager"], it["operation"], it["subresource"])).collect();
    managers.sort();
    let is_disrupted = object["status"]["conditions"].to_string().contains("EvictionByEvictionAPI");
    json!([
        object.name(),
        object.is_stamped(),
        metadata["deletionGracePeriodSeconds"],
        metadata["finalizers"],
        metadata["labels"],
        managers,
        is_disrupted
    ])
}

/// What kinquest reads of each audit record. Versions differ, so only their repeats are compared.
fn gists(requests: impl Iterator<Item = Request>) -> Vec<Value> {
    let mut versions = Vec::new();
    let gist = |request: Request| {
        let reply = request.response_body.as_ref().map(|body| body.value()).unwrap_or_default();
        let version = reply.resource_version().to_owned();
        let is_object = !reply.uid().is_empty();
        let repeats = is_object && versions.contains(&version);
        versions.extend(is_object.then_some(version));
        // The real namespace also has the ConfigMap that Kubernetes puts in each.
        let items =
            reply["items"].as_array().into_iter().flatten().filter(|it| it["metadata"]["labels"].is_object());
        let observed = request.observations().into_iter().filter(|it| it.key.name != "kube-root-ca.crt");
        json!({
            "request": [request.verb, request.subresource, request.key.name, request.is_dry_run(), request.code()],
            "states": [!request.uid.is_empty(), !request.resource_version.is_empty(), !request.outcome.as_ref().unwrap().uid.is_empty()],
            "dying": request.message().contains("is being deleted"),
            "reply": [reply["kind"], is_object.then(|| gist(&reply)), repeats, items.map(gist).collect::<Vec<_>>()],
            "observed": observed.map(|it| it.change).collect::<Vec<_>>(),
        })
    };
    requests.map(gist).collect()
}

#[test]
fn the_simulated_api_server_does_what_a_real_one_does() {
    let plane = ControlPlane::shared();
    let namespace: &str = plane.namespace("fidelity").name.leak();
    let person = plane.admin().person(&format!("{namespace}@example.com"));
    let watches = [Kind::ConfigMap, Kind::Pod]
        .map(|kind| (kind, person.watch(&format!("{}?labelSelector=tier", kind.at(namespace, "").path()))));
    let exchanges = simulate(namespace);
    exchanges.iter().for_each(|exchange| send(&person, exchange));

    for (kind, watch) in watches {
        let events = exchanges.iter().flat_map(|it| &it.events).filter(|it| it.state.key.kind == kind);
        let simulated: Vec<_> =
            events.map(|it| (it.change.as_str().to_uppercase(), gist(&it.state.body().value()))).collect();
        let real = watch.map(|event| (event["type"].as_str().unwrap().to_owned(), gist(&event["object"])));
        simulated.into_iter().zip(real).for_each(|(simulated, real)| assert_eq!(simulated, real));
    }

    let logged = until("every request to be logged", || {
        let log = std::fs::read_to_string(plane.audit_log()).unwrap();
        let own = log.lines().filter(|line| line.contains(person.username()));
        let records = own
            .flat_map(|line| kinquest_collector::audit::decode(line.as_bytes(), &Redactor::keyless()))
            .flat_map(|it| it.records);
        let writes = records.filter_map(|record| match record {
            Record::Request(request) if request.is_write() => Some(*request),
            _ => None,
        });
        Some(Request::merge(writes.collect())).filter(|writes| writes.len() == exchanges.len())
    });
    let simulated = exchanges.iter().filter_map(|it| request(it, 0, Distribution::Upstream, Detail::Bodies));
    for (simulated, real) in gists(simulated).into_iter().zip(gists(logged.into_iter())) {
        assert_eq!(simulated, real);
    }
}
