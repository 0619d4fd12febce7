//! Threads, memory and errors.
