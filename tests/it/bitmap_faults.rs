//! The examples' faults, each beside its fix, in counts and in order.

use std::time::Duration;

use pgscanviz::internals::bench::stats::median;
use pgscanviz::internals::scan::bitmap::WorkMem;
use pgscanviz::internals::scan::io::{
    Event, Fault, Finding, Hits, RecheckFlag, Settings, Statistics, Variant,
};

use crate::bitmap_runs::{Bitmap, scheduled, uniform};

fn figures(bitmap: &Bitmap, settings: Settings) -> Statistics {
    bitmap.run(settings).0.statistics
}

#[test]
fn under_late_decrement_the_counter_looks_full_while_the_lead_shrinks() {
    let bitmap = Bitmap::counting(uniform(20_000), "a between 10 and 13", WorkMem::DEFAULT);
    let mut fixed_leads = Vec::new();
    for seed in 0..20 {
        let [before, late, fixed] =
            [Variant::PG16, Variant::LATE_DECREMENT, Variant::EARLY_DECREMENT].map(|variant| {
                let settings = scheduled(variant, 4, 8, seed);
                let figures = figures(&bitmap, settings);
                (
                    figures.mean_believed().unwrap(),
                    figures.mean_lead().unwrap(),
                    Finding::of(settings, &figures),
                )
            });
        assert!(late.0 > 7.5 && late.1 < 5.5 && before.1 > 7.0, "seed {seed}");
        assert!(late.2.text.contains("still count") && !before.2.is_fault);
        assert_eq!(fixed.2.is_fault, fixed.0 - fixed.1 > 0.75, "seed {seed}");
        fixed_leads.push(fixed.1);
    }
    // The real fix's lead is 4 to 9, by how many workers start before the first advice.
    assert!(fixed_leads.iter().all(|lead| (3.5..9.5).contains(lead)), "{fixed_leads:?}");
    assert!(
        fixed_leads.iter().any(|&lead| lead < 6.0) && median(&fixed_leads) > 6.5,
        "{fixed_leads:?}"
    );
    // Reservations that find the bitmap used up are no such fault, however short it is.
    let short = Bitmap::sample("churn", "a > 0", WorkMem::DEFAULT);
    let settings =
        Settings { read_delay: Duration::from_micros(1), ..scheduled(Variant::PG16, 6, 8, 0) };
    let brief = figures(&short, settings);
    assert!(brief.mean_believed() > brief.mean_lead().map(|lead| lead + 1.0));
    assert!(!Finding::of(settings, &brief).is_fault);
}

/// The real patches' figures are in docs/servers.md.
#[test]
fn at_eic_1_patch_0010_falls_behind_and_hardly_advises_and_the_fix_runs_away() {
    let bitmap = Bitmap::counting(uniform(150_000), "a between 0 and 199", WorkMem::DEFAULT);
    let [before, late, fixed] = [Variant::PG16, Variant::LATE_DECREMENT, Variant::EARLY_DECREMENT]
        .map(|variant| figures(&bitmap, scheduled(variant, 4, 1, 0)));
    let blocks = before.pages();
    assert!(
        (0.5..1.1).contains(&before.mean_lead().unwrap()) && before.advice_calls > blocks * 3 / 4
    );
    assert!(late.mean_lead().unwrap() < -2.0 && late.advice_calls < blocks / 100, "{late:?}");
    assert!(
        fixed.mean_lead().unwrap() > 1000.0 && fixed.mean_believed().unwrap() < 0.5,
        "{fixed:?}"
    );
    assert!(
        Finding::of(scheduled(Variant::EARLY_DECREMENT, 4, 1, 0), &fixed).text.contains("ran away")
    );
}

#[test]
fn early_adjust_goes_out_of_sync_at_once_and_after_each_page_with_no_visible_row() {
    let bitmap = Bitmap::sample("bitmap", "a between 1 and 8", WorkMem::DEFAULT);
    let (report, records) = bitmap.run(scheduled(Variant::EARLY_ADJUST, 0, 1, 0));
    let story: String = (records.iter())
        .filter_map(|record| match record.event {
            Event::Found { visible } => Some(if visible == 0 { "empty " } else { "rows " }),
            Event::OutOfSync => Some("apart "),
            _ => None,
        })
        .collect();
    // The real patch stops at the first, so that not even initdb works with it.
    let story = story.strip_prefix("apart ").unwrap();
    let counts = ["empty", "empty apart", "apart"].map(|words| story.matches(words).count() as u64);
    assert!(counts[0] > 10 && counts == [report.statistics.out_of_sync - 1; 3], "{story}");
    for variant in [Variant::PG16, Variant::LATE_DECREMENT, Variant::EARLY_DECREMENT] {
        assert_eq!(figures(&bitmap, scheduled(variant, 0, 1, 0)).out_of_sync, 0);
    }
    let all_have_rows = Bitmap::sample("large", "a > 0", WorkMem::DEFAULT);
    assert_eq!(figures(&all_have_rows, scheduled(Variant::EARLY_ADJUST, 0, 1, 0)).out_of_sync, 1);
}

#[test]
fn at_eic_0_only_the_draft_stream_advises() {
    let bitmap = Bitmap::sample("bitmap", "a = 77", WorkMem::DEFAULT);
    for workers in [0, 4] {
        let calls =
            |variant, eic| figures(&bitmap, scheduled(variant, workers, eic, 0)).advice_calls;
        assert!(calls(Variant::STREAM_DRAFT, 0) > 15);
        for variant in
            [Variant::STREAM_SKIP_LAST, Variant::STREAM17, Variant::STREAM18, Variant::STREAM19]
        {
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
        ..scheduled(Variant::PG16, 0, 8, 0)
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
    let unskipped = bitmap.run(scheduled(Variant::PG16, 0, 8, 0)).0;
    assert!(wrong.outcome == unskipped.outcome && right.outcome == unskipped.outcome);
    let (wrong, right) = (wrong.statistics, right.statistics);
    assert!(wrong.withheld_advice > 100 && wrong.unused_advice_calls > 100);
    assert_eq!([right.withheld_advice, right.unused_advice_calls], [0, 0]);
    assert_eq!([right.skipped_pages, right.read_calls], [right.exact_pages, right.lossy_pages]);
}

#[test]
fn a_short_scan_whose_stream_soon_holds_every_block_is_no_collapse() {
    let bitmap = Bitmap::counting(uniform(600), "a >= 0", WorkMem::DEFAULT);
    let settings =
        Settings { hits: Some(Hits::Every(2)), ..scheduled(Variant::STREAM19, 0, 16, 1) };
    let figures = figures(&bitmap, settings);
    assert!(figures.claims == 25 && figures.mean_believed().unwrap() > 10.0);
    assert!(!Finding::of(settings, &figures).is_fault);
}
