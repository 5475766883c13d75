//! Opening and reading one counter, through `perf_event_open`.

use std::io;

pub use perf_event::Counter;
use perf_event::events::Raw;
use perf_event::{Builder, ReadFormat};

use crate::machine::procfs::{Processor, setting};
use crate::machine::types::{EventCode, Reading};

pub fn open(event: EventCode) -> Result<Counter, String> {
    let mut builder = Builder::new(Raw::new(event.config));
    builder.attrs_mut().type_ = event.kind;
    let times = ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING;
    builder.read_format(times).enabled(true).build().map_err(|error| explain(&error))
}

pub fn read(counter: &mut Counter) -> Option<Reading> {
    let read = counter.read_count_and_time().ok()?;
    Some(Reading { count: read.count, enabled: read.time_enabled, running: read.time_running })
}

fn explain(error: &io::Error) -> String {
    use rustix::io::Errno;
    let paranoia = setting("/proc/sys/kernel/perf_event_paranoid");
    match (Errno::from_io_error(error), paranoia.and_then(|level| level.parse::<i32>().ok())) {
        (Some(Errno::ACCESS | Errno::PERM), Some(level @ 3..)) => format!(
            "kernel.perf_event_paranoid is {level}; allow it with sysctl kernel.perf_event_paranoid=2"
        ),
        (Some(Errno::ACCESS | Errno::PERM), _) => {
            "perf_event_open is forbidden here; a container needs --cap-add PERFMON".into()
        }
        (Some(Errno::NOSYS), _) => "this kernel has no perf_event_open".into(),
        (Some(Errno::NOENT | Errno::NODEV | Errno::OPNOTSUPP | Errno::INVAL), _) => {
            if Processor::describe().is_virtual {
                "this virtual machine offers no such counter; enable its virtual PMU, or use bare metal"
            } else {
                "this CPU, or its driver, has no such counter"
            }
            .into()
        }
        _ => format!("perf_event_open failed: {error}"),
    }
}
