//! The screens: their state, how it changes, and how it is drawn. This file lists them.
//!
//! Nothing here touches the terminal, a file, a clock or a thread. Whoever drives a [`Ui`] passes
//! in keys, elapsed time and the events of jobs, and runs the jobs that it asks for.

mod app;
mod bench;
mod benchmark;
mod bitmap;
mod cache_job;
mod chunks;
mod figure;
mod glossary;
mod grid;
mod item;
mod job_state;
mod keys;
mod list;
mod page;
mod race;
mod rows;
mod screen;
mod setup;
mod table;
mod widgets;

use std::sync::Arc;

pub use self::app::{CAPTION_LINES, Caption, Overlay, Ui};
pub use self::figure::{COLUMN_FIGURE, Value};
pub use self::glossary::GLOSSARY;
use self::job_state::JobState;
pub use self::keys::{Action, Hint, KEY_NAMES, is_suspend, lesson_action, plain};
use self::screen::{Request, Screen, ScreenText};
pub use self::setup::{BitmapSetup, LANES, MAX_SERVERS, Setup, Start};
pub use self::widgets::{MIN_HEIGHT, MIN_WIDTH, Places, Target};
use crate::scan::ScanInput;

/// What `--screen` opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display)]
pub enum Tab {
    /// One page as a table of row versions, under two snapshots
    Rows,
    /// One page of a sequential scan, step by step
    Page,
    /// Two to four strategies, on one page and at full speed
    Race,
    /// A parallel scan: a bitmap's prefetch counters, or a sequential scan's chunks
    Workers,
    /// Freund's and Plageman's benchmarks, beside the figures that they reported
    Bench,
    /// The whole table as a map, to find a page worth watching
    Table,
}

impl Tab {
    /// The tabs at the top of the screen. Rows is a view of the Page tab.
    const NUMBERED: [Self; 5] = [Self::Page, Self::Race, Self::Workers, Self::Bench, Self::Table];
}

/// Declares [`ScreenId`]. A row has a screen's id, its tab, and its place in [`Screens`].
macro_rules! screens {
    ($($id:ident on $tab:ident at $($field:ident).+,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
        pub enum ScreenId { $($id),* }

        impl ScreenId {
            fn tab(self) -> Tab { match self { $(Self::$id => Tab::$tab),* } }
        }

        impl Screens {
            fn get(&self, id: ScreenId) -> &dyn Screen {
                match id { $(ScreenId::$id => &self.$($field).+),* }
            }
            fn get_mut(&mut self, id: ScreenId) -> &mut dyn Screen {
                match id { $(ScreenId::$id => &mut self.$($field).+),* }
            }
        }
    };
}

// A tab opens on its first screen.
screens! {
    Page on Page at rows.item.page,
    Item on Page at rows.item,
    Rows on Page at rows,
    Block on Page at block,
    Race on Race at race,
    Bitmap on Workers at bitmap,
    Chunks on Workers at chunks,
    Bench on Bench at bench,
    Grid on Bench at grid,
    Table on Table at table,
    List on Table at list,
}

struct Screens {
    /// The Rows screen, the item inspector and the Page screen, which all show the same page.
    rows: rows::RowsScreen,
    /// A second Page screen, for a block of a bitmap.
    block: page::PageScreen,
    race: race::RaceScreen,
    bitmap: bitmap::BitmapScreen,
    chunks: chunks::ChunksScreen,
    bench: bench::BenchScreen,
    grid: grid::GridScreen,
    table: table::TableScreen,
    list: list::ListScreen,
}

impl Screens {
    /// The screens for one table. `rows` is passed in, since it may keep its place from the last.
    fn new(input: &Arc<ScanInput>, setup: &Setup, rows: rows::RowsScreen) -> Self {
        Self {
            block: page::PageScreen::blank(input),
            race: race::RaceScreen::new(setup, &rows.item.page),
            bitmap: bitmap::BitmapScreen::new(input, setup),
            chunks: chunks::ChunksScreen::new(input, setup),
            bench: bench::BenchScreen::new(input, setup),
            grid: grid::GridScreen::new(setup),
            table: table::TableScreen::new(input, setup.baseline().as_ref(), 0),
            list: list::ListScreen::new(setup),
            rows,
        }
    }
}

/// The name and the meaning of each figure that a caption can quote, by the screens that have it.
pub fn figure_groups() -> impl Iterator<Item = (&'static str, Vec<[&'static str; 2]>)> {
    [
        ("Any screen", figure::names(figure::OF_TABLE)),
        ("Page, Rows and Race", figure::names(page::figures::OF_PAGE)),
        ("Page and Rows, with an item selected", figure::names(page::figures::OF_ITEM)),
        ("Rows", figure::names(rows::FIGURES)),
        ("Race", figure::names(race::FIGURES)),
        ("Workers", figure::names(bitmap::FIGURES)),
    ]
    .into_iter()
}

/// The parts of the screens that a lesson can point at.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Panel {
    Query,
    Pointers,
    Bytes,
    Plot,
    Code,
    Prefetch,
    Array,
    Waits,
    Instructions,
    Functions,
    Item,
    Timings,
    Bitmap,
    Index,
    Bits,
    Verdicts,
    Header,
    Decision,
    Versions,
    Values,
    Snapshots,
    History,
    Lanes,
    Blocks,
    Order,
    Counters,
    Reads,
    Accounts,
    Summary,
    Sizes,
    Measures,
    Map,
    Results,
    Status,
}
