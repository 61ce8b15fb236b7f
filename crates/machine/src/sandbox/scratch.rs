//! The directories beyond the project that confined code may write in: temporary ones, and package caches.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::client::variable;
use crate::project::real_path;

/// Where one language's tools keep the packages that they download.
struct Caches {
    /// The files that mark a project as one of that language.
    markers: &'static [&'static str],
    /// Paths relative to `$HOME`. Sayso creates these for such a project, since confined tools cannot.
    needed: &'static [&'static str],
    /// Paths relative to `$HOME` that are writable if they exist.
    others: &'static [&'static str],
}

/// All of `~/.cache` would be too much: shells and editors keep code there that they run.
const CACHES: &[Caches] = &[
    Caches {
        markers: &["package.json"],
        needed: &[".npm"],
        others: &[
            ".cache/yarn",
            ".yarn/berry",
            ".cache/pnpm",
            ".local/share/pnpm/store",
            ".bun/install/cache",
            ".cache/deno",
            ".cache/node-gyp",
            ".cache/node/corepack",
        ],
    },
    Caches {
        markers: &["pyproject.toml", "requirements.txt"],
        needed: &[".cache/pip", ".cache/uv"],
        others: &[".cache/pypoetry"],
    },
    Caches { markers: &["Cargo.toml"], needed: &[".cargo/registry", ".cargo/git"], others: &[] },
    Caches { markers: &["go.mod"], needed: &["go/pkg", ".cache/go-build"], others: &[] },
    Caches { markers: &["pom.xml"], needed: &[".m2/repository"], others: &[] },
    Caches {
        markers: &["build.gradle", "build.gradle.kts"],
        needed: &[".gradle/caches", ".gradle/daemon", ".gradle/native", ".gradle/wrapper", ".gradle/.tmp"],
        others: &[],
    },
    Caches { markers: &["composer.json"], needed: &[".cache/composer"], others: &[] },
    Caches { markers: &[], needed: &[], others: &[".nuget/packages", ".pub-cache/hosted", ".bundle/cache"] },
];

/// The environment variables that replace the first component of a cache's path.
const MOVED_BY: [(&str, &str); 5] = [
    (".cache", "XDG_CACHE_HOME"),
    (".cargo", "CARGO_HOME"),
    (".npm", "npm_config_cache"),
    (".gradle", "GRADLE_USER_HOME"),
    ("go", "GOPATH"),
];

/// The real paths of the temporary directories and package caches that exist.
pub(super) fn directories(root: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let mut found = vec!["/tmp".into(), "/var/tmp".into(), env::temp_dir()];
    for (Caches { markers, needed, others }, home) in CACHES.iter().filter_map(|caches| Some((caches, home?))) {
        if markers.iter().any(|marker| root.join(marker).exists()) {
            // A cache that cannot be created is filtered out below.
            needed.iter().for_each(|cache| _ = fs::create_dir_all(locate(cache, home)));
        }
        found.extend(needed.iter().chain(*others).map(|cache| locate(cache, home)));
    }
    found.iter().filter(|path| path.is_absolute() && path.is_dir()).map(|path| real_path(path)).collect()
}

fn locate(cache: &str, home: &Path) -> PathBuf {
    let moved = MOVED_BY.iter().find_map(|(start, name)| {
        let rest = Path::new(cache).strip_prefix(start).ok()?;
        Some(Path::new(&variable(name)?).join(rest))
    });
    moved.unwrap_or_else(|| home.join(cache))
}
