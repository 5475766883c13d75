//! `record --out FILE.html`, played in a real browser.

use serde_json::json;

use crate::browser::Browser;
use crate::exports::{after_script, try_record};
use crate::support::Scratch;

const SPACE: (&str, u8) = (" ", 32);
const END: (&str, u8) = ("End", 35);
const HOME: (&str, u8) = ("Home", 36);
const LEFT: (&str, u8) = ("ArrowLeft", 37);
const RIGHT: (&str, u8) = ("ArrowRight", 39);

const HOSTILE: &str = "</script><img src=x onerror=alert(1)> <!-- &amp; $title$";
const LESSON: &str = r#"
title = "</title><b>Bold"
[[step]]
caption = "The first step."
wait = 1
[[step]]
ask = "Which way?"
choices = ["Up", "Down"]
answer = 1
play = "50%"
seconds = 1
caption = "The second step."
[[step]]
caption = "HOSTILE"
"#;

const IS_READY: &str = "document.getElementById('controls')?.hidden === false";
const IS_PAUSED: &str = "document.getElementById('play').textContent === 'Play'";
const TIME: &str = "Number(document.getElementById('seek').value)";

fn picture(browser: &mut Browser) -> String {
    browser.value("document.getElementById('screen').textContent").as_str().unwrap().into()
}

#[track_caller]
fn assert_shows(browser: &mut Browser, words: &str) {
    let picture = picture(browser);
    assert!(picture.contains(words), "{words:?} is not in {picture}");
}

/// The time in the recording, once the browser has had several chances to move it on.
fn settled_time(browser: &mut Browser) -> u64 {
    browser.value(
        "(async () => { for (const _ of 'four') await new Promise(requestAnimationFrame) })()",
    );
    browser.value(TIME).as_u64().unwrap()
}

fn steps_through_the_lesson(browser: &mut Browser) {
    assert_eq!(settled_time(browser), 0, "it waits for the reader");
    assert_shows(browser, "The first step.");
    browser.click("next");
    assert_shows(browser, "Which way?");
    assert!(!picture(browser).contains("answer"));
    browser.press(RIGHT);
    browser.wait_until(IS_PAUSED);
    assert_shows(browser, "The second step.");
    assert_shows(browser, "answer: Up");
    let rested = picture(browser);
    browser.click("again");
    browser.wait_until(IS_PAUSED);
    assert_eq!(picture(browser), rested);
    browser.click("previous");
    assert_shows(browser, "Which way?");
    browser.press(LEFT);
    assert_shows(browser, "The first step.");
}

fn plays_pauses_and_seeks(browser: &mut Browser) {
    browser.click("play");
    browser.wait_until(&format!("{TIME} > 100"));
    // The button has the focus now, and must not take the key for a second click.
    browser.press(SPACE);
    assert_eq!(browser.value(IS_PAUSED), true);
    assert_eq!(settled_time(browser), settled_time(browser));
    browser.click_at("seek", 0.97);
    assert_shows(browser, "onerror");
    browser.press(SPACE);
    browser.wait_until(&format!("{IS_PAUSED} && {TIME} == document.getElementById('seek').max"));
    browser.press(HOME);
    assert_shows(browser, "The first step.");
}

fn fits_the_window(browser: &mut Browser) {
    for (width, height) in [(1920, 1080), (390, 800)] {
        let window =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        browser.call("Emulation.setDeviceMetricsOverride", window);
        let covered = browser.value(
            "(it => Math.max(it.width / innerWidth, it.height / innerHeight))\
             (new DOMRect(0, 0, ...['width', 'height'].map(side => {\
                const svg = document.getElementById('screen');\
                return svg.getBBox()[side] * svg.getScreenCTM().a })))",
        );
        assert!((0.75..=1.0).contains(&covered.as_f64().unwrap()), "{width}: {covered}");
        let scrolls = "(it => it.scrollWidth > innerWidth || it.scrollHeight > innerHeight)\
                       (document.documentElement)";
        assert_eq!(browser.value(scrolls), false, "{width}");
    }
}

/// One test, since a browser is slow to start.
#[test]
fn a_page_plays_pauses_and_steps_a_lesson_and_holds_its_text_as_text() {
    let (scratch, lesson) = (Scratch::new(), LESSON.replace("HOSTILE", HOSTILE));
    let (script, page) = (scratch.write("lesson.toml", &lesson), scratch.path("lesson.html"));
    try_record(&page, &["--script", &script]).assert_says(0, "saved");
    assert!(std::fs::metadata(&page).unwrap().len() < 200_000);
    let Some(browser) = &mut Browser::open(&page, "the web page's test") else { return };
    browser.wait_until(IS_READY);
    steps_through_the_lesson(browser);
    plays_pauses_and_seeks(browser);

    browser.press(END);
    assert_shows(browser, HOSTILE);
    assert_eq!(browser.value("document.getElementById('words').textContent"), HOSTILE);
    assert_eq!(browser.value("document.title"), "</title><b>Bold");
    assert_eq!(browser.value("document.querySelectorAll('img, b').length"), 0);
    let (in_terminal, in_browser) = (after_script(&lesson, &[]), picture(browser));
    for hint in ["try it", "Workers"] {
        assert!(in_terminal.contains(hint) && !in_browser.contains(hint), "{hint}");
    }
    let fonts = "document.fonts.ready.then(all => [...all].map(it => it.status).join())";
    assert_eq!(browser.value(fonts), "loaded,loaded");
    fits_the_window(browser);

    let requests = browser.events("Network.requestWillBeSent");
    let mut addresses =
        Vec::from_iter(requests.iter().map(|it| it["request"]["url"].as_str().unwrap()));
    addresses.retain(|address| !address.starts_with("data:"));
    assert_eq!(addresses, [format!("file://{page}")]);
    for complaint in ["Runtime.exceptionThrown", "Log.entryAdded"] {
        assert!(browser.events(complaint).is_empty(), "{:?}", browser.events(complaint));
    }

    let page = scratch.path("screen.html");
    try_record(&page, &["--duration", "1s"]).assert_says(0, "saved");
    browser.call("Page.navigate", json!({"url": format!("file://{page}")}));
    browser.wait_until(&format!("document.title === 'pgscanviz' && {IS_READY}"));
    let first = picture(browser);
    browser.press(RIGHT);
    assert_ne!(picture(browser), first, "a screen steps by frames");
    browser.press(LEFT);
    assert_eq!(picture(browser), first);
}
