//! The four regressions, each beside its fix, in counts and in order.

use pgscanviz::internals::scan::bitmap::{
    Event, Fault, Finding, RecheckFlag, Settings, Statistics, Variant, WorkMem,
};

use crate::bitmap_runs::{Bitmap, scheduled, uniform};

fn figures(bitmap: &Bitmap, settings: Settings) -> Statistics {
    bitmap.run(settings).0.statistics
}

#[test]
fn under_late_decrement_the_counter_looks_full_while_the_lead_shrinks() {
    let bitmap = Bitmap::counting(uniform(20_000), "a between 10 and 13", WorkMem::DEFAULT);
    for seed in 0..10 {
        let [before, late, fixed] =
            [Variant::Pg16, Variant::LateDecrement, Variant::EarlyDecrement].map(|variant| {
                let settings = scheduled(variant, 4, 8, seed);
                let figures = figures(&bitmap, settings);
                (
                    figures.mean_believed().unwrap(),
                    figures.mean_lead().unwrap(),
                    Finding::of(settings, &figures),
                )
            });
        assert!(late.0 > 7.5 && late.1 < 5.5 && before.1 > 7.0 && fixed.1 > 7.0, "seed {seed}");
        assert!(late.2.text.contains("still count") && !before.2.is_fault && !fixed.2.is_fault);
    }
    // Reservations that find the bitmap used up are no such fault, however short it is.
    let short = Bitmap::sample("churn", "a > 0", WorkMem::DEFAULT);
    let settings = scheduled(Variant::Pg16, 6, 8, 0);
    let brief = figures(&short, settings);
    assert!(brief.mean_believed() > brief.mean_lead().map(|lead| lead + 1.0));
    assert!(!Finding::of(settings, &brief).is_fault);
    // With fewer blocks ahead than workers, the prefetcher falls behind altogether.
    let [before, late] = [Variant::Pg16, Variant::LateDecrement]
        .map(|variant| figures(&bitmap, scheduled(variant, 4, 1, 0)));
    assert!(
        late.mean_lead().unwrap() < -1.0 && late.late_advice_calls > 3 * before.late_advice_calls
    );
}

#[test]
fn early_adjust_goes_out_of_sync_after_each_page_with_no_visible_row_and_only_then() {
    let bitmap = Bitmap::sample("bitmap", "a between 1 and 8", WorkMem::DEFAULT);
    let (report, records) = bitmap.run(scheduled(Variant::EarlyAdjust, 0, 1, 0));
    let story: String = (records.iter())
        .filter_map(|record| match record.event {
            Event::Found { visible } => Some(if visible == 0 { "empty " } else { "rows " }),
            Event::OutOfSync => Some("apart "),
            _ => None,
        })
        .collect();
    let counts = ["empty", "empty apart", "apart"].map(|words| story.matches(words).count() as u64);
    assert!(counts[0] > 10 && counts == [report.statistics.out_of_sync; 3], "{story}");
    for variant in [Variant::Pg16, Variant::LateDecrement, Variant::EarlyDecrement] {
        assert_eq!(figures(&bitmap, scheduled(variant, 0, 1, 0)).out_of_sync, 0);
    }
    let all_have_rows = Bitmap::sample("large", "a > 0", WorkMem::DEFAULT);
    assert_eq!(figures(&all_have_rows, scheduled(Variant::EarlyAdjust, 0, 1, 0)).out_of_sync, 0);
}

#[test]
fn at_eic_0_only_the_draft_stream_advises() {
    let bitmap = Bitmap::sample("bitmap", "a = 77", WorkMem::DEFAULT);
    for workers in [0, 4] {
        let calls =
            |variant, eic| figures(&bitmap, scheduled(variant, workers, eic, 0)).advice_calls;
        assert!(calls(Variant::StreamDraft, 0) > 15);
        for variant in [Variant::StreamSkipLast, Variant::Stream, Variant::Stream18] {
            assert!(calls(variant, 0) == 0 && calls(variant, 8) > 0, "{variant:?}");
        }
    }
}

#[test]
fn the_current_pages_recheck_flag_withholds_needed_advice_and_gives_needless_advice() {
    let bitmap = Bitmap::counting(uniform(100_000), "a between 0 and 19", WorkMem::MIN);
    let is_lossy = |block| bitmap.blocks.tids(bitmap.blocks.entry_of(block).unwrap()).is_none();
    let skipping = |recheck_flag| Settings {
        skip_fetch: true,
        recheck_flag,
        ..scheduled(Variant::Pg16, 0, 8, 0)
    };
    let ((wrong, records), (right, _)) =
        (bitmap.run(skipping(RecheckFlag::Current)), bitmap.run(skipping(RecheckFlag::Prefetched)));
    let mut current = Default::default();
    for record in records {
        match record.event {
            Event::Claim { block } => current = block,
            Event::Withheld { block, is_needed } => {
                assert!(!is_lossy(current) && is_needed == is_lossy(block))
            }
            Event::Advised { block, fault, .. } => {
                assert!(is_lossy(current) && (fault == Some(Fault::Unused)) != is_lossy(block))
            }
            _ => {}
        }
    }
    let unskipped = bitmap.run(scheduled(Variant::Pg16, 0, 8, 0)).0;
    assert!(wrong.outcome == unskipped.outcome && right.outcome == unskipped.outcome);
    let (wrong, right) = (wrong.statistics, right.statistics);
    assert!(wrong.withheld_advice > 100 && wrong.unused_advice_calls > 100);
    assert_eq!([right.withheld_advice, right.unused_advice_calls], [0, 0]);
    assert_eq!([right.skipped_pages, right.read_calls], [right.exact_pages, right.lossy_pages]);
}
