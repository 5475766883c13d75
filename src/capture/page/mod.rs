//! One page of a real sequential scan, from the start of its page step until the scan leaves it.

mod array;
mod events;
pub mod stepper;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;

pub use self::events::PASSES;
use self::stepper::{Stepped, Target};
use super::backend::Backend;
use super::program_lock::ProgramLock;
use super::session::Session;
use crate::heap::checksum::Checksums;
use crate::heap::{BlockNumber, ItemNumber, Page};
use crate::machine::process::{Child, Tracee, User};
use crate::progress::Progress;
use crate::scan::ScanInput;
use crate::scan::seq::Event;
use crate::source::{Relation, Source};

pub struct PageCapture {
    /// The page alone, as the page step left it.
    pub table: Arc<ScanInput>,
    /// `None` in a trace that was saved without values.
    pub sql: Option<String>,
    pub steps: Vec<Step>,
    /// Those with most instructions come first.
    pub functions: Vec<Function>,
    /// The pointers that pruning changed.
    pub pruned: usize,
    /// The prefetch instructions that named no page of the table.
    pub other_prefetches: usize,
    /// Whether the query took too many instructions to be stepped to the page's end.
    pub is_cut_short: bool,
}

#[derive(Clone)]
pub struct Step {
    pub events: Vec<Event>,
    /// The instructions so far, with the one that made these events.
    pub instructions: u32,
    /// That instruction's function, as a position in [`PageCapture::functions`].
    pub function: usize,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    /// Its own instructions, without those of its callees: within the page step, and after it.
    pub in_page_step: u32,
    pub in_query: u32,
}

impl Function {
    pub fn instructions(&self) -> u64 {
        u64::from(self.in_page_step) + u64::from(self.in_query)
    }
}

impl PageCapture {
    pub fn block(&self) -> BlockNumber {
        self.table.context.source.relation.block(0)
    }

    pub fn instructions(&self) -> u64 {
        self.functions.iter().map(Function::instructions).sum()
    }

    /// The instructions that have run by the end of a step, counted from 1. The last ends the page.
    pub fn instructions_by(&self, step: usize) -> u64 {
        match step.checked_sub(1) {
            None => 0,
            Some(_) if step >= self.steps.len() => self.instructions(),
            Some(position) => self.steps[position].instructions.into(),
        }
    }

    pub fn page_step_instructions(&self) -> u64 {
        self.functions.iter().map(|function| u64::from(function.in_page_step)).sum()
    }

    pub fn events(&self) -> impl Iterator<Item = Event> {
        self.steps.iter().flat_map(|step| step.events.iter().copied())
    }

    /// The items in the order in which their headers were first read for a visibility test.
    pub fn tested(&self) -> impl Iterator<Item = ItemNumber> {
        self.events().filter(|event| matches!(event, Event::Test { .. })).filter_map(|it| it.item())
    }

    /// The array's items in the order in which the query took them, and then any that it did not.
    pub fn vistuples(&self) -> Vec<ItemNumber> {
        let slot_of = |event| Some((event, Event::stored_slot(&event)?));
        let stored = self.events().filter_map(slot_of).sorted_by_key(|it| it.1);
        let fetched = self.events().filter(|event| matches!(event, Event::Fetch { .. }));
        let all = fetched.chain(stored.map(|(event, _)| event)).filter_map(|event| event.item());
        all.unique().collect()
    }

    /// The items whose hint bits the page step set.
    pub fn hinted(&self) -> impl Iterator<Item = ItemNumber> {
        self.events().filter(|event| matches!(event, Event::Hint(_))).filter_map(|it| it.item())
    }

    /// The byte that each prefetch named. Later pages count on from this one.
    pub fn prefetches(&self) -> impl Iterator<Item = usize> {
        self.events()
            .filter_map(|it| if let Event::Prefetch(it) = it { Some(it.address) } else { None })
    }

    /// Works out the events of a page of `table` from what its instructions touched.
    pub fn of(stepped: Stepped, table: Source, block: BlockNumber, sql: String) -> Result<Self> {
        let page = Page::new(&stepped.after)
            .map_err(|damage| anyhow!("block {block} is damaged: {damage}"))?;
        let pruned = Page::new(&stepped.before).map_or(0, |before| {
            // Pruning moves the tuples that it keeps, which changes no pointer's state.
            let state = |item| page.pointer(item).map(|pointer| pointer.state());
            before
                .pointers()
                .filter(|&(item, pointer)| state(item) != Some(pointer.state()))
                .count()
        });
        let relation = Relation::from_bytes_at(block, &stepped.after, table.relation.geometry())?;
        let source = Source { relation, checksums: Checksums::InMemory, ..table };
        let (functions, function_of) = stepped.functions();
        let step = |(number, events)| Step {
            events,
            instructions: number as u32 + 1,
            function: function_of(number),
        };
        Ok(Self {
            table: Arc::new(ScanInput::counting(source)?),
            sql: Some(sql),
            steps: events::steps(&stepped, page)?.into_iter().map(step).collect(),
            functions,
            pruned,
            other_prefetches: stepped.other_prefetches,
            is_cut_short: stepped.is_cut_short,
        })
    }
}

fn stop(pid: u32) -> Result<Tracee> {
    Tracee::stop(pid).map_err(|error| {
        anyhow!(
            "a server's process cannot be stepped, since ptrace failed: {error}; it needs \
             kernel.yama.ptrace_scope of 0 or 1, and in a container --cap-add SYS_PTRACE"
        )
    })
}

/// Tries to stop a child that runs as a private server would.
pub fn require_ptrace() -> Result<()> {
    let child =
        Child::idle(User::in_place_of_root()).context("cannot start a process to try it on")?;
    stop(child.id()).map(drop)
}

/// Runs the session's query until it has been stepped through `block` of the plan's table `number`.
pub(super) fn capture(
    mut session: Session,
    number: usize,
    table: Source,
    block: BlockNumber,
    predicts: bool,
    progress: &Progress,
) -> Result<PageCapture> {
    let (facts, name, sql) = (&session.facts, &table.name, session.sql.clone());
    let (filenode, blocks) = (facts.tables[number].filenode, facts.tables[number].blocks);
    ensure!(block.0 < blocks, "there is no block {block}; {name} has {}", table.relation.extent());
    let target = Target { filenode, block, geometry: facts.geometry()?, predicts };
    let backend = Backend::open(facts.pid, facts.started)?;
    let _lock = ProgramLock::for_stepping(backend.image.process, progress)?;
    let tracee = stop(facts.pid)?;
    let is_done = AtomicBool::new(false);
    let (stepped, ran) = thread::scope(|scope| {
        let is_wanted = || progress.check().is_ok() && !is_done.load(Relaxed);
        // The session ends with its query, and so does a backend that never gets to the block.
        let query = scope.spawn(move || session.run(&is_wanted));
        let stepped = stepper::step_through(&backend, tracee, target, progress);
        is_done.store(true, Relaxed);
        (stepped, query.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let stepped = match stepped? {
        Some(stepped) => stepped,
        None => ran.map(|_| None)?.with_context(|| {
            format!("the query ended before it scanned block {block} of {name}; choose an earlier one, or drop its LIMIT")
        })?,
    };
    PageCapture::of(stepped, table, block, sql)
}
