//! Amazon's named profiles, from `~/.aws/config` and `~/.aws/credentials`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::{env, fs};

use crate::fault::{Fault, Result};
use crate::release::storage::blobstore::credentials::variable;

pub type Profile = HashMap<String, String>;

pub struct Profiles {
    by_name: HashMap<String, Profile>,
    files: [PathBuf; 2],
}

/// The profile that the user chose, if any.
pub fn chosen_name() -> Option<String> {
    variable(&["AWS_PROFILE", "AWS_DEFAULT_PROFILE"])
}

impl Profiles {
    /// A file that cannot be read holds no profile.
    pub fn read() -> Self {
        let path = |chosen_by: &str, name: &str| match variable(&[chosen_by]) {
            Some(path) => PathBuf::from(path),
            None => env::home_dir().unwrap_or_default().join(".aws").join(name),
        };
        let files = [path("AWS_CONFIG_FILE", "config"), path("AWS_SHARED_CREDENTIALS_FILE", "credentials")];
        let [config, credentials] = files.each_ref().map(|file| fs::read(file).unwrap_or_default());
        let mut profiles = Self { by_name: HashMap::new(), files };
        profiles.add(&config, |heading| match heading {
            "default" => Some(heading),
            _ => heading.strip_prefix("profile ").map(str::trim),
        });
        profiles.add(&credentials, |heading| Some(heading));
        profiles
    }

    fn add(&mut self, file: &[u8], name_in: impl Fn(&str) -> Option<&str>) {
        let text = String::from_utf8_lossy(file);
        let mut profile = None;
        // A setting with no value, such as `s3 =`, has settings of its own indented below it.
        let mut is_within_setting = false;
        for line in text.trim_start_matches('\u{feff}').lines() {
            let is_nested = is_within_setting && line.starts_with([' ', '\t']);
            let line = without_comment(line).trim();
            if let Some(heading) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
                profile = name_in(heading.trim()).map(|name| self.by_name.entry(name.to_owned()).or_default());
                is_within_setting = false;
            } else if let (Some(profile), Some((name, value)), false) = (&mut profile, line.split_once('='), is_nested)
            {
                is_within_setting = value.trim().is_empty();
                if !is_within_setting {
                    profile.insert(name.trim().to_lowercase(), value.trim().to_owned());
                }
            }
        }
    }

    pub fn named(&self, name: &str) -> Result<&Profile> {
        self.by_name.get(name).ok_or_else(|| {
            let [config, credentials] = &self.files;
            Fault::new(format!("there is no AWS profile '{name}'"))
                .note(format!("it was looked for in {} and {}", config.display(), credentials.display()))
                .help("add it there, or name another")
                .suggesting(name, self.by_name.keys())
                .into()
        })
    }

    /// The chosen profile or else the default one, if it exists.
    pub fn current(&self) -> Option<&Profile> {
        self.by_name.get(chosen_name().as_deref().unwrap_or("default"))
    }

    pub fn setting(&self, name: &str) -> Option<String> {
        self.current()?.get(name).cloned()
    }
}

/// A comment starts a line or follows a space.
fn without_comment(line: &str) -> &str {
    let starts_comment = |index: &usize| *index == 0 || line[..*index].ends_with([' ', '\t']);
    let start = line.match_indices(['#', ';']).map(|(index, _)| index).find(starts_comment);
    &line[..start.unwrap_or(line.len())]
}
