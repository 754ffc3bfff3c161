//! The generated package `RELEASE-hooks`, which installs the static program behind jobs' `hooks`.

use std::borrow::Cow;
use std::path::Path;

use elf::endian::AnyEndian;
use elf::{ElfBytes, abi};

use super::planned::PlannedArtifact;
use super::source_file::{FileContent, MemoryFile, SourceFile};
use crate::fault::{Fault, Kind, Result};
use crate::release::model::{ArtifactKind, FileMode, sha256};
use crate::{files, job};

/// What our program counts as in the package's fingerprint, so that neither a comment nor a colleague's other compiler
/// restarts a VM. Raise it when VMs must get the new program: a director keeps the one that it has for a fingerprint.
const HOOKS_VERSION: u32 = 2;

/// The program, or nothing where the tool was built on a machine that cannot build it.
pub static HOOKS_BINARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/boshpack-hooks"));

/// Its name in the package.
pub const HOOKS_PROGRAM: &str = "boshpack-hooks";

const INSTALL_SCRIPT: &str = r#"set -eu
mkdir -p "${BOSH_INSTALL_TARGET}/bin"
install -m 0755 boshpack-hooks "${BOSH_INSTALL_TARGET}/bin/boshpack-hooks"
"#;

/// The package, holding the program at `chosen` or else our own.
pub fn plan_hooks_package(release_name: &str, chosen: Option<&Path>) -> Result<PlannedArtifact> {
    let bytes: Cow<'static, [u8]> = match chosen {
        Some(path) => files::read(path)?.into(),
        None => HOOKS_BINARY.into(),
    };
    let processor = match chosen {
        Some(path) => static_linux_processor(&bytes).map_err(|why| unfit(why).in_file(path))?,
        // Where the tool carries no program, the fingerprint is that of the usual one.
        None => static_linux_processor(&bytes).unwrap_or(abi::EM_X86_64),
    };
    // Of any program but our own, all that is known is its bytes.
    let digest = if bytes == HOOKS_BINARY {
        sha256(format!("{HOOKS_PROGRAM} {HOOKS_VERSION} for processor {processor}"))
    } else {
        sha256(&bytes)
    };
    let sources = vec![
        SourceFile::new(
            HOOKS_PROGRAM,
            FileContent::Memory(MemoryFile {
                bytes,
                executable: true,
                counts_as: (digest, FileMode::Executable),
                is_linked: false,
            }),
        ),
        SourceFile::new(
            "packaging",
            FileContent::Memory(MemoryFile::new(INSTALL_SCRIPT.into(), false).ignoring_mode()),
        ),
    ];
    Ok(PlannedArtifact::new(ArtifactKind::Package, &job::hooks_package(release_name), Vec::new(), sources))
}

/// Refuses to pack the package without a program that runs. Its fingerprint needs none, so other commands can do without.
pub fn check_hooks_package(plan: &[PlannedArtifact], release_name: &str) -> Result<()> {
    let name = job::hooks_package(release_name);
    let packages = plan.iter().filter(|planned| planned.kind == ArtifactKind::Package && planned.name == name);
    let program = packages.flat_map(|planned| &planned.sources).find(|source| source.path == Path::new(HOOKS_PROGRAM));
    let Some(FileContent::Memory(program)) = program.map(|source| &source.content) else { return Ok(()) };
    if program.bytes.is_empty() {
        let fault = Fault::new("a job has 'hooks', and this copy of boshpack was built without the hooks binary");
        return Err(fault.kind(Kind::UnusableHooks).into());
    }
    static_linux_processor(&program.bytes).map_err(unfit)?;
    Ok(())
}

fn unfit(why: &str) -> Fault {
    Fault::new(format!("the hooks binary {why}")).kind(Kind::UnusableHooks)
}

/// ELF's number for the processor that `program` runs on, or why a stemcell could not run it.
fn static_linux_processor(program: &[u8]) -> std::result::Result<u16, &'static str> {
    const NO_PROGRAM: &str = "is not a Linux program";
    let file = ElfBytes::<AnyEndian>::minimal_parse(program).map_err(|_| NO_PROGRAM)?;
    let segments = file.segments().ok_or(NO_PROGRAM)?;
    let is_for_linux = matches!(file.ehdr.osabi, abi::ELFOSABI_NONE | abi::ELFOSABI_LINUX);
    let is_runnable = matches!(file.ehdr.e_type, abi::ET_EXEC | abi::ET_DYN) && file.ehdr.e_entry != 0;
    if !is_for_linux || !is_runnable {
        return Err(NO_PROGRAM);
    }
    if segments.iter().any(|segment| file.segment_data(&segment).is_err()) {
        return Err("is cut short");
    }
    // A static program that can be loaded at any address has a dynamic section too, which names no library.
    let needs_library =
        file.dynamic().ok().flatten().is_some_and(|table| table.iter().any(|entry| entry.d_tag == abi::DT_NEEDED));
    if needs_library || segments.iter().any(|segment| segment.p_type == abi::PT_INTERP) {
        return Err("is not static, and a stemcell may lack its libraries");
    }
    Ok(file.ehdr.e_machine)
}
