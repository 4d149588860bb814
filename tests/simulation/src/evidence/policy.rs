//! Applies the audit policy that kinquest ships.

use std::sync::LazyLock;

use kinquest_model::{Level, Request};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    pub omit_managed_fields: bool,
    rules: Vec<Rule>,
}

/// A field that this does not know must fail the simulation, which would else log too much or too little.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Rule {
    level: String,
    users: Vec<String>,
    user_groups: Vec<String>,
    verbs: Vec<String>,
    resources: Vec<Resources>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Resources {
    group: String,
    resources: Vec<String>,
}

pub static SHIPPED: LazyLock<Policy> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("../../audit-policy.yaml")).expect("the shipped audit policy")
});

fn allows<T>(list: &[T], matches: impl Fn(&T) -> bool) -> bool {
    list.is_empty() || list.iter().any(matches)
}

impl Policy {
    /// `None` for a request that is not logged.
    pub fn level(&self, request: &Request) -> Option<Level> {
        let resource = &request.key.resource;
        let is_resource = |pattern: &String| {
            let (name, subresource) = pattern.split_once('/').unwrap_or((pattern, ""));
            (name == "*" || name == resource.resource) && subresource == request.subresource
        };
        let rule = self.rules.iter().find(|rule| {
            allows(&rule.users, |user| *user == request.user.username)
                && allows(&rule.user_groups, |group| request.user.groups.contains(group))
                && allows(&rule.verbs, |verb| *verb == request.verb)
                && allows(&rule.resources, |it| {
                    it.group == resource.group && allows(&it.resources, is_resource)
                })
        })?;
        match rule.level.as_str() {
            "Metadata" => Some(Level::Metadata),
            "Request" => Some(Level::Request),
            "RequestResponse" => Some(Level::RequestResponse),
            _ => None,
        }
    }
}
