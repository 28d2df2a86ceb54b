// Starts the page's parts. The server renders everything; these keep it fresh and send actions.

import { startActions } from './actions.js'
import { colourWhatIsInView } from './colours.js'
import { showComments, startComments } from './comments.js'
import { startKeys } from './keys.js'
import { startLive } from './live.js'
import { takeKeyFromAddress } from './server.js'

function decorateDiff() {
  showComments()
  colourWhatIsInView()
}

addEventListener('hashchange', takeKeyFromAddress)
if (!takeKeyFromAddress() && document.getElementById('live')) {
  startActions()
  startComments()
  startKeys()
  startLive(decorateDiff)
  decorateDiff()
}
