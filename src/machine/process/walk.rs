//! Following a stopped process instruction by instruction.
//!
//! One step under ptrace takes over 30 µs in a virtual machine, and a page has 100,000 of them. So
//! the path through plain integer instructions is worked out ahead, the process then really runs
//! that stretch up to a breakpoint, and all its registers must be as predicted there. Any other
//! instruction is stepped. Nothing is ever written to the process but that breakpoint.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::rc::Rc;

use anyhow::{Result, ensure};

use super::image::Image;
use super::instruction::{Instruction, Registers};
use super::interpreter::{Memory, interpret};
use super::system::Tracee;

/// Memory is copied in aligned pieces of this size, which no mapping's edge cuts.
const PIECE_BYTES: usize = 1024;

/// The process did not do what was predicted, as it may not if a signal has come.
#[derive(Debug, thiserror::Error)]
#[error("the process did not take the path that was worked out for it")]
pub struct Mispredicted;

/// A process's memory as it will be, if it runs as predicted.
struct Prediction<'a> {
    image: &'a Image,
    /// Memory that another process may change at any moment, less the part in `steady`.
    shared: Vec<Range<u64>>,
    steady: Range<u64>,
    pieces: HashMap<u64, Box<[u8; PIECE_BYTES]>>,
}

impl Prediction<'_> {
    fn bytes(&mut self, address: u64, count: usize) -> Option<&mut [u8]> {
        let offset = address as usize % PIECE_BYTES;
        let start = address - offset as u64;
        let piece = match self.pieces.entry(start) {
            Entry::Occupied(piece) => piece.into_mut(),
            Entry::Vacant(_)
                if !self.steady.contains(&start)
                    && self.shared.iter().any(|it| it.contains(&start)) =>
            {
                return None;
            }
            Entry::Vacant(place) => place.insert(Box::new(self.image.read(start).ok()?)),
        };
        piece.get_mut(offset..offset + count)
    }
}

impl Memory for Prediction<'_> {
    fn load(&mut self, address: u64, bytes: usize) -> Option<u64> {
        let mut value = [0; 8];
        value[..bytes].copy_from_slice(self.bytes(address, bytes)?);
        Some(u64::from_le_bytes(value))
    }

    fn store(&mut self, address: u64, bytes: usize, value: u64) -> Option<()> {
        self.bytes(address, bytes).map(|place| place.copy_from_slice(&value.to_le_bytes()[..bytes]))
    }
}

pub struct Walk<'a> {
    tracee: &'a mut Tracee,
    /// The registers before the current instruction.
    pub now: Registers,
    /// `None` if every instruction is stepped.
    prediction: Option<Prediction<'a>>,
    image: &'a Image,
    decoded: HashMap<u64, Rc<Instruction>>,
    /// The addresses of the instructions that have been predicted, and have not run yet.
    ahead: Vec<u64>,
}

impl<'a> Walk<'a> {
    /// Starts where `tracee` is stopped, which is at `now`. With `steady`, which is shared memory that
    /// no other process changes meanwhile, instructions are predicted.
    pub fn new(
        tracee: &'a mut Tracee,
        image: &'a Image,
        now: Registers,
        steady: Option<Range<u64>>,
    ) -> Self {
        let predict = |steady| Prediction {
            image,
            shared: image.process.shared_memory(),
            steady,
            pieces: HashMap::new(),
        };
        Self {
            tracee,
            now,
            prediction: steady.map(predict),
            image,
            decoded: HashMap::new(),
            ahead: Vec::new(),
        }
    }

    /// The instruction that is about to run.
    pub fn instruction(&mut self) -> Result<Rc<Instruction>> {
        let ip = self.now.ip;
        Ok(Rc::clone(match self.decoded.entry(ip) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(Rc::new(Instruction::decode(
                &self.image.read::<{ Instruction::MAX_BYTES }>(ip)?,
                ip,
            ))),
        }))
    }

    /// Goes on to the next instruction. Returns false if the process has ended.
    pub fn advance(&mut self) -> Result<bool> {
        let instruction = self.instruction()?;
        let predicted =
            self.prediction.as_mut().and_then(|memory| interpret(&instruction, self.now, memory));
        if let Some(next) = predicted {
            self.ahead.push(std::mem::replace(&mut self.now, next).ip);
            return Ok(true);
        }
        self.catch_up()?;
        // A step would stop after each round of a repeated instruction.
        let next = match instruction.is_repeated() {
            true => self.tracee.run_to(instruction.decoded.next_ip())?,
            false => self.tracee.step()?,
        };
        self.now = next.unwrap_or(self.now);
        Ok(next.is_some())
    }

    /// Runs the process up to the current instruction, so that its memory is as of now.
    pub fn catch_up(&mut self) -> Result<()> {
        self.prediction.iter_mut().for_each(|memory| memory.pieces.clear());
        let Some(&first) = self.ahead.first() else { return Ok(()) };
        let (goal, mut at) = (self.now.ip, first);
        let (visits, mut real) =
            (self.ahead.drain(..).skip(1).filter(|&ip| ip == goal).count() + 1, self.now);
        for _ in 0..visits {
            if at == goal {
                self.tracee.step()?.ok_or(Mispredicted)?;
            }
            real = self.tracee.run_to(goal)?.ok_or(Mispredicted)?;
            at = goal;
        }
        ensure!(real.general == self.now.general, Mispredicted);
        self.now = real;
        Ok(())
    }
}
