//! A running process, seen through `/proc`: its memory, its open files, and its program's symbols.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use elf::ElfBytes;
use elf::abi::{PT_LOAD, STT_FUNC};
use elf::endian::LittleEndian;

use super::placement::cheapest_start;
use crate::machine::memory::Mapping;
use crate::machine::procfs::field;

/// In the auxiliary vector: the address at which the program started.
const AT_ENTRY: u64 = 9;

#[derive(Clone, Copy)]
pub struct Process(pub u32);

impl Process {
    fn path(self, name: &str) -> String {
        format!("/proc/{}/{name}", self.0)
    }

    /// A path to the program's file, which works even if that has been replaced since.
    pub fn program(self) -> PathBuf {
        self.path("exe").into()
    }

    pub fn is_named(self, name: &str) -> bool {
        field(&self.path("status"), "Name").is_some_and(|own| own == name)
    }

    pub fn parent(self) -> Option<u32> {
        field(&self.path("status"), "PPid")?.parse().ok()
    }

    /// The children of `parent` that have these words in their title.
    pub fn children_titled(parent: u32, words: &str) -> Vec<Self> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let all = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(Self));
        let title = |it: &Self| fs::read_to_string(it.path("cmdline")).unwrap_or_default();
        all.filter(|it| it.parent() == Some(parent) && title(it).contains(words)).collect()
    }

    /// Each open descriptor, with its file's path.
    pub fn open_files(self) -> io::Result<Vec<(u32, PathBuf)>> {
        let entries = fs::read_dir(self.path("fd"))?.flatten();
        let file = |entry: fs::DirEntry| {
            Some((entry.file_name().to_str()?.parse().ok()?, fs::read_link(entry.path()).ok()?))
        };
        Ok(entries.filter_map(file).collect())
    }

    /// Each mapping's addresses, with the rest of its line in `maps`: its permissions, and last its file.
    fn mappings(self) -> Vec<(Range<u64>, String)> {
        let mapping = |line: &str| {
            let (addresses, rest) = line.split_once(' ')?;
            let [start, end] = <[_; 2]>::from(addresses.split_once('-')?)
                .map(|it| u64::from_str_radix(it, 16).ok());
            Some((start?..end?, rest.to_owned()))
        };
        let text = fs::read(self.path("maps")).unwrap_or_default();
        String::from_utf8_lossy(&text).lines().filter_map(mapping).collect()
    }

    pub(super) fn shared_memory(self) -> Vec<Range<u64>> {
        self.mappings()
            .into_iter()
            .filter(|it| it.1.get(3..4) == Some("s"))
            .map(|it| it.0)
            .collect()
    }

    /// The name of the file that is mapped at an address.
    fn file_at(self, address: u64) -> Option<String> {
        let (_, rest) = self.mappings().into_iter().find(|it| it.0.contains(&address))?;
        Some(rest.rsplit_once('/')?.1.into())
    }
}

/// A process's memory, and its program's symbols at their addresses in it.
pub struct Image {
    pub process: Process,
    memory: File,
    program: Mapping,
    symbols: HashMap<String, u64>,
    /// In the order of their addresses.
    functions: Vec<(Range<u64>, String)>,
    /// The program's segments, each with its offset in the file.
    segments: Vec<(Range<u64>, u64)>,
}

impl Image {
    pub fn of(process: Process) -> io::Result<Self> {
        let memory = File::open(process.path("mem"))?;
        let program = Mapping::of_file(File::open(process.program())?)?;
        let vector = fs::read(process.path("auxv"))?;
        let words = Vec::from_iter(vector.as_chunks().0.iter().copied().map(u64::from_le_bytes));
        let entry =
            words.as_chunks().0.iter().find_map(|&[key, value]| (key == AT_ENTRY).then_some(value));
        let file =
            ElfBytes::<LittleEndian>::minimal_parse(&program.bytes).map_err(io::Error::other)?;
        let base = entry.ok_or(io::ErrorKind::NotFound)?.wrapping_sub(file.ehdr.e_entry);

        // Even a stripped program has the first table, if it exports its symbols.
        let tables = [file.dynamic_symbol_table(), file.symbol_table()];
        let (mut symbols, mut functions) = (HashMap::new(), Vec::new());
        for (table, names) in tables.into_iter().flatten().flatten() {
            for symbol in table.iter().filter(|symbol| !symbol.is_undefined()) {
                let name = names.get(symbol.st_name as usize).unwrap_or_default();
                let start = base.wrapping_add(symbol.st_value);
                symbols.entry(name.to_owned()).or_insert(start);
                if symbol.st_symtype() == STT_FUNC && symbol.st_size > 0 {
                    // A compiler names the parts of a function `name.part.0` or `name.cold`.
                    let whole = name.split('.').next().unwrap_or(name);
                    functions.push((start..start + symbol.st_size, whole.to_owned()));
                }
            }
        }
        functions.sort_by_key(|(range, _)| range.start);
        let loaded = file.segments().into_iter().flatten().filter(|it| it.p_type == PT_LOAD);
        let segments = loaded.map(|it| {
            let start = base.wrapping_add(it.p_vaddr);
            (start..start + it.p_filesz, it.p_offset)
        });
        let segments = segments.collect();
        Ok(Self { process, memory, program, symbols, functions, segments })
    }

    pub fn address_of(&self, symbol: &str) -> Option<u64> {
        self.symbols.get(symbol).copied()
    }

    /// Where the code at an address lies in the program's file.
    fn file_offset(&self, address: u64) -> Option<u64> {
        let (range, offset) = self.segments.iter().find(|it| it.0.contains(&address))?;
        Some(address - range.start + offset)
    }

    /// Where in the program's file to probe the start of a function, so as to read its first
    /// `arguments` arguments.
    pub fn probe_offset(&self, function: &str, arguments: usize) -> Option<u64> {
        let start = self.address_of(function)?;
        let (range, _) = self.functions.iter().find(|it| it.0.start == start)?;
        // The file is decoded and not the memory, in which another tracer may have set breakpoints.
        let offset = self.file_offset(start)?;
        let code =
            self.program.bytes.get(offset as usize..)?.get(..(range.end - start) as usize)?;
        Some(offset + cheapest_start(code, arguments))
    }

    /// The function that holds an address. One that has no symbol goes by the next that has, since
    /// a compiler puts a file's static functions first. A library's code goes by its file.
    pub fn function_at(&self, address: u64) -> String {
        if self.file_offset(address).is_none() {
            return self.process.file_at(address).unwrap_or("(code in no file)".into());
        }
        let next = self.functions.partition_point(|(range, _)| range.start <= address);
        match (self.functions[..next].last(), self.functions.get(next)) {
            (Some((range, name)), _) if range.contains(&address) => name.clone(),
            (_, Some((_, name))) => format!("(unnamed, before {name})"),
            _ => "(unnamed)".into(),
        }
    }

    /// Fills `bytes` as far as the memory is mapped, and fails if none of it is.
    pub fn read_into(&self, address: u64, bytes: &mut [u8]) -> io::Result<()> {
        match self.memory.read_at(bytes, address)? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(()),
        }
    }

    pub fn read<const N: usize>(&self, address: u64) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.read_into(address, &mut bytes).map(|()| bytes)
    }

    pub fn read_u32(&self, address: u64) -> io::Result<u32> {
        self.read(address).map(u32::from_le_bytes)
    }

    pub fn read_u64(&self, address: u64) -> io::Result<u64> {
        self.read(address).map(u64::from_le_bytes)
    }
}
