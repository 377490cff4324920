// Cost against latency at every measured load. Marks that look alike share one path, so that a thousand cells draw quickly.

const MARGIN = { right: 14, top: 12, bottom: 44 };
const DIGIT_WIDTH = 7.5;
const CROWD_SPOT = 6;
const POINTER_REACH = 32;

// plot is what is drawn now, for the pointer and the keys.
const plot = { marks: [], frontier: [], pointed: undefined, describe: undefined };

// marksOf gives a mark for each load. With no price at all, its height is the throughput.
function marksOf({ rows, contest }, metric) {
  const priced = rows.some((r) => r.loads.some((l) => known(l.cost)));
  const otherLimits = contest.limitsNS.map((limit, m) => (m === metric ? NONE : limit));
  const marks = [];
  for (const row of rows) {
    for (const l of row.loads) {
      const x = l.point.ms[metric];
      const y = priced ? 1000 * l.cost : l.perS;
      if (!known(x) || !known(y) || l.stage === 'recheck') continue;
      const usable = isUsable(row, l, contest.rules);
      marks.push({ row, l, x, y, left: NONE, top: NONE, hollow: !usable || l.verdict !== 'pass', candidate: usable && holdsAll(l.point.leastNS, otherLimits) });
    }
  }
  return { priced, marks };
}

// showPlot draws the cells that are `listed`, and the frontier of them all.
function showPlot(view, metric, listed) {
  const { workload, contest } = view;
  const { priced, marks } = marksOf(view, metric);
  const width = Math.max(280, part('plot').parentElement.clientWidth);
  const height = Math.round(Math.min(380, Math.max(270, 0.55 * width)));
  const area = { right: width - MARGIN.right, top: MARGIN.top, bottom: height - MARGIN.bottom };
  const ys = scaleOf(marks.map((m) => m.y), area.bottom, area.top, 6);
  area.left = 28 + DIGIT_WIDTH * Math.max(4, ...ys.ticks.map((y) => setting(y).length));
  const [limit, ownLimit] = [contest.limitsNS[metric] / 1e6, workload.limitsNS[metric] / 1e6];
  const xs = scaleOf([limit, ownLimit, ...marks.map((m) => m.x)], area.left, area.right, width < 480 ? 4 : 7);
  for (const mark of marks) {
    mark.left = xs.place(mark.x);
    mark.top = ys.place(mark.y);
  }

  const before = plot.pointed;
  plot.frontier = unbeaten(marks.filter((m) => m.candidate), (m) => (priced ? m.y : -m.y));
  plot.marks = marks.filter((m) => listed.has(m.row));
  plot.describe = (mark) => tipOf(view, mark, metric);
  const yLabel = priced ? `${workload.currency} per 1,000 requests` : 'requests/s';
  part('plot-title').textContent = `${priced ? 'Cost' : 'Throughput'} against latency, at every measured load`;
  part('plot').setAttribute('viewBox', `0 0 ${width} ${height}`);
  part('plot').replaceChildren(
    svg('g', { 'aria-hidden': true },
      known(limit) && svg('rect', { class: 'inside', x: area.left, y: area.top, width: xs.place(limit) - area.left, height: area.bottom - area.top }),
      drawAxes(area, xs, ys, atSLO(workload, metric), yLabel),
      known(ownLimit) && ownLimit !== limit && drawRule('own', area, xs.place(ownLimit), 'as run', area.top + 28),
      known(limit) && drawRule('limit', area, xs.place(limit), `limit ${roundMillis(limit)}`, area.top + 13),
      drawCells(plot.marks),
      svg('path', { class: 'frontier', d: lineThrough(plot.frontier) }),
      drawChosen(plot.marks, area),
      svg('g', { id: 'explorer-pointed' })));
  showLegend(view, listed);
  pointAt(before && plot.marks.find((m) => m.l.point === before.l.point));
}

// scaleOf is logarithmic where the values span enough for that.
function scaleOf(values, from, to, mostTicks) {
  const [low, high] = [coalesce(least(values), 1), coalesce(greatest(values), 1)];
  const log = low > 0 && high >= 8 * low;
  const along = log ? Math.log10 : (x) => x;
  const pad = 0.05 * (along(high) - along(low)) || 0.1 * high || 1;
  const [start, end] = [along(low) - pad, along(high) + pad];
  const inside = (ticks) => ticks.map((x) => +x.toPrecision(12)).filter((x) => x >= 0 && along(x) >= start && along(x) <= end);
  const counting = (first, count) => Array.from({ length: count }, (_, i) => first + i);
  const power = 10 ** Math.floor(Math.log10((end - start) / mostTicks));
  const decades = log ? counting(Math.floor(start), Math.ceil(end - start) + 1) : [];
  const choices = log
    ? [[1, 2, 5], [1, 3], [1]].map((factors) => decades.flatMap((decade) => factors.map((factor) => factor * 10 ** decade)))
    : [1, 2, 5, 10].map((factor) => counting(Math.floor(start / (factor * power)), 10 * mostTicks + 2).map((n) => n * factor * power));
  const ticks = choices.map(inside).find((choice) => choice.length <= mostTicks) ?? inside(choices.at(-1)).filter((_, i) => i % 2 === 0);
  return { log, ticks, place: (x) => Math.round(10 * (from + ((along(x) - start) / (end - start)) * (to - from))) / 10 };
}

function drawAxes(area, xs, ys, xLabel, yLabel) {
  const titled = (label, scale) => label + (scale.log ? ' (log)' : '');
  const grid = [...xs.ticks.map((x) => `M${xs.place(x)} ${area.top}V${area.bottom}`), ...ys.ticks.map((y) => `M${area.left} ${ys.place(y)}H${area.right}`)];
  return svg('g', { class: 'axes' },
    svg('path', { d: grid.join('') }),
    xs.ticks.map((x) => svg('text', { x: xs.place(x), y: area.bottom + 17, 'text-anchor': xs.place(x) > area.right - 12 ? 'end' : 'middle' }, roundMillis(x))),
    ys.ticks.map((y) => svg('text', { x: area.left - 6, y: ys.place(y) + 4, 'text-anchor': 'end' }, setting(y))),
    svg('text', { class: 'title', x: (area.left + area.right) / 2, y: area.bottom + 38, 'text-anchor': 'middle' }, titled(xLabel, xs)),
    svg('text', { class: 'title', transform: `translate(12 ${(area.top + area.bottom) / 2})rotate(-90)`, 'text-anchor': 'middle' }, titled(yLabel, ys)));
}

// drawLabel writes on the side of a place that has more room.
function drawLabel(area, x, y, gap, text) {
  const toTheLeft = x > (area.left + area.right) / 2;
  return svg('text', { x: x + (toTheLeft ? -gap : gap), y, 'text-anchor': toTheLeft ? 'end' : 'start' }, text);
}

const drawRule = (kind, area, x, label, y) =>
  svg('g', { class: 'rule label ' + kind }, svg('path', { d: `M${x} ${area.top}V${area.bottom}` }), drawLabel(area, x, y, 5, label));

const lineThrough = (marks) => marks.map((m, i) => `${i ? 'L' : 'M'}${m.left} ${m.top}`).join('');
const curveOf = (marks) => lineThrough(marks.filter((m) => isSwept(m.l)));
const marksOfRow = (row) => plot.marks.filter((m) => m.row === row);

// swatchOf is the shape and the colour that a cell has in the page's other plots.
const swatchOf = (cell) => part('swatches').content.children[cell.style + 1];

function drawCells(marks) {
  const grey = marks.filter((m) => m.row.cell.style < 0);
  const crowd = (hollow) => {
    // Of the grey marks that fall on the same few pixels, one is enough.
    const spots = new Map();
    for (const m of grey) if (m.hollow === hollow) spots.set(((m.left / CROWD_SPOT) << 12) + Math.floor(m.top / CROWD_SPOT), m);
    const diamonds = [...spots.values()].map((m) => `M${Math.round(m.left)} ${Math.round(m.top)}m0 -3l3 3l-3 3l-3 -3z`);
    return svg('path', { class: hollow ? 'crowd hollow' : 'crowd', d: diamonds.join('') });
  };
  const featured = [...groupBy(marks.filter((m) => m.row.cell.style >= 0), (m) => m.row)].sort(([a], [b]) => b.cell.style - a.cell.style);
  return [crowd(true), crowd(false), ...featured.map(([row, own]) => {
    const glyph = swatchOf(row.cell).querySelector('path');
    const colour = glyph.getAttribute('fill');
    return svg('g', { class: 'featured', stroke: colour, fill: colour },
      svg('path', { class: 'curve', d: curveOf(own) }),
      own.map((m) => svg('path', { class: m.hollow ? 'hollow' : '', d: glyph.getAttribute('d'), transform: `translate(${m.left - 12} ${m.top - 7})` })));
  })];
}

function drawChosen(marks, area) {
  const mark = marks.find((m) => m.row.chosen && m.l.point === m.row.at.point);
  return mark && svg('g', { class: 'choice label' },
    svg('circle', { cx: mark.left, cy: mark.top, r: 9 }), drawLabel(area, mark.left, Math.min(mark.top + 22, area.bottom - 3), 6, 'chosen'));
}

function showLegend({ rows }, listed) {
  const shown = rows.filter((r) => listed.has(r));
  const others = shown.filter((r) => r.cell.style < 0);
  const entry = (swatch, text) => html('li', {}, swatch, html('span', {}, text));
  const drawn = (kind, d) => svg('svg', { viewBox: '0 0 24 14', 'aria-hidden': true }, svg('path', { class: kind, d }));
  part('legend').replaceChildren(...[
    ...shown.filter((r) => r.cell.style >= 0).sort((a, b) => a.cell.style - b.cell.style).map((r) => entry(swatchOf(r.cell).cloneNode(true), r.cell.shortName)),
    others.length > 0 && entry(drawn('crowd', 'M12 4l3 3l-3 3l-3 -3z'), plural(others.length, 'other cell')),
    plot.frontier.length > 1 && entry(drawn('frontier', 'M0 7H24'), 'frontier'),
  ].filter(Boolean));
}

function tipOf({ workload, contest, changes }, mark, metric) {
  const { row, l } = mark;
  const shown = METRICS.map((_, m) => m).filter((m) => m === metric || known(contest.limitsNS[m]));
  return [
    `${row.cell.shortName} at ${sayLoad(workload, l.load)} (${l.stage})`,
    known(l.cost) && `${perThousand(l.cost)} ${workload.currency} per 1,000 requests`,
    `${figure(l.perS)} requests/s`,
    ...shown.map((m) => `${atSLO(workload, m)} ${millis(l.point.ms[m])}`),
    `${changes.length > 0 ? 'what-if ' : ''}verdict: ${sayVerdict(l)}${plot.frontier.includes(mark) ? '; on the frontier' : ''}`,
    row.evidence.faults,
  ].filter(Boolean);
}

// pointAt shows a mark's figures, or with none takes them away.
function pointAt(mark) {
  const tip = part('tip');
  plot.pointed = mark;
  tip.replaceChildren(...(mark ? plot.describe(mark) : []).map((line) => html('div', {}, line)));
  part('pointed').replaceChildren(...(mark ? [svg('path', { d: curveOf(marksOfRow(mark.row)) }), svg('circle', { cx: mark.left, cy: mark.top, r: 6.5 })] : []));
  if (!mark) return;
  const room = part('plot').parentElement.clientWidth - tip.offsetWidth;
  tip.style.left = `${Math.max(0, Math.min(room, mark.left + 14))}px`;
  tip.style.top = `${mark.top > tip.offsetHeight + 14 ? mark.top - tip.offsetHeight - 14 : mark.top + 14}px`;
}

function nearestMark(event) {
  const box = part('plot').getBoundingClientRect();
  const gaps = plot.marks.map((m) => Math.hypot(box.left + m.left - event.clientX, box.top + m.top - event.clientY));
  return least(gaps) <= POINTER_REACH ? plot.marks[gaps.indexOf(least(gaps))] : undefined;
}

// Left and right go through a cell's loads, up and down through the cells, and Page Up and Page Down along the frontier.
function markAfterKey(key) {
  const from = plot.pointed ?? firstMark();
  const step = (marks, by) => marks[Math.max(0, Math.min(marks.length - 1, marks.indexOf(from) + by))];
  const stepCell = (by) => {
    const rows = [...new Set(plot.marks.map((m) => m.row))];
    const marks = marksOfRow(rows[rows.indexOf(from.row) + by] ?? from.row);
    return marks.find((m) => m.l.load >= from.l.load) ?? marks.at(-1);
  };
  const moves = {
    ArrowLeft: () => step(marksOfRow(from.row), -1),
    ArrowRight: () => step(marksOfRow(from.row), 1),
    ArrowUp: () => stepCell(-1),
    ArrowDown: () => stepCell(1),
    PageUp: () => plot.frontier.findLast((m) => m.x < from.x) ?? from,
    PageDown: () => plot.frontier.find((m) => m.x > from.x) ?? from,
  };
  return from && moves[key]?.();
}

const firstMark = () => plot.marks.find((m) => m.l.point === m.row.at?.point) ?? plot.marks[0];

// wirePlot calls `open` with a mark's cell when it is clicked or entered. A first tap only shows its figures.
function wirePlot(open) {
  const surface = part('plot');
  let tapped;
  on(surface, 'pointermove', (event) => event.pointerType === 'mouse' && nearestMark(event) !== plot.pointed && pointAt(nearestMark(event)));
  on(surface, 'pointerleave', (event) => event.pointerType === 'mouse' && pointAt());
  on(surface, 'pointerdown', (event) => (tapped = event.pointerType !== 'mouse'));
  on(surface, 'click', (event) => {
    const mark = nearestMark(event);
    if (mark && (!tapped || mark === plot.pointed)) open(mark.row.cell);
    else pointAt(mark);
  });
  on(surface, 'focus', () => surface.matches(':focus-visible') && pointAt(plot.pointed ?? firstMark()));
  on(surface, 'blur', () => pointAt());
  on(surface, 'keydown', (event) => {
    const next = markAfterKey(event.key);
    if (next) pointAt(next);
    else if (event.key === 'Enter' && plot.pointed) open(plot.pointed.row.cell);
    else if (event.key === 'Escape') pointAt();
    else return;
    event.preventDefault();
  });
}
