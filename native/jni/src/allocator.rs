/// The system's allocator keeps an arena for each of a JVM's many threads, and is slow to return memory.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Before glibc 2.18, Rust and mimalloc each end a thread from a pthread key, in the order in which the keys were
/// made. mimalloc can crash if a thread-local's destructor allocates after its turn. So Rust's key is made first, by
/// a constructor that runs before mimalloc's.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array.00099")]
static MAKE_RUSTS_KEY_FIRST: extern "C" fn() = {
    struct HasDestructor;

    impl Drop for HasDestructor {
        fn drop(&mut self) {}
    }

    extern "C" fn register_a_destructor() {
        thread_local!(static LOCAL: HasDestructor = const { HasDestructor });
        LOCAL.with(|_| {});
    }
    register_a_destructor
};
