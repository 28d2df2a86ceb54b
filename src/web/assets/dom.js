// Finds and makes elements. Text is only ever set as text.

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id)
  if (!element) throw new Error(`the page has no #${id}`)
  return element
}

/**
 * @param {string} selector
 * @param {ParentNode} within
 * @returns {HTMLElement[]}
 */
export function all(selector, within = document) {
  return [...within.querySelectorAll(selector)].filter((it) => it instanceof HTMLElement)
}

/**
 * Returns the element of this kind that an event happened in, if any.
 * @param {Event} event
 * @param {string} selector
 */
export function around(event, selector) {
  const found = event.target instanceof Element ? event.target.closest(selector) : null
  return found instanceof HTMLElement ? found : null
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag)
  element.className = className
  element.append(...children)
  return element
}

/**
 * Shows what an action said. A failure stays until it is closed.
 * @param {{ok: boolean, lines: string[]}} told
 */
export function say({ ok, lines }) {
  const close = make('button', 'quiet', '×')
  const message = make('div', ok ? 'message' : 'message refused', make('p', '', lines.join('\n').replaceAll('`', '') || 'Done.'), close)
  close.ariaLabel = 'Close'
  close.addEventListener('click', () => message.remove())
  if (ok) setTimeout(() => message.remove(), 12_000)
  byId('messages').replaceChildren(...all('#messages .refused').slice(-2), message)
  message.scrollTop = message.scrollHeight
}
