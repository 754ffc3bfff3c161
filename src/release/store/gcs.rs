//! The `gcs` blobstore: Google Cloud Storage, through its XML API.

use std::env;
use std::io::{Read, Write};
use std::sync::{Arc, OnceLock};

use object_store::gcp::{GcpCredential, GoogleCloudStorage, GoogleCloudStorageBuilder as Builder};
use object_store::{Attribute, Attributes, StaticCredentialProvider};

use super::blobstore::Provider;
use super::cloud::{self, Bucket, Parts};
use super::options::Options;
use super::transfer::Failure;
use crate::fault::Result;

pub(super) const OPTIONS: &[&str] = &["bucket_name", "credentials_source", "json_key", "storage_class"];

/// Google's own clients, and so bosh, send requests to the host in this variable.
const EMULATOR: &str = "STORAGE_EMULATOR_HOST";

enum Credentials {
    None,
    Key(String),
    Ambient,
}

type Connection = std::result::Result<Bucket<GoogleCloudStorage>, String>;

pub(super) struct Gcs {
    name: String,
    credentials: Credentials,
    attributes: Attributes,
    public: OnceLock<Connection>,
    private: OnceLock<Connection>,
}

impl Gcs {
    pub fn new(options: &Options) -> Result<Self> {
        let credentials = match options.text("credentials_source")? {
            None => Credentials::Ambient,
            Some("none") => Credentials::None,
            Some("static") => Credentials::Key(options.required("json_key")?.to_owned()),
            Some(_) => return Err(options.fault("credentials_source", "must be 'static', 'none' or unset")),
        };
        let class = options.text("storage_class")?.map(|class| (Attribute::StorageClass, class.to_owned()));
        let (name, attributes) = (options.required("bucket_name")?.to_owned(), class.into_iter().collect());
        Ok(Self { name, credentials, attributes, public: OnceLock::new(), private: OnceLock::new() })
    }

    fn connect(&self, builder: Builder) -> Connection {
        let mut builder = builder.with_bucket_name(&self.name).with_retry(cloud::retry_config());
        let emulator = env::var(EMULATOR).ok().filter(|host| !host.is_empty());
        if let Some(host) = &emulator {
            builder =
                builder.with_base_url(&if host.contains("://") { host.clone() } else { format!("http://{host}") });
        }
        let store = builder.with_client_options(cloud::client_options().with_allow_http(emulator.is_some())).build();
        // The library's message may quote the key.
        let store = store.map_err(|_| "'json_key' or the application default credentials are not a usable key")?;
        Ok(Bucket { store, download_parts: None, upload_parts: Parts::DEFAULT, attributes: self.attributes.clone() })
    }

    fn public(&self) -> std::result::Result<&Bucket<GoogleCloudStorage>, Failure> {
        // Given no credentials at all, the library would go looking for some.
        let unused = Arc::new(StaticCredentialProvider::new(GcpCredential { bearer: String::new() }));
        let connect = || self.connect(Builder::new().with_skip_signature(true).with_credentials(unused));
        self.public.get_or_init(connect).as_ref().map_err(Failure::lasting)
    }

    fn private(&self) -> std::result::Result<&Bucket<GoogleCloudStorage>, Failure> {
        let connect = || match &self.credentials {
            Credentials::None => Err("the blobstore is read-only with 'credentials_source: none'".to_owned()),
            Credentials::Key(key) => self.connect(Builder::new().with_service_account_key(key)),
            Credentials::Ambient => self.connect(Builder::from_env()),
        };
        self.private.get_or_init(connect).as_ref().map_err(Failure::lasting)
    }
}

impl Provider for Gcs {
    /// Most releases' buckets are public, so credentials are looked for only once a read without them is refused.
    fn get(&self, id: &str, out: &mut dyn Write) -> std::result::Result<(), Failure> {
        let key = cloud::key(id)?;
        match self.public()?.get(&key, out) {
            Err(failure) if failure.denied && !matches!(self.credentials, Credentials::None) => {
                self.private()?.get(&key, out)
            }
            outcome => outcome,
        }
    }

    fn put(&self, id: &str, size: u64, content: Box<dyn Read + Send>) -> std::result::Result<(), Failure> {
        self.private()?.put(&cloud::key(id)?, size, content)
    }
}
