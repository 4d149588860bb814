//! Headless Chromium, driven through chromedriver with the few WebDriver commands that these tests need.

use std::path::PathBuf;

use kinquest_testkit::{Kinquest, Process, free_port, http, tools, until};
use serde_json::{Value, json};

pub const ENTER: char = '\u{e007}';
pub const CONTROL: char = '\u{e009}';

const FLAGS: [&str; 10] = [
    "--headless",
    "--window-size=1400,1000",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Browser {
    session: String,
    http: reqwest::blocking::Client,
    _driver: Process,
    home: Kinquest,
}

impl Browser {
    pub fn start() -> Browser {
        let advice = "install the packages chromium and chromium-driver";
        let (home, http, port) = (Kinquest::new(), http(), free_port());
        let mut command = home.program(tools::on_path(&["chromedriver"], advice));
        command.arg(format!("--port={port}")).env("TMPDIR", home.dir());
        let mut driver = Process::spawn(command, home.path("chromedriver.log"));
        let url = format!("http://127.0.0.1:{port}");
        driver.until("chromedriver", || http.get(format!("{url}/status")).send().is_ok());

        // Chromium's sandbox does not start as root.
        let as_root = rustix::process::geteuid().is_root().then_some("--no-sandbox");
        let options = json!({
            "binary": tools::on_path(&["chromium", "chromium-browser", "google-chrome"], advice),
            "args": FLAGS.into_iter().chain(as_root).collect::<Vec<_>>(),
            "prefs": {"download.default_directory": home.path("downloads")},
        });
        let wanted = json!({"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "WARNING"}});
        let mut browser = Browser { session: format!("{url}/session"), http, _driver: driver, home };
        let opened = browser.must("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session = format!("{url}/session/{}", opened["sessionId"].as_str().unwrap());
        browser
    }

    fn send(&self, command: &str, body: Value) -> Result<Value, Value> {
        let reply = self.http.post(format!("{}{command}", self.session)).json(&body).send().unwrap();
        let succeeded = reply.status().is_success();
        let value = reply.json::<Value>().unwrap()["value"].take();
        if succeeded { Ok(value) } else { Err(value["message"].clone()) }
    }

    #[track_caller]
    fn must(&self, command: &str, body: Value) -> Value {
        self.send(command, body).unwrap()
    }

    pub fn open(&self, url: &str) {
        self.must("/url", json!({"url": url}));
    }

    pub fn back(&self) {
        self.must("/back", json!({}));
    }

    /// The size of what shows the page, which can be less than a window's least.
    pub fn resize(&self, width: u32, height: u32) {
        let size = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.must("/goog/cdp/execute", json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": size}));
    }

    /// Replaces what a field holds, and presses Enter.
    #[track_caller]
    pub fn enter(&self, selector: &str, text: &str) {
        self.click(selector, "");
        self.value("document.activeElement.select()");
        self.press(&format!("{text}{ENTER}"));
    }

    /// The value of a JavaScript expression, in which `$` and `$$` find one element and all.
    #[track_caller]
    pub fn value(&self, expression: &str) -> Value {
        self.evaluate(expression).unwrap()
    }

    fn evaluate(&self, expression: &str) -> Result<Value, Value> {
        let script = format!(
            "const $ = (css) => document.querySelector(css), $$ = (css) => [...document.querySelectorAll(css)];
             return {expression};"
        );
        self.send("/execute/sync", json!({"script": script, "args": []}))
    }

    #[track_caller]
    pub fn until(&self, condition: &str) {
        until(condition, || self.evaluate(&format!("Boolean({condition})")) == Ok(json!(true)));
    }

    /// Waits until an element shows these words, and returns all that it shows.
    #[track_caller]
    pub fn shows(&self, selector: &str, words: &str) -> String {
        until(&format!("{selector} to show {words:?}"), || {
            let text = self.evaluate(&format!("$({}).innerText", json!(selector))).ok()?;
            text.as_str().filter(|text| text.contains(words)).map(str::to_owned)
        })
    }

    pub fn url(&self) -> String {
        self.value("location.href").as_str().unwrap().to_owned()
    }

    /// Clicks, with the mouse, the first match that holds these words. A live page may replace it meanwhile.
    #[track_caller]
    pub fn click(&self, selector: &str, words: &str) {
        let find = format!("$$({}).find((it) => it.textContent.includes({}))", json!(selector), json!(words));
        until(&format!("{selector} with {words:?} to take a click"), || {
            let element = self.evaluate(&find).ok()?;
            self.evaluate(&format!("{find}.scrollIntoView({{block: 'center'}})")).ok()?;
            let id = element.as_object()?.values().next()?.as_str()?;
            self.send(&format!("/element/{id}/click"), json!({})).ok()
        });
    }

    /// Types to whatever has the focus. [`CONTROL`] stays down to the end.
    pub fn press(&self, keys: &str) {
        let action = |kind, key: char| json!({"type": kind, "value": key});
        let downs = keys.chars().flat_map(|key| {
            [action("keyDown", key)].into_iter().chain((key != CONTROL).then(|| action("keyUp", key)))
        });
        let actions: Vec<_> = downs.chain([action("keyUp", CONTROL)]).collect();
        self.must("/actions", json!({"actions": [{"type": "key", "id": "keyboard", "actions": actions}]}));
    }

    /// Drags the mouse sideways from the middle of an element.
    pub fn drag(&self, selector: &str, pixels: i32) {
        let element = self.value(&format!("$({})", json!(selector)));
        self.value(&format!("$({}).scrollIntoView({{block: 'center'}})", json!(selector)));
        let to = |x: i32| json!({"type": "pointerMove", "origin": element, "x": x, "y": 0});
        let button = |kind| json!({"type": kind, "button": 0});
        let actions = [to(0), button("pointerDown"), to(pixels / 2), to(pixels), button("pointerUp")];
        self.must("/actions", json!({"actions": [{"type": "pointer", "id": "mouse", "actions": actions}]}));
    }

    /// Waits for a download to finish.
    #[track_caller]
    pub fn downloaded(&self, name: &str) -> PathBuf {
        let file = self.home.path("downloads").join(name);
        until(&format!("the download of {name}"), || file.metadata().is_ok_and(|it| it.len() > 0));
        file
    }

    /// Script errors, failed requests and breaches of the content security policy since the last call.
    pub fn complaints(&self) -> Value {
        self.must("/se/log", json!({"type": "browser"}))
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the browser shows: {:?}", self.evaluate("location.href + document.body.innerText"));
            eprintln!("it complained: {:?}", self.send("/se/log", json!({"type": "browser"})));
        }
        let _ = self.http.delete(&self.session).send();
    }
}
