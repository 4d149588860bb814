//! One cluster of an archive, as exports and servers read it.

use std::io::Write;
use std::sync::Arc;

use kinquest_evidence::bundle::{AnswerSource, Bundle, rehearse};
use kinquest_evidence::{ExportQuestion, MaskedHistory};
use kinquest_model::question::ObjectQuestion;
use kinquest_model::{AnswerError, Answers};
use kinquest_query::Catalogue;
use kinquest_sql::Source;
use kinquest_sql::archive::{Archive, Veil};
use kinquest_web::Exporter;

use crate::Local;
use crate::local::send;

/// What [`Local::masked`] does to a store.
pub const MASK: Veil = |history| {
    let mask = MaskedHistory::new(history);
    let history = mask.history();
    (Arc::new(move |record| mask.mask(record)), history)
};

pub struct Archived {
    pub archive: Archive,
    pub cluster: String,
    pub catalogue: Catalogue,
}

impl Archived {
    pub fn answers(&self) -> Result<Arc<dyn Answers>, AnswerError> {
        self.archive.answers(Some(&self.cluster))
    }

    pub fn sql_source(&self) -> Source {
        Source::archive(self.archive.clone()).named(&self.cluster)
    }

    pub fn bundle(&self, question: &ExportQuestion) -> Result<Bundle, AnswerError> {
        let ExportQuestion { object, namespace, uid, at, until, .. } = question.clone();
        let subject = ObjectQuestion { object, namespace, uid, at: at.or(until), stall_after: None };
        let extract = self.archive.extract_for(Some(&self.cluster), &subject, |history| {
            rehearse(&AnswerSource { history, catalogue: self.catalogue.clone(), extent: None }, question)
        })?;
        Local::store(extract, self.catalogue.clone()).export(question)
    }
}

impl Exporter for Archived {
    fn export(&self, question: &ExportQuestion, out: &mut dyn Write) -> Result<(), AnswerError> {
        send(&self.bundle(question)?, out)
    }
}
