//! The `boshpack` command.

fn main() -> std::process::ExitCode {
    boshpack::main()
}

/// Parsing makes many small allocations, on which the system's allocator spends a tenth of a local render.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
