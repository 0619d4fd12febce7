//! Runs the tasks of all processes on one thread, in an order and on a clock that the seed decides.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use tarn_runtime::{Simulation, simulate};

/// The store and the test's own tasks, which are never paused or killed.
pub const OUTSIDE: Process = Process(0);
const FIRST_MICROS: u64 = 1_800_000_000_000_000;
/// A run that takes longer is going round in circles.
const MAX_TIME: Duration = Duration::from_secs(100 * 24 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(usize);

type Task = (Process, BoxFuture<'static, ()>, Waker);

struct Machine {
    random: SmallRng,
    origin: Instant,
    now: Duration,
    processes: Vec<Clock>,
    running: Process,
    tasks: BTreeMap<u64, Task>,
    last_number: u64,
    woken: Arc<Mutex<BTreeSet<u64>>>,
    timers: BTreeMap<(Duration, u64), Timer>,
}

#[derive(Clone, Copy, Default)]
struct Clock {
    ahead: Duration,
    paused_until: Duration,
    /// The share of time that passes without its steady clock counting it.
    slowness: f64,
}

enum Timer {
    Sleep(oneshot::Sender<()>),
    Resume(u64),
}

struct TaskWaker(u64, Arc<Mutex<BTreeSet<u64>>>);

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        self.1.lock().insert(self.0);
    }
}

thread_local!(static MACHINE: RefCell<Option<Machine>> = const { RefCell::new(None) });

fn with<T>(work: impl FnOnce(&mut Machine) -> T) -> T {
    MACHINE.with_borrow_mut(|machine| work(machine.as_mut().unwrap()))
}

/// Runs `main` outside of any process, until it ends.
pub fn run<T: Send + 'static>(seed: u64, main: impl Future<Output = T> + Send + 'static) -> T {
    // A run that panicked has left its tasks, and dropping them needs their machine.
    if MACHINE.with_borrow(Option::is_some) {
        end_tasks(|_| true);
    }
    MACHINE.set(Some(Machine {
        random: SmallRng::seed_from_u64(seed),
        origin: Instant::now(),
        now: Duration::ZERO,
        processes: vec![Clock::default()],
        running: OUTSIDE,
        tasks: BTreeMap::new(),
        last_number: 0,
        woken: Arc::default(),
        timers: BTreeMap::new(),
    }));
    simulate(Some(&ThisThread));
    let mut outcome = OUTSIDE.spawn(main);
    let value = loop {
        if let Some(value) = outcome.try_recv().unwrap() {
            break value;
        }
        step();
    };
    end_tasks(|_| true);
    simulate(None);
    value
}

/// Also ends the tasks that those start as they are dropped, since a process that is killed tidies nothing up.
fn end_tasks(ends: impl Fn(Process) -> bool) {
    let take = |machine: &mut Machine| {
        machine
            .tasks
            .extract_if(.., |_, task| ends(task.0))
            .collect::<Vec<_>>()
    };
    while !with(take).is_empty() {}
}

fn step() {
    let Some((number, (process, mut task, waker))) = with(Machine::next_task) else {
        return;
    };
    loop {
        let is_done = task.as_mut().poll(&mut Context::from_waker(&waker)) != Poll::Pending;
        // The cache wakes its caller at times that the real clock decides, and that must not change the order of tasks.
        let woke_itself = with(|machine| machine.woken.lock().remove(&number));
        if is_done {
            return;
        }
        if !woke_itself {
            with(|machine| machine.tasks.insert(number, (process, task, waker)));
            return;
        }
    }
}

impl Machine {
    fn next_task(&mut self) -> Option<(u64, Task)> {
        let woken = self.woken.lock().len();
        if woken == 0 {
            let ((time, _), timer) = self
                .timers
                .pop_first()
                .expect("every task waits for another");
            self.now = self.now.max(time);
            assert!(self.now < MAX_TIME, "the run does not end");
            match timer {
                Timer::Sleep(sleeper) => _ = sleeper.send(()),
                Timer::Resume(number) => _ = self.woken.lock().insert(number),
            }
            return None;
        }
        let number = *self
            .woken
            .lock()
            .iter()
            .nth(self.random.random_range(0..woken))?;
        self.woken.lock().remove(&number);
        self.running = self.tasks.get(&number)?.0;
        let paused_until = self.processes[self.running.0].paused_until;
        if paused_until > self.now {
            self.set_timer(paused_until, Timer::Resume(number));
            return None;
        }
        self.tasks.remove_entry(&number)
    }

    fn set_timer(&mut self, time: Duration, timer: Timer) {
        self.last_number += 1;
        self.timers.insert((time, self.last_number), timer);
    }
}

impl Process {
    /// Its wall clock is that much ahead of the others' slowest.
    pub fn start(ahead: Duration) -> Self {
        with(|machine| {
            machine.processes.push(Clock {
                ahead,
                ..Clock::default()
            });
            Self(machine.processes.len() - 1)
        })
    }

    /// The receiver fails if the process is killed first.
    pub fn spawn<T: Send + 'static>(
        self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> oneshot::Receiver<T> {
        let (sender, receiver) = oneshot::channel();
        self.add(task.map(|value| _ = sender.send(value)).boxed());
        receiver
    }

    pub fn pause(self, duration: Duration) {
        with(|machine| machine.processes[self.0].paused_until = machine.now + duration);
    }

    /// To be called before the process reads its clock.
    pub fn slow_its_clock(self, share: f64) {
        with(|machine| machine.processes[self.0].slowness = share);
    }

    pub fn kill(self) {
        let killer = with(|machine| std::mem::replace(&mut machine.running, self));
        end_tasks(|process| process == self);
        with(|machine| machine.running = killer);
    }

    fn add(self, task: BoxFuture<'static, ()>) {
        with(|machine| {
            machine.last_number += 1;
            let waker = Waker::from(Arc::new(TaskWaker(
                machine.last_number,
                machine.woken.clone(),
            )));
            waker.wake_by_ref();
            machine
                .tasks
                .insert(machine.last_number, (self, task, waker));
        });
    }
}

/// Since the run began. No two readings are equal.
pub fn now() -> Duration {
    with(|machine| {
        machine.now += Duration::from_nanos(1);
        machine.now
    })
}

pub fn between(range: Range<u64>) -> u64 {
    with(|machine| machine.random.random_range(range))
}

pub fn percent(chance: u64) -> bool {
    between(0..100) < chance
}

pub fn one_of<T: Clone>(choices: &[T]) -> T {
    choices[between(0..choices.len() as u64) as usize].clone()
}

pub fn millis(range: Range<u64>) -> Duration {
    Duration::from_micros(between(range.start * 1000..range.end * 1000))
}

struct ThisThread;

impl Simulation for ThisThread {
    fn now(&self) -> Instant {
        let now = now();
        with(|machine| {
            machine.origin + now - now.mul_f64(machine.processes[machine.running.0].slowness)
        })
    }

    fn now_micros(&self) -> u64 {
        with(|machine| {
            FIRST_MICROS
                + (machine.now + machine.processes[machine.running.0].ahead).as_micros() as u64
        })
    }

    fn random(&self) -> u64 {
        with(|machine| machine.random.random())
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        let (sleeper, wakes) = oneshot::channel();
        with(|machine| machine.set_timer(machine.now + duration, Timer::Sleep(sleeper)));
        wakes.map(drop).boxed()
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        with(|machine| machine.running).add(task);
    }
}
