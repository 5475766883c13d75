//! What the keys do on the Workers screen.

use std::time::Duration;

use super::{BitmapScreen, WORKER_COUNTS};
use crate::heap::churn::Share;
use crate::run::{BitmapTable, EXAMPLES};
use crate::scan::bitmap::WorkMem;
use crate::scan::io::{
    Cache, Hits, IoMethod, MAX_EIC, RecheckFlag, SIMULATED_READ_DELAY, Settings, VARIANTS, Variant,
};
use crate::ui::widgets::{neighbour, wrapped};
use crate::ui::{Action, Screen};

pub const EICS: [u16; 11] = [0, 1, 2, 4, 8, 16, 32, 64, 128, 256, MAX_EIC];
const DELAYS: [Duration; 3] = [Duration::ZERO, SIMULATED_READ_DELAY, Duration::from_millis(20)];
/// The smallest `work_mem`, and then the values of Vondra's grid.
const WORK_MEMS: [WorkMem; 4] = [WorkMem::MIN, WorkMem(128), WorkMem::DEFAULT, WorkMem(65_536)];
const HITS: [Option<Hits>; 4] =
    [None, Some(Hits::Every(2)), Some(Hits::Share(Share(5000))), Some(Hits::Share(Share(9000)))];
const CLOSEST_ZOOM: i32 = -8;

impl BitmapScreen {
    pub(super) fn apply(&mut self, action: Action) {
        self.notice = None;
        self.aligned.take_if(|_| !matches!(action, Action::Zoom(_) | Action::OtherSide));
        let before = self.setup.sides.clone();
        if let Err(reason) = self.act(action) {
            self.notice = Some(reason.into());
        }
        if self.setup.sides != before {
            self.rerun();
        }
    }

    fn act(&mut self, action: Action) -> Result<(), &'static str> {
        if let Some(done) = self.is_captured().then(|| self.act_on_capture(action)).flatten() {
            return done;
        }
        let (sides, focus) = (&mut self.setup.sides, self.focus);
        let now = self.sides[focus].settings;
        let mut set_both = |change: &dyn Fn(&mut Settings)| sides.iter_mut().for_each(change);
        match action {
            Action::Workers(by) => {
                set_both(&|side| side.workers = neighbour(&WORKER_COUNTS, now.workers, by))
            }
            Action::Eic(by) => set_both(&|side| side.eic = neighbour(&EICS, now.eic, by)),
            Action::Delay => {
                let longer = DELAYS.into_iter().find(|&delay| delay > now.read_delay);
                set_both(&|side| side.read_delay = longer.unwrap_or_default())
            }
            Action::Cache => {
                let may_evict = self.may_evict_own || !matches!(self.setup.table, BitmapTable::Own);
                let cache = match now.cache {
                    Cache::Warm if may_evict => Cache::Cold,
                    Cache::Warm | Cache::Cold => Cache::Resident,
                    Cache::Resident => Cache::Warm,
                };
                set_both(&|side| side.cache = cache);
                if !may_evict {
                    return Err(
                        "Your file is dropped from the OS cache only if you start with --cache cold.",
                    );
                }
            }
            Action::Variant(by) => sides[focus].variant = variant_after(now, by),
            Action::IoMethod => sides[focus].io_method = io_method_after(now)?,
            Action::Hits => {
                let place = HITS.iter().position(|&hits| hits == now.hits);
                set_both(&|side| {
                    side.hits = HITS[place.map_or(0, |place| wrapped(place, 1, HITS.len()))]
                })
            }
            Action::Sequential => {
                set_both(&|side| side.is_sequential = !now.is_sequential);
                (self.bitmap, self.selected) = (None, None);
            }
            Action::WorkMem if now.is_sequential => {
                return Err(
                    "A sequential scan has no bitmap for work_mem to limit. s goes back to one.",
                );
            }
            Action::Flag if !now.uses_recheck_flag() => {
                return Err(
                    "The recheck flag matters only with --skip-fetch and two iterators, as in example 4 (e).",
                );
            }
            Action::Flag => sides[focus].recheck_flag = other_flag(now.recheck_flag),
            Action::Compare if sides.len() == 1 => {
                sides.push(counterpart(sides[0]));
                self.focus = 1;
            }
            Action::Compare => (*sides, self.focus) = (vec![sides[1 - focus]], 0),
            Action::OtherSide if self.sides.len() == 1 => {
                return Err("There is one side. c adds a second.");
            }
            Action::OtherSide => {
                self.focus = 1 - focus;
                self.selected = self.selected.filter(|&entry| entry < self.entries());
            }
            Action::WorkMem => {
                let larger = WORK_MEMS.into_iter().find(|&size| size > self.setup.work_mem);
                (self.setup.work_mem, self.bitmap) = (larger.unwrap_or(WorkMem::MIN), None);
                self.selected = None;
                self.rerun();
            }
            Action::Example => match self.setup.table {
                BitmapTable::Own | BitmapTable::Captured(_) => self.open_example(0),
                BitmapTable::Example(number) if number + 1 < EXAMPLES.len() => {
                    self.open_example(number + 1)
                }
                _ => self.open(self.own_setup.clone()),
            },
            Action::RunAgain => self.rerun(),
            Action::Detail(panel) => {
                self.detail = Some(panel).filter(|_| self.detail != Some(panel))
            }
            Action::Zoom(by) => {
                let widest = self.entries().max(1).ilog2().saturating_sub(2).cast_signed();
                self.zoom = (self.zoom - by as i32).clamp(CLOSEST_ZOOM, widest);
            }
            Action::Fault(by) => return self.seek_fault(by),
            Action::Divergence => return self.seek_divergence(),
            Action::Select(by) => self.select(by),
            Action::Open => self.select(0),
            Action::Deselect => self.selected = None,
            _ => {
                self.live.update(action, self.job.running().is_some());
                if !matches!(action, Action::Speed(_)) {
                    (self.describes_step, self.selected) =
                        (matches!(action, Action::Step(_)), None);
                }
            }
        }
        Ok(())
    }

    pub(super) fn point(&mut self, side: usize, entry: u32) {
        self.stop_at(self.live.playback.step());
        self.focus = side.min(self.sides.len() - 1);
        self.selected = Some(entry).filter(|&entry| entry < self.entries());
    }

    /// Moves the selection, which starts at the block that was claimed last.
    fn select(&mut self, by: isize) {
        let Some(last) = self.entries().checked_sub(1) else { return };
        let step = self.steps_in_view()[self.focus];
        let claimed = self.sides[self.focus].timeline.state_at(step).claimed;
        let moved =
            self.selected.map(|entry| entry.saturating_add_signed((by << self.zoom.max(0)) as i32));
        self.selected = Some(moved.unwrap_or(claimed.saturating_sub(1)).min(last));
        self.live.stop_at(self.live.playback.step());
    }

    fn seek_fault(&mut self, by: isize) -> Result<(), &'static str> {
        let now = self.live.playback.step();
        // Going back, a fault at this very step is passed over.
        let steps = self.split(if by < 0 { now.saturating_sub(1) } else { now });
        let nearest = |side: usize| {
            let faults = self.sides[side].timeline.faults();
            let passed = faults.partition_point(|&fault| fault as usize <= steps[side]);
            let fault = faults.get(if by < 0 { passed.checked_sub(1)? } else { passed })?;
            Some(self.merged(side, *fault as usize))
        };
        let found = (0..self.sides.len()).filter_map(nearest).min_by_key(|step| step.abs_diff(now));
        let has_none = self.sides.iter().all(|side| side.timeline.faults().is_empty());
        self.live.stop_at(found.ok_or(match by {
            _ if has_none => "No advice in this run was late or needless, and none was missing.",
            1.. => "No later advice was late or wrong. N goes back, and Home to the start.",
            _ => "No earlier advice was late or wrong. n goes on.",
        })?);
        (self.describes_step, self.selected) = (true, None);
        Ok(())
    }
}

/// The variant `by` places from that of `now`, among those that can run its kind of scan.
pub fn variant_after(now: Settings, by: isize) -> Variant {
    let all =
        Vec::from_iter(VARIANTS.iter().filter(|it| !now.is_sequential || it.scans_sequentially()));
    *all[wrapped(all.iter().position(|&&it| it == now.variant).unwrap_or(0), by, all.len())]
}

pub fn io_method_after(now: Settings) -> Result<IoMethod, &'static str> {
    Ok(match now.io_method {
        _ if !now.variant.takes_io_method() => {
            return Err(
                "Only stream18 and stream19 have a choice of io_method. v changes the variant.",
            );
        }
        IoMethod::Sync => IoMethod::Worker,
        IoMethod::Worker => IoMethod::IoUring,
        IoMethod::IoUring => IoMethod::Sync,
    })
}

fn other_flag(flag: RecheckFlag) -> RecheckFlag {
    if flag == RecheckFlag::Current { RecheckFlag::Prefetched } else { RecheckFlag::Current }
}

/// The settings that these are most worth comparing with.
fn counterpart(settings: Settings) -> Settings {
    const PAIRS: [(Variant, Variant); 7] = [
        (Variant::PG16, Variant::LATE_DECREMENT),
        (Variant::EARLY_DECREMENT, Variant::LATE_DECREMENT),
        (Variant::LATE_DECREMENT, Variant::EARLY_DECREMENT),
        (Variant::EARLY_ADJUST, Variant::EARLY_DECREMENT),
        (Variant::STREAM_DRAFT, Variant::STREAM_SKIP_LAST),
        (Variant::STREAM_SKIP_LAST, Variant::STREAM_DRAFT),
        (Variant::STREAM18, Variant::PG16),
    ];
    if settings.uses_recheck_flag() {
        return Settings { recheck_flag: other_flag(settings.recheck_flag), ..settings };
    }
    let variant = match PAIRS.iter().find(|pair| pair.0 == settings.variant) {
        _ if settings.variant == Variant::STREAM18 && settings.hits.is_some() => Variant::STREAM19,
        Some(&(_, other)) if !settings.is_sequential || other.scans_sequentially() => other,
        _ => Variant::STREAM18,
    };
    Settings { variant, ..settings }
}
