//! Other processes: starting them, reading their memory, stepping them, and probing them passively.

mod bpf;
mod child;
mod image;
mod instruction;
mod interpreter;
mod placement;
pub mod probe;
mod program;
mod symbols;
mod walk;

#[cfg(all(target_os = "linux", target_arch = "x86_64", not(feature = "portable")))]
#[path = "x86_linux.rs"]
mod system;
#[cfg(not(all(target_os = "linux", target_arch = "x86_64", not(feature = "portable"))))]
#[path = "unsupported.rs"]
mod system;

pub use self::bpf::{Probes, Record};
pub use self::child::{Child, User, forget_variables};
pub use self::image::{Image, Process};
pub use self::instruction::{Access, Registers};
pub use self::system::{IS_SUPPORTED, Tracee};
pub use self::walk::{Mispredicted, Walk};
#[cfg(feature = "internals")]
pub use self::{
    image::mappings_in,
    instruction::Instruction,
    interpreter::{Memory, interpret},
    placement::cheapest_start,
    symbols::Symbols,
};
