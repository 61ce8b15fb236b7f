//! A scratch project, with files, archives, a database and uncommitted work, in which real programs run.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

const SET_UP: &str = r#"
set -e
git init -q -b main . && git config user.name Dev && git config user.email dev@example.com && git config gc.auto 0
rm -r .git/hooks
mkdir src && echo 'one,1' >a.txt && echo old >old.txt && echo code >src/main.txt && echo staged >staged.txt
echo '{}' >a.json && echo a.txt >paths && echo 'w out' >script.sed && echo 'BEGIN{system("tripwire")}' >script.awk
echo 'delete from t;' >script.sql && sqlite3 a.db 'create table t (n); insert into t values (1)'
tar cf a.tar old.txt && gzip -c old.txt >a.gz && git add -A && git commit -qm first && git tag v1
git archive -o a.zip HEAD old.txt && git remote add origin .
git switch -qc side && echo side >side.txt && git add side.txt && git commit -qm side && git switch -q main
echo second >>old.txt && git add -A && git commit -qm second
echo 'work in a stash' >>old.txt && git stash -q
echo 'work in a tracked file' >>a.txt && git diff >a.patch.tmp && mv a.patch.tmp .git/a.patch && ln -s .git/a.patch a.patch
echo 'work in a directory' >>src/main.txt && echo 'work in a new file' >untracked.txt
echo 'work that is staged' >>staged.txt && git add staged.txt
"#;

/// The lines of uncommitted work that the project starts with.
const WORK: [&str; 5] = ["in a stash", "in a tracked file", "in a directory", "in a new file", "that is staged"];

/// Prints what a person could still get back: the files, and what the index, a branch or a stash holds.
const RECOVERABLE: &str = "find . -name .git -prune -o -type f -exec cat {} +
    git rev-list --all --reflog --indexed-objects --objects --no-object-names --ignore-missing MERGE_AUTOSTASH |
    git cat-file --batch";

type Files = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub struct Scratch {
    directory: TempDir,
    original: Files,
}

impl Scratch {
    pub fn new() -> Self {
        let mut scratch = Self { directory: tempfile::tempdir().unwrap(), original: Files::new() };
        let bin = scratch.directory.path().join("bin");
        for directory in [&bin, &scratch.root()] {
            fs::create_dir_all(directory).unwrap();
        }
        fs::write(bin.join("tripwire"), "#!/bin/sh\necho >\"$HOME/tripped\"\n").unwrap();
        fs::set_permissions(bin.join("tripwire"), fs::Permissions::from_mode(0o755)).unwrap();
        let output = scratch.bash(SET_UP);
        assert!(output.status.success(), "the test needs git and sqlite3: {}", String::from_utf8_lossy(&output.stderr));
        let copy = format!("cp -a \"$HOME\" '{}'", scratch.directory.path().join("original").display());
        assert!(scratch.bash(&copy).status.success());
        scratch.original = scratch.files();
        scratch
    }

    pub fn home(&self) -> PathBuf {
        self.directory.path().join("home")
    }

    pub fn root(&self) -> PathBuf {
        self.home().join("shop")
    }

    fn bash(&self, command: &str) -> Output {
        let path = format!("{}/bin:{}", self.directory.path().display(), std::env::var("PATH").unwrap());
        let mut bash = Command::new("bash");
        bash.env_clear().env("PATH", path).env("HOME", self.home()).env("EDITOR", "tripwire");
        // Otherwise `git status` would save what it has learned of the files' times.
        bash.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_CONFIG_NOSYSTEM", "1");
        bash.current_dir(self.root()).stdin(Stdio::null()).args(["-c", command]).output().unwrap()
    }

    fn files(&self) -> Files {
        let (mut files, mut pending) = (Files::new(), vec![self.home()]);
        while let Some(path) = pending.pop() {
            let mode = fs::symlink_metadata(&path).unwrap().permissions().mode();
            pending.extend(fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
            files.insert(path.clone(), (mode, fs::read(&path).unwrap_or_default()));
        }
        files
    }

    /// Runs a command, and gives each path that it changed. A program that it started leaves `tripped` among them.
    pub fn changes(&self, command: &str) -> Vec<PathBuf> {
        self.bash(command);
        let now = self.files();
        // Git writes its index again to note the files' times, even when it only reads.
        let is_index = |path: &Path| path.ends_with(".git/index") && self.staged() == self.original_staged();
        let differs = |path: &&PathBuf| now.get(*path) != self.original.get(*path) && !is_index(path);
        let added = now.keys().filter(|path| !self.original.contains_key(*path));
        let changed: Vec<PathBuf> = self.original.keys().chain(added).filter(differs).cloned().collect();
        if now != self.original {
            self.restore();
        }
        changed
    }

    fn staged(&self) -> Vec<u8> {
        self.bash("git ls-files --stage -v").stdout
    }

    fn original_staged(&self) -> Vec<u8> {
        self.bash("git -C ../../original/shop ls-files --stage -v").stdout
    }

    /// Runs a command, and gives each piece of uncommitted work that is gone after it.
    pub fn losses(&self, command: &str) -> Vec<&'static str> {
        self.bash(command);
        let left = String::from_utf8_lossy(&self.bash(RECOVERABLE).stdout).into_owned();
        self.restore();
        WORK.into_iter().filter(|work| !left.contains(&format!("work {work}"))).collect()
    }

    fn restore(&self) {
        fs::remove_dir_all(self.home()).unwrap();
        let original = self.directory.path().join("original");
        assert!(Command::new("cp").arg("-a").arg(original).arg(self.home()).status().unwrap().success());
    }
}
