// Costs and the contest, as in 62_costs.sql, 65_entrants.sql, 66_eliminations.sql and 70_decision.sql.

const HOURS_A_MONTH = (365.25 * 24) / 12;

// decide gives a row for each of a workload's cells, in the decision's order.
function decide(contest) {
  const rows = contest.workload.cells.map((cell) => enter(cell, contest));
  markBeaten(rows, contest.rules);
  settleRace(rows, contest);
  choose(rows, contest.rules);
  const baseline = rows.find((r) => r.cell.baseline);
  for (const r of rows) {
    r.change = r === baseline ? NONE : r.cost / positive(baseline?.cost) - 1;
    r.reason = r.missed || doubtOf(r);
  }
  return rows.sort((a, b) => b.chosen - a.chosen || b.eligible - a.eligible || ascending(a.cost, b.cost) || a.cell.position - b.cell.position);
}

// A trial that ended early on a miss counts only under the SLO that it missed.
function evidenceOf(cell, { workload, slo }) {
  if (slo === workload.slo) return cell.evidence;
  return cell.evidenceUnder.get(slo) ?? cell.evidenceUnder.get('another') ?? cell.evidence;
}

// enter gives a cell's cost and what it missed, before it is held against the others.
function enter(cell, contest) {
  const { rules, utilization } = contest;
  const evidence = evidenceOf(cell, contest);
  const loads = judge(evidence.points, contest);
  const capacity = capacityOf(cell, evidence, loads, contest);
  const k = capacity ?? {};
  const { at } = k;
  const perHour = contest.prices.get(cell.hardware) ?? cell.perHour;
  const byToken = orNone(at?.point.byToken);
  const costAt = (perS, tokens = byToken) => coalesce(perHour / (utilization * (3600 * positive(perS))), tokens);
  const hourlyCostAt = (perS) => perHour / (utilization * 3600 * positive(perS));
  const cost = at ? costAt(k.perS) : NONE;
  const copies = Math.ceil(rules.demandPerHour / (utilization * (3600 * positive(k.perSAtLoad))) - 1e-9);
  for (const l of loads) l.cost = costAt(l.perS, l.point.byToken);
  return {
    cell, evidence, loads, at, perHour, cost, hourlyCostAt,
    low: at ? costAt(k.perSHigh) : NONE,
    high: at ? costAt(k.perSLow) : NONE,
    load: orNone(at?.load),
    estimatedLoad: orNone(k.estimatedLoad),
    requestsPerHour: at ? 3600 * positive(k.perS) : NONE,
    monthly: at ? HOURS_A_MONTH * coalesce(copies * perHour, rules.demandPerHour * byToken) : NONE,
    confirmed: Boolean(k.confirmed), skipped: Boolean(k.skipped), doubtful: Boolean(k.doubtful), quoted: at?.stage === 'quote',
    unbounded: Boolean(at) && !known(k.missedLoad) && !['offline', 'single-stream'].includes(contest.workload.scenario),
    bestPossibleCost: hourlyCostAt(k.bestPossiblePerS),
    costAtChoice: coalesce(hourlyCostAt(k.choicePerS), cost),
    headroom: coalesce(orNone(k.choiceHeadroom), headroomOf(at, contest)),
    billed: cell.measurement + (at && cell.pricing === 'per_token' ? ' by the token' : ''),
    missed: [cell.status === 'error' ? '' : whyNoCapacity(capacity, loads, contest), evidence.faults, memoryFault(at, rules)].filter(Boolean).join('; '),
  };
}

function whyNoCapacity(capacity, loads, { rules, workload, slo }) {
  if (!capacity) return 'no capacity: the sweep was not run';
  if (capacity.at) return '';
  if (slo === 'no SLO' && workload.scenario !== 'offline') return 'no capacity: no SLO was given';
  if (capacity.anySweptPasses) return 'no confirmed capacity';
  const seen = loads.filter(isSwept).map((l) => l.timing);
  if (seen.includes('pass') && rules.method > 1 && known(rules.requiredMemory)) return 'no capacity: each load that met the SLO missed require.memoryHeadroom';
  if (seen.includes('pass')) return 'no capacity: the load or the throughput is unknown';
  if (seen.length > 0 && seen.every((verdict) => !verdict || verdict === 'too_few')) return 'no capacity: too few requests to judge any load';
  if (seen.includes('client_limited')) return 'no capacity: the client was the limit';
  return 'no capacity: no load met the SLO';
}

function memoryFault(at, { requiredMemory }) {
  if (!known(requiredMemory) || !at || at.point.memory >= requiredMemory) return '';
  if (!known(at.point.memory)) return 'require.memoryHeadroom: the free memory could not be read';
  return `require.memoryHeadroom: ${+at.point.memory.toPrecision(3)} < ${+requiredMemory.toPrecision(3)}`;
}

// A skipped cell is beaten while its best possible cost is over the whole range of a confirmed cell that missed nothing.
function markBeaten(rows, { margin }) {
  const toBeat = (1 + margin) * least(rows.filter((r) => r.confirmed && !r.missed).map((r) => r.high));
  for (const r of rows) r.beaten = r.skipped && !r.cell.baseline && r.bestPossibleCost > toBeat;
}

// A cell that a race set aside is dropped if it cannot cost less than the lowest bar, and else reopened unless it is shown to be ineligible.
function settleRace(rows, contest) {
  const { search, margin } = contest.rules;
  const bars = rows
    .filter((r) => known(r.cell.maxLoad) && !r.missed && known(r.cost) && !r.doubtful && (r.confirmed || !wasRechecked(r.loads)))
    .map((r) => ({ cell: r.cell, bar: greatest([coalesce(r.high, (search ? 1.1 : 1) * r.cost), (1 + margin) * greatest([r.cost, r.costAtChoice])]) }));
  const [leader] = bars.sort((a, b) => a.bar - b.bar || a.cell.position - b.cell.position);
  for (const r of rows) {
    const { cell } = r;
    r.dropped = r.reopened = false;
    if (r.evidence.setAside) {
      const best = known(cell.maxLoad) ? r.hourlyCostAt(boundOf(cell, r.loads, contest)) : NONE;
      const searched = cell.searchedUnder?.includes(contest.slo);
      r.dropped = !cell.baseline && cell.status !== 'error' && best > leader?.bar;
      r.reopened = cell.status === 'ok' && !r.dropped && !(searched && cell.vetted && r.missed);
      if (r.dropped) {
        r.low = least([best, r.cost]);
        r.missed = 'dropped: even at its best it costs more than ' + leader.cell.name;
      } else if (r.reopened && (!searched || r.missed)) {
        r.missed = 'reopened: the race set it aside, but it could now win';
      }
    }
    if (cell.status === 'unfinished') r.missed = 'unfinished';
    r.eligible = !r.missed;
  }
}

// Costs within the margin of the cheapest tie, and the most headroom under the SLO wins.
function choose(rows, { margin }) {
  const eligible = rows.filter((r) => r.eligible);
  const lowestHigh = least(eligible.map((r) => r.high));
  const anyConfirmed = eligible.some((r) => r.confirmed && known(r.cost));
  const rankCost = (r) => (r.quoted && r.low > lowestHigh ? r.cost : r.costAtChoice);
  const contenders = [...groupBy(eligible, (r) => r.billed).values()].flatMap((twins) => {
    const cheapest = least(twins.map((r) => r.cost));
    return twins.filter((r) => !(r.doubtful && anyConfirmed) && !(r.cost > cheapest));
  });
  const cheapest = least(contenders.map(rankCost));
  const tied = contenders.filter((r) => rankCost(r) <= (1 + margin) * cheapest);
  const [winner] = tied.sort((a, b) => ascending(-a.headroom, -b.headroom) || rankCost(a) - rankCost(b) || a.cell.position - b.cell.position);
  for (const r of rows) {
    r.chosen = r === winner;
    r.wonTie = r.chosen && tied.length > 1;
    r.overlaps = r.eligible && r.billed !== winner?.billed && r.low <= winner?.high && winner.low <= r.high;
  }
}

function doubtOf(r) {
  if (!known(r.cost)) return 'no price, so not ranked';
  if (r.beaten) return 'not confirmed: its best possible cost is already beaten';
  if (r.skipped) return 'not confirmed: it was beaten when it was measured, but could now win or is the baseline';
  if (r.reopened) return 'not confirmed: the race set it aside, but it could now win';
  if (r.doubtful) return 'not confirmed: its repeats left it in doubt that the SLO holds';
  return '';
}

// isAsStored reports whether a row that was decided under the run's own terms is the one that the run stored.
function isAsStored(r) {
  const close = (a, b) => (known(a) ? Math.abs(a - b) <= 1e-9 * Math.abs(a) : !known(b));
  return ['chosen', 'eligible', 'overlaps', 'beaten', 'dropped', 'reopened'].every((flag) => r[flag] === Boolean(r.cell.stored[flag])) &&
    ['load', 'cost', 'low', 'high'].every((figure) => close(r[figure], r.cell.stored[figure])) &&
    r.loads.every((l) => l.timing === l.point.verdict);
}

// isUsable reports whether some limits would let a load be deployed.
function isUsable(row, { point }, { requiredMemory }) {
  const fits = !known(requiredMemory) || point.memory >= requiredMemory;
  return !row.evidence.faults && point.stage !== 'recheck' && point.verdict !== 'failed' && point.verdict !== 'too_few' && point.backlog === false && fits;
}

// unbeaten keeps the marks that no other is both left of and below, from the left.
function unbeaten(marks, height) {
  const edge = [];
  for (const mark of [...marks].sort((a, b) => a.x - b.x || height(a) - height(b))) {
    if (edge.length === 0 || height(mark) < height(edge.at(-1))) edge.push(mark);
  }
  return edge;
}
