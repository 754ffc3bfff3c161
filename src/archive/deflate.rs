//! Turns one block of a gzip stream into deflate data, knowing no more of the others than the bytes just before it.

use std::io;

use flate2::{Compress, Compression, FlushCompress, Status};

/// How far back a deflate match may reach.
pub(super) const WINDOW: usize = 32 << 10;

/// A block is judged by this many evenly spaced runs of bytes.
const SAMPLE_RUNS: usize = 64;
const SAMPLE_RUN_BYTES: usize = 64;

/// Appends deflate data for `block`, ending on a byte boundary so that the next block's can follow.
pub(super) fn encode(before: &[u8], block: &[u8], last: bool, out: &mut Vec<u8>) -> io::Result<()> {
    match level_for(block) {
        Some(level) => compress(before, block, level, last, out),
        None => {
            store(block, last, out);
            Ok(())
        }
    }
}

/// The fastest level that keeps this kind of data within about a tenth of `gzip -6`, or none if it will not shrink.
fn level_for(block: &[u8]) -> Option<u32> {
    const TEXT_LEVEL: u32 = 3;
    const BINARY_LEVEL: u32 = 2;
    const SAMPLED: usize = SAMPLE_RUNS * SAMPLE_RUN_BYTES;
    if block.len() < SAMPLED {
        return Some(TEXT_LEVEL);
    }
    let mut counts = [0usize; 256];
    for run in block.chunks_exact(block.len() / SAMPLE_RUNS).take(SAMPLE_RUNS) {
        run[..SAMPLE_RUN_BYTES].iter().for_each(|byte| counts[usize::from(*byte)] += 1);
    }
    // Two bytes drawn from a sample of random data are equal once in 241 tries, and from text once in about 20.
    let equal_pairs: usize = counts.iter().map(|count| count * count).sum();
    if equal_pairs * 216 < SAMPLED * SAMPLED {
        return None;
    }
    let beyond_ascii: usize = counts[128..].iter().sum();
    Some(if beyond_ascii * 16 > SAMPLED { BINARY_LEVEL } else { TEXT_LEVEL })
}

fn compress(before: &[u8], block: &[u8], level: u32, last: bool, out: &mut Vec<u8>) -> io::Result<()> {
    // A compressor that was reused would hold traces of whichever block its thread took last.
    let mut compressor = Compress::new(Compression::new(level), false);
    if !before.is_empty() {
        compressor.set_dictionary(before)?;
    }
    // More room than deflate can need, so that one call takes everything.
    out.reserve(block.len() + block.len() / 8 + 1024);
    let status = compressor.compress_vec(block, out, if last { FlushCompress::Finish } else { FlushCompress::Sync })?;
    let whole = compressor.total_in() == block.len() as u64 && last == (status == Status::StreamEnd);
    if whole { Ok(()) } else { Err(io::Error::other("the compressor stopped early")) }
}

fn store(block: &[u8], last: bool, out: &mut Vec<u8>) {
    let mut pieces = block.chunks(usize::from(u16::MAX)).peekable();
    while let Some(piece) = pieces.next() {
        let length = piece.len() as u16;
        out.push(u8::from(last && pieces.peek().is_none()));
        out.extend(length.to_le_bytes());
        out.extend((!length).to_le_bytes());
        out.extend_from_slice(piece);
    }
}
