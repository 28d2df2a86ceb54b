// Requests that need the page's key. `lock.rs` says what the key is for.

export const LOCKED = 'This page is locked. Open the address that paircode web printed.'
export const GONE = 'paircode web does not answer. The jobs go on without it.'

/** Stores the key that the token was traded for, and leaves the address that has it. */
export function takeKeyFromAddress() {
  const key = location.hash.match(/^#key=(\w+)$/)?.[1]
  if (!key) return false
  // Any site can link here with a key of its own making, which must not replace the real one.
  post('/colours', { path: '', rows: [] }, key)
    .then(() => localStorage.setItem('key', key), () => {})
    // A browser that came from another site has held the cookie back, and sends it on this visit.
    .then(() => location.replace('/'))
  return true
}

/**
 * @param {string} path
 * @param {object} request
 */
export async function post(path, request, key = localStorage.getItem('key') ?? '') {
  const headers = { 'content-type': 'application/json', 'paircode-key': key }
  const response = await fetch(path, { method: 'POST', headers, body: JSON.stringify(request) }).catch(() => null)
  if (!response) throw new Error(GONE)
  if (response.status === 401) throw new Error(LOCKED)
  if (!response.ok) throw new Error(await response.text())
  return response.json()
}
