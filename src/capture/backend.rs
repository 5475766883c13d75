//! A server's process, and the few facts about its memory that hold in every release since 12.

use std::io::{self, ErrorKind};

use anyhow::{Context, Result, anyhow, ensure};

use crate::heap::BlockNumber;
use crate::machine::process::{Image, Process};

/// A `RelationData` and an `SMgrRelationData` both start with a tablespace, a database and this.
pub const FILENODE_OFFSET: u64 = 8;
/// A `BufferDesc` fills a cache line. It starts as a relation does, and then has a fork and a block.
pub const DESCRIPTOR_BYTES: u64 = 64;
pub const FORK_OFFSET: u64 = 12;
pub const BLOCK_OFFSET: u64 = 16;

pub const NOT_HERE: &str = "the server is remote, or in another container, and only a process on this \
                            machine can be watched; run pgscanviz where the server runs";

pub struct Backend {
    pub image: Image,
    /// The addresses of the pages of `shared_buffers` and of their descriptors, and their number.
    pub buffers: u64,
    pub descriptors: u64,
    pub buffer_count: u32,
}

impl Backend {
    /// Opens the process that a server calls `pid`. It is taken for that server's only if it has
    /// the same start time, since the id may be one of another machine.
    pub fn open(pid: u32, server_started: i64) -> Result<Self> {
        let image = Image::of(Process(pid)).map_err(|error| match error.kind() {
            ErrorKind::PermissionDenied => anyhow!(
                "the memory of the server's process {pid} cannot be read; that needs root, or the \
                 capabilities CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH"
            ),
            _ => anyhow!(NOT_HERE),
        })?;
        ensure!(
            image.process.is_named("postgres") || image.address_of("PgStartTime").is_some(),
            NOT_HERE
        );
        let started = image.read_u64(symbol(&image, "PgStartTime")?)?.cast_signed();
        // Before 14 the server gives the time as a float.
        ensure!(started.abs_diff(server_started) < 1000, NOT_HERE);
        Self::of(image)
    }

    pub fn of(image: Image) -> Result<Self> {
        let buffers = image.read_u64(symbol(&image, "BufferBlocks")?)?;
        let descriptors = image.read_u64(symbol(&image, "BufferDescriptors")?)?;
        let buffer_count = image.read_u32(symbol(&image, "NBuffers")?)?;
        Ok(Self { image, buffers, descriptors, buffer_count })
    }

    pub fn has(&self, name: &str) -> bool {
        self.image.address_of(name).is_some()
    }

    pub fn address_of(&self, name: &str) -> Result<u64> {
        symbol(&self.image, name)
    }

    /// The block in a buffer, counted from 1, if it is one of the main fork of this file.
    pub fn block_in(&self, buffer: u32, filenode: u32) -> io::Result<Option<BlockNumber>> {
        if !(1..=self.buffer_count).contains(&buffer) {
            return Ok(None);
        }
        let descriptor = self.descriptors + u64::from(buffer - 1) * DESCRIPTOR_BYTES;
        let field = |offset| self.image.read_u32(descriptor + offset);
        let is_of_file = field(FILENODE_OFFSET)? == filenode && field(FORK_OFFSET)? == 0;
        Ok(is_of_file.then_some(BlockNumber(field(BLOCK_OFFSET)?)))
    }
}

fn symbol(image: &Image, name: &str) -> Result<u64> {
    image.address_of(name).with_context(|| missing(name))
}

pub fn missing(name: &str) -> String {
    format!(
        "this build has no symbol {name}, which a capture needs; if a patch has renamed it or made it \
         static, give it that name and leave the program unstripped"
    )
}
