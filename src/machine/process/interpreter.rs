//! Working out what an integer instruction will do, without running it.
//!
//! It changes only a copy of the registers and of the memory. An instruction that it does not know,
//! or that needs memory which another process may change, gives `None` and changes nothing.

use iced_x86::{Code, ConditionCode, Mnemonic, OpKind, Register};

use super::instruction::{Instruction, Registers};

// The bits of `rflags`.
const CARRY: u64 = 1;
const ZERO: u64 = 1 << 6;
const SIGN: u64 = 1 << 7;
const OVERFLOW: u64 = 1 << 11;
const STACK: usize = 4;
const FRAME: usize = 5;

pub trait Memory {
    fn load(&mut self, address: u64, bytes: usize) -> Option<u64>;
    /// Changes nothing if it fails.
    fn store(&mut self, address: u64, bytes: usize, value: u64) -> Option<()>;
}

struct Interpreter<'a, M> {
    it: &'a iced_x86::Instruction,
    registers: Registers,
    memory: &'a mut M,
}

/// Returns the registers after `instruction`.
pub fn interpret(
    Instruction { decoded: instruction, .. }: &Instruction,
    before: Registers,
    memory: &mut impl Memory,
) -> Option<Registers> {
    let registers = Registers { ip: instruction.next_ip(), ..before };
    let mut interpreter = Interpreter { it: instruction, registers, memory };
    (!instruction.has_lock_prefix()).then(|| interpreter.run())??;
    Some(interpreter.registers)
}

fn truncated(value: u64, bytes: usize) -> u64 {
    value & (u64::MAX >> (64 - 8 * bytes))
}

fn signed(value: u64, bytes: usize) -> i64 {
    (value << (64 - 8 * bytes)).cast_signed() >> (64 - 8 * bytes)
}

/// A general register's position, and how many bits up in it `register` lies.
fn place(register: Register) -> Option<(usize, u32)> {
    let is_high = matches!(register, Register::AH | Register::CH | Register::DH | Register::BH);
    register.is_gpr().then(|| (register.full_register().number(), 8 * u32::from(is_high)))
}

impl<M: Memory> Interpreter<'_, M> {
    fn register(&self, register: Register) -> Option<u64> {
        let (position, shift) = place(register)?;
        Some(truncated(self.registers.general[position] >> shift, register.size()))
    }

    fn address(&self, operand: u32) -> Option<u64> {
        self.it.virtual_address(operand, 0, |register, _, _| match register {
            Register::FS => Some(self.registers.thread_base),
            Register::CS | Register::DS | Register::ES | Register::SS => Some(0),
            _ => self.register(register),
        })
    }

    /// The bytes of a register or memory operand, if they fit in a general register.
    fn size(&self, operand: u32) -> Option<usize> {
        let bytes = match self.it.op_kind(operand) {
            OpKind::Register => self.it.op_register(operand).size(),
            OpKind::Memory => self.it.memory_size().size(),
            _ => 8,
        };
        [1, 2, 4, 8].contains(&bytes).then_some(bytes)
    }

    fn get(&mut self, operand: u32) -> Option<u64> {
        match self.it.op_kind(operand) {
            OpKind::Register => self.register(self.it.op_register(operand)),
            OpKind::Memory => self.memory.load(self.address(operand)?, self.size(operand)?),
            OpKind::NearBranch64 => Some(self.it.near_branch64()),
            _ => self.it.try_immediate(operand).ok(),
        }
    }

    /// Sets the first operand. Writing four bytes of a register clears the rest.
    fn set(&mut self, value: u64) -> Option<()> {
        let bytes = self.size(0)?;
        if self.it.op0_kind() == OpKind::Memory {
            return self.memory.store(self.address(0)?, bytes, value);
        }
        let (position, shift) = place(self.it.op0_register())?;
        let kept = if bytes < 4 { !(truncated(u64::MAX, bytes) << shift) } else { 0 };
        let register = &mut self.registers.general[position];
        *register = *register & kept | truncated(value, bytes) << shift;
        Some(())
    }

    fn push(&mut self, value: u64) -> Option<()> {
        self.registers.general[STACK] = self.registers.stack().wrapping_sub(8);
        self.memory.store(self.registers.stack(), 8, value)
    }

    fn pop(&mut self) -> Option<u64> {
        let value = self.memory.load(self.registers.stack(), 8)?;
        self.registers.general[STACK] = self.registers.stack().wrapping_add(8);
        Some(value)
    }

    fn flag(&self, flag: u64) -> bool {
        self.registers.flags & flag != 0
    }

    /// The parity flag is not kept, so an instruction that tests it is not known.
    fn condition(&self) -> Option<bool> {
        use ConditionCode::*;
        let (is_less, code) = (self.flag(SIGN) != self.flag(OVERFLOW), self.it.condition_code());
        let holds = match code {
            o | no => self.flag(OVERFLOW),
            b | ae => self.flag(CARRY),
            e | ne => self.flag(ZERO),
            be | a => self.flag(CARRY | ZERO),
            s | ns => self.flag(SIGN),
            l | ge => is_less,
            le | g => is_less || self.flag(ZERO),
            _ => return Option::None,
        };
        Some(holds != matches!(code, no | ae | ne | a | ns | ge | g))
    }

    /// Sets the flags for a result, and stores it unless the instruction only compares.
    fn conclude(&mut self, result: u64, carry: bool, overflow: bool) -> Option<()> {
        let result = signed(result, self.size(0)?);
        let flags = [(CARRY, carry), (ZERO, result == 0), (SIGN, result < 0), (OVERFLOW, overflow)];
        self.registers.flags = flags.iter().filter(|flag| flag.1).map(|flag| flag.0).sum();
        if matches!(self.it.mnemonic(), Mnemonic::Cmp | Mnemonic::Test) {
            Some(())
        } else {
            self.set(result.cast_unsigned())
        }
    }

    /// Concludes with `left + sign * (right + carry)`.
    fn add(&mut self, left: u64, sign: i128, right: u64, carry: bool) -> Option<()> {
        let bytes = self.size(0)?;
        let sum =
            |widen: &dyn Fn(u64) -> i128| widen(left) + sign * (widen(right) + i128::from(carry));
        let (unsigned, exact) =
            (sum(&|it| truncated(it, bytes).into()), sum(&|it| signed(it, bytes).into()));
        let result = unsigned as u64;
        self.conclude(
            result,
            unsigned != truncated(result, bytes).into(),
            exact != signed(result, bytes).into(),
        )
    }

    fn arithmetic(&mut self) -> Option<()> {
        use Mnemonic::*;
        let (bytes, carry, last) = (self.size(0)?, self.flag(CARRY), self.it.op_count() - 1);
        let (left, right) = (self.get(last.saturating_sub(1))?, self.get(last)?);
        let count = (right & if bytes == 8 { 63 } else { 31 }) as u32;
        let is_plain_shift = (1..8 * bytes as u32).contains(&count);
        let top = |value: u64| signed(value, bytes) < 0;
        match self.it.mnemonic() {
            Add => self.add(left, 1, right, false),
            Adc => self.add(left, 1, right, carry),
            Sub | Cmp => self.add(left, -1, right, false),
            Sbb => self.add(left, -1, right, carry),
            Neg => self.add(0, -1, left, false),
            mnemonic @ (Inc | Dec) => {
                self.add(left, if mnemonic == Inc { 1 } else { -1 }, 1, false)?;
                self.registers.flags = self.registers.flags & !CARRY | u64::from(carry);
                Some(())
            }
            And | Test => self.conclude(left & right, false, false),
            Or => self.conclude(left | right, false, false),
            Xor => self.conclude(left ^ right, false, false),
            Shl | Shr | Sar if count == 0 => self.set(left),
            Shl if is_plain_shift => {
                self.conclude(left << count, top(left << (count - 1)), top(left) != top(left << 1))
            }
            Shr if is_plain_shift => {
                self.conclude(left >> count, left >> (count - 1) & 1 == 1, top(left))
            }
            Sar if is_plain_shift => self.conclude(
                (signed(left, bytes) >> count).cast_unsigned(),
                left >> (count - 1) & 1 == 1,
                false,
            ),
            Imul if last > 0 => {
                let exact = i128::from(signed(left, bytes)) * i128::from(signed(right, bytes));
                let overflows = exact != signed(exact as u64, bytes).into();
                self.conclude(exact as u64, overflows, overflows)
            }
            _ => None,
        }
    }

    fn run(&mut self) -> Option<()> {
        use Mnemonic::*;
        let it = self.it;
        match it.mnemonic() {
            Nop | Endbr64 | Prefetchnta | Prefetcht0 | Prefetcht1 | Prefetcht2 | Prefetchw => {}
            Mov | Movzx => self.get(1).and_then(|value| self.set(value))?,
            Movsx | Movsxd => self
                .get(1)
                .zip(self.size(1))
                .and_then(|(value, bytes)| self.set(signed(value, bytes).cast_unsigned()))?,
            Lea => self.set(self.address(1)?)?,
            Not => self.get(0).and_then(|value| self.set(!value))?,
            Cdqe => {
                self.registers.general[0] = signed(self.registers.general[0], 4).cast_unsigned()
            }
            Cqo => {
                self.registers.general[2] =
                    (self.registers.general[0].cast_signed() >> 63).cast_unsigned()
            }
            Push if it.stack_pointer_increment() == -8 => {
                self.get(0).and_then(|value| self.push(value))?
            }
            Pop if it.stack_pointer_increment() == 8 && it.op0_kind() == OpKind::Register => {
                self.pop().and_then(|value| self.set(value))?
            }
            Leave if it.code() == Code::Leaveq => {
                self.registers.general[STACK] = self.registers.general[FRAME];
                self.registers.general[FRAME] = self.pop()?;
            }
            Jmp if !it.is_jmp_far_indirect() => self.registers.ip = self.get(0)?,
            Call if !it.is_call_far_indirect() => {
                self.registers.ip = self.get(0)?;
                self.push(it.next_ip())?;
            }
            Ret if it.op_count() == 0 => self.registers.ip = self.pop()?,
            _ if it.is_jcc_short_or_near() => {
                self.registers.ip =
                    if self.condition()? { it.near_branch64() } else { it.next_ip() }
            }
            Seto | Setno | Setb | Setae | Sete | Setne | Setbe | Seta | Sets | Setns | Setl
            | Setge | Setle | Setg => self.set(self.condition()?.into())?,
            Cmovo | Cmovno | Cmovb | Cmovae | Cmove | Cmovne | Cmovbe | Cmova | Cmovs | Cmovns
            | Cmovl | Cmovge | Cmovle | Cmovg => {
                let values = [self.get(0)?, self.get(1)?];
                self.set(values[usize::from(self.condition()?)])?
            }
            Add | Adc | Sub | Sbb | Cmp | Neg | Inc | Dec | And | Test | Or | Xor | Shl | Shr
            | Sar | Imul => self.arithmetic()?,
            _ => return None,
        }
        Some(())
    }
}
