//! Keeps the outer half off bubblewrap's core while both have work to do.
//!
//! A kernel that packs light work onto one core, as some virtual machines' do, would run them in turn. That makes each
//! confined command a millisecond slower.

use std::fs;
use std::process::Child;

use rustix::thread::{sched_getaffinity, sched_setaffinity};

/// Moves this thread if it shares the child's core and may use another. It may use all the same cores afterwards.
pub(super) fn make_room_for(child: &Child) {
    let (Some(core), Ok(all)) = (core_of(child), sched_getaffinity(None)) else { return };
    let mut others = all;
    others.unset(core);
    if sched_setaffinity(None, &others).is_ok() {
        _ = sched_setaffinity(None, &all);
    }
}

/// The core that it last ran on, which is the 39th field of proc_pid_stat(5). The second, its name, may hold spaces.
fn core_of(child: &Child) -> Option<usize> {
    let status = fs::read_to_string(format!("/proc/{}/stat", child.id())).ok()?;
    let (_, from_the_third) = status.rsplit_once(") ")?;
    from_the_third.split(' ').nth(39 - 3)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use rustix::thread::CpuSet;

    use super::*;

    #[test]
    fn a_childs_core_is_found_and_this_thread_keeps_all_of_its_own() {
        let all = sched_getaffinity(None).unwrap();
        for core in (0..CpuSet::MAX_CPU).filter(|core| all.is_set(*core)) {
            let mut one = CpuSet::new();
            one.set(core);
            sched_setaffinity(None, &one).unwrap();
            let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
            assert_eq!(core_of(&child), Some(core));
            for allowed in [one, all] {
                sched_setaffinity(None, &allowed).unwrap();
                make_room_for(&child);
                assert_eq!(sched_getaffinity(None).unwrap(), allowed);
            }
            child.wait().unwrap();
        }
    }
}
