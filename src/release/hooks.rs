//! The generated package `RELEASE-hooks`, which installs the static program behind jobs' `hooks`.

use std::borrow::Cow;
use std::path::Path;

use super::digest::sha256;
use super::fingerprint::Mode;
use super::parcel::Parcel;
use super::record::manifest::Kind;
use super::source::{Content, Held, Source};
use crate::fault::{Fault, Result};
use crate::{files, job};

/// The program, or nothing where the tool was built on a machine that cannot build it.
pub static BINARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/boshpack-hooks"));

const BINARY_NAME: &str = "boshpack-hooks";

const ADVICE: &str = "pass --hooks-binary with a static boshpack-hooks for x86-64 Linux";

const PACKAGING: &str = r#"set -eu
mkdir -p "${BOSH_INSTALL_TARGET}/bin"
install -m 0755 boshpack-hooks "${BOSH_INSTALL_TARGET}/bin/boshpack-hooks"
"#;

/// The package, holding the program at `chosen` or else our own.
pub(super) fn parcel(release_name: &str, chosen: Option<&Path>) -> Result<Parcel> {
    let bytes: Cow<'static, [u8]> = match chosen {
        Some(path) => files::read(path)?.into(),
        None => BINARY.into(),
    };
    if let Some(path) = chosen.filter(|_| !bytes.starts_with(b"\x7fELF")) {
        return Err(Fault::new("the hooks binary is not a Linux program").in_file(path).help(ADVICE).into());
    }
    // Our own program counts by its sources, so that a colleague's other compiler restarts no VM. Of any other, all
    // that is known is its bytes.
    let is_ours = chosen.is_none() || bytes == BINARY;
    let digest = if is_ours { sha256(env!("BOSHPACK_HOOKS_SOURCE_DIGEST")) } else { sha256(&bytes) };
    let sources = vec![
        Source::new(
            BINARY_NAME,
            Content::Held(Held { bytes, executable: true, counts_as: (digest, Mode::Executable), is_linked: false }),
        ),
        Source::new("packaging", Content::Held(Held::new(PACKAGING.into(), false).ignoring_mode())),
    ];
    Ok(Parcel::new(Kind::Package, &job::hooks_package(release_name), Vec::new(), sources))
}

/// Refuses to pack the package without a program. Its fingerprint needs none, so other commands can do without.
pub(super) fn check_packable(parcels: &[Parcel], release_name: &str) -> Result<()> {
    let name = job::hooks_package(release_name);
    let mut sources = parcels.iter().filter(|parcel| parcel.name == name).flat_map(|parcel| &parcel.sources);
    if sources.any(|source| source.path == Path::new(BINARY_NAME) && source.size() == 0) {
        let fault = Fault::new("a job has 'hooks', and this copy of boshpack was built without the hooks binary");
        return Err(fault.help(ADVICE).into());
    }
    Ok(())
}
