//! What Amazon's and Google's credentials share: they are looked for in the environment, and may expire.

use std::env;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use super::transfer::{Attempt, Transfer};

/// Credentials are renewed this long before they expire, so that none does so on its way.
const MARGIN: Duration = Duration::from_secs(120);

/// Off a cloud, nothing answers at the address of a VM's metadata service.
pub const METADATA_TIMEOUT: Duration = Duration::from_secs(2);

/// The first of these environment variables that is set to something.
pub fn variable(names: &[&str]) -> Option<String> {
    names.iter().filter_map(|name| env::var(name).ok()).find(|value| !value.is_empty())
}

#[derive(Clone)]
pub struct Expiring<T> {
    pub value: T,
    pub expires: Option<SystemTime>,
}

/// Credentials that all transfers share. A failure to get them is shared too, so that it is waited for once.
pub struct Renewed<T>(Mutex<Option<Attempt<Expiring<T>>>>);

impl<T: Clone> Renewed<T> {
    pub fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn current(&self, transfer: &Transfer, fetch: impl Fn() -> Attempt<Expiring<T>>) -> Attempt<T> {
        let mut latest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(Ok(Expiring { expires: Some(expires), .. })) = &*latest
            && *expires < SystemTime::now() + MARGIN
        {
            *latest = None;
        }
        latest.get_or_insert_with(|| transfer.attempts(fetch)).clone().map(|credentials| credentials.value)
    }
}
