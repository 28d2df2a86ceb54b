// The keyboard, and the cursor in the diff. No single key lands, drops or stops anything.

import { commentOn } from './comments.js'
import { all, around, byId } from './dom.js'

/** The verbs that only open a dialog. */
const HARMLESS = ['queue', 'answer', 'revise', 'steer']

/** @type {Record<string, () => void>} */
const KEYS = {
  j: () => moveAmong('a.open', 1),
  k: () => moveAmong('a.open', -1),
  f: () => moveAmong('.file[open] .rows', 1),
  u: () => byId('home').click(),
  '?': showKeys,
}

export function startKeys() {
  byId('show-keys').addEventListener('click', showKeys)
  byId('keys').addEventListener('click', () => keysDialog().close())
  document.addEventListener('keydown', (event) => {
    const isTyping = around(event, 'textarea, input, dialog')
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return
    const rows = around(event, '.rows')
    if ((rows && moveInFile(rows, event.key)) || act(event.key)) event.preventDefault()
  })
  document.addEventListener('click', (event) => {
    const { file, line } = around(event, 'a[data-file]')?.dataset ?? {}
    const rows = line ? all(`#file-${file} .row:not(.hunk):has(> [data-line="${line}"])`) : []
    if (rows.length === 0) return
    event.preventDefault()
    byId(`file-${file}`).setAttribute('open', '')
    putCursorOn(rows[0], 'center')
  })
}

const keysDialog = () => /** @type {HTMLDialogElement} */ (byId('keys'))

function showKeys() {
  keysDialog().showModal()
}

/** @param {string} key */
function act(key) {
  const button = all('button[data-key]').find((it) => it.dataset.key === key)
  button?.focus()
  if (HARMLESS.includes(button?.dataset.verb ?? '')) button?.click()
  KEYS[key]?.()
  return Boolean(button || KEYS[key])
}

/**
 * @param {string} selector
 * @param {number} step
 */
function moveAmong(selector, step) {
  const stops = all(selector)
  const focused = stops.findIndex((it) => it === document.activeElement)
  const here = focused >= 0 ? focused : stops.findIndex((it) => it.ariaCurrent)
  stops.at(here < 0 ? 0 : (here + step) % stops.length)?.focus()
}

/**
 * @param {HTMLElement} file
 * @param {string} key
 */
function moveInFile(file, key) {
  const step = { ArrowDown: 1, ArrowUp: -1, c: 0, Enter: 0 }[key]
  if (step === undefined) return false
  const rows = all('.row:not(.hunk)', file)
  const here = rows.findIndex((it) => it.matches('.cursor'))
  const row = rows[here < 0 ? 0 : here + step]
  if (!row) return false
  putCursorOn(row, 'nearest')
  if (step === 0) commentOn(row)
  return true
}

/**
 * @param {HTMLElement} row
 * @param {ScrollLogicalPosition} block
 */
function putCursorOn(row, block) {
  all('.cursor').forEach((it) => it.classList.remove('cursor'))
  row.classList.add('cursor')
  const file = row.closest('.rows')
  if (file instanceof HTMLElement) file.focus({ preventScroll: true })
  row.scrollIntoView({ block })
}
