//! Recording with the real program, and reading the files back with other people's decoders.

use std::num::NonZeroU16;

use serde_json::Value;

use crate::support::{Run, Scratch, run};

pub fn try_record(out: &str, args: &[&str]) -> Run {
    let is_sized = args.contains(&"--size") || args.contains(&"--pixels");
    let size: &[_] = if is_sized { &[] } else { &["--size", "80x24"] };
    run(&[&["record", "--out", out], size, args].concat())
}

/// On the smallest terminal, unless `args` give a size.
#[track_caller]
pub fn record(ending: &str, args: &[&str]) -> Vec<u8> {
    let scratch = Scratch::new();
    let out = scratch.path(&format!("out.{ending}"));
    try_record(&out, args).assert_says(0, "saved");
    std::fs::read(out).unwrap()
}

#[track_caller]
pub fn last_frame(args: &[&str]) -> String {
    String::from_utf8(record("txt", args)).unwrap()
}

/// The last frame of a script, with `args` before it.
#[track_caller]
pub fn after_script(script: &str, args: &[&str]) -> String {
    let scratch = Scratch::new();
    last_frame(&[args, &["--script", &scratch.write("script.toml", script)]].concat())
}

/// With single spaces, so that a sentence is found across lines.
pub fn words(screen: &str) -> String {
    Vec::from_iter(screen.split_whitespace()).join(" ")
}

pub struct Cast {
    pub seconds: f64,
    /// After each event, as text.
    pub screens: Vec<String>,
    pub last: vt100::Screen,
}

impl Cast {
    pub fn play(bytes: &[u8]) -> Self {
        let mut lines = serde_json::Deserializer::from_slice(bytes).into_iter::<Value>();
        let header = lines.next().unwrap().unwrap();
        assert_eq!(header["version"], 2);
        let [rows, columns] = ["height", "width"]
            .map(|side| NonZeroU16::new(header[side].as_u64().unwrap() as u16).unwrap());
        let mut emulator = vt100::Parser::new(rows, columns, 0);
        let (mut seconds, mut screens) = (0.0, Vec::new());
        for event in lines.map(Result::unwrap) {
            let at = event[0].as_f64().unwrap();
            assert!(at >= seconds && event[1] == "o", "{event}");
            emulator.process(event[2].as_str().unwrap().as_bytes());
            let rows = emulator.screen().rows(0, columns.get());
            screens.push(rows.map(|row| row.trim_end().to_owned() + "\n").collect());
            seconds = at;
        }
        Self { seconds, screens, last: emulator.screen().clone() }
    }

    pub fn ever_shows(&self, text: &str) -> bool {
        self.screens.iter().any(|screen| words(screen).contains(text))
    }
}

#[derive(PartialEq)]
pub struct Picture {
    pub width: usize,
    pub pixels: Vec<[u8; 3]>,
}

impl Picture {
    pub fn of_png(bytes: &[u8]) -> Self {
        let mut decoder = png::Decoder::new(std::io::Cursor::new(bytes));
        decoder.set_transformations(png::Transformations::EXPAND);
        let mut reader = decoder.read_info().unwrap();
        let mut rgb = vec![0; reader.output_buffer_size().unwrap()];
        let width = reader.next_frame(&mut rgb).unwrap().width as usize;
        Self { width, pixels: rgb.as_chunks().0.to_vec() }
    }

    pub fn size(&self) -> [usize; 2] {
        [self.width, self.pixels.len() / self.width]
    }

    /// What is in view at the end, with the count of frames and their hundredths of a second.
    pub fn of_gif(bytes: &[u8]) -> (Self, usize, u64) {
        let mut options = gif::DecodeOptions::new();
        options.set_color_output(gif::ColorOutput::RGBA);
        let mut decoder = options.read_info(bytes).unwrap();
        let width = usize::from(decoder.width());
        let mut pixels = vec![[1, 2, 3]; width * usize::from(decoder.height())];
        let (mut frames, mut hundredths) = (0, 0);
        while let Some(frame) = decoder.read_next_frame().unwrap() {
            let [left, top, span] = [frame.left, frame.top, frame.width].map(usize::from);
            for (n, &[red, green, blue, alpha]) in frame.buffer.as_chunks().0.iter().enumerate() {
                if alpha != 0 {
                    pixels[(top + n / span) * width + left + n % span] = [red, green, blue];
                }
            }
            (frames, hundredths) = (frames + 1, hundredths + u64::from(frame.delay));
        }
        (Self { width, pixels }, frames, hundredths)
    }
}
