//! A snapshot, read from the text that `pg_current_snapshot()` prints.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use crate::heap::Xid;

/// Transactions before `xmin` had finished, those from `xmax` on had not, and between the two
/// all but those in `running` had.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub xmin: Xid,
    pub xmax: Xid,
    /// The running top-level transactions, oldest first.
    running: Vec<Xid>,
}

impl Snapshot {
    /// The snapshot taken when all ids before `xid` had finished, and no other had begun.
    pub fn just_before(xid: Xid) -> Self {
        Self { xmin: xid, xmax: xid, running: Vec::new() }
    }

    pub fn running(&self) -> &[Xid] {
        &self.running
    }

    pub fn lists(&self, xid: Xid) -> bool {
        let age = |xid: &Xid| xid.0.wrapping_sub(self.xmin.0);
        self.running.binary_search_by_key(&age(&xid), age).is_ok()
    }

    /// Whether the list omits some running transaction, as shown by an unlisted `xmin`. A primary
    /// lists `xmin` unless that is the asking transaction's own id. A standby lists nothing.
    pub fn hides_running(&self) -> bool {
        self.xmin != self.xmax && !self.lists(self.xmin)
    }

    /// Whether `xid` is young enough to be a subtransaction of a running transaction.
    pub fn follows_a_running(&self, xid: Xid) -> bool {
        self.running.first().is_some_and(|oldest| oldest.precedes(xid))
    }
}

/// Prints the snapshot with no epoch, like the ids in tuples, unless its ids wrap around within it.
impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let wide = |xid: &Xid| u64::from(self.xmin.0) + u64::from(xid.0.wrapping_sub(self.xmin.0));
        let running = self.running.iter().map(wide).format(",");
        write!(f, "{}:{}:{running}", self.xmin, wide(&self.xmax))
    }
}

const FORM: &str = "write it as `SELECT pg_current_snapshot()` prints it, such as 100:104:100,102";

impl FromStr for Snapshot {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        // Of psql's output, only the value's own line has a colon.
        let mut lines = text.lines().filter(|line| line.contains(':'));
        let (Some(line), None) = (lines.next(), lines.next()) else {
            bail!("a snapshot is one xmin:xmax:xip; {FORM}");
        };
        let wrapping = |c: char| c.is_whitespace() || "'\"‘’“”|│\u{feff}".contains(c);
        let line = line.trim_matches(wrapping);
        // Expanded output puts the column's name before a bar.
        let value = line
            .rsplit(['|', '│'])
            .next()
            .filter(|value| value.matches(':').count() == line.matches(':').count());
        let parts: Vec<&str> = value.unwrap_or(line).split(':').map(str::trim).collect();
        let [xmin, xmax, list] = parts[..] else {
            bail!("a snapshot has three parts and two colons, even with an empty list; {FORM}");
        };
        let number = |part: &str| {
            let id = part.trim().parse::<u64>().ok();
            id.with_context(|| format!("{part:?} is not a transaction id; {FORM}"))
        };
        let (xmin, xmax) = (number(xmin)?, number(xmax)?);
        ensure!(xmin <= xmax, "xmin {xmin} is above xmax {xmax}; {FORM}");
        ensure!(
            xmax - xmin < 1 << 31,
            "xmin and xmax are 2^31 or more apart, which no server allows"
        );
        let listed = list.split(',').filter(|_| !list.is_empty());
        let mut running = listed.map(number).collect::<Result<Vec<_>>>()?;
        if let Some(stray) = running.iter().find(|xid| !(xmin..xmax).contains(xid)) {
            bail!("running transaction {stray} is not from xmin {xmin} to just below xmax {xmax}");
        }
        running.sort_unstable();
        // The text carries an epoch in its high half. Tuples do not.
        let narrow = |xid: u64| Xid(xid as u32);
        let (xmin, xmax) = (narrow(xmin), narrow(xmax));
        ensure!(![xmin, xmax].contains(&Xid::INVALID), "0 is not a valid transaction id; {FORM}");
        Ok(Self { xmin, xmax, running: running.into_iter().map(narrow).collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pasted_forms_give_the_same_snapshot() {
        let clean = Snapshot { xmin: Xid(100), xmax: Xid(104), running: vec![Xid(100), Xid(102)] };
        for text in [
            "100:104:100,102",
            "\u{feff} '100 : 104 : 102, 100'\r\n",
            "4294967396:4294967400:4294967396,4294967398",
            " pg_current_snapshot \r\n---------------------\r\n 100:104:100,102\r\n(1 row)\r\n",
            "-[ RECORD 1 ]-------+----------------\npg_current_snapshot | 100:104:100,102\n",
            "│ 100:104:100,102     │",
        ] {
            assert_eq!(text.parse::<Snapshot>().unwrap(), clean, "{text:?}");
        }
    }

    #[test]
    fn malformed_text_names_its_fault() {
        for (text, fault) in [
            ("", "one xmin:xmax:xip"),
            ("5:5:\n6:6:", "one xmin:xmax:xip"),
            ("5:5: | 6:6:", "three parts"),
            ("100:104", "two colons"),
            ("104:100:", "above xmax"),
            ("100:104:104", "transaction 104"),
            ("100:x:", "\"x\" is not"),
            ("0:5:", "0 is not"),
            ("5:4000000000:", "2^31"),
        ] {
            let message = text.parse::<Snapshot>().unwrap_err().to_string();
            assert!(message.contains(fault), "{text:?} gave {message}");
        }
    }
}
