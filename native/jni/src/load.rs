//! What happens when the JVM loads the library.

use std::ffi::c_void;
use std::ptr;

use jni::EnvUnowned;
use jni::errors::ThrowRuntimeExAndDefault;
use jni::objects::{JByteArray, JClass};
use jni::sys::{JNI_OK, JNI_VERSION_1_8, JNIEnv, JavaVM, jint};

use crate::bridge::BUILD;

#[unsafe(no_mangle)]
extern "system" fn JNI_OnLoad(vm: *mut JavaVM, _reserved: *mut c_void) -> jint {
    // A panic's message travels in its exception. The hook belongs to this library alone.
    std::panic::set_hook(Box::new(|_| {}));
    crate::logs::install();

    // SAFETY: the JVM passes itself, and calls this on a thread that is attached to it.
    unsafe { refuse_jar_without_bridge(vm) };
    JNI_VERSION_1_8
}

/// A jar with the class `Bridge` compares builds itself. One without it can't, so the load is made to fail.
///
/// This is plain JNI, whose `FindClass` here asks the class loader that is loading the library.
unsafe fn refuse_jar_without_bridge(vm: *mut JavaVM) {
    let mut env: *mut JNIEnv = ptr::null_mut();
    // SAFETY: the caller vouches for `vm`. `env` is used only once it is set, and with no exception pending.
    unsafe {
        if ((**vm).v1_2.GetEnv)(vm, (&raw mut env).cast(), JNI_VERSION_1_8) != JNI_OK {
            return;
        }
        let jni = &(**env).v1_2;
        if !(jni.FindClass)(env, c"dev/tarn/Bridge".as_ptr()).is_null() {
            return;
        }
        (jni.ExceptionClear)(env);
        let error = (jni.FindClass)(env, c"java/lang/UnsatisfiedLinkError".as_ptr());
        if !error.is_null() {
            let message = c"Tarn's jar and its native library are of different builds";
            (jni.ThrowNew)(env, error, message.as_ptr());
        }
    }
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
