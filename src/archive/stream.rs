//! Cuts a stream into blocks, compresses them on every core, and writes them in order.
//!
//! Each compressed block ends a gzip member, and a stored one carries it on.
//! The caller's thread fills blocks, a pool encodes them, and a thread for each stream writes them. Blocks have one
//! size, so the bytes never depend on the number of threads.

use std::io::{self, ErrorKind, Read, Write};
use std::mem;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use flate2::Crc;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::deflate;

const BLOCK_BYTES: usize = 1 << 20;

/// Deflate, with no name, no time and no operating system.
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255];

/// Apart from rayon's own pool, whose threads may all be waiting here for blocks.
static ENCODERS: LazyLock<Option<ThreadPool>> =
    LazyLock::new(|| ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build().ok());

/// Every stream borrows from these, which bounds memory however many streams there are.
static SPARE: LazyLock<Mutex<Vec<StreamBlock>>> =
    LazyLock::new(|| Mutex::new((0..4 * rayon::current_num_threads()).map(|_| StreamBlock::default()).collect()));
static RETURNED: Condvar = Condvar::new();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    /// A stream of over 1 MiB becomes several gzip members, which every gzip and tar program reads as one.
    Gzip,
    /// One gzip member around files that are compressed already. It stores them, unless the whole is under 1 MiB.
    GzipWrapper,
    None,
}

#[derive(Default)]
struct StreamBlock {
    input: Vec<u8>,
    /// The input as deflate data, if it `is_compressed`.
    output: Vec<u8>,
    is_compressed: bool,
    crc: Crc,
}

impl StreamBlock {
    fn encode(&mut self, level: Option<i32>) -> io::Result<()> {
        self.crc.reset();
        self.crc.update(&self.input);
        self.is_compressed = level.is_some();
        level.map_or(Ok(()), |level| deflate::compress(&self.input, level, &mut self.output))
    }
}

/// A block that goes back to the spares when dropped.
struct Borrowed(StreamBlock);

impl Borrowed {
    fn wait() -> Self {
        let spare = SPARE.lock().unwrap_or_else(PoisonError::into_inner);
        let mut spare = RETURNED.wait_while(spare, |spare| spare.is_empty()).unwrap_or_else(PoisonError::into_inner);
        Self(spare.pop().unwrap_or_default())
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        SPARE.lock().unwrap_or_else(PoisonError::into_inner).push(mem::take(&mut self.0));
        RETURNED.notify_one();
    }
}

/// Where encoded blocks end up.
struct Sink<W> {
    out: W,
    compression: Compression,
    /// The checksum of the gzip member that is open, if one is.
    member: Option<Crc>,
}

impl<W: Write> Sink<W> {
    fn put(&mut self, block: &StreamBlock, last: bool) -> io::Result<()> {
        if self.compression == Compression::None {
            return self.out.write_all(&block.input);
        }
        if self.member.is_none() {
            self.out.write_all(&GZIP_HEADER)?;
        }
        self.member.get_or_insert_default().combine(&block.crc);
        if block.is_compressed {
            self.out.write_all(&block.output)?;
        } else {
            deflate::store(&block.input, last, &mut self.out)?;
        }
        if (block.is_compressed || last)
            && let Some(crc) = self.member.take()
        {
            self.out.write_all([crc.sum(), crc.amount()].map(u32::to_le_bytes).as_flattened())?;
        }
        Ok(())
    }
}

type Pending = Receiver<io::Result<Borrowed>>;

enum StreamStage<W> {
    /// Less than a block so far. Most archives end here, having started no thread.
    Small(Sink<W>),
    Large(Sender<Pending>, JoinHandle<io::Result<Sink<W>>>),
    Failed,
}

pub(super) struct Stream<W> {
    stage: StreamStage<W>,
    compression: Compression,
    /// Only the first `filled` bytes belong to the block. The rest are kept to save clearing them for each read.
    buffer: Vec<u8>,
    filled: usize,
}

impl<W: Write + Send + 'static> Stream<W> {
    pub fn new(out: W, compression: Compression) -> Self {
        Self {
            stage: StreamStage::Small(Sink { out, compression, member: None }),
            compression,
            buffer: Vec::new(),
            filled: 0,
        }
    }

    pub fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.copy(bytes, bytes.len() as u64)
    }

    /// Reads exactly `size` bytes straight into blocks.
    pub fn copy(&mut self, mut source: impl Read, mut size: u64) -> io::Result<()> {
        while size > 0 {
            if self.filled == BLOCK_BYTES {
                self.send()?;
            }
            let end = self.filled + size.min((BLOCK_BYTES - self.filled) as u64) as usize;
            if self.buffer.len() < end {
                self.buffer.resize(end, 0);
            }
            source.read_exact(&mut self.buffer[self.filled..end])?;
            size -= (end - self.filled) as u64;
            self.filled = end;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.buffer.truncate(self.filled);
        let level = self.level(true);
        let mut last = StreamBlock { input: mem::take(&mut self.buffer), ..StreamBlock::default() };
        last.encode(level)?;
        let mut sink = self.drain()?;
        sink.put(&last, true)?;
        sink.out.flush()?;
        Ok(sink.out)
    }

    /// How hard to compress the block in the buffer, if at all.
    fn level(&self, last: bool) -> Option<i32> {
        let is_whole_stream = last && matches!(self.stage, StreamStage::Small(_));
        match self.compression {
            Compression::Gzip => deflate::level_for(&self.buffer),
            Compression::GzipWrapper if is_whole_stream => deflate::level_for(&self.buffer),
            Compression::GzipWrapper | Compression::None => None,
        }
    }

    fn send(&mut self) -> io::Result<()> {
        let level = self.level(false);
        let mut block = Borrowed::wait();
        mem::swap(&mut block.0.input, &mut self.buffer);
        self.filled = 0;

        let (done, pending) = mpsc::channel();
        // Nobody is waiting for the block if the stream has failed meanwhile.
        let encode = move || drop(done.send(block.0.encode(level).map(|()| block)));
        if level.is_some()
            && let Some(encoders) = ENCODERS.as_ref()
        {
            encoders.spawn_fifo(encode);
        } else {
            encode();
        }

        self.stage = match mem::replace(&mut self.stage, StreamStage::Failed) {
            StreamStage::Small(sink) => {
                let (queue, blocks) = mpsc::channel();
                StreamStage::Large(queue, thread::Builder::new().spawn(move || write_in_order(blocks, sink))?)
            }
            stage => stage,
        };
        match &self.stage {
            StreamStage::Large(queue, _) if queue.send(pending).is_ok() => Ok(()),
            _ => self.drain().and(Err(ErrorKind::BrokenPipe.into())),
        }
    }

    /// Waits until every block sent is written, or for the error that stopped the writing.
    fn drain(&mut self) -> io::Result<Sink<W>> {
        match mem::replace(&mut self.stage, StreamStage::Failed) {
            StreamStage::Small(sink) => Ok(sink),
            StreamStage::Large(queue, writer) => {
                drop(queue);
                writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }
            StreamStage::Failed => Err(ErrorKind::BrokenPipe.into()),
        }
    }
}

fn write_in_order<W: Write>(blocks: Receiver<Pending>, mut sink: Sink<W>) -> io::Result<Sink<W>> {
    for pending in blocks {
        sink.put(&pending.recv().map_err(io::Error::other)??.0, false)?;
    }
    Ok(sink)
}
