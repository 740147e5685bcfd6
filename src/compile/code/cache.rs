//! Something worked out once for each name, and shared by threads.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

/// A node's facts can supply names, so only the first `MOST` are kept.
pub(super) struct Cache<T, const MOST: usize = 100_000>(RwLock<HashMap<String, Arc<OnceLock<T>>>>);

impl<T: Clone, const MOST: usize> Cache<T, MOST> {
    /// `make` must not ask this cache for the same name.
    pub(super) fn get(&self, name: &str, make: impl FnOnce() -> T) -> T {
        match self.peek(name) {
            Some(known) => known,
            None => self.slot(name).get_or_init(make).clone(),
        }
    }

    pub(super) fn peek(&self, name: &str) -> Option<T> {
        let slots = self.0.read().unwrap_or_else(PoisonError::into_inner);
        slots.get(name)?.get().cloned()
    }

    fn slot(&self, name: &str) -> Arc<OnceLock<T>> {
        let mut slots = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if slots.len() >= MOST {
            return Arc::default();
        }
        slots.entry(name.to_owned()).or_default().clone()
    }
}

impl<T, const MOST: usize> Default for Cache<T, MOST> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}
