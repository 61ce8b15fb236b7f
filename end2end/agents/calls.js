// The calls that each agent's mock model asks for, as that model would spell them.

/** @typedef {[tool: string, input: unknown]} Call */
/** @typedef {Record<"read" | "write" | "edit", (path: string) => Call> & { patch?: (path: string) => Call }} Tools */

/** @param {string} path */
const patch = (path) => `*** Begin Patch\n*** Add File: fine\n+a\n*** Add File: ${path}\n+b\n*** End Patch\n`;

/** @type {Record<string, Partial<Tools>>} */
export const TOOLS = {
  claude: {
    read: (file_path) => ["Read", { file_path }],
    write: (file_path) => ["Write", { file_path, content: "new" }],
  },
  codex: {
    read: (path) => ["exec_command", { cmd: `cat ${path}` }],
    write: (path) => ["apply_patch", patch(path)],
  },
  gemini: {
    read: (file_path) => ["read_file", { file_path }],
    write: (file_path) => ["write_file", { file_path, content: "new" }],
    edit: (file_path) => ["replace", { file_path, instruction: "Change it", old_string: "old", new_string: "new" }],
  },
  copilot: {
    read: (path) => ["view", { path }],
    write: (path) => ["create", { path, file_text: "new" }],
    edit: (path) => ["edit", { path, old_str: "old", new_str: "new" }],
    patch: (path) => ["apply_patch", patch(path)],
  },
  opencode: {
    read: (filePath) => ["read", { filePath }],
    write: (filePath) => ["write", { filePath, content: "new" }],
    edit: (filePath) => ["edit", { filePath, oldString: "old", newString: "new" }],
  },
  qwen: {
    read: (file_path) => ["read_file", { file_path }],
    write: (file_path) => ["write_file", { file_path, content: "new" }],
    edit: (file_path) => ["edit", { file_path, old_string: "old", new_string: "new" }],
  },
  droid: {
    read: (file_path) => ["Read", { file_path }],
    write: (file_path) => ["Create", { file_path, content: "new" }],
    edit: (file_path) => ["Edit", { file_path, old_str: "old", new_str: "new" }],
  },
  pi: {
    // pi drops a leading `@`.
    read: (path) => ["read", { path: `@${path}` }],
    write: (path) => ["write", { path, content: "new" }],
    edit: (path) => ["edit", { path, edits: [{ oldText: "old", newText: "new" }] }],
  },
  cline: {
    read: (path) => ["read_files", { files: [{ path: `${path}.example` }, { path }] }],
    write: (path) => ["editor", { path, new_text: "new" }],
    edit: (path) => ["editor", { path, old_text: "old", new_text: "new" }],
  },
};
