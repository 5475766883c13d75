//! Drawing whatever an input gave.

use crossterm::event::KeyCode;
use pgscanviz::internals::lesson::App;
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::redaction::Redaction;
use pgscanviz::internals::run::{
    BitmapTable, Execution, Executor, NotAvailable, Producer, RunSpec, Summary, Untimed,
};
use pgscanviz::internals::scan::ScanInput;
use pgscanviz::internals::scan::bitmap::WorkMem;
use pgscanviz::internals::scan::io::Settings;
use pgscanviz::internals::scan::seq::{Plan, STRATEGIES, Strategy};
use pgscanviz::internals::source::table::Table;
use pgscanviz::internals::text::is_terminal_control;
use pgscanviz::internals::ui::{BitmapSetup, Setup, Start, Tab};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

/// Leaves out the Workers screen's generated tables, which are slow and read no input.
pub struct Quick<P>(pub P);

pub fn untimed() -> Executor {
    Executor::new(Quick(Untimed))
}

impl<P: Producer> Producer for Quick<P> {
    fn produce(&self, execution: &mut Execution) -> anyhow::Result<Summary> {
        match execution.spec {
            RunSpec::Bitmap(spec) if !matches!(spec.table, BitmapTable::Own) => {
                Err(NotAvailable("too slow").into())
            }
            _ => self.0.produce(execution),
        }
    }
}

pub fn start(input: ScanInput) -> Start {
    let side = Settings { workers: 2, eic: 4, schedule_seed: Some(1), ..Settings::default() };
    let setup = Setup {
        tab: Tab::Page,
        plans: STRATEGIES.iter().map(Plan::from).collect(),
        strategy: Strategy::initial(),
        page: None,
        welcomes: false,
        lanes: Strategy::default_lanes(Strategy::initial()),
        scan: None,
        bitmap: BitmapSetup {
            table: BitmapTable::Own,
            work_mem: WorkMem::DEFAULT,
            sides: vec![side],
        },
        grid: Err("there is none".into()),
        cores: None,
        steppers: Vec::new(),
        large: Table::large(500),
        huge_pages: false,
        catalog: None,
        example: None,
        saved: Default::default(),
        earlier: None,
        compared_snapshot: None,
        presents: false,
    };
    Start { input, setup }
}

/// Draws a frame after each word of `keys`, in which `$` is End, `<` and `>` are arrows and `_` is Tab.
pub fn tour(mut app: App, executor: &Executor, keys: &str, is_roomy: bool) {
    for word in keys.split(' ') {
        for key in word.chars() {
            let code = match key {
                '$' => KeyCode::End,
                '<' => KeyCode::Left,
                '>' => KeyCode::Right,
                '_' => KeyCode::Tab,
                other => KeyCode::Char(other),
            };
            app.press(code.into());
            app.settle(executor, &Progress::default()).unwrap();
        }
        draw(&app, is_roomy);
    }
}

pub fn draw(app: &App, is_roomy: bool) {
    let (width, height) = if is_roomy { (130, 44) } else { (80, 24) };
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    app.ui.render(&mut buffer, &app.overlay(Redaction::Off));
    assert!(!buffer.content.iter().any(|cell| cell.symbol().contains(is_terminal_control)));
}
