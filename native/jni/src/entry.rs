//! The native method that every call goes through. No error or panic gets past it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::{self, BoxFuture};
use jni::errors::{JniError, ThrowRuntimeExAndDefault};
use jni::objects::{JByteArray, JClass};
use jni::{Env, EnvUnowned, jni_sig, jni_str};
use tarn_table::{Error, ErrorKind, Result, Tidying, io_runtime};

use crate::bridge::{CALLS, Reply, malformed};
use crate::completions;

const INTERRUPT_CHECK: Duration = Duration::from_millis(20);

/// With a `ticket`, the call is only started, and its reply goes to [`completions`]. A timeout of 0 is none.
#[unsafe(export_name = "Java_dev_tarn_internal_Native_call")]
extern "system" fn call<'local>(
    mut env: EnvUnowned<'local>,
    class: JClass<'local>,
    code: i32,
    handle: i64,
    request: JByteArray<'local>,
    timeout_nanos: i64,
    ticket: i64,
) -> JByteArray<'local> {
    let outcome = env.with_env(|env| {
        let request = env.convert_byte_array(&request)?;
        let call = match CALLS.get(code as usize) {
            Some(call) => call(handle as u64, request),
            None => future::err(malformed()).boxed(),
        };
        let call = limited(call, Duration::from_nanos(timeout_nanos as u64));
        let outcome = match ticket {
            0 => wait(call, || is_interrupted(env, &class)).inspect_err(|_| wait_for_tidying()),
            _ => io_runtime().and_then(|runtime| {
                runtime.spawn(completions::deliver(ticket as u64, call));
                Reply::of(())
            }),
        };
        to_java(env, &Reply::to_bytes(outcome))
    });
    // What is left is the JVM's own failure. An exception that is pending stays as it is.
    outcome.resolve::<ThrowRuntimeExAndDefault>()
}

/// The jni crate clears the JVM's `OutOfMemoryError`, so it is thrown again here.
fn to_java<'local>(env: &mut Env<'local>, reply: &[u8]) -> jni::errors::Result<JByteArray<'local>> {
    let array = env.byte_array_from_slice(reply);
    if matches!(array, Err(jni::errors::Error::JniCall(JniError::NoMemory))) {
        env.throw_new(
            jni_str!("java/lang/OutOfMemoryError"),
            jni_str!("the Java heap has no room for a result"),
        )?;
    }
    array
}

async fn limited(call: BoxFuture<'static, Result<Reply>>, timeout: Duration) -> Result<Reply> {
    let call = AssertUnwindSafe(call)
        .catch_unwind()
        .map(|outcome| outcome.unwrap_or_else(|panic| Err(Error::from_panic(&*panic))));
    if timeout.is_zero() {
        return call.await;
    }
    let late = |_| {
        Err(ErrorKind::Timeout.error(format_args!(
            "no answer within {timeout:?}; a write may still land"
        )))
    };
    tokio::time::timeout(timeout, call)
        .await
        .unwrap_or_else(late)
}

/// Runs a future on this thread. One that needs no I/O, such as a local lookup, never leaves it.
pub fn wait<T>(
    future: impl Future<Output = Result<T>>,
    mut is_interrupted: impl FnMut() -> bool,
) -> Result<T> {
    thread_local!(static WAKER: Waker = Arc::new(Unpark(thread::current())).into());
    let _context = io_runtime()?.enter();
    let poll_to_the_end = |waker: &Waker| {
        let mut future = std::pin::pin!(future);
        let mut last_check = None;
        loop {
            if let Poll::Ready(outcome) = future.as_mut().poll(&mut Context::from_waker(waker)) {
                return outcome;
            }
            if last_check.get_or_insert_with(Instant::now).elapsed() >= INTERRUPT_CHECK {
                if is_interrupted() {
                    return Err(ErrorKind::Interrupted
                        .error("the thread was interrupted; a write may still land"));
                }
                last_check = Some(Instant::now());
            }
            thread::park_timeout(INTERRUPT_CHECK);
        }
    };
    catch_unwind(AssertUnwindSafe(|| WAKER.with(poll_to_the_end)))
        .unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
}

/// Lets a write that was interrupted, or ran out of time, delete its files before its caller goes on.
fn wait_for_tidying() {
    if let Some(tidying) = Tidying::started_on_this_thread() {
        let _ = wait(tidying.wait(Tidying::ON_INTERRUPT).map(Ok), || false);
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

fn is_interrupted(env: &mut Env, class: &JClass) -> bool {
    let answer = env.call_static_method(class, jni_str!("isInterrupted"), jni_sig!("()Z"), &[]);
    // If Java threw, the call must end so that the exception can surface.
    answer.and_then(|answer| answer.z()).unwrap_or(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_keeps_its_message() {
        let error =
            wait::<()>(async { panic!("index {} is out of range", 7) }, || false).unwrap_err();
        assert_eq!(
            (error.kind(), error.to_string().as_str()),
            (
                ErrorKind::Internal,
                "a bug in Tarn: index 7 is out of range"
            )
        );
    }
}
