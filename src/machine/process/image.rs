//! A running process, seen through `/proc`: its memory, its open files, and its program's symbols.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use super::symbols::Symbols;
use crate::machine::memory::Mapping;
use crate::machine::procfs::field;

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

    fn mappings(self) -> Vec<(Range<u64>, String)> {
        mappings_in(&fs::read(self.path("maps")).unwrap_or_default())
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

/// Each mapping's addresses, with the rest of its line in `maps`: its permissions, and last its file.
pub fn mappings_in(maps: &[u8]) -> Vec<(Range<u64>, String)> {
    let mapping = |line: &str| {
        let (addresses, rest) = line.split_once(' ')?;
        let [start, end] =
            <[_; 2]>::from(addresses.split_once('-')?).map(|it| u64::from_str_radix(it, 16).ok());
        Some((start?..end?, rest.to_owned()))
    };
    String::from_utf8_lossy(maps).lines().filter_map(mapping).collect()
}

/// A process's memory, and its program's symbols at their addresses in it.
pub struct Image {
    pub process: Process,
    memory: File,
    program: Mapping,
    symbols: Symbols,
}

impl Image {
    pub fn of(process: Process) -> io::Result<Self> {
        let memory = File::open(process.path("mem"))?;
        let program = Mapping::of_file(File::open(process.program())?)?;
        let symbols = Symbols::parse(&program.bytes, &fs::read(process.path("auxv"))?)?;
        Ok(Self { process, memory, program, symbols })
    }

    pub fn address_of(&self, symbol: &str) -> Option<u64> {
        self.symbols.address_of(symbol)
    }

    /// The file is decoded and not the memory, in which another tracer may have set breakpoints.
    pub fn probe_offset(&self, function: &str, arguments: usize) -> Option<u64> {
        self.symbols.probe_offset(&self.program.bytes, function, arguments)
    }

    /// The function that holds an address. A library's code goes by its file.
    pub fn function_at(&self, address: u64) -> String {
        let name = self.symbols.function_at(address).or_else(|| self.process.file_at(address));
        name.unwrap_or("(code in no file)".into())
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
