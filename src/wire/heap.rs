//! Giving memory back after a large message.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// Until then the memory is at hand for the next large message, which spares the kernel's page faults.
const KEPT_FOR: Duration = Duration::from_secs(1);

/// glibc keeps what a large message has used, and an entry that is idle would hold it for good.
pub fn trim_soon() {
    static IS_DUE: AtomicBool = AtomicBool::new(false);
    if !IS_DUE.swap(true, Ordering::Relaxed) {
        tokio::spawn(async {
            tokio::time::sleep(KEPT_FOR).await;
            IS_DUE.store(false, Ordering::Relaxed);
            trim();
            // A message that came just before the first time may still have been on its way.
            tokio::time::sleep(KEPT_FOR / 2).await;
            trim();
        });
    }
}

#[cfg_attr(
    all(target_os = "linux", target_env = "gnu"),
    expect(unsafe_code, reason = "std cannot trim the heap")
)]
fn trim() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and only releases pages that the allocator holds unused.
    unsafe {
        libc::malloc_trim(0);
    }
}
