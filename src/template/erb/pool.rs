//! The Ruby workers of a command: as few as the work allows, and never more than the threads that ask for one.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::process::Mode;
use super::worker::Worker;
use crate::fault::Fault;

/// A new worker must start, load libraries and compile templates, so one is added only after so much time at work.
const GROWTH_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Pool {
    /// Where state is shared, there is only ever one worker.
    mode: Mode,
    stock: Mutex<Stock>,
    returned: Condvar,
}

#[derive(Default)]
struct Stock {
    idle: Vec<Worker>,
    lent: usize,
    first_asked: Option<Instant>,
}

/// The right to one worker, which is started when it is needed and again if it has died.
pub(super) struct Lease<'p> {
    pool: &'p Pool,
    worker: Option<Worker>,
}

impl Pool {
    pub fn new(mode: Mode) -> Self {
        Self { mode, ..Self::default() }
    }

    fn stock(&self) -> MutexGuard<'_, Stock> {
        self.stock.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts workers until there are `count`. Any failure shows when one is needed.
    pub fn grow_to(&self, count: usize) {
        let mut stock = self.stock();
        while stock.idle.len() + stock.lent < count {
            let Ok(worker) = Worker::start(self.mode) else { return };
            stock.idle.push(worker);
        }
    }

    /// A worker for which `action` fails is dropped.
    pub fn each_idle(&self, action: impl Fn(&mut Worker) -> Result<(), Fault>) {
        self.stock().idle.retain_mut(|worker| action(worker).is_ok());
    }

    /// Waits for a worker. Of those that are idle, it takes one that `suits`, or else the last to be returned.
    pub fn lease(&self, suits: impl Fn(&Worker) -> bool) -> Lease<'_> {
        let mut stock = self.stock();
        let first_asked = *stock.first_asked.get_or_insert_with(Instant::now);
        while stock.idle.is_empty() && stock.lent > 0 {
            let until_growth = (GROWTH_INTERVAL * stock.lent as u32).saturating_sub(first_asked.elapsed());
            stock = if self.mode == Mode::SharedState {
                self.returned.wait(stock).unwrap_or_else(PoisonError::into_inner)
            } else if until_growth.is_zero() {
                break;
            } else {
                self.returned.wait_timeout(stock, until_growth).unwrap_or_else(PoisonError::into_inner).0
            };
        }
        stock.lent += 1;
        let worker = match stock.idle.iter().rposition(suits) {
            Some(place) => Some(stock.idle.remove(place)),
            None => stock.idle.pop(),
        };
        Lease { pool: self, worker }
    }
}

/// Each worker is waited for in turn, so all are told to end first.
impl Drop for Stock {
    fn drop(&mut self) {
        self.idle.iter_mut().for_each(|worker| worker.process.kill());
    }
}

impl Lease<'_> {
    /// Does something with the worker. A fault means that the worker is lost, and the next call starts another.
    pub fn with<T>(&mut self, action: impl FnOnce(&mut Worker) -> Result<T, Fault>) -> Result<T, Fault> {
        let mut worker = self.worker.take().map_or_else(|| Worker::start(self.pool.mode), Ok)?;
        let outcome = action(&mut worker)?;
        self.worker = Some(worker);
        Ok(outcome)
    }

    pub fn has_worker(&self) -> bool {
        self.worker.is_some()
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let mut stock = self.pool.stock();
        stock.lent -= 1;
        stock.idle.extend(self.worker.take());
        self.pool.returned.notify_one();
    }
}
