// The controls for a workload's terms: each is a slider with a field beside it, and calls back when the terms have changed.

const PRICES_SHOWN_AT_ONCE = 3;
const LONGEST_LIMIT_MS = 86_400_000;

function showControls(run, workload, terms, changed) {
  const points = everyPoint(workload);
  const limits = movableMetrics(run, workload).map((m) => {
    const own = workload.limitsNS[m] / 1e6;
    const seen = [own, ...points.map((p) => positive(p.ms[m]))];
    return control({
      name: METRICS[m].key, label: atSLO(workload, m), unit: 'ms', own, value: terms.limitsNS[m] / 1e6,
      least: 0.001, most: LONGEST_LIMIT_MS, stops: roundStops(coalesce(least(seen), 1) / 1.25, coalesce(greatest(seen), 1) * 1.25),
      set(ms) {
        const ns = Math.round(ms * 1e6);
        terms.limitsNS[m] = ns === workload.limitsNS[m] ? NONE : ns;
        changed(m);
      },
    });
  });
  part('limits').replaceChildren(...(limits.length > 0 ? limits : [html('p', { class: 'note' }, whyNoLimits(run, workload))]));

  const hardware = hourlyHardware(workload);
  const price = (name) => {
    const own = hardware.get(name);
    return control({
      name: 'price', label: name, unit: `${workload.currency}/h`, own, value: orNone(terms.prices.get(name)),
      least: 1e-6, most: 1e9, stops: own > 0 ? roundStops(own / 5, own * 5) : roundStops(0.05, 100), noneFirst: true,
      set(perHour) {
        if (known(perHour)) terms.prices.set(name, perHour);
        else terms.prices.delete(name);
        changed();
      },
    });
  };
  const utilization = control({
    name: 'utilization', label: 'Utilization', unit: '%', own: 100 * run.rules.utilization, value: 100 * terms.utilization,
    least: 0.1, most: 100, stops: Array.from({ length: 20 }, (_, i) => 5 * (i + 1)),
    set(share) {
      terms.utilization = +(share / 100).toPrecision(12);
      changed();
    },
  });
  const names = [...hardware.keys()];
  const prices = names.length > PRICES_SHOWN_AT_ONCE ? [oneAtATime(names, price)] : names.map(price);
  part('prices').replaceChildren(...(names.length > 0 ? [...prices, utilization] : [html('p', { class: 'note' }, 'Every cell is billed by the token.')]));
}

function whyNoLimits(run, workload) {
  if (workload.scenario === 'offline') return 'No latency limit applies to offline work.';
  if (run.rules.method === 1) return 'This run is of method 1, whose capacities this page cannot find again. `assay whatif` can move its limits.';
  return 'No latency was measured.';
}

function oneAtATime(names, price) {
  const slot = html('div', {}, price(names[0]));
  const picker = html('select', { 'aria-label': 'Hardware to price' }, names.map((name) => html('option', {}, name)));
  on(picker, 'change', () => slot.replaceChildren(price(names[picker.selectedIndex])));
  return html('div', {}, picker, slot);
}

// roundStops are values of two digits, 5 to 10 % apart, from at most `low` to at least `high`.
function roundStops(low, high) {
  const stops = [];
  for (let power = Math.floor(Math.log10(low)) - 1; !(stops.at(-1) >= high); power++) {
    for (let digits = 10; digits < 100; digits += digits < 20 ? 1 : digits < 50 ? 2 : 5) stops.push(Number(`${digits}e${power}`));
  }
  return stops.filter((_, i) => !(stops[i + 1] <= low) && !(stops[i - 1] >= high));
}

// control calls `set` with a value, or with NONE for the run's own. Where the run has none, one end of the slider is "none".
function control({ name, label, unit, own: exactOwn, value, least: min, most: max, stops: round, noneFirst, set }) {
  const shown = (x) => (known(x) ? +x.toPrecision(10) : NONE);
  const own = shown(exactOwn);
  const stops = [...new Set([...round.filter((x) => x >= min && x <= max), own])].sort(ascending);
  if (noneFirst && !known(own)) stops.unshift(stops.pop());
  const say = (x) => (known(x) ? `${setting(x)} ${unit}` : 'none');
  const slider = html('input', { type: 'range', min: 0, max: stops.length - 1, 'aria-label': label });
  const field = html('input', { type: 'number', name, min, max, step: 'any', inputmode: 'decimal', placeholder: known(own) ? own : 'none' });
  const hint = html('small', { 'aria-live': 'polite' });
  const box = html('div', { class: 'control' }, html('label', {}, html('span', {}, label), field, html('span', { class: 'unit' }, unit)), slider, hint);
  let current;

  const show = (x) => {
    current = x;
    const moved = !Object.is(x, own);
    const gaps = stops.map((stop) => (Object.is(stop, x) ? 0 : Math.abs(stop - x)));
    slider.value = gaps.indexOf(least(gaps));
    slider.setAttribute('aria-valuetext', say(x));
    field.removeAttribute('aria-invalid');
    box.classList.toggle('moved', moved);
    hint.textContent = moved ? `as run: ${say(own)}` : '';
    return moved ? x : NONE;
  };
  const fill = (x) => (field.value = known(x) ? x : '');
  on(slider, 'input', () => {
    fill(stops[slider.value]);
    set(show(stops[slider.value]));
  });
  on(field, 'input', () => {
    if (field.validity.valid) return set(show(coalesce(field.valueAsNumber, own)));
    field.setAttribute('aria-invalid', true);
    hint.textContent = `Give ${setting(min)} to ${setting(max)}. The figures are still for ${say(current)}.`;
  });
  fill(coalesce(shown(value), own));
  show(coalesce(shown(value), own));
  return box;
}
