//! Options that take one of some names, however it is cased or spaced.

use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use super::values::tidy;
use crate::export::Format;
use crate::machine::lanes::Kernel;
use crate::scan::io::Variant;
use crate::scan::seq::{STRATEGIES, Strategy};
use crate::ui::Panel;

/// One of a list of names, which help and errors show.
#[derive(Clone)]
pub struct Choice<T>(pub Vec<(PossibleValue, T)>);

impl<T: Clone + Send + Sync + 'static> TypedValueParser for Choice<T> {
    type Value = T;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        typed: &std::ffi::OsStr,
    ) -> Result<T, clap::Error> {
        let typed = tidy(&typed.to_string_lossy()).replace('_', "-");
        let names = PossibleValuesParser::new(self.0.iter().map(|(name, _)| name.clone()));
        let accepted = names.parse_ref(command, arg, typed.as_ref())?;
        let chosen = self.0.iter().find(|(name, _)| name.matches(&accepted, false));
        chosen
            .map(|(_, value)| value.clone())
            .ok_or_else(|| clap::Error::new(clap::error::ErrorKind::InvalidValue))
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.iter().map(|(name, _)| name.clone())))
    }
}

pub fn of<T: ValueEnum>() -> Choice<T> {
    let named = |value: &T| Some((value.to_possible_value()?, value.clone()));
    Choice(T::value_variants().iter().filter_map(named).collect())
}

pub fn strategy() -> Choice<&'static Strategy> {
    let name = |strategy: &Strategy| {
        let label = if strategy.is_reconstruction { " (a reconstruction)" } else { "" };
        let help = format!("{}{label}", strategy.summary);
        PossibleValue::new(strategy.name).aliases(strategy.alias).help(help)
    };
    Choice(STRATEGIES.iter().map(|strategy| (name(strategy), strategy)).collect())
}

pub fn sequential_variant() -> Choice<Variant> {
    let mut choices = of::<Variant>().0;
    choices.retain(|(_, variant)| variant.scans_sequentially());
    // Its own summary is of a bitmap scan.
    choices[0].0 = PossibleValue::new(Variant::PG16.name()).help("PostgreSQL 16: one read a block");
    Choice(choices)
}

pub fn strategies_with_a_distance() -> String {
    let with_one = STRATEGIES.iter().filter(|strategy| strategy.distance.is_some());
    with_one.map(|strategy| strategy.name).collect::<Vec<_>>().join(", ")
}

/// Offers only what this CPU can run.
pub fn kernel() -> Choice<Kernel> {
    Choice(Kernel::available().into_iter().map(|it| (PossibleValue::new(it.name()), it)).collect())
}

/// The formats that the live program records in.
pub fn moving_format() -> Choice<Format> {
    let is_live = |format: &Format| matches!(format, Format::Cast | Format::Gif | Format::Svg);
    Choice(of::<Format>().0.into_iter().filter(|(_, format)| is_live(format)).collect())
}

pub fn panel() -> Choice<Panel> {
    let named = |&name: &&'static str| Some((PossibleValue::new(name), name.parse().ok()?));
    Choice(Panel::VARIANTS.iter().filter_map(named).collect())
}
