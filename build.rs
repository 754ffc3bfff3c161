//! Builds the static hooks binary that the tool embeds, by running cargo on this same crate with only `hooks` on.
//!
//! The result is `$OUT_DIR/boshpack-hooks`, which is empty on a host that cannot build for BOSH VMs.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const BINARY: &str = "boshpack-hooks";
const SOURCES: &str = "src/hooks";
const PREBUILT: &str = "BOSHPACK_HOOKS_BINARY";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The inner build runs this script too, without `tool`.
    if cfg!(feature = "tool")
        && let Err(error) = embed_hooks()
    {
        println!("cargo::error={error}");
    }
}

fn embed_hooks() -> Result<()> {
    println!("cargo::rerun-if-changed={SOURCES}");
    println!("cargo::rerun-if-changed=src/steps");
    println!("cargo::rerun-if-changed=Cargo.lock");
    println!("cargo::rerun-if-env-changed={PREBUILT}");

    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let host = env::var("HOST")?;
    let binary = if let Some(path) = env::var_os(PREBUILT).filter(|path| !path.is_empty()) {
        println!("cargo::rerun-if-changed={}", path.display());
        fs::read(&path).map_err(|error| format!("cannot read {}, which {PREBUILT} names: {error}", path.display()))?
    } else if host.starts_with("x86_64-") && host.contains("-linux-") && !cfg!(clippy) {
        fs::read(build_static(&host, &out_dir)?)?
    } else {
        if !cfg!(clippy) {
            println!(
                "cargo::warning=only x86-64 Linux builds the hooks. To build releases that have them, set {PREBUILT}"
            );
        }
        Vec::new()
    };
    Ok(fs::write(out_dir.join(BINARY), binary)?)
}

fn build_static(target: &str, out_dir: &Path) -> Result<PathBuf> {
    // OUT_DIR is TARGET/PROFILE/build/CRATE/out, and cargo tags TARGET. There, all profiles share one inner build.
    let shared = out_dir.ancestors().nth(4).filter(|folder| folder.join("CACHEDIR.TAG").is_file());
    let target_dir = shared.unwrap_or(out_dir).join(BINARY.to_owned() + "-build");

    let mut flags = vec!["-Ctarget-feature=+crt-static".to_owned()];
    // Panic messages hold the paths of libraries' sources.
    let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    flags.extend(cargo_home.map(|home| format!("--remap-path-prefix={}=/cargo", home.display())));

    let status = cargo("build", target)?
        .args(["--profile", "hooks", "--bin", BINARY])
        .env("CARGO_TARGET_DIR", &target_dir)
        .env("CARGO_BUILD_BUILD_DIR", &target_dir)
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .stdout(std::io::stderr())
        .status()?;
    if !status.success() {
        return Err(format!(
            "cannot build the static hooks binary. It needs a C compiler and a static libc (Debian: libc6-dev, \
             Fedora: glibc-static); or set {PREBUILT} to a binary built elsewhere"
        )
        .into());
    }
    Ok(target_dir.join(target).join("hooks").join(BINARY))
}

/// A cargo command on this crate with `hooks` alone, free of what describes the outer build.
fn cargo(subcommand: &str, target: &str) -> Result<Command> {
    let mut command = Command::new(env::var("CARGO")?);
    command.args([subcommand, "--locked", "--no-default-features", "--features", "hooks", "--target", target]);
    let outer = ["CARGO_FEATURE_", "CARGO_CFG_", "CARGO_PROFILE_", "CARGO_INCREMENTAL", "RUSTC_WORKSPACE_WRAPPER"];
    for (name, _) in env::vars_os() {
        if outer.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    Ok(command)
}
