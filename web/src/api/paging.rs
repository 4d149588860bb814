//! Pages of a long answer. They are cut from one snapshot, so a recorder that writes meanwhile cannot
//! make them skip or repeat anything.

use std::any::Any;
use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::{HeaderName, StatusCode, header};
use kinquest_model::answer::{Check, Diffs, Stuck, Timeline, Tree};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http_error::HttpError;
use crate::recent::{Recent, random_key};

pub(super) const TOTAL_HEADER: &str = "kinquest-total";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Paging {
    /// The most items in one reply. Without it, the answer comes whole.
    page_size: Option<NonZeroU32>,
    /// Where to go on, as the previous page's `Link` header gives it.
    r#continue: Option<String>,
}

/// An answer with one list that can be long.
pub(super) trait Paged: Serialize + Send + Sync + 'static {
    const LIST: &str;
    fn total(&self) -> usize;
    fn part(&self, range: Range<usize>) -> Self;
}

macro_rules! paged {
    ($($answer:ident.$list:ident { $($other:ident),* })*) => {$(
        impl Paged for $answer {
            const LIST: &str = stringify!($list);

            fn total(&self) -> usize {
                self.$list.len()
            }

            fn part(&self, range: Range<usize>) -> $answer {
                $answer { $list: self.$list[range].to_vec(), $($other: Clone::clone(&self.$other)),* }
            }
        }
    )*};
}

paged! {
    Tree.members { object, at, truncated, notes }
    Diffs.changes { object, field, truncated, notes, coverage }
    Timeline.entries { object, actor, lanes, truncated, notes, coverage }
    Stuck.problems { at, terminating_normally, unlisted, notes, coverage }
    Check.findings { rules, objects_checked, silenced, unlisted, notes, coverage }
}

/// A place in an answer, with the answer's key once it is kept.
pub(super) struct Cursor<A> {
    answer: Arc<A>,
    key: Option<String>,
    offset: usize,
}

impl<A> From<Arc<A>> for Cursor<A> {
    fn from(answer: Arc<A>) -> Cursor<A> {
        Cursor { answer, key: None, offset: 0 }
    }
}

pub(crate) struct Snapshots(Recent<String, Arc<dyn Any + Send + Sync>>);

impl Snapshots {
    pub fn new() -> Snapshots {
        Snapshots(Recent::new(8, Duration::from_secs(300)))
    }

    pub(super) fn resume<A: Paged>(&self, paging: &Paging) -> Result<Option<Cursor<A>>, HttpError> {
        let find = |token: &str| {
            let (key, offset) = token.split_once('.')?;
            let answer = self.0.get(&key.to_owned())?.downcast().ok()?;
            Some(Cursor { answer, key: Some(key.to_owned()), offset: offset.parse().ok()? })
        };
        let expired = || {
            HttpError::new(StatusCode::GONE, "these pages are no longer kept")
                .hint("ask again without `continue`")
        };
        paging.r#continue.as_deref().map(|token| find(token).ok_or_else(expired)).transpose()
    }

    pub(super) fn page<A: Paged>(&self, cursor: Cursor<A>, paging: &Paging, query: Option<&str>) -> Response {
        let Cursor { answer, key, offset } = cursor;
        let total = answer.total();
        let start = offset.min(total);
        let end = paging.page_size.map_or(total, |size| total.min(start.saturating_add(size.get() as usize)));
        let next = (end < total).then(|| {
            let key = key.unwrap_or_else(random_key);
            self.0.put(key.clone(), answer.clone());
            link_to_next(query, "continue", &format!("{key}.{end}"))
        });
        let page = if end - start == total { answer } else { Arc::new(answer.part(start..end)) };
        ([(TOTAL_HEADER, total)], next, Json(page)).into_response()
    }
}

/// A `Link` header to the same route, with one parameter replaced.
pub(super) fn link_to_next(query: Option<&str>, name: &str, value: &str) -> [(HeaderName, String); 1] {
    let others = url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()).filter(|(n, _)| n != name);
    let mut next = url::form_urlencoded::Serializer::new(String::new());
    next.extend_pairs(others).append_pair(name, value);
    [(header::LINK, format!("<?{}>; rel=\"next\"", next.finish()))]
}
