//! Where the evidence is.

use std::path::PathBuf;
use std::sync::Arc;

use kinquest_model::Answers;
use kinquest_open::{Origin, Place, load_catalogue};
use kinquest_query::Catalogue;
use kinquest_web::RemoteOptions;

use crate::render;

/// The store that a command writes, or reads on this machine only.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct DbArgs {
    /// The store, or for reading a bundle or an archive too [env: KINQUEST_DB] [default: ./kinquest.db]
    #[arg(long, value_name = "PATH")]
    db: Option<PathBuf>,
}

impl DbArgs {
    /// `None` where the default applies.
    pub fn chosen(&self) -> Option<PathBuf> {
        self.db.clone().or_else(|| variable("KINQUEST_DB").map(PathBuf::from))
    }

    pub fn place(&self) -> Place {
        Place(self.chosen())
    }

    pub fn path(&self) -> PathBuf {
        self.place().path()
    }

    pub fn existing(&self) -> anyhow::Result<PathBuf> {
        self.place().existing(render::note)
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct CatalogueArgs {
    /// A YAML file of your own finalizers and sync tools [repeatable]
    #[arg(long, value_name = "FILE", env = "KINQUEST_CATALOGUE")]
    catalogue: Vec<PathBuf>,
}

impl CatalogueArgs {
    pub fn paths(&self) -> &[PathBuf] {
        &self.catalogue
    }

    pub fn load(&self) -> anyhow::Result<Catalogue> {
        load_catalogue(&self.catalogue)
    }
}

/// Where a reading command gets its answers.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Source")]
pub struct SourceArgs {
    #[command(flatten)]
    pub db: DbArgs,

    /// Which cluster to read, where --db is an archive of several
    #[arg(id = "archived_cluster", long = "cluster", value_name = "NAME", conflicts_with = "server")]
    cluster: Option<String>,

    /// Ask a running `serve` or `collect --serve` instead [env: KINQUEST_SERVER]
    #[arg(long, value_name = "URL", conflicts_with = "db")]
    server: Option<String>,

    /// A file with the server's token; or set KINQUEST_TOKEN to the token itself
    #[arg(long, value_name = "FILE", env = "KINQUEST_SERVER_TOKEN_FILE")]
    server_token_file: Option<PathBuf>,

    /// The certificate authority that signed the server's certificate
    #[arg(long, value_name = "FILE", env = "KINQUEST_SERVER_CA_FILE")]
    server_ca_file: Option<PathBuf>,

    #[command(flatten)]
    pub catalogue: CatalogueArgs,
}

impl SourceArgs {
    /// A flag beats a variable, and of the two variables the server wins.
    pub fn origin(&self) -> Origin {
        let from_environment =
            || variable("KINQUEST_SERVER")?.into_string().ok().filter(|_| self.db.db.is_none());
        let options = RemoteOptions {
            token_file: self.server_token_file.clone(),
            ca_file: self.server_ca_file.clone(),
        };
        Origin {
            place: self.db.place(),
            cluster: self.cluster.clone(),
            server: self.server.clone().or_else(from_environment).map(|url| (url, options)),
            catalogues: self.catalogue.catalogue.clone(),
            note: render::note,
        }
    }

    pub fn answers(&self) -> anyhow::Result<Arc<dyn Answers>> {
        self.origin().answers()
    }
}

fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
