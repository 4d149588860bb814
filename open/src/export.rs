//! What an export settles before it makes its bundle.

use std::path::Path;

use kinquest_model::Answers;
use kinquest_model::question::TimelineQuestion;
use kinquest_process::usage;

/// Before the work, so that a mistake costs no wait. Saving checks again.
pub fn check_destination(out: &Path, force: bool) -> anyhow::Result<()> {
    let folder = out.parent().filter(|folder| !folder.as_os_str().is_empty());
    let mistake = match out.symlink_metadata() {
        _ if folder.is_some_and(|folder| !folder.is_dir()) => {
            usage(format!("the folder for {} does not exist", out.display()))
        }
        Err(_) => return Ok(()),
        Ok(_) if !out.is_file() || kinquest_store::is_store(out) => {
            usage(format!("{} is a store, a folder or a device", out.display()))
                .hint("--out names the file to write, or - for standard output")
        }
        Ok(_) if force => return Ok(()),
        Ok(_) => usage(format!("{} exists", out.display())).hint("--force replaces it"),
    };
    Err(mistake.into())
}

/// As in `timeline`, `NAMESPACE:NAME` is a service account unless a user is called that.
pub fn username(actor: &str, answers: &dyn Answers) -> String {
    let has_acted = |actor: &str| {
        let question =
            TimelineQuestion { actor: Some(actor.to_owned()), limit: Some(1), ..Default::default() };
        answers.timeline(&question).is_ok_and(|timeline| !timeline.entries.is_empty())
    };
    let account = format!("system:serviceaccount:{actor}");
    if actor.matches(':').count() == 1 && !has_acted(actor) && has_acted(&account) {
        account
    } else {
        actor.to_owned()
    }
}
