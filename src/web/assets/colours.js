// Colours each chunk of the diff when it comes near the screen.

import { all, make } from './dom.js'
import { post } from './server.js'

const observer = new IntersectionObserver(
  (entries) => entries.filter((it) => it.isIntersecting).forEach((it) => colour(it.target)),
  { rootMargin: '600px' },
)

export function colourWhatIsInView() {
  observer.disconnect()
  all('.chunk').forEach((chunk) => observer.observe(chunk))
}

/** @param {Element} chunk */
async function colour(chunk) {
  observer.unobserve(chunk)
  const cells = all('.row > code', chunk)
  const rows = cells.map((cell) => [cell.parentElement?.classList[1], cell.textContent])
  const path = chunk.closest('.file')?.getAttribute('data-path')
  /** @type {string[][][]} */
  const coloured = await post('/colours', { path, rows }).catch(() => [])
  coloured.forEach((pieces, index) => {
    const isTheSameText = pieces.map(([, text]) => text).join('') === cells[index].textContent
    const nodes = pieces.map(([kind, text]) => (kind ? make('span', `is-${kind}`, text) : text))
    if (isTheSameText) cells[index].replaceChildren(...nodes)
  })
}
