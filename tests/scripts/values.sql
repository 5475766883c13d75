-- The table `kinds`: a column of each decoded type, with each type's edge cases.

create domain positive as int4 check (value > 0);
create domain small_positive as positive check (value < 1000);
create table kinds (
    id int4, flag bool, i2 int2, i8 int8, o oid, f4 real, f8 float8, n numeric, t text,
    v varchar(20), c char(4), nm name, j json, u uuid, d date, tm time, tz timetz, ts timestamp,
    tstz timestamptz, iv interval, b bytea, dom small_positive
);
insert into kinds (id) values (0);
insert into kinds values
    (1, true, -32768, -9223372036854775808, 4294967295, '-0', 1e23, 0, '', 'é', 'a', 'nm', '{"a": 1}',
     '00000000-0000-0000-0000-000000000000', '4714-11-24 BC', '00:00', '00:00+15:59',
     '4714-11-24 00:00 BC', '0001-12-31 23:59:59.999999+00 BC', '0', '\x', 1),
    (2, false, 32767, 9223372036854775807, 0, 'NaN', 5e-324, 'NaN', E'a\x1b[2J\n\u009b', '=1+1', '', '',
     '[]', 'ffffffff-ffff-ffff-ffff-ffffffffffff', '5874897-12-31', '24:00', '24:00-15:59:59',
     '294276-12-31 23:59:59.999999', 'infinity', '-178000000 years', '\x00ff', 999),
    (3, null, 0, 0, 1, '-Infinity', 1.7976931348623157e308, -0.00012300, repeat('pglz ', 900), 'ü ', 'ab  ',
     repeat('n', 63), '"x"', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'infinity', '12:00:00.5',
     '12:00+05:30', '-infinity', '2024-02-29 12:00+01', '-1 year 2 days -03:00:00.25', 'x', 5),
    (4, true, 1, 1, 2, 1e6, 1e15, 1e70, '日本語', '-x', 'abcd', 'é', 'null', null, '-infinity', '01:02:03',
     '01:02:03-00:00:10', '1999-12-31 23:59:59.01', '1970-01-01 00:00+00', '1 mon -1 day 100:00', null, 7),
    (5, true, 2, 2, 3, 123456.7, 0.0001, 1e-70, repeat('x', 126), '@', null, null, null, null, '0001-01-01',
     null, null, '0001-01-01 00:00 BC', null, '1 year 1 mon 1 day', null, null),
    (6, false, 3, 3, 4, 0.1, 0.00001, 100000000.000, repeat('y', 127), null, null, null, null, null,
     '2000-02-29', null, null, null, null, '-00:00:00.000001', null, null);
