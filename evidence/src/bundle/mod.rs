//! Evidence bundles: making one, checking one, and taking its records out.

mod archive;
mod blame;
mod capture;
mod chain;
mod exhibits;
mod export;
mod extent;
mod inquiry;
mod manifest;
mod prune;
mod signature;
mod sums;
#[cfg(test)]
mod tests;
mod verify;

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use archive::Files;
pub use export::{Workbench, export, rehearse};
pub use extent::{AnswerSource, AnswerSource as Recording, Extent};
use kinquest_model::Record;
pub use manifest::{Manifest, Redactions};
pub use signature::{AllowedSigners, Signer};
pub use verify::{Fault, Harm, Signature, Verification};

/// The most that a bundle may hold once it is unpacked. Reading one takes about twice that in memory.
pub const MAX_EXPANDED_BYTES: u64 = 256 << 20;

const MANIFEST: &str = "manifest.json";
const RECORDS: &str = "records.jsonl";
const VERDICT: &str = "verdict.json";
const CATALOGUES: &str = "catalogue/";
const SUMS: &str = "SHA256SUMS";
const SIGNATURE: &str = "SHA256SUMS.sig";

#[derive(Debug, thiserror::Error)]
pub enum BundleError {
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is not a sound bundle.
    #[error("{0}")]
    Refused(String),
    #[error("it is in bundle format {0}, which this kinquest is too old to read; upgrade it")]
    TooNew(u32),
}

/// A bundle's files, in memory.
pub struct Bundle {
    files: Files,
}

/// What a bundle that passed its checks holds.
pub struct Contents {
    pub manifest: Manifest,
    pub records: Vec<Record>,
    /// The YAML of each file that had been added to the catalogue.
    pub catalogues: Vec<String>,
}

impl Bundle {
    /// Whether a path is a gzipped file, or the folder that a bundle unpacks to.
    pub fn is_at(path: &Path) -> bool {
        let mut start = [0; 2];
        let is_gzip = File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == [0x1f, 0x8b];
        is_gzip || [RECORDS, SUMS].iter().any(|file| path.join(file).is_file())
    }

    /// Reads an archive or an unpacked folder, and writes nothing. It is not yet verified.
    pub fn read(path: &Path) -> Result<Bundle, BundleError> {
        match path.is_dir() {
            true => Ok(Bundle { files: archive::read_folder(path)? }),
            false => Bundle::unpack(BufReader::new(File::open(path)?)),
        }
    }

    /// Reads what [`Bundle::write`] wrote.
    pub fn unpack(archive: impl Read) -> Result<Bundle, BundleError> {
        Ok(Bundle { files: archive::unpack(archive)? })
    }

    pub fn manifest(&self) -> Result<Manifest, BundleError> {
        #[derive(serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Heading {
            format: String,
            format_version: u32,
        }
        let text = self.files.get(MANIFEST).map_or(&[][..], Vec::as_slice);
        let foreign = || BundleError::Refused("it is not the manifest of a kinquest bundle".into());
        // A later format need not parse as this one.
        match serde_json::from_slice::<Heading>(text).ok().filter(|it| it.format == manifest::FORMAT) {
            Some(it) if it.format_version > manifest::FORMAT_VERSION => {
                Err(BundleError::TooNew(it.format_version))
            }
            Some(_) => serde_json::from_slice(text).map_err(|_| foreign()),
            None => Err(foreign()),
        }
    }

    /// `verdict.json`, which a bundle about one object has.
    pub fn verdict(&self) -> Option<kinquest_model::answer::Verdict> {
        serde_json::from_slice(self.files.get(VERDICT)?).ok()
    }

    pub fn file_count(&self) -> usize {
        self.files.len()
    }

    /// Writes the manifest and the sums for the files as they now are.
    fn seal(&mut self, mut manifest: Manifest) -> Result<(), serde_json::Error> {
        manifest.files = self.listed_files().cloned().collect();
        self.files.insert(MANIFEST.into(), exhibits::json(&manifest)?);
        self.files.insert(SUMS.into(), sums::write(&self.files));
        Ok(())
    }

    fn listed_files(&self) -> impl Iterator<Item = &String> {
        self.files.keys().filter(|path| ![MANIFEST, SUMS, SIGNATURE].contains(&path.as_str()))
    }

    pub fn sign(&mut self, signer: &Signer) -> Result<(), BundleError> {
        self.seal(Manifest { signed: true, ..self.manifest()? }).map_err(io::Error::from)?;
        let signature = signer.sign(&self.files[SUMS])?;
        signature::check(&self.files[SUMS], &signature).map_err(BundleError::Refused)?;
        self.files.insert(SIGNATURE.into(), signature);
        Ok(())
    }

    /// As a gzipped tar. The same files give the same bytes.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        archive::pack(&self.files, out)
    }

    /// The file appears whole or not at all. Without `overwrite`, one that is there makes this fail.
    pub fn save(&self, path: &Path, overwrite: bool) -> io::Result<()> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut packed = Vec::new();
        self.write(&mut packed)?;
        let mut builder = tempfile::Builder::new();
        // A bundle is made to be handed on, so the umask decides who may read it.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.prefix(".kinquest-").tempfile_in(folder)?;
        file.write_all(&packed)?;
        file.as_file().sync_all()?;
        let saved = if overwrite { file.persist(path) } else { file.persist_noclobber(path) };
        saved.map(drop).map_err(|error| error.error)
    }
}
