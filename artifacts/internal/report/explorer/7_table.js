// The table of cells, a page at a time. A `listing` is how the reader has it: {sort, descending, page, opened}.

const ROWS_A_PAGE = 15;

const newListing = () => ({ sort: 'standing', descending: false, page: 0, opened: new Set() });

const SHOWN_STANDINGS = {
  all: () => true,
  eligible: (r) => r.eligible,
  close: (r) => r.chosen || r.overlaps,
  out: (r) => !r.eligible,
  flagged: (r) => Boolean(r.cell.flags),
};

// filtered keeps the rows of the chosen standing whose name or reason has each word of the filter.
function filtered(rows) {
  const words = part('filter').value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (r) => words.every((word) => `${r.cell.shortName} ${standingOf(r)} ${r.eligible || r.dropped ? '' : r.reason}`.toLowerCase().includes(word));
  return rows.filter((r) => SHOWN_STANDINGS[part('standing').value](r) && matches(r));
}

// A column sorts by `by`, a number, unless it is the cell's name or the decision's own order.
function columnsOf({ run, workload, ownRows, changes }, metric) {
  const own = new Map(ownRows.map((r) => [r.cell, r]));
  const asRun = (r, say) => changes.length > 0 && say(own.get(r.cell)) !== say(r) && html('small', { class: 'as-run' }, `as run: ${say(own.get(r.cell))}`);
  const numeric = (key, head, by, say, smallPrint = () => []) => ({
    key, head, by, show: (r) => [datum(key, by(r), say(by(r))), ...smallPrint(r), asRun(r, (x) => say(by(x)))],
  });
  const range = (r) => [html('small', { 'data-low': r.low, 'data-high': r.high }, rangeOf(r))];
  const unit = workload.loadUnit[1].trim();
  return [
    { key: 'cell', head: 'Cell' },
    { key: 'standing', head: 'Standing', show: (r) => [html('span', {}, standingOf(r)), html('small', { class: 'reason' }, r.reason), asRun(r, standingOf)] },
    numeric('cost', `${workload.currency} per 1,000 requests`, (r) => r.cost, perThousand, range),
    numeric('change', 'A request, against the baseline', (r) => r.change, signed),
    numeric('capacity', `Capacity, ${unit}`, (r) => r.estimatedLoad, shownLoad),
    numeric('load', 'Run it at', (r) => r.load, (load) => (known(load) ? setting(load) : '–')),
    numeric('latency', `${atSLO(workload, metric)} there`, (r) => orNone(r.at?.point.ms[metric]), millis),
    known(run.rules.demandPerHour) && numeric('monthly', `${workload.currency} a month`, (r) => r.monthly, figure),
    { key: 'flags', head: 'Flags', by: (r) => r.cell.flags?.length ?? 0, show: (r) => [r.cell.flags && setting(r.cell.flags.length)] },
  ].filter(Boolean);
}

const byName = new Intl.Collator('en', { numeric: true });

// sorted keeps the rows with no figure last, in either direction.
function sorted(rows, columns, { sort, descending }) {
  const sign = descending ? -1 : 1;
  const by = columns.find((column) => column.key === sort).by;
  if (by) return [...rows].sort((a, b) => ascending(sign * by(a), sign * by(b)));
  if (sort === 'cell') return [...rows].sort((a, b) => sign * byName.compare(a.cell.shortName, b.cell.shortName));
  return descending ? [...rows].reverse() : rows;
}

// showTable turns to the page of the cell `wanted`, if there is one. It calls `again` when the reader has changed the listing.
function showTable(view, metric, rows, listing, again, wanted) {
  const columns = columnsOf(view, metric);
  const ordered = sorted(rows, columns, listing);
  const lastPage = Math.max(0, Math.ceil(rows.length / ROWS_A_PAGE) - 1);
  if (wanted) listing.page = Math.floor(ordered.findIndex((r) => r.cell === wanted) / ROWS_A_PAGE);
  listing.page = Math.max(0, Math.min(lastPage, listing.page));
  const first = listing.page * ROWS_A_PAGE;
  const page = ordered.slice(first, first + ROWS_A_PAGE);
  const button = (key, attributes, label, act) => on(html('button', { type: 'button', 'data-key': key, ...attributes }, label), 'click', () => (act(), again()));
  const aligned = (column) => (column.by ? { class: 'n' } : {});

  const head = (column) => {
    const current = listing.sort === column.key;
    const sortBy = () => Object.assign(listing, { sort: column.key, descending: current && !listing.descending, page: 0 });
    return html('th', { scope: 'col', ...aligned(column), ...(current && { 'aria-sort': listing.descending ? 'descending' : 'ascending' }) },
      button(column.key, {}, column.head, sortBy));
  };
  const body = (r) => {
    const opened = listing.opened.has(r.cell);
    const name = r.cell.shortName.split(/(?<=\/)/).flatMap((piece) => [piece, html('wbr')]);
    return [
      html('tr', { class: r.chosen ? 'chosen' : r.eligible ? '' : 'out', 'data-cell': r.cell.name },
        html('th', { scope: 'row' }, button(r.cell.position, { 'aria-expanded': opened }, name, () => listing.opened.delete(r.cell) || listing.opened.add(r.cell))),
        columns.slice(1).map((column) => html('td', aligned(column), column.show(r)))),
      opened && html('tr', { class: 'opened' }, html('td', { colspan: columns.length }, detailsOf(view, r))),
    ].filter(Boolean);
  };

  // The buttons are made anew, so the one that had the focus must be found again.
  const table = part('cells');
  const focused = wanted?.position ?? (table.contains(document.activeElement) ? document.activeElement.dataset.key : undefined);
  table.tHead.replaceChildren(html('tr', {}, columns.map(head)));
  table.tBodies[0].replaceChildren(...page.flatMap(body));
  if (focused !== undefined) table.querySelector(`[data-key="${focused}"]`)?.focus();

  const all = rows.length < view.rows.length ? `, of ${plural(view.rows.length, 'cell')} in all` : '';
  part('count').textContent = rows.length === 0 ? 'No cell matches.' : `${setting(first + 1)} to ${setting(first + page.length)} of ${setting(rows.length)}${all}`;
  part('pager').hidden = lastPage === 0;
  part('previous').setAttribute('aria-disabled', listing.page === 0);
  part('next').setAttribute('aria-disabled', listing.page === lastPage);
}

function detailsOf({ run, workload, contest, changes }, r) {
  const metrics = METRICS.map((_, m) => m).filter((m) => r.loads.some((l) => known(l.point.ms[m])));
  const heads = ['Requests/s', ...metrics.map((m) => atSLO(workload, m)), `${workload.currency} per 1,000`, 'Valid requests'];
  const number = (text, over) => html('td', { class: over ? 'n over' : 'n' }, text, over && html('span', { class: 'unseen' }, ', over the limit'));
  const loadRow = (l) => html('tr', { class: l.point === r.at?.point ? 'chosen' : l.verdict === 'pass' ? '' : 'out' },
    html('th', { scope: 'row' }, sayLoad(workload, l.load)), html('td', {}, l.stage), html('td', {}, sayVerdict(l)), number(figure(l.perS)),
    metrics.map((m) => number(millis(l.point.ms[m]), l.point.leastNS[m] > contest.limitsNS[m])),
    number(perThousand(l.cost)), number(`${setting(l.point.valid)} of ${setting(l.point.requests)}`));
  return html('div', { class: 'details' },
    html('p', {}, html('strong', {}, r.cell.name), known(r.perHour) && `, at ${setting(r.perHour)} ${workload.currency} an hour`),
    r.cell.flags
      ? html('aside', {}, html('strong', {}, changes.length > 0 ? "Flags, under the run's own terms" : 'Flags'), html('ul', {}, r.cell.flags.map((i) => html('li', {}, run.flags[i]))))
      : html('p', { class: 'note' }, 'The run has no flag on this cell alone.'),
    r.loads.length > 0 && html('div', { class: 'scroll', tabindex: 0 }, html('table', { 'aria-label': `Loads of ${r.cell.shortName}` },
      html('thead', {}, html('tr', {}, ['Load', 'Stage', 'Verdict'].map((text) => html('th', { scope: 'col' }, text)), heads.map((text) => html('th', { scope: 'col', class: 'n' }, text)))),
      html('tbody', {}, r.loads.map(loadRow)))));
}
