//! Chooses the archived requests that some lookups need, by their small columns alone.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use datafusion::prelude::{Expr, col, lit};
use kinquest_model::{GroupResource, Limit, ObjectKey, RequestFilter, Span, Time};

use super::Archived;
use super::fetch::{among, during};
use crate::error::{Result, explained};
use crate::tables::column::{Row, time_value};
use crate::tables::requests;

/// A longer choice of conditions costs more to plan than it spares in reading.
const MOST_SORTS: usize = 64;
const COLUMNS: [&str; 10] = [
    "time",
    "api_group",
    "resource",
    "namespace",
    "name",
    "subresource",
    "verb",
    "username",
    "impersonated_by",
    "code",
];

/// When the requests were received that one lookup needs.
pub struct Choice<'a> {
    filter: &'a RequestFilter,
    times: BTreeSet<Time>,
    /// Where one request for each name will do.
    by_name: Option<HashMap<ObjectKey, Time>>,
}

impl Choice<'_> {
    pub fn new(filter: &RequestFilter, is_by_name: bool) -> Choice<'_> {
        Choice { filter, times: BTreeSet::new(), by_name: is_by_name.then(HashMap::new) }
    }

    fn offer(&mut self, head: &Head) {
        if !head.meets(self.filter) {
            return;
        }
        if let Some(by_name) = &mut self.by_name {
            let key =
                ObjectKey::new(GroupResource::new(head.group, head.resource), head.namespace, head.name);
            let latest = by_name.entry(key).or_insert(head.received);
            *latest = head.received.max(*latest);
            return;
        }
        self.times.insert(head.received);
        match self.filter.limit {
            Some(Limit::First(count)) if self.times.len() > count => drop(self.times.pop_last()),
            Some(Limit::Last(count)) if self.times.len() > count => drop(self.times.pop_first()),
            _ => {}
        }
    }
}

/// A row's [`COLUMNS`].
struct Head<'a> {
    received: Time,
    group: &'a str,
    resource: &'a str,
    namespace: &'a str,
    name: &'a str,
    subresource: &'a str,
    verb: &'a str,
    user: &'a str,
    caller: Option<&'a str>,
    failed: bool,
}

impl<'a> Head<'a> {
    fn of(row: &'a Row) -> Option<Head<'a>> {
        let text = |column| row.text(column).unwrap_or_default();
        Some(Head {
            received: row.time("time")?,
            group: text("api_group"),
            resource: text("resource"),
            namespace: text("namespace"),
            name: text("name"),
            subresource: text("subresource"),
            verb: text("verb"),
            user: text("username"),
            caller: row.text("impersonated_by"),
            failed: row.integer("code") >= Some(400),
        })
    }

    /// As [`RequestFilter::admits`].
    fn meets(&self, filter: &RequestFilter) -> bool {
        let RequestFilter { resource, namespace, name, subresource, user, verbs, failed, span, limit: _ } =
            filter;
        let is = |wanted: &Option<String>, value| wanted.as_ref().is_none_or(|wanted| wanted == value);
        span.contains(self.received)
            && resource.as_ref().is_none_or(|it| it.resource == self.resource && it.group == self.group)
            && is(namespace, self.namespace)
            && is(name, self.name)
            && is(subresource, self.subresource)
            && (is(user, self.user) || user.as_deref() == self.caller)
            && (verbs.is_empty() || verbs.contains(&self.verb))
            && failed.is_none_or(|failed| failed == self.failed)
    }
}

/// The times at which the chosen requests were received, with a condition that they meet. `None` if there are none.
pub async fn make(
    archived: &Arc<Archived>,
    choices: Vec<Choice<'_>>,
) -> Result<Option<(Expr, HashSet<Time>)>> {
    if choices.is_empty() {
        return Ok(None);
    }
    let (condition, mut by_name) = (may_match(&choices), HashMap::<_, Vec<_>>::new());
    let mut broad = Vec::new();
    for choice in choices {
        match choice.filter.name.as_deref() {
            Some(name) => by_name.entry(name).or_default().push(choice),
            None => broad.push(choice),
        }
    }
    let heads =
        archived.rows(&requests::TABLE, condition.clone())?.select_columns(&COLUMNS).map_err(explained)?;
    let offer = |row: &Row| {
        let head = Head::of(row)?;
        by_name.get_mut(head.name).into_iter().flatten().chain(&mut broad).for_each(|it| it.offer(&head));
        Some(())
    };
    archived.each(heads, offer).await?;
    let chosen = by_name.into_values().flatten().chain(broad);
    let times: HashSet<Time> = chosen
        .flat_map(|it| it.times.into_iter().chain(it.by_name.into_iter().flat_map(HashMap::into_values)))
        .collect();
    let condition = during(times.iter().copied().map(Span::instant))
        .and(among("time", times.iter().map(|time| lit(time_value(*time)))))
        .and(condition);
    Ok((!times.is_empty()).then_some((condition, times)))
}

/// A condition that every request meets which any of the lookups admits.
fn may_match(choices: &[Choice]) -> Expr {
    let (mut names, mut sorts) = (BTreeSet::new(), HashMap::<_, Vec<&RequestFilter>>::new());
    for Choice { filter, .. } in choices {
        match filter.name.as_ref().filter(|name| !name.is_empty()) {
            Some(name) => drop(names.insert(name)),
            None => sorts.entry((&filter.resource, filter.verbs, filter.failed)).or_default().push(filter),
        }
    }
    let any = match sorts.len() {
        0..=MOST_SORTS => sorts
            .into_values()
            .map(|sort| of_sort(&sort))
            .fold(among("name", names.into_iter().map(lit)), Expr::or),
        _ => lit(true),
    };
    during(choices.iter().map(|choice| choice.filter.span)).and(any)
}

/// For filters with the same resource, verbs and outcome.
fn of_sort(filters: &[&RequestFilter]) -> Expr {
    let RequestFilter { resource, verbs, failed, .. } = filters[0];
    // Where every filter gives one that is not empty.
    let values = |field: fn(&RequestFilter) -> &Option<String>| -> Option<BTreeSet<&String>> {
        filters.iter().map(|filter| field(filter).as_ref().filter(|it| !it.is_empty())).collect()
    };
    let one_of = |column, values: &BTreeSet<&String>| among(column, values.iter().copied().map(lit));
    let conditions = [
        resource
            .as_ref()
            .filter(|it| !it.resource.is_empty())
            .map(|it| col("resource").eq(lit(&it.resource))),
        (!verbs.is_empty()).then(|| among("verb", verbs.iter().copied().map(lit))),
        (*failed == Some(true)).then(|| col("code").gt_eq(lit(400i64))),
        values(|it| &it.namespace).map(|namespaces| one_of("namespace", &namespaces)),
        values(|it| &it.user).map(|users| one_of("username", &users).or(one_of("impersonated_by", &users))),
    ];
    conditions.into_iter().flatten().fold(during(filters.iter().map(|filter| filter.span)), Expr::and)
}
