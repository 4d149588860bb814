//! Keeps what can be kept of an object that is too large to investigate. docs/limits.md states the bounds.

mod abridger;

pub use abridger::Abridger;
use kinquest_model::{Json, Omission, Request};
use serde::Deserialize;
use serde_json::value::RawValue;

/// Above what etcd takes: 1.5 MiB by default, and 8 MiB where that is raised as far as its makers advise.
pub const OBJECT_BYTES: usize = 10 << 20;

/// In an object over that, a larger value gives way to [`Json::LEFT_OUT`].
pub const VALUE_BYTES: usize = 1 << 20;

/// What the collector logs.
pub const WARNING: &str = "an object is over 10 MiB, so its values of over 1 MiB are left out";

/// Says whether anything of the object has been left out, here or as it was read.
pub fn abridge(body: &mut Json) -> bool {
    if body.text().len() > OBJECT_BYTES {
        *body = abridged(body.text());
    }
    body.is_abridged()
}

/// The same for a request's bodies. A list is no object, and is held to the limit item by item.
pub fn abridge_request(request: &mut Request) -> bool {
    let is_collection = request.key.name.is_empty();
    let mut is_abridged = false;
    for body in request.request_body.iter_mut().chain(&mut request.response_body) {
        let list = (is_collection && body.text().len() > OBJECT_BYTES).then(|| abridged_items(body.text()));
        is_abridged |= match list.flatten() {
            Some(list) => {
                *body = list;
                body.is_abridged()
            }
            None => abridge(body),
        };
    }
    if is_abridged && !request.omissions.contains(&Omission::Bodies) {
        request.omissions.insert(0, Omission::Bodies);
    }
    is_abridged
}

fn abridged(object: &str) -> Json {
    let text = Abridger::beginning_with(object.as_bytes()).finish();
    let json = text.and_then(|text| Json::parse(str::from_utf8(&text).ok()?).ok());
    json.unwrap_or_else(|| Json::from(&serde_json::Value::from(Json::LEFT_OUT)))
}

fn abridged_items(list: &str) -> Option<Json> {
    #[derive(Deserialize)]
    struct List<'a> {
        #[serde(borrow)]
        items: Vec<&'a RawValue>,
    }
    let items = serde_json::from_str::<List>(list).ok()?.items.into_iter().map(RawValue::get);
    (list.len() - items.clone().map(str::len).sum::<usize>() <= OBJECT_BYTES).then_some(())?;
    let oversize = items.filter(|item| item.len() > OBJECT_BYTES);
    Json::parse(&oversize.fold(list.to_owned(), |list, item| list.replacen(item, abridged(item).text(), 1)))
        .ok()
}
