// Keeping controls safe to use while the page changes around them.

/** How long a button ignores the pointer after it has appeared or moved. Nobody reads and aims faster. */
const settlingTime = 500;

/** @type {WeakMap<Element, number>} */ const timers = new WeakMap();

// The second click of a double click is ignored, since another button may have moved under it. Buttons that step through revisions accept it.
addEventListener("click", (event) => {
  const control = event.target instanceof Element ? event.target.closest("button, a[href]") : null;
  const byKeyboard = event.detail === 0;
  if (!control || byKeyboard) return;
  const repeated = event.detail > 1 && !control.closest(".steppers");
  if (!repeated && !control.ariaDisabled) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

/** Where each visible button of a container is. @param {Element} container */
function places(container) {
  const visible = Array.from(container.querySelectorAll("button")).filter((el) => el.checkVisibility());
  return new Map(visible.map((el) => [el, el.getBoundingClientRect()]));
}

/** @param {Element} el */
function settle(el) {
  el.ariaDisabled = "true";
  clearTimeout(timers.get(el));
  timers.set(el, setTimeout(() => (el.ariaDisabled = null), settlingTime));
}

/**
 * Makes a change that the person did not trigger. A button that appears or moves ignores the pointer for a moment,
 * so it cannot take a click that was meant for the one before it. If the focused control disappears, the focus moves to the nearest useful one.
 * @param {Element} container @param {() => void} change
 */
export function steadily(container, change) {
  const before = places(container);
  const focused = document.activeElement;
  const around = focused?.closest(".lane, .view") ?? document;
  change();
  for (const [el, now] of places(container)) {
    const then = before.get(el);
    if (!then || Math.abs(then.x - now.x) > now.width / 2 || Math.abs(then.y - now.y) > now.height / 2) settle(el);
  }
  if (!focused || focused.checkVisibility()) return;
  const heir = ["textarea", ".scroller", "a[href]"].flatMap((kind) => Array.from(around.querySelectorAll(`main ${kind}`))).find((el) => el.checkVisibility());
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}
