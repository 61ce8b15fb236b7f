//! The variables that confined code loses and gains.

use std::env;
use std::net::SocketAddr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use sayso_policy::{ASSIGNED_PREFIX, is_secret_variable};

use crate::client::variable;
use crate::process::MARK;
use crate::project::digest;
use crate::sandbox::scratch::{PNPM_STORE, locate};
use crate::sandbox::{Purpose, SandboxSpec};

/// Takes from a command the variables that the sandbox hides, and marks it.
pub(super) fn restrict(command: &mut Command, spec: &SandboxSpec) {
    // A rule against reading `.env` is about its values, which the environment often has too.
    let keeps_secrets =
        spec.purpose == Purpose::OwnCode && !spec.guards().hides(&spec.root.join(".env").to_string_lossy());
    for (name, _) in env::vars_os().filter(|_| spec.purpose.is_confined()) {
        let text = name.to_string_lossy().to_uppercase();
        let is_hidden = text.starts_with("SAYSO_") || (!keeps_secrets && is_secret_variable(&text));
        // A variable that the command assigns is in the command's text, so there is nothing to hide.
        if is_hidden && !text.starts_with(ASSIGNED_PREFIX) {
            command.env_remove(name);
        }
    }
    command.env(MARK, &spec.root);
}

/// The variables by which programs find the proxy.
pub(super) fn for_proxy(proxy: SocketAddr) -> Vec<(String, String)> {
    let (address, loopback) = (format!("http://{proxy}"), "localhost,127.0.0.1,::1,0.0.0.0");
    let usual = [("HTTP_PROXY", &*address), ("HTTPS_PROXY", &address), ("ALL_PROXY", &address), ("NO_PROXY", loopback)];
    let in_both_cases =
        |(name, value): (&str, &str)| [name.into(), name.to_lowercase()].map(|name| (name, value.into()));
    // The JVM ignores those.
    let (host, port) = (proxy.ip(), proxy.port());
    let properties = ["http", "https"].map(|scheme| format!("-D{scheme}.proxyHost={host} -D{scheme}.proxyPort={port}"));
    let direct = "-Dhttp.nonProxyHosts=localhost|127.0.0.1|[::1]|0.0.0.0".to_owned();
    let options: Vec<_> = variable("JAVA_TOOL_OPTIONS").into_iter().chain(properties).chain([direct]).collect();
    usual.into_iter().flat_map(in_both_cases).chain([("JAVA_TOOL_OPTIONS".into(), options.join(" "))]).collect()
}

/// Settings without which some tools would notice the sandbox. The person's own take precedence.
pub(super) fn for_tools(spec: &SandboxSpec) -> Vec<(String, String)> {
    let Some(home) = spec.home() else { return Vec::new() };
    let mut wanted = Vec::new();
    // A cache is a mount of its own, so no hard link leads from it into the project. uv would warn of that.
    if spec.root.join("pyproject.toml").exists() || spec.root.join("requirements.txt").exists() {
        wanted.push(("UV_LINK_MODE", "copy".to_owned()));
    }
    // For the same reason pnpm would begin a second store, in the project.
    if spec.root.join("pnpm-lock.yaml").exists() || spec.root.join("pnpm-workspace.yaml").exists() {
        let store = locate(PNPM_STORE, home).to_string_lossy().into_owned();
        wanted.extend(["npm_config_store_dir", "pnpm_config_store_dir"].map(|name| (name, store.clone())));
    }
    // A server of sccache's outside would run the compiler there, so each project has its own.
    if locate(".cache/sccache", home).exists() {
        let number = u16::from_str_radix(&digest(spec.root.as_os_str().as_bytes())[..3], 16).unwrap_or_default();
        wanted.push(("SCCACHE_SERVER_PORT", (20_000 + number).to_string()));
    }
    wanted.into_iter().filter(|(name, _)| variable(name).is_none()).map(|(name, value)| (name.into(), value)).collect()
}
