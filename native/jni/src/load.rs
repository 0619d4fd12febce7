//! What happens when the JVM loads the library.

use std::ffi::c_void;
use std::ptr;

use jni::errors::{LogErrorAndDefault, ThrowRuntimeExAndDefault};
use jni::objects::{JByteArray, JClass};
use jni::sys::{JNI_OK, JNI_VERSION_1_8, JavaVM, jint};
use jni::{Env, EnvUnowned, jni_str};

use crate::bridge::BUILD;

#[unsafe(no_mangle)]
extern "system" fn JNI_OnLoad(vm: *mut JavaVM, _reserved: *mut c_void) -> jint {
    // A panic's message travels in its exception. The hook belongs to this library alone.
    std::panic::set_hook(Box::new(|_| {}));
    crate::logs::install();

    let mut env = ptr::null_mut();
    // SAFETY: the JVM passes itself, and calls this on a thread that is attached to it.
    if unsafe { ((**vm).v1_2.GetEnv)(vm, &mut env, JNI_VERSION_1_8) } == JNI_OK {
        // SAFETY: `env` is this thread's, and is not used after this function returns.
        let mut env = unsafe { EnvUnowned::from_raw(env.cast()) };
        env.with_env(refuse_jar_without_bridge)
            .resolve::<LogErrorAndDefault>();
    }
    JNI_VERSION_1_8
}

/// A jar with the class `Bridge` compares builds itself. One without it can't, so the load is made to fail.
fn refuse_jar_without_bridge(env: &mut Env) -> jni::errors::Result<()> {
    if env.find_class(jni_str!("dev/tarn/Bridge")).is_err() {
        env.exception_clear();
        let message = jni_str!("the jar is of an earlier build of Tarn than this native library");
        // It reports the exception that it has just thrown as an error.
        let _ = env.throw_new(jni_str!("java/lang/UnsatisfiedLinkError"), message);
    }
    Ok(())
}

/// The name and signature never change, so that a jar of any build can ask.
#[unsafe(export_name = "Java_dev_tarn_internal_Native_build")]
extern "system" fn build<'local>(
    mut env: EnvUnowned<'local>,
    _: JClass<'local>,
) -> JByteArray<'local> {
    env.with_env(|env| env.byte_array_from_slice(BUILD.as_bytes()))
        .resolve::<ThrowRuntimeExAndDefault>()
}
