//! What a start prints: where the server is, where its data is, and what to type next.

use std::fmt::Write;
use std::path::Path;

use super::{Args, Server};
use crate::client::DEFAULT_SERVER;
use crate::data_dir;
use crate::output::printable;

/// `hookwax listen` listens here unless told otherwise.
const LOCAL_RECEIVER: &str = "http://127.0.0.1:8471/webhooks";

pub fn text(args: &Args, server: &Server, sign_in_link: Option<String>) -> anyhow::Result<String> {
    let mut text =
        format!("Hookwax {} is listening on {}\n", env!("CARGO_PKG_VERSION"), server.url);
    let age = if server.data.is_new { "new" } else { "existing" };
    writeln!(text, "  Data       {} ({age})", printable(&server.data.place))?;
    if args.api_key.is_none() {
        let saved = std::path::absolute(args.storage.data_dir.join(data_dir::API_KEY))?;
        writeln!(text, "  API key    in {}", printable(&saved.to_string_lossy()))?;
    }
    match sign_in_link {
        Some(link) => writeln!(text, "  Dashboard  {link} (signs you in, once)")?,
        None => writeln!(text, "  Dashboard  {}/", server.public_url)?,
    }

    let flags = client_flags(args, server);
    writeln!(text, "\nNext, in another terminal in this directory:")?;
    if args.dev {
        writeln!(text, "  hookwax listen --secret dev-secret &")?;
        writeln!(text, "  hookwax endpoint create{flags} {LOCAL_RECEIVER} --secret dev-secret")?;
    } else if server.data.is_new {
        writeln!(text, "  hookwax endpoint create{flags} https://example.com/webhooks")?;
    } else {
        return Ok(text + &format!("  hookwax endpoint list{flags}\n"));
    }
    writeln!(text, r#"  hookwax send{flags} --type invoice.paid --data '{{"invoice":"INV-1"}}'"#)?;
    Ok(text)
}

/// What a client command needs to find this server and its key.
fn client_flags(args: &Args, server: &Server) -> String {
    let mut flags = String::new();
    if server.public_url != DEFAULT_SERVER {
        flags += &format!(" --server {}", quoted(&server.public_url));
    }
    let data_dir = &args.storage.data_dir;
    if args.api_key.is_some() {
        flags += r#" --api-key "$HOOKWAX_API_KEY""#;
    } else if data_dir != Path::new(data_dir::DEFAULT) {
        flags += &format!(" --data-dir {}", quoted(&data_dir.to_string_lossy()));
    }
    flags
}

/// As one word of a shell command.
fn quoted(text: &str) -> String {
    match text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-:".contains(c)) {
        true => text.to_owned(),
        false => format!("'{}'", printable(text).replace('\'', r"'\''")),
    }
}
