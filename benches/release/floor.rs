//! The work that no implementation can avoid, done on every core with the tool's own libraries and nothing else.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use libdeflater::{CompressionLvl, Compressor};
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::support::Timing;

const BLOCK: usize = 1 << 20;

/// Reads and hashes every file of the release's packages, deflates it in blocks, and hashes and writes the result.
pub fn cold_build(release: &Path, out: &Path) -> Timing {
    fastest(&[release.join("src"), release.join("blobs")], out, |file, block| {
        let name = file.to_string_lossy();
        // The levels at which a build keeps its tarball's size near bosh's.
        let level = if name.ends_with(".tgz") { 0 } else { 1 + i32::from(name.ends_with(".rs")) };
        let mut compressor = Compressor::new(CompressionLvl::new(level).expect("a known level"));
        let mut deflated = vec![0; compressor.deflate_compress_bound(block.len())];
        let length = compressor.deflate_compress(block, &mut deflated).expect("room for the bound");
        black_box(Sha256::digest(&deflated[..length]));
        deflated.truncate(length);
        *block = deflated;
    })
}

/// Reads, hashes and writes every object of a local blobstore.
pub fn verified_copy(store: &Path, out: &Path) -> Timing {
    fastest(&[store.to_owned()], out, |_, _| {})
}

/// Lists and looks at every file of the release's packages, while git does the same to tell whether any is uncommitted.
pub fn rebuild(release: &Path, mut git_status: Command) -> Timing {
    fn look_at_all(folder: &Path) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let (folders, files): (Vec<_>, Vec<_>) =
            entries.partition(|entry| entry.file_type().is_ok_and(|it| it.is_dir()));
        files.iter().for_each(|file| drop(black_box(file.metadata())));
        folders.par_iter().for_each(|folder| look_at_all(&folder.path()));
    }
    let start = Instant::now();
    let mut git = git_status.stdout(Stdio::null()).spawn().expect("git");
    ["src", "blobs"].iter().for_each(|folder| look_at_all(&release.join(folder)));
    assert!(git.wait().is_ok_and(|status| status.success()));
    Timing { wall: start.elapsed(), peak_bytes: 0 }
}

fn fastest(folders: &[PathBuf], out: &Path, change: impl Fn(&Path, &mut Vec<u8>) + Sync) -> Timing {
    let run = |_| {
        fs::create_dir_all(out).expect("a writable folder");
        let start = Instant::now();
        let files = folders.iter().flat_map(WalkDir::new).flatten().filter(|entry| entry.file_type().is_file());
        let files: Vec<_> = files.map(walkdir::DirEntry::into_path).collect();
        files.par_chunks(files.len().div_ceil(40)).enumerate().for_each(|(index, files)| {
            let (mut out, mut block) =
                (File::create(out.join(index.to_string())).expect("a writable file"), Vec::new());
            let mut flush = |file: &Path, block: &mut Vec<u8>| {
                black_box(Sha256::digest(&block));
                change(file, block);
                out.write_all(block).expect("room on the disk");
                block.clear();
            };
            for path in files {
                let mut file = File::open(path).expect("a readable file");
                while (&mut file)
                    .take((BLOCK - block.len()) as u64)
                    .read_to_end(&mut block)
                    .is_ok_and(|_| block.len() == BLOCK)
                {
                    flush(path, &mut block);
                }
            }
            flush(&files[0], &mut block);
        });
        let wall = start.elapsed();
        fs::remove_dir_all(out).expect("a removable folder");
        wall
    };
    Timing { wall: (0..3).map(run).min().expect("three runs"), peak_bytes: 0 }
}
