//! Drawing whatever an input gave.

use crossterm::event::KeyCode;
use pgscanviz::lesson::Stage;
use pgscanviz::progress::Progress;
use pgscanviz::run::{
    BitmapTable, Execution, Executor, NotAvailable, Producer, RunSpec, Summary, Untimed,
};
use pgscanviz::scan::Scene;
use pgscanviz::scan::bitmap::{Settings, WorkMem};
use pgscanviz::scan::seq::{Plan, STRATEGIES, Strategy};
use pgscanviz::source::table::Table;
use pgscanviz::text::acts_on_a_terminal;
use pgscanviz::ui::{BitmapSetup, Setup, Start, Tab};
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

pub fn start(scene: Scene) -> Start {
    let side = Settings { workers: 2, eic: 4, schedule_seed: Some(1), ..Settings::default() };
    let setup = Setup {
        tab: Tab::Page,
        plans: STRATEGIES.iter().map(Plan::from).collect(),
        strategy: Strategy::usual(),
        racers: Strategy::usual_rivals(Strategy::usual()),
        scan: None,
        bitmap: BitmapSetup {
            table: BitmapTable::Own,
            work_mem: WorkMem::USUAL,
            sides: vec![side],
        },
        grid: Err("there is none".into()),
        cores: None,
        large: Table::large(500),
        huge_pages: false,
        catalog: None,
        example: None,
        saved: Default::default(),
    };
    Start { scene, setup }
}

/// Draws a frame after each word of `keys`, in which `$` is End, `>` is → and `_` is Tab.
pub fn tour(mut stage: Stage, executor: &Executor, keys: &str, is_roomy: bool) {
    for word in keys.split(' ') {
        for key in word.chars() {
            let code = match key {
                '$' => KeyCode::End,
                '>' => KeyCode::Right,
                '_' => KeyCode::Tab,
                other => KeyCode::Char(other),
            };
            stage.press(code.into());
            stage.settle(executor, &Progress::default()).unwrap();
        }
        draw(&stage, is_roomy);
    }
}

pub fn draw(stage: &Stage, is_roomy: bool) {
    let (width, height) = if is_roomy { (130, 44) } else { (80, 24) };
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    stage.ui.render(&mut buffer, &stage.overlay());
    assert!(!buffer.content.iter().any(|cell| cell.symbol().contains(acts_on_a_terminal)));
}
