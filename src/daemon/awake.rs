//! Keeps the machine from sleeping while any job runs.

use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, Weak};

use crate::store::env::Env;
use crate::{call, locked, text};

#[cfg(target_os = "linux")]
const INHIBITOR: &[&str] = &[
    "systemd-inhibit",
    "--what=idle:sleep",
    "--who=paircode",
    "--why=A job is running",
];
#[cfg(not(target_os = "linux"))]
const INHIBITOR: &[&str] = &["caffeinate", "-i"];

/// Shares one sleep inhibitor among all the jobs that need it.
#[derive(Default)]
pub struct SharedInhibitor(Mutex<Weak<SleepInhibitor>>);

/// A running sleep inhibitor. It lasts as long as `cat` runs. `cat` exits when our end of its pipe
/// closes, even if we are killed.
pub struct SleepInhibitor(Option<Child>);

impl SharedInhibitor {
    pub fn hold(&self, env: &Env) -> Arc<SleepInhibitor> {
        let mut held = locked(&self.0);
        held.upgrade().unwrap_or_else(|| {
            let start = |program| {
                let mut command = env.storable().0.command(program);
                command.args(&INHIBITOR[1..]).arg("/bin/cat");
                command
                    .stdin(Stdio::piped())
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .spawn()
                    .ok()
            };
            let awake = Arc::new(SleepInhibitor(
                env.which(INHIBITOR[0], "/".as_ref()).and_then(start),
            ));
            *held = Arc::downgrade(&awake);
            awake
        })
    }
}

/// Returns why the machine cannot be kept awake from this session, if it cannot. Over SSH, the
/// inhibitor is often refused. A system with no inhibitor is assumed not to sleep.
pub fn refusal(env: &Env) -> Option<String> {
    let mut trial = env.command(env.which(INHIBITOR[0], "/".as_ref())?);
    trial.args(&INHIBITOR[1..]).arg("/bin/cat");
    let (is_granted, said) = call::ask(&mut trial, 5).ok()?;
    (!is_granted).then(|| {
        format!(
            "{} cannot keep this machine awake ({}); if it sleeps by itself, turn that off",
            INHIBITOR[0],
            text::line(&said, 120)
        )
    })
}

impl Drop for SleepInhibitor {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        if let Some(mut child) = self.0.take() {
            std::thread::spawn(move || child.wait());
        }
    }
}
