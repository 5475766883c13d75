//! Counting what became of a table's checksums.

use std::fmt;

use serde::Serialize;

use crate::heap::checksum::Check;
use crate::text::{counted, grouped};

/// How many pages had each outcome.
#[derive(Default, Serialize)]
pub struct Verification {
    verified: u64,
    failed: u64,
    unavailable: u64,
    /// Why the first unavailable checksum could not be verified.
    reason: Option<&'static str>,
    /// Whether a page whose checksum is unavailable may be damaged.
    #[serde(skip)]
    pub has_uncertain: bool,
}

impl Verification {
    pub fn add(&mut self, check: &Check) {
        match check {
            Check::Verified => self.verified += 1,
            Check::Failed(_) => self.failed += 1,
            Check::StaleOrDamaged | Check::Unavailable(_) => {
                self.unavailable += 1;
                self.reason = self.reason.or(check.reason());
                self.has_uncertain |= *check == Check::StaleOrDamaged;
            }
        }
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [verified, failed] = [self.verified, self.failed].map(grouped);
        let checked = format!("checksums: {verified} verified, {failed} failed");
        match self.reason {
            None => f.write_str(&checked),
            Some(reason) if self.verified + self.failed == 0 => {
                write!(f, "checksums: n/a ({reason})")
            }
            Some(reason) => {
                write!(f, "{checked}, n/a for {} ({reason})", counted(self.unavailable, "page"))
            }
        }
    }
}
