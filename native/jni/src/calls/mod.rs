//! The function behind each call in `bridge/declaration.rs`.

pub mod files;
pub mod history;
pub mod index;
pub mod input;
pub mod json;
pub mod maintenance;
pub mod process;
pub mod read;
pub mod scan;
pub mod session;
pub mod staged;
pub mod table;
pub mod write;
