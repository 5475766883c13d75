//! A strategy, with the settings that it runs under.

use super::Strategy;

/// The maximum prefetch distance: far beyond where a prefetch helps, in any unit.
pub const MAX_DISTANCE: u16 = 1024;

/// The unit of a strategy's prefetch distance, and its default value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Distance {
    pub unit: &'static str,
    pub default: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub strategy: &'static Strategy,
    /// `None` if the strategy has no distance. 0 switches its prefetch off.
    pub distance: Option<u16>,
    /// Whether pages, and the rows within each, come last to first. The page step is the same.
    pub is_backward: bool,
}

impl From<&'static Strategy> for Plan {
    fn from(strategy: &'static Strategy) -> Self {
        let distance = strategy.distance.map(|distance| distance.default);
        Self { strategy, distance, is_backward: false }
    }
}

impl PartialEq for Plan {
    fn eq(&self, other: &Self) -> bool {
        let key = |plan: &Self| (plan.strategy.name, plan.distance, plan.is_backward);
        key(self) == key(other)
    }
}

impl Plan {
    /// The plan at `distance`. Unchanged if the strategy has no distance, or none is given.
    pub fn at_distance(self, distance: Option<u16>) -> Self {
        Self { distance: self.distance.map(|own| distance.unwrap_or(own)), ..self }
    }

    /// The distance as text, as in `5 pointers ahead`.
    pub fn distance_text(self) -> Option<String> {
        Some(match self.distance? {
            0 => "prefetch off".into(),
            distance => {
                crate::text::counted(distance.into(), self.strategy.distance?.unit) + " ahead"
            }
        })
    }

    /// How many pages beyond the current page the plan's prefetches reach.
    pub fn pages_ahead(self) -> usize {
        let counts_pages = self.strategy.distance.is_some_and(|distance| distance.unit == "page");
        self.distance.filter(|_| counts_pages).map_or(0, usize::from)
    }

    /// The index that the scan reaches `by` pages after `index`, if a table of `pages` has it.
    pub fn page_after(self, index: usize, by: isize, pages: usize) -> Option<usize> {
        let index = index.checked_add_signed(if self.is_backward { -by } else { by });
        index.filter(|&index| index < pages)
    }

    pub fn has_default_distance(self) -> bool {
        self.distance == Self::from(self.strategy).distance
    }

    /// The strategy's name, with the distance if that is not the default: `next-page@4`.
    pub fn label(self) -> String {
        match self.distance.filter(|_| !self.has_default_distance()) {
            Some(distance) => format!("{}@{distance}", self.strategy.name),
            None => self.strategy.name.into(),
        }
    }

    /// The name of the branch in Freund's post, if the plan is that branch unchanged.
    pub fn branch(self) -> Option<&'static str> {
        self.strategy.alias.filter(|_| self == self.strategy.into())
    }
}
