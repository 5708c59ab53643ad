//! Giving memory back after a large message.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::base::os::system::trim_heap;

/// Until then the memory is at hand for the next large message, which spares the kernel's page faults.
const KEPT_FOR: Duration = Duration::from_secs(1);

/// glibc keeps what a large message has used, and an entry that is idle would hold it for good.
pub fn trim_soon() {
    static IS_DUE: AtomicBool = AtomicBool::new(false);
    if !IS_DUE.swap(true, Ordering::Relaxed) {
        tokio::spawn(async {
            tokio::time::sleep(KEPT_FOR).await;
            IS_DUE.store(false, Ordering::Relaxed);
            trim_heap();
            // A message that came just before the first time may still have been on its way.
            tokio::time::sleep(KEPT_FOR / 2).await;
            trim_heap();
        });
    }
}
