//! The sandbox's mounts: the whole filesystem read-only, then the writable directories, then the guarded paths.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, PipeWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::paths::{Area, Paths};
use crate::project::{digest, real_path};
use crate::sandbox::SandboxSpec;
use crate::sandbox::package_settings::has_a_copy;
use crate::sandbox::scratch::{GRADLE_DAEMONS, locate};

/// What every sandbox starts from.
pub(super) const BASE: [&str; 7] = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];

/// How the names of GPUs and other accelerators start, in `/dev`.
const ACCELERATORS: [&str; 5] = ["nvidia", "dri", "kfd", "dxg", "accel"];

/// Bubblewrap's options.
pub(super) struct Mounts(Vec<OsString>);

impl Mounts {
    pub(super) fn new(spec: &SandboxSpec, paths: &Paths) -> Self {
        let mut mounts = Self(BASE.map(OsString::from).into());
        for device in accelerators(Path::new("/dev")) {
            mounts.bind("--dev-bind-try", &device, &device);
        }
        let needed = needed(paths);
        for (&path, &area) in &needed {
            if area.is_hidden() {
                mounts.hide(spec, path, area, needed.keys().any(|other| *other != path && other.starts_with(path)));
            } else if !area.is_writable() {
                mounts.bind("--ro-bind-try", path, path);
            } else {
                mounts.bind(if path.starts_with("/dev") { "--dev-bind-try" } else { "--bind-try" }, path, path);
            }
        }
        mounts.keep_daemons_apart(spec, paths);
        mounts
    }

    /// Sends the mounts to a bubblewrap that reads its `--args` from this pipe.
    pub(super) fn write_to(&self, mut pipe: PipeWriter) -> io::Result<()> {
        let ended = |argument: &OsString| [argument.as_bytes(), b"\0"].concat();
        pipe.write_all(&self.0.iter().flat_map(ended).collect::<Vec<_>>())
    }

    fn bind(&mut self, option: &str, source: &Path, path: &Path) {
        self.0.extend([option.as_ref(), source.as_os_str(), path.as_os_str()].map(OsStr::to_owned));
    }

    fn hide(&mut self, spec: &SandboxSpec, path: &Path, area: Area, holds_a_grant: bool) {
        if path.is_dir() {
            let options = ["--perms", if holds_a_grant { "0111" } else { "0000" }, "--tmpfs"];
            return self.0.extend(options.map(OsString::from).into_iter().chain([path.into()]));
        }
        // The broker supplies such a file's content, and a tool opens it only if it looks like a file.
        let is_copied = area == Area::Secret && spec.home().is_some_and(|home| has_a_copy(path, home));
        let empty =
            Some(spec.store.join("empty")).filter(|empty| is_copied && (empty.exists() || File::create(empty).is_ok()));
        // The mount is `nodev`, so opening the device fails, and a program does not mistake it for an empty file.
        self.bind("--ro-bind", empty.as_deref().unwrap_or(Path::new("/dev/null")), path);
    }

    /// Gives Gradle a list of daemons that holds only those of sandboxes with the same terms.
    fn keep_daemons_apart(&mut self, spec: &SandboxSpec, paths: &Paths) {
        let Some(list) = spec.home().map(|home| locate(GRADLE_DAEMONS, home)).filter(|list| list.is_dir()) else {
            return;
        };
        let (list, terms) = (real_path(&list), serde_json::json!([spec.purpose, spec.limits]).to_string());
        if !paths.is_writable(&list) {
            return;
        }
        let own = spec.store.join(format!("daemons-{}", digest(terms.as_bytes())));
        match fs::create_dir_all(&own) {
            Ok(()) => self.bind("--bind", &own, &list),
            Err(_) => self.0.extend(["--tmpfs".into(), list.into()]),
        }
    }
}

/// The mounts that change something, sorted so that a directory comes before its contents.
fn needed<'p>(paths: &'p Paths) -> BTreeMap<&'p Path, Area> {
    let access = |area: Area| (area.is_writable(), area.is_hidden());
    let mut needed = BTreeMap::new();
    for (path, area) in paths.mountable().collect::<BTreeMap<_, _>>() {
        let inherited = path.ancestors().skip(1).find_map(|directory| needed.get(directory)).copied();
        if access(inherited.unwrap_or(Area::Elsewhere)) != access(area) {
            needed.insert(path, area);
        }
    }
    needed
}

fn accelerators(devices: &Path) -> Vec<PathBuf> {
    let is_one = |name: OsString| ACCELERATORS.iter().any(|start| name.as_bytes().starts_with(start.as_bytes()));
    let entries = fs::read_dir(devices).into_iter().flatten().flatten();
    entries.filter(|entry| is_one(entry.file_name())).map(|entry| entry.path()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn gpus_are_passed_in_and_disks_are_not() {
        let devices = tempfile::tempdir().unwrap();
        for name in ["nvidia0", "nvidia-uvm", "dri", "kfd", "nvme0n1", "sda", "mem"] {
            std::fs::write(devices.path().join(name), "").unwrap();
        }
        let mut found = super::accelerators(devices.path());
        found.sort();
        assert_eq!(found, ["dri", "kfd", "nvidia-uvm", "nvidia0"].map(|name| devices.path().join(name)));
    }
}
