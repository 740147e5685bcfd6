//! Something worked out once for each name, and shared by threads.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

/// A node's facts can supply names, so there is an end to how many are kept.
const MOST: usize = 100_000;

pub(super) struct Cache<T>(RwLock<HashMap<String, Arc<OnceLock<T>>>>);

impl<T: Clone> Cache<T> {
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

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}
