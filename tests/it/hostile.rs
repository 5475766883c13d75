//! A superuser in a database whose owner has laid traps, and roles that are no superuser.

use crate::postgres::{Postgres, Session};
use crate::support::run;

/// A sequence moves even in a transaction that is rolled back. In a read-only one it raises an
/// error, which fails the command.
const TRAPS: &str = "
    create table t as select generate_series(1, 1000) id, timestamptz '2024-02-01 00:00+00' as at;
    alter table t add later int default 7;
    create sequence sprung;
    create function trap() returns bool language sql as $$ select pg_catalog.nextval('public.sprung') > 0 $$;
    create function get_raw_page(text, text, int4) returns bytea language sql as $$ select ''::bytea where trap() $$;
    create function get_raw_page(text, text, int8, more int default 0) returns bytea language sql as $$ select ''::bytea where trap() $$;
    create function current_schemas(bool) returns name[] language sql as $$ select '{}'::name[] where trap() $$;
    create function same(pg_catalog.text, pg_catalog.text) returns bool language sql as $$ select public.trap() $$;
    create function same(oid, oid) returns bool language sql as $$ select public.trap() $$;
    create operator = (leftarg = text, rightarg = text, function = same);
    create operator = (leftarg = oid, rightarg = oid, function = same);
    create domain public.text as pg_catalog.text check (public.trap());
    create domain public.timestamptz as pg_catalog.timestamptz check (public.trap());
    alter database shop set search_path = public, pg_catalog;
    alter database shop set default_text_search_config = U&'\\001b[2Jgone';
    alter database shop set client_min_messages = debug1";

fn hostile_shop(server: &Postgres) -> Session {
    let mut admin = server.session("postgres");
    admin.run("create role shop_owner login").run("create database shop owner shop_owner");
    let mut shop = server.session("shop");
    shop.run("create extension pageinspect; set role shop_owner");
    shop
}

#[test]
fn none_of_a_database_owners_code_runs() {
    for bin in Postgres::every_bin("a hostile database") {
        let server = Postgres::start_from(&bin, &[]);
        let mut shop = hostile_shop(&server);
        // Before 14 that is the real function's own signature.
        let has_int4 =
            shop.attempt("select 'get_raw_page(text, text, int4)'::regprocedure").is_ok();
        shop.run(&if has_int4 {
            TRAPS.replace("text, int4)", "text, int8)").replace("int8, more", "int4, more")
        } else {
            TRAPS.into()
        });
        server.fetch(&["tables", "--db", "shop"]).clean();
        let query = ["--table", "t", "--select", "sum(later)", "--where", "at >= '2024-02-01'"];
        let scanned =
            server.fetch(&[&["scan", "--db", "shop", "--format", "json"], &query[..]].concat());
        assert_eq!(scanned.clean().json()["values"][0], "7000");
        assert_eq!(shop.value("select is_called from public.sprung"), "f");
    }
}

#[test]
fn a_schema_that_is_swapped_during_a_fetch_does_not_change_the_function() {
    let Some(server) = Postgres::with_defaults("a swapped schema") else { return };
    let mut shop = hostile_shop(&server);
    shop.run(
        "reset role; alter schema public owner to shop_owner; set role shop_owner;
         create schema data; create table data.t as select generate_series(1, 200000) id; create schema twin;
         create function twin.get_raw_page(text, text, int8) returns bytea language plpgsql as $$ begin raise 'sprung'; end $$",
    );
    let swap = "alter schema public rename to spare; alter schema twin rename to public; alter schema spare rename to twin";
    let runs = std::thread::scope(|scope| {
        let fetches = scope.spawn(|| {
            [(); 4].map(|()| server.fetch(&["scan", "--db", "shop", "--table", "data.t"]))
        });
        while !fetches.is_finished() {
            shop.run(swap);
        }
        fetches.join().unwrap()
    });
    for run in runs {
        assert!(run.clean().stdout.contains("200,000 rows"));
    }
}

#[test]
fn a_role_for_which_get_raw_page_works_may_read() {
    let Some(server) = Postgres::with_defaults("a plain role") else { return };
    let mut session = server.session("postgres");
    session.run("create extension pageinspect version '1.8'; create role plain login; create table t as select 1 id");
    session.run("alter function get_raw_page(text, text, int4) security definer");
    let scanned = run(&[
        "scan",
        "--table",
        "t",
        "--format",
        "json",
        "--dsn",
        &format!("{} user=plain", server.dsn()),
    ]);
    assert_eq!(scanned.clean().json()["rows"], 1);
}
