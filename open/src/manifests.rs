//! Reads which objects files of manifests name, and writes manifests to a folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use kinquest_model::group_of;
use kinquest_process::{Note, read_text};
use serde_json::Value;

const MOST_MEBIBYTES: u64 = 64;

/// The objects in some files, as a question's `objects`. A folder stands for its manifests, and `-` for
/// standard input.
pub fn objects_in(paths: &[PathBuf], note: Note) -> anyhow::Result<String> {
    let mut named = Vec::new();
    for path in paths {
        for file in files_at(path).with_context(|| format!("cannot read {}", path.display()))? {
            named.extend(objects_of(&file, note).with_context(|| format!("cannot read {}", file.display()))?);
        }
    }
    ensure!(!named.is_empty(), "-f found no manifest");
    Ok(named.join(","))
}

fn files_at(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files =
        fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|it| it == "yaml" || it == "yml" || it == "json"));
    files.sort();
    Ok(files)
}

fn objects_of(file: &Path, note: Note) -> anyhow::Result<Vec<String>> {
    let text = match file == "-" {
        true => read_text(std::io::stdin(), MOST_MEBIBYTES)?,
        false => read_text(File::open(file)?, MOST_MEBIBYTES)?,
    };
    // An operator's CRDs alone pass the usual budget.
    let options = serde_saphyr::options! {
        strict_booleans: true,
        budget: serde_saphyr::budget! { max_depth: 100, max_documents: 10_000, max_nodes: 5_000_000, max_events: 15_000_000 },
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
    };
    // The parser's message would quote the line, which may be a Secret's.
    let documents: Vec<Value> =
        serde_saphyr::from_multiple_with_options(&text, options).map_err(|error| {
            anyhow!(
                "it is neither YAML nor JSON{}",
                error.location().map(|it| format!(" at line {}", it.line())).unwrap_or_default()
            )
        })?;
    let is_a_releases = text.lines().any(|line| line.starts_with("# Source: "));
    let objects = documents
        .iter()
        .flat_map(|it| it["items"].as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    let mut named = Vec::new();
    for (position, object) in objects.filter(|it| !it.is_null()).enumerate() {
        let metadata = &object["metadata"];
        let (Some(version), Some(kind), Some(name)) =
            (object["apiVersion"].as_str(), object["kind"].as_str(), metadata["name"].as_str())
        else {
            bail!("manifest {} lacks apiVersion, kind or metadata.name", position + 1);
        };
        if is_a_releases && metadata["annotations"]["helm.sh/resource-policy"] == "keep" {
            note(&format!("left out {kind}/{name}, which `helm uninstall` keeps"));
            continue;
        }
        // With its version, a kind of the core group cannot be taken for another group's.
        let group = Some(group_of(version)).filter(|group| !group.is_empty()).unwrap_or(version);
        let namespace = metadata["namespace"].as_str().filter(|it| !it.is_empty()).map(|it| format!("{it}/"));
        named.push(format!("{kind}.{group}/{}{}", namespace.unwrap_or_default(), name.replace(',', "%2C")));
    }
    Ok(named)
}

/// The folder has to be new or empty, since `kubectl apply -f` takes all that is in it.
pub fn write(folder: &Path, files: &[(String, String)]) -> anyhow::Result<()> {
    let write_all = || {
        fs::create_dir_all(folder)?;
        ensure!(
            fs::read_dir(folder)?.next().is_none(),
            "it is not empty, and kubectl would apply all that it holds"
        );
        Ok(files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?)
    };
    write_all().with_context(|| format!("cannot write to {}", folder.display()))
}
