//! The hosts that browsers and build tools call by themselves, for updates and telemetry.
//!
//! No work depends on these, so they are refused without asking anyone. A grant still opens one.

#[rustfmt::skip]
const DOMAINS: &[&str] = &[
    // Chromium, and Debian's start page for it.
    "update.googleapis.com", "clientservices.googleapis.com", "safebrowsing.googleapis.com",
    "optimizationguide-pa.googleapis.com", "content-autofill.googleapis.com", "clients.google.com", "clients1.google.com",
    "clients2.google.com", "clients4.google.com", "mtalk.google.com", "gvt1.com", "start.duckduckgo.com",
    // Firefox.
    "detectportal.firefox.com", "services.mozilla.com", "telemetry.mozilla.org", "aus5.mozilla.org",
    // Build tools.
    "telemetry.nextjs.org", "telemetry.vercel.com", "telemetry.astro.build", "telemetry.nuxt.com", "analytics.gatsbyjs.com",
    "checkpoint.prisma.io", "checkpoint-api.hashicorp.com", "dc.services.visualstudio.com", "scarf.sh",
];

pub(super) fn is_background(host: &str) -> bool {
    DOMAINS.iter().any(|domain| host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')))
}
