//! A simulated API server with a clock of its own, which writes what the watch and the audit log would show.

use std::collections::BTreeMap;
use std::time::Duration;

use kinquest_model::{
    Change, Claim, Coverage, Discovery, GroupResource, Json, Level, ObjectKey, Outcome, Record, Request,
    Revision, Scope, Source, Time, User, group_of,
};
use kinquest_testkit::objects::{Namespace, Object, object};
use serde_json::{Value, json};

pub const PERSON: &str = "sre@example.com";
pub const OTHER_PERSON: &str = "oncall@example.com";
pub const OPERATOR: &str = "system:serviceaccount:operators:manager";
pub const OTHER_OPERATOR: &str = "system:serviceaccount:operators:helper";
pub const COLLECTOR: &str = "system:serviceaccount:kube-system:generic-garbage-collector";
pub const NAMESPACE_CONTROLLER: &str = "system:serviceaccount:kube-system:namespace-controller";
pub const KUBELET: &str = "system:node:node-1";
pub const FINALIZER: &str = "example.com/cleanup";

/// Longer than the default stall threshold.
pub const A_WHILE: u64 = 200;

const REQUEST: Duration = Duration::from_millis(5);
const DELIVERY: Duration = Duration::from_millis(4);

pub struct Scene {
    pub now: Time,
    pub records: Vec<Record>,
    pub ns: Namespace,
    version: u64,
    objects: BTreeMap<ObjectKey, Value>,
}

pub fn key_of(object: &Value) -> ObjectKey {
    let plural = object.collection_path().rsplit('/').next().unwrap().to_owned();
    let resource = GroupResource::new(group_of(object["apiVersion"].as_str().unwrap()), &plural);
    ObjectKey::new(resource, object.namespace(), object.name())
}

fn timestamp(time: Time) -> String {
    time.utc().format("%FT%TZ").to_string()
}

fn is_held(object: &Value) -> bool {
    let has = |names: &Value| names.as_array().is_some_and(|names| !names.is_empty());
    has(&object["metadata"]["finalizers"])
        || has(&object["spec"]["finalizers"])
        || object["metadata"]["deletionGracePeriodSeconds"].as_u64() > Some(0)
}

impl Scene {
    /// A cluster with a controller manager, a Ready node and the namespace `shop`.
    pub fn new() -> Scene {
        let mut scene = Scene::bare();
        scene.create(PERSON, Namespace::named("default").service_account("default"));
        scene
    }

    /// The same without a controller manager.
    pub fn bare() -> Scene {
        let now = "2026-03-01T12:00:00Z".parse().unwrap();
        let mut scene = Scene {
            now,
            records: Vec::new(),
            ns: Namespace::named("shop"),
            version: 100,
            objects: BTreeMap::new(),
        };
        for source in [Source::Watch, Source::Audit] {
            scene.claim(source, Claim::Sees { scope: Scope::default() });
        }
        scene.create(PERSON, scene.ns.itself().with(json!({"spec": {"finalizers": ["kubernetes"]}})));
        scene.create(
            PERSON,
            object("v1", "Node", "node-1")
                .with(json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}})),
        );
        scene.wait(5);
        scene
    }

    pub fn claim(&mut self, source: Source, claim: Claim) {
        self.records.push(Record::Coverage(Coverage { time: self.now, source, run: "run".into(), claim }));
    }

    pub fn wait(&mut self, seconds: u64) {
        self.wait_millis(seconds * 1_000);
    }

    pub fn wait_millis(&mut self, millis: u64) {
        self.now = self.now + Duration::from_millis(millis);
    }

    /// Time passes while a controller renews its Lease.
    pub fn wait_with(&mut self, controller: &str, seconds: u64) {
        let lease = Namespace::named("operators").lease(controller.rsplit(':').next().unwrap());
        for _ in 0..seconds / 20 {
            self.wait(20);
            self.log(controller, "update", &lease, 200, |_| {});
        }
    }

    /// Nothing that happens in `play` is recorded by these sources.
    pub fn unseen_by(&mut self, sources: &[Source], play: impl FnOnce(&mut Scene)) {
        for source in sources {
            self.claim(
                *source,
                Claim::Blind { scope: Scope::default(), reason: "the connection broke".into() },
            );
        }
        let before = self.records.len();
        play(self);
        let mut during = self.records.split_off(before);
        during.retain(|record| match record {
            Record::Revision(_) => !sources.contains(&Source::Watch),
            Record::Request(_) => !sources.contains(&Source::Audit),
            _ => true,
        });
        self.records.extend(during);
        sources.iter().for_each(|source| self.claim(*source, Claim::Sees { scope: Scope::default() }));
    }

    pub fn backup(&self) -> (u64, BTreeMap<ObjectKey, Value>) {
        (self.version, self.objects.clone())
    }

    /// etcd goes back to a backup. The collector lists again, and records what it finds changed.
    pub fn restore(&mut self, (version, objects): (u64, BTreeMap<ObjectKey, Value>)) {
        let since = Some(self.now);
        self.unseen_by(&[Source::Watch], |scene| scene.wait(5));
        for object in objects.values().filter(|it| self.objects.get(&key_of(it)) != Some(it)) {
            let change =
                if self.objects.contains_key(&key_of(object)) { Change::Modified } else { Change::Added };
            self.records.push(Revision { since, relisted: true, ..self.sighting(change, object) }.into());
        }
        (self.version, self.objects) = (version, objects);
    }

    /// An object of a custom kind in `shop`.
    pub fn custom(&self, kind: &str, name: &str) -> Value {
        self.ns.object("example.com/v1", kind, name).with(json!({"spec": {"size": 1}}))
    }

    /// A custom object that a person made, and to which the operator then added its finalizer.
    pub fn managed(&mut self, object: Value) -> Value {
        let made = self.create(PERSON, object);
        self.wait(3);
        let made = self.set_finalizers(OPERATOR, &made, &[FINALIZER]);
        self.wait(3);
        made
    }

    /// A pod that runs on the node and mounts these claims.
    pub fn pod(&self, name: &str, claims: &[&str]) -> Value {
        let volumes: Vec<_> =
            claims.iter().map(|it| json!({"name": it, "persistentVolumeClaim": {"claimName": it}})).collect();
        self.ns
            .pod(name)
            .with(json!({"spec": {"nodeName": "node-1", "volumes": volumes}, "status": {"phase": "Running"}}))
    }

    /// The Deployment that runs as the operator's account.
    pub fn deploy_operator(&mut self) -> Value {
        let account = json!({"spec": {"template": {"spec": {"serviceAccountName": "manager"}}}});
        self.create(PERSON, Namespace::named("operators").deployment("manager", 1).with(account))
    }

    pub fn current(&self, object: &Value) -> Value {
        self.objects[&key_of(object)].clone()
    }

    /// Refused, as by the API server, while the name is taken.
    pub fn create(&mut self, by: &str, object: Value) -> Value {
        let key = key_of(&object);
        if let Some(taken) = self.objects.get(&key).cloned() {
            let prefix = if taken.is_stamped() { "object is being deleted: " } else { "" };
            self.refuse(
                by,
                "create",
                &object,
                409,
                &format!("{prefix}{} \"{}\" already exists", key.resource, key.name),
            );
            return taken;
        }
        self.records.push(Record::Discovery(Discovery {
            time: self.now,
            resource: key.resource,
            api_version: object["apiVersion"].as_str().unwrap().into(),
            kind: object["kind"].as_str().unwrap().into(),
            namespaced: !key.namespace.is_empty(),
            short_names: Vec::new(),
        }));
        let assigned = json!({"uid": format!("uid-{}", self.version), "creationTimestamp": timestamp(self.now), "generation": 1});
        let made = self.store(Change::Added, object.with(json!({"metadata": assigned})));
        self.answer(by, "create", "", &made);
        made
    }

    pub fn patch(&mut self, by: &str, object: &Value, patch: Value) -> Value {
        let subresource = if patch.get("status").is_some() { "status" } else { "" };
        let before = self.current(object);
        let generation =
            before["metadata"]["generation"].as_u64().unwrap() + u64::from(patch.get("spec").is_some());
        let mut after = before.clone().with(patch).with(json!({"metadata": {"generation": generation}}));
        match after.is_stamped() && !is_held(&after) {
            true => drop(self.store(Change::Deleted, before)),
            false => after = self.store(Change::Modified, after),
        }
        self.answer(by, "patch", subresource, &after);
        after
    }

    pub fn set_finalizers(&mut self, by: &str, object: &Value, names: &[&str]) -> Value {
        self.patch(by, object, json!({"metadata": {"finalizers": names}}))
    }

    pub fn delete(&mut self, by: &str, object: &Value) {
        let grace = if object["spec"]["nodeName"].is_string() { 30 } else { 0 };
        self.delete_with_grace(by, object, grace);
    }

    pub fn delete_with_grace(&mut self, by: &str, object: &Value, grace: u64) {
        match self.stamp(object, grace) {
            Some(reply) => self.answer(by, "delete", "", &reply),
            None => self.answer_with_status(by, object, json!({})),
        }
    }

    /// What a delete does to an object, with no request. `None` if that removed it at once.
    pub fn stamp(&mut self, object: &Value, grace: u64) -> Option<Value> {
        let before = self.current(object);
        if before.is_stamped() && before["metadata"]["deletionGracePeriodSeconds"].as_u64() <= Some(grace) {
            return Some(before);
        }
        let deadline = timestamp(self.now + Duration::from_secs(grace));
        let after = before
            .clone()
            .with(json!({"metadata": {"deletionTimestamp": deadline, "deletionGracePeriodSeconds": grace}}));
        match (is_held(&after), before.is_stamped()) {
            (true, _) => Some(self.store(Change::Modified, after)),
            (false, true) => {
                let last = self.store(Change::Modified, after);
                Some(self.store(Change::Deleted, last))
            }
            (false, false) => Some(self.store(Change::Deleted, before)).filter(|_| false),
        }
    }

    pub fn dry_run_delete(&mut self, by: &str, object: &Value) {
        self.answer_with_status(by, object, json!({"dryRun": ["All"]}));
    }

    /// A `deletecollection` with a selector that these objects, and no others, match.
    pub fn delete_collection(&mut self, by: &str, selector: &str, victims: &[&Value]) {
        let items: Vec<_> = victims.iter().map(|victim| self.current(victim)).collect();
        victims.iter().for_each(|victim| drop(self.stamp(victim, 0)));
        let kind = format!("{}List", items[0]["kind"].as_str().unwrap());
        let list = json!({"apiVersion": items[0]["apiVersion"], "kind": kind, "items": items});
        self.log(by, "deletecollection", victims[0], 200, |request| {
            request.key.name.clear();
            request.uri =
                format!("{}?labelSelector={}", victims[0].collection_path(), selector.replace('=', "%3D"));
            request.response_body = Some(Json::from(&list));
        });
    }

    pub fn refuse(&mut self, by: &str, verb: &str, object: &Value, code: u16, message: &str) {
        self.log(by, verb.replace("evict", "create").as_str(), object, code, |request| {
            request.outcome.as_mut().unwrap().message = message.into();
            request.subresource = if verb == "evict" { "eviction".into() } else { String::new() };
        });
    }

    fn answer(&mut self, by: &str, verb: &str, subresource: &str, reply: &Value) {
        self.log(by, verb, reply, if verb == "create" { 201 } else { 200 }, |request| {
            request.subresource = subresource.into();
            request.response_body = Some(Json::from(reply));
        });
    }

    fn answer_with_status(&mut self, by: &str, object: &Value, options: Value) {
        self.log(by, "delete", object, 200, |request| {
            request.outcome.as_mut().unwrap().uid = object.uid().into();
            request.request_body = Some(Json::from(&options));
            request.response_body =
                Some(Json::from(&json!({"kind": "Status", "details": {"uid": object.uid()}})));
        });
    }

    /// Logs a request that was received just now, and lets it take its time.
    pub fn log(
        &mut self,
        by: &str,
        verb: &str,
        object: &Value,
        code: u16,
        adjust: impl FnOnce(&mut Request),
    ) {
        let user_agent = match by {
            _ if by.contains(":kube-system:") => "kube-controller-manager/v1.34.0",
            _ if by.starts_with("system:") => "manager/v0.0.0 (linux/amd64) kubernetes/$Format",
            _ => "kubectl/v1.34.0",
        };
        let mut request = Request {
            received: self.now,
            completed: self.now + REQUEST,
            source: Source::Audit,
            id: format!("request-{}", self.records.len()),
            level: Level::RequestResponse,
            unfinished: false,
            verb: verb.into(),
            uri: object.path(),
            user: User::named(by),
            impersonated: None,
            source_ips: vec!["192.0.2.1".into()],
            user_agent: user_agent.into(),
            key: key_of(object),
            api_version: object["apiVersion"].as_str().unwrap().into(),
            subresource: String::new(),
            uid: String::new(),
            resource_version: String::new(),
            outcome: Some(Outcome { code, ..Outcome::default() }),
            dry_run: false,
            finalizers: None,
            annotations: BTreeMap::new(),
            omissions: Vec::new(),
            request_body: None,
            response_body: None,
        };
        adjust(&mut request);
        self.records.push(request.into());
        self.wait_millis(20);
    }

    /// Changes the request that was logged last.
    pub fn amend(&mut self, adjust: impl FnOnce(&mut Request)) {
        let Some(Record::Request(request)) = self.records.last_mut() else { panic!("no request came last") };
        adjust(request);
    }

    fn store(&mut self, change: Change, object: Value) -> Value {
        self.version += 1;
        let object = object.with(json!({"metadata": {"resourceVersion": self.version.to_string()}}));
        let key = key_of(&object);
        match change {
            Change::Deleted => self.objects.remove(&key),
            _ => self.objects.insert(key.clone(), object.clone()),
        };
        self.records.push(self.sighting(change, &object).into());
        object
    }

    fn sighting(&self, change: Change, object: &Value) -> Revision {
        Revision {
            time: self.now + DELIVERY,
            source: Source::Watch,
            change,
            since: None,
            relisted: false,
            key: key_of(object),
            api_version: object["apiVersion"].as_str().unwrap().into(),
            kind: object["kind"].as_str().unwrap().into(),
            uid: object.uid().into(),
            resource_version: object.resource_version().into(),
            body: Some(Json::from(object)),
        }
    }
}
