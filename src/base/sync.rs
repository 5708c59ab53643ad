//! Sharing state between threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic ends the program, so poisoning has nothing to say.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
