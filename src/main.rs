//! The `boshpack` command.

fn main() -> std::process::ExitCode {
    boshpack::cli::main()
}
