//! Reads recorded roles and bindings, to say who may do what.

use std::collections::BTreeMap;
use std::rc::Rc;

use kinquest_model::{GroupResource, LifeFilter, Link, ObjectKey, Time, service_account};
use serde_json::Value;

use crate::lives::{Life, Lives};
use crate::memo::Memo;
use crate::record::SECOND;

const CLUSTER_BINDINGS: &str = "clusterrolebindings.rbac.authorization.k8s.io";
const BINDINGS: &str = "rolebindings.rbac.authorization.k8s.io";

/// Usernames, each with whether its role names the object's API group rather than allowing everything.
pub type Updaters = Rc<[(String, bool)]>;

fn words<'a>(rule: &'a Value, field: &str) -> impl Iterator<Item = &'a str> {
    rule[field].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Whether a role allows one of `verbs` on a resource, and if so whether it names the API group to do so.
pub fn grant(role: &Value, verbs: &[&str], resource: &GroupResource, subresource: &str) -> Option<bool> {
    let path = if subresource.is_empty() {
        resource.resource.clone()
    } else {
        format!("{}/{subresource}", resource.resource)
    };
    let allowing = role["rules"].as_array().into_iter().flatten().filter(|rule| {
        words(rule, "verbs").any(|verb| verb == "*" || verbs.contains(&verb))
            && words(rule, "apiGroups").any(|group| group == "*" || group == resource.group)
            && words(rule, "resources").any(|name| name == "*" || name == path)
    });
    allowing.map(|rule| words(rule, "apiGroups").any(|group| group == resource.group)).max()
}

/// The usernames that a binding names at a moment. Groups are left out.
pub fn subjects(binding: &Life, at: Time) -> Vec<String> {
    let subjects = binding.shape_at(at).references.iter().filter(|it| it.field == "subjects");
    let user = |subject: &kinquest_model::Reference| match subject.kind.as_deref()? {
        "ServiceAccount" => {
            let namespace = subject.namespace.as_deref().unwrap_or(&binding.key.namespace);
            Some(format!("system:serviceaccount:{namespace}:{}", subject.name))
        }
        "User" => Some(subject.name.clone()),
        _ => None,
    };
    subjects.filter_map(user).collect()
}

pub struct Rbac {
    lives: Rc<Lives>,
    grantees: Memo<(GroupResource, String, Time), Updaters>,
}

impl Rbac {
    pub fn new(lives: Rc<Lives>) -> Rbac {
        Rbac { lives, grantees: Memo::default() }
    }

    /// The role that a binding refers to, as it was at a moment or last before.
    pub fn role_of(&self, binding: &Life, at: Time) -> Option<Rc<Life>> {
        let role = binding.shape().references.iter().find(|it| it.field == "roleRef")?;
        match role.kind.as_deref()? {
            "Role" => {
                self.lives.named("roles.rbac.authorization.k8s.io", &binding.key.namespace, &role.name, at)
            }
            _ => self.lives.named("clusterroles.rbac.authorization.k8s.io", "", &role.name, at),
        }
    }

    /// The bindings that ever named a user and reach into a namespace, or into any.
    pub fn bindings_of(&self, user: &str, namespace: Option<&str>) -> Vec<Rc<Life>> {
        let mut links = vec![Link::Reference { namespace: String::new(), name: user.to_owned() }];
        links.extend(
            service_account(user)
                .map(|(namespace, name)| Link::Reference { namespace: namespace.into(), name: name.into() }),
        );
        let mut found = Vec::new();
        for (link, resource) in links.iter().flat_map(|link| [(link, CLUSTER_BINDINGS), (link, BINDINGS)]) {
            found.extend(self.lives.matching(LifeFilter {
                link: Some(link.clone()),
                resource: Some(GroupResource::named(resource)),
                ..Default::default()
            }));
        }
        found.retain(|binding| {
            let names_user =
                binding.turns.iter().any(|turn| subjects(binding, turn.time()).iter().any(|it| it == user));
            names_user
                && (binding.key.namespace.is_empty()
                    || namespace.is_none_or(|it| it == binding.key.namespace))
        });
        found
    }

    /// The bindings that let a user do one of `verbs` to an object at a moment, each with its role. A role that
    /// was never recorded is taken to allow it.
    pub fn grants(&self, user: &str, verbs: &[&str], key: &ObjectKey, at: Time) -> Vec<Vec<Rc<Life>>> {
        let mut bindings = self.bindings_of(user, Some(&key.namespace));
        bindings.retain(|it| it.exists_at(at) && subjects(it, at).iter().any(|subject| subject == user));
        let allows = |role: &Rc<Life>| {
            role.exists_at(at) && grant(&self.lives.body_at(role, at), verbs, &key.resource, "").is_some()
        };
        let granting = |binding: Rc<Life>| {
            let role = self.role_of(&binding, at).filter(|role| !role.turns.is_empty());
            role.as_ref().is_none_or(allows).then(|| [binding].into_iter().chain(role).collect())
        };
        bindings.into_iter().filter_map(granting).collect()
    }

    /// The service accounts outside Kubernetes' own that may update an object.
    pub fn updaters(&self, key: &ObjectKey, at: Time) -> Updaters {
        // Many objects ask about one moment or nearly so, and each must get the same answer whoever asked first.
        let at = at.whole_second() + SECOND;
        self.grantees.get(&(key.resource.clone(), key.namespace.clone(), at), || {
            let mut bindings = self.lives.existing(CLUSTER_BINDINGS, None, at);
            if !key.namespace.is_empty() {
                bindings.extend(self.lives.existing(BINDINGS, Some(&key.namespace), at));
            }
            let mut found = BTreeMap::new();
            for binding in bindings.iter().filter(|binding| !binding.key.name.starts_with("system:")) {
                let accounts: Vec<_> = subjects(binding, at)
                    .into_iter()
                    .filter(|user| service_account(user).is_some())
                    .collect();
                let role = (!accounts.is_empty())
                    .then(|| self.role_of(binding, at))
                    .flatten()
                    .filter(|role| role.exists_at(at));
                let Some(is_specific) =
                    role.and_then(|role| grant(role.body(), &["update", "patch"], &key.resource, ""))
                else {
                    continue;
                };
                accounts.into_iter().for_each(|user| *found.entry(user).or_default() |= is_specific);
            }
            found.into_iter().collect()
        })
    }
}
