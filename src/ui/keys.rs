//! The one table of keys. It also feeds the hint line and the help.

use crossterm::event::KeyCode::{
    self, Char, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Up,
};
use crossterm::event::{KeyEvent, KeyModifiers};

use super::Screen;

/// Where a variant holds a number, it is -1 for back or fewer and 1 for on or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Show(Screen),
    Help,
    Quit,
    PlayOrPause,
    Step(isize),
    Leap(isize),
    ToEnd(isize),
    Speed(isize),
    Block(isize),
    GoTo,
    Strategy(isize),
    Select(isize),
    Explain,
    Deselect,
    Workers(isize),
    Eic(isize),
    Delay,
    RunAgain,
}

pub(super) struct Binding {
    /// `None` for every screen.
    screen: Option<Screen>,
    pub label: &'static str,
    /// A word for the hint line, or nothing to leave it to the help.
    pub hint: &'static str,
    pub help: &'static str,
    keys: &'static [(KeyCode, Action)],
}

const fn bind(
    screen: Option<Screen>,
    [label, hint, help]: [&'static str; 3],
    keys: &'static [(KeyCode, Action)],
) -> Binding {
    Binding { screen, label, hint, help, keys }
}

const PAGE: Option<Screen> = Some(Screen::Page);
const WORKERS: Option<Screen> = Some(Screen::Workers);

/// The hint line takes these in order while they fit, and always the last two.
#[rustfmt::skip]
static BINDINGS: &[Binding] = {
    use Action::*;
    &[
        bind(None, ["space", "play", "play or pause"], &[(Char(' '), PlayOrPause)]),
        bind(None, ["←→", "step", "one step back or forward"],
            &[(Left, Step(-1)), (Right, Step(1))]),
        bind(PAGE, ["[ ]", "block", "previous or next block"],
            &[(Char('['), Block(-1)), (Char(']'), Block(1))]),
        bind(PAGE, ["s", "strategy", "next strategy; S for the previous one"],
            &[(Char('s'), Strategy(1)), (Char('S'), Strategy(-1))]),
        bind(PAGE, ["↑↓", "item", "select an item, to see its header and verdict"],
            &[(Up, Select(-1)), (Down, Select(1))]),
        bind(PAGE, ["e", "why", "explain the current item; e or Esc closes"],
            &[(Char('e'), Explain), (Enter, Explain), (Esc, Deselect)]),
        bind(PAGE, ["g", "go to", "go to a block, such as 12, or an item, such as 12,46"],
            &[(Char('g'), GoTo)]),
        bind(PAGE, ["PgUp PgDn", "pass", "previous or next pass"],
            &[(PageUp, Leap(-1)), (PageDown, Leap(1))]),
        bind(WORKERS, ["[ ]", "scrub", "a twentieth of the run back or forward"],
            &[(Char('['), Leap(-1)), (Char(']'), Leap(1)), (PageUp, Leap(-1)), (PageDown, Leap(1))]),
        bind(WORKERS, ["w W", "workers", "more or fewer workers"],
            &[(Char('w'), Workers(1)), (Char('W'), Workers(-1))]),
        bind(WORKERS, ["i I", "eic", "higher or lower effective_io_concurrency"],
            &[(Char('i'), Eic(1)), (Char('I'), Eic(-1))]),
        bind(WORKERS, ["d", "delay", "another simulated read delay, or none"],
            &[(Char('d'), Delay)]),
        bind(WORKERS, ["r", "run again", "run the scan again"], &[(Char('r'), RunAgain)]),
        bind(None, ["- +", "speed", "slower or faster"],
            &[(Char('-'), Speed(-1)), (Char('+'), Speed(1)), (Char('='), Speed(1))]),
        bind(None, ["Home End", "", "first or last step"], &[(Home, ToEnd(-1)), (End, ToEnd(1))]),
        bind(None, ["1 3", "", "the Page or the Workers screen"],
            &[(Char('1'), Show(Screen::Page)), (Char('3'), Show(Screen::Workers))]),
        bind(None, ["?", "help", "this help; any key closes it"], &[(Char('?'), Help)]),
        bind(None, ["q", "quit", "quit"], &[(Char('q'), Quit), (Char('Q'), Quit)]),
    ]
};

pub(super) fn bindings(screen: Screen) -> impl Iterator<Item = &'static Binding> {
    BINDINGS.iter().filter(move |binding| binding.screen.is_none_or(|only| only == screen))
}

pub(super) fn action(screen: Screen, key: KeyEvent) -> Option<Action> {
    let is_plain =
        key.modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT) != KeyModifiers::CONTROL;
    let mut keys = bindings(screen).flat_map(|binding| binding.keys);
    keys.find(|(code, _)| is_plain && *code == key.code).map(|&(_, action)| action)
}

/// In raw mode Ctrl-C is a key like any other.
pub(super) fn is_interrupt(key: KeyEvent) -> bool {
    key.code == Char('c') && key.modifiers.contains(KeyModifiers::CONTROL)
}
