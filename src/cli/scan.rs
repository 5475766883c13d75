//! `pgscanviz scan`.

use std::io::Write;
use std::time::Instant;

use anyhow::Result;
use serde_json::json;

use super::options::{MachineOptions, QueryOptions, SourceOptions};
use super::output::{FormatOption, caveats, print_result, stdout};
use super::{Status, values};
use crate::heap::{ItemNumber, Tid};
use crate::query::Select;
use crate::scan::Probe;
use crate::scan::seq::{Event, Scanner, Strategy};
use crate::source::{Placement, Relation};
use crate::text::{counted, duration};

#[derive(clap::Args)]
pub struct Args {
    /// The page step to use
    #[arg(long, default_value = "simd", value_parser = values::strategy())]
    strategy: &'static Strategy,
    /// Print only the result's TIDs, one a line, rising
    #[arg(long)]
    tids: bool,
    #[command(flatten)]
    source: SourceOptions,
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    machine: MachineOptions,
    #[command(flatten)]
    output: FormatOption,
}

pub fn run(args: Args) -> Result<Status> {
    let mut subject = args.query.subject(args.source.open()?)?;
    let query = args.query.query(&subject, Select::default())?;
    args.machine.apply(&mut subject, Placement::File)?;
    let relation = &subject.source.relation;
    let mut scanner = Scanner::new(&subject, &query, args.strategy);
    if args.tids {
        print_tids(&mut scanner, relation)?;
        return Ok(caveats(&scanner.finish()));
    }

    let start = Instant::now();
    scanner.scan(0..relation.pages());
    let elapsed = start.elapsed();
    let outcome = scanner.finish();
    let placement = relation.placement().name();
    let fields = json!({
        "strategy": args.strategy.name,
        "placement": placement,
        "pages": relation.pages(),
        "seconds": elapsed.as_secs_f64(),
    });
    let prose = format!(
        "{} from {}, by {}{}\nmeasured: {} (one run, placement {placement})",
        counted(outcome.totals.rows, "row"),
        counted(relation.pages() as u64, "page"),
        args.strategy.name,
        if args.strategy.is_reconstruction { " (a reconstruction)" } else { "" },
        duration(elapsed),
    );
    print_result(args.output.format, &query, &outcome, fields, &prose)
}

struct AcceptedItems(Vec<ItemNumber>);

impl Probe<Event> for AcceptedItems {
    fn emit(&mut self, event: Event) {
        if let Event::Result { item, accepted: true } = event {
            self.0.push(item);
        }
    }
}

fn print_tids(scanner: &mut Scanner, relation: &Relation) -> Result<()> {
    let mut out = stdout();
    let mut accepted = AcceptedItems(Vec::new());
    for index in 0..relation.pages() {
        accepted.0.clear();
        if scanner.scan_probed(index, &mut accepted).is_ok() {
            let block = relation.block(index);
            accepted.0.iter().try_for_each(|&item| writeln!(out, "{}", Tid { block, item }))?;
        }
    }
    Ok(out.flush()?)
}
