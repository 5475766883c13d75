//! Random tables, and a scan too simple to be wrong. Neither uses the program's own heap,
//! visibility or query code.

pub mod naive;
pub mod table;
pub mod transactions;
