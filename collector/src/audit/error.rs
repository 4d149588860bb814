//! Why an audit event could not be read.

/// Says what is wrong and never what the input was, which may hold secrets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AuditError {
    #[error("the JSON is cut off")]
    CutOff,
    #[error("not valid JSON")]
    NotJson,
    #[error("not an audit.k8s.io Event or EventList")]
    NotAudit,
    #[error("an audit event without a readable time")]
    NoTime,
}

impl From<serde_json::Error> for AuditError {
    fn from(error: serde_json::Error) -> AuditError {
        match error.classify() {
            serde_json::error::Category::Eof => AuditError::CutOff,
            serde_json::error::Category::Data => AuditError::NotAudit,
            _ => AuditError::NotJson,
        }
    }
}
