//! The reference for scans: read every byte with the widest loads, and do nothing else.

use std::hint::black_box;
use std::ops::Range;

use crate::machine::lanes::{Kernel, Lanes, Vectorized};
use crate::source::Relation;

pub fn plain_read(relation: &Relation, indexes: Range<usize>, kernel: Kernel) {
    kernel.run(PlainRead(relation, indexes));
}

struct PlainRead<'a>(&'a Relation, Range<usize>);

impl Vectorized for PlainRead<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        let vector_bytes = L::WIDTH * 4;
        // There are four sums, so that no load waits for the one before.
        let mut folded = [lanes.splat(0); 4];
        for index in self.1 {
            for chunk in self.0.page(index).chunks_exact(folded.len() * vector_bytes) {
                for (part, fold) in folded.iter_mut().enumerate() {
                    *fold = lanes.xor(*fold, lanes.load(&chunk[part * vector_bytes..]));
                }
            }
        }
        black_box(lanes.xor(lanes.xor(folded[0], folded[1]), lanes.xor(folded[2], folded[3])));
    }
}
