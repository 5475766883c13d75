//! The one table of keys. It also feeds the hint line and the help.

use crossterm::event::KeyCode::{
    self, BackTab, Backspace, Char, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right,
    Tab, Up,
};
use crossterm::event::{KeyEvent, KeyModifiers};

use self::Scope::{Everywhere, InLesson, On, OutsideList};
use super::ScreenId::{Bench, Bitmap, Chunks, Grid, Item, Page, Race, Rows};
use crate::survey::Measure;
use crate::ui::{Panel, ScreenId};

/// Where a variant holds a number, it is -1 for back or fewer and 1 for on or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Show(ScreenId),
    ShowTab(super::Tab),
    Help,
    Glossary,
    Quit,
    PlayOrPause,
    Step(isize),
    Leap(isize),
    ToEnd(isize),
    Speed(isize),
    Block(isize),
    GoTo,
    Strategy(isize),
    Distance(isize),
    Direction,
    Latency,
    Pace,
    Select(isize),
    Explain,
    Deselect,
    Lanes(isize),
    Workers(isize),
    Eic(isize),
    Delay,
    Cache,
    WorkMem,
    Flag,
    IoMethod,
    Hits,
    Sequential,
    Variant(isize),
    Compare,
    OtherSide,
    Example,
    Fault(isize),
    Divergence,
    Zoom(isize),
    Open,
    Halving(isize),
    RunAgain,
    Stop,
    Table,
    Placement,
    View,
    Detail(Panel),
    Inspect,
    Version(isize),
    EditSnapshot,
    StepSnapshot(isize),
    Fetch,
    Jump(Measure),
    Back,
    Search,
    Present,
    Record,
    Screenshot,
    NextStep,
    PreviousStep,
    RepeatStep,
    NextLesson,
    TakeControls,
    /// A choice of a lesson's question, from 1.
    Guess(usize),
}

impl Action {
    /// A lesson may come from anyone, so it may do only what is listed here: nothing that writes a
    /// file, drops one from the OS cache or starts a program.
    #[rustfmt::skip]
    pub fn is_open_to_lessons(self, screen: ScreenId) -> bool { use Action::*;
        let only_looks = matches!(
            self,
            Show(_) | ShowTab(_) | Help | Glossary | Present | PlayOrPause | Step(_) | Leap(_) | ToEnd(_) | Speed(_)
                | Block(_) | GoTo | Select(_) | Explain | Deselect | Zoom(_) | Fault(_) | Halving(_)
                | Divergence | View | Detail(_) | Pace | OtherSide | Compare | Stop | Inspect | Version(_) | Jump(_)
                | EditSnapshot | StepSnapshot(_) | Back | Search
        );
        let only_reads = matches!(
            self,
            Strategy(_) | Distance(_) | Direction | Latency | Lanes(_) | Workers(_) | Eic(_) | Delay
                | WorkMem | Flag | IoMethod | Hits | Sequential | Variant(_) | Example | Table | Placement | Fetch | Open | RunAgain
        );
        only_looks || only_reads && screen != Grid
    }
}

/// Where a binding applies.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    On(&'static [ScreenId]),
    Everywhere,
    /// Every screen but the list of tables, where a letter starts a search.
    OutsideList,
    /// While a lesson has the controls. These bindings come before the screen's.
    InLesson,
}

pub struct Binding {
    scope: Scope,
    pub label: &'static str,
    /// A word for the hint line, or nothing to leave the key to the help.
    pub hint: &'static str,
    /// A line for the help, or nothing to leave the key out of its list.
    pub help: &'static str,
    keys: &'static [(KeyCode, Action)],
}

const fn bind(
    scope: Scope,
    [label, hint, help]: [&'static str; 3],
    keys: &'static [(KeyCode, Action)],
) -> Binding {
    Binding { scope, label, hint, help, keys }
}

#[derive(Clone, Copy)]
pub struct Hint {
    pub label: &'static str,
    pub meaning: &'static str,
    /// The key that a click on the hint presses.
    pub key: Option<KeyCode>,
}

const PLAYED: Scope = On(&[Page, ScreenId::Block, Race, Bitmap, Chunks]);
const PAGE: Scope = On(&[Page]);
const PAGE_OR_BLOCK: Scope = On(&[Page, ScreenId::Block]);
const ITEM: Scope = On(&[Item]);
const ROWS: Scope = On(&[Rows]);
const TABLE: Scope = On(&[ScreenId::Table]);
const LIST: Scope = On(&[ScreenId::List]);
const GRID: Scope = On(&[Grid]);
const RACE: Scope = On(&[Race]);
const PAGE_OR_RACE: Scope = On(&[Page, Race]);
const WORKERS: Scope = On(&[Bitmap, Chunks]);
const BITMAP: Scope = On(&[Bitmap]);
const CHUNKS: Scope = On(&[Chunks]);
const BENCH: Scope = On(&[Bench]);

/// The hint line takes these in order while they fit, and always the last two.
#[rustfmt::skip]
static BINDINGS: &[Binding] = {
    use Action::*;
    const SNAPSHOT_STEPS: &[(KeyCode, Action)] = &[
        (Char('<'), StepSnapshot(-1)), (Char('>'), StepSnapshot(1)),
        (Char(','), StepSnapshot(-1)), (Char('.'), StepSnapshot(1)),
    ];
    &[
        bind(PLAYED, ["space", "play", "play or pause"], &[(Char(' '), PlayOrPause)]),
        bind(ROWS, ["↑↓", "row", "select a version of a row; PgUp and PgDn move by ten"],
            &[(Up, Select(-1)), (Down, Select(1)), (PageUp, Leap(-1)), (PageDown, Leap(1))]),
        bind(ROWS, ["< >", "move A", "move snapshot A back or on, by one transaction"], SNAPSHOT_STEPS),
        bind(ROWS, ["s", "edit A", "edit snapshot A, and watch its verdicts change"],
            &[(Char('s'), EditSnapshot)]),
        bind(ROWS, ["Esc", "scan", "watch this page being scanned"],
            &[(Esc, Back), (Char('w'), Back), (Char('1'), Back)]),
        bind(ITEM, ["←→", "item", "previous or next item; also ↑ and ↓"],
            &[(Left, Select(-1)), (Right, Select(1)), (Up, Select(-1)), (Down, Select(1))]),
        bind(ITEM, ["tab", "view", "why it is visible or not, its values, or its bytes"], &[(Tab, View)]),
        bind(ITEM, ["s", "snapshot", "edit the snapshot, and watch the verdicts change"],
            &[(Char('s'), EditSnapshot)]),
        bind(ITEM, ["< >", "time", "move the snapshot back or on, by one transaction"],
            SNAPSHOT_STEPS),
        bind(ITEM, ["Esc", "back", "back to the scan"], &[(Esc, Back), (Char('i'), Back)]),
        bind(ITEM, ["1", "", ""], &[(Char('1'), Back)]),
        bind(On(&[Item, Rows]), ["v V", "version", "the row's next or previous version"],
            &[(Char('v'), Version(1)), (Char('V'), Version(-1))]),
        bind(ITEM, ["PgUp PgDn", "", "scroll the values or the bytes"], &[(PageUp, Leap(-1)), (PageDown, Leap(1))]),
        bind(TABLE, ["←→↑↓", "move", "select a cell of the map; Home and End go all the way"],
            &[(Left, Step(-1)), (Right, Step(1)), (Up, Select(-1)), (Down, Select(1)),
              (Home, ToEnd(-1)), (End, ToEnd(1))]),
        bind(TABLE, ["Enter", "watch", "watch the scan of that block, on Page"], &[(Enter, Open)]),
        bind(TABLE, ["d f o h", "jump", "the most dead, least filled, least ordered or most HOT block"],
            &[(Char('d'), Jump(Measure::Dead)), (Char('f'), Jump(Measure::Fill)),
              (Char('o'), Jump(Measure::Disorder)), (Char('h'), Jump(Measure::Hot))]),
        bind(TABLE, ["a x c", "", "an all-visible, a damaged or a changed block"],
            &[(Char('a'), Jump(Measure::AllVisible)), (Char('x'), Jump(Measure::Damage)),
              (Char('c'), Jump(Measure::Changed))]),
        bind(TABLE, ["t", "tables", "choose another table from the list"], &[(Char('t'), Show(ScreenId::List))]),
        bind(TABLE, ["tab", "measure", "map the next measure"], &[(Tab, View)]),
        bind(LIST, ["↑↓", "table", "select a table; also PgUp, PgDn, Home and End"],
            &[(Up, Select(-1)), (Down, Select(1)), (PageUp, Leap(-1)), (PageDown, Leap(1)),
              (Home, ToEnd(-1)), (End, ToEnd(1))]),
        bind(LIST, ["Enter", "open", "open it, or list its partitions"], &[(Enter, Open)]),
        bind(LIST, ["/", "search", "search; so does typing a letter other than q"], &[(Char('/'), Search)]),
        bind(LIST, ["Esc", "back", "end the search, or go back"], &[(Esc, Back)]),
        bind(RACE, ["r", "race", "time them at full speed, over the whole table; Esc stops"],
            &[(Char('r'), RunAgain), (Esc, Stop)]),
        bind(CHUNKS, ["n", "ramp-down", "the next halving of a chunk; N for the previous one"],
            &[(Char('n'), Halving(1)), (Char('N'), Halving(-1))]),
        bind(BITMAP, ["e", "examples", "six faults beside their fixes, and then your table again"],
            &[(Char('e'), Example)]),
        bind(On(&[ScreenId::Block]), ["Esc", "back", "back to Workers"], &[]),
        bind(GRID, ["←→↑↓", "cell", "select a cell; more variants lie to the right"],
            &[(Left, Step(-1)), (Right, Step(1)), (Up, Select(-1)), (Down, Select(1))]),
        bind(GRID, ["Enter", "watch", "run that cell again on Workers, beside its baseline"], &[(Enter, Open)]),
        bind(BITMAP, ["v", "variant", "next variant; V for the previous one"],
            &[(Char('v'), Variant(1)), (Char('V'), Variant(-1))]),
        bind(BITMAP, ["c", "compare", "add or remove a side, such as a server's model; Tab changes side"],
            &[(Char('c'), Compare), (Tab, OtherSide), (BackTab, OtherSide)]),
        bind(BITMAP, ["n", "late", "the next fault; N the previous; x where the sides' calls differ"],
            &[(Char('n'), Fault(1)), (Char('N'), Fault(-1)), (Char('x'), Divergence)]),
        bind(BITMAP, ["↑↓", "block", "select a block; Enter opens it on Page, Esc lets go"],
            &[(Up, Select(-1)), (Down, Select(1)), (Enter, Open), (Esc, Deselect)]),
        bind(PLAYED, ["←→", "step", "one step back or forward; Home and End go all the way"],
            &[(Left, Step(-1)), (Right, Step(1)), (Home, ToEnd(-1)), (End, ToEnd(1))]),
        bind(On(&[Page, Item]), ["w", "rows", "show this page as rows, under two snapshots"],
            &[(Char('w'), Show(Rows))]),
        bind(On(&[Page, ScreenId::Block, Item, Rows, ScreenId::Table]), ["[ ]", "block", "previous or next block"],
            &[(Char('['), Block(-1)), (Char(']'), Block(1))]),
        bind(RACE, ["tab", "lane", "select the next lane; also ↑ and ↓"],
            &[(Tab, Select(1)), (BackTab, Select(-1)), (Up, Select(-1)), (Down, Select(1))]),
        bind(PAGE_OR_RACE, ["s", "strategy", "next strategy; S for the previous one"],
            &[(Char('s'), Strategy(1)), (Char('S'), Strategy(-1))]),
        bind(PAGE_OR_BLOCK, ["v", "detail", "addresses, the code or functions, prefetches, or times"], &[(Char('v'), View)]),
        bind(RACE, ["v m", "view", "v: addresses across pages; m: run by steps, or by time"],
            &[(Char('v'), View), (Char('m'), Pace)]),
        bind(On(&[Page, Rows, ScreenId::Table]), ["i", "inspect", "an item's values, bytes and versions; edit the snapshot"],
            &[(Char('i'), Inspect), (Enter, Inspect)]),
        bind(PAGE_OR_BLOCK, ["↑↓", "item", "select an item; e takes the current one, and Esc lets go"],
            &[(Up, Select(-1)), (Down, Select(1)), (Char('e'), Explain), (Enter, Explain), (Esc, Deselect)]),
        bind(On(&[Page, Item, Rows, ScreenId::Table]), ["r", "refetch", "fetch the table again, and mark what changed"],
            &[(Char('r'), Fetch)]),
        bind(PAGE_OR_RACE, ["d D", "distance", "prefetch farther or nearer"],
            &[(Char('d'), Distance(1)), (Char('D'), Distance(-1))]),
        bind(PAGE, ["l", "loads", "mark the items whose header had to wait for memory"],
            &[(Char('l'), Latency)]),
        bind(PAGE_OR_RACE, ["b", "backward", "scan backward, or forward again"],
            &[(Char('b'), Direction)]),
        bind(ROWS, ["←→", "columns", "scroll the table's columns"], &[(Left, Step(-1)), (Right, Step(1))]),
        bind(On(&[Page, Item, Rows]), ["g", "go to", "go to a block, such as 12, or an item, such as 12,46"],
            &[(Char('g'), GoTo)]),
        bind(PAGE_OR_BLOCK, ["PgUp PgDn", "pass", "previous or next pass"],
            &[(PageUp, Leap(-1)), (PageDown, Leap(1))]),
        bind(RACE, ["a x", "lanes", "add a lane, or remove the selected one"],
            &[(Char('a'), Lanes(1)), (Char('x'), Lanes(-1))]),
        bind(RACE, ["[ ]", "block", "previous or next block"],
            &[(Char('['), Block(-1)), (Char(']'), Block(1))]),
        bind(WORKERS, ["w W", "workers", "more or fewer workers"],
            &[(Char('w'), Workers(1)), (Char('W'), Workers(-1))]),
        bind(BITMAP, ["i I", "eic", "higher or lower effective_io_concurrency"],
            &[(Char('i'), Eic(1)), (Char('I'), Eic(-1))]),
        bind(BITMAP, ["z Z", "zoom", "zoom out or in, in time and in blocks"],
            &[(Char('z'), Zoom(-1)), (Char('Z'), Zoom(1))]),
        bind(BITMAP, ["t b l", "details", "where the time went; the index and its bitmap; the loop's code"],
            &[(Char('t'), Detail(Panel::Accounts)), (Char('b'), Detail(Panel::Bits)), (Char('l'), Detail(Panel::Code))]),
        bind(BITMAP, ["m", "seq scan", "watch a parallel sequential scan instead"],
            &[(Char('m'), Show(Chunks))]),
        bind(CHUNKS, ["m", "bitmap", "watch a parallel bitmap scan instead"],
            &[(Char('m'), Show(Bitmap))]),
        bind(WORKERS, ["[ ]", "scrub", "a twentieth of the run back or forward"],
            &[(Char('['), Leap(-1)), (Char(']'), Leap(1)), (PageUp, Leap(-1)), (PageDown, Leap(1))]),
        bind(BITMAP, ["o d", "storage", "o: warm, cold or resident; d: a simulated read delay"],
            &[(Char('o'), Cache), (Char('d'), Delay)]),
        bind(BITMAP, ["a h s", "", "a: io_method; h: hits in shared_buffers; s: scan every block"],
            &[(Char('a'), IoMethod), (Char('h'), Hits), (Char('s'), Sequential)]),
        bind(BITMAP, ["k f", "", "k: work_mem; f: the recheck flag, under --skip-fetch"],
            &[(Char('k'), WorkMem), (Char('f'), Flag)]),
        bind(On(&[Bench, Grid]), ["r", "run", "start, or run again"], &[(Char('r'), RunAgain)]),
        bind(BENCH, ["", "", ""], &[(Char(' '), RunAgain), (Enter, RunAgain)]),
        bind(BENCH, ["m", "bitmap", "Plageman's benchmark of bitmap scans"], &[(Char('m'), Show(Grid))]),
        bind(BENCH, ["v", "view", "bars, Freund's table, intervals, or waits for memory"],
            &[(Char('v'), View), (Tab, View)]),
        bind(WORKERS, ["r", "run again", "run again"],
            &[(Char('r'), RunAgain)]),
        bind(On(&[Bench, Grid]), ["x", "stop", "stop, and keep the figures so far"],
            &[(Char('x'), Stop), (Esc, Stop)]),
        bind(GRID, ["m", "seq", "Freund's benchmark of sequential scans"], &[(Char('m'), Show(Bench))]),
        bind(GRID, ["c", "compare", "against the first variant, or the preceding one"], &[(Char('c'), Compare)]),
        bind(On(&[Race, Chunks, Bench]),
            ["t", "table", "run on this table, or on a generated large one"], &[(Char('t'), Table)]),
        bind(On(&[Race, Bench]),
            ["p", "placement", "time the pages in order, shuffled, or in their file"],
            &[(Char('p'), Placement)]),
        bind(BENCH, ["↑↓", "memory", "another memory policy's figures"],
            &[(Up, Select(-1)), (Down, Select(1))]),
        bind(PLAYED, ["- +", "speed", "slower or faster"],
            &[(Char('-'), Speed(-1)), (Char('+'), Speed(1)), (Char('='), Speed(1))]),
        bind(Everywhere, ["1 to 5", "", "the Page, Race, Workers, Bench or Table screen"],
            &[(Char('1'), ShowTab(super::Tab::Page)), (Char('2'), ShowTab(super::Tab::Race)),
              (Char('3'), ShowTab(super::Tab::Workers)), (Char('4'), ShowTab(super::Tab::Bench)),
              (Char('5'), ShowTab(super::Tab::Table))]),
        bind(OutsideList, ["G", "", "glossary"], &[(Char('G'), Glossary)]),
        bind(OutsideList, ["F", "", "presenter"], &[(Char('F'), Present)]),
        bind(OutsideList, ["R", "", "record"], &[(Char('R'), Record)]),
        bind(OutsideList, ["P", "", "screenshot"], &[(Char('P'), Screenshot)]),
        bind(InLesson, ["→", "", ""],
            &[(Right, NextStep), (Enter, NextStep), (Char(' '), NextStep), (PageDown, NextStep)]),
        bind(InLesson, ["←", "", ""],
            &[(Left, PreviousStep), (Backspace, PreviousStep), (PageUp, PreviousStep)]),
        bind(InLesson, ["L", "", ""], &[(Char('L'), RepeatStep)]),
        bind(InLesson, ["n", "", ""], &[(Char('n'), NextLesson)]),
        bind(InLesson, ["t", "", ""], &[(Char('t'), TakeControls)]),
        bind(InLesson, ["1 to 5", "", ""], &[(Char('1'), Guess(1)), (Char('2'), Guess(2)),
            (Char('3'), Guess(3)), (Char('4'), Guess(4)), (Char('5'), Guess(5))]),
        bind(Everywhere, ["?", "help", "this help; any key closes it"], &[(Char('?'), Help)]),
        bind(Everywhere, ["q", "quit", "quit"], &[(Char('q'), Quit), (Char('Q'), Quit)]),
    ]
};

/// Each key that is not a plain character: how it is shown, and its names in a lesson.
pub const KEY_NAMES: [(KeyCode, &str, &[&str]); 13] = [
    (Char(' '), "space", &["space"]),
    (Enter, "Enter", &["enter"]),
    (Esc, "Esc", &["esc"]),
    (Tab, "Tab", &["tab"]),
    (Backspace, "Backspace", &["backspace"]),
    (Left, "←", &["left", "←"]),
    (Right, "→", &["right", "→"]),
    (Up, "↑", &["up", "↑"]),
    (Down, "↓", &["down", "↓"]),
    (Home, "Home", &["home"]),
    (End, "End", &["end"]),
    (PageUp, "PgUp", &["pgup", "pageup"]),
    (PageDown, "PgDn", &["pgdn", "pagedown"]),
];

impl Binding {
    /// Whether the help names the key on its border, and not in its list.
    pub fn is_on_border(&self) -> bool {
        self.scope == OutsideList
    }

    fn action_of(&self, key: KeyEvent) -> Option<Action> {
        Some(self.keys.iter().find(|(code, _)| Some(*code) == plain(key))?.1)
    }
}

impl Hint {
    /// A hint for the first key of an action.
    pub fn of(action: Action, meaning: &'static str) -> Self {
        let key = |binding: &Binding| {
            Some((binding.label, binding.keys.iter().find(|key| key.1 == action)?.0))
        };
        let (label, key) = BINDINGS.iter().find_map(key).unzip();
        Self { label: label.unwrap_or_default(), meaning, key }
    }
}

pub fn bindings(screen: ScreenId) -> impl Iterator<Item = &'static Binding> {
    BINDINGS.iter().filter(move |binding| match binding.scope {
        On(screens) => screens.contains(&screen),
        Everywhere => true,
        OutsideList => screen != ScreenId::List,
        InLesson => false,
    })
}

/// A key's action on a screen, and its word on the hint line.
pub fn action(screen: ScreenId, key: KeyEvent) -> Option<(Action, &'static str)> {
    bindings(screen).find_map(|binding| Some((binding.action_of(key)?, binding.hint)))
}

pub fn lesson_action(key: KeyEvent) -> Option<Action> {
    BINDINGS.iter().filter(|it| it.scope == InLesson).find_map(|it| it.action_of(key))
}

pub fn name(code: KeyCode) -> String {
    KEY_NAMES.iter().find(|key| key.0 == code).map_or(code.to_string(), |key| key.1.into())
}

/// The name of an action's first key.
pub fn name_of(action: Action) -> String {
    Hint::of(action, "").key.map(name).unwrap_or_default()
}

/// A screen's hints. A click on one for two opposite keys presses the key that goes forward.
pub fn hints(screen: ScreenId) -> impl Iterator<Item = Hint> {
    bindings(screen).filter(|binding| !binding.hint.is_empty()).map(|binding| {
        let goes_back = |action: &Action| {
            use Action::*;
            matches!(
                action,
                Step(-1) | Leap(-1) | Block(-1) | Select(-1) | Speed(-1) | StepSnapshot(-1)
            )
        };
        let key = binding.keys.iter().find(|(_, action)| !goes_back(action)).map(|key| key.0);
        Hint { label: binding.label, meaning: binding.hint, key }
    })
}

/// A key's code, unless it was pressed with Ctrl. AltGr, which comes as Ctrl and Alt, counts.
pub fn plain(key: KeyEvent) -> Option<KeyCode> {
    let held = key.modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT);
    (held != KeyModifiers::CONTROL).then_some(key.code)
}

/// In raw mode Ctrl-C is a key like any other.
pub fn is_interrupt(key: KeyEvent) -> bool {
    key.code == Char('c') && key.modifiers.contains(KeyModifiers::CONTROL)
}

/// In raw mode Ctrl-Z is a key too.
pub fn is_suspend(key: KeyEvent) -> bool {
    key.code == Char('z') && key.modifiers == KeyModifiers::CONTROL
}
