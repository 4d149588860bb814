//! What is known of particular finalizers and sync tools. It is data, so that no rule names an operator.

mod marks;

use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde_json::Value;

pub use self::marks::{Applier, Mark, Releases, Tracking, WaitTie, WaitsOn};

const BUILT_IN: [&str; 3] =
    [include_str!("kubernetes.yaml"), include_str!("operators.yaml"), include_str!("sync-tools.yaml")];

/// The built-in entries and any that were added to them. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Catalogue {
    /// One for each file. A later one overrules those before it.
    layers: Vec<Arc<Layer>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Layer {
    #[serde(skip)]
    yaml: String,
    finalizers: Vec<FinalizerEntry>,
    sync_tools: Vec<SyncTool>,
    pause_marks: Vec<Mark>,
    class_fields: Vec<Mark>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct FinalizerEntry {
    /// The finalizer, or a family of them with `*` for any text.
    pub name: String,
    /// A phrase, such as "the garbage collector".
    pub handler: String,
    /// kube-controller-manager or the API server handles it.
    #[serde(default)]
    pub platform: bool,
    /// The usernames that handle it, with `*` for any text.
    #[serde(default)]
    pub accounts: Vec<String>,
    /// A noun phrase that follows "waits for".
    pub waits_for: String,
    /// The same as data. Without it, what it waits for is inferred.
    #[serde(default)]
    pub waits_on: Option<Vec<WaitsOn>>,
    /// A clause that follows "if it is removed by hand,".
    pub leaks: String,
}

/// A program that applies manifests and prunes what is no longer in them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SyncTool {
    pub name: String,
    /// It is recognised by any of these usernames or user agents, with `*` for any text.
    accounts: Vec<String>,
    user_agents: Vec<String>,
    /// It marks what it manages with any of these keys.
    labels: Vec<String>,
    annotations: Vec<String>,
    pub tracking: Vec<Tracking>,
    pub appliers: Vec<Applier>,
    pub releases: Option<Releases>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CatalogueError(String);

impl Catalogue {
    pub fn builtin() -> Catalogue {
        static PARSED: LazyLock<Catalogue> = LazyLock::new(|| {
            let mut catalogue = Catalogue { layers: Vec::new() };
            for yaml in BUILT_IN {
                catalogue.extend_from(yaml).expect("the built-in catalogue is valid");
            }
            catalogue
        });
        PARSED.clone()
    }

    /// Adds the entries of one file, which overrule all earlier ones. A file with a fault adds nothing.
    pub fn extend_from(&mut self, yaml: &str) -> Result<(), CatalogueError> {
        let layer: Option<Layer> =
            serde_saphyr::from_str(yaml).map_err(|error| CatalogueError(error.to_string()))?;
        let layer = Layer { yaml: yaml.to_owned(), ..layer.unwrap_or_default() };
        layer.validate().map_err(CatalogueError)?;
        self.layers.push(Arc::new(layer));
        Ok(())
    }

    /// The text of each file that was added to the built-in entries, in order.
    pub fn added(&self) -> Vec<&str> {
        self.layers.iter().skip(BUILT_IN.len()).map(|layer| layer.yaml.as_str()).collect()
    }

    /// Within one file, an exact name wins, and then the longest pattern.
    pub fn finalizer(&self, name: &str) -> Option<&FinalizerEntry> {
        self.layers.iter().rev().find_map(|layer| {
            let matching = layer.finalizers.iter().filter(|entry| wildcard_matches(&entry.name, name));
            matching.max_by_key(|entry| (entry.name == name, entry.name.len()))
        })
    }

    /// Whether Kubernetes itself handles a finalizer.
    pub(crate) fn is_platform(&self, finalizer: &str) -> bool {
        self.finalizer(finalizer).is_some_and(|entry| entry.platform)
    }

    pub(crate) fn sync_tools(&self) -> impl Iterator<Item = &SyncTool> {
        self.layers.iter().rev().flat_map(|layer| &layer.sync_tools)
    }

    pub(crate) fn releases(&self) -> impl Iterator<Item = &Releases> {
        self.sync_tools().filter_map(|tool| tool.releases.as_ref())
    }

    /// The entry for a field of an object of an API group that tells its controller to leave it alone.
    pub(crate) fn pause_mark(&self, group: &str, path: &str) -> Option<&Mark> {
        self.layers.iter().rev().find_map(|layer| mark_at(&layer.pause_marks, group, path))
    }

    /// Whether a field says which of several controllers an object is for.
    pub(crate) fn is_class_field(&self, group: &str, path: &str) -> bool {
        self.layers.iter().any(|layer| mark_at(&layer.class_fields, group, path).is_some())
    }

    /// The tool that sent a request. An account says more than a user agent, since one tool may embed another.
    pub fn sync_tool(&self, user: &str, user_agent: &str) -> Option<&SyncTool> {
        let any = |patterns: &[String], text| patterns.iter().any(|pattern| wildcard_matches(pattern, text));
        let tools = || self.sync_tools();
        tools()
            .find(|tool| any(&tool.accounts, user))
            .or_else(|| tools().find(|tool| any(&tool.user_agents, user_agent)))
    }
}

fn mark_at<'a>(marks: &'a [Mark], group: &str, path: &str) -> Option<&'a Mark> {
    marks.iter().find(|mark| {
        mark.group.as_ref().is_none_or(|it| wildcard_matches(it, group))
            && mark.path().is_some_and(|it| wildcard_matches(&it, path))
    })
}

impl FinalizerEntry {
    pub fn has_account(&self, user: &str) -> bool {
        self.accounts.iter().any(|pattern| wildcard_matches(pattern, user))
    }
}

impl Layer {
    fn validate(&self) -> Result<(), String> {
        for (position, entry) in self.finalizers.iter().enumerate() {
            let name = &entry.name;
            if [name, &entry.handler, &entry.waits_for, &entry.leaks]
                .iter()
                .any(|text| text.trim().is_empty())
            {
                return Err(format!(
                    "finalizer {}: name, handler, waitsFor and leaks must not be empty",
                    position + 1
                ));
            }
            if self.finalizers[..position].iter().any(|earlier| earlier.name == *name) {
                return Err(format!("finalizer {name} is listed twice"));
            }
        }
        for (position, tool) in self.sync_tools.iter().enumerate() {
            if tool.name.trim().is_empty() || tool.accounts.is_empty() && tool.user_agents.is_empty() {
                return Err(format!("sync tool {} needs a name, and accounts or userAgents", position + 1));
            }
        }
        if self.pause_marks.iter().chain(&self.class_fields).any(|mark| mark.path().is_none()) {
            return Err(
                "a pause mark or class field needs exactly one of annotation, label and field".to_owned()
            );
        }
        Ok(())
    }
}

impl SyncTool {
    /// Whether an object's `metadata` marks it as this tool's own.
    pub fn manages(&self, metadata: &Value) -> bool {
        let has = |field: &str, keys: &[String]| keys.iter().any(|key| metadata[field].get(key).is_some());
        has("labels", &self.labels) || has("annotations", &self.annotations)
    }
}

/// Whether all of `text` fits `pattern`, in which `*` stands for any run of characters.
pub(crate) fn wildcard_matches(pattern: &str, text: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(prefix).and_then(|text| text.strip_suffix(suffix));
    between.is_some_and(|between| {
        middle.split('*').try_fold(between, |left, part| Some(left.split_once(part)?.1)).is_some()
    })
}

#[cfg(test)]
mod tests;
