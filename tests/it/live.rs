//! Fetching from a running server: its snapshot, its locks, its passwords and TLS.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use pgscanviz::internals::machine::libpq;
use pgscanviz::internals::source::Instance;
use pgscanviz::internals::source::server::Server;
use serde_json::json;

use crate::exports::{Cast, record};
use crate::postgres::{Postgres, Session, succeed};
use crate::support::{Run, Scratch, did_not_run, has_linux, run, run_with};
use crate::terminal::Terminal;

const PAGES: &str = "select get_raw_page('t', n) from generate_series(0, 3) n";

fn with_table(server: &Postgres) -> Session {
    let mut session = server.session("postgres");
    session.run("create extension pageinspect; create table t (id int primary key, v int)");
    session.run("insert into t select i, i from generate_series(1, 800) i");
    session
}

fn tids(run: Run) -> Vec<String> {
    run.clean().stdout.lines().map(Into::into).collect()
}

#[test]
fn results_equal_the_snapshots_own_select_and_the_pages_stay_as_they_were() {
    for bin in Postgres::every_bin("live snapshots") {
        let server = Postgres::start_from(&bin, &[]);
        let mut session = with_table(&server);
        let [mut writer, mut locker, mut old] = [(); 3].map(|()| server.session("postgres"));
        session.run("set enable_seqscan = off").run("begin; delete from t where id = 1; rollback");
        let old_snapshot = old
            .run("begin isolation level repeatable read")
            .value("select txid_current_snapshot()");
        writer.run("begin; savepoint a; update t set v = 0 where id = 300; release a");
        writer.run("savepoint b; insert into t values (900, 0); rollback to b; insert into t values (901, 0)");
        locker.run("begin; select from t where id between 500 and 502 for key share");
        session
            .run("update t set v = 0 where id = 500")
            .run("begin; update t set v = 0 where id = 501; rollback");
        session
            .run("begin; delete from t where id = 700; prepare transaction 'p'")
            .run("delete from t where id = 799");

        let before = session.column(PAGES);
        let scan = |more: &[&str]| {
            tids(server.fetch(&[&["scan", "--table", "t", "--tids"], more].concat()))
        };
        let [all, part, earlier] =
            [scan(&[]), scan(&["--blocks", "1-2"]), scan(&["--snapshot", &old_snapshot])];
        let matching =
            tids(server.fetch(&[
                "bitmap", "--table", "t", "--where", "v = 0", "--tids", "--blocks", "2-9",
            ]));
        let verified = server.fetch(&["scan", "--table", "t", "--verify"]);
        verified.assert_says(0, "checksums are n/a: a page in a server's memory");
        assert!(session.column(PAGES) == before);

        let select = |filter: &str| format!("select ctid from t where {filter} order by 1");
        assert_eq!(all, session.column(&select("true")));
        assert_eq!(part, session.column(&select("ctid between '(1,0)' and '(3,0)'")));
        assert_eq!(matching, session.column(&select("v = 0")));
        assert_eq!(earlier, old.column(&select("true")));

        // A snapshot that is given cannot be looked into at its own time, so this one is left in doubt.
        let during = session.value("select txid_current_snapshot()");
        writer.run("commit");
        let doubted =
            server.fetch(&["scan", "--table", "t", "--snapshot", &during, "--format", "json"]);
        doubted.assert_says(4, "only for its own snapshot");
        assert!(doubted.json()["assumed"].as_u64() >= Some(2));
    }
}

#[test]
fn a_fetch_among_writers_with_savepoints_sees_one_instant_and_leaves_no_session() {
    let Some(server) = Postgres::with_defaults("concurrent writers") else { return };
    let mut session = with_table(&server);
    session.run("insert into t select i, 0 from generate_series(1001, 90000) i");
    let expected = json!(session.rows("select count(*), sum(v) from t")[0]);
    let is_done = std::sync::atomic::AtomicBool::new(false);
    let results = std::thread::scope(|scope| {
        for seed in 0..3 {
            let (mut writer, is_done) = (server.session("postgres"), &is_done);
            scope.spawn(move || {
                let mut rng = fastrand::Rng::with_seed(seed);
                for _ in
                    (0..20_000).take_while(|_| !is_done.load(std::sync::atomic::Ordering::Relaxed))
                {
                    let (from, to) = (rng.u32(1..=800), rng.u32(1001..90000));
                    writer.run(&format!("begin; update t set v = v - 1 where id = {from}"));
                    writer.run(&format!(
                        "savepoint s; update t set v = v + 1 where id = {to}; release s"
                    ));
                    writer.run(&format!("select pg_sleep({}); commit", rng.f32() / 200.0));
                }
            });
        }
        let scan = |_| {
            server.fetch(&[
                "scan",
                "--table",
                "t",
                "--select",
                "count(*), sum(v)",
                "--format",
                "json",
            ])
        };
        let results = Vec::from_iter((0..25).map(scan));
        is_done.store(true, std::sync::atomic::Ordering::Relaxed);
        results
    });
    for result in results {
        assert_eq!(result.clean().json()["values"], expected);
    }

    let instance = Instance::Server(Server::new(&server.dsn(), None).unwrap());
    let listing = instance.list(false).unwrap();
    let source =
        instance.open(&listing, listing.find("t").unwrap(), None, &Default::default()).unwrap();
    let holders = "select count(*) from pg_stat_activity where application_name = 'pgscanviz' and backend_xmin is not null";
    assert_eq!((session.value(holders), source.relation.pages() > 256), ("0".into(), true));
}

#[test]
fn a_snapshot_that_spans_the_wraparound_gives_its_own_selects_result() {
    let Some(server) = Postgres::with_defaults("a fetch across wraparound") else { return };
    server.go_to_brink_of_wraparound();
    let (mut session, mut writer) = (with_table(&server), server.session("postgres"));
    writer.run("begin; select from t where id < 20 for key share; savepoint s; delete from t where id = 99");
    for id in 1..30 {
        let ending = if id % 3 == 0 { "rollback" } else { "commit" };
        session.run(&format!("begin; update t set v = 0 where id = {id}; {ending}"));
    }
    let ours = tids(server.fetch(&["scan", "--table", "t", "--tids"]));
    let epochs = "select concat(txid_snapshot_xmin(s) >> 32, txid_snapshot_xmax(s) >> 32) from txid_current_snapshot() s";
    assert_eq!((ours, session.value(epochs)), (session.column("select ctid from t"), "23".into()));
}

#[test]
fn a_standby_gives_its_own_selects_result() {
    let Some(primary) = Postgres::with_defaults("a standby") else { return };
    let mut session = with_table(&primary);
    let mut writer = primary.session("postgres");
    writer.run("begin; delete from t where id < 9; savepoint s; insert into t values (900, 0)");
    session.run("update t set v = 0 where id = 400");
    let standby = primary.standby();
    let ours = standby.fetch(&["scan", "--table", "t", "--tids"]).stdout;
    assert!(ours.lines().eq(standby.session("postgres").column("select ctid from t")));

    let both = format!(
        "host={},{} port={},{} user=postgres",
        standby.path(""),
        primary.path(""),
        standby.port,
        primary.port
    );
    primary.control(&["stop", "--mode=immediate"]);
    let wanting = |kind| run(&["tables", "--dsn", &format!("{both} target_session_attrs={kind}")]);
    wanting("standby").clean();
    wanting("read-write").assert_says(1, "read-only");
}

#[test]
fn what_is_missing_or_in_the_way_is_named() {
    let Some(server) = Postgres::with_defaults("missing rights") else { return };
    let mut session = server.session("postgres");
    session.run("create table t (id int); create role plain login");
    let as_plain =
        |args: &[&str]| run(&[args, &["--dsn", &format!("{} user=plain", server.dsn())]].concat());
    server.fetch(&["scan", "--table", "t"]).assert_says(1, "CREATE EXTENSION pageinspect");
    assert_eq!(
        session.value("select count(*) from pg_extension where extname = 'pageinspect'"),
        "0"
    );
    session.run("create extension pageinspect");
    session.run("insert into t values (1)");
    as_plain(&["scan", "--table", "t"]).assert_says(1, "connect as a superuser");
    server
        .fetch(&["tables", "--db", "absent"])
        .assert_says(1, "database \"absent\" does not exist");
    session.run("begin; lock t");
    assert!(as_plain(&["tables"]).clean().stdout.contains("public.t"));
    server.fetch(&["scan", "--table", "t"]).assert_says(1, "exclusive lock");
}

fn lacks_libpq(test: &str) -> bool {
    libpq::parse("").inspect_err(|missing| did_not_run(test, &missing.to_string())).is_err()
}

#[test]
fn a_port_that_is_closed_or_silent_gives_a_message() {
    if lacks_libpq("the test of a silent port") {
        return;
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let uri = format!(
        "postgresql://ann:sesame@{}/shop?connect_timeout=1",
        listener.local_addr().unwrap()
    );
    run(&["tables", "--dsn", &uri]).assert_says(1, "timeout expired");
    drop(listener);
    let option = format!("--dsn={uri}");
    for (args, status) in [
        (&["tables", &option][..], 1),
        (&["scan", &uri, "--table", "t"], 1),
        (&["scan", "--dsn", "host=127.0.0.1", "user=ann", "password=sesame"], 2),
        (&["scan", "--dsn", "password=open", "a", "sesame"], 2),
        (&["tables", "--dsn", "postgresql://ann:open@sesame@127.0.0.1/shop"], 1),
        (&["tables", "--dsn", "postgresql://ann:sesame/1@127.0.0.1/shop"], 1),
        (&["tables", "--dsn", "postgresql://ann:sesame%zz@127.0.0.1/shop"], 1),
        (&["tables", "--dsn", "jdbc:postgresql://127.0.0.1/shop?password=sesame"], 1),
        (&["tables", "--dsn", "password=open sesame"], 1),
        (&["scan", "--format", &uri], 2),
        (&["doctor", &uri], 2),
        (&["bench", &uri], 2),
        (&["scan", "--sample", "large", "--where", "a = 1", "--pgdata", &uri], 2),
    ] {
        let run = run(args);
        assert!(run.status == status && !run.stderr.contains("sesame"), "{args:?}: {}", run.stderr);
    }
}

/// PgBouncer in statement mode answers `BEGIN` with these words, and hangs up.
#[test]
fn a_pooler_that_allows_no_transaction_is_named() {
    const REFUSAL: &str = "transaction blocks not allowed in statement pooling mode";
    if lacks_libpq("the test of a pooler") {
        return;
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let message = |kind: u8, body: &[u8]| {
        [&[kind][..], &(body.len() as u32 + 4).to_be_bytes(), body].concat()
    };
    let welcome =
        [message(b'R', &[0; 4]), message(b'S', b"server_version\x0018.0\0"), message(b'Z', b"I")];
    let refusal = message(b'E', format!("SFATAL\0C08P01\0M{REFUSAL}\0\0").as_bytes());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            for answer in [&welcome.concat(), &refusal] {
                let _ = client.read(&mut [0; 1000]).and_then(|_| client.write_all(answer));
            }
        }
    });
    let told = run(&[
        "tables",
        "--dsn",
        &format!("postgresql://ann@{address}/shop?sslmode=disable&gssencmode=disable"),
    ]);
    told.assert_says(1, &format!("{REFUSAL}); if that is a pooler, connect past it"));
}

fn openssl(server: &Postgres, line: &str) {
    succeed(Command::new("openssl").current_dir(server.path("")).args(line.split(' ')));
}

/// Certificates as PostgreSQL's manual makes them, and a modern one.
fn make_certificates(server: &Postgres) {
    let key = "-nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout";
    for (name, context) in [("root", "root"), ("other", "root"), ("self", "localhost")] {
        openssl(
            server,
            &format!("req -x509 -days 9 {key} {name}.key -out {name}.crt -subj /CN={context}"),
        );
    }
    fs::write(server.path("names"), "subjectAltName=IP:127.0.0.1").unwrap();
    for (name, context, more) in [
        ("old", "localhost", ""),
        ("new", "localhost", " -extfile names"),
        ("client", "postgres", ""),
    ] {
        openssl(server, &format!("req -new {key} {name}.key -out {name}.csr -subj /CN={context}"));
        openssl(
            server,
            &format!(
                "x509 -req -days 9 -in {name}.csr -CA root.crt -CAkey root.key -CAcreateserial -out {name}.crt{more}"
            ),
        );
    }
    ["self.key", "old.key", "new.key"].iter().for_each(|name| server.give(&server.path(name)));
}

#[test]
fn passwords_and_tls_work_as_they_do_for_psql() {
    let Some(server) = Postgres::with_defaults("connections") else { return };
    if Command::new("openssl").arg("version").output().is_err() {
        return did_not_run("the test of TLS", "openssl is not installed");
    }
    make_certificates(&server);
    with_table(&server).run(
        "set password_encryption = 'scram-sha-256'; create role ann login superuser password 'open:ses@me'",
    );
    let rules = "local all postgres trust\nlocal all ann scram-sha-256\n\
                 hostssl all ann 127.0.0.1/32 scram-sha-256\nhostssl all postgres 127.0.0.1/32 cert\n";
    fs::write(server.path("data/pg_hba.conf"), rules).unwrap();
    let (home, port) = (&server.path(""), server.port);
    server.configure(&format!(
        "listen_addresses = '127.0.0.1'\nssl = on\nssl_ca_file = '{home}/root.crt'"
    ));
    let psql = Postgres::default_bin("connections").unwrap().join("psql");
    let agree = |dsn: &str, variables: &[(&str, &str)]| {
        let variables = || [("HOME", &**home)].into_iter().chain(variables.iter().copied());
        let ours =
            run_with(&["scan", "--table", "t", "--dsn", dsn], |command| command.envs(variables()));
        let theirs = Command::new(&psql)
            .env_clear()
            .envs(variables())
            .args(["-Xw", "-c", "", dsn])
            .output()
            .unwrap();
        assert_eq!(
            ours.status == 0,
            theirs.status.success(),
            "{dsn}: {}{}",
            ours.stderr,
            String::from_utf8_lossy(&theirs.stderr)
        );
        assert!(!ours.stderr.contains("ses@me") && !ours.stderr.contains("ses%40me"));
        ours
    };
    let ann = format!("hostaddr=127.0.0.1 port={port} user=ann dbname=postgres");
    let mut accepted = 0;
    for (certificate, protocol) in
        [("self", "TLSv1.3"), ("old", "TLSv1.2"), ("old", "TLSv1.3"), ("new", "TLSv1.3")]
    {
        server.configure(&format!(
            "ssl_cert_file = '{home}/{certificate}.crt'\nssl_key_file = '{home}/{certificate}.key'\nssl_max_protocol_version = '{protocol}'"
        ));
        server.restart();
        for mode in ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] {
            for root in ["absent", "root", "other", "self"] {
                let hosts = if mode == "verify-full" { 3 } else { 1 };
                for host in &["localhost", "127.0.0.1", "db.invalid"][..hosts] {
                    let dsn = format!(
                        "{ann} host={host} password=open:ses@me sslmode={mode} sslrootcert={home}/{root}.crt"
                    );
                    accepted += usize::from(agree(&dsn, &[]).status == 0);
                }
            }
        }
    }
    assert!(accepted > 30);
    let by_certificate =
        format!("{ann} user=postgres sslcert={home}/client.crt sslkey={home}/client.key");
    agree(&by_certificate, &[]).clean();

    let verified = format!(
        "{ann} host=127.0.0.1 password=open:ses@me sslmode=verify-full sslrootcert={home}/root.crt"
    );
    agree(&verified, &[]).clean();
    fs::write(server.path("index"), "").unwrap();
    let authority =
        "[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\ndefault_crl_days=9";
    fs::write(server.path("ca.cnf"), authority).unwrap();
    for step in ["-revoke new.crt", "-gencrl -out revoked.crl"] {
        openssl(&server, &format!("ca -config ca.cnf -cert root.crt -keyfile root.key {step}"));
    }
    fs::create_dir(server.path(".postgresql")).unwrap();
    fs::copy(server.path("revoked.crl"), server.path(".postgresql/root.crl")).unwrap();
    agree(&verified, &[]).assert_says(1, "certificate verify failed");
    fs::remove_dir_all(server.path(".postgresql")).unwrap();

    agree(&ann, &[]).assert_says(1, "asks for a password; put it in ~/.pgpass");
    agree(&ann, &[("PGPASSWORD", "wrong")]).assert_says(1, "password authentication failed");
    let port_text = &port.to_string();
    agree(
        "",
        &[
            ("PGHOST", home),
            ("PGPORT", port_text),
            ("PGUSER", "ann"),
            ("PGPASSWORD", "open:ses@me"),
            ("PGDATABASE", "postgres"),
        ],
    )
    .clean();
    let uri = format!(
        "postgresql://ann:open:ses%40me@127.0.0.1:{port}/postgres?sslmode=require&channel_binding=require"
    );
    agree(&uri, &[]).clean();
    let service = format!(
        "# mine\n[other]\nuser=x\n[shop]\n{}\npassword=open:ses@me\n",
        ann.replace(' ', "\n")
    );
    let services = &server.path("services");
    fs::write(services, service).unwrap();
    agree("service=shop", &[("PGSERVICEFILE", services), ("PGUSER", "x")]).clean();
    let passfile = server.path(".pgpass");
    fs::write(
        &passfile,
        format!("#*:*:*:*:no\r\n*:1:*:ann:no\r\n127.0.0.1:{port}:*:ann:open\\:ses@me\r\n"),
    )
    .unwrap();
    agree(&ann, &[("PGPASSFILE", &passfile)]).assert_says(1, "has group or world access");
    fs::set_permissions(&passfile, PermissionsExt::from_mode(0o600)).unwrap();
    agree(&ann, &[("PGPASSFILE", &passfile)]).clean();
    run_with(&["tables", "--dsn", &ann], |command| command.env("HOME", home)).clean();

    let report = run(&[
        "bench",
        "seq",
        "--dsn",
        &uri,
        "--table",
        "t",
        "--rounds",
        "3",
        "--strategies",
        "forward",
        "--format",
        "json",
    ]);
    let command = report.json()["command"].to_string();
    assert!(
        command.contains("--dsn HIDDEN --table t") && !report.stdout.contains("ses%40me"),
        "{command}"
    );
}

#[test]
fn a_demand_for_tls_is_never_met_with_plain_text() {
    let Some(server) = Postgres::with_defaults("a server without TLS") else { return };
    server.configure("listen_addresses = '127.0.0.1'");
    server.restart();
    let dsn = format!("host=127.0.0.1 port={} user=postgres", server.port);
    run(&["tables", "--dsn", &dsn]).clean();
    run_with(&["tables", "--dsn", &dsn], |command| command.env("PGREQUIRESSL", "1"))
        .assert_says(1, "SSL was required");
    run(&["tables", "--dsn", &format!("{dsn} sslnegotiation=direct")])
        .assert_says(1, "sslnegotiation");
}

#[test]
fn without_libpq_only_dsn_fails_and_the_package_is_named() {
    if !has_linux("the test without libpq") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("libpq.so.5", "no library");
    let without =
        |args: &[&str]| run_with(args, |command| command.env("LD_LIBRARY_PATH", scratch.path("")));
    without(&["scan", "--sample", "large"]).clean();
    without(&["tables", "--dsn", "dbname=shop"]).assert_says(1, "install the package libpq5");
}

#[test]
fn a_teacher_watches_an_update_and_a_vacuum() {
    let Some(server) = Postgres::with_defaults("fetching again") else { return };
    let mut session = server.session("postgres");
    session.run("create extension pageinspect; create table demo (id int, note text)");
    let mut terminal = Terminal::start(&["--dsn", &server.dsn()]);
    terminal.after("", "public.demo");
    terminal.after("dem\r", "The table is empty");
    session.run("insert into demo values (1, 'one'), (2, 'two')");
    terminal.after("r", "On this page: 2 new");
    session.run("update demo set note = 'changed' where id = 1");
    terminal.after("r", "1 new, 1 no longer visible");
    terminal.after("i", "(0,1)✗ ⇒ (0,3)✓");
    terminal.after("v\t", "changed");
    session.run("vacuum demo");
    terminal.after("r", "1 removed");
    session.run("drop table demo; create table demo as select generate_series(1, 7) id");
    terminal.after("r", "7 new");
    session.run("drop table demo");
    terminal.after("r", "does not exist");
    terminal.after("q", "");
    assert!(terminal.ends_restored());
}

#[test]
fn recordings_of_a_server_hold_neither_its_name_nor_its_rows() {
    let Some(server) = Postgres::with_defaults("recording") else { return };
    let mut session = server.session("postgres");
    session.run("create extension pageinspect; create table demo (id int, note text)");
    session.run("insert into demo values (1, 'confidential')");
    let (scratch, dsn) = (Scratch::new(), server.dsn());
    let steps = ["'demo'", "enter", "i tab", "tab", "r", "5", "t"];
    let script = String::from_iter(steps.map(|keys| format!("[[step]]\nkeys = \"{keys}\"\n")));
    let args = ["--dsn", &dsn, "--script", &scratch.write("tour.toml", script)];
    let [discreet, frank] = [&[][..], &["--with-values"]]
        .map(|flag| Cast::play(&record("cast", &[&args, flag].concat())));
    for private in ["confidential", &hex::encode("conf"), "postgres"] {
        assert_eq!(
            [&discreet, &frank].map(|cast| cast.ever_shows(private)),
            [false, true],
            "{private}"
        );
    }
}
