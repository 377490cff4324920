// Terms are what a reader has changed: {limitsNS, prices, utilization}. What is unset stays the run's own.

const noTerms = () => ({ limitsNS: METRICS.map(() => NONE), prices: new Map(), utilization: NONE });

function contestOf(run, workload, terms) {
  const limitsNS = workload.limitsNS.map((own, m) => coalesce(terms.limitsNS[m], own));
  return {
    rules: run.rules, workload, limitsNS, prices: terms.prices,
    slo: terms.limitsNS.some(known) ? spellSLO(workload, limitsNS) : workload.slo,
    utilization: coalesce(terms.utilization, run.rules.utilization),
  };
}

// spellSLO writes an SLO as a trial records it, since that text says which trials count.
function spellSLO({ percentile, maxFailureRate }, limitsNS) {
  const limits = METRICS.flatMap(({ key }, m) => (known(limitsNS[m]) ? [`${key} ≤ ${goDuration(limitsNS[m])}`] : []));
  const failures = maxFailureRate === 0.01 ? '' : `, failures ≤ ${+(100 * maxFailureRate).toPrecision(6)} %`;
  return `p${percentile} ${limits.join(', ')}${failures}`;
}

// goDuration writes a microsecond or more as Go's time.Duration does.
function goDuration(ns) {
  const decimal = (n, digits) => (n / 10 ** digits).toFixed(digits).replace(/\.?0+$/, '') || '0';
  if (ns < 1e6) return decimal(ns, 3) + 'µs';
  if (ns < 1e9) return decimal(ns, 6) + 'ms';
  const minutes = Math.floor(ns / 60e9);
  const hours = Math.floor(minutes / 60);
  return (hours ? hours + 'h' : '') + (minutes ? (minutes % 60) + 'm' : '') + decimal(ns % 60e9, 9) + 's';
}

// movableMetrics are those that a workload's loads have figures for, and that a limit would bear on.
function movableMetrics(run, workload) {
  if (run.rules.method === 1 || workload.scenario === 'offline') return [];
  const imported = run.workloads.flatMap((w) => w.cells).filter((cell) => cell.evidence.points.some((p) => p.stage === 'import' && p.valid > 0));
  const recorded = (m) => known(workload.limitsNS[m]) || imported.every((cell) => cell.evidence.points.some((p) => known(p.ms[m])));
  return measuredMetrics(workload).filter((m) => (m === 0 || !workload.embeds) && recorded(m));
}

const everyPoint = (workload) => workload.cells.flatMap((cell) => cell.evidence.points);

function measuredMetrics(workload) {
  const points = everyPoint(workload);
  return METRICS.map((_, m) => m).filter((m) => known(workload.limitsNS[m]) || points.some((p) => known(p.ms[m])));
}

// hourlyHardware maps the hardware that can take a price by the hour to the run's own.
const hourlyHardware = (workload) =>
  new Map([...workload.cells].sort((a, b) => a.position - b.position).filter((c) => c.pricing !== 'per_token').map((c) => [c.hardware, c.perHour]));

function commandOf(run, workload, terms) {
  const flags = [
    ...(run.workloads.length > 1 ? [['workload', workload.name]] : []),
    ...METRICS.flatMap(({ key }, m) => (known(terms.limitsNS[m]) ? [[key, goDuration(terms.limitsNS[m]).replace('µ', 'u')]] : [])),
    ...[...terms.prices].map(([hardware, price]) => ['price', `${hardware}=${price}`]),
    ...(known(terms.utilization) ? [['utilization', String(terms.utilization)]] : []),
  ];
  return ['assay', 'whatif', run.run, ...flags.flatMap(([flag, value]) => ['--' + flag, value])].map(shellWord).join(' ');
}

const shellWord = (word) => (/^[\w-][\w.=/:+-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
