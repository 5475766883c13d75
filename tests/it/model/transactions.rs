//! A small history of transactions, and the status files that would record it.

use std::collections::HashMap;

use fastrand::Rng;
use pgscanviz::internals::mvcc::{Folder, Segments};

pub const COMMITTED: u8 = 1;
pub const ABORTED: u8 = 2;
pub const SUB_COMMITTED: u8 = 3;

#[derive(Clone, Default)]
pub struct History {
    pub page_size: usize,
    /// Oldest first.
    pub xids: Vec<u32>,
    pub status: HashMap<u32, u8>,
    pub parents: HashMap<u32, u32>,
    /// Multixacts 1, 2 and so on, as (lock mode, xid) members.
    pub multis: Vec<Vec<(u8, u32)>>,
    pub has_files: bool,
}

impl History {
    pub fn random(rng: &mut Rng, page_size: usize) -> Self {
        let first = [3, 1000, u32::MAX - 5, (1 << 31) - 6][rng.usize(..4)];
        let xids: Vec<u32> =
            (0..16).map(|n| first.wrapping_add(n)).filter(|&xid| xid >= 3).collect();
        let mut history =
            Self { page_size, xids: xids.clone(), has_files: rng.u8(..4) > 0, ..Self::default() };
        for (age, &xid) in xids.iter().enumerate() {
            history.status.insert(
                xid,
                [0, COMMITTED, COMMITTED, COMMITTED, ABORTED, SUB_COMMITTED][rng.usize(..6)],
            );
            if age > 0 && rng.u8(..3) == 0 {
                history.parents.insert(xid, xids[rng.usize(..age)]);
            }
        }
        for _ in 0..5 {
            history.multis.push(
                (0..rng.usize(1..6))
                    .map(|n| (rng.u8(..if n == 1 { 6 } else { 4 }), xids[rng.usize(..xids.len())]))
                    .collect(),
            );
        }
        history
    }

    /// As `(xmin, xmax, running)`.
    pub fn random_snapshot(&self, rng: &mut Rng) -> (u32, u32, Vec<u32>) {
        let end = rng.usize(..self.xids.len());
        let start = rng.usize(..=end);
        (
            self.xids[start],
            self.xids[end],
            self.xids[start..end].iter().copied().filter(|_| rng.bool()).collect(),
        )
    }

    /// Every byte of the status files that is not zero, as (folder, page, offset, bits).
    fn contents(&self) -> Vec<(Folder, usize, usize, u8)> {
        let size = self.page_size;
        let mut bytes = Vec::new();
        let mut put_word = |folder, page, at: usize, word: u32| {
            bytes.extend(
                word.to_le_bytes()
                    .into_iter()
                    .enumerate()
                    .map(|(n, byte)| (folder, page, at + n, byte)),
            );
        };
        for &xid in &self.xids {
            let (x, parent) = (xid as usize, self.parents.get(&xid).copied().unwrap_or(0));
            put_word(Folder::Subtrans, x / (size / 4), x % (size / 4) * 4, parent);
            put_word(
                Folder::Xact,
                x / (size * 4),
                x % (size * 4) / 16 * 4,
                u32::from(self.status[&xid]) << (x % 16 * 2),
            );
        }
        // As on older servers, nothing records where the last multixact ends unless it only locks.
        let mut member = 1;
        for (multi, members) in (1..).zip(&self.multis) {
            put_word(Folder::MultiOffsets, 0, multi * 4, member as u32);
            for &(mode, xid) in members {
                put_word(
                    Folder::MultiMembers,
                    0,
                    member / 4 * 20,
                    u32::from(mode) << (member % 4 * 8),
                );
                put_word(Folder::MultiMembers, 0, member / 4 * 20 + 4 + member % 4 * 4, xid);
                member += 1;
            }
            if members.iter().all(|&(mode, _)| mode < 4) {
                put_word(Folder::MultiOffsets, 0, multi * 4 + 4, member as u32);
            }
        }
        bytes
    }
}

impl Segments for History {
    fn load(&self, folder: Folder, name: &str) -> Option<Vec<u8>> {
        let segment = usize::from_str_radix(name, 16).unwrap();
        let mut file = None;
        for (_, page, at, bits) in
            self.contents().into_iter().filter(|&(f, page, ..)| f == folder && page / 32 == segment)
        {
            file.get_or_insert_with(|| vec![0; 32 * self.page_size])
                [page % 32 * self.page_size + at] |= bits;
        }
        file.filter(|_| self.has_files)
    }
}
