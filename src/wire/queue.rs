//! A queue of messages whose bound is in bytes.
//!
//! The sender decides what a full queue means: it can wait for room, drop what matters little, or add
//! an answer all the same.

use std::sync::Arc;

use tokio::sync::{mpsc, watch};

/// A queue is full once this many bytes wait in it.
const FULL_AT: usize = 4 << 20;
/// What a message costs beyond its own bytes.
const OVERHEAD: usize = 512;

pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let waiting = Arc::new(watch::Sender::new(0));
    (Sender { items: sender, waiting: waiting.clone() }, Receiver { items: receiver, waiting })
}

pub struct Sender<T> {
    items: mpsc::UnboundedSender<(T, usize)>,
    waiting: Arc<watch::Sender<usize>>,
}

impl<T> Sender<T> {
    /// Adds the item even if the queue is full. Without a receiver it is dropped.
    pub fn push(&self, item: T, size: usize) {
        if self.items.send((item, size + OVERHEAD)).is_ok() {
            self.waiting.send_if_modified(|waiting| {
                *waiting += size + OVERHEAD;
                false
            });
        }
    }

    pub fn waiting_bytes(&self) -> usize {
        *self.waiting.borrow()
    }

    pub fn is_full(&self) -> bool {
        self.waiting_bytes() >= FULL_AT && !self.items.is_closed()
    }

    /// Returns when the queue is not full, or has no receiver.
    pub async fn room(&self) {
        if self.is_full() {
            let mut waiting = self.waiting.subscribe();
            tokio::select! {
                _ = waiting.wait_for(|waiting| *waiting < FULL_AT) => {}
                () = self.items.closed() => {}
            }
        }
    }
}

pub struct Receiver<T> {
    items: mpsc::UnboundedReceiver<(T, usize)>,
    waiting: Arc<watch::Sender<usize>>,
}

impl<T> Receiver<T> {
    pub async fn recv(&mut self) -> Option<T> {
        let (item, size) = self.items.recv().await?;
        self.waiting.send_if_modified(|waiting| {
            let was_full = *waiting >= FULL_AT;
            *waiting -= size;
            was_full
        });
        Some(item)
    }

    /// Takes no more items. Those that are waiting can still be received.
    pub fn close(&mut self) {
        self.items.close();
    }
}
