// Comments on lines of the diff. They stay in the tab until they are sent, as one revision.

import { all, around, make } from './dom.js'

/** @typedef {{path: string, line: number, code: string, text: string}} Comment */

const thisJob = () => document.getElementById('job')?.dataset.job

/** @returns {Comment[]} */
export function comments(job = thisJob()) {
  return JSON.parse(sessionStorage.getItem(`comments ${job}`) ?? '[]')
}

/** @param {Comment[]} kept */
function store(kept) {
  sessionStorage.setItem(`comments ${thisJob()}`, JSON.stringify(kept.filter((it) => it.text.trim())))
  showCount()
}

/** @param {Comment} comment */
function others(comment) {
  return comments().filter((it) => !isAtTheSameLine(it, comment))
}

/**
 * @param {Comment} one
 * @param {Comment} other
 */
function isAtTheSameLine(one, other) {
  return one.path === other.path && one.line === other.line && one.code === other.code
}

/** @param {Comment} comment */
export function removeComment(comment) {
  store(others(comment))
  showComments()
}

export function forgetComments() {
  store([])
  showComments()
}

export function startComments() {
  document.addEventListener('click', (event) => {
    const row = around(event, '.row > i')?.parentElement
    if (row) commentOn(row)
  })
}

/** The count is a variable of the style sheet, since a refresh of the page would undo other edits. */
function showCount() {
  const count = comments().length
  const words = count ? `" with ${count} comment${count === 1 ? '' : 's'}"` : '""'
  document.documentElement.style.setProperty('--comments', words)
}

/** Puts each stored comment under its line, if the diff still has that. */
export function showComments() {
  all('.comment').forEach((editor) => editor.remove())
  for (const comment of comments()) {
    const rows = all(`.row:has(> [data-line="${comment.line}"])`)
    const row = rows.find((it) => isAtTheSameLine(blankComment(it), comment))
    row?.after(editorOf(comment, row))
  }
  showCount()
}

/** @param {HTMLElement} row */
export function commentOn(row) {
  if (row.matches('.hunk') || !document.querySelector('[data-verb=revise]')) return
  if (!row.nextElementSibling?.matches('.comment')) row.after(editorOf(blankComment(row), row))
  row.nextElementSibling?.querySelector('textarea')?.focus()
}

/**
 * @param {HTMLElement} row
 * @returns {Comment}
 */
function blankComment(row) {
  const mark = row.matches('.added') ? '+' : row.matches('.removed') ? '-' : ' '
  return {
    path: row.closest('.file')?.getAttribute('data-path') ?? '',
    line: Number(row.firstElementChild?.getAttribute('data-line')),
    code: mark + row.querySelector('code')?.textContent,
    text: '',
  }
}

/**
 * @param {Comment} comment
 * @param {HTMLElement} row
 */
function editorOf(comment, row) {
  const field = make('textarea', '')
  const editor = make('div', 'comment', field)
  field.value = comment.text
  field.placeholder = 'What should change here? Revise sends all of your comments together.'
  field.ariaLabel = `Comment on line ${comment.line}`
  field.addEventListener('input', () => store([...others(comment), { ...comment, text: field.value }]))
  field.addEventListener('keydown', (event) => {
    if (event.key !== 'Escape') return
    const rows = row.closest('.rows')
    if (rows instanceof HTMLElement) rows.focus({ preventScroll: true })
    if (!field.value.trim()) editor.remove()
  })
  return editor
}
