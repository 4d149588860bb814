//! Replaces users, addresses, hosts and, on request, names in records, and leaves out their free text.
//!
//! Everything else in a bundle is worked out from the records afterwards, so it cannot hold what they lack.

mod aliases;
mod body;
mod fields;
mod phrases;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use aliases::{Aliases, IDENTIFIER};
use kinquest_model::{Claim, Cluster, Json, ObjectKey, Record, Request, User};

use crate::ExportQuestion;
use crate::mask::{Numbering, Tally};

/// What a service account's token says of its pod and node.
const TOKEN_CLAIM: &str = "authentication.kubernetes.io/";
/// An audit record notes each call of a mutating webhook under this.
const MUTATION: &str = "mutation.webhook.admission.k8s.io/";
const UNVERSIONED: &str = "kubernetes/$Format";

pub(crate) struct Anonymizer {
    aliases: Aliases,
    numbers: Numbering,
    /// The API groups that the records' keys name.
    groups: HashSet<String>,
    /// The names and namespaces of the records' objects.
    names: HashSet<String>,
    left_out: u64,
}

fn is_uuid(text: &str) -> bool {
    text.len() == 36 && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}

impl Anonymizer {
    pub(crate) fn new(replaces_names: bool) -> Anonymizer {
        Anonymizer {
            aliases: Aliases::new(replaces_names),
            numbers: Numbering::default(),
            groups: HashSet::new(),
            names: HashSet::new(),
            left_out: 0,
        }
    }

    pub(crate) fn all(&mut self, records: &mut Vec<Record>) -> Result<Tally, aho_corasick::BuildError> {
        let count = records.len();
        records.retain(|record| !matches!(record, Record::Log(_)));
        records.iter().for_each(|record| self.meet(record));
        // A rehearsal finds every user and host, any of which may be part of an earlier record's name.
        records.iter().for_each(|record| self.record(&mut record.clone()));
        self.aliases.look_for_known()?;
        self.left_out = 0;
        records.iter_mut().for_each(|record| self.record(record));
        let mut tally = self.aliases.tally();
        tally.extend([("log lines", (count - records.len()) as u64), ("pieces of free text", self.left_out)]);
        Ok(tally)
    }

    fn meet(&mut self, record: &Record) {
        let key = match record {
            Record::Revision(revision) => &revision.key,
            Record::Request(request) => &request.key,
            Record::Discovery(served) => return self.groups.extend([served.resource.group.clone()]),
            _ => return,
        };
        self.groups.insert(key.resource.group.clone());
        self.names.extend([key.name.clone(), key.namespace.clone()]);
        if key.resource.resource == "leases" && key.namespace == "kube-node-lease" {
            self.aliases.host(&key.name);
        }
    }

    /// What names one life among the anonymized records.
    pub(crate) fn life(
        &mut self,
        target: Option<&mut String>,
        namespace: Option<&mut String>,
        uid: Option<&mut String>,
    ) {
        target.into_iter().for_each(|target| *target = self.target(target));
        namespace.into_iter().for_each(|namespace| *namespace = self.aliases.name(namespace));
        uid.into_iter().for_each(|uid| *uid = self.uid(uid));
    }

    /// The same scope, of the anonymized records. Patterns cannot be translated, so `ignore` is dropped.
    pub(crate) fn scope(&mut self, scope: &mut ExportQuestion) {
        self.life(scope.object.as_mut(), scope.namespace.as_mut(), scope.uid.as_mut());
        scope.actor = scope.actor.take().map(|actor| self.aliases.user(&actor));
        scope.selector = scope.selector.take().map(|selector| self.selector(&selector));
        scope.ignore = None;
    }

    /// `target` is as [`Ref::target`](kinquest_model::Ref::target) writes it.
    fn target(&mut self, target: &str) -> String {
        let (kind, name) = target.split_once('/').unwrap_or(("", target));
        let resource = format!("{}s", kind.split('.').next().unwrap_or_default());
        format!("{kind}/{}", self.name_in(&resource, name))
    }

    fn record(&mut self, record: &mut Record) {
        match record {
            Record::Revision(revision) => {
                revision.uid = self.uid(&revision.uid);
                self.object(&mut revision.key, [&mut revision.body]);
            }
            Record::Request(request) => self.request(request),
            Record::Coverage(coverage) => {
                let mark = if coverage.is_caveat() { kinquest_model::Coverage::CAVEAT } else { "" };
                coverage.run = format!("{mark}{}", self.aliases.alias(IDENTIFIER, &coverage.run));
                // A caveat's reason is the import's own sentence, and quotes no input.
                if let (Claim::Blind { reason, .. }, "") = (&mut coverage.claim, mark) {
                    *reason = self.message(reason);
                }
                if let Claim::Sees { scope } | Claim::Blind { scope, .. } | Claim::Ended { scope } =
                    &mut coverage.claim
                {
                    scope.namespace = scope.namespace.take().map(|namespace| self.aliases.name(&namespace));
                }
            }
            Record::Cluster(cluster) => {
                *cluster =
                    Cluster { time: cluster.time, version: cluster.version.clone(), ..Cluster::default() };
            }
            Record::Discovery(_) | Record::Log(_) => {}
        }
    }

    fn object<const N: usize>(&mut self, key: &mut ObjectKey, bodies: [&mut Option<Json>; N]) {
        for body in bodies.into_iter().flatten() {
            let mut value = body.value();
            self.body(key, &mut value);
            *body = Json::from(&value);
        }
        key.name = self.name_in(&key.resource.resource, &key.name);
        key.namespace = self.aliases.name(&key.namespace);
    }

    /// What replaces a name depends on what it names.
    fn name_in(&mut self, resource: &str, name: &str) -> String {
        match resource {
            "nodes" | "csinodes" => self.aliases.host(name),
            "serviceaccounts" => self.aliases.account(name),
            "users" => self.aliases.user(name),
            "groups" => self.aliases.group(name),
            // These are named after the types that they serve.
            "customresourcedefinitions" | "apiservices" => name.to_owned(),
            _ => self.aliases.name(name),
        }
    }

    /// A real UID is random. Anything else in its place, as in an Event about a node, may be a name.
    fn uid(&mut self, uid: &str) -> String {
        if is_uuid(uid) { uid.to_owned() } else { self.aliases.alias(IDENTIFIER, uid) }
    }

    fn request(&mut self, request: &mut Request) {
        (request.id, request.uid) = (self.uid(&request.id), self.uid(&request.uid));
        request.uri = self.uri(request);
        request.impersonated.iter_mut().chain([&mut request.user]).for_each(|user| self.user(user));
        request.source_ips.iter_mut().for_each(|address| *address = self.aliases.host(address));
        request.user_agent = self.user_agent(&request.user_agent);
        request.annotations.retain(|key, value| match key.starts_with(MUTATION) {
            true => self.mutation(value).is_some(),
            false => key == "authorization.k8s.io/decision",
        });
        if let Some(outcome) = &mut request.outcome {
            outcome.uid = self.uid(&outcome.uid);
            outcome
                .causes
                .iter_mut()
                .chain([&mut outcome.message])
                .for_each(|text| *text = self.message(text));
            if !outcome.reason.chars().all(|c| c.is_ascii_alphabetic()) {
                outcome.reason.clear();
            }
        }
        self.object(&mut request.key, [&mut request.request_body, &mut request.response_body]);
    }

    fn mutation(&mut self, call: &mut String) -> Option<()> {
        let noted: serde_json::Value = serde_json::from_str(call).ok()?;
        let webhook = self.aliases.name(noted["webhook"].as_str()?);
        *call = serde_json::json!({"webhook": webhook, "mutated": noted["mutated"] == true}).to_string();
        Some(())
    }

    fn user(&mut self, user: &mut User) {
        let mut extra = std::mem::take(&mut user.extra);
        extra.retain(|key, _| key.starts_with(TOKEN_CLAIM));
        for (key, values) in &mut extra {
            for value in values {
                *value = match &key[TOKEN_CLAIM.len()..] {
                    "pod-name" => self.aliases.name(value),
                    "node-name" => self.aliases.host(value),
                    _ => self.uid(value),
                };
            }
        }
        let groups = user.groups.iter().map(|group| self.aliases.group(group)).collect();
        // A person's UID is their identity provider's, and so identifies them.
        let is_account = kinquest_model::service_account(&user.username).is_some();
        let uid = if is_account { self.uid(&user.uid) } else { String::new() };
        *user = User { username: self.aliases.user(&user.username), uid, groups, extra };
    }

    /// The program and its version, and the controller that kube-controller-manager names at the end.
    fn user_agent(&mut self, agent: &str) -> String {
        let product = agent.split_whitespace().next().unwrap_or_default();
        let mut parts = product.split('/');
        let mut kept = self.aliases.name(parts.next().unwrap_or_default());
        let is_version = |part: &&str| part.chars().all(|c| c.is_ascii_digit() || c == '.' || c == 'v');
        kept.extend(
            parts.next().filter(is_version).map(|version| format!("/{}", self.aliases.scrub(version))),
        );
        match agent
            .rsplit_once('/')
            .filter(|_| kept.starts_with("kube-controller-manager") && agent != product)
        {
            Some((_, last)) if last.starts_with("system:") => format!("{kept} /{}", self.aliases.user(last)),
            Some((_, last)) => format!("{kept} /{}", self.aliases.name(last)),
            // The mark of a program that was built without a version, as operators are.
            None if agent.ends_with(UNVERSIONED) => format!("{kept} {UNVERSIONED}"),
            None => kept,
        }
    }

    /// Written anew from the request's key, with only the parameters that decide what it did.
    fn uri(&mut self, request: &Request) -> String {
        let ObjectKey { resource, namespace, name } = &request.key;
        let version = request.api_version.rsplit('/').next().unwrap_or_default();
        let root = if resource.group.is_empty() { "api" } else { "apis" };
        let path = request.uri.split('?').next().unwrap_or_default();
        let name = if path.ends_with(&resource.resource) { "" } else { name };
        let (namespace, name) = (self.aliases.name(namespace), self.name_in(&resource.resource, name));
        let scope = if namespace.is_empty() { "" } else { "namespaces" };
        let steps = [
            root,
            &resource.group,
            version,
            scope,
            &namespace,
            &resource.resource,
            &name,
            &request.subresource,
        ];
        let mut uri: String =
            steps.iter().filter(|step| !step.is_empty()).map(|step| format!("/{step}")).collect();

        let mut query = form_urlencoded::Serializer::new(String::new());
        for (key, value) in
            form_urlencoded::parse(request.uri.split_once('?').map_or("", |it| it.1).as_bytes())
        {
            match &*key {
                "dryRun" | "propagationPolicy" | "gracePeriodSeconds" | "orphanDependents" | "force" => {
                    query.append_pair(&key, &value)
                }
                "labelSelector" | "fieldSelector" => query.append_pair(&key, &self.selector(&value)),
                "fieldManager" => query.append_pair(&key, &self.aliases.name(&value)),
                _ => continue,
            };
        }
        uri.extend(Some(query.finish()).filter(|query| !query.is_empty()).map(|query| format!("?{query}")));
        uri
    }

    /// Values follow `=` or stand in brackets; the rest are keys and operators.
    fn selector(&mut self, selector: &str) -> String {
        let (mut rewritten, mut in_set, mut after_equals, mut is_host) = (String::new(), false, false, false);
        let is_syntax = |c: char| "=!,() ".contains(c);
        for piece in selector.split_inclusive(is_syntax) {
            let word = piece.trim_end_matches(is_syntax);
            rewritten += &match in_set || after_equals {
                true if is_host => self.aliases.host(word),
                true => self.aliases.name(word),
                false if ["", "in", "notin"].contains(&word) => word.to_owned(),
                false => {
                    is_host = word == "spec.nodeName" || fields::labels_a_host(word);
                    self.aliases.key(word)
                }
            };
            rewritten += &piece[word.len()..];
            match &piece[word.len()..] {
                "=" => after_equals = true,
                "," => after_equals = false,
                bracket @ ("(" | ")") => in_set = bracket == "(",
                _ => {}
            }
        }
        rewritten
    }
}
