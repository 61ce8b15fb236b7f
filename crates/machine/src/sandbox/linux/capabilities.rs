//! The capabilities that the broker sets aside.

use rustix::thread::{CapabilitySets, capabilities, set_capabilities};

/// Does something with those capabilities. Root needs them to see the descriptors of its other processes.
pub(super) fn with_own_rights<T>(look: impl FnOnce() -> T) -> T {
    let Ok(usual) = capabilities(None) else { return look() };
    _ = set_capabilities(None, CapabilitySets { effective: usual.permitted, ..usual });
    let seen = look();
    set_capabilities(None, usual).expect("a thread can always drop its capabilities");
    seen
}
