//! What the streams and the I/O workers share under `io_method=worker`, as in `method_worker.c`.
//!
//! ```text
//! streams → │ one queue, under one lock │ → the lowest idle I/O worker → the stream's inbox
//! ```
//!
//! A read that finds the queue full is made by its own stream, and from 19 on so is one that finds
//! the lock busy. 19 also starts more workers while the queue stays deep.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

use super::Settings;
use super::latch::Latch;

/// The server's ring has 64 slots, and keeps one of them empty.
const QUEUE_ROOM: usize = 63;
/// `IO_WORKER_WAKEUP_FANOUT`.
const FAN_OUT: usize = 2;
/// The default of `io_worker_launch_interval`.
const LAUNCH_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Request {
    pub entries: Range<u32>,
    /// The worker whose stream asks.
    pub owner: usize,
    pub buffer: Vec<u8>,
}

struct Queue {
    requests: VecDeque<Request>,
    /// A bit for each I/O worker that sleeps.
    idle: u32,
    started: usize,
    next_launch: Duration,
    /// The leader and the workers that have yet to finish.
    scanners: usize,
}

/// One stream's reads.
#[derive(Default)]
struct Inbox {
    /// The bytes of those that are over, by their first entries.
    done: HashMap<u32, Vec<u8>>,
    under_way: usize,
    /// The first entries of those whose end wakes the stream.
    awaited: Range<u32>,
}

pub(super) enum Job {
    Read(Request),
    Sleep,
    /// The scan is over.
    Exit,
}

pub(super) struct IoQueue {
    queue: Mutex<Queue>,
    inboxes: Vec<Mutex<Inbox>>,
    /// A latch for each inbox's owner, and then for each I/O worker.
    pub latches: Vec<Latch>,
    is_pg19: bool,
}

/// A lock's last holder may have panicked, and then all workers are about to stop.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl IoQueue {
    pub fn new(settings: Settings) -> Self {
        let (scanners, [started, _]) = (settings.participants(), settings.io_workers());
        let (requests, idle, next_launch) = Default::default();
        Self {
            queue: Mutex::new(Queue { requests, idle, started, next_launch, scanners }),
            inboxes: (0..scanners).map(|_| Mutex::default()).collect(),
            latches: (0..settings.lanes()).map(|_| Latch::default()).collect(),
            is_pg19: settings.variant.major >= 19,
        }
    }

    /// Queues the request and calls `queued` under the lock. Otherwise gives the request back, with
    /// whether the queue was full.
    pub fn submit(&self, request: Request, queued: impl FnOnce()) -> Result<(), (Request, bool)> {
        let mut queue = match self.queue.try_lock() {
            Ok(queue) => queue,
            Err(TryLockError::WouldBlock) if self.is_pg19 => return Err((request, false)),
            Err(_) => locked(&self.queue),
        };
        if queue.requests.len() == QUEUE_ROOM {
            return Err((request, true));
        }
        locked(&self.inboxes[request.owner]).under_way += 1;
        queue.requests.push_back(request);
        queued();
        let idle = queue.choose_idle(0);
        drop(queue);
        idle.into_iter().for_each(|worker| self.wake(worker));
        Ok(())
    }

    /// The next job of I/O worker `number`. Under 19, it wakes another only if it `is_busy`.
    pub fn take(&self, number: usize, is_busy: bool, now: impl FnOnce() -> Duration) -> Job {
        let mut queue = locked(&self.queue);
        if queue.scanners == 0 {
            return Job::Exit;
        } else if number >= queue.started {
            return Job::Sleep;
        }
        let Some(request) = queue.requests.pop_front() else {
            queue.idle |= 1 << number;
            return Job::Sleep;
        };
        queue.idle &= !(1 << number);
        let (depth, mut woken) = (queue.requests.len(), [None; FAN_OUT]);
        if !self.is_pg19 {
            woken.iter_mut().take(depth).for_each(|slot| *slot = queue.choose_idle(0));
        } else if is_busy && depth > 0 {
            let may_grow = depth > queue.started && queue.started < self.io_workers();
            woken[0] = queue.choose_idle(number + 1).or_else(|| queue.launch(may_grow.then(now)?));
        }
        drop(queue);
        woken.into_iter().flatten().for_each(|worker| self.wake(worker));
        Job::Read(request)
    }

    /// Hands a read's bytes to its stream.
    pub fn complete(&self, Request { entries, owner, buffer }: Request) {
        let mut inbox = locked(&self.inboxes[owner]);
        inbox.under_way -= 1;
        inbox.done.insert(entries.start, buffer);
        let is_awaited = inbox.awaited.contains(&entries.start);
        drop(inbox);
        if is_awaited {
            self.latches[owner].set();
        }
    }

    /// The bytes of the read that starts at `entry`. If it is not over, its end wakes the `owner`.
    pub fn collect(&self, owner: usize, entry: u32) -> Option<Vec<u8>> {
        let mut inbox = locked(&self.inboxes[owner]);
        let bytes = inbox.done.remove(&entry);
        inbox.awaited = entry..entry + u32::from(bytes.is_none());
        bytes
    }

    /// Whether the `owner` has under `limit` reads under way. If not, the end of any wakes it.
    pub fn has_room(&self, owner: usize, limit: usize) -> bool {
        let mut inbox = locked(&self.inboxes[owner]);
        let has_room = inbox.under_way < limit;
        inbox.awaited = 0..if has_room { 0 } else { u32::MAX };
        has_room
    }

    /// Called as each scanner finishes. The last one ends the I/O workers.
    pub fn leave(&self) {
        let mut queue = locked(&self.queue);
        queue.scanners -= 1;
        if queue.scanners == 0 {
            drop(queue);
            (0..self.io_workers()).for_each(|worker| self.wake(worker));
        }
    }

    fn io_workers(&self) -> usize {
        self.latches.len() - self.inboxes.len()
    }

    fn wake(&self, io_worker: usize) {
        self.latches[self.inboxes.len() + io_worker].set();
    }
}

impl Queue {
    /// Takes the lowest idle I/O worker from `first` on.
    fn choose_idle(&mut self, first: usize) -> Option<usize> {
        let worker = (first..self.started).find(|worker| self.idle >> worker & 1 == 1)?;
        self.idle &= !(1 << worker);
        Some(worker)
    }

    /// Starts another I/O worker, unless the last one started too recently.
    fn launch(&mut self, now: Duration) -> Option<usize> {
        (now >= self.next_launch).then(|| {
            (self.started, self.next_launch) = (self.started + 1, now + LAUNCH_INTERVAL);
            self.started - 1
        })
    }
}
