//! What is read of a process. The input is a letter and some bytes: `e` for a program's ELF file,
//! `c` for machine code, which is interpreted and never run, `m` for `maps`, and `g` for a cgroup's
//! three files.

use pgscanviz::internals::machine::host::available_in_cgroup;
use pgscanviz::internals::machine::process::{
    Access, Instruction, Memory, Registers, Symbols, cheapest_start, interpret, mappings_in,
};

use super::first_parts;

const LOADED_AT: u64 = 0x5500_0000_0000;
const MAX_STEPS: usize = 64;
/// The positions among the registers of the stack pointer, and of a function's arguments.
const STACK_AND_ARGUMENTS: [usize; 7] = [4, 7, 6, 2, 1, 8, 9];
/// A function's start and end; arithmetic and a branch; and prefetches, strings and a gather.
const CODE: [&str; 3] = [
    "f30f1efa8b4704554889e5488d04b70fb607486347088867ff6a01ff30e8000000005bc9c3",
    "4801d8481107482b06f71fff06fe0ec1e003d3e8c0f902486bc007480faf0785c00f94c4480f4c0748997502",
    "0f18088b05100000000f0d0e64488b042528000000f3a4f0ff07c4e27d900488c5fe6f07",
];

pub fn seeds() -> Vec<Vec<u8>> {
    let maps = b"m5500-5600 r-xp 00000000 fe:00 12 /bin/postgres\n7f00-7f80 rw-s 0 00:01 3\n";
    let cgroup = b"g1000000|@@|900000|@@|anon 5\nactive_file 4096\ninactive_file 8192\n";
    let code = CODE.map(|digits| [b"c".into(), hex::decode(digits).unwrap()].concat());
    code.into_iter().chain([program(0, 64, 0), maps.into(), cgroup.into()]).collect()
}

/// An input with an ELF file that has one segment, which starts at `offset` in it, and one function.
pub fn program(offset: u64, function_bytes: u64, more_segment_bytes: u64) -> Vec<u8> {
    let (code, symbols, names, sections) = (120, 184, 232, 240);
    let pair = |low: u64, high: u64| high << 32 | low;
    #[rustfmt::skip]
    let rows: [&[u64]; 9] = [
        &[0x0001_0102_464c_457f, 0, 0x1_003e_0003, 0, 64, sections, 0x38_0040 << 32, 0x3_0040_0001],
        &[pair(1, 5), offset, 0, 0, sections + more_segment_bytes, sections, 4096],
        &[0x9090_9055_fa1e_0ff3; 8],
        &[0; 3],
        &[pair(1, 0x1_0012), code, function_bytes],
        &[u64::from_le_bytes(*b"\0scan\0\0\0")],
        &[0; 8],
        &[pair(0, 2), 0, 0, symbols, 48, pair(2, 0), 8, 24],
        &[pair(0, 3), 0, 0, names, 8, 0, 1, 0],
    ];
    [b'e'].into_iter().chain(rows.concat().into_iter().flat_map(u64::to_le_bytes)).collect()
}

pub fn check(input: &[u8]) -> bool {
    match input.split_first() {
        Some((b'e', file)) => symbols(file).is_some(),
        Some((b'c', code)) => steps(code) > 1,
        Some((b'm', maps)) => !mappings_in(maps).is_empty(),
        Some((b'g', files)) => cgroup(first_parts(files)),
        _ => false,
    }
}

fn symbols(file: &[u8]) -> Option<()> {
    let vector = [9, LOADED_AT].map(u64::to_le_bytes);
    let symbols = Symbols::parse(file, vector.as_flattened()).ok()?;
    let start = symbols.address_of("scan")?;
    let [name, ..] = [0, 1, 100, u64::MAX].map(|it| symbols.function_at(start.wrapping_add(it)));
    let offset = symbols.probe_offset(file, "scan", 2)?;
    assert!(offset < file.len() as u64 && name.is_some());
    Some(())
}

/// Memory that is made up from its addresses, lacks some of them, and notes each access.
#[derive(Default)]
struct Accesses(Vec<(Access, u64, usize)>);

impl Accesses {
    fn note(&mut self, access: Access, address: u64, bytes: usize) -> Option<()> {
        (!address.is_multiple_of(13)).then(|| self.0.push((access, address, bytes)))
    }
}

impl Memory for Accesses {
    fn load(&mut self, address: u64, bytes: usize) -> Option<u64> {
        self.note(Access::Read, address, bytes)?;
        Some(address.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - 8 * bytes))
    }

    fn store(&mut self, address: u64, bytes: usize, _: u64) -> Option<()> {
        self.note(Access::Write, address, bytes)
    }
}

/// Returns how many instructions were interpreted.
fn steps(code: &[u8]) -> usize {
    const THREAD_BASE: u64 = 0x1234_0000_0000_0000;
    let general = std::array::from_fn(|number| 0x7FFF_0000_1000 + 0x1_0068 * number as u64);
    let first = Registers { general, ip: 0, flags: 0, thread_base: THREAD_BASE };
    let arguments = code.len() % STACK_AND_ARGUMENTS.len();
    let mut probe = Some(cheapest_start(code, arguments));
    let mut now = first;
    for step in 0..MAX_STEPS {
        if probe.take_if(|probe| *probe == now.ip).is_some() {
            let kept = &STACK_AND_ARGUMENTS[..=arguments];
            assert!(kept.iter().all(|&it| now.general[it] == general[it]), "probe at {}", now.ip);
        }
        let Some(bytes) = code.get(now.ip as usize..) else { return step };
        let instruction = Instruction::decode(bytes, now.ip);
        let listed = Vec::from_iter(instruction.accesses(&now));
        let [(next, made), (_, elsewhere)] = [THREAD_BASE, 0].map(|thread_base| {
            let mut memory = Accesses::default();
            (interpret(&instruction, Registers { thread_base, ..now }, &mut memory), memory.0)
        });
        let Some(next) = next else {
            assert!(made.iter().all(|it| it.0 == Access::Read), "it wrote and then gave up");
            return step;
        };
        // The decoder and the interpreter each work out the addresses, but for thread-local data.
        for access in made.iter().filter(|it| elsewhere.contains(it)) {
            assert!(listed.contains(access), "{access:x?} is not in {listed:x?}, at {}", now.ip);
        }
        now = next;
    }
    MAX_STEPS
}

fn cgroup(files: [&[u8]; 3]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in ["memory.max", "memory.current", "memory.stat"].into_iter().zip(files) {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    let Some(available) = available_in_cgroup(folder.path()) else { return false };
    assert!(available <= String::from_utf8_lossy(files[0]).trim().parse().unwrap());
    true
}
