//! Compiling a [`Probe`] to eBPF, which the kernel checks before it runs it.
//!
//! A record is the time, the process's id, the tag, the values and perhaps the tail. Once one record
//! has not fitted in the buffer, all later ones are only counted, so those that arrive have no gap.

use super::probe::{Action, MAX_VALUES, Probe, SLOTS, Site, Start, Step, TAIL_BYTES, Tail, Value};

pub const HEAD_BYTES: usize = 16 + 8 * MAX_VALUES;
/// The key, among the followed processes, whose first slot counts the records that were lost.
pub const LOST_KEY: u32 = u32::MAX;
/// A tail's bytes are read in pieces, so that an unmapped page fails only the pieces on it.
const PIECE_BYTES: usize = 32;

/// What the programs of one capture share.
#[derive(Clone, Copy)]
pub struct Shared {
    /// The descriptors of the map of followed processes, and of the ring buffer.
    pub processes: i32,
    pub buffer: i32,
    /// The device and the inode of the namespace whose process ids are used.
    pub namespace: [u64; 2],
}

// Registers. Those from 6 on survive a helper's call.
const RESULT: u8 = 0;
const CONTEXT: u8 = 6;
const VALUE: u8 = 7;
const OWN_SLOTS: u8 = 8;
const LOST: u8 = 9;
const FRAME: u8 = 10;

// Places on the stack.
const REGISTERS_BYTES: i16 = 128;
const REGISTERS: i16 = -REGISTERS_BYTES;
const SCRATCH: i16 = REGISTERS - 8 * SLOTS as i16;
const IDS: i16 = SCRATCH - 8;
const PROCESS_ID: i16 = IDS + 4;
const RECORD: i16 = IDS - (HEAD_BYTES + TAIL_BYTES) as i16;

// Operation codes, as in the kernel's instruction-set.rst.
const ADD_CONSTANT: u8 = 0x07;
const ADD: u8 = 0x0f;
const MULTIPLY_CONSTANT: u8 = 0x27;
const MOVE_CONSTANT: u8 = 0xb7;
const MOVE: u8 = 0xbf;
const MOVE_32: u8 = 0xbc;
const LOAD_WIDE_CONSTANT: u8 = 0x18;
const LOAD_32: u8 = 0x61;
const LOAD_64: u8 = 0x79;
const STORE_CONSTANT_32: u8 = 0x62;
const STORE_CONSTANT_64: u8 = 0x7a;
const STORE_32: u8 = 0x63;
const STORE_64: u8 = 0x7b;
const ATOMIC_ADD_64: u8 = 0xdb;
const JUMP_IF_ZERO: u8 = 0x15;
const JUMP_UNLESS_ZERO: u8 = 0x55;
const JUMP_IF_UNEQUAL: u8 = 0x5d;
const CALL: u8 = 0x85;
const EXIT: u8 = 0x95;
/// Marks a wide constant as a map's descriptor.
const MAP_DESCRIPTOR: u8 = 1;
const NO_WAKEUP: i32 = 1;

#[derive(Clone, Copy)]
enum Helper {
    MapLookup = 1,
    MapUpdate = 2,
    Nanoseconds = 5,
    ReadUser = 112,
    ReadKernel = 113,
    ReadUserText = 114,
    IdsInNamespace = 120,
    RingOutput = 130,
}

#[derive(Clone, Copy)]
enum Argument {
    Number(i32),
    Wide(u64),
    Map(i32),
    Stack(i16),
    Register(u8),
}

struct Program {
    code: Vec<[u8; 8]>,
    shared: Shared,
}

pub fn compile(probe: &Probe, shared: Shared) -> Vec<[u8; 8]> {
    use Argument::*;
    let mut program = Program { code: Vec::new(), shared };
    program.emit(MOVE, CONTEXT, 1, 0, 0);
    let [device, inode] = shared.namespace.map(Wide);
    program.call(Helper::IdsInNamespace, &[device, inode, Stack(IDS), Number(8)]);
    let mut exits = vec![program.jump(JUMP_UNLESS_ZERO, RESULT, 0)];
    if !probe.follows() {
        exits.push(program.look_up(PROCESS_ID, OWN_SLOTS));
    }
    program.emit(STORE_CONSTANT_32, FRAME, 0, SCRATCH, LOST_KEY.cast_signed());
    exits.push(program.look_up(SCRATCH, LOST));
    // A function's probe is given the registers, and a system call's a pointer to them.
    if matches!(probe.site, Site::CallEntry | Site::CallReturn) {
        program.emit(LOAD_64, CONTEXT, CONTEXT, 0, 0);
    }
    let length = Number(REGISTERS_BYTES.into());
    program.call(Helper::ReadKernel, &[Stack(REGISTERS), length, Register(CONTEXT)]);
    for (condition, action) in &probe.rules {
        let skip = condition.as_ref().map(|(value, number)| {
            program.evaluate(value);
            program.set(1, Wide(*number));
            program.jump(JUMP_IF_UNEQUAL, VALUE, 1)
        });
        program.act(action);
        skip.into_iter().for_each(|jump| program.land(jump));
    }
    exits.into_iter().for_each(|jump| program.land(jump));
    program.set(RESULT, Number(0));
    program.emit(EXIT, 0, 0, 0, 0);
    program.code
}

impl Program {
    fn emit(&mut self, operation: u8, target: u8, source: u8, offset: i16, constant: i32) {
        let ([a, b], [c, d, e, f]) = (offset.to_le_bytes(), constant.to_le_bytes());
        self.code.push([operation, source << 4 | target, a, b, c, d, e, f]);
    }

    /// Emits a jump, and returns it for [`Self::land`].
    fn jump(&mut self, operation: u8, register: u8, other: u8) -> usize {
        self.emit(operation, register, other, 0, 0);
        self.code.len() - 1
    }

    /// Makes an earlier jump lead to the next instruction.
    fn land(&mut self, jump: usize) {
        let distance = (self.code.len() - jump - 1) as i16;
        self.code[jump][2..4].copy_from_slice(&distance.to_le_bytes());
    }

    fn set(&mut self, register: u8, argument: Argument) {
        let mut wide = |kind: u8, value: u64| {
            self.emit(LOAD_WIDE_CONSTANT, register, kind, 0, value as i32);
            self.emit(0, 0, 0, 0, (value >> 32) as i32);
        };
        match argument {
            Argument::Wide(value) => wide(0, value),
            Argument::Map(descriptor) => wide(MAP_DESCRIPTOR, descriptor as u64),
            Argument::Number(number) => self.emit(MOVE_CONSTANT, register, 0, 0, number),
            Argument::Register(other) => self.emit(MOVE, register, other, 0, 0),
            Argument::Stack(place) => {
                self.emit(MOVE, register, FRAME, 0, 0);
                self.emit(ADD_CONSTANT, register, 0, 0, place.into());
            }
        }
    }

    fn call(&mut self, helper: Helper, arguments: &[Argument]) {
        (1..).zip(arguments).for_each(|(register, &argument)| self.set(register, argument));
        self.emit(CALL, 0, 0, 0, helper as i32);
    }

    /// Points `register` at the slots of the key at `place`. Returns the jump for an unknown key.
    fn look_up(&mut self, place: i16, register: u8) -> usize {
        self.call(
            Helper::MapLookup,
            &[Argument::Map(self.shared.processes), Argument::Stack(place)],
        );
        self.emit(MOVE, register, RESULT, 0, 0);
        self.jump(JUMP_IF_ZERO, register, 0)
    }

    fn clear(&mut self, place: i16, bytes: usize) {
        for offset in (0..bytes as i16).step_by(8) {
            self.emit(STORE_CONSTANT_64, FRAME, 0, place + offset, 0);
        }
    }

    /// Leaves the value in the register [`VALUE`].
    fn evaluate(&mut self, value: &Value) {
        use Argument::*;
        match value.start {
            Start::Register(at) => self.emit(LOAD_64, VALUE, FRAME, REGISTERS + 8 * at as i16, 0),
            Start::Slot(slot) => self.emit(LOAD_64, VALUE, OWN_SLOTS, 8 * slot as i16, 0),
            Start::Constant(constant) => self.set(VALUE, Wide(constant)),
        }
        for &step in &value.steps {
            match step {
                Step::Add(more) => {
                    self.set(1, Wide(more));
                    self.emit(ADD, VALUE, 1, 0, 0);
                }
                Step::Multiply(factor) => self.emit(MULTIPLY_CONSTANT, VALUE, 0, 0, factor),
                Step::Low32 => self.emit(MOVE_32, VALUE, VALUE, 0, 0),
                Step::Load { bytes } => {
                    self.clear(SCRATCH, 8);
                    self.call(Helper::ReadUser, &[Stack(SCRATCH), Number(bytes), Register(VALUE)]);
                    self.emit(LOAD_64, VALUE, FRAME, SCRATCH, 0);
                }
            }
        }
    }

    fn act(&mut self, action: &Action) {
        use Argument::*;
        match action {
            Action::Record(tag, values, tail) => self.record(*tag, values, tail.as_ref()),
            Action::Keep(slot, value) => {
                self.evaluate(value);
                self.emit(STORE_64, OWN_SLOTS, VALUE, 8 * *slot as i16, 0);
            }
            Action::Follow => {
                self.clear(SCRATCH, 8 * SLOTS);
                let map = Map(self.shared.processes);
                self.call(Helper::MapUpdate, &[map, Stack(PROCESS_ID), Stack(SCRATCH), Number(0)]);
            }
        }
    }

    fn record(&mut self, tag: u32, values: &[Value], tail: Option<&Tail>) {
        use Argument::*;
        assert!(values.len() <= MAX_VALUES, "a record holds at most {MAX_VALUES} values");
        let length = HEAD_BYTES + tail.map_or(0, |_| TAIL_BYTES);
        self.clear(RECORD, length);
        self.call(Helper::Nanoseconds, &[]);
        self.emit(STORE_64, FRAME, RESULT, RECORD, 0);
        self.emit(LOAD_32, 1, FRAME, PROCESS_ID, 0);
        self.emit(STORE_32, FRAME, 1, RECORD + 8, 0);
        self.emit(STORE_CONSTANT_32, FRAME, 0, RECORD + 12, tag.cast_signed());
        for (place, value) in (RECORD + 16..).step_by(8).zip(values) {
            self.evaluate(value);
            self.emit(STORE_64, FRAME, VALUE, place, 0);
        }
        let start = RECORD + HEAD_BYTES as i16;
        match tail {
            None => {}
            Some(Tail::Text(address)) => {
                self.evaluate(address);
                let length = Number(TAIL_BYTES as i32);
                self.call(Helper::ReadUserText, &[Stack(start), length, Register(VALUE)]);
            }
            Some(Tail::Bytes(address)) => {
                self.evaluate(address);
                for place in (start..start + TAIL_BYTES as i16).step_by(PIECE_BYTES) {
                    let length = Number(PIECE_BYTES as i32);
                    self.call(Helper::ReadUser, &[Stack(place), length, Register(VALUE)]);
                    self.emit(ADD_CONSTANT, VALUE, 0, 0, PIECE_BYTES as i32);
                }
            }
        }
        self.emit(LOAD_64, 1, LOST, 0, 0);
        let after_a_loss = self.jump(JUMP_UNLESS_ZERO, 1, 0);
        let (buffer, length) = (Map(self.shared.buffer), Number(length as i32));
        self.call(Helper::RingOutput, &[buffer, Stack(RECORD), length, Number(NO_WAKEUP)]);
        let sent = self.jump(JUMP_IF_ZERO, RESULT, 0);
        self.land(after_a_loss);
        self.set(1, Number(1));
        self.emit(ATOMIC_ADD_64, LOST, 1, 0, 0);
        self.land(sent);
    }
}
