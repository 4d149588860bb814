//! Where a file is, for messages and for a dump's layout.

use kinquest_model::Time;

/// One file, on disk or inside others.
#[derive(Clone)]
pub(super) struct Origin {
    /// As messages show it.
    pub name: String,
    /// Absolute, so that a dump's layout is seen from wherever it is imported.
    pub path: String,
    pub saved: Option<Time>,
    /// How many layers of packing are around it.
    pub depth: u8,
}

impl Origin {
    pub fn new(name: String, path: String, saved: Option<Time>) -> Origin {
        Origin { name, path, saved, depth: 0 }
    }

    pub fn unpacked(&self) -> Origin {
        Origin { depth: self.depth + 1, ..self.clone() }
    }

    pub fn member(&self, name: &str, saved: Option<Time>) -> Origin {
        let name = name.replace('\\', "/");
        let join = |outer: &str| format!("{outer}/{}", name.trim_start_matches("./"));
        Origin { name: join(&self.name), path: join(&self.path), saved, depth: self.depth + 1 }
    }
}
