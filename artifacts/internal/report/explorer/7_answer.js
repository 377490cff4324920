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

  const billed = known(view.run.rules.demandPerHour);
  const tile = (label, say, note) =>
    html('div', {}, html('dt', {}, label), html('dd', { class: 'value' }, chosen ? say(chosen) : '–'), html('dd', {}, chosen && note(chosen)),
      whatIf && html('dd', { class: 'as-run' }, `as run: ${own ? say(own) : 'no choice'}`));
  const chosenLabel = rows.some(isUnfinished) ? 'Cheapest so far' : 'Chosen';
  part('tiles').replaceChildren(...[
    tile(chosenLabel, (r) => r.cell.shortName, (r) => (r.cell.baseline ? 'the baseline' : !billed && saySaving(view, r))),
    tile('Run it at', (r) => sayLoad(workload, r.load), (r) => `capacity ${shownLoad(r.estimatedLoad)}: ${figure(r.requestsPerHour)} requests an hour`),
    tile(`${workload.currency} per 1,000 requests`, (r) => perThousand(r.cost), (r) => `at capacity; ${rangeOf(r) || 'no range'}`),
    billed && tile(`${workload.currency} a month`, (r) => figure(r.monthly), (r) => saySaving(view, r)),
  ].filter(Boolean));
  part('doubts').replaceChildren(...doubtsOf(view, chosen).map((doubt) => html('li', {}, doubt)));
}

const isUnfinished = (r) => r.cell.status === 'unfinished';

function saySaving({ run, rows }, chosen) {
  const baseline = rows.find((r) => r.cell.baseline && !r.chosen);
  const { change, low, high } = baseline ? savingOf(chosen, baseline, run.rules) : { change: NONE };
  if (!known(change)) return '';
  const saving = [datum('saving', change, change === 0 ? 'the same as' : moreOrLess(change) + ' than'), ' the baseline'];
  if (!known(low) || !known(high)) return [...saving, ' (no range)'];
  if (signed(low) === signed(high)) return saving;
  return [...saving, ' (', datum('savingLow', low, signed(low)), ' to ', datum('savingHigh', high, signed(high)), ')'];
}

function sentenceOf({ workload, contest, rows }, chosen) {
  const task = workload.scenario === 'offline' ? 'do the work' : `hold ${contest.slo}`;
  const eligible = rows.filter((r) => r.eligible);
  if (rows.some(isUnfinished)) return 'No decision yet: the run is not finished.';
  if (chosen) {
    const cost = `${perThousand(chosen.cost)} ${workload.currency} per 1,000 requests${chosen.estimatedLoad > chosen.load ? ' at capacity' : ''}`;
    return `Deploy ${chosen.cell.shortName} at ${sayLoad(workload, chosen.load)} to ${task}: ${cost}${chosen.confirmed ? '' : ', not confirmed'}.`;
  }
  if (eligible.length > 0) return `No cell is ranked: ${fewNames(eligible)} can ${task}, but no price is given.`;
  if (contest.slo === 'no SLO') return 'No decision: cost is taken at the SLO, and none was given.';
  if (rows.some((r) => r.at)) return `None of these: each cell that can ${task} misses another requirement.`;
  return `None of these: no cell was shown to ${task}.`;
}

const naming = (opening, rows) => rows.length > 0 && `${opening} ${fewNames(rows)}.`;

function doubtsOf(view, chosen) {
  const { workload, contest, rows } = view;
  const newSLO = contest.slo !== workload.slo;
  const inDoubt = (r) => r.eligible && r.doubtful && r.cost < chosen?.cost;
  const unsettled = (r) => r.reopened || (r.eligible && known(r.cost) && !r.confirmed && !r.beaten && !inDoubt(r) && !(r.low > chosen?.high));
  const mayOvertake = (r) => r.eligible && known(r.perHour) && r.unbounded && !r.beaten && r.cell.measurement !== chosen?.cell.measurement;
  return [
    chosen && !chosen.confirmed && 'Its capacity is not confirmed under these terms, so its lead may be noise.',
    chosen?.unbounded && 'No higher load of it was seen to miss, so its capacity may be higher.',
    ...(newSLO ? gapsOf(view, chosen) : [naming('Held the highest load that was judged, and may be cheaper above it:', rows.filter(mayOvertake))]),
    chosen?.wonTie && 'It ties for cheapest, and has the most headroom.',
    naming('The data does not separate it from', rows.filter((r) => r.overlaps)),
    naming('Cheaper, but not shown to hold the SLO:', rows.filter(inDoubt)),
    naming('Measured too little to rule out:', rows.filter((r) => !r.chosen && unsettled(r) && !(newSLO && mayWin(r, chosen, workload)))),
    chosen?.cell.flags && `The run has ${plural(chosen.cell.flags.length, 'flag')} on it: open its row below.`,
  ].filter(Boolean);
}

// gapsOf says where another SLO than the run's leads outside what was measured.
function gapsOf({ workload, contest, rows }, chosen) {
  const [leader] = rows;
  const { passed, missed, wide } = gapOf(leader, workload);
  const missesAll = (gap) => gap.wide && !known(gap.passed);
  return [
    leader.eligible && wide && known(passed) && known(missed) &&
      `${leader.cell.shortName} meets this SLO at ${sayLoad(workload, passed)} and misses it at ${sayLoad(workload, missed)}, ` +
        `so its capacity may lie anywhere between${known(leader.perHour) ? ', and its cost be lower' : ''}.`,
    naming('Could be cheaper at a load that was not measured:', rows.filter((r) => mayWin(r, chosen, workload))),
    !chosen && naming('Missed the SLO at the lowest load measured, and may meet it at a lower one:', rows.filter((r) => missesAll(gapOf(r, workload)))),
    naming("Trials that were cut short for missing the run's SLO are left out for", rows.filter((r) => hasUnjudgedTrials(r, contest))),
  ];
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
