//! Ties that no `…Ref` field states: a bare name in a spec, a list in a status, a name in a message.

use std::collections::HashSet;
use std::rc::Rc;

use kinquest_model::{GroupResource, LifeFilter, ObjectKey, Source, Span, Time, group_of};
use serde_json::{Map, Value};

use super::life::{Life, Turn};
use super::loader::Lives;
use crate::memo::Memo;
use crate::record::{Chronicle, is_built_in};

/// How many kinds of an API group are searched for what names an object.
const MAX_KINDS: usize = 40;
const MAX_OF_A_KIND: usize = 200;
const MAX_LISTED: usize = 500;
/// How many words of a message are tried as names.
const MAX_WORDS: usize = 12;
/// Kubernetes' own kinds that operators' specs name without saying so.
const COMMON: [&str; 4] = ["secrets", "configmaps", "serviceaccounts", "persistentvolumeclaims"];

/// Each life that names another in its spec or status, with the field and the address that it names.
type Namers = Rc<[(Rc<Life>, String, ObjectKey)]>;

pub struct Mentions {
    record: Rc<Chronicle>,
    lives: Rc<Lives>,
    /// By API group and namespace.
    namers: Memo<(String, String), Namers>,
}

impl Mentions {
    pub fn new(record: Rc<Chronicle>, lives: Rc<Lives>) -> Mentions {
        Mentions { record, lives, namers: Memo::default() }
    }

    fn key(&self, resource: &GroupResource, namespace: &str, name: &str) -> ObjectKey {
        let is_clusters = self.record.kinds().is_cluster_scoped(resource);
        ObjectKey::new(resource.clone(), if is_clusters { "" } else { namespace }, name)
    }

    /// What a custom object's spec names in a field that is called after a kind, as `spec.project` and
    /// `spec.cluster.name` are. Only recorded objects count, since such a field may hold any text.
    pub fn bare_references(&self, life: &Life) -> Vec<(String, ObjectKey)> {
        self.bare_names(life, &["spec"])
    }

    fn bare_names(&self, life: &Life, parts: &[&str]) -> Vec<(String, ObjectKey)> {
        if is_built_in(&life.key.resource) {
            return Vec::new();
        }
        let kinds = self.record.kinds();
        let is_kin = |it: &&GroupResource| {
            share_a_domain(&it.group, &life.key.resource.group) || COMMON.iter().any(|name| it.is(name))
        };
        let kin: Vec<_> = kinds.all().filter(is_kin).map(|it| (it, kinds.kind(it).to_lowercase())).collect();
        let mut found = Vec::new();
        let mut pending: Vec<_> =
            parts.iter().map(|part| (part.to_string(), String::new(), &life.body()[part])).collect();
        while let Some((path, hint, value)) = pending.pop() {
            let name = value.as_str().or(value["name"].as_str()).filter(|name| !name.is_empty());
            if let Some(name) = name.filter(|_| hint.len() > 3) {
                let namespace = value["namespace"].as_str().unwrap_or(&life.key.namespace);
                let hinted = kin.iter().filter(|(_, kind)| kind.ends_with(&hint) || hint.ends_with(kind));
                // An audit log does not say which kinds have no namespace.
                let mut keys = hinted
                    .flat_map(|(resource, _)| [namespace, ""].map(|place| self.key(resource, place, name)));
                let key = keys.find(|key| *key != life.key && !self.lives.namesakes(key).is_empty());
                found.extend(key.map(|key| (path.clone(), key)));
            }
            match value {
                Value::Object(fields) => pending.extend(
                    fields
                        .iter()
                        .filter(|(field, _)| !field.contains("emplate"))
                        .map(|(field, value)| (format!("{path}.{field}"), field.to_lowercase(), value)),
                ),
                Value::Array(items) => {
                    let hint = hint.strip_suffix('s').unwrap_or(&hint);
                    pending.extend(items.iter().map(|item| (path.clone(), hint.to_owned(), item)));
                }
                _ => {}
            }
        }
        found
    }

    /// The lives of its API group that name a custom object in that way, or so in their status, each with the field.
    pub fn bare_referrers(&self, life: &Life) -> Vec<(Rc<Life>, String)> {
        let (group, namespace) = (&life.key.resource.group, &life.key.namespace);
        if is_built_in(&life.key.resource) {
            return Vec::new();
        }
        let namers = self.namers.get(&(group.clone(), namespace.clone()), || {
            let kin = self.record.kinds().all().filter(|it| it.group == *group).take(MAX_KINDS);
            let lives = kin.flat_map(|resource| {
                self.lives.matching(LifeFilter {
                    resource: Some(resource.clone()),
                    namespace: Some(namespace.clone()).filter(|it| !it.is_empty()),
                    limit: Some(MAX_OF_A_KIND),
                    ..Default::default()
                })
            });
            let named = |other: Rc<Life>| {
                self.bare_names(&other, &["spec", "status"])
                    .into_iter()
                    .map(move |(field, key)| (other.clone(), field, key))
            };
            lives.flat_map(named).collect()
        });
        let naming =
            namers.iter().filter(|(other, _, key)| *key == life.key && other.span().overlaps(life.span()));
        naming.map(|(other, field, _)| (other.clone(), field.clone())).collect()
    }

    /// The addresses that a status lists as the objects that it manages.
    pub fn inventory(&self, life: &Life, body: &Value) -> Vec<ObjectKey> {
        let fields = body["status"].as_object().into_iter().flat_map(Map::values);
        let nested = fields.clone().filter_map(Value::as_object).flat_map(Map::values);
        let items = fields.chain(nested).filter_map(Value::as_array).flatten();
        let key = |item: &Value| {
            let text = |field: &str| item[field].as_str();
            let (namespace, name, group, kind) = match text("id").map(|id| id.split('_').collect::<Vec<_>>())
            {
                Some(parts) => <[&str; 4]>::try_from(parts).ok().map(|[a, b, c, d]| (a, b, Some(c), d))?,
                None => (
                    text("namespace").unwrap_or(&life.key.namespace),
                    text("name")?,
                    text("group").or(text("apiVersion").map(group_of)),
                    text("kind")?,
                ),
            };
            let resources = self.record.kinds().of_kind(kind);
            let resource = resources.iter().find(|it| it.group == group.unwrap_or_default());
            Some(self.key(resource.or(resources.first().filter(|_| group.is_none()))?, namespace, name))
        };
        let mut seen = HashSet::new();
        items
            .filter_map(key)
            .filter(|key| *key != life.key && seen.insert(key.clone()))
            .take(MAX_LISTED)
            .collect()
    }

    /// The lives that a status has listed since a moment, and that existed then.
    pub fn listed(&self, life: &Life, since: Time) -> Vec<Rc<Life>> {
        let mut keys = self.inventory(life, life.turn_at(since).map_or(&Value::Null, Turn::body));
        let mut later = self.inventory(life, life.body());
        later.retain(|key| !keys.contains(key));
        keys.extend(later);
        keys.iter()
            .filter_map(|key| self.lives.namesakes(key).iter().find(|it| it.exists_at(since)).cloned())
            .collect()
    }

    /// The lives near one that a message about it names together with their kind, the latest of each name.
    pub fn named_in(&self, life: &Life, message: &str, at: Time) -> Vec<Rc<Life>> {
        let kinds: Vec<_> =
            words(message).filter(|it| it.len() > 2).flat_map(|it| self.record.kinds().typed(it)).collect();
        let mut found: Vec<Rc<Life>> = Vec::new();
        let is_name = |word: &&str| {
            let is_marked =
                ['"', '\'', '/', '['].iter().any(|mark| message.contains(&format!("{mark}{word}")));
            !kinds.is_empty() && (is_marked || word.contains(|c: char| c == '-' || c.is_ascii_digit()))
        };
        for name in words(message).filter(is_name).take(MAX_WORDS) {
            let filter = LifeFilter { name: Some(name.to_owned()), limit: Some(20), ..Default::default() };
            let is_near = |other: &Life| {
                let place = &other.key.namespace;
                place.is_empty() || *place == life.key.namespace || words(message).any(|word| word == place)
            };
            let mut named = self.lives.matching(filter);
            // What went before a snapshot was taken is known only by its requests.
            if named.is_empty()
                && !self.record.sight().covers(Source::Watch, &life.key, Span::new(life.born, at))
            {
                let keys = kinds.iter().take(MAX_WORDS).map(|it| self.key(it, &life.key.namespace, name));
                named.extend(keys.flat_map(|key| self.lives.namesakes(&key).to_vec()));
            }
            for other in named.into_iter().rev() {
                let is_meant = other.born <= at && kinds.contains(&&other.key.resource) && is_near(&other);
                if is_meant && other.key != life.key && found.iter().all(|it| it.key != other.key) {
                    found.push(other);
                }
            }
        }
        found
    }
}

/// The runs of characters that a name or a kind can be made of.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '.');
    parts.map(|word| word.trim_matches('.')).filter(|word| !word.is_empty())
}

/// Whether two API groups, or a group and the prefix of a label or a finalizer, belong to one project.
pub fn share_a_domain(one: &str, other: &str) -> bool {
    fn domain(name: &str) -> Vec<&str> {
        name.split('/').next().unwrap_or_default().rsplit('.').take(2).collect()
    }
    one.contains('.') && domain(one) == domain(other)
}
