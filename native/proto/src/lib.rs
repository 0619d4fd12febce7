//! Compiles the `.proto` files in this folder to Rust, from a build script. It needs no `protoc`.

use std::error::Error;

pub use prost_build::Config;
use prost_types::field_descriptor_proto::{Label, Type};

const FOLDER: &str = env!("CARGO_MANIFEST_DIR");

/// Writes `PACKAGE.rs` to `OUT_DIR`, for the package that the files declare.
pub fn compile(files: &[&str], config: &mut Config) -> Result<(), Box<dyn Error>> {
    for file in files {
        println!("cargo::rerun-if-changed={FOLDER}/{file}");
    }
    let mut descriptors = protox::compile(files, [FOLDER])?;
    // prost would wrap every message field in an `Option`. Here only those marked `optional` get one.
    let messages = descriptors
        .file
        .iter_mut()
        .flat_map(|file| &mut file.message_type);
    for field in messages.flat_map(|message| &mut message.field) {
        let is_single_message = field.r#type() == Type::Message && field.label() == Label::Optional;
        if is_single_message && !field.proto3_optional() {
            field.set_label(Label::Required);
        }
    }
    Ok(config.compile_fds(descriptors)?)
}

/// For a crate that takes `Extent` from `tarn-store`.
pub fn config_above_the_store() -> Config {
    let mut config = Config::new();
    config.extern_path(".tarn.store", "::tarn_store");
    config
}
