// The buttons. Each sends what it was rendered with, so the server can tell if that is out of date.

import { comments, forgetComments, removeComment } from './comments.js'
import { around, byId, make, say } from './dom.js'
import { refresh } from './live.js'
import { post } from './server.js'

/** The verbs that need words, with the title and the hint of their dialog. @type {Record<string, string[]>} */
const DIALOGS = {
  queue: ['Add tickets', 'One ticket, or a Markdown list: “- [ ] Add retries”.'],
  answer: ['Answer', ''],
  revise: ['Revise', 'Alpha revises the change, and the peers review it.'],
  steer: ['Steer', 'Your words go into every later prompt.'],
}

/** The data of the button that opened the dialog, as it was then. @type {DOMStringMap} */
let asked = {}

const dialog = () => /** @type {HTMLDialogElement} */ (byId('words'))
const field = () => /** @type {HTMLTextAreaElement} */ (byId('words-text'))
const draftName = () => `draft ${asked.verb} ${asked.job}`

export function startActions() {
  document.addEventListener('click', (event) => {
    const button = around(event, 'button[data-verb]')
    // The second click of a double click may hit another job's button, which has moved there.
    if (button && event.detail < 2) press(button)
  })
  byId('words-cancel').addEventListener('click', () => dialog().close())
  field().addEventListener('input', () => sessionStorage.setItem(draftName(), field().value))
  field().addEventListener('keydown', (event) => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) field().form?.requestSubmit()
  })
  dialog().addEventListener('submit', (event) => {
    event.preventDefault()
    sendWords()
  })
}

/** @param {HTMLElement} button */
async function press(button) {
  const { verb = '', job, turn, text, versions = '' } = button.dataset
  if (verb in DIALOGS && !text) return askForWords({ ...button.dataset })
  const marks = versions.trim().split(' ').map((pair) => pair.split('='))
  if (verb === 'land' && marks.some(([name]) => comments(name).length > 0)) {
    return say({ ok: false, lines: ['Nothing has landed, since you have comments that are not sent. Send or remove them under Revise.'] })
  }
  const told = await send(button, { verb, job, turn, text, versions: Object.fromEntries(marks) })
  if (told) say(told)
}

/**
 * Returns what the server said, or nothing if the button is still at work on an earlier press.
 * @param {HTMLElement} button
 * @param {object} action
 * @returns {Promise<{ok: boolean, lines: string[]} | undefined>}
 */
async function send(button, action) {
  if (button.ariaBusy) return
  button.ariaBusy = 'true'
  const told = await post('/actions', action).catch((error) => ({ ok: false, lines: [error.message] }))
  await refresh()
  button.ariaBusy = null
  return told
}

/** @param {DOMStringMap} data */
function askForWords(data) {
  asked = data
  const [title, hint] = DIALOGS[data.verb ?? '']
  byId('words-title').textContent = data.about ? `${title} ${data.about}` : title
  byId('words-prompt').textContent = data.prompt ?? hint
  byId('words-error').textContent = ''
  byId('words-autopilot').hidden = data.verb !== 'queue'
  field().value = sessionStorage.getItem(draftName()) ?? ''
  listComments()
  dialog().showModal()
}

function commentsToSend() {
  return asked.verb === 'revise' ? comments() : []
}

function listComments() {
  const items = commentsToSend().map((comment) => {
    const remove = make('button', 'quiet', '×')
    remove.type = 'button'
    remove.ariaLabel = 'Remove this comment'
    remove.addEventListener('click', () => {
      removeComment(comment)
      listComments()
    })
    return make('li', '', make('p', '', make('code', '', `${comment.path}:${comment.line}`), ` ${comment.text}`), remove)
  })
  byId('words-comments').replaceChildren(...items)
}

async function sendWords() {
  const { verb, job, turn } = asked
  const draft = draftName()
  const autopilot = Boolean(document.querySelector('#words-autopilot :checked'))
  const told = await send(byId('words-send'), { verb, job, turn, autopilot, text: field().value, comments: commentsToSend() })
  if (!told) return
  if (!told.ok && dialog().open) {
    byId('words-error').textContent = told.lines.join('\n')
    return
  }
  if (told.ok) {
    sessionStorage.removeItem(draft)
    if (verb === 'revise') forgetComments()
  }
  dialog().close()
  say(told)
}
