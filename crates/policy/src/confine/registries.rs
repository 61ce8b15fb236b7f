//! The public package registries, which confined code reaches with no prompt.

#[rustfmt::skip]
const HOSTS: &[&str] = &[
    "registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "jsr.io", "npm.jsr.io",
    "pypi.org", "files.pythonhosted.org", "conda.anaconda.org", "repo.anaconda.com",
    "crates.io", "index.crates.io", "static.crates.io",
    "proxy.golang.org", "sum.golang.org",
    "rubygems.org", "index.rubygems.org",
    "repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org",
    "api.nuget.org", "repo.packagist.org", "pub.dev", "repo.hex.pm",
    // Installs fetch headers, engines, browsers and build tools from these, which take no uploads.
    "nodejs.org", "binaries.prisma.sh", "cdn.playwright.dev", "playwright.download.prss.microsoft.com",
    "download.cypress.io", "cdn.cypress.io", "services.gradle.org", "static.rust-lang.org",
];

pub(crate) fn is_a_registry(host: &str) -> bool {
    HOSTS.contains(&host)
}
