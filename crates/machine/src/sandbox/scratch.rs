//! The directories beyond the project that confined code may write in: temporary ones, and its tools' caches.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::Purpose;
use crate::client::variable;
use crate::project::real_path;

/// Where one language's tools keep what they download and build.
struct Caches {
    /// The files that mark a project as one of that language. With none, every project counts.
    markers: &'static [&'static str],
    /// Paths relative to `$HOME`. Sayso creates these for such a project, since confined tools cannot.
    needed: &'static [&'static str],
    /// Paths relative to `$HOME` that are writable if they exist.
    others: &'static [&'static str],
}

#[rustfmt::skip]
const CACHES: &[Caches] = &[
    // A project is often scaffolded by npm, before it has any marker.
    Caches {
        markers: &[],
        needed: &[".npm"],
        others: &[
            ".cache/yarn", ".yarn/berry", ".cache/pnpm", ".local/state/pnpm", ".bun/install/cache", ".cache/deno",
            ".cache/node-gyp", ".node-gyp", ".cache/node/corepack", ".nuget/packages", ".pub-cache/hosted",
            ".bundle/cache", ".ccache", ".ivy2/cache", ".hex/packages", ".cabal/packages", ".config/matplotlib",
        ],
    },
    Caches { markers: &["pnpm-lock.yaml", "pnpm-workspace.yaml"], needed: &[PNPM_STORE], others: &[] },
    Caches { markers: &[".yarnrc.yml"], needed: &[".yarn/berry"], others: &[] },
    Caches {
        markers: &["pyproject.toml", "requirements.txt", "setup.py"],
        needed: &[".cache/pip", ".cache/uv"],
        others: &[".cache/pypoetry", ".local/share/virtualenv", ".local/share/virtualenvs"],
    },
    Caches {
        markers: &["Cargo.toml"],
        needed: &[".cargo/registry", ".cargo/git"],
        // With these locks, a confined cargo and another take turns.
        others: &[".cargo/.package-cache", ".cargo/.package-cache-mutate"],
    },
    Caches { markers: &["go.mod"], needed: &["go/pkg", ".cache/go-build"], others: &[] },
    Caches { markers: &["pom.xml"], needed: &[".m2/repository", ".m2/wrapper"], others: &[] },
    Caches {
        markers: &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
        needed: &[
            ".gradle/caches", GRADLE_DAEMONS, ".gradle/native", ".gradle/wrapper", ".gradle/.tmp", ".gradle/jdks",
            ".gradle/notifications", ".gradle/workers",
        ],
        others: &[],
    },
    Caches { markers: &["composer.json"], needed: &[".cache/composer"], others: &[] },
];

pub(super) const PNPM_STORE: &str = ".local/share/pnpm/store";

/// Where Gradle looks for a daemon to hand the build to.
pub(super) const GRADLE_DAEMONS: &str = ".gradle/daemon";

/// The environment variables that replace the start of a cache's path.
const MOVED_BY: [(&str, &str); 7] = [
    (".cache", "XDG_CACHE_HOME"),
    (".local/share/pnpm", "PNPM_HOME"),
    (".local/share", "XDG_DATA_HOME"),
    (".cargo", "CARGO_HOME"),
    (".npm", "npm_config_cache"),
    (".gradle", "GRADLE_USER_HOME"),
    ("go", "GOPATH"),
];

/// The variables that name a directory in which the project's tools build or install.
#[rustfmt::skip]
const NAMED_BY: &[&str] = &[
    "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "CARGO_TARGET_DIR", "PIP_CACHE_DIR", "UV_CACHE_DIR", "YARN_CACHE_FOLDER",
    "GOCACHE", "GOMODCACHE", "CCACHE_DIR", "SCCACHE_DIR", "HF_HUB_CACHE", "PRE_COMMIT_HOME",
];

/// How the names start under which shells, editors and agents keep code in `~/.cache` that they run.
#[rustfmt::skip]
const RUN_FROM_THE_CACHE: &[&str] = &[
    "p10k", "zsh", ".zcomp", "zcomp", "oh-my-", "prezto", "antidote", "fish", "bash", "nushell", "gitstatus", "starship",
    "direnv", "nvim", "vim", "emacs", "JetBrains", "yay", "paru", "claude", "opencode", "codex", "copilot", "sayso",
];

/// The real paths of the temporary directories and caches that exist.
pub(super) fn directories(purpose: Purpose, root: &Path, home: Option<&Path>) -> Vec<PathBuf> {
    let mut found = vec!["/tmp".into(), "/var/tmp".into(), env::temp_dir()];
    for (Caches { markers, needed, others }, home) in CACHES.iter().filter_map(|caches| Some((caches, home?))) {
        if markers.is_empty() || markers.iter().any(|marker| root.join(marker).exists()) {
            // A cache that cannot be created is filtered out below.
            needed.iter().for_each(|cache| _ = fs::create_dir_all(locate(cache, home)));
        }
        found.extend(needed.iter().chain(*others).map(|cache| locate(cache, home)));
    }
    if purpose == Purpose::OwnCode {
        found.extend(home.map(|home| locate(".cache", home)).filter(|cache| fs::create_dir_all(cache).is_ok()));
        found.extend(NAMED_BY.iter().filter_map(|name| variable(name)).map(PathBuf::from));
    }
    found.iter().filter(|path| path.is_absolute() && path.exists()).map(|path| real_path(path)).collect()
}

/// The parts of `~/.cache` that stay read-only, since other programs run what is in them.
pub(super) fn run_from_the_cache(home: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(locate(".cache", home)).into_iter().flatten().flatten();
    let is_run = |name: &str| RUN_FROM_THE_CACHE.iter().any(|start| name.starts_with(start));
    entries.filter(|entry| is_run(&entry.file_name().to_string_lossy())).map(|entry| entry.path()).collect()
}

/// Where a path that is usually relative to `$HOME` is for this person.
pub(super) fn locate(usual: &str, home: &Path) -> PathBuf {
    let moved = MOVED_BY.iter().find_map(|(start, name)| {
        let rest = Path::new(usual).strip_prefix(start).ok()?;
        Some(Path::new(&variable(name)?).join(rest))
    });
    moved.unwrap_or_else(|| home.join(usual))
}
