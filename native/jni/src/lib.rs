//! The bridge between Java and Tarn's tables. It converts, and decides nothing.
//!
//! Each native method takes a handle and a request in the [`wire`] encoding, and gives a reply that is
//! either a result or an error. So a call crosses JNI once, no Java object is built here, and no native
//! thread stays attached to the JVM.

mod allocator;
mod arrow_c;
mod calls;
mod completions;
mod credentials;
mod entry;
mod events;
mod handles;
mod logs;
mod rows;
mod wire;
