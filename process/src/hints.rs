//! An [`AnswerError`] anywhere in an error's chain supplies its kind and its hints; [`Hint`] adds hints to any other.

use kinquest_model::AnswerError;
use kinquest_model::answer::ErrorKind;

/// A mistake in what was asked. Add advice with [`AnswerError::hint`].
pub fn usage(message: impl Into<String>) -> AnswerError {
    AnswerError::new(ErrorKind::Invalid, message)
}

pub trait Hint<T> {
    /// Says what to try if this failed.
    fn hint(self, hint: impl Into<String>) -> Result<T, AnswerError>;
}

impl<T, E: Into<anyhow::Error>> Hint<T> for Result<T, E> {
    fn hint(self, hint: impl Into<String>) -> Result<T, AnswerError> {
        self.map_err(|error| flatten(&error.into()).hint(hint))
    }
}

/// The whole chain as one error.
pub fn flatten(error: &anyhow::Error) -> AnswerError {
    let message = format!("{error:#}");
    match error.chain().find_map(|cause| cause.downcast_ref::<AnswerError>()) {
        Some(answer) => AnswerError { message, ..answer.clone() },
        None => AnswerError::new(ErrorKind::Failed, message),
    }
}
