//! The screens, driven with no terminal, on a virtual clock and a seeded schedule.

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::KeyCode::{self, *};
use pgscanviz::bench::per_tuple::PerTuple;
use pgscanviz::machine::lanes::Kernel;
use pgscanviz::scan::Subject;
use pgscanviz::scan::bitmap::{Prepass, Settings};
use pgscanviz::scan::seq::STRATEGIES;
use pgscanviz::source::Source;
use pgscanviz::trace::recorder::RecordedRun;
use pgscanviz::ui::{News, Scene, Screen, Task, Ui};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::bitmap_steps::run_scheduled;
use crate::model::table::Table;
use crate::support::{Scratch, query, sample, sample_bytes, settings, strategy};

struct Driver(Ui);

impl Driver {
    fn of(scene: Scene) -> Self {
        let settings = Settings { read_delay: Duration::from_micros(500), ..settings(4, 8) };
        let mut driver = Self(Ui::new(scene, Screen::Page, strategy("reverse"), settings));
        driver.run_jobs();
        driver
    }

    fn new(subject: Subject, select: &str, filter: &str) -> Self {
        // The portable kernel, so that simd's steps are the same on every CPU.
        Self::of(Scene {
            query: query(&subject, select, filter),
            subject: Subject { kernel: Kernel::Portable, ..subject },
        })
    }

    fn sample(name: &str, filter: &str) -> Self {
        Self::new(sample(name), "count(*), sum(a)", filter)
    }

    fn run_jobs(&mut self) {
        let Some(job) = self.0.next_job() else { return };
        let Scene { subject, query } = &*job.scene;
        let news = match job.task {
            Task::TimeStrategies => {
                let nanoseconds = (0..STRATEGIES.len()).map(|n| (9.0 - n as f64, 0.1)).collect();
                vec![News::Timings(PerTuple {
                    nanoseconds,
                    bytes: subject.source.relation.bytes(),
                    is_debug_build: false,
                })]
            }
            Task::RunWorkers(settings, _) => {
                let prepass = Arc::new(Prepass::run(subject, query, &job.progress).unwrap());
                let (report, records) = run_scheduled(subject, query, &prepass, settings, 1);
                vec![
                    News::Bitmap(prepass),
                    News::Events(records),
                    News::RunEnded(Ok(RecordedRun { report, dropped: 0 })),
                ]
            }
        };
        news.into_iter().for_each(|news| self.0.receive(job.id, news));
    }

    fn press(&mut self, key: KeyCode, times: usize) -> &mut Self {
        for _ in 0..times {
            self.0.press(key.into());
            self.run_jobs();
        }
        self
    }

    fn type_in(&mut self, text: &str) -> &mut Self {
        text.chars()
            .fold(self, |driver, c| driver.press(if c == '\n' { Enter } else { Char(c) }, 1))
    }

    fn picture(&self, width: u16, height: u16) -> String {
        let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
        self.0.render(&mut buffer);
        let row = |y| {
            (0..width).map(|x| buffer[(x, y)].symbol()).collect::<String>().trim_end().to_owned()
                + "\n"
        };
        (0..height).map(row).collect()
    }

    fn small(&self) -> String {
        self.picture(80, 24)
    }

    #[track_caller]
    fn shows(&mut self, words: &str) -> &mut Self {
        let text = self.small().split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(text.contains(words), "{words:?} is not in\n{}", self.small());
        self
    }
}

#[test]
fn page_at_80_by_24() {
    let mut driver = Driver::sample("churn", "");
    assert!(!driver.0.is_animating());
    insta::assert_snapshot!("page_opening", driver.small());
    insta::assert_snapshot!("page_collecting", driver.press(Right, 139).small());
    insta::assert_snapshot!("page_testing", driver.press(PageDown, 1).press(Right, 150).small());
    insta::assert_snapshot!("page_item", driver.type_in("e").small());
    insta::assert_snapshot!(
        "page_consuming",
        driver.press(Esc, 1).press(PageDown, 1).press(Right, 100).small()
    );
    insta::assert_snapshot!(
        "page_simd",
        driver.type_in("ss").press(Home, 1).press(Right, 40).small()
    );
    insta::assert_snapshot!("page_help", driver.type_in("?").small());
}

#[test]
fn page_at_160_by_48() {
    let mut driver = Driver::sample("vacuumed", "");
    insta::assert_snapshot!(
        driver.type_in("S").press(PageDown, 2).press(Right, 152).picture(160, 48)
    );
}

#[test]
fn workers_at_both_sizes() {
    let mut driver = Driver::sample("bitmap", "a between 1 and 8");
    assert!(driver.type_in("3").0.is_animating());
    insta::assert_snapshot!("workers_small", driver.type_in(" ]]]]").small());
    insta::assert_snapshot!("workers_large", driver.picture(160, 48));
    insta::assert_snapshot!("workers_sixteen", driver.type_in("wwwwIII ]]]]]]]]").small());
    insta::assert_snapshot!(
        "workers_no_condition",
        Driver::sample("churn", "").type_in("3").press(End, 1).small()
    );
}

#[test]
fn opening_on_workers_animates_from_the_first_frame_and_shows_progress() {
    let subject = sample("large");
    let scene = Scene { query: query(&subject, "count(*)", ""), subject };
    let mut driver = Driver(Ui::new(scene, Screen::Workers, &STRATEGIES[0], settings(1, 1)));
    assert!(driver.0.is_animating());
    driver.0.next_job().unwrap().progress.report(11).unwrap();
    driver.shows("in place of an index: 25%");
}

#[test]
fn an_advising_lane_names_the_advised_block_and_not_the_one_that_it_holds() {
    let mut driver = Driver::sample("bitmap", "a between 1 and 8");
    driver
        .type_in("3WWWW")
        .press(Right, 7)
        .shows("takes block 1 from")
        .shows("leader advise block 1");
}

#[test]
fn stepping_back_restores_the_picture() {
    for screen in ["1", "3"] {
        let mut driver = Driver::sample("churn", "");
        let before = driver.type_in(screen).press(Right, 30).small();
        assert_ne!(driver.press(Right, 25).small(), before);
        assert_eq!(driver.press(Left, 25).small(), before);
    }
}

#[test]
fn playing_follows_the_clock_and_stops_at_the_end() {
    let mut driver = Driver::sample("large", "");
    driver.type_in(" ").0.tick(Duration::from_secs(2));
    driver.shows("▶ 40/").type_in("+").0.tick(Duration::from_secs(1));
    driver.shows("▶ 90/").0.tick(Duration::from_secs(3600));
    assert!(!driver.0.is_animating());
    driver.shows("185 of 185 items visible").shows("block 4/").type_in(" ").shows("block 5/");
}

#[test]
fn go_to_takes_blocks_and_tids_and_explains_a_refusal() {
    let mut driver = Driver::sample("churn", "");
    driver
        .type_in("g12\n")
        .shows("block 12/26")
        .type_in("]]")
        .shows("block 14/26")
        .type_in("[")
        .shows("block 13/26");
    driver
        .type_in("g(0, 2)\n")
        .shows("Item (0,2)")
        .press(Down, 1)
        .shows("Item (0,3)")
        .type_in("[")
        .shows("no more");
    driver
        .type_in("g99\n")
        .shows("no block 99")
        .type_in("gx\n")
        .shows("neither a block")
        .type_in("g1,999\n")
        .shows("no item 999");
}

#[test]
fn empty_damaged_and_unhinted_files_say_what_they_are() {
    let scratch = Scratch::new();
    let open = |name, bytes: &[u8]| {
        Driver::new(
            Subject::new(Source::open(scratch.write(name, bytes).as_ref(), None, None).unwrap()),
            "count(*)",
            "",
        )
    };
    open("empty", &[]).shows("nothing to watch").type_in("3").shows("0 blocks");
    let mut bytes = sample_bytes("churn");
    bytes[10] = 0xFF;
    let mut driver = open("odd\x1b[2Jname", &bytes);
    driver
        .shows(r"odd\u{1b}[2Jname")
        .shows("assumed to have committed")
        .type_in("g0\n")
        .shows("damaged: pd_flags");
    driver.type_in("3").shows("1 damaged page skipped");
    assert!(driver.picture(79, 24).contains("too small"));
}

#[test]
fn random_keys_on_random_tables_at_random_sizes_always_give_a_whole_screen() {
    let keys: Vec<KeyCode> = (" []sSeg13wWiIr+-?0,".chars().map(Char))
        .chain([Left, Right, Right, Up, Down, Home, End, PageUp, PageDown, PageDown, Enter, Esc])
        .collect();
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut table = Table::random(&mut rng);
        table.damage(&mut rng);
        let subject = table.subject(Kernel::best());
        let mut driver = Driver::of(Scene { query: table.query(&subject), subject });
        for _ in 0..100 {
            driver
                .press(keys[rng.usize(..keys.len())], 1)
                .0
                .tick(Duration::from_millis(rng.u64(..3000)));
            let (width, height) =
                [(80, 24), (130, 44), (rng.u16(1..220), rng.u16(1..70))][rng.usize(..3)];
            let picture = driver.picture(width, height);
            assert!(
                width < 80 || height < 24 || picture.contains("quit"),
                "seed {seed}:\n{picture}"
            );
        }
    }
}
