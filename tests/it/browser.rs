//! Headless Chromium, driven through its DevTools protocol with real clicks and keys.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Scratch, needed_program};

/// A limit on hanging.
const PATIENCE: Duration = Duration::from_secs(120);
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync \
    --disable-dev-shm-usage --window-size=1000,800";

pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    calls: u64,
    session: Option<Value>,
    /// What the page has reported by itself, such as its requests and its exceptions.
    events: Vec<Value>,
    _profile: Scratch,
}

impl Browser {
    /// Opens a file. Without Chromium, says that `test` did not run.
    pub fn open(path: &str, test: &str) -> Option<Self> {
        let (program, profile) = (needed_program("chromium", test)?, Scratch::new());
        // Chromium takes its calls on descriptor 3, and answers on 4.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#])
            .arg(program)
            .args(FLAGS.split_whitespace())
            .arg(format!("--user-data-dir={}", profile.path("")))
            .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (answers, (sender, messages)) = (process.stdout.take().unwrap(), mpsc::channel());
        thread::spawn(move || {
            let mut answers = BufReader::new(answers).split(0).map_while(Result::ok);
            answers.try_for_each(|bytes| sender.send(serde_json::from_slice(&bytes).unwrap()))
        });
        let mut browser = Self {
            process,
            messages,
            calls: 0,
            session: None,
            events: Vec::new(),
            _profile: profile,
        };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Network", "Runtime", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Page.navigate", json!({"url": format!("file://{path}")}));
        Some(browser)
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": params});
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        self.process.stdin.as_mut().unwrap().write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.messages.recv_timeout(PATIENCE).expect("Chromium should answer");
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{call}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    /// The value of a JavaScript expression in the page, once any promise is kept.
    pub fn value(&mut self, expression: &str) -> Value {
        let params = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let mut answer = self.call("Runtime.evaluate", params);
        assert!(answer["exceptionDetails"].is_null(), "{expression}: {answer}");
        answer["result"]["value"].take()
    }

    #[track_caller]
    pub fn wait_until(&mut self, expression: &str) {
        let began = Instant::now();
        while self.value(expression) != true {
            assert!(began.elapsed() < PATIENCE, "{expression} stays false: {:?}", self.events);
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// Clicks on an element, at a share of its width.
    pub fn click_at(&mut self, id: &str, share: f64) {
        let place = self.value(&format!(
            "(it => [it.x + it.width * {share}, it.y + it.height / 2])\
             (document.getElementById('{id}').getBoundingClientRect())"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": place[0], "y": place[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn click(&mut self, id: &str) {
        self.click_at(id, 0.5);
    }

    /// `code` is the key's number, without which the browser's own controls would ignore it.
    pub fn press(&mut self, (key, code): (&str, u8)) {
        for kind in ["keyDown", "keyUp"] {
            let text = if key.len() == 1 { key } else { "" };
            let event =
                json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// The parameters of each event of this kind so far.
    pub fn events(&self, method: &str) -> Vec<&Value> {
        self.events.iter().filter(|it| it["method"] == method).map(|it| &it["params"]).collect()
    }
}

impl Drop for Browser {
    /// Chromium ends, with all of its processes, when its pipe is closed.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        while self.messages.recv_timeout(PATIENCE).is_ok() {}
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
