//! Versioned, keyed tables.
