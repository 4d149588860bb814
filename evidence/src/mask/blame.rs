//! Masks the fields of a blame.

use kinquest_model::answer::{Blame, FieldChange};

use super::{MASKED, Walk};

impl Walk<'_> {
    /// `body` is masked already.
    pub fn blamed_fields(&mut self, Blame { body, fields, .. }: &mut Blame) {
        // Twice, as one change may repeat the value of a later one.
        for _ in 0..2 {
            for field in fields.iter_mut() {
                let (path, before, after) = (field.path.clone(), field.before.take(), field.value.take());
                let mut change = FieldChange { path, before, after, incomparable: false };
                self.change(&mut change);
                (field.before, field.value) = (change.before, change.after);
            }
        }
        // Its neighbours in the object can show a value to be secret where its path does not.
        for field in fields {
            let Some(pointer) = &field.pointer else { continue };
            let shown = Some(body.pointer(pointer).cloned().unwrap_or(MASKED.into()));
            if shown != field.value {
                (field.before, field.value) = (field.before.as_ref().map(|_| MASKED.into()), shown);
            }
        }
    }
}
