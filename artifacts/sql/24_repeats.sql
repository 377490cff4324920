-- needs: samples(*)
-- A row is one trial of a point, with the same figures. The repeat is the independent unit of every interval.
create table repeats as
select * exclude (trials) from samples where trial is not null order by cell, trial;
