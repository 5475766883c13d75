//! What a passive probe does: where it fires, what it reads, and what it records.
//!
//! A probe only reads, and only in a process that is *followed*. A read that fails gives zeros.

/// The most values in a record.
pub const MAX_VALUES: usize = 4;
/// The length of the bytes or the text that may follow them.
pub const TAIL_BYTES: usize = 128;
/// The values that each followed process can keep between probes. They start as 0.
pub const SLOTS: usize = 3;
/// The positions in the kernel's `pt_regs` of `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`.
const ARGUMENTS: [usize; 6] = [14, 13, 12, 11, 9, 8];

pub struct Probe {
    pub site: Site,
    pub rules: Vec<Rule>,
}

/// An action, which is carried out unless the value differs from the number.
pub type Rule = (Option<(Value, u64)>, Action);

/// How many of a function's arguments these rules need, counted from the first.
pub fn arguments_read(rules: &[Rule]) -> usize {
    let mut values = Vec::new();
    for (condition, action) in rules {
        values.extend(condition.iter().map(|(value, _)| value));
        match action {
            Action::Record(_, recorded, tail) => {
                values.extend(recorded);
                values.extend(tail.iter().map(|(Tail::Bytes(value) | Tail::Text(value))| value));
            }
            Action::Keep(_, value) => values.push(value),
            Action::Follow => {}
        }
    }
    let is_read = |&at: &usize| values.iter().any(|it| it.start == Start::Register(at));
    ARGUMENTS.iter().rposition(is_read).map_or(0, |last| last + 1)
}

impl Probe {
    pub fn follows(&self) -> bool {
        self.rules.iter().any(|(_, action)| matches!(action, Action::Follow))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Site {
    /// The start of the function at this offset in the program's file.
    Entry(u64),
    Return(u64),
    /// The start of any system call.
    CallEntry,
    CallReturn,
}

pub enum Action {
    /// Sends a record with this tag.
    Record(u32, Vec<Value>, Option<Tail>),
    /// Keeps a value in a slot.
    Keep(usize, Value),
    /// Follows the process from now on. A probe with this action fires in any process.
    Follow,
}

pub enum Tail {
    /// The bytes at this address.
    Bytes(Value),
    /// The text at this address, which ends with a zero byte.
    Text(Value),
}

/// A number that a probe works out: where it starts from, and the steps from there.
#[derive(Clone)]
pub struct Value {
    pub(super) start: Start,
    pub(super) steps: Vec<Step>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    /// A register, by its position in the kernel's `pt_regs`.
    Register(usize),
    Slot(usize),
    Constant(u64),
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    Add(u64),
    Multiply(i32),
    Low32,
    Load { bytes: i32 },
}

impl Value {
    fn from(start: Start) -> Self {
        Self { start, steps: Vec::new() }
    }

    fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// A function's argument, from 0.
    pub fn argument(number: usize) -> Self {
        Self::from(Start::Register(ARGUMENTS[number]))
    }

    /// A system call's argument, from 0. The fourth is in `r10`.
    pub fn call_argument(number: usize) -> Self {
        Self::from(Start::Register([14, 13, 12, 7][number]))
    }

    /// A system call's number, which is `orig_rax`.
    pub fn call_number() -> Self {
        Self::from(Start::Register(15))
    }

    /// What a function or a system call returned, which is `rax`.
    pub fn result() -> Self {
        Self::from(Start::Register(10))
    }

    pub fn slot(number: usize) -> Self {
        Self::from(Start::Slot(number))
    }

    pub fn constant(value: u64) -> Self {
        Self::from(Start::Constant(value))
    }

    pub fn plus(self, more: u64) -> Self {
        self.then(Step::Add(more))
    }

    pub fn times(self, factor: i32) -> Self {
        self.then(Step::Multiply(factor))
    }

    /// An `int` in a register, whose upper half is undefined.
    pub fn low_32(self) -> Self {
        self.then(Step::Low32)
    }

    /// The four bytes at this address.
    pub fn load_32(self) -> Self {
        self.then(Step::Load { bytes: 4 })
    }

    /// The eight bytes at this address.
    pub fn load_64(self) -> Self {
        self.then(Step::Load { bytes: 8 })
    }
}
