//! `record --out FILE.mp4`, with the real ffmpeg and with ones that go wrong.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::exports::{Picture, record, try_record};
use crate::support::{PROGRAM, Scratch, needed_program, run_with};

const CLIP: [&str; 6] = ["--example", "1", "--duration", "2s", "--pixels", "642x362"];

fn output_of(program: &str, words: &str, file: &str) -> Vec<u8> {
    let mut command = Command::new(program);
    let output = command.args(["-v", "error", "-i", file]).args(words.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[test]
fn a_video_is_h264_of_the_size_and_length_asked_for_and_ends_on_the_png() {
    let Some(_) = needed_program("ffmpeg", "the video's test") else { return };
    // To ffmpeg, the name would be an option, and the folder a protocol.
    let (scratch, name) = (Scratch::new(), "pipe:1/-y %d.mp4");
    fs::create_dir(scratch.path("pipe:1")).unwrap();
    let args = [&["record", "--out", name], &CLIP[..]].concat();
    run_with(&args, |command| command.current_dir(scratch.path(""))).assert_says(0, "saved");

    let video = scratch.path(name);
    let entries = "-show_entries stream=codec_name,width,height,pix_fmt,duration -of csv=p=0";
    let about = String::from_utf8(output_of("ffprobe", entries, &video)).unwrap();
    let seconds = about.trim().strip_prefix("h264,642,362,yuv420p,").expect(&about);
    assert!((2.0..2.25).contains(&seconds.parse::<f64>().unwrap()), "{about}");
    let bytes = fs::read(&video).unwrap();
    let place = |name: &[u8]| bytes.windows(4).position(|it| it == name).unwrap();
    assert!(place(b"moov") < place(b"mdat"), "a browser needs the index first");

    let frames = output_of("ffmpeg", "-f rawvideo -pix_fmt rgb24 -", &video);
    let still = Picture::of_png(&record("png", &CLIP)).pixels.into_flattened();
    let distance = |frame: &[u8]| {
        frame.iter().zip(&still).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>()
            / still.len() as f64
    };
    let [first, last] =
        [&frames[..still.len()], &frames[frames.len() - still.len()..]].map(distance);
    assert!(last < 5.0 && first > 2.0 * last, "{first} {last}");
}

#[test]
fn an_ffmpeg_that_is_missing_or_fails_is_named_and_costs_no_file() {
    let lists = r#"case "$*" in *-encoders*) echo " V..... libx264 H.264"; exit;; esac"#;
    let cases = [
        (None, "needs ffmpeg, which is not on PATH; install it"),
        (Some("echo ' V..... mpeg4 MPEG-4'".into()), "lacks the H.264 encoder libx264"),
        (Some(format!("{lists}; echo 'out of luck' >&2; exit 3")), "status: 3): out of luck"),
        (Some(lists.into()), "ffmpeg ended early"),
        (Some(format!("{lists}; /bin/cat >/dev/null")), "ffmpeg wrote nothing"),
    ];
    for (script, complaint) in cases {
        let (programs, scratch) = (Scratch::new(), Scratch::new());
        if let Some(script) = script {
            let path = programs.write("ffmpeg", format!("#!/bin/sh\n{script}\n"));
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        let out = scratch.write("talk.mp4", "mine");
        let args = [&["record", "--force", "--out", &out], &CLIP[..]].concat();
        run_with(&args, |command| command.env("PATH", programs.path(""))).assert_says(1, complaint);
        assert_eq!((scratch.names().len(), fs::read(out).unwrap()), (1, b"mine".into()));
    }
    let odd = try_record(&Scratch::new().path("odd.mp4"), &["--pixels", "641x361"]);
    odd.assert_says(2, "use --pixels 642x362");
}

#[test]
fn an_interrupted_video_leaves_nothing() {
    let Some(_) = needed_program("ffmpeg", "the interrupted video's test") else { return };
    let scratch = Scratch::new();
    let mut command = Command::new(PROGRAM);
    command.args(["record", "--screen", "table", "--duration", "60min", "--out"]);
    let child = command.arg(scratch.path("long.mp4")).stderr(Stdio::piped()).spawn().unwrap();
    let is_written = |name: &String| fs::metadata(scratch.path(name)).is_ok_and(|it| it.len() > 0);
    let began = Instant::now();
    while !scratch.names().iter().any(is_written) && began.elapsed() < Duration::from_secs(120) {
        std::thread::sleep(Duration::from_millis(10));
    }
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let complaint = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(complaint.contains("interrupted"), "{complaint}");
    assert_eq!(scratch.names(), [""; 0]);
}
