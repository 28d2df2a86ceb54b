//! A real Chromium, driven through its DevTools pipe with the mouse and the keyboard.

use std::cell::{Cell, RefCell};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use base64::Engine;
use serde_json::{Value, json};

use super::{World, patience, write};

const FLAGS: &[&str] = &[
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-pipe",
];

pub struct Browser<'a> {
    world: &'a World,
    process: RefCell<Child>,
    replies: RefCell<BufReader<ChildStdout>>,
    last_id: Cell<u64>,
    faults: RefCell<Vec<Value>>,
}

pub struct Tab<'a> {
    browser: &'a Browser<'a>,
    session: Value,
}

impl<'a> Browser<'a> {
    pub fn start(world: &'a World) -> Self {
        // Chromium reads orders from descriptor 3, and answers on 4.
        let script = r#"exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#;
        let mut command = world.command("sh", &["-c", script, "sh"]);
        command
            .args(FLAGS)
            .args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
        command.arg(format!(
            "--user-data-dir={}/home/.config/chromium",
            world.dir.display()
        ));
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            replies: BufReader::new(process.stdout.take().unwrap()).into(),
            process: process.into(),
            last_id: Cell::new(0),
            faults: RefCell::default(),
            world,
        }
    }

    /// Opens a window at this address.
    pub fn open(&'a self, address: &str) -> Tab<'a> {
        let window = json!({"url": "about:blank", "newWindow": true});
        let target = self.call(&Value::Null, "Target.createTarget", window)["targetId"].take();
        let attach = json!({"targetId": target, "flatten": true});
        let session = self.call(&Value::Null, "Target.attachToTarget", attach)["sessionId"].take();
        let tab = Tab {
            browser: self,
            session,
        };
        tab.call("Runtime.enable", json!({}));
        tab.call("Log.enable", json!({}));
        tab.call(
            "Emulation.setFocusEmulationEnabled",
            json!({"enabled": true}),
        );
        tab.look_like(1280, "light");
        tab.go(address);
        tab
    }

    /// What scripts have thrown, and what the content security policy has refused.
    pub fn faults(&self) -> Vec<Value> {
        self.faults.borrow().clone()
    }

    fn send(&self, session: &Value, method: &str, params: Value) -> std::io::Result<u64> {
        self.last_id.set(self.last_id.get() + 1);
        let mut order = json!({"id": self.last_id.get(), "method": method, "params": params});
        if !session.is_null() {
            order["sessionId"] = session.clone();
        }
        let mut process = self.process.borrow_mut();
        let pipe = process.stdin.as_mut().unwrap();
        pipe.write_all(format!("{order}\0").as_bytes())?;
        Ok(self.last_id.get())
    }

    /// The result is null if the page went away meanwhile.
    fn call(&self, session: &Value, method: &str, params: Value) -> Value {
        let id = self.send(session, method, params).unwrap();
        loop {
            let mut bytes = vec![];
            self.replies.borrow_mut().read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium has ended");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == id {
                return message["result"].take();
            }
            let is_refused = message["params"]["entry"]["source"] == "security";
            if is_refused || message["method"] == "Runtime.exceptionThrown" {
                self.faults.borrow_mut().push(message);
            }
        }
    }
}

impl Drop for Browser<'_> {
    fn drop(&mut self) {
        let _ = self.send(&Value::Null, "Browser.close", json!({}));
        let _ = std::io::copy(self.replies.get_mut(), &mut std::io::sink());
        let _ = self.process.get_mut().wait();
    }
}

impl Tab<'_> {
    pub fn call(&self, method: &str, params: Value) -> Value {
        self.browser.call(&self.session, method, params)
    }

    pub fn go(&self, address: &str) {
        self.call("Page.navigate", json!({"url": address}));
    }

    pub fn look_like(&self, width: u32, theme: &str) {
        let screen =
            json!({"width": width, "height": 860, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
        let features = json!([{"name": "prefers-color-scheme", "value": theme}]);
        self.call("Emulation.setEmulatedMedia", json!({"features": features}));
    }

    /// Null if the script throws.
    pub fn eval(&self, script: &str) -> Value {
        let order = json!({"expression": script, "returnByValue": true, "awaitPromise": true});
        let mut answer = self.call("Runtime.evaluate", order);
        match answer["exceptionDetails"] {
            Value::Null => answer["result"]["value"].take(),
            _ => Value::Null,
        }
    }

    /// The text of all that the selector finds.
    pub fn text(&self, selector: &str) -> String {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let text = self.eval(&format!("{all}.map(it => it.textContent).join('\\n')"));
        text.as_str().unwrap_or_default().into()
    }

    #[track_caller]
    pub fn wait_until(&self, condition: &str) {
        let began = Instant::now();
        let is_true = || self.eval(&format!("Boolean({condition})")) == true;
        while !is_true() {
            let (page, faults) = (
                || self.eval("document.body.innerText"),
                self.browser.faults(),
            );
            assert!(
                began.elapsed() < patience(),
                "never true: {condition}\n{}\n{faults:?}\n{}",
                page(),
                self.browser.world.journey()
            );
            std::thread::sleep(Duration::from_millis(40));
        }
    }

    #[track_caller]
    pub fn wait_for(&self, selector: &str, part: &str) {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        self.wait_until(&format!(
            "{all}.some(it => it.textContent.includes({}))",
            json!(part)
        ));
    }

    /// Waits until the page at this path has loaded, and listens to the server.
    #[track_caller]
    pub fn wait_at(&self, path: &str) {
        self.wait_until(&format!(
            "location.pathname + location.hash == {} && document.querySelector('#connection.live')",
            json!(path)
        ));
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.press_mouse(selector, &[1]);
    }

    /// Presses the mouse once for each count, which says which click of a series it is.
    #[track_caller]
    pub fn press_mouse(&self, selector: &str, counts: &[u32]) {
        let find = format!("document.querySelector({})", json!(selector));
        self.wait_until(&format!("{find}.checkVisibility() && !{find}.ariaBusy"));
        let middle = self.eval(&format!(
            "{find}.scrollIntoView({{block: 'center'}});
             (box => [box.x + box.width / 2, box.y + box.height / 2])({find}.getClientRects()[0])"
        ));
        for count in counts {
            for kind in ["mousePressed", "mouseReleased"] {
                let event = json!({"type": kind, "x": middle[0], "y": middle[1], "button": "left", "clickCount": count});
                self.call("Input.dispatchMouseEvent", event);
            }
        }
    }

    /// Presses keys such as `j`, `Enter` and `Ctrl+Enter`, which have spaces between them.
    pub fn keys(&self, keys: &str) {
        for key in keys.split(' ') {
            let (modifiers, key) = key.strip_prefix("Ctrl+").map_or((0, key), |key| (2, key));
            let (text, code) = match key {
                "Enter" => ("\r", 13),
                "Escape" => ("", 27),
                "Tab" => ("", 9),
                "ArrowDown" => ("", 40),
                letter => (letter, 0),
            };
            for kind in ["keyDown", "keyUp"] {
                let event = json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code, "modifiers": modifiers});
                self.call("Input.dispatchKeyEvent", event);
            }
        }
    }

    pub fn type_text(&self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    pub fn screenshot(&self, path: &Path) {
        let shot = self.call("Page.captureScreenshot", json!({}));
        let png = base64::prelude::BASE64_STANDARD.decode(shot["data"].as_str().unwrap());
        write(path, png.unwrap());
    }
}
