//! The built-in catalogue, with a user's files added.

use std::path::{Path, PathBuf};

use anyhow::Context;
use kinquest_process::{Hint, read_text};
use kinquest_query::Catalogue;

pub fn load_catalogue(paths: &[PathBuf]) -> anyhow::Result<Catalogue> {
    let mut catalogue = Catalogue::builtin();
    for path in paths.iter().filter(|path| !path.as_os_str().is_empty()) {
        extend(&mut catalogue, path)
                .with_context(|| format!("cannot read the catalogue {}", path.display()))
                .hint("it holds `finalizers:`, a list with name, handler, waitsFor and leaks; see docs/finalizers.md")?;
    }
    Ok(catalogue)
}

fn extend(catalogue: &mut Catalogue, path: &Path) -> anyhow::Result<()> {
    let yaml = read_text(std::fs::File::open(path)?, 4)?;
    Ok(catalogue.extend_from(&yaml)?)
}
