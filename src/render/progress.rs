//! Shows how far the making of kept verdicts has come.

use indicatif::{ProgressBar, ProgressStyle};
use kinquest_daemon::verdicts::Making;
use kinquest_query::Catalogue;

/// Draws on standard error if that is a terminal, and clears itself when it is done.
pub fn making_verdicts(catalogue: Catalogue) -> Making {
    let mut bar = None;
    let progress = move |judged, all| {
        let bar = bar.get_or_insert_with(|| {
            let style =
                ProgressStyle::with_template("Keeping verdicts {wide_bar} {pos}/{len} objects  {eta} left");
            ProgressBar::new(all).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        });
        bar.set_length(all);
        bar.set_position(judged);
    };
    Making::new(catalogue, progress, super::note)
}
