-- Saves the table named by :name: its files, its description and its pageinspect listing.

select pg_relation_filepath(:'name') as path,
       pg_relation_size(:'name') / current_setting('block_size')::int as blocks,
       :'name' || '.heap.pgscanviz.json' as description,
       'answers/' || :'name' || '.items.csv' as listing
\gset

\setenv SAMPLE_NAME :name
\setenv SAMPLE_PATH :path
\! cp "$PGDATA/$SAMPLE_PATH" "$SAMPLE_NAME.heap"
\! [ ! -e "$PGDATA/${SAMPLE_PATH}_vm" ] || cp "$PGDATA/${SAMPLE_PATH}_vm" "$SAMPLE_NAME.heap_vm"

select jsonb_pretty(jsonb_build_object(
    'format', 1,
    'columns', string_agg(attname || ' ' || typname, ', ' order by attnum),
    'horizon', (select min(txid_snapshot_xmin(snapshot::txid_snapshot)) from snapshots)))
from pg_attribute join pg_type on pg_type.oid = atttypid
where attrelid = :'name'::regclass and attnum > 0
\g :description

copy (
    select block, lp, lp_off, lp_flags, lp_len, t_xmin, t_xmax, t_field3, t_ctid,
           t_infomask2, t_infomask, t_hoff, t_bits
    from generate_series(0, :blocks - 1) block, heap_page_items(get_raw_page(:'name', block))
    order by block, lp
) to stdout (format csv, header)
\g :listing
