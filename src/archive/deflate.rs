//! Turns one block of a stream into deflate data, knowing nothing of the other blocks.

use std::io;

use libdeflater::{CompressionLvl, Compressor};

/// A block is judged by this many evenly spaced runs of bytes.
const SAMPLE_RUNS: usize = 64;
const SAMPLE_RUN_BYTES: usize = 64;

/// The fastest level that keeps this kind of data within about a tenth of `gzip -6`, or none if it will not shrink.
pub(super) fn level_for(block: &[u8]) -> Option<i32> {
    const TEXT_LEVEL: i32 = 2;
    const BINARY_LEVEL: i32 = 1;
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

/// Replaces `out` with data that ends its deflate stream, which is the only kind that libdeflate writes.
pub(super) fn compress(block: &[u8], level: i32, out: &mut Vec<u8>) -> io::Result<()> {
    let mut compressor = Compressor::new(CompressionLvl::new(level).unwrap_or_default());
    out.resize(compressor.deflate_compress_bound(block.len()), 0);
    let length = compressor.deflate_compress(block, out).map_err(io::Error::other)?;
    out.truncate(length);
    Ok(())
}

/// Writes `block` as it is, in pieces that more deflate data can follow unless it is the `last`.
pub(super) fn store(block: &[u8], last: bool, out: &mut impl io::Write) -> io::Result<()> {
    let pieces: Vec<&[u8]> = block.chunks(usize::from(u16::MAX)).collect();
    let header = |(index, piece): (usize, &&[u8])| {
        let [low, high] = (piece.len() as u16).to_le_bytes();
        [u8::from(last && index + 1 == pieces.len()), low, high, !low, !high]
    };
    let headers: Vec<[u8; 5]> = pieces.iter().enumerate().map(header).collect();
    let mut slices: Vec<_> =
        headers.iter().zip(&pieces).flat_map(|(head, piece)| [head, *piece]).map(io::IoSlice::new).collect();
    let mut slices = &mut slices[..];
    while !slices.is_empty() {
        match out.write_vectored(slices)? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            written => io::IoSlice::advance_slices(&mut slices, written),
        }
    }
    Ok(())
}
