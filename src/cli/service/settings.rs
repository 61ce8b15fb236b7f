//! How the server is to be run: its command and its environment.

use std::path::Path;

use anyhow::Context;
use sayso_machine::client::{Launch, server_url, variable};

use crate::cli::local::Data;
use crate::cli::program::program;

/// The server's own variables that have no option here.
const OWN_VARIABLES: [&str; 6] = [
    "SAYSO_RETAIN_DAYS",
    "SAYSO_LOG",
    "SAYSO_LOG_JSON",
    "SAYSO_OIDC_ISSUER",
    "SAYSO_OIDC_CLIENT_ID",
    "SAYSO_OIDC_CLIENT_SECRET",
];

/// Webhooks, push and single sign-on go through the proxy that these name.
const PROXY_VARIABLES: [&str; 8] =
    ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy"];

/// Each is a list of paths to the certificates that those requests trust.
const CERTIFICATE_VARIABLES: [&str; 2] = ["SSL_CERT_FILE", "SSL_CERT_DIR"];

/// What a service manager gives every service.
const SESSION_VARIABLES: [&str; 6] = ["HOME", "USER", "PATH", "LANG", "TZ", "TMPDIR"];

#[derive(clap::Args)]
pub(super) struct Settings {
    /// As for `sayso serve`
    #[arg(long, env = "SAYSO_LISTEN", value_name = "ADDR", value_parser = address)]
    listen: Option<String>,
    /// As for `sayso serve`
    #[arg(long, env = "SAYSO_PUBLIC_URL", value_name = "URL", value_parser = server_url)]
    public_url: Option<String>,
    #[command(flatten)]
    pub(super) data: Data,
}

impl Settings {
    /// A server that has run with this data comes back at the same address, where the hooks look for it.
    pub(super) fn as_before(data: &Data, listen: Option<String>) -> Self {
        let before = data.server_url().filter(|_| listen.is_none());
        let public_before = before.as_ref().map(|_| data.public_url().trim_end_matches('/').to_owned());
        Self {
            public_url: variable("SAYSO_PUBLIC_URL").or(public_before.filter(|public| Some(public) != before.as_ref())),
            listen: listen.or_else(|| Some(before?.strip_prefix("http://")?.to_owned())),
            data: data.clone(),
        }
    }

    pub(super) fn data_option(directory: &Path) -> String {
        format!("--data={}", directory.display())
    }

    pub(super) fn command(&self) -> anyhow::Result<Vec<String>> {
        let data = Self::data_option(&std::path::absolute(self.data.dir())?);
        let mut words = vec![program()?.display().to_string(), "serve".to_owned(), data];
        words.extend(self.listen.as_ref().map(|address| format!("--listen={address}")));
        words.extend(self.public_url.as_ref().map(|url| format!("--public-url={url}")));
        Ok(words)
    }

    /// The variables that the service keeps, of those that are set now. Values that may hold a secret go here, since
    /// other users can see a process's arguments.
    pub(super) fn environment(&self) -> Vec<(String, String)> {
        let database = self.data.database.clone().map(|url| ("SAYSO_DATABASE".to_owned(), url));
        let certificates = those_set(&CERTIFICATE_VARIABLES).map(|(name, paths)| (name, absolute_paths(&paths)));
        database
            .into_iter()
            .chain(those_set(&OWN_VARIABLES))
            .chain(those_set(&PROXY_VARIABLES))
            .chain(certificates)
            .collect()
    }

    /// The same for a server in the background.
    pub(super) fn launch(&self) -> anyhow::Result<Launch> {
        let mut arguments = self.command()?;
        let environment = those_set(&SESSION_VARIABLES).chain(self.environment()).collect();
        Ok(Launch { program: arguments.remove(0).into(), arguments, environment })
    }
}

fn those_set(names: &[&str]) -> impl Iterator<Item = (String, String)> {
    names.iter().filter_map(|name| Some(((*name).to_owned(), variable(name)?)))
}

/// The service does not run in this directory.
fn absolute_paths(list: &str) -> String {
    let absolute =
        |path: &str| std::path::absolute(path).map_or_else(|_| path.to_owned(), |path| path.display().to_string());
    list.split(':').map(absolute).collect::<Vec<_>>().join(":")
}

fn address(text: &str) -> anyhow::Result<String> {
    let port = text.rsplit_once(':').and_then(|(_, port)| port.parse::<u16>().ok());
    port.map(|_| text.to_owned()).context("write it as HOST:PORT, such as 127.0.0.1:7878")
}
