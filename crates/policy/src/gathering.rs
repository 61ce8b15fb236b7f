//! Reads the files that a command will run, through the caller's disk.

use crate::call::{Call, Facts};
use crate::destinations::Hosts;
use crate::effects::{Place, database_files, database_host, is_a_skill, is_credential, signalled};
use crate::paths::{Site, beneath};
use crate::sources::{Committing, Content, Disk, MAX_SCRIPT, Sources};
use crate::subject;
use crate::text::without_bom;
use crate::tools::Tool;

/// The most ids, ports and patterns of one command that are looked up.
const MAX_SIGNALLED: usize = 16;

/// Fills in the facts' `sources` for a call, and the databases and processes among its `destinations`. Nothing is run
/// to find them.
pub fn gather(call: &Call, facts: &mut Facts, disk: &dyn Disk) {
    let (mut sources, mut destinations) = (Sources::new(), facts.destinations.clone());
    for call in call.in_common_form().iter() {
        let Some(command) = call.command() else { continue };
        let plain = Site::new(call, facts, &[]);
        let nearby = Nearby { disk, site: &plain };
        let mut site = Site::new(call, facts, &[]);
        site.disk = Some(&nearby);
        let Ok(script) = subject::read(Tool::named(&call.tool), command, &site) else { continue };
        if let Some(files) = database_files(&script, &site) {
            let host = |(name, value): (String, String)| database_host(&name, &value).map(|host| (name, host));
            destinations.environment = nearby.environment().into_iter().filter_map(host).collect();
            for file in files {
                if let Content::Text(text) | Content::Private(text) = nearby.read(&file, MAX_SCRIPT) {
                    destinations.files.insert(file, hosts_in(&text));
                }
            }
        }
        let processes = (0..script.steps.len()).filter_map(|step| signalled(&script, step, &site)).flatten();
        let asked = processes.take(MAX_SIGNALLED);
        destinations.own_processes.extend(asked.filter(|processes| disk.are_own(processes, site.root())));
        sources.extend(script.sources);
    }
    destinations.files.retain(|_, hosts| !hosts.is_empty());
    (facts.sources, facts.destinations) = (sources, destinations);
}

/// The databases that a `.env` file names.
fn hosts_in(text: &str) -> Hosts {
    let host = |(name, value): (&str, &str)| {
        let name = name.trim().trim_start_matches("export ").trim();
        Some((name.to_owned(), database_host(name, value)?))
    };
    without_bom(text).split(['\n', '\r']).filter_map(|line| line.split_once('=')).filter_map(host).collect()
}

/// The part of a disk that may be read. What is read goes to the server, so the person's other files are left out.
struct Nearby<'a> {
    disk: &'a dyn Disk,
    site: &'a Site<'a>,
}

impl Nearby<'_> {
    fn holds(&self, path: &str) -> bool {
        // A task runner also looks for its file in each directory above the project.
        let is_above = path.rsplit_once('/').is_some_and(|(parent, _)| beneath(parent, self.site.root()).is_some());
        matches!(Place::of_path(path, self.site), Place::Project | Place::Temporary)
            || is_a_skill(path, self.site)
            || self.site.is_beside_project(path)
            || (is_above && !path.contains("/."))
    }
}

impl Disk for Nearby<'_> {
    fn read(&self, path: &str, limit: usize) -> Content {
        let real = self.disk.real_path(path);
        if !self.holds(&real) {
            return Content::Nothing;
        }
        let is_private = is_credential(path, self.site) || is_credential(&real, self.site);
        match self.disk.read(&real, limit) {
            Content::Text(text) if is_private => Content::Private(text),
            content => content,
        }
    }

    fn real_path(&self, path: &str) -> String {
        self.disk.real_path(path)
    }

    fn glob(&self, pattern: &str) -> Vec<String> {
        if self.holds(pattern) { self.disk.glob(pattern) } else { Vec::new() }
    }

    fn untracked(&self, path: &str) -> Vec<String> {
        if self.site.in_project(path) { self.disk.untracked(path) } else { Vec::new() }
    }

    fn environment(&self) -> Vec<(String, String)> {
        self.disk.environment()
    }

    fn committing(&self, directory: &str) -> Option<Committing> {
        self.holds(directory).then(|| self.disk.committing(directory))?
    }
}
