// A point's verdict and a cell's capacity, as in 21_samples.sql, 31_confirmations.sql and 32_capacity.sql.
// A `contest` is one workload under one set of terms: {rules, workload, slo, limitsNS, utilization}.

const isRung = (p) => p.stage === 'confirm' || p.stage === 'quote';
const isSwept = (p) => p.stage === 'sweep' || p.stage === 'import';
const holdsAll = (leastNS, limitsNS) => limitsNS.every((limit, m) => !known(limit) || leastNS[m] <= limit);

// verdictOf is undefined where there is no SLO to judge by.
function verdictOf(point, { slo, limitsNS }) {
  if (point.verdict === 'failed' || point.verdict === 'too_few') return point.verdict;
  if (slo === 'no SLO') return undefined;
  if (point.backlog === false && holdsAll(point.leastNS, limitsNS)) return 'pass';
  if ((!point.behindAtBest && holdsAll(point.atBestNS, limitsNS)) || point.failuresOurs) return 'client_limited';
  return 'slow';
}

// judge gives a cell's loads, lowest first. One with too little free memory does not pass, unless none of the cell's has enough.
function judge(points, contest) {
  const fits = (p) => p.memory >= contest.rules.requiredMemory;
  const anyFits = points.some((p) => p.stage !== 'recheck' && fits(p));
  return points.map((point) => {
    const timing = verdictOf(point, contest);
    const short = timing === 'pass' && anyFits && !fits(point);
    const verdict = short ? 'slow' : timing;
    return {
      point, stage: point.stage, load: point.load, perS: point.perS, timing, verdict, short,
      passingPerS: verdict === 'pass' && known(point.load) ? point.perS : NONE,
      cost: NONE,
    };
  });
}

const headroomOf = (l, { limitsNS }) => (l?.timing === 'pass' ? 1 - 1e6 * greatest(l.point.ms.map((ms, m) => ms / limitsNS[m])) : NONE);

// A rung holds if it passes with each limit's whole interval inside the limit, and a rate also half-way to the next rung.
function rungsOf(loads, { workload, limitsNS }) {
  const limited = METRICS.map((_, m) => m).filter((m) => known(limitsNS[m]));
  const rungs = loads.map((l) => {
    const ratio = (m) => (l.point.ms[m] * 1e6) / limitsNS[m];
    return {
      ...l,
      valid: l.point.valid / l.point.requests,
      strain: Math.log(positive(greatest(limited.map(ratio)))),
      inside: limited.every((m) => ratio(m) * Math.exp(l.point.logRadius[m]) <= 1),
      surelyMisses: l.verdict !== 'client_limited' && limited.some((m) => ratio(m) * Math.exp(-l.point.logRadius[m]) > 1),
    };
  });
  rungs.forEach((rung, i) => {
    const next = rungs[i + 1];
    rung.holds = rung.verdict === 'pass' && rung.inside && (!workload.rates || !known(rung.strain) || !next || rung.strain + next.strain <= 0);
  });
  return rungs.filter((rung) => rung.point.complete);
}

// edgeOf reads one stage's ladder: the lowest rung that missed, the one that passed below it, and the highest that held.
function edgeOf(loads, stage, contest) {
  if (!loads.some((l) => l.stage === stage && l.point.complete)) return undefined;
  const rungs = rungsOf(loads.filter((l) => l.stage === stage), contest);
  const { rates, sessions } = contest.workload;
  const missed = rungs.find((r) => r.verdict && r.verdict !== 'pass');
  const below = rungs.filter((r) => !missed || r.load < missed.load);
  const edge = { offered: rates && !sessions, missedLoad: orNone(missed?.load), passed: below.at(-1), held: below.findLast((r) => r.holds), perS: NONE };
  const { passed, held } = edge;
  if (!passed) return edge;

  const crossing = missed ? passed.load * (missed.load / passed.load) ** shareOfTheGap(passed, missed) : passed.load;
  const sureMiss = orNone(rungs.find((r) => r.surelyMisses)?.load);
  const reach = missed ? least([greatest([crossing ** 2 / orNone(held?.load), missed.load]), rates ? sureMiss : sureMiss - 1]) : passed.load;
  const growth = greatest([0, least([1, Math.log(positive(missed?.perS) / positive(passed.perS)) / Math.log(edge.missedLoad / passed.load)])]);
  const whole = (load) => (rates ? load : Math.floor(load + 1e-9));
  const perSAt = (load) => (edge.offered ? load * passed.valid : passed.perS * (whole(load) / passed.load) ** growth);
  return { ...edge, estimatedLoad: whole(crossing), perS: perSAt(crossing), reachPerS: perSAt(reach) };
}

// shareOfTheGap is how far from one rung to the next, in logarithms, the limit is met.
function shareOfTheGap(passed, missed) {
  if (missed.short || !known(missed.strain)) return 0;
  const share = missed.strain > 0 ? passed.strain / (passed.strain - missed.strain) : NONE;
  return missed.timing === 'slow' && missed.point.backlog === false ? coalesce(share, 0.5) : least([share, 0.5]);
}

// ceilingOf is the most that a cell could serve, up to the swept load that missed.
function ceilingOf(cell, loads, { workload }) {
  const sweep = loads.filter((l) => l.stage === 'sweep');
  const passing = sweep.filter((l) => l.verdict === 'pass' && l.point.valid > 0);
  const top = passing.at(-1);
  const next = top && sweep[sweep.indexOf(top) + 1];
  if (next?.verdict !== 'slow' && next?.verdict !== 'failed') return NONE;
  const offered = workload.sessions && workload.rates ? top.load * cell.requestsPerSession : NONE;
  const most = greatest([offered, ...passing.map((l) => l.perS)]);
  return most * (next.load / top.load) * top.point.allowance;
}

// capacityOf is undefined for a cell that was not swept. `at` is the load to run it at, if it has one.
function capacityOf(cell, evidence, loads, contest) {
  const { rules, workload, slo } = contest;
  if (rules.method === 1) return givenCapacity(evidence.capacity, loads);
  if (!evidence.sweptUnder || (evidence.setAside && !cell.searchedUnder?.includes(slo))) return undefined;

  const ownSLO = workload.scenario === 'offline' || evidence.sweptUnder.every((other) => other === slo);
  const skipped = Boolean(rules.search && ownSLO && evidence.skipped);
  const confirmation = edgeOf(loads, 'confirm', contest);
  const edge = edgeOf(loads, 'quote', contest) ?? confirmation;
  const swept = loads.filter(isSwept);
  const unrefuted = swept.filter((l) => l.load < coalesce(orNone(edge?.missedLoad), Infinity));
  const most = greatest(unrefuted.map((l) => l.passingPerS));
  const sweptPick = unrefuted.find((l) => l.passingPerS >= (1 - rules.margin) * most);

  // Under another SLO than the search's, the ladder may lie far below the edge. It counts if the sweep has nothing better.
  const onLadder = Boolean(edge?.passed) && (ownSLO || known(edge.missedLoad) || !sweptPick || sweptPick.load <= edge.passed.load);
  const confirmed = onLadder && Boolean(edge.held);
  const at = onLadder ? (edge.held ?? edge.passed) : sweptPick;
  const miss = swept.find((l) => l.verdict && l.verdict !== 'pass' && l.verdict !== 'too_few' && l.load > (onLadder ? edge.passed : at)?.load);
  const bestPossiblePerS = ceilingOf(cell, loads, contest);
  const choice = at?.stage === 'quote' ? confirmation : undefined;
  const capacity = {
    at, confirmed, skipped, bestPossiblePerS,
    doubtful: (ownSLO || onLadder) && Boolean(edge) && !confirmed,
    anySweptPasses: swept.some((l) => known(l.passingPerS)),
    missedLoad: coalesce(onLadder ? edge.missedLoad : NONE, orNone(miss?.load)),
    estimatedLoad: onLadder ? edge.estimatedLoad : orNone(at?.load),
    perS: onLadder ? edge.perS : orNone(at?.perS),
    perSAtLoad: onLadder && edge.offered ? (at.load * at.point.valid) / at.point.requests : orNone(at?.perS),
    perSLow: NONE,
    perSHigh: skipped ? bestPossiblePerS : NONE,
    choicePerS: orNone(choice?.perS),
    choiceHeadroom: headroomOf(choice?.held, contest),
  };
  if (confirmed) {
    capacity.perSLow = least([edge.offered ? at.load * at.valid : at.point.perSLow, edge.perS]);
  }
  if (confirmed && !skipped) {
    const missedPerS = known(edge.missedLoad) ? NONE : orNone(edge.offered ? miss?.load : miss?.perS);
    capacity.perSHigh = greatest([edge.reachPerS, missedPerS]) * (edge.offered ? 1 : edge.passed.point.highFactor);
  }
  return capacity;
}

function givenCapacity(row, loads) {
  return row && {
    ...row, at: loads.find((l) => l.stage === row.stage && l.load === row.load),
    anySweptPasses: known(row.bestSweptLoad), choicePerS: NONE, choiceHeadroom: NONE,
  };
}
