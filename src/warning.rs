//! What a user must be told besides a result: its kind, its cause and its remedy.
//!
//! The kind decides whether an answer is withheld. A cause and a remedy hold only the program's own
//! words, counts, and the names of tables and columns. A path, a constant or a server's words go
//! in the private part, which recordings and traces leave out.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A server may hold newer pages than its files do, or its WAL may.
    StaleFiles,
    MissingSegment,
    DamagedCatalog,
    DamagedPages,
    /// A checksum fails that may only be stale.
    UncertainChecksum,
    UnknownTransactions,
    /// Rows that a snapshot saw may have been removed, or rows that it did not see frozen.
    OldSnapshot,
    Collation,
    TimeZone,
    Encoding,
    /// Some rows are older than a column, whose default is not known.
    ColumnDefault,

    /// Says what was opened, or what could not be.
    Source,
    UnusedOption,
    /// A reason to distrust a time.
    Timing,
    /// A sentence that a trace keeps without its parts.
    Saved,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Warning {
    pub kind: Kind,
    pub cause: String,
    /// What to do about it. Empty if there is nothing to do.
    pub remedy: String,
    pub private: Option<String>,
}

impl Warning {
    pub fn new(kind: Kind, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), remedy: remedy.into(), private: None }
    }

    pub fn timing(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(Kind::Timing, cause, remedy)
    }

    pub fn saved(sentence: impl Into<String>) -> Self {
        Self::new(Kind::Saved, sentence, "")
    }

    pub fn with_private(self, detail: impl fmt::Display) -> Self {
        Self { private: Some(format!("{detail:#}")), ..self }
    }

    pub fn without_private(&self) -> Self {
        Self { private: None, ..self.clone() }
    }

    /// Whether the server's answer might differ from ours, which is then withheld.
    pub fn makes_inexact(&self) -> bool {
        !matches!(self.kind, Kind::Source | Kind::UnusedOption | Kind::Timing | Kind::Saved)
    }
}

/// Writes `cause (private part); remedy`.
impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.private.iter().try_for_each(|detail| write!(f, " ({detail})"))?;
        if self.remedy.is_empty() { Ok(()) } else { write!(f, "; {}", self.remedy) }
    }
}

pub fn sentences<'a>(warnings: impl IntoIterator<Item = &'a Warning>) -> Vec<String> {
    warnings.into_iter().map(Warning::to_string).collect()
}
