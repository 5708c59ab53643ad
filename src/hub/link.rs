//! One WebSocket between a machine and the hub, divided into streams.
//!
//! yamux gives each stream a window of its own, so one whose reader is slow delays no other.

use std::future::{poll_fn, ready};
use std::io;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures::{SinkExt, StreamExt, TryStreamExt};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf, ReadHalf};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::Instant;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt, TokioAsyncReadCompatExt};
use tokio_util::io::{CopyToBytes, SinkWriter, StreamReader};
use tokio_util::sync::CancellationToken;

use super::messages::Control;
use crate::base::sync::lock;
use crate::engine::cause::TunnelFault;
use crate::wire::transport::{Reader, Writer};

/// How many sessions, each with its stream, one machine may have.
pub const SESSION_LIMIT: usize = 256;
/// yamux ends the whole link past this number, so it leaves room for streams that are being closed.
const STREAM_LIMIT: usize = SESSION_LIMIT + 64;
/// What a stream may have in flight at first. On a long link, busy streams share `SPARE_WINDOW` besides.
const STREAM_WINDOW: usize = yamux::DEFAULT_CREDIT as usize;
const SPARE_WINDOW: usize = 16 << 20;
/// A long MCP message is sent in pieces of this size, between which other streams get their turn.
const PIECE: usize = 64 << 10;
const FRAME_LIMIT: usize = 256 << 10;

const HEARTBEAT_EVERY: Duration = Duration::from_secs(5);
const DEAD_AFTER: Duration = Duration::from_secs(20);

pub fn websocket_config() -> WebSocketConfig {
    let limited =
        WebSocketConfig::default().max_frame_size(Some(FRAME_LIMIT)).max_message_size(Some(FRAME_LIMIT));
    limited.read_buffer_size(16 << 10).write_buffer_size(PIECE)
}

/// The bytes that a machine's links have carried.
#[derive(Default)]
pub struct Traffic {
    pub received: AtomicU64,
    pub sent: AtomicU64,
}

#[derive(Clone)]
pub struct Link {
    /// It is cancelled when the link is dead. Cancelling it closes the link.
    pub ended: CancellationToken,
    requests: mpsc::Sender<oneshot::Sender<yamux::Stream>>,
    /// One for each stream that this end may yet open.
    permits: Arc<Semaphore>,
}

impl Link {
    /// The receiver has the streams that the other end opens. Without it they are refused.
    pub fn start(
        socket: WebSocketStream<impl AsyncRead + AsyncWrite + Send + Unpin + 'static>,
        mode: yamux::Mode,
        traffic: Arc<Traffic>,
    ) -> (Self, mpsc::Receiver<(Reader, Writer)>) {
        let ended = CancellationToken::new();
        let last_heard = Arc::new(Mutex::new(Instant::now()));
        let mut config = yamux::Config::default();
        config.set_max_num_streams(STREAM_LIMIT).set_split_send_size(PIECE);
        config.set_max_connection_receive_window(Some(STREAM_LIMIT * STREAM_WINDOW + SPARE_WINDOW));
        let connection = yamux::Connection::new(as_bytes(socket, traffic, last_heard.clone()), config, mode);
        let (requests, requested) = mpsc::channel(1);
        let (inbound, streams) = mpsc::channel(STREAM_LIMIT);
        let guard = ended.clone();
        tokio::spawn(async move {
            let _ends = guard.clone().drop_guard();
            tokio::select! {
                () = guard.cancelled() => {}
                () = drive(connection, requested, inbound) => {}
                () = silence(&last_heard) => {}
            }
        });
        // One stream more is the control stream.
        (Self { ended, requests, permits: Arc::new(Semaphore::new(SESSION_LIMIT + 1)) }, streams)
    }

    /// The other end learns of the stream when something is written to it.
    pub async fn open(&self) -> Result<(Reader, Writer), TunnelFault> {
        let permit = self.permits.clone().try_acquire_owned().map_err(|_| TunnelFault::TooManySessions)?;
        let (sender, stream) = oneshot::channel();
        self.requests.send(sender).await.map_err(|_| TunnelFault::Offline)?;
        Ok(halves(stream.await.map_err(|_| TunnelFault::Offline)?, Some(permit)))
    }
}

/// Sends heartbeats on the control stream, and returns when that is broken.
pub async fn send_heartbeats(control: &mut Writer) {
    loop {
        tokio::time::sleep(HEARTBEAT_EVERY).await;
        if control.record(&Control::Heartbeat).await.is_err() {
            return;
        }
    }
}

/// Any frame shows that the other end is there, since a heartbeat may queue behind a large result.
async fn silence(last_heard: &Mutex<Instant>) {
    loop {
        let deadline = *lock(last_heard) + DEAD_AFTER;
        if deadline <= Instant::now() {
            return;
        }
        tokio::time::sleep_until(deadline).await;
    }
}

/// The WebSocket's binary messages as one stream of bytes.
fn as_bytes(
    socket: WebSocketStream<impl AsyncRead + AsyncWrite + Send + Unpin>,
    traffic: Arc<Traffic>,
    last_heard: Arc<Mutex<Instant>>,
) -> impl futures::AsyncRead + futures::AsyncWrite + Send + Unpin {
    let (sink, stream) = socket.split();
    let sending = traffic.clone();
    let input = stream.map_err(io::Error::other).map_ok(move |message| {
        *lock(&last_heard) = Instant::now();
        traffic.received.fetch_add(message.len() as u64, Ordering::Relaxed);
        if let Message::Binary(bytes) = message { bytes } else { Bytes::new() }
    });
    let output = sink.sink_map_err(io::Error::other).with(move |bytes: Bytes| {
        sending.sent.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        ready(io::Result::Ok(Message::Binary(bytes)))
    });
    tokio::io::join(StreamReader::new(input), SinkWriter::new(CopyToBytes::new(output))).compat()
}

/// yamux moves bytes only while its connection is polled. This returns when the connection has ended.
async fn drive(
    mut connection: yamux::Connection<impl futures::AsyncRead + futures::AsyncWrite + Unpin>,
    mut requests: mpsc::Receiver<oneshot::Sender<yamux::Stream>>,
    inbound: mpsc::Sender<(Reader, Writer)>,
) {
    let mut waiting = None;
    poll_fn(|context| {
        loop {
            if waiting.is_none()
                && let Poll::Ready(request) = requests.poll_recv(context)
            {
                let Some(request) = request else { return Poll::Ready(()) };
                waiting = Some(request);
            }
            if waiting.is_some()
                && let Poll::Ready(opened) = connection.poll_new_outbound(context)
            {
                let (Ok(stream), Some(request)) = (opened, waiting.take()) else { return Poll::Ready(()) };
                let _ = request.send(stream);
                continue;
            }
            let Some(Ok(stream)) = std::task::ready!(connection.poll_next_inbound(context)) else {
                return Poll::Ready(());
            };
            let _ = inbound.try_send(halves(stream, None));
        }
    })
    .await;
}

fn halves(stream: yamux::Stream, permit: Option<OwnedSemaphorePermit>) -> (Reader, Writer) {
    let (half, output) = tokio::io::split(stream.compat());
    (Reader::new(Input { half, _permit: permit }), Writer::new(output))
}

struct Input {
    half: ReadHalf<Compat<yamux::Stream>>,
    _permit: Option<OwnedSemaphorePermit>,
}

impl AsyncRead for Input {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        // The adapter would zero all the spare room in a large message's buffer at each read.
        let mut piece = ReadBuf::new(buffer.initialize_unfilled_to(buffer.remaining().min(PIECE)));
        std::task::ready!(Pin::new(&mut self.half).poll_read(context, &mut piece))?;
        let count = piece.filled().len();
        buffer.advance(count);
        Poll::Ready(Ok(()))
    }
}
