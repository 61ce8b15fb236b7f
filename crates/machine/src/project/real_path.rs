//! Where a path really leads.

use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

/// The kernel gives up on a path after this many symlinks, so no tool gets any further.
const MOST_LINKS: u32 = 40;

/// Follows every symlink in an absolute path.
///
/// The path need not exist, as it must for `fs::canonicalize`: a write creates its file, even through a dangling link.
pub fn real_path(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    follow(&mut real, path, &mut 0);
    real
}

/// The real path of a directory that a person named, which must exist.
pub fn real_directory(directory: &Path) -> io::Result<PathBuf> {
    let real = directory.canonicalize().ok().filter(|real| real.is_dir());
    real.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, format!("{} is not a directory", directory.display())))
}

/// The real path of the person's home.
pub fn home() -> Option<PathBuf> {
    env::home_dir().map(|home| real_path(&home))
}

fn follow(real: &mut PathBuf, path: &Path, links: &mut u32) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                real.pop();
            }
            Component::RootDir | Component::Prefix(_) => real.push(component),
            Component::Normal(name) => {
                real.push(name);
                if *links < MOST_LINKS
                    && let Ok(target) = fs::read_link(&real)
                {
                    *links += 1;
                    real.pop();
                    follow(real, &target, links);
                }
            }
        }
    }
}
