// Node.js loads this before any program. It has Jest, Vitest and Mocha report each test, and keeps
// them from stopping at the first failure.
'use strict'

const fs = require('fs')
const path = require('path')
const Module = require('module')
const { isMainThread } = require('worker_threads')

// Tests may replace the module's own.
const { appendFileSync } = fs
const root = process.env.PAIRCODE_TEST_ROOT || ''
const coverage = process.env.PAIRCODE_COVERAGE

/**
 * Only the outermost runner reports. A runner that a test starts may fail on purpose.
 * @param {string} ending
 * @returns {string | undefined} the file for the report
 */
function claimTheReport(ending) {
  const folder = process.env.PAIRCODE_TEST_REPORTS
  delete process.env.PAIRCODE_TEST_REPORTS
  return folder && path.join(folder, `${Date.now()}-${process.pid}.${ending}`)
}

/**
 * Gives the program these options, in place of its own of the same names.
 * @param {string[]} options
 */
function setOptions(options) {
  const names = options.map((option) => option.split('=')[0])
  const args = process.argv
  for (let index = args.length - 1; index >= 2; index--) {
    if (names.includes(args[index].split('=')[0])) {
      const hasValue = /^(\d+|true|false|threads|forks|vm\w+)$/.test(args[index + 1] || '')
      args.splice(index, hasValue ? 2 : 1)
    }
  }
  const end = args.indexOf('--')
  args.splice(end < 0 ? args.length : end, 0, ...options)
}

/** @param {RegExp} option */
function hasOption(option) {
  return process.argv.slice(2).some((argument) => option.test(argument))
}

function prepareJest() {
  const report = claimTheReport('json')
  if (!report) return
  setOptions(['--bail=0'])
  if (!hasOption(/^--(json|outputFile)/)) setOptions(['--json', `--outputFile=${report}`])
  if (coverage) setOptions(['--coverage=false'])
}

function prepareVitest() {
  const report = claimTheReport('json')
  if (!report) return
  setOptions(['--bail=0'])
  if (!hasOption(/^--outputFile(=|$|\.json)/)) {
    if (!hasOption(/^--reporter/)) process.argv.push('--reporter=default')
    process.argv.push('--reporter=json', `--outputFile.json=${report}`)
  }
  if (coverage) {
    process.argv = process.argv.filter((argument) => argument !== '--coverage')
    // A worker thread is ended without a chance to write what it has run.
    setOptions(['--coverage.enabled=false', '--pool=forks'])
  }
}

/** @param {any} Runner Mocha's class of that name */
function listenToMocha(Runner) {
  const outcomes = new Map([['pass', 'passed'], ['fail', 'failed'], ['pending', 'skipped']])
  const emit = Runner.prototype.emit
  /** @type {WeakMap<object, string>} */
  const reports = new WeakMap()
  /** @param {any} suite */
  const neverBail = (suite) => {
    suite.bail(false)
    suite.suites.forEach(neverBail)
  }
  Runner.prototype.emit = function (/** @type {string} */ event, /** @type {any[]} */ ...about) {
    const claimed = event === 'start' && claimTheReport('tests')
    if (claimed) {
      reports.set(this, claimed)
      appendFileSync(claimed, JSON.stringify({ language: 'javascript' }) + '\n')
      neverBail(this.suite)
    }
    const report = reports.get(this)
    const outcome = outcomes.get(event)
    if (report && outcome) {
      const [test] = about
      const file = test.file ? path.relative(root, test.file) : ''
      appendFileSync(report, JSON.stringify({ file, name: test.fullTitle(), outcome }) + '\n')
    }
    return emit.call(this, event, ...about)
  }
}

function awaitMocha() {
  /** @type {any} */
  const modules = Module.prototype
  const load = modules.load
  modules.load = function (/** @type {string} */ file) {
    load.call(this, file)
    if (/\/mocha\/lib\/runner\.c?js$/.test(file)) listenToMocha(this.exports.Runner || this.exports)
  }
}

function mainProgram() {
  return fs.existsSync(process.argv[1] || '') ? fs.realpathSync(process.argv[1]) : ''
}

// This process is one file of `node --test`, which reports in its output.
if (process.env.NODE_TEST_CONTEXT) delete process.env.PAIRCODE_TEST_REPORTS
if (isMainThread && process.env.PAIRCODE_TEST_REPORTS) {
  const program = mainProgram()
  if (/\/jest(-cli)?\/bin\/jest(\.js)?$/.test(program)) prepareJest()
  else if (/\/vitest\/vitest\.mjs$/.test(program)) prepareVitest()
  else awaitMocha()
}
// Without source maps, the lines of what it builds could not be traced back.
if (coverage && isMainThread && /\/typescript\/bin\/tsc$/.test(mainProgram())) {
  process.argv.push('--inlineSourceMap', '--sourceMap', 'false')
}
if (coverage) require('./node-lines.cjs').start(coverage)
