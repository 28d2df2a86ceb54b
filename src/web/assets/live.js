// Keeps the page as the server would render it now, without losing the focus, a draft or the scroll.

import { byId, say } from './dom.js'
import { GONE, LOCKED } from './server.js'

// Clocks and git change without an event, so the page also looks by itself.
const LOOK_WHILE_RUNNING_MS = 2000
const LOOK_WHILE_IDLE_MS = 30_000

let decorateDiff = () => {}
/** @type {EventSource | null} */
let events = null
let nextLook = 0
/** @type {Promise<void>} */
let lastRead = Promise.resolve()
let isReadWaiting = false

/** @param {() => void} onNewDiff */
export function startLive(onNewDiff) {
  decorateDiff = onNewDiff
  document.addEventListener('visibilitychange', listen)
  addEventListener('focus', refresh)
  listen()
}

/** A browser has few connections for one host, so a hidden tab gives its own up. */
function listen() {
  events?.close()
  clearTimeout(nextLook)
  events = document.hidden ? null : new EventSource('/events')
  events?.addEventListener('message', refresh)
  events?.addEventListener('error', refresh)
}

/** Reads the page again, after any read that is under way. */
export function refresh() {
  if (!isReadWaiting) {
    isReadWaiting = true
    lastRead = lastRead.then(read).catch(() => showConnection(GONE)).then(planNextLook)
  }
  return lastRead
}

function planNextLook() {
  clearTimeout(nextLook)
  const pause = 'running' in byId('live').dataset ? LOOK_WHILE_RUNNING_MS : LOOK_WHILE_IDLE_MS
  if (!document.hidden) nextLook = setTimeout(refresh, pause)
}

async function read() {
  isReadWaiting = false
  const address = new URL(location.href)
  const diffBefore = document.getElementById('diff')?.dataset.diff
  if (diffBefore) address.searchParams.set('diff', diffBefore)
  const response = await fetch(address)
  const page = new DOMParser().parseFromString(await response.text(), 'text/html')
  const fresh = page.getElementById('live')
  if (!fresh) return showConnection(response.status === 401 ? LOCKED : page.getElementById('notice')?.textContent ?? GONE)
  showConnection('')
  if (events?.readyState === EventSource.CLOSED) listen()
  warnOfAnotherVersion(page.getElementById('job'))
  const focused = document.activeElement?.id
  morph(byId('live'), fresh)
  if (focused && document.activeElement === document.body) document.getElementById(focused)?.focus({ preventScroll: true })
  if (document.getElementById('diff')?.dataset.diff !== diffBefore) decorateDiff()
}

/** @param {string} trouble */
function showConnection(trouble) {
  const status = byId('connection')
  status.className = trouble ? 'lost' : 'live'
  status.textContent = trouble || 'live'
}

/** @param {HTMLElement | null} fresh */
function warnOfAnotherVersion(fresh) {
  const shown = document.getElementById('job')?.dataset
  const couldLand = fresh?.querySelector('[data-verb=land]') && shown?.standing !== 'under_way'
  const diffDiffers = fresh?.querySelector('#diff .file')
  if (couldLand && diffDiffers && shown?.version !== fresh?.dataset.version) {
    say({ ok: false, lines: ['This job has a new version, which is now shown. Read it before you land it.'] })
  }
}

/**
 * Makes `shown` like `fresh`, and keeps the nodes that stay.
 * @param {Element} shown
 * @param {Element} fresh
 */
function morph(shown, fresh) {
  if (shown.id === 'diff') {
    if (shown.getAttribute('data-diff') !== fresh.getAttribute('data-diff')) shown.replaceWith(fresh)
    return
  }
  // Whether a part is folded, or a button is at work, is this browser's own business.
  const names = new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])
  for (const name of [...names].filter((it) => it !== 'open' && it !== 'aria-busy')) {
    const value = fresh.getAttribute(name)
    if (value === null) shown.removeAttribute(name)
    else if (value !== shown.getAttribute(name)) shown.setAttribute(name, value)
  }
  const [olds, news] = [[...shown.childNodes], [...fresh.childNodes]]
  news.forEach((node, index) => {
    const old = olds[index]
    if (!old) shown.append(node)
    else if (old instanceof Element && node instanceof Element && old.tagName === node.tagName && old.id === node.id) morph(old, node)
    else if (!old.isEqualNode(node)) old.replaceWith(node)
  })
  olds.slice(news.length).forEach((node) => node.remove())
}
