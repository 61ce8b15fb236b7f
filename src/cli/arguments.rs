//! Values that several subcommands take.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use sayso_machine::agents::{AGENTS, Agent};
use sayso_policy::{Starter, starter, starters};

/// The starter for a project whose policy nobody has chosen yet.
pub(super) const RECOMMENDED: &str = "recommended";

/// Reads an agent's name.
pub(super) fn agent_named() -> impl TypedValueParser<Value = &'static Agent> {
    let names = AGENTS.iter().map(|agent| agent.name);
    PossibleValuesParser::new(names).try_map(|name| Agent::named(&name).ok_or("no such agent"))
}

/// Reads a starter's name.
pub(super) fn starter_named(name: &str) -> anyhow::Result<Starter> {
    starter(name).ok_or_else(|| {
        let names: Vec<_> = starters().into_iter().map(|starter| starter.id).collect();
        anyhow::anyhow!("there is no starter \"{name}\". There are: {}", names.join(", "))
    })
}
