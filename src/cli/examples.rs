//! What ends each command's `--help`. The tests run every line.

macro_rules! examples {
    ($($name:ident: $($line:literal),+;)*) => {
        $(pub const $name: &str = concat!("Examples:", $("\n  ", $line),+);)*
    };
}

examples! {
    WATCH:
        "pgscanviz                              # plays a scan of a bundled table; ? helps",
        "pgscanviz lesson 1                     # start here if scans are new to you",
        "pgscanviz --sample planets             # an UPDATE and a DELETE, as rows",
        "pgscanviz --example 1                  # a slow bitmap scan beside its fix",
        "pgscanviz \"$PGDATA\" --table orders     # a table of your own, with no server",
        "pgscanviz --dsn dbname=shop --table orders",
        "pgscanviz --server \"$PG_BIN\"           # what a real build of PostgreSQL does";
    LESSON:
        "pgscanviz lesson",
        "pgscanviz lesson late-decrement",
        "pgscanviz lesson 2 --print >mine.toml && pgscanviz lesson mine.toml --check";
    RECORD:
        "pgscanviz record --example 1 --theme light --duration 10s --out late-decrement.gif",
        "pgscanviz record --example 1 --panel counters --at 30% --pixels 1920x1080 --out slide.png",
        "pgscanviz record --screen race --sample large --bare --out race.svg",
        "pgscanviz record --lesson 3 --out forward.html";
    REPLAY:
        "pgscanviz bitmap --sample bitmap --where 'a < 9' --workers 2 --save-trace run",
        "pgscanviz replay run",
        "pgscanviz replay run --about";
    INSPECT:
        "pgscanviz inspect --sample churn --blocks 3 --values",
        "pgscanviz inspect \"$PGDATA\" --table orders --format csv >items.csv";
    SCAN:
        "pgscanviz scan --sample large --strategy reverse --select 'count(*), sum(a)'",
        "pgscanviz scan --sample churn --snapshot 779:785:779 --where 'a < 10' --tids",
        "pgscanviz scan --dsn dbname=shop --table orders --select 'max(total)' --format json",
        "pgscanviz scan --sample large --variant stream19 --io-method worker --eic 16";
    BITMAP:
        "pgscanviz bitmap --sample bitmap --where 'a between 1 and 8'",
        "pgscanviz bitmap --sample bitmap --where 'a < 50' --variant late-decrement \\",
        "    --workers 4 --eic 8 --read-delay 500us",
        "pgscanviz bitmap --sample bitmap --where 'a < 50' --variant stream19 --eic 8 --hits every:2",
        "pgscanviz bitmap --dsn dbname=shop --table orders --where 'id < 50' --indexes orders_pkey";
    CACHE:
        "pgscanviz cache --sample large --strategy forward",
        "pgscanviz cache --sample large --strategy next-page --placement shuffled --format json";
    CAPTURE:
        "pgscanviz capture --server \"$PG_BIN\" --page 3",
        "pgscanviz capture --server \"$PG_BIN\" --sql 'SELECT sum(a) FROM large' --cache cold",
        "pgscanviz capture --dsn dbname=shop --sql 'SELECT count(*) FROM orders' --format json";
    BENCH:
        "pgscanviz bench seq",
        "pgscanviz bench bitmap";
    BENCH_SEQ:
        "pgscanviz bench seq --format email",
        "pgscanviz bench seq --strategies forward,next-page --sweep distance=0..8",
        "pgscanviz bench seq \"$PGDATA\" --table orders --select 'sum(id)'";
    BENCH_BITMAP:
        "pgscanviz bench bitmap --datasets cyclic --workers 4 --eic 0,1,8 --cache cold,warm",
        "pgscanviz bench bitmap --sweep eic=1,16,64 --sweep io_method=sync,worker",
        "pgscanviz bench bitmap --clean     # removes the generated tables";
    BENCH_SERVER:
        "pgscanviz bench server --server \"$PG_BIN\" --server \"$PATCHED_BIN\" --format email",
        "pgscanviz bench server --server \"$PG_BIN\" --scan bitmap --sweep effective_io_concurrency=1,8";
    TABLES:
        "pgscanviz tables \"$PGDATA\"",
        "pgscanviz tables --dsn dbname=shop --system --format csv";
    GEN:
        "pgscanviz gen large --rows 5000000 --out large",
        "pgscanviz gen churn --rows 100000 --dead 40% --seed 7 --out churn && pgscanviz churn";
    DOCTOR:
        "pgscanviz doctor",
        "pgscanviz doctor --format json";
    COMPLETIONS:
        "source <(pgscanviz completions bash)     # as a line of ~/.bashrc",
        "pgscanviz completions zsh >_pgscanviz    # for a folder in $fpath",
        "pgscanviz completions fish >pgscanviz.fish";
    MAN:
        "pgscanviz man >pgscanviz.1",
        "pgscanviz man --out ~/.local/share/man/man1     # then: man pgscanviz-scan";
    LICENCES:
        "pgscanviz licences";
}
