//! A consistent copy of the database, made while servers use it.

use std::path::Path;

use percent_encoding::percent_decode_str;
use url::Url;

use super::connect::private_file;
use super::{Error, Location, Result, Store};

impl Store {
    /// Writes a SQLite file, or `pg_dump`'s SQL, to a file that is empty or not there.
    pub async fn back_up(&self, to: &Path) -> Result<()> {
        let file = private_file(to)?;
        match &*self.location {
            Location::Sqlite(_) => {
                // This bypasses `sql`, whose time limit a large database would exceed.
                sqlx::query("VACUUM INTO $1").bind(to.to_string_lossy().into_owned()).execute(&self.pool).await?;
            }
            Location::Postgres(url) => pg_dump(url, file.try_clone()?).await?,
        }
        Ok(file.sync_all()?)
    }
}

async fn pg_dump(url: &str, to: std::fs::File) -> Result<()> {
    let mut url = Url::parse(url).map_err(|error| Error(format!("the database's URL: {error}")))?;
    let mut command = tokio::process::Command::new("pg_dump");
    // Any user of the machine can read a command's arguments.
    if let Some(password) = url.password() {
        command.env("PGPASSWORD", &*percent_decode_str(password).decode_utf8_lossy());
        let _ = url.set_password(None);
    }
    command.args(["--no-owner", "--no-privileges", "--dbname", url.as_str()]).stdout(to);
    let status = command.status().await.map_err(|error| Error(format!("cannot run pg_dump: {error}")))?;
    if status.success() { Ok(()) } else { Err(Error(format!("pg_dump failed ({status})"))) }
}
