//! Where an archive is: a folder, or a prefix in an S3 bucket.

use std::fs::{DirBuilder, File};
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::sync::Arc;

use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::execution::runtime_env::RuntimeEnv;
use futures::TryStreamExt;
use kinquest_model::AnswerError;
use object_store::buffered::BufWriter;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::io::AsyncWriteExt;

use super::s3;
use crate::error::{Result, explained, failed, invalid};

/// A larger file goes up in parts of this size, and appears only when it is whole.
const PART_BYTES: usize = 16 << 20;

#[derive(Debug)]
pub struct Location {
    /// As the user wrote it.
    pub shown: String,
    pub url: ObjectStoreUrl,
    pub objects: Arc<dyn ObjectStore>,
    root: Path,
    folder: Option<PathBuf>,
    bucket: Option<s3::Bucket>,
}

impl Location {
    pub fn bucket(shown: &str, settings: &s3::Settings) -> Result<Location> {
        let place = shown.trim_start_matches(s3::SCHEME);
        let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
        let malformed = || invalid(format!("{shown} is not of the form s3://BUCKET/PREFIX"));
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
        if bucket.is_empty() || !bucket.bytes().all(is_plain) {
            return Err(malformed());
        }
        let root = Path::parse(prefix).map_err(|_| malformed())?;
        let client = s3::client(bucket, settings)?;
        Ok(Location {
            shown: shown.to_owned(),
            root,
            url: ObjectStoreUrl::parse(format!("{}{bucket}", s3::SCHEME)).map_err(explained)?,
            objects: Arc::new(client.objects.clone()),
            bucket: Some(client),
            folder: None,
        })
    }

    pub fn folder(shown: &str, create: bool) -> Result<Location> {
        let unusable =
            |error: &dyn std::error::Error| failed(format!("cannot use the folder {shown}: {error}"));
        if create {
            let mut builder = DirBuilder::new();
            // An archive tells as much as the store does.
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            builder.recursive(true).create(shown).map_err(|error| unusable(&error))?;
        }
        let folder = std::fs::canonicalize(shown).map_err(|error| unusable(&error))?;
        Ok(Location {
            shown: shown.to_owned(),
            root: Path::from_absolute_path(&folder).map_err(|error| unusable(&error))?,
            url: ObjectStoreUrl::local_filesystem(),
            objects: Arc::new(LocalFileSystem::new()),
            folder: Some(folder),
            bucket: None,
        })
    }

    pub fn register(&self, runtime: &RuntimeEnv) {
        runtime.register_object_store(self.url.as_ref(), self.objects.clone());
    }

    fn path(&self, relative: &str) -> Result<Path> {
        Path::parse(format!("{}/{relative}", self.root)).map_err(failed)
    }

    /// Every file below a folder of the archive, in order, with its path from that folder.
    pub async fn list(&self, folder: &str) -> Result<Vec<(String, ObjectMeta)>> {
        let prefix = self.path(folder)?;
        let found: Vec<ObjectMeta> = self
            .objects
            .list(Some(&prefix))
            .try_collect()
            .await
            .map_err(|error| self.trouble("list", &error))?;
        let named = |file: ObjectMeta| {
            Some((file.location.as_ref().strip_prefix(prefix.as_ref())?.strip_prefix('/')?.to_owned(), file))
        };
        let mut files: Vec<_> = found.into_iter().filter_map(named).collect();
        files.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(files)
    }

    pub async fn get(&self, file: &ObjectMeta) -> Result<Vec<u8>> {
        let fetch = async { self.objects.get(&file.location).await?.bytes().await };
        fetch.await.map(Vec::from).map_err(|error| self.trouble("read", &error))
    }

    pub async fn delete(&self, file: &ObjectMeta) -> Result<()> {
        let deleted = match &self.bucket {
            Some(bucket) => bucket.delete(&file.location).await,
            None => self.objects.delete(&file.location).await.map_err(Into::into),
        };
        deleted.map_err(|error| self.trouble("delete from", &*error))
    }

    /// Replaces a file whole or not at all, and returns its size once it is durable.
    pub async fn put(&self, relative: &str, mut content: impl Read + Seek) -> Result<u64> {
        let mut upload = BufWriter::with_capacity(self.objects.clone(), self.path(relative)?, PART_BYTES)
            .with_max_concurrency(1);
        let mut size = 0;
        let mut send = async || {
            content.rewind()?;
            loop {
                let mut piece = Vec::new();
                match (&mut content).take(1 << 20).read_to_end(&mut piece)? {
                    0 => return Ok::<_, std::io::Error>(()),
                    count => size += count as u64,
                }
                upload.put(piece.into()).await?;
            }
        };
        if let Err(error) = send().await {
            // Parts that stay behind are never visible, so failing to remove them loses nothing.
            let _ = upload.abort().await;
            return Err(self.trouble("write to", &error));
        }
        upload
            .shutdown()
            .await
            .and_then(|()| self.sync(relative))
            .map_err(|error| self.trouble("write to", &error))?;
        Ok(size)
    }

    /// The library renames a local file into place without syncing it, and retention is about to rely on it.
    fn sync(&self, relative: &str) -> std::io::Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        let file = folder.join(relative);
        file.ancestors()
            .take_while(|path| path.starts_with(folder))
            .try_for_each(|path| File::open(path)?.sync_all())
    }

    fn trouble(&self, action: &str, error: &(dyn std::error::Error + 'static)) -> AnswerError {
        let (reason, hint) = match self.folder {
            Some(_) => (error.to_string(), "check the folder's permissions and free space"),
            None => s3::diagnose(error),
        };
        failed(format!("cannot {action} {}: {reason}", self.shown)).hint(hint)
    }
}
