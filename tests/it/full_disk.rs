//! A disk that fills while a file is written leaves nothing behind, and spares the file before.

use std::process::Command;

use crate::support::{PROGRAM, Scratch, did_not_run};

/// Each writes more than 32 KiB to the file that its last word names.
const WRITERS: [&str; 8] = [
    "gen churn --rows 20000 --out t",
    "record --screen page --size 80x24 --duration 3s --out t.gif",
    "record --screen page --size 80x24 --duration 9s --out t.svg",
    "record --screen page --size 160x48 --duration 9s --out t.cast",
    "record --screen page --size 160x48 --font-size 30 --duration 1s --fps 1 --out t.png",
    "scan --sample bitmap --save-trace t",
    "bitmap --sample bitmap --where 'a > 0' --save-trace t",
    "bench seq --sample bitmap --strategies forward --rounds 3 --save-trace t",
];

/// `shell` runs a script in which `limit` leaves the current folder too little room.
fn check_writers(shell: &[&str], limit: &str, cause: &str) {
    for writer in WRITERS {
        let (scratch, name) = (Scratch::new(), writer.rsplit(' ').next().unwrap());
        let script = format!(
            "cd {} && {limit} && cd \"$PWD\" || exit
            {PROGRAM} {writer} >/dev/null; echo $? $(ls -A)
            echo 'pgscanviz trace 1' >{name}
            {PROGRAM} {writer} --force >/dev/null; echo $? $(ls -A) $(cat {name})",
            scratch.path("")
        );
        let output = Command::new(shell[0]).args(&shell[1..]).arg(script).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(stdout, format!("1\n1 {name} pgscanviz trace 1\n"), "{writer}: {stderr}");
        let errors = Vec::from_iter(stderr.lines().filter(|line| line.starts_with("error")));
        let is_clear = |error: &&str| cause.split('|').any(|words| error.contains(words));
        assert!(errors.len() == 2 && errors.iter().all(is_clear), "{writer}: {stderr}");
    }
}

#[test]
fn on_a_small_file_system() {
    let (shell, mount) = (["unshare", "-rm", "sh", "-c"], "mount -t tmpfs -o size=32k none .");
    let trial = Command::new(shell[0]).args(&shell[1..]).arg(mount).output();
    if trial.is_ok_and(|output| output.status.success()) {
        check_writers(&shell, mount, "No space left|free");
    } else {
        did_not_run("the test on a full file system", "`unshare -rm` cannot mount one here");
    }
}

/// `gen` cannot foresee this one, so it fails in the middle.
#[test]
fn under_a_limit_on_file_size() {
    check_writers(&["bash", "-c"], "ulimit -f 32", "File too large");
}
