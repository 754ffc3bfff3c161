//! The step that imports image archives into containerd.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::process::Command;

use crate::error::Result;
use crate::steps::general::ImportImages;
use crate::{log, process};

/// containerd's namespace for the images that a kubelet can use.
const NAMESPACE: &str = "k8s.io";
const EXTENSIONS: [&str; 3] = [".tar", ".tar.gz", ".tgz"];

impl ImportImages {
    pub async fn run(&self) -> Result<()> {
        let import_all = async {
            for path in &self.paths {
                for archive in archives(path).map_err(|error| format!("cannot read {}: {error}", path.display()))? {
                    log::saw(format!("importing {}", archive.display()));
                    self.import(&archive).await.map_err(|error| format!("{}: {error}", archive.display()))?;
                }
            }
            Ok(())
        };
        self.timeout.limit(import_all).await
    }

    async fn import(&self, archive: &Path) -> Result<()> {
        // Not every ctr reads gzip. With --force, gzip passes a plain archive through unchanged.
        let mut gzip = Command::new("gzip");
        gzip.args(["-dcf", "--"]).arg(archive).stdout(Stdio::piped()).kill_on_drop(true);
        let mut gzip = gzip.spawn().map_err(|error| format!("cannot run gzip: {error}"))?;
        let tar: Stdio = gzip.stdout.take().and_then(|pipe| pipe.try_into().ok()).ok_or("cannot read from gzip")?;

        let mut ctr = Command::new(&self.ctr);
        ctr.arg("--address").arg(&self.address).args(["--namespace", NAMESPACE, "images", "import", "-"]).stdin(tar);
        process::run_to_success(ctr, &[]).await
    }
}

fn archives(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    if !fs::metadata(path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| EXTENSIONS.iter().any(|extension| file.to_string_lossy().ends_with(extension)));
    files.sort();
    Ok(files)
}
