//! Keeps the file tools inside the project.
//!
//! A path is resolved once, to the real path that the policy judged. It is then opened one component at a time from the
//! root's handle, without following symlinks, so a symlink that is swapped in meanwhile is refused.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf};

use cap_std::fs::Dir;
use rustix::fs::{Mode, OFlags};
use sayso_policy::Facts;

use super::Failure;

pub(super) struct Root {
    path: PathBuf,
    dir: Dir,
}

/// A path relative to the root, with no `.` or `..`. The root itself is the empty path.
pub(super) struct Inside(PathBuf);

impl Inside {
    pub(super) fn path(&self) -> &Path {
        &self.0
    }
}

impl Root {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let path = path.canonicalize()?;
        Ok(Self { dir: Dir::open_ambient_dir(&path, cap_std::ambient_authority())?, path })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn handle(&self) -> &Dir {
        &self.dir
    }

    /// Resolves the path `written` as `facts` do.
    pub(super) fn locate(&self, written: &str, facts: &Facts) -> Result<Inside, Failure> {
        let absolute = self.absolute(written)?;
        let real = absolute.to_str().and_then(|key| facts.real_paths.get(key)).map_or(absolute.clone(), PathBuf::from);
        self.inside(&real, written)
    }

    /// A command's working directory. Symlinks are refused, since `..` would then not be where the policy expects.
    pub(super) fn working_directory(&self, written: &str) -> Result<PathBuf, Failure> {
        let absolute = self.absolute(written)?;
        let real = absolute.canonicalize().map_err(|error| Failure::io(written, &error))?;
        let inside = self.inside(&real, written)?;
        if real != absolute {
            return Err(Failure(format!("{written} goes through a symlink. Give cwd as ./{}.", inside.0.display())));
        }
        self.directory(&inside.0).map_err(|error| Failure::io(written, &error))?;
        Ok(real)
    }

    fn absolute(&self, written: &str) -> Result<PathBuf, Failure> {
        // The policy reads `~` as the home.
        if Path::new(written).starts_with("~") {
            return Err(outside(written));
        }
        let mut absolute = PathBuf::new();
        for component in self.path.join(written).components() {
            match component {
                Component::ParentDir => _ = absolute.pop(),
                other => absolute.push(other),
            }
        }
        self.inside(&absolute, written)?;
        Ok(absolute)
    }

    fn inside(&self, absolute: &Path, written: &str) -> Result<Inside, Failure> {
        match absolute.strip_prefix(&self.path) {
            Ok(rest) if rest.components().all(|part| matches!(part, Component::Normal(_))) => Ok(Inside(rest.into())),
            _ => Err(outside(written)),
        }
    }

    fn directory(&self, path: &Path) -> io::Result<Dir> {
        path.iter().try_fold(self.dir.try_clone()?, |dir, name| open_dir(&dir, name))
    }

    /// The directory that holds a file, and the file's name in it.
    pub(super) fn parent<'a>(&self, file: &'a Inside) -> io::Result<(Dir, &'a OsStr)> {
        let (parent, name) = split(file)?;
        Ok((self.directory(parent)?, name))
    }

    /// Like [`Self::parent`], but creates the missing directories.
    pub(super) fn make_parent<'a>(&self, file: &'a Inside) -> io::Result<(Dir, &'a OsStr)> {
        let (parent, name) = split(file)?;
        let dir = parent.iter().try_fold(self.dir.try_clone()?, |dir, name| match dir.create_dir(name) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
            _ => open_dir(&dir, name),
        })?;
        Ok((dir, name))
    }
}

fn outside(written: &str) -> Failure {
    Failure(format!("{written} leads outside the project. Use a path inside its root."))
}

fn split(file: &Inside) -> io::Result<(&Path, &OsStr)> {
    file.0.parent().zip(file.0.file_name()).ok_or_else(|| io::ErrorKind::IsADirectory.into())
}

pub(super) fn open_dir(dir: &Dir, name: &OsStr) -> io::Result<Dir> {
    open(dir, name, OFlags::DIRECTORY).map(Dir::from_std_file)
}

/// Opens a regular file for reading.
pub(super) fn open_file(dir: &Dir, name: &OsStr) -> io::Result<File> {
    // Without this flag, opening a named pipe waits for a writer.
    let file = open(dir, name, OFlags::NONBLOCK | OFlags::NOCTTY)?;
    match file.metadata()?.file_type() {
        kind if kind.is_file() => Ok(file),
        kind if kind.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

fn open(dir: &Dir, name: &OsStr, flags: OFlags) -> io::Result<File> {
    match rustix::fs::openat(dir, name, flags | OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()) {
        Ok(handle) => Ok(handle.into()),
        Err(_) if dir.symlink_metadata(name).is_ok_and(|found| found.is_symlink()) => {
            Err(io::Error::other("a symlink on the way is broken, or has changed since the call was judged"))
        }
        Err(error) => Err(error.into()),
    }
}
