//! `sayso log verify`: checks the log's hash chain, in the database itself.

use std::process::ExitCode;

use sayso_server::store::Checkpoint;

use super::local::Data;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A head that an earlier run printed, and that you kept elsewhere
    #[arg(long, value_name = "ID:HASH")]
    head: Option<Checkpoint>,
    #[command(flatten)]
    data: Data,
}

pub(super) fn run(Args { head, data }: Args) -> anyhow::Result<ExitCode> {
    data.require_database()?;
    match data.administer(async |admin| Ok(admin.verify(head.as_ref()).await?))? {
        Ok((start, end)) => {
            let pruned = if start.id > 0 {
                format!(" Retention has removed the {} before them.", start.id)
            } else {
                String::new()
            };
            println!("The chain of {} rows is whole.{pruned}\nHead: {end}", end.id - start.id);
            Ok(ExitCode::SUCCESS)
        }
        Err(broken) => {
            println!("The log does not verify: {broken}.");
            Ok(ExitCode::FAILURE)
        }
    }
}
