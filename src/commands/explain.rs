//! `kinquest explain`.

use std::process::ExitCode;

use kinquest_model::AnswerError;
use kinquest_query::catalogue::FinalizerEntry;
use kinquest_query::pages::{self, PAGES};

use crate::error::usage;
use crate::flags::CatalogueArgs;
use crate::render::{self, Page, style};

/// Print a rule's page, or what the catalogue knows of a finalizer
#[derive(Debug, clap::Args)]
pub struct Args {
    /// A rule's id or a finalizer's name; without one, list the rules
    #[arg(value_name = "RULE")]
    topic: Option<String>,

    #[command(flatten)]
    catalogue: CatalogueArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut out = Page::new();
    let catalogue = args.catalogue.load()?;
    match args.topic.as_deref().map(|topic| (topic, catalogue.finalizer(topic))) {
        None => list_rules(&mut out),
        Some((name, Some(entry))) if pages::page(name).is_none() => describe_finalizer(&mut out, name, entry),
        Some((name, None)) if name.contains(['/', '.']) => {
            return Err(usage(format!("the catalogue has no finalizer named \"{name}\""))
                .hint("`kinquest why` learns a finalizer's handler from the record, and --catalogue adds your own entries")
                .into());
        }
        Some((rule, _)) => render::manual(&mut out, page(rule)?),
    }
    out.print()?;
    Ok(ExitCode::SUCCESS)
}

/// A rule's page, or an error that offers the rules with a word in common.
pub fn page(rule: &str) -> Result<&'static str, AnswerError> {
    pages::page(rule).ok_or_else(|| {
        let shares_a_word =
            |id: &&str| rule.split(['-', '_']).any(|word| word.len() > 3 && id.contains(word));
        let similar: Vec<&str> = PAGES.iter().map(|(id, _)| *id).filter(shares_a_word).collect();
        let error = usage(format!("there is no rule named \"{rule}\""));
        let error =
            if similar.is_empty() { error } else { error.hint(format!("similar: {}", similar.join(", "))) };
        error.hint("`kinquest explain` lists the rules")
    })
}

fn list_rules(out: &mut Page) {
    let width = PAGES.iter().map(|(id, _)| id.len()).max().unwrap_or(0);
    for (id, page) in PAGES {
        out.cell(style::STRONG, id, width).wrap(style::PLAIN, pages::summary(page));
    }
}

fn describe_finalizer(out: &mut Page, name: &str, entry: &FinalizerEntry) {
    out.wrap(style::STRONG, name).gap();
    for (label, text) in
        [("Handler", &entry.handler), ("Waits for", &entry.waits_for), ("If forced", &entry.leaks)]
    {
        out.label(style::FAINT, label).wrap(style::PLAIN, text);
    }
}
