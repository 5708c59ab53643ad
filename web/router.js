// The address holds the page, its filters and its selection, so that Back, a reload and a new tab all keep them.

/** @typedef {{ page: string, query: URLSearchParams }} Place */

const LAST_KEY = 'mcpsel-address';

/** @returns {Place} */
export function currentPlace() {
  const [, page = '', query] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { page, query: new URLSearchParams(query) };
}

/** The value that the address has for a key, or an empty string. @param {string} key */
export const inAddress = (key) => currentPlace().query.get(key) ?? '';

/**
 * Where this tab last was on that page, or with no page where it last was at all.
 * @param {string} [page]
 */
export const lastAddress = (page = '') => sessionStorage.getItem(`${LAST_KEY}/${page}`) ?? `#/${page}`;

/** Makes the present address the one that its page's link leads back to. */
export function noteAddress() {
  for (const page of ['', currentPlace().page]) sessionStorage.setItem(`${LAST_KEY}/${page}`, location.hash);
  dispatchEvent(new Event('addressnoted'));
}

/** The present address with these keys changed. An empty value removes its key. @param {Record<string, string>} changes */
export function addressWith(changes) {
  const { page, query } = currentPlace();
  for (const [key, value] of Object.entries(changes)) {
    if (value === '') query.delete(key);
    else query.set(key, value);
  }
  return query.size > 0 ? `#/${page}?${query}` : `#/${page}`;
}

/**
 * Puts a filter into the address. It is no step for Back, and the page is not told.
 * @param {Record<string, string>} changes
 */
export function setFilter(changes) {
  history.replaceState(history.state, '', addressWith(changes));
  noteAddress();
}

/**
 * Puts a selection into the address, as a step that Back undoes. The page is not told.
 * @param {Record<string, string>} changes
 */
export function setSelection(changes) {
  if (addressWith(changes) === location.hash) return;
  history.pushState(history.state, '', addressWith(changes));
  noteAddress();
}

/** A page fills only after its data has come, which is too late for the browser to restore the position itself. */
export function keepScrollPositions() {
  history.scrollRestoration = 'manual';
  const save = () => history.replaceState({ scrollY }, '');
  // A link may be followed before the scrolling has come to rest.
  for (const type of ['scrollend', 'click', 'beforeunload']) addEventListener(type, save, { capture: true });
}

/** How far down the user was when last at this step of the history. */
export const keptScrollPosition = () => Number(history.state?.scrollY ?? 0);

/**
 * A panel that is open while the address has this key. `open` opens the one for a value, if it can yet. When the
 * panel closes, the focus goes to the element whose `data-opens` is that value.
 * @param {string} key
 * @param {(value: string) => HTMLDialogElement | undefined} open
 */
export function addressedPanel(key, open) {
  /** @type {{ value: string, dialog: HTMLDialogElement } | undefined} */
  let shown;

  /** Opens or closes the panel as the address says. */
  function follow() {
    const value = inAddress(key);
    if (value === (shown?.value ?? '')) return;
    shown?.dialog.close();
    const dialog = value === '' ? undefined : open(value);
    shown = dialog && { value, dialog };
    dialog?.addEventListener('close', () => {
      if (shown?.dialog === dialog) {
        shown = undefined;
        setSelection({ [key]: '' });
      }
      const opener = document.querySelector(`[data-opens="${CSS.escape(value)}"]`);
      if (!shown && opener instanceof HTMLElement) opener.focus();
    });
  }

  /** @param {string} value */
  function show(value) {
    // The event of a panel that was just closed may still be on its way.
    if (!shown?.dialog.open) shown = undefined;
    setSelection({ [key]: value });
    follow();
  }

  return { follow, show };
}
