//! The answer to `restore`: an account of it, and the manifests as files.

use kinquest_model::answer::{Restore, Restored, Unrecoverable};
use serde_json::Value;

use crate::document::{Block, Line, Text};
use crate::parts::{effects, limits};
use crate::terminal::{safe, safe_lines};
use crate::words::counted;
use crate::{Detail, Document, Setting, text};

/// Where there are folds, they hold the manifests too.
pub fn restore(restore: &Restore, detail: Detail) -> Document {
    let setting = Setting::new(detail, &restore.coverage);
    let setting = restore.objects.first().map_or(setting, |first| setting.about(first));
    let restored = |Restored { object, time, dropped }: &Restored| {
        let without = (!dropped.is_empty()).then(|| text![", without ", Text::listed(dropped)]);
        Line::from(text![setting.object(object).strong(), " as at ", setting.seconds(*time), without])
    };
    let lost = |Unrecoverable { object, reason, keys, .. }: &Unrecoverable| {
        let keys =
            (!keys.is_empty()).then(|| text![" (", Text::joined(keys.iter().map(Text::name), ", "), ")"]);
        Line::from(text![setting.object(object).strong(), ": ", reason, keys])
    };
    // What is lost or in the way is never left out.
    let pressing = vec![
        ("Lost", restore.unrecoverable.iter().map(lost).collect()),
        ("Beware", effects::lines(setting, &restore.warnings)),
        ("Next", effects::steps(setting, &restore.steps)),
    ];
    let rest = vec![
        ("Restores", restore.restored.iter().map(restored).collect()),
        ("Omitted", effects::lines(setting, &restore.omitted)),
    ];
    let losses = (!restore.unrecoverable.is_empty()).then(|| {
        format!("; {} cannot be brought back whole", counted(restore.unrecoverable.len(), "object"))
    });
    let truncated =
        restore.truncated.then(|| "More went than one answer follows. Ask about a part of it.".to_owned());

    let mut document = Document::default();
    document.headline(text![counted(restore.restored.len(), "manifest"), losses]);
    effects::show(&mut document, setting.widened(), &pressing);
    effects::show(&mut document, setting, &rest);
    let notes: Vec<_> = truncated.into_iter().chain(restore.notes.iter().cloned()).collect();
    document.rows(limits(setting, &notes, &restore.coverage, 1));
    if setting.is_folded() && !restore.manifests.is_empty() {
        document
            .heading("For kubectl apply")
            .add(Block::Listing(stream(restore).lines().map(Text::from).collect()));
    }
    document
}

/// Every manifest, as one stream of YAML.
pub fn stream(restore: &Restore) -> String {
    restore.manifests.iter().map(document).collect()
}

/// A name and a text for each manifest, which sort in the order that applies. kubectl passes over those that
/// lack a value, by their ending.
pub fn files(restore: &Restore) -> Vec<(String, String)> {
    let whole =
        restore.restored.iter().zip(&restore.manifests).map(|(it, manifest)| (&it.object, manifest, "yaml"));
    let incomplete = restore
        .unrecoverable
        .iter()
        .filter_map(|it| Some((&it.object, it.incomplete.as_ref()?, "yaml.incomplete")));
    let digits = (restore.manifests.len() + restore.unrecoverable.len()).to_string().len().max(2);
    let file = |(position, (object, manifest, ending)): (usize, (&kinquest_model::Ref, _, _))| {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
        let stem: String = format!("{}-{}", object.kind, object.name).chars().map(plain).take(100).collect();
        (format!("{:0digits$}-{stem}.{ending}", position + 1), document(manifest))
    };
    whole.chain(incomplete).enumerate().map(file).collect()
}

/// Printing escapes what a terminal would obey, and only in JSON's strings does an escape keep the value.
fn document(manifest: &Value) -> String {
    let is_faithful = |yaml: &String| {
        safe_lines(yaml) == *yaml && serde_saphyr::from_str::<Value>(yaml).is_ok_and(|read| read == *manifest)
    };
    let yaml = serde_saphyr::to_string(manifest).ok().filter(is_faithful);
    format!("---\n{}", yaml.unwrap_or_else(|| format!("{}\n", safe(&manifest.to_string()))))
}
