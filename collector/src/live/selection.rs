//! Which part of the cluster is recorded.

use std::fmt;
use std::str::FromStr;

use kinquest_model::{Scope, blindness};

use super::Resource;

/// The default is everything.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Only resources that match one of these; all if there are none.
    pub include: Vec<Pattern>,
    /// Wins over `include`.
    pub exclude: Vec<Pattern>,
    /// Namespaced resources are recorded only in these; everywhere if there are none.
    pub namespaces: Vec<String>,
    /// Leaves out cluster-scoped resources.
    pub namespaced_only: bool,
}

impl Selection {
    /// Why a resource is not recorded, if it is not.
    pub(crate) fn exclusion(&self, resource: &Resource) -> Option<&'static str> {
        let matches = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(resource));
        if matches(&self.exclude) {
            Some(blindness::EXCLUDED)
        } else if !self.include.is_empty() && !matches(&self.include) {
            Some(blindness::NOT_INCLUDED)
        } else if self.namespaced_only && !resource.namespaced {
            Some(blindness::CLUSTER_SCOPED)
        } else {
            None
        }
    }

    /// The parts of a resource that each need a list and a watch.
    pub(crate) fn scopes(&self, resource: &Resource) -> Vec<Scope> {
        let scope = |namespace| Scope { resource: Some(resource.name.clone()), namespace };
        match resource.namespaced && !self.namespaces.is_empty() {
            true => self.namespaces.iter().cloned().map(Some).map(scope).collect(),
            false => vec![scope(None)],
        }
    }

    pub(super) fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.include.iter().chain(&self.exclude)
    }
}

/// `NAME[.GROUP]`, where the name is a plural, a kind or a short name, in any case. `*.GROUP` is every
/// resource in that group and in the groups below it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    name: String,
    group: Option<String>,
}

impl Pattern {
    pub(super) fn matches(&self, resource: &Resource) -> bool {
        let own = resource.name.group.as_str();
        let any = self.name == "*";
        let in_group = self.group.as_deref().is_none_or(|group| {
            group == own
                || (group == "core" && own.is_empty())
                || (group == "events.k8s.io" && resource.name.is("events"))
                || (any && own.strip_suffix(group).is_some_and(|rest| rest.ends_with('.')))
        });
        let mut names = [&resource.name.resource, &resource.kind].into_iter().chain(&resource.short_names);
        in_group && (any || names.any(|name| name.eq_ignore_ascii_case(&self.name)))
    }
}

impl FromStr for Pattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Pattern, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        let (name, group) = text.split_once('.').map_or((&*text, None), |(name, group)| (name, Some(group)));
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if (name == "*" || is_word(name)) && group.is_none_or(|group| group.split('.').all(is_word)) {
            return Ok(Pattern { name: name.to_owned(), group: group.map(str::to_owned) });
        }
        Err("expected a resource such as secrets, deployments.apps or *.example.com")
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.group {
            Some(group) => write!(f, "{}.{group}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use kinquest_model::GroupResource;

    use super::*;

    fn matches(pattern: &str, name: &str) -> bool {
        let resource = Resource {
            name: GroupResource::named(name),
            kind: "Widget".into(),
            short_names: vec!["wd".into()],
            ..Resource::default()
        };
        pattern.parse::<Pattern>().unwrap().matches(&resource)
    }

    #[test]
    fn a_resource_is_named_as_kubectl_names_it() {
        for pattern in
            ["widgets", "Widget", "wd", "widget.db.example.com", "*.db.example.com", "*.example.com", "*"]
        {
            assert!(matches(pattern, "widgets.db.example.com"), "{pattern}");
        }
        for pattern in ["gadgets", "widgets.example.com", "*.ample.com", "*.core"] {
            assert!(!matches(pattern, "widgets.db.example.com"), "{pattern}");
        }
        assert!(matches("*.core", "pods") && matches("events.events.k8s.io", "events"));
    }

    #[test]
    fn a_malformed_pattern_is_refused() {
        for pattern in ["", "pods/log", "wid*", "pods.", ".apps", "pods.*"] {
            assert!(pattern.parse::<Pattern>().is_err(), "{pattern}");
        }
    }
}
