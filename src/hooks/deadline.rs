//! Waiting within a time limit.

use std::fmt;
use std::time::Duration;

use crate::error::Result;
use crate::log;
use crate::steps::timeout::Timeout;

impl fmt::Display for Timeout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}", self.0.unwrap_or_default())
    }
}

impl Timeout {
    pub fn is_set(self) -> bool {
        self.0.is_some()
    }

    pub fn at_most(self, seconds: u64) -> Timeout {
        Timeout(Some(self.0.unwrap_or(Duration::MAX).min(Duration::from_secs(seconds))))
    }

    /// What is left once `spent` has passed.
    pub fn less(self, spent: Duration) -> Timeout {
        Timeout(self.0.map(|limit| limit.saturating_sub(spent)))
    }

    /// Gives `None` if the time ran out first.
    pub async fn race<T>(self, work: impl Future<Output = T>) -> Option<T> {
        tokio::time::timeout(self.0.unwrap_or(Duration::MAX), work).await.ok()
    }

    /// Fails with what the step last saw if the time runs out first.
    pub async fn limit<T>(self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.race(work).await.unwrap_or_else(|| Err(self.expired()))
    }

    /// Repeats `attempt` until it succeeds. Its errors say what it saw.
    pub async fn retry<T>(self, mut attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
        self.limit(async {
            let mut pause = Duration::from_millis(50);
            loop {
                match attempt().await {
                    Ok(value) => return Ok(value),
                    Err(state) => log::saw(state),
                }
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(Duration::from_millis(500));
            }
        })
        .await
    }

    pub fn expired(self) -> String {
        format!("gave up after {self}; last saw: {}", log::last_seen().as_deref().unwrap_or("no answer"))
    }
}
