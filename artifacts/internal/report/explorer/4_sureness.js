// How sure a decision is: the range of a saving, as in 70_decision.sql, and a cell's edge, as `assay whatif` finds it.

// savingOf is the change from the baseline, with its ends. With a demand it is that of the monthly bill.
function savingOf(r, baseline, { demandPerHour }) {
  const bill = ({ monthly, perHour, low, high }) => {
    const billAt = (cost) => HOURS_A_MONTH * perHour * Math.ceil((demandPerHour * cost) / positive(perHour) - 1e-9);
    return { cost: monthly, low: known(low) ? least([monthly, billAt(low)]) : NONE, high: known(high) ? greatest([monthly, billAt(high)]) : NONE };
  };
  const [ours, theirs] = known(demandPerHour) ? [bill(r), bill(baseline)] : [r, baseline];
  const change = ours.cost / positive(theirs.cost) - 1;
  // Two prices by the hour for one measurement differ exactly.
  if (r.billed === baseline.billed && r.cell.pricing !== 'per_token') return { change, low: change, high: change };
  return { change, low: ours.low / positive(theirs.high) - 1, high: ours.high / positive(theirs.low) - 1 };
}

// gapOf is what was measured around a cell's edge, under an SLO that it was not searched for. If it is `wide`, the capacity may lie well above what is shown.
function gapOf(r, workload) {
  const tried = r.loads.filter((l) => l.stage !== 'recheck' && l.timing && l.timing !== 'too_few');
  const missed = least(tried.filter((l) => l.timing !== 'pass' && l.load > coalesce(r.load, 0)).map((l) => l.load));
  const passed = greatest(tried.filter((l) => l.timing === 'pass' && !(l.load >= missed)).map((l) => l.load));
  const open = known(missed) ? (workload.rates ? missed : missed - 1) > 1.1 * coalesce(passed, 0) : known(passed);
  return { passed, missed, wide: open && workload.scenario !== 'single-stream' };
}

// More load makes no request faster, so across a gap throughput grows at most in proportion.
// No load lowers a price by the token, and a twin of the chosen cell would gain only what that does.
function mayWin(r, chosen, workload) {
  if (!r.eligible || r.cell.pricing === 'per_token' || r.billed === chosen?.billed) return false;
  const { missed, wide } = gapOf(r, workload);
  return wide && r.cost * coalesce(r.load / missed, 0) < chosen?.cost;
}

const hasUnjudgedTrials = ({ cell }, { workload, slo }) => [...cell.evidenceUnder.keys()].some((under) => (under === 'another' ? workload.slo : under) !== slo);
