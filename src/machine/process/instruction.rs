//! Decoding an x86-64 instruction, as far as the memory that it names.

use iced_x86::{
    Decoder, DecoderOptions, InstructionInfoFactory, Mnemonic, OpAccess, Register, UsedMemory,
};

#[derive(Clone, Copy)]
pub struct Registers {
    /// In the order of their encodings: `rax`, `rcx`, `rdx`, `rbx`, `rsp`, `rbp`, `rsi`, `rdi`, `r8`…
    pub general: [u64; 16],
    pub ip: u64,
    pub flags: u64,
    /// Where thread-local data lies: the base of `fs`.
    pub thread_base: u64,
}

impl Registers {
    pub fn stack(&self) -> u64 {
        self.general[4]
    }

    /// A function's first two arguments, at its first instruction.
    pub fn arguments(&self) -> [u64; 2] {
        [self.general[7], self.general[6]]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Prefetch,
}

struct Operand {
    access: Access,
    /// Positions in [`Registers::general`].
    base: Option<usize>,
    index: Option<usize>,
    scale: u64,
    displacement: u64,
    bytes: usize,
    /// Whether a prefix cuts the address to 32 bits.
    is_narrow: bool,
}

pub struct Instruction {
    pub(super) decoded: iced_x86::Instruction,
    operands: Vec<Operand>,
}

impl Instruction {
    pub const MAX_BYTES: usize = 15;

    pub fn decode(bytes: &[u8], ip: u64) -> Self {
        use Mnemonic::*;
        let it = Decoder::with_ip(64, bytes, ip, DecoderOptions::NONE).decode();
        let position =
            |register: Register| register.is_gpr().then(|| register.full_register().number());
        let operand =
            |access, [base, index]: [Register; 2], scale: u32, displacement, bytes| Operand {
                access,
                base: position(base),
                index: position(index),
                scale: scale.into(),
                displacement,
                bytes,
                is_narrow: base.is_gpr32() || index.is_gpr32(),
            };
        let of_memory = |used: &UsedMemory| {
            let accesses: &[Access] = match used.access() {
                // Thread-local data lies at a base that is not among the registers.
                _ if matches!(used.segment(), Register::FS | Register::GS) || it.is_vsib() => &[],
                OpAccess::Read | OpAccess::CondRead => &[Access::Read],
                OpAccess::Write | OpAccess::CondWrite => &[Access::Write],
                OpAccess::ReadWrite | OpAccess::ReadCondWrite => &[Access::Read, Access::Write],
                _ => &[],
            };
            // A repeated string instruction has only the size of one element.
            let bytes = Some(used.memory_size().size()).filter(|&bytes| bytes > 0);
            let bytes = bytes.unwrap_or(it.memory_size().size().max(1));
            let (registers, scale, offset) =
                ([used.base(), used.index()], used.scale(), used.displacement());
            accesses.iter().map(move |&access| operand(access, registers, scale, offset, bytes))
        };
        // The decoder lists no memory for a prefetch, which cannot fault.
        let operands = match it.mnemonic() {
            Prefetch | Prefetchnta | Prefetcht0 | Prefetcht1 | Prefetcht2 | Prefetchw
            | Prefetchwt1 => {
                let (registers, scale) =
                    ([it.memory_base(), it.memory_index()], it.memory_index_scale());
                vec![operand(Access::Prefetch, registers, scale, it.memory_displacement64(), 1)]
            }
            _ => InstructionInfoFactory::new()
                .info(&it)
                .used_memory()
                .iter()
                .flat_map(of_memory)
                .collect(),
        };
        Self { decoded: it, operands }
    }

    /// Whether it loads or stores through a vector of addresses, which are not known.
    pub fn is_gather(&self) -> bool {
        self.decoded.is_vsib()
    }

    /// Whether it is a string instruction that goes round `rcx` times.
    pub(super) fn is_repeated(&self) -> bool {
        self.decoded.is_string_instruction()
            && (self.decoded.has_rep_prefix() || self.decoded.has_repne_prefix())
    }

    /// What the instruction is about to do to memory: each access, its address and its bytes.
    pub fn accesses(&self, registers: &Registers) -> impl Iterator<Item = (Access, u64, usize)> {
        let value = |position: Option<usize>| position.map_or(0, |it| registers.general[it]);
        let rounds =
            if self.is_repeated() { registers.general[1].min(u16::MAX.into()) as usize } else { 1 };
        self.operands.iter().filter(move |_| rounds > 0).map(move |it| {
            let offset = value(it.index).wrapping_mul(it.scale).wrapping_add(it.displacement);
            let mask = if it.is_narrow { u32::MAX.into() } else { u64::MAX };
            (it.access, value(it.base).wrapping_add(offset) & mask, it.bytes * rounds)
        })
    }
}
