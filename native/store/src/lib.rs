//! Object stores, their registry and the cache.
