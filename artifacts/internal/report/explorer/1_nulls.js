// The files of this folder are joined in name order into one module. Those up to 5_terms.js know nothing of the page:
// they mirror the run's SQL, and a test in a browser holds them equal to `assay whatif`.

// A null of the SQL is NaN here, which likewise spreads through arithmetic and fails every comparison.
const NONE = NaN;
const known = (x) => !Number.isNaN(x);
const orNone = (x) => x ?? NONE;
const coalesce = (x, other) => (known(x) ? x : other);
const positive = (x) => (x > 0 && x < Infinity ? x : NONE);

// As in DuckDB, these pass over nulls.
function least(xs) {
  let best = NONE;
  for (let i = 0; i < xs.length; i++) if (xs[i] < best || !known(best)) best = xs[i];
  return best;
}

function greatest(xs) {
  let best = NONE;
  for (let i = 0; i < xs.length; i++) if (xs[i] > best || !known(best)) best = xs[i];
  return best;
}

// ascending puts nulls last.
const ascending = (a, b) => known(b) - known(a) || (a > b) - (a < b);

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return groups;
}

// The metrics, in the order of every list of four.
const METRICS = [
  { key: 'e2e', name: 'e2e' },
  { key: 'ttft', name: 'TTFT' },
  { key: 'tpot', name: 'TPOT' },
  { key: 'stall', name: 'stall' },
];
const TTFT = 1;

const four = (list) => METRICS.map((_, m) => orNone(list?.[m]));

// readPoint gives every point the same fields, which makes ten thousand of them much quicker to go through.
const readPoint = (p) => ({
  stage: p.stage, load: orNone(p.load), verdict: p.verdict, requests: p.requests, valid: p.valid, perS: orNone(p.perS),
  ms: four(p.ms), leastNS: p.leastNS ? four(p.leastNS) : four(p.ms).map((ms) => Math.round(ms * 1e6)), atBestNS: four(p.atBestNS),
  backlog: p.backlog, behindAtBest: p.behindAtBest, failuresOurs: p.failuresOurs, memory: orNone(p.memory),
  complete: p.complete, logRadius: four(p.logRadius), perSLow: orNone(p.perSLow), highFactor: orNone(p.highFactor),
  allowance: orNone(p.allowance), racePerS: orNone(p.racePerS), raceAllowance: orNone(p.raceAllowance), byToken: orNone(p.byToken),
});

// readRun turns the page's JSON into what the rules read.
function readRun(json) {
  const run = JSON.parse(json);
  const numbers = (object, names) => names.forEach((name) => (object[name] = orNone(object[name])));
  const readEvidence = (evidence) => {
    evidence.points = (evidence.points ?? []).map(readPoint);
    if (evidence.capacity) {
      numbers(evidence.capacity, ['load', 'estimatedLoad', 'bestSweptLoad', 'missedLoad', 'perS', 'perSLow', 'perSHigh', 'perSAtLoad', 'bestPossiblePerS']);
    }
  };
  numbers(run.rules, ['demandPerHour', 'requiredMemory']);
  const currency = run.workloads.find((w) => w.currency)?.currency ?? 'USD';
  for (const workload of run.workloads) {
    workload.limitsNS = four(workload.limitsNS);
    workload.currency ||= currency;
    workload.rates = workload.scenario === 'server';
    for (const cell of workload.cells) {
      numbers(cell, ['perHour', 'maxLoad', 'requestsPerSession']);
      numbers(cell.stored, ['load', 'cost', 'low', 'high']);
      cell.evidenceUnder = new Map(Object.entries(cell.evidenceUnder ?? {}));
      [cell.evidence, ...cell.evidenceUnder.values()].forEach(readEvidence);
    }
  }
  return run;
}
