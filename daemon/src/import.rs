//! Reads files into a store, until they end or a signal comes.

use std::convert::Infallible;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use kinquest_collector::import::{self, Input, Options, Summary};
use kinquest_model::redact::SecretPath;
use kinquest_process::{Signals, usage};
use kinquest_store::Store;

use crate::redactor;
use crate::verdicts::Making;

/// `meanwhile` runs for as long as the import does, as to show its progress. A signal during the `making` of
/// verdicts only leaves the rest of them to be made later.
pub fn run(
    db: &Path,
    paths: &[PathBuf],
    redact: &[SecretPath],
    options: Options,
    making: Option<Making>,
    meanwhile: impl Future<Output = Infallible>,
) -> anyhow::Result<Summary> {
    let inputs = Input::checked(paths)?;
    let beside = |ending: &str| PathBuf::from([db.as_os_str(), ending.as_ref()].join(OsStr::new("")));
    let made: Vec<_> = ["", ".key"].map(beside).into_iter().filter(|file| !file.exists()).collect();
    let summary = tokio::runtime::Runtime::new()?.block_on(async {
        let mut signals = Signals::listen()?;
        let store = Store::open(db, kinquest_store::Options::shared()).await?;
        let options = Options { store: Some(db.to_owned()), ..options };
        let importing = async { anyhow::Ok(import::import(inputs, &store, &*redactor(db, redact)?, options).await?) };
        let summary = tokio::select! {
            summary = importing => summary,
            never = meanwhile => match never {},
            _ = signals.next() => {
                Err(usage("interrupted").hint("what was stored is kept; run the same command again for the rest").into())
            }
        };
        if let Some(making) = making.filter(|_| summary.as_ref().is_ok_and(Summary::recognised_any)) {
            tokio::select! { () = making.in_store(&store) => {}, _ = signals.next() => {} }
        }
        let closed = store.close().await;
        summary.and_then(|summary| Ok(closed.map(|()| summary)?))
    })?;
    // An empty store would answer "nothing is stuck" from now on. The lock shows that a collector has come.
    if summary.new_records == 0
        && !summary.recognised_any()
        && made.contains(&beside(""))
        && !beside(".lock").exists()
    {
        made.iter().for_each(|file| drop(std::fs::remove_file(file)));
    }
    Ok(summary)
}
