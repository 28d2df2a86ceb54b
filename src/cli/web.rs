//! `web`.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;

use anyhow::Result;
use tempfile::NamedTempFile;

use super::args::WebArgs;
use crate::app::Session;
use crate::web::WebServer;

const OPENER: &str = if cfg!(target_os = "macos") {
    "open"
} else {
    "xdg-open"
};
/// How long a landing that is under way may take to stop.
const GRACE: Duration = Duration::from_secs(10);

pub fn run(session: &Session, args: &WebArgs) -> Result<()> {
    let server = WebServer::bind(session, args.port)?;
    let cancellation = session.front_end.cancellation(GRACE)?;
    say!("{}", server.address());
    note!("Whoever has this address can commit as you. Ctrl-C ends the page, and no job.");
    let _door = (!args.no_open)
        .then(|| open_a_browser(session, &server.address()))
        .transpose()?;
    server.serve(cancellation)
}

/// Any process can read another's arguments. So the browser is given a file that leads to the
/// address, in the per-user folder, which agents cannot read. The file lasts as long as the result.
fn open_a_browser(session: &Session, address: &str) -> Result<NamedTempFile> {
    session.home.create()?;
    let mut door = tempfile::Builder::new()
        .prefix("web-")
        .suffix(".html")
        .tempfile_in(session.home.root())?;
    write!(
        door,
        "<!doctype html><meta http-equiv=\"refresh\" content=\"0;url={address}\">"
    )?;
    let mut opener = session.env.command(OPENER);
    opener
        .arg(door.path())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    // Its own group keeps the browser open after Ctrl-C.
    opener.process_group(0);
    match opener.spawn() {
        Ok(mut child) => drop(std::thread::spawn(move || child.wait())),
        Err(_) => note!("`{OPENER}` is not there; open the address yourself."),
    }
    Ok(door)
}
