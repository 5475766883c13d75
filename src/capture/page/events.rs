//! Turning what a backend's instructions touched into the events that our own scans emit.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::array::Array;
use super::stepper::{Phase, Place, Stepped, Touch};
use crate::heap::{ItemNumber, LinePointer, Page, Tuple};
use crate::machine::process::Access;
use crate::scan::seq::{Aim, Event, Op, Pass, Prefetch};

/// If the pointers of so many tuples are read before any header, they have a pass of their own.
const POINTERS_IN_A_PASS: usize = 4;

pub static PASSES: [&Pass; 4] = [&PRUNE, &POINTERS, &TEST, &CONSUME];

static PRUNE: Pass = Pass {
    title: "prune",
    purpose: "The server first prunes the page: it frees the row versions that no snapshot can see any more.",
    code: &[],
};
static POINTERS: Pass = Pass {
    title: "pointers",
    purpose: "The server reads the line pointers, before it looks at any tuple.",
    code: &[],
};
static TEST: Pass = Pass {
    title: "test",
    purpose: "The server tests each tuple's header, and lists the visible ones in rs_vistuples.",
    code: &[],
};
static CONSUME: Pass = Pass {
    title: "consume",
    purpose: "The executor takes the listed rows one by one, and works the query out on each.",
    code: &[(Op::Fetch, "")],
};

/// What one instruction did, with its number.
pub type Events = (usize, Vec<Event>);

struct Translator<'a> {
    page: Page<'a>,
    touches: &'a [Touch],
    array: Array,
    visible: HashSet<ItemNumber>,
    /// For each byte of the page, the item whose tuple holds it.
    owners: Vec<Option<ItemNumber>>,
    /// The items that have had each kind of event that comes only once.
    pruned: HashSet<ItemNumber>,
    tested: HashSet<ItemNumber>,
    hinted: HashSet<ItemNumber>,
    last_pointer: Option<ItemNumber>,
}

pub fn steps(stepped: &Stepped, page: Page) -> Result<Vec<Events>> {
    let mut translator = Translator::new(stepped, page);
    let mut found: Vec<(Phase, Events)> = Vec::new();
    for (position, touch) in stepped.touches.iter().enumerate() {
        let events = translator.events(position, touch);
        match (found.last_mut(), &events[..]) {
            (_, []) => {}
            // The loads of one tuple's fields are one step.
            (Some((_, (_, earlier))), [read @ Event::Read { .. }])
                if matches!(earlier[0], Event::Read { .. }) && earlier[0].item() == read.item() =>
            {
                earlier.extend(Some(*read).filter(|read| !earlier.contains(read)));
            }
            _ => found.push((touch.phase, (touch.instruction, events))),
        }
    }
    let all = || found.iter().flat_map(|(_, (_, events))| events);
    let is_read = |(phase, (_, events)): &(Phase, Events)| {
        *phase == Phase::Query && events[0].tuple_address().is_some()
    };
    ensure!(
        !translator.visible.is_empty() || !found.iter().any(is_read),
        "the query read rows that the page step had not listed in an array of two-byte item \
         numbers, so this build's page cannot be shown; capture its run instead"
    );
    let is_tuples = |event: &&Event| matches!(event, Event::Pointer(it) if page.pointer(*it).is_some_and(LinePointer::is_normal));
    let before_tests = all().take_while(|event| !matches!(event, Event::Test { .. }));
    let has_pointer_pass = translator.tested.is_empty()
        || before_tests.filter(is_tuples).count() >= POINTERS_IN_A_PASS;

    let (mut steps, mut current, mut has_tested) = (Vec::new(), None, false);
    for (phase, (instruction, events)) in found {
        has_tested |= matches!(events[0], Event::Test { .. });
        let pass = match phase {
            Phase::Pruning => &PRUNE,
            Phase::PageStep if has_pointer_pass && !has_tested => &POINTERS,
            Phase::PageStep => &TEST,
            Phase::Query => &CONSUME,
        };
        if current.replace(pass) != Some(pass) {
            steps.push((instruction, vec![Event::Begin(pass)]));
        }
        steps.push((instruction, events));
    }
    Ok(steps)
}

impl<'a> Translator<'a> {
    fn new(stepped: &'a Stepped, page: Page<'a>) -> Self {
        let mut owners = vec![None; page.bytes().len()];
        for (item, pointer) in
            page.pointers().filter(|it| page.valid_tuple(it.1).is_ok() && it.1.is_normal())
        {
            owners[pointer.offset()..][..pointer.length()].fill(Some(item));
        }
        let array = Array::find(stepped, page);
        let visible = array.stores.values().flatten().map(|&(item, _)| item).collect();
        let (pruned, tested, hinted, last_pointer) = Default::default();
        Self {
            page,
            touches: &stepped.touches,
            array,
            visible,
            owners,
            pruned,
            tested,
            hinted,
            last_pointer,
        }
    }

    /// The item whose pointer would lie at an offset, however many the page has.
    fn pointer_at(offset: usize) -> ItemNumber {
        ItemNumber((offset.saturating_sub(Page::HEADER_SIZE) / LinePointer::SIZE + 1) as u16)
    }

    fn events(&mut self, position: usize, touch: &Touch) -> Vec<Event> {
        let Place::Page(offset) = touch.place else {
            let stores = self.array.stores.get(&position).into_iter().flatten();
            let fetch =
                self.array.fetches.get(&position).map(|&(item, slot)| Event::Fetch { item, slot });
            return stores.map(|&(item, slot)| Event::Store { item, slot }).chain(fetch).collect();
        };
        if touch.access == Access::Prefetch {
            return vec![Event::Prefetch(self.prefetch(position, offset))];
        }
        let bytes = offset..self.owners.len().min(offset + touch.bytes);
        let pointers =
            bytes.clone().filter(|&byte| byte >= Page::HEADER_SIZE).map(Self::pointer_at);
        let pointers = pointers.filter(|&item| self.page.pointer(item).is_some());
        match (touch.phase, self.owners[offset]) {
            // Pruning moves tuples, so only the pointers that it reads can be told apart.
            (Phase::Pruning, _) => {
                pointers.filter(|&it| self.pruned.insert(it)).map(Event::Prune).collect()
            }
            (Phase::PageStep, None) => {
                let is_new = |item: &ItemNumber| self.last_pointer.replace(*item) != Some(*item);
                pointers.filter(is_new).map(Event::Pointer).collect()
            }
            (_, None) => Vec::new(),
            (phase, Some(item)) => {
                let address = self.page.pointer(item).map_or(0, LinePointer::offset);
                let is_of_test = phase == Phase::PageStep && offset - address < Tuple::T_BITS;
                Vec::from_iter(match touch.access {
                    Access::Write => self.hinted.insert(item).then_some(Event::Hint(item)),
                    _ if is_of_test => {
                        let visible = self.visible.contains(&item);
                        self.tested.insert(item).then_some(Event::Test { item, address, visible })
                    }
                    _ => Some(Event::Read { item, address: offset, length: bytes.len() }),
                })
            }
        }
    }

    /// The item that a byte of the page belongs to, and whether the byte is among the tuples.
    /// Padding belongs to the tuple below it.
    fn item_at(&self, offset: usize) -> (ItemNumber, bool) {
        let tuple = self.owners[..=offset].iter().rev().find_map(|it| *it);
        (tuple.unwrap_or(Self::pointer_at(offset)), tuple.is_some())
    }

    /// A compiler may put a prefetch before or after the load that it runs ahead of, so its
    /// distance is from the nearest load of another item.
    fn prefetch(&self, position: usize, address: usize) -> Prefetch {
        let target = (address < self.owners.len()).then(|| self.item_at(address));
        let load = |touch: &Touch| match (touch.place, touch.access) {
            (Place::Page(offset @ Page::HEADER_SIZE..), Access::Read)
                if target.is_none_or(|(item, _)| item != self.item_at(offset).0) =>
            {
                Some((touch.instruction.abs_diff(self.touches[position].instruction), offset))
            }
            _ => None,
        };
        let (earlier, later) = self.touches.split_at(position);
        let nearest = [earlier.iter().rev().find_map(load), later.iter().find_map(load)];
        let from = nearest.into_iter().flatten().min().map_or(Page::HEADER_SIZE, |it| it.1);
        let aim = target.map_or(Aim::LaterPage, |(item, is_tuple)| {
            let items_ahead = item.0.abs_diff(self.item_at(from).0.0);
            if is_tuple {
                Aim::Tuple { item, items_ahead }
            } else {
                Aim::Pointer { item, items_ahead }
            }
        });
        Prefetch { aim, address, from }
    }
}
