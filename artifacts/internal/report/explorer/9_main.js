// The explorer takes the place of the still plot, but only once it has reproduced the run's own decision.

function explore() {
  const run = readRun(part('data').textContent);
  const states = run.workloads.map((workload) => ({
    workload, terms: noTerms(), listing: newListing(), ownRows: decide(contestOf(run, workload, noTerms())),
    metric: measuredMetrics(workload).find((m) => known(workload.limitsNS[m])) ?? measuredMetrics(workload)[0] ?? 0,
  }));
  const unlike = states.flatMap((state) => state.ownRows).find((r) => !isAsStored(r));
  if (unlike) return withdraw(`it does not arrive at the run's own row for ${unlike.cell.shortName}`);
  let state = states[0];
  let view;

  const showCells = (wanted) => showTable(view, state.metric, filtered(view.rows), state.listing, showCells, wanted);
  const showMarks = () => showPlot(view, state.metric, new Set(filtered(view.rows)));
  const showBoth = () => (showMarks(), showCells());
  const decideAgain = () => {
    const { workload, terms, ownRows } = state;
    const contest = contestOf(run, workload, terms);
    view = { run, workload, terms, contest, ownRows, rows: decide(contest), changes: changesOf(run, workload, terms) };
    part('metric').value = state.metric;
    part('command').textContent = commandOf(run, workload, terms);
    part('copied').textContent = '';
    showAnswer(view);
    showBoth();
  };
  const showWorkload = () => {
    const { workload, terms } = state;
    part('metric').replaceChildren(...measuredMetrics(workload).map((m) => html('option', { value: m }, atSLO(workload, m))));
    showControls(run, workload, terms, guarded((metric) => {
      state.metric = metric ?? state.metric;
      decideAgain();
    }));
    decideAgain();
  };
  const when = (name, event, act) => on(part(name), event, guarded(act));

  part('workload').append(...run.workloads.map((workload) => html('option', {}, workload.name)));
  part('workload').parentElement.hidden = states.length === 1;
  when('workload', 'change', () => {
    state = states[part('workload').selectedIndex];
    showWorkload();
  });
  when('reset', 'click', () => {
    state.terms = noTerms();
    showWorkload();
  });
  when('metric', 'change', () => {
    state.metric = Number(part('metric').value);
    showBoth();
  });
  for (const name of ['filter', 'standing']) {
    when(name, 'input', () => {
      state.listing.page = 0;
      showBoth();
    });
  }
  for (const [name, by] of [['previous', -1], ['next', 1]]) {
    when(name, 'click', () => {
      state.listing.page += by;
      showCells();
    });
  }
  when('copy', 'click', copyCommand);
  wirePlot((cell) => {
    state.listing.opened.add(cell);
    showCells(cell);
  });
  on(window, 'resize', guarded(showMarks));

  part('still').hidden = true;
  part('live').hidden = false;
  showWorkload();
}

async function copyCommand() {
  getSelection().selectAllChildren(part('command'));
  try {
    await navigator.clipboard.writeText(part('command').textContent);
    part('copied').textContent = 'Copied.';
  } catch {
    part('copied').textContent = 'The browser would not copy it. It is selected, for you to copy.';
  }
}

// withdraw leaves the page as it is with scripts off, and says why.
function withdraw(why) {
  part('why').textContent = why;
  part('live').hidden = true;
  part('still').hidden = part('withdrawn').hidden = false;
}

// guarded keeps a failure from leaving the figures of one view under the terms of another.
function guarded(act) {
  return (...args) => {
    try {
      return act(...args);
    } catch (error) {
      withdraw(`it failed (${error.message})`);
      throw error;
    }
  };
}

guarded(explore)();
