//! Checks that a bundle or a store is as it was written.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Context;
use kinquest_evidence::bundle::{AllowedSigners, Bundle, BundleError, Verification};
use kinquest_model::Time;
use kinquest_model::answer::Verdict;
use kinquest_process::{read_text, usage};
use kinquest_query::Catalogue;
use kinquest_store::Head;
use serde::Serialize;

use crate::local::{Local, is_bundle};

pub enum Verified {
    /// Also for what is neither.
    Bundle(BundleOutcome),
    Store(StoreOutcome),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BundleOutcome {
    #[serde(flatten)]
    pub found: Verification,
    /// Whether this release draws the conclusions of `verdict.json` from the records. Rules change between
    /// releases, so a difference is no fault.
    pub verdict_reproduced: Option<bool>,
}

#[derive(Serialize)]
pub struct StoreOutcome {
    pub ok: bool,
    pub records: u64,
    pub blocks: u64,
    pub dropped: u64,
    pub head: String,
    pub faults: Vec<String>,
}

/// A store's chain must pass through `head`, and a bundle be signed by a key in the file `signers`.
pub fn verify(path: &Path, head: Option<Head>, signers: Option<&Path>) -> anyhow::Result<Verified> {
    path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
    let stranger = match path.is_dir() {
        true => "it is not the folder that a bundle unpacks to, which is called kinquest-bundle",
        false => "it is neither a bundle nor a store",
    };
    Ok(match (is_bundle(path), head, signers) {
        (true, Some(_), _) => Err(usage("--head is for a store, and this is a bundle"))?,
        (true, None, signers) => Verified::Bundle(bundle(path, signers)?),
        (false, ..) if ["revisions", "requests"].iter().any(|table| path.join(table).is_dir()) => {
            Err(usage("only a store or a bundle can be verified, and this is an archive"))?
        }
        (false, ..) if !kinquest_store::is_store(path) => Verified::Bundle(BundleOutcome {
            found: Verification::refused(stranger.into()),
            verdict_reproduced: None,
        }),
        (false, _, Some(_)) => Err(usage("only a bundle can be signed, and this is a store"))?,
        (false, head, None) => Verified::Store(store(path, head)?),
    })
}

fn store(path: &Path, earlier: Option<Head>) -> anyhow::Result<StoreOutcome> {
    let kinquest_store::Verification { records, blocks, dropped, head, faults, .. } =
        kinquest_store::verify(path, earlier)?;
    Ok(StoreOutcome { ok: faults.is_empty(), records, blocks, dropped, head: head.to_string(), faults })
}

fn bundle(path: &Path, signers: Option<&Path>) -> anyhow::Result<BundleOutcome> {
    let read = |file: &Path| {
        let text = std::fs::File::open(file)
            .map_err(Into::into)
            .and_then(|file| read_text(file, 4))
            .map_err(|error| error.to_string());
        let signers = text.and_then(|text| AllowedSigners::parse(&text, Time::now()));
        signers.map_err(|reason| {
            usage(format!("cannot read the allowed signers in {}: {reason}", file.display()))
        })
    };
    let signers = signers.map(read).transpose()?;
    let unreadable = || format!("cannot read {}", path.display());
    Ok(match Bundle::read(path) {
        Err(BundleError::Refused(reason)) => {
            BundleOutcome { found: Verification::refused(reason), verdict_reproduced: None }
        }
        bundle => {
            let bundle = bundle.with_context(unreadable)?;
            let found = bundle.verify(signers.as_ref()).with_context(unreadable)?;
            let stated = bundle.verdict().filter(|_| found.ok);
            BundleOutcome {
                found,
                verdict_reproduced: stated.map(|stated| reproduces(&bundle, &stated)).transpose()?,
            }
        }
    })
}

fn reproduces(bundle: &Bundle, stated: &Verdict) -> anyhow::Result<bool> {
    let conclusions = |verdict: &Verdict| {
        let deletion = verdict.deletion.as_ref();
        let deleter =
            deletion.map(|it| (it.actor.as_ref().map(|actor| actor.user.clone()), it.via, it.confidence));
        let rules: BTreeSet<String> = verdict.findings.iter().map(|finding| finding.rule.clone()).collect();
        (verdict.object.clone(), verdict.state, deleter, rules)
    };
    let contents = bundle.contents()?;
    let question = contents.manifest.scope.object_question();
    let reached = Local::bundle(contents, &Catalogue::builtin())?.answers().why(&question);
    Ok(reached.is_ok_and(|reached| conclusions(&reached) == conclusions(stated)))
}
