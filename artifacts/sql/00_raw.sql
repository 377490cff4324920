-- Views of the raw rows. Run these files in name order from a run's data/ folder.
-- The pattern covers both raw/ and, in a derived run, inherited/. A program that
-- cannot change folder sets the variable `files` to a map of table names to paths.
create temp macro raw(name) as table
    from read_parquet(
        coalesce((getvariable('files')::map(varchar, varchar[]))[name], ['*/' || name || '/*.parquet']),
        union_by_name = true, hive_partitioning = false);

create view experiment as from raw('experiment');
create view declared_cells as from raw('declared_cells');
create view declared_evals as from raw('declared_evals');
create view mixes as from raw('mixes');
create view workloads as from raw('workloads');
create view workload_rows as from raw('workload_rows');
create view items as from raw('items');
create view events as from raw('events');
create view facts as from raw('facts');
create view trials as from raw('trials');
create view requests as from raw('requests');
create view outputs as from raw('outputs');
create view scores as from raw('scores');
create view telemetry as from raw('telemetry');
