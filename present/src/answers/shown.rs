//! The answer to `show`: a YAML document, with what is known about it in comments.

use kinquest_model::answer::Shown;

use crate::document::{Block, Text};
use crate::{Detail, Document, text};

pub fn shown(shown: &Shown, detail: Detail, keep_managed_fields: bool) -> Document {
    let mut body = shown.body.clone();
    if let Some(metadata) = body.get_mut("metadata").and_then(|metadata| metadata.as_object_mut())
        && !keep_managed_fields
        && detail != Detail::Wide
    {
        metadata.shift_remove("managedFields");
    }
    let seen = format!("{} is {}; this is how it was seen at {}", shown.object, shown.state, shown.time);
    let comments = [&seen].into_iter().chain(&shown.notes).map(|comment| text!["# ", comment]);
    let heading = [text!["---"]].into_iter().chain(comments).map(Text::faint);
    // JSON is YAML too.
    let yaml = serde_saphyr::to_string(&body).unwrap_or_else(|_| format!("{body:#}"));
    Document(vec![Block::Listing(heading.chain(yaml.split_terminator('\n').map(Text::from)).collect())])
}
