//! A large record whose bodies a reader may still hold, so that it is neither decoded nor held twice.

use kinquest_model::{Json, Record, WeakJson};

#[derive(Clone)]
pub struct Lent {
    bodiless: Record,
    bodies: Vec<Option<WeakJson>>,
    /// The length of its JSON.
    bytes: usize,
}

fn bodies(record: &mut Record) -> Vec<&mut Option<Json>> {
    match record {
        Record::Revision(revision) => vec![&mut revision.body],
        Record::Request(request) => vec![&mut request.request_body, &mut request.response_body],
        _ => Vec::new(),
    }
}

impl Lent {
    /// A smaller one costs too little to be worth it.
    pub const LEAST_BYTES: usize = 64 << 10;

    pub fn of(record: &Record, bytes: usize) -> Lent {
        let mut bodiless = record.clone();
        let bodies = bodies(&mut bodiless).into_iter().map(|body| Some(body.take()?.downgrade())).collect();
        Lent { bodiless, bodies, bytes }
    }

    /// The record and its length, if all its bodies are still held.
    pub fn whole(mut self) -> Option<(Record, usize)> {
        for (place, body) in bodies(&mut self.bodiless).into_iter().zip(self.bodies) {
            *place = body.map_or(Some(None), |body| body.upgrade().map(Some))?;
        }
        Some((self.bodiless, self.bytes))
    }

    /// Gives a copy of the record those of the bodies that are still held.
    pub fn share_with(&self, copy: &mut Record) {
        for (place, body) in bodies(copy).into_iter().zip(&self.bodies) {
            *place = body.as_ref().and_then(WeakJson::upgrade).or(place.take());
        }
    }
}

#[cfg(test)]
mod tests {
    use kinquest_model::{Change, GroupResource, ObjectKey, Revision, Source, Time};

    use super::*;

    fn revision() -> Record {
        let revision = Revision {
            time: Time::MIN,
            source: Source::Watch,
            change: Change::Added,
            since: None,
            relisted: false,
            key: ObjectKey::new(GroupResource::named("pods"), "shop", "web"),
            api_version: "v1".into(),
            kind: "Pod".into(),
            uid: "u".into(),
            resource_version: "1".into(),
            body: Json::parse("{}").ok(),
        };
        revision.into()
    }

    #[test]
    fn a_body_is_shared_only_while_somebody_holds_it() {
        let (mut held, mut copy) = (revision(), revision());
        let lent = Lent::of(&held, 7);
        assert_eq!(lent.clone().whole(), Some((revision(), 7)));
        lent.share_with(&mut copy);
        let address = |record: &mut Record| bodies(record)[0].as_ref().unwrap().text().as_ptr();
        assert_eq!(address(&mut copy), address(&mut held));
        drop((held, copy));
        assert_eq!(lent.whole(), None);
    }
}
