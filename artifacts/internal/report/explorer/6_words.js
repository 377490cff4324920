// Figures as package words writes them, and elements. Text reaches the page only as text nodes and attributes.

const threeDigits = new Intl.NumberFormat('en-US', { minimumSignificantDigits: 3, maximumSignificantDigits: 3, roundingMode: 'halfEven' });
const allDigits = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 6 });

// Go rounds the number itself, and Intl would round its shortest decimal.
const figure = (x) => (known(x) ? (x === 0 ? '0' : threeDigits.format(x.toExponential(30))) : '–');
const setting = (x) => allDigits.format(x);
const millis = (ms) => (known(ms) ? (ms >= 999.5 ? figure(ms / 1000) + ' s' : figure(ms) + ' ms') : '–');
const roundMillis = (ms) => (ms >= 1000 ? setting(ms / 1000) + ' s' : setting(ms) + ' ms');
const percent = (share) => (100 * share).toFixed(Math.abs(share) >= 0.0995 || share === 0 ? 0 : 1) + ' %';
const moreOrLess = (change) => percent(Math.abs(change)) + (change < 0 ? ' less' : ' more');
const signed = (change) => (known(change) ? (change < 0 ? '−' : '+') + percent(Math.abs(change)) : '–');
const perThousand = (cost) => figure(1000 * cost);
const plural = (n, noun) => `${setting(n)} ${noun}${n === 1 ? '' : 's'}`;
const shownLoad = (load) => (known(load) ? setting(Number.isInteger(load) ? load : +load.toPrecision(3)) : '–');
const sayLoad = (workload, load) => (known(load) ? setting(load) + workload.loadUnit[load === 1 ? 0 : 1] : 'an unknown load');
const atSLO = (workload, m) => `${METRICS[m].name} p${workload.percentile}`;
const sayVerdict = (l) => (l.short ? 'short of memory' : (l.verdict ?? 'no SLO').replace('_', ' '));

function standingOf(r) {
  const words = {
    chosen: r.chosen, overlaps: r.overlaps, dropped: r.dropped, reopened: r.reopened, ineligible: !r.eligible && !r.dropped && !r.reopened,
    beaten: r.beaten, baseline: r.cell.baseline, open: r.cell.open,
  };
  return Object.keys(words).filter((word) => words[word]).join(', ') || 'eligible';
}

function rangeOf(r) {
  if (!known(r.low)) return '';
  return known(r.high) && !r.skipped ? `${perThousand(r.low)} to ${perThousand(r.high)}` : `at least ${perThousand(r.low)}`;
}

function fewNames(rows) {
  const names = rows.slice(0, 4).map((r) => r.cell.shortName);
  return names.join(', ') + (rows.length > names.length ? ` and ${setting(rows.length - names.length)} more` : '');
}

const part = (name) => document.getElementById('explorer-' + name);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) => filled(document.createElementNS(part('plot').namespaceURI, tag), attributes, children);

// datum shows a rounded figure, and keeps all its digits for a program.
const datum = (name, value, text) => html('data', { 'data-figure': name, value: known(value) ? value : '' }, text);

function on(element, event, listener) {
  element.addEventListener(event, listener);
  return element;
}
