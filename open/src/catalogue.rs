//! The built-in catalogue, with a user's files added.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Context;
use kinquest_process::Hint;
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
    const MOST_BYTES: u64 = 4 << 20;
    let yaml = std::io::read_to_string(std::fs::File::open(path)?.take(MOST_BYTES))?;
    anyhow::ensure!((yaml.len() as u64) < MOST_BYTES, "it is larger than 4 MiB");
    Ok(catalogue.extend_from(&yaml)?)
}
