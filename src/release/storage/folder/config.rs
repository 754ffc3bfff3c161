//! `config/final.yml`, and `config/private.yml` on top of it.

use std::path::Path;

use super::layout::{FINAL_FILE, PRIVATE_FILE, read_optional};
use crate::fault::{Fault, Faults, Position, Result};
use crate::release::model::check_name;
use crate::yaml::{Mapping, Node};

/// The options of any blobstore whose values are secrets.
const CREDENTIALS: [&str; 4] = ["secret_access_key", "swift_temp_url_key", "json_key", "encryption_key"];

pub struct FinalConfig {
    document: Node,
}

pub struct BlobstoreConfig {
    pub provider: Node,
    pub options: Mapping,
}

impl FinalConfig {
    pub fn read(release_dir: &Path, warnings: &mut Faults) -> Result<Self> {
        let document = read_optional(&release_dir.join(FINAL_FILE), warnings)?;
        if !document.is_null() {
            document.want_map("the release's settings")?;
        }
        Ok(Self { document })
    }

    pub fn name(&self) -> Result<Option<String>> {
        let field = |key| self.document.get(key).filter(|name| name.text() != Some(""));
        let name = match (field("name"), field("final_name")) {
            (Some(_), Some(second)) => {
                let fault = Fault::new("the release has both 'name' and 'final_name'").at(&second.at);
                return Err(fault.help("keep 'name' alone").into());
            }
            (Some(name), None) | (None, Some(name)) => name,
            (None, None) => return Ok(None),
        };
        let text = name.want_text("the release's name")?;
        check_name("release", text, &name.at)?;
        Ok(Some(text.to_owned()))
    }

    pub fn no_compression(&self) -> Result<bool> {
        self.document.get("no_compression").map_or(Ok(false), |value| value.want_bool("'no_compression'"))
    }

    /// Whether the blobstore is a folder, which takes no network.
    pub fn has_local_blobstore(&self) -> bool {
        self.document.get("blobstore").and_then(|blobstore| blobstore.get("provider")?.text()) == Some("local")
    }

    pub fn local_blobstore_path(&self) -> Option<&str> {
        self.shared_option("blobstore_path").filter(|_| self.has_local_blobstore())?.text()
    }

    /// The secrets that stand in this file, and not in the private one.
    pub fn credentials(&self) -> impl Iterator<Item = (&str, &Position)> {
        let written = CREDENTIALS.into_iter().filter_map(|name| Some((name, self.shared_option(name)?)));
        written.filter(|(_, value)| value.text() != Some("")).map(|(name, value)| (name, &value.at))
    }

    fn shared_option(&self, name: &str) -> Option<&Node> {
        self.document.get("blobstore")?.get("options")?.get(name)
    }

    /// The private file holds credentials, so it is read only here, when something is to be transferred.
    pub fn blobstore(&self, release_dir: &Path, warnings: &mut Faults) -> Result<BlobstoreConfig> {
        let provider = self.document.get("blobstore").and_then(|blobstore| blobstore.get("provider"));
        let provider = provider.ok_or_else(|| {
            Fault::new("the release has no blobstore")
                .in_file(release_dir.join(FINAL_FILE))
                .help("add one, such as:\nblobstore:\n  provider: s3\n  options: {bucket_name: my-release-blobs}")
        })?;
        let private = read_optional(&release_dir.join(PRIVATE_FILE), warnings)?;
        if !private.is_null() {
            private.want_map("the private settings")?;
        }
        warnings.extend(private.unknown_keys("the private settings", &["blobstore"]));
        let mut options = Mapping::new();
        for blobstore in [&self.document, &private].into_iter().filter_map(|document| document.get("blobstore")) {
            blobstore.want_map("'blobstore'")?;
            warnings.extend(blobstore.unknown_keys("'blobstore'", &["provider", "options"]));
            if let Some(other) = blobstore.get("provider").filter(|other| other.text() != provider.text()) {
                warnings.push(Fault::warning(format!("only {} can choose the provider", FINAL_FILE)).at(&other.at));
            }
            if let Some(own) = blobstore.get("options") {
                own.want_map("'options'")?.iter().for_each(|(key, value)| options.insert(key.clone(), value.clone()));
            }
        }
        Ok(BlobstoreConfig { provider: provider.clone(), options })
    }
}
