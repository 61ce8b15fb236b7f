//! What a call is by its tool's name, in any agent's spelling.

use url::Url;

use crate::agents::PROFILES;
use crate::call::Call;
use crate::families::{FAMILIES, Family, Kind, READ, ToolRole, WRITE};

impl Kind {
    /// The kind of the tool with this name.
    pub fn of(tool: &str) -> Self {
        Tool::named(tool).kind
    }
}

/// Every row of tools that Sayso knows, those of each agent too.
pub fn families() -> impl Iterator<Item = &'static Family> {
    FAMILIES.iter().chain(PROFILES.iter().flat_map(|profile| profile.tools))
}

/// A tool's name, with what is known of it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Tool<'a> {
    pub name: &'a str,
    pub kind: Kind,
    family: &'static Family,
}

impl<'a> Tool<'a> {
    /// The tools that a command's own reads and writes count as.
    pub const READ_FILE: Tool<'static> = Tool { name: "read_file", kind: Kind::Read, family: &READ };
    pub const WRITE_FILE: Tool<'static> = Tool { name: "write_file", kind: Kind::Edit, family: &WRITE };

    pub fn named(name: &'a str) -> Self {
        const NO_FAMILY: &Family = &Family::new(Kind::Unknown, &[]);
        let is_member = |family: &&Family| family.names.contains(&name) || family.aliases.contains(&name);
        let family = families().find(is_member).unwrap_or(NO_FAMILY);
        Self { name, kind: family.kind, family }
    }

    /// The names that it answers to: its own, its family's, and its MCP server's.
    pub fn names(self) -> impl Iterator<Item = &'a str> + Clone {
        let server = self
            .name
            .strip_prefix("mcp__")
            .and_then(|rest| rest.find("__"))
            .map(|end| &self.name[..end + "mcp__".len()]);
        [self.name].into_iter().chain(self.family.names.iter().copied()).chain(server)
    }

    pub fn answers_to(self, name: &str) -> bool {
        self.names().any(|own| own == name)
    }

    /// Whether a rule with its name is about every tool of its family.
    pub fn stands_for_its_family(self) -> bool {
        self.family.names.contains(&self.name)
    }

    pub fn has_role(self, role: ToolRole) -> bool {
        self.family.roles.contains(&role)
    }
}

impl Call {
    /// What the tool does.
    #[doc(hidden)]
    pub fn kind(&self) -> Kind {
        Kind::of(&self.tool)
    }

    /// The shell command, if this tool runs one.
    pub fn command(&self) -> Option<&str> {
        self.text("command").filter(|_| self.kind() == Kind::Command)
    }

    /// Each file or directory that the input names, as it is written. A patch may name several.
    pub fn paths(&self) -> Vec<&str> {
        let mut paths: Vec<&str> = PATH_FIELDS.iter().filter_map(|field| self.text(field)).collect();
        if self.has_role(ToolRole::Patches) {
            paths.extend(
                ["command", "patch", "input"].iter().filter_map(|field| self.text(field)).flat_map(patch_paths),
            );
        }
        paths
    }

    /// Whether the agent starts on a new plan, which ends what its last one allowed.
    #[doc(hidden)]
    pub fn starts_plan(&self) -> bool {
        self.has_role(ToolRole::StartsPlan)
    }

    /// The host of each address that a fetch names, or `None` for one that cannot be read.
    pub(crate) fn hosts(&self) -> Vec<Option<String>> {
        if !self.has_role(ToolRole::Fetches) {
            return Vec::new();
        }
        // Gemini CLI finds the addresses in the prompt.
        let prompt = self.text("prompt").filter(|_| self.has_role(ToolRole::FetchesFromPrompt)).unwrap_or("");
        let mentioned = prompt.split_whitespace().filter(|word| word.contains("://")).map(|word| {
            let before = word.split("://").next().unwrap_or("").trim_end_matches(|c: char| c.is_ascii_alphabetic());
            let start = &word[before.len()..];
            start.trim_end_matches(['.', ',', ';', ')', '>', '"', '\'', '`', '!', '?'])
        });
        self.text("url").into_iter().chain(mentioned).map(host).collect()
    }

    /// Whether the call sends text to a running process. Codex polls a process by sending it nothing.
    pub(crate) fn types_text(&self) -> bool {
        self.has_role(ToolRole::Types) && !(self.has_role(ToolRole::Polls) && self.text("chars") == Some(""))
    }

    /// Whether the call's tool has that role.
    #[doc(hidden)]
    pub fn has_role(&self, role: ToolRole) -> bool {
        Tool::named(&self.tool).has_role(role)
    }
}

pub(crate) const PATH_FIELDS: [&str; 5] = ["path", "file_path", "notebook_path", "dir_path", "absolute_path"];

/// The files that a patch in Codex's format names. Codex trims each line before it looks for a header.
pub(crate) fn patch_paths(patch: &str) -> impl Iterator<Item = &str> {
    const HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
    patch.lines().filter_map(|line| HEADERS.iter().find_map(|header| line.trim().strip_prefix(header))).map(str::trim)
}

fn host(address: &str) -> Option<String> {
    let url = Url::parse(address).ok().filter(Url::has_host);
    let url = url.or_else(|| Url::parse(&format!("https://{address}")).ok().filter(|_| !address.contains("://")))?;
    Some(url.host_str()?.trim_end_matches('.').to_ascii_lowercase())
}
