// Comforts on top of pages that work without them: live regions, copying, selection and progress.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const FOCUSABLE = 'a, button, summary';

/** Fetches one of this server's pages. */
async function load(url, options) {
  const response = await fetch(url, options);
  return new DOMParser().parseFromString(await response.text(), 'text/html');
}

/** Puts a region's new state in its place, keeping what is unfolded and what has the focus. */
function swap(old, fresh) {
  for (const fold of all('details[id]', fresh)) {
    fold.open = document.getElementById(fold.id)?.open ?? fold.open;
  }
  if (old.isEqualNode(fresh)) return;
  const focused = old.contains(document.activeElement) && document.activeElement.outerHTML;
  old.replaceWith(fresh);
  all(FOCUSABLE, fresh)
    .find((it) => it.outerHTML === focused)
    ?.focus({ preventScroll: true });
}

/** Keeps regions with data-live="SECONDS" up to date, while someone is looking. */
async function stayLive() {
  for (let regions; (regions = all('[data-live]')).length > 0;) {
    const seconds = Math.min(...regions.map((region) => Number(region.dataset.live)));
    await new Promise((wake) => setTimeout(wake, seconds * 1000));
    if (document.hidden) continue;
    const page = await load(location.href).catch(() => null);
    if (page?.querySelector('[name=next]')) return location.reload();
    const pairs = regions.map((old) => [old, page?.getElementById(old.id)]);
    for (const light of all('.live')) {
      const stale = pairs.some(([, fresh]) => !fresh);
      light.classList.toggle('stale', stale);
      light.textContent = stale ? 'Not updating' : 'Live';
    }
    for (const [old, fresh] of pairs) {
      const inUse =
        old.matches(':active') ||
        (!getSelection().isCollapsed && getSelection().containsNode(old, true));
      if (fresh && !inUse) swap(old, fresh);
    }
  }
}

/** Each step of a bulk action answers with the form for the next. */
async function runInSteps(form) {
  const body = new URLSearchParams(new FormData(form));
  const page = await load(form.action, { method: 'POST', body }).catch(() => null);
  const next = page?.getElementById('bulk');
  // Sent the plain way, the step shows what is wrong.
  if (!next) return form.submit();
  form.replaceWith(next);
  const more = next.querySelector('[data-more]');
  if (!more) return;
  more.hidden = true;
  return runInSteps(next);
}

async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  button.dataset.label ??= button.textContent;
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = 'Copied';
  } catch {
    // Plain HTTP has no clipboard.
    source.hidden = false;
    getSelection().selectAllChildren(source);
    button.textContent = 'Selected';
  }
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
}

function countTicks({ target }) {
  const form = target.closest('.selection');
  if (!form) return;
  const [boxes, every] = [all('[name=id]', form), form.querySelector('[data-tick-all]')];
  if (target === every) boxes.forEach((box) => (box.checked = every.checked));
  const count = boxes.filter((box) => box.checked).length;
  every.checked = count === boxes.length;
  every.indeterminate = count > 0 && !every.checked;
  form.querySelector('output').value = `${count} selected`;
}

function readChart({ target }) {
  for (const reading of all('.reading')) {
    const bar = reading.closest('.chart').contains(target) && target.closest('[data-reading]');
    reading.textContent = bar ? bar.dataset.reading : '';
  }
}

/** So that reloading neither repeats a notice nor sends a form, and with it a rotation, again. */
function tidyAddress() {
  const url = new URL(document.querySelector('[data-address]')?.href ?? location.href);
  for (const [name, value] of [...url.searchParams]) {
    if (value === '' || name === 'done' || name === 'count') url.searchParams.delete(name);
  }
  if (all('[data-address]').length > 0 || url.search !== location.search) {
    history.replaceState(null, '', url);
  }
}

addEventListener('click', ({ target }) => {
  if (target.matches('[data-copy]')) copy(target);
  if (target.matches('[data-back]')) history.back();
});

addEventListener('submit', (event) => {
  const form = event.target;
  if (form.method !== 'post') return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = 'true';
  if (form.matches('#bulk')) {
    event.preventDefault();
    runInSteps(form);
  }
});

addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target.matches('input, textarea, select')) return;
  event.preventDefault();
  document.querySelector('[type=search]')?.focus();
});

addEventListener('pageshow', () => all('[aria-busy]').forEach((form) => (form.ariaBusy = null)));
addEventListener('change', countTicks);
addEventListener('pointerover', readChart);

// On a phone the sections scroll sideways.
const section = document.querySelector('[aria-current=page]');
section?.parentElement.scrollTo(section.offsetLeft - innerWidth / 3, 0);
tidyAddress();
stayLive();
