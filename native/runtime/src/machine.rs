//! How much memory the process may use, which in a container is less than the machine has.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// `None` on a system that doesn't say.
pub fn memory_limit_bytes() -> Option<u64> {
    let process_id = sysinfo::get_current_pid().ok()?;
    let mut system = System::new().ok()?;
    system.refresh_memory();
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[process_id]),
        false,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    let control_group = system
        .process(process_id)
        .and_then(|process| process.cgroup_limits());
    let limit = control_group.map_or(system.total_memory(), |group| group.total_memory);
    (limit > 0).then_some(limit)
}
