//! How much memory the process may use, which in a container is less than the machine has.

use std::fs;
use std::path::Path;

/// `None` where Linux's files don't say.
pub fn memory_limit_bytes() -> Option<u64> {
    limit_under(Path::new("/"))
}

fn limit_under(root: &Path) -> Option<u64> {
    let read = |path: &Path| fs::read_to_string(root.join(path)).unwrap_or_default();
    let total = read(Path::new("proc/meminfo"));
    let total_kib =
        total.strip_prefix("MemTotal:").and_then(|rest| rest.split_whitespace().next()?.parse::<u64>().ok());
    let mut limits = Vec::from_iter(total_kib.map(|kib| kib << 10));
    for line in read(Path::new("proc/self/cgroup")).lines() {
        let (mount, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        // Every group above counts, and a container sees its own as the root.
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        limits.extend(
            groups.filter_map(|group| {
                read(&Path::new(mount).join(group).join(file)).trim().parse::<u64>().ok()
            }),
        );
    }
    limits.into_iter().min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_of_the_machine_and_its_control_groups_counts() {
        let root = tempfile::tempdir().unwrap();
        let limit_with = |path: &str, content: &str| {
            fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            fs::write(root.path().join(path), content).unwrap();
            limit_under(root.path())
        };
        assert_eq!(limit_with("proc/self/cgroup", "4:memory:/docker/a\n0::/pod/app\n"), None);
        assert_eq!(limit_with("proc/meminfo", "MemTotal:   8 kB\nMemFree: 1 kB\n"), Some(8192));
        assert_eq!(limit_with("sys/fs/cgroup/pod/app/memory.max", "max\n"), Some(8192));
        assert_eq!(limit_with("sys/fs/cgroup/pod/memory.max", "5000\n"), Some(5000));
        assert_eq!(limit_with("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n"), Some(4000));
    }
}
