//! Sends a server many calls at once.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::support::Project;

const CONNECTIONS: usize = 64;

/// A request for each command, as a hook would send it.
pub(super) fn calls(project: &Project, corpus: &[String]) -> Vec<String> {
    let request = |(n, command): (usize, &String)| {
        let body = json!({
            "tool": "Bash", "input": {"command": command}, "agent": "claude", "session_id": format!("session-{}", n % 8),
            "tool_use_id": format!("toolu_{n}"), "root": "/home/dev/shop", "cwd": "/home/dev/shop", "home": "/home/dev",
        })
        .to_string();
        let head = format!(
            "Host: localhost\r\nAuthorization: Bearer {}\r\nContent-Length: {}",
            project.agent.token,
            body.len()
        );
        format!("POST /api/v1/decide HTTP/1.1\r\n{head}\r\n\r\n{body}")
    };
    corpus.iter().enumerate().map(request).collect()
}

/// How long `count` requests take, going round `requests`. The client is bare, as it shares the server's cores.
pub(super) fn send(url: &str, requests: &[String], count: usize) -> std::time::Duration {
    let sent = AtomicUsize::new(0);
    let connection = async || -> std::io::Result<()> {
        let mut socket = BufReader::new(TcpStream::connect(url.trim_start_matches("http://")).await?);
        let (mut head, mut body) = (String::new(), Vec::new());
        while let Some(n) = Some(sent.fetch_add(1, Ordering::Relaxed)).filter(|n| *n < count) {
            socket.write_all(requests[n % requests.len()].as_bytes()).await?;
            head.clear();
            while !head.ends_with("\r\n\r\n") && socket.read_line(&mut head).await? > 0 {}
            assert!(head.starts_with("HTTP/1.1 200"), "{head}");
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            body.resize(length.expect("the answer has a length"), 0);
            socket.read_exact(&mut body).await?;
        }
        Ok(())
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
    let started = Instant::now();
    runtime
        .block_on(futures::future::try_join_all((0..CONNECTIONS).map(|_| connection())))
        .expect("the server answers");
    started.elapsed()
}
