-- A row is a point: the trials of one cell, stage and load, pooled.
create table points as
select * exclude (trial, repeat) from samples where trial is null order by cell, stage, load;
