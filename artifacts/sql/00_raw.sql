-- needs: nothing
-- Views of the raw rows. Run these files in name order from a run's data/ folder.
-- The pattern covers raw/, inherited/ and copied/. A program that
-- cannot change folder sets the variable `files` to a map of table names to paths.
-- A run's copy of this file ends with a view of each raw table.
create temp macro raw(name) as table
    from read_parquet(
        coalesce((getvariable('files')::map(varchar, varchar[]))[name], ['*/' || name || '/*.parquet']),
        union_by_name = true, hive_partitioning = false);
