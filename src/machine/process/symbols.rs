//! A program's symbols, from its ELF file, at their addresses in a process that runs it.

use std::collections::HashMap;
use std::io;
use std::ops::Range;

use elf::ElfBytes;
use elf::abi::{PT_LOAD, STT_FUNC};
use elf::endian::LittleEndian;

use super::placement::cheapest_start;

/// In the auxiliary vector: the address at which the program started.
const AT_ENTRY: u64 = 9;

pub struct Symbols {
    addresses: HashMap<String, u64>,
    /// In the order of their addresses.
    functions: Vec<(Range<u64>, String)>,
    /// The program's segments, each with its offset in the file.
    segments: Vec<(Range<u64>, u64)>,
}

impl Symbols {
    /// `vector` is the process's auxiliary vector, which shows where the program was loaded.
    pub fn parse(program: &[u8], vector: &[u8]) -> io::Result<Self> {
        let words = Vec::from_iter(vector.as_chunks().0.iter().copied().map(u64::from_le_bytes));
        let entry =
            words.as_chunks().0.iter().find_map(|&[key, value]| (key == AT_ENTRY).then_some(value));
        let file = ElfBytes::<LittleEndian>::minimal_parse(program).map_err(io::Error::other)?;
        let base = entry.ok_or(io::ErrorKind::NotFound)?.wrapping_sub(file.ehdr.e_entry);

        // Even a stripped program has the first table, if it exports its symbols.
        let tables = [file.dynamic_symbol_table(), file.symbol_table()];
        let (mut addresses, mut functions) = (HashMap::new(), Vec::new());
        for (table, names) in tables.into_iter().flatten().flatten() {
            for symbol in table.iter().filter(|symbol| !symbol.is_undefined()) {
                let name = names.get(symbol.st_name as usize).unwrap_or_default();
                let start = base.wrapping_add(symbol.st_value);
                addresses.entry(name.to_owned()).or_insert(start);
                if let Some(end) = start.checked_add(symbol.st_size)
                    && symbol.st_symtype() == STT_FUNC
                    && end > start
                {
                    // A compiler names the parts of a function `name.part.0` or `name.cold`.
                    let whole = name.split('.').next().unwrap_or(name);
                    functions.push((start..end, whole.to_owned()));
                }
            }
        }
        functions.sort_by_key(|(range, _)| range.start);
        let loaded = file.segments().into_iter().flatten().filter(|it| it.p_type == PT_LOAD);
        let segments = loaded.filter_map(|it| {
            let start = base.wrapping_add(it.p_vaddr);
            Some((start..start.checked_add(it.p_filesz)?, it.p_offset))
        });
        Ok(Self { addresses, functions, segments: segments.collect() })
    }

    pub fn address_of(&self, symbol: &str) -> Option<u64> {
        self.addresses.get(symbol).copied()
    }

    /// Where the code at an address lies in the program's file.
    fn file_offset(&self, address: u64) -> Option<u64> {
        let (range, offset) = self.segments.iter().find(|it| it.0.contains(&address))?;
        offset.checked_add(address - range.start)
    }

    /// Where in the `program`'s file to probe the start of a function, so as to read its first
    /// `arguments` arguments.
    pub fn probe_offset(&self, program: &[u8], function: &str, arguments: usize) -> Option<u64> {
        let start = self.address_of(function)?;
        let (range, _) = self.functions.iter().find(|it| it.0.start == start)?;
        let offset = self.file_offset(start)?;
        let code = program.get(offset as usize..)?.get(..(range.end - start) as usize)?;
        Some(offset + cheapest_start(code, arguments))
    }

    /// The function that holds an address, if that is in the program. One that has no symbol goes
    /// by the next that has, since a compiler puts a file's static functions first.
    pub fn function_at(&self, address: u64) -> Option<String> {
        self.file_offset(address)?;
        let next = self.functions.partition_point(|(range, _)| range.start <= address);
        Some(match (self.functions[..next].last(), self.functions.get(next)) {
            (Some((range, name)), _) if range.contains(&address) => name.clone(),
            (_, Some((_, name))) => format!("(unnamed, before {name})"),
            _ => "(unnamed)".into(),
        })
    }
}
