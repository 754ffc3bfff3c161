//! A blob: a large file that a release keeps in a blobstore instead of in git.

use std::path::PathBuf;

use super::digest::Digest;
use crate::fault::{Fault, Position, Result};
use crate::paths;
use crate::yaml::Node;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    /// Its key in the file, as written.
    pub name: String,
    /// Where it lives below `blobs/`.
    pub path: PathBuf,
    pub size: u64,
    /// Absent until it is uploaded.
    pub object_id: Option<String>,
    pub digest: Digest,
    pub at: Position,
}

impl Blob {
    /// Where below `blobs/` a blob called `name` lives.
    pub fn path_for(name: &str, at: &Position) -> Result<PathBuf> {
        if paths::stays_inside(name) {
            return Ok(paths::cleaned(name).into());
        }
        let fault = Fault::new(format!("the blob path '{name}' leaves blobs/")).at(at);
        Err(fault.help("give a relative path, such as go/go1.25.tar.gz").into())
    }

    pub fn parse(key: &Node, node: &Node) -> Result<Self> {
        let name = key.key_text();
        let what = format!("blob '{name}'");
        let digest = Digest::parse(node.text_at("sha", &what)?).ok_or_else(|| {
            Fault::new(format!("the 'sha' of {what} is neither SHA-1 hex nor 'sha256:' and hex")).at(&key.at)
        })?;
        let size = match node.get("size") {
            None => 0,
            Some(size) => match size.as_int().map(u64::try_from) {
                Some(Ok(bytes)) => bytes,
                _ => return Err(size.must_be("'size'", "a count of bytes")),
            },
        };
        let object_id = node.get("object_id").and_then(Node::text).filter(|id| !id.is_empty()).map(str::to_owned);
        let path = Self::path_for(name, &key.at)?;
        Ok(Self { name: name.to_owned(), path, size, object_id, digest, at: key.at.clone() })
    }
}
