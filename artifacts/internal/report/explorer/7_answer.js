// The decision for the view, beside the run's own. A `view` is {run, workload, terms, contest, rows, ownRows, changes}.

function showAnswer(view) {
  const { workload, rows, ownRows, changes } = view;
  const whatIf = changes.length > 0;
  const chosen = rows.find((r) => r.chosen);
  const own = ownRows.find((r) => r.chosen);
  part('live').classList.toggle('what-if', whatIf);
  for (const badge of part('live').querySelectorAll('.whose')) badge.textContent = whatIf ? 'What-if' : 'As run';
  part('changes').textContent = whatIf ? `Not the run's terms: ${changes.join('; ')}.` : "These are the run's own terms.";
  part('sentence').textContent = (rows.some((r) => r.cell.simulated) ? 'Simulated: ' : '') + sentenceOf(view, chosen);
  part('reset').setAttribute('aria-disabled', !whatIf);

  // With a demand, the saving is that of the bill.
  const billed = known(view.run.rules.demandPerHour);
  const baselineBill = positive(rows.find((r) => r.cell.baseline && !r.chosen)?.monthly);
  const tile = (label, say, note) =>
    html('div', {}, html('dt', {}, label), html('dd', { class: 'value' }, chosen ? say(chosen) : '–'), html('dd', {}, chosen && note(chosen)),
      whatIf && html('dd', { class: 'as-run' }, `as run: ${own ? say(own) : 'no choice'}`));
  part('tiles').replaceChildren(...[
    tile('Chosen', (r) => r.cell.shortName, (r) => r.cell.baseline ? 'the baseline' : !billed && known(r.change) && `${moreOrLess(r.change)} than the baseline`),
    tile('Run it at', (r) => sayLoad(workload, r.load), (r) => `capacity ${shownLoad(r.estimatedLoad)}; ${figure(r.requestsPerHour)} requests an hour`),
    tile(`${workload.currency} per 1,000 requests`, (r) => perThousand(r.cost), (r) => (rangeOf(r) ? `range: ${rangeOf(r)}` : 'no range')),
    billed &&
      tile(`${workload.currency} a month`, (r) => figure(r.monthly), (r) =>
        known(baselineBill) && `${r.monthly === baselineBill ? 'the same as' : moreOrLess(r.monthly / baselineBill - 1) + ' than'} the baseline's ${figure(baselineBill)}`),
  ].filter(Boolean));
  part('doubts').replaceChildren(...doubtsOf(view, chosen).map((doubt) => html('li', {}, doubt)));
}

function sentenceOf({ workload, contest, rows }, chosen) {
  const task = workload.scenario === 'offline' ? 'do the work' : `hold ${contest.slo}`;
  const eligible = rows.filter((r) => r.eligible);
  if (rows.some((r) => r.cell.status === 'unfinished')) return 'No decision yet: the run is not finished.';
  if (chosen) {
    const cost = `${perThousand(chosen.cost)} ${workload.currency} per 1,000 requests${chosen.estimatedLoad > chosen.load ? ' at capacity' : ''}`;
    return `Deploy ${chosen.cell.shortName} at ${sayLoad(workload, chosen.load)} to ${task}: ${cost}${chosen.confirmed ? '' : ', not confirmed'}.`;
  }
  if (eligible.length > 0) return `No cell is ranked: ${fewNames(eligible)} can ${task}, but no price is given.`;
  if (contest.slo === 'no SLO') return 'No decision: cost is taken at the SLO, and none was given.';
  if (rows.some((r) => r.at)) return `None of these: each cell that can ${task} misses another requirement.`;
  return `None of these: no cell was shown to ${task}.`;
}

function doubtsOf({ rows }, chosen) {
  const naming = (opening, cells, closing) => cells.length > 0 && opening + fewNames(cells) + closing;
  return [
    chosen && !chosen.confirmed && 'Its capacity is not confirmed under these terms, so the gaps may be noise.',
    chosen?.unbounded && 'No higher load of it was seen to miss, so it may take more.',
    chosen?.wonTie && 'It ties for cheapest, and has the most headroom.',
    chosen?.cell.flags && `The run has ${plural(chosen.cell.flags.length, 'flag')} on it: open its row below.`,
    naming('The data does not separate it from ', rows.filter((r) => r.overlaps), '.'),
    naming('Cheaper, but not shown to hold the SLO: ', rows.filter((r) => r.eligible && r.doubtful && r.cost < chosen?.cost), '.'),
    naming('Measured too little to rule out: ', rows.filter((r) => !r.chosen && (r.reopened || (r.eligible && r.skipped && !r.beaten))), '.'),
  ].filter(Boolean);
}

// changesOf words how terms differ from the run's own.
function changesOf(run, workload, terms) {
  const own = hourlyHardware(workload);
  const change = (what, from, to, say) => (known(to) ? [`${what} ${known(from) ? say(from) : 'none'} → ${say(to)}`] : []);
  return [
    ...METRICS.flatMap((_, m) => change(atSLO(workload, m), workload.limitsNS[m], terms.limitsNS[m], (ns) => roundMillis(ns / 1e6))),
    ...[...terms.prices].flatMap(([hardware, price]) => change(`${hardware} an hour`, own.get(hardware), price, setting)),
    ...change('utilization', run.rules.utilization, terms.utilization, (share) => setting(100 * share) + ' %'),
  ];
}
