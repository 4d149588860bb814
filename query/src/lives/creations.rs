//! Finds the request that created a life.

use std::rc::Rc;

use kinquest_model::{Limit, ObjectKey, Request, RequestFilter, Source, Span};

use super::life::Life;
use crate::record::{Chronicle, Reading, SECOND, SLOWEST_DELIVERY, filter_of};

pub struct Creations {
    pub record: Rc<Chronicle>,
}

impl Creations {
    /// The request that created a life.
    pub fn of(&self, life: &Life) -> Option<Rc<Request>> {
        if !life.is_birth_known {
            return None;
        }
        let second = life.shape().created.unwrap_or(life.born.whole_second());
        let (asked, created) =
            (Span::new(second - SLOWEST_DELIVERY, second + SECOND), Span::new(second, second + SECOND));
        let fits = |request: &&Rc<Request>| {
            request.may_have_taken_effect()
                && request.subresource.is_empty()
                && request.span().overlaps(created)
                && request.is_about(&life.object)
        };
        let requests = self.record.requests_on(&life.key, &["create", "patch", "update"], asked);
        let mut creates: Vec<_> =
            requests.iter().filter(fits).filter(|it| it.verb == "create" || it.code() == Some(201)).collect();
        if creates.iter().any(|create| create.source == Source::Audit) {
            creates.retain(|create| create.source == Source::Audit);
        }
        match creates[..] {
            [] => self.generated_creation(life, created),
            [only] => Some(only.clone()),
            // Several lives began in this second; they and their creates are in the same order.
            _ => {
                let namesakes = self.record.summaries(&filter_of(&life.key));
                let mut born: Vec<_> =
                    namesakes.iter().filter(|other| other.born.whole_second() == second).collect();
                born.sort_by_key(|other| other.gone.or(other.seen));
                let position = born
                    .iter()
                    .position(|other| other.uid == life.id)
                    .filter(|_| born.len() == creates.len())?;
                Some(creates[position].clone())
            }
        }
    }

    /// Without its reply, a create with `generateName` has no name: it counts if only one sender made any then.
    fn generated_creation(&self, life: &Life, created: Span) -> Option<Rc<Request>> {
        life.turns.first()?.body()["metadata"]["generateName"].as_str()?;
        let nameless = ObjectKey { name: String::new(), ..life.key.clone() };
        let span = created.widened(SECOND);
        let filter = RequestFilter {
            verbs: &["create"],
            span,
            limit: Some(Limit::First(200)),
            ..RequestFilter::on(&nameless)
        };
        let requests = self.record.requests(filter);
        let fitting: Vec<_> =
            requests.iter().filter(|it| it.took_effect() && it.span().overlaps(created)).collect();
        let nearest = fitting.iter().min_by_key(|it| (it.completed.micros() - life.born.micros()).abs())?;
        fitting.iter().all(|other| other.sender() == nearest.sender()).then(|| (*nearest).clone())
    }
}
