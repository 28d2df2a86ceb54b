//! A real terminal: a tmux server of the test's own.

use super::{World, finish};

pub struct Terminal<'a>(&'a World);

impl<'a> Terminal<'a> {
    /// An 80×24 window with a shell that knows `paircode`.
    pub fn open(world: &'a World) -> Self {
        let _ = std::os::unix::fs::symlink(super::BINARY, world.dir.join("bin/paircode"));
        let terminal = Self(world);
        terminal.tmux(&[
            "new-session",
            "-d",
            "-x",
            "80",
            "-y",
            "24",
            "env",
            &format!("PATH={}", world.env["PATH"]),
            "PS1=$ ",
            "bash",
            "--norc",
        ]);
        terminal
    }

    pub fn tmux(&self, args: &[&str]) -> String {
        finish(
            self.0
                .command("tmux", &["-u", "-f", "/dev/null", "-S"])
                .arg(self.0.dir.join("tmux"))
                .args(args)
                .env("LANG", "C.UTF-8"),
        )
        .out
    }

    pub fn keys(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    #[track_caller]
    pub fn wait(&self, part: &str) {
        let began = std::time::Instant::now();
        self.0.wait(part, || {
            self.screen().contains(part) || began.elapsed().as_secs() > 60
        });
        super::has(&self.screen(), part);
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}
