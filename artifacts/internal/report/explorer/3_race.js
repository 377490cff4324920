// The most that a raced cell could serve inside the SLO, as in 31_race_points.sql.

// boundOf is NONE if nothing bounds the cell, or if a later launch has served more than its search's bound.
function boundOf(cell, loads, contest) {
  const [sweep, recheck] = ['sweep', 'recheck'].map((stage) => stageBound(cell, racePoints(loads, stage, contest), contest));
  const perS = least([sweep.perS, recheck.perS]);
  return recheck.mostPassed > sweep.perS || perS === Infinity ? NONE : perS;
}

// wasRechecked reports whether later launches were needed to judge a cell.
const wasRechecked = (loads) => loads.some((l) => l.stage === 'recheck') && loads.some((l) => !isRung(l) && bearsOnBound(l));

const bearsOnBound = (l) => l.timing === 'pass' || l.timing === 'slow' || l.timing === 'failed';

function racePoints(loads, stage, { rules, workload, limitsNS }) {
  return loads.filter((l) => l.stage === stage && bearsOnBound(l)).map(({ point, load, timing }) => {
    const ttft = (1e6 * point.ms[TTFT]) / limitsNS[TTFT];
    const other = 1e6 * greatest(point.ms.map((ms, m) => (m === TTFT ? NONE : ms / limitsNS[m])));
    return {
      load, perS: point.racePerS, most: point.racePerS * point.raceAllowance,
      passes: timing === 'pass' && !(point.memory < rules.requiredMemory),
      strain: positive(greatest([ttft, other])),
      shaky: !workload.rates && timing === 'slow' && ttft > 1 && ttft <= 1.5 && coalesce(other, 0) <= 1,
    };
  });
}

// stageBound is the most over the loads that passed and the gaps between the points, up to the first firm miss.
function stageBound(cell, points, { rules, workload }) {
  if (points.length === 0) return { perS: NONE, mostPassed: NONE };
  const pastTheEdge = points.slice(points.findLastIndex((p) => p.passes) + 1);
  const wall = pastTheEdge.find((p) => !p.shaky || p.load >= 1.5 * pastTheEdge[0].load);
  const onlyLoads = rules.search ? undefined : cell.sweep;
  const leastLoad = coalesce(least(cell.sweep ?? []), 1);
  const unbounded = (perS) => coalesce(perS, Infinity);

  const candidates = points.filter((p) => !wall || p.load <= wall.load).flatMap((p, i) => {
    const lower = points[i - 1];
    let top = workload.rates || p.load > leastLoad ? p.load : NONE;
    if (onlyLoads) top = greatest(onlyLoads.filter((load) => (lower?.load ?? 0) < load && load < p.load));
    const gain = workload.rates ? top / p.load : gainBelow(cell, lower, p, points[i + 1], workload);
    return [
      p.passes ? unbounded(p.most) : NONE,
      known(top) ? unbounded(least([lower ? (lower.most * top) / lower.load : NONE, p.most * gain])) : NONE,
      !wall && p === points.at(-1) && p.load < cell.maxLoad ? unbounded((p.most * cell.maxLoad) / p.load) : NONE,
    ];
  });
  return { perS: unbounded(greatest(candidates)), mostPassed: greatest(points.filter((p) => p.passes).map((p) => p.perS)) };
}

// gainBelow is how many times a point's throughput a lower load could give: no more, unless the server may be thrashing.
function gainBelow(cell, lower, p, higher, workload) {
  if (lower?.perS > 1.1 * p.perS) return NONE;
  if (workload.sessions || cell.requestsPerSession > 1) return p.passes ? 2 : NONE;
  if (workload.scenario === 'offline') return lower || (higher?.load >= 1.5 * p.load && 1.1 * higher.perS >= p.perS) ? 1 : NONE;
  if (p.passes || p.strain <= 3) return 1;
  return p.strain > 3 ? Math.max(2, Math.sqrt(p.strain)) : NONE;
}
