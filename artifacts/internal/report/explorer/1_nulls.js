// The files of this folder are joined in name order into one module. Those up to 5_terms.js know nothing of the page:
// they mirror the run's SQL, and a test in a browser holds them equal to `assay whatif`.

// A null of the SQL is NaN here, which likewise spreads through arithmetic and fails every comparison.
const NONE = NaN;
const known = (x) => !Number.isNaN(x);
const orNone = (x) => x ?? NONE;
const coalesce = (x, other) => (known(x) ? x : other);
const positive = (x) => (x > 0 && x < Infinity ? x : NONE);

// As in DuckDB, these pass over nulls.
const least = (xs) => xs.reduce((best, x) => (x < best || !known(best) ? x : best), NONE);
const greatest = (xs) => xs.reduce((best, x) => (x > best || !known(best) ? x : best), NONE);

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

// readRun turns the page's JSON into what the rules read.
function readRun(json) {
  const run = JSON.parse(json);
  const numbers = (object, names) => names.forEach((name) => (object[name] = orNone(object[name])));
  const four = (list) => METRICS.map((_, m) => orNone(list?.[m]));
  const readEvidence = (evidence) => {
    evidence.points ??= [];
    for (const p of evidence.points) {
      numbers(p, ['load', 'perS', 'memory', 'perSLow', 'highFactor', 'allowance', 'racePerS', 'raceAllowance', 'byToken']);
      p.ms = four(p.ms);
      p.leastNS = p.leastNS ? four(p.leastNS) : p.ms.map((ms) => Math.round(ms * 1e6));
      p.atBestNS = four(p.atBestNS);
      p.logRadius = four(p.logRadius);
    }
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
