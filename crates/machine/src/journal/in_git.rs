//! Whether git has a saved version of a file. It goes by the content, since the file itself may be gone.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use sha1::{Digest, Sha1};
use sha2::Sha256;

use super::git::Git;
use super::node::{Content, Node};
use super::{Journal, bytes};
use crate::project::worktree_of;

/// A larger file is taken not to be in git.
const LARGEST: u64 = 32 << 20;

/// One version of a file.
pub(super) type Version<'a> = (&'a Path, &'a Node);

impl Journal {
    /// The contents, among those of these versions, that the file's repository has.
    ///
    /// A file under a filter, as with Git LFS, is stored in another form. With `trusts_filters`, it counts as stored.
    pub(super) fn in_git<'a>(
        &self,
        versions: impl IntoIterator<Item = Version<'a>>,
        trusts_filters: bool,
    ) -> anyhow::Result<HashSet<Content>> {
        let (mut found, mut tops) = (HashSet::new(), HashMap::new());
        let mut by_worktree: BTreeMap<PathBuf, Vec<Version>> = BTreeMap::new();
        for (path, node) in versions {
            let top = tops.entry(path.parent()).or_insert_with(|| worktree_of(path.parent()?));
            match (node.content(), top) {
                (Some(content @ Content::InGit(_)), _) => _ = found.insert(content.clone()),
                (Some(_), Some(top)) => by_worktree.entry(top.clone()).or_default().push((path, node)),
                _ => {}
            }
        }
        for (top, versions) in by_worktree {
            let mut questions = String::new();
            for (index, (_, node)) in versions.iter().enumerate() {
                questions.extend(self.blob_ids(node)?.iter().map(|id| format!("{id} {index}\n")));
            }
            // A repository that git cannot read has nothing to give back. An object that is missing is answered with
            // its id and `missing`.
            let answers = Git::at(&top).args(["cat-file", "--batch-check=%(rest)"]).input(questions.into()).text();
            let mut stored: Vec<usize> =
                answers.unwrap_or_default().lines().filter_map(|line| line.parse().ok()).collect();
            if trusts_filters {
                stored.extend(filtered(&top, &versions).unwrap_or_default());
            }
            found.extend(stored.into_iter().filter_map(|index| versions.get(index)?.1.content().cloned()));
        }
        Ok(found)
    }

    /// A copied file's bytes, unless it is large.
    pub(super) fn read(&self, node: &Node) -> anyhow::Result<Option<Vec<u8>>> {
        let Node::File { content: Content::Copy(hash), size: ..=LARGEST, .. } = node else { return Ok(None) };
        let mut data = Vec::new();
        self.write_content(hash, &mut data)?;
        Ok(Some(data))
    }

    /// Each id that git could store the file under: with either hash function, and with its line ends converted or not.
    fn blob_ids(&self, node: &Node) -> anyhow::Result<Vec<String>> {
        let Some(data) = self.read(node)? else { return Ok(Vec::new()) };
        let converted =
            str::from_utf8(&data).ok().filter(|text| text.contains("\r\n")).map(|text| text.replace("\r\n", "\n"));
        let forms = [Some(&data[..]), converted.as_ref().map(String::as_bytes)];
        Ok(forms.into_iter().flatten().flat_map(|form| [blob_id::<Sha1>(form), blob_id::<Sha256>(form)]).collect())
    }
}

fn blob_id<D: Digest>(data: &[u8]) -> String {
    hex::encode(D::new().chain_update(format!("blob {}\0", data.len())).chain_update(data).finalize())
}

/// The places, among these versions, of the files that have a filter.
fn filtered(top: &Path, versions: &[Version]) -> anyhow::Result<Vec<usize>> {
    let paths = versions.iter().flat_map(|(path, _)| [bytes(path), b"\0"]).flatten().copied().collect();
    let answer = Git::at(top).args(["check-attr", "-z", "--stdin", "filter"]).input(paths).output()?;
    // Each answer is the path, the attribute and its value.
    let values = answer.split(|byte| *byte == 0).skip(2).step_by(3).enumerate();
    Ok(values.filter(|(_, value)| !matches!(*value, b"unspecified" | b"unset")).map(|(index, _)| index).collect())
}
