// Records which lines of the changed files run, from V8's own counters. A compiled or bundled script
// is traced back through its source map. `probes/lines.rs` describes the records.
'use strict'

const inspector = require('inspector')
const path = require('path')
const { appendFileSync, existsSync, readFileSync } = require('fs')
const { SourceMap } = require('module')
const { fileURLToPath } = require('url')
const { isMainThread } = require('worker_threads')

/** @typedef {inspector.Profiler.ScriptCoverage} Script */
/** @typedef {{ file: string, line: number }} Origin A line of a file, from 1. */
/** @typedef {(line: number, column: number) => Origin | undefined} Tracer */

/** @param {string} url */
function fileOf(url) {
  return url.startsWith('file:') ? fileURLToPath(url) : url.split('?')[0]
}

/**
 * @param {string} file
 * @param {string} source
 * @returns {{ payload: any, folder: string } | undefined}
 */
function sourceMapOf(file, source) {
  const link = [...source.matchAll(/^\/\/[#@] sourceMappingURL=(\S+)/gm)].pop()?.[1]
  if (!link) return undefined
  if (link.startsWith('data:')) {
    const json = Buffer.from(link.slice(link.indexOf(',') + 1), 'base64').toString()
    return { payload: JSON.parse(json), folder: path.dirname(file) }
  }
  const map = path.resolve(path.dirname(file), link)
  if (!existsSync(map)) return undefined
  return { payload: JSON.parse(readFileSync(map, 'utf8')), folder: path.dirname(map) }
}

/**
 * Returns, for each character of a script, 1 if it ran.
 * @param {Script} script
 * @param {number} length
 */
function charactersRun(script, length) {
  const ranges = script.functions.flatMap((it) => it.ranges)
  // An inner range overrides the one around it.
  ranges.sort((a, b) => b.endOffset - b.startOffset - (a.endOffset - a.startOffset))
  const run = new Uint8Array(length)
  for (const range of ranges) run.fill(range.count ? 1 : 0, range.startOffset, range.endOffset)
  return run
}

class Recorder {
  /** @param {string} folder */
  constructor(folder) {
    const wanted = JSON.parse(readFileSync(path.join(folder, 'wanted.json'), 'utf8'))
    /** @type {string} */
    this.root = wanted.root
    /** @type {Map<string, string[]>} The lines of each wanted file. */
    this.wanted = new Map()
    for (const name of wanted.files) {
      const file = path.join(this.root, name)
      if (existsSync(file)) this.wanted.set(file, readFileSync(file, 'utf8').split('\n'))
    }
    this.output = path.join(folder, `${process.pid}.lines`)
    this.hasWritten = false
    this.session = new inspector.Session()
    this.session.connect()
    this.ask('Profiler.enable')
    this.ask('Profiler.startPreciseCoverage', { callCount: true, detailed: true })
  }

  /**
   * A session in the same thread answers at once.
   * @param {string} method
   * @param {object} [parameters]
   * @returns {any}
   */
  ask(method, parameters) {
    let answer
    this.session.post(method, parameters, (_, result) => (answer = result))
    return answer
  }

  /** @param {object} record */
  add(record) {
    appendFileSync(this.output, JSON.stringify(record) + '\n')
  }

  write() {
    if (this.hasWritten) return
    this.hasWritten = true
    /** @type {Script[]} */
    const scripts = this.ask('Profiler.takePreciseCoverage')?.result ?? []
    const own = scripts.filter((script) => {
      const file = fileOf(script.url)
      return file.startsWith(this.root + path.sep) && !file.includes('/node_modules/')
    })
    if (own.length === 0) return
    this.add({ language: 'javascript' })
    this.ask('Debugger.enable')
    for (const script of own) {
      const source = this.ask('Debugger.getScriptSource', { scriptId: script.scriptId })?.scriptSource
      const trace = source && this.tracerFor(fileOf(script.url), source)
      if (trace) this.addScript(script, source, trace)
    }
  }

  /**
   * @param {string} file
   * @param {string} source
   * @returns {Tracer | undefined} nothing if the script has no wanted line
   */
  tracerFor(file, source) {
    const found = sourceMapOf(file, source)
    if (!found) return this.directTracer(file, source)
    const { payload, folder } = found
    /** @param {string} name */
    const resolve = (name) => path.resolve(folder, payload.sourceRoot || '', fileOf(name))
    payload.sources = (payload.sources ?? []).map((/** @type {string} */ it) => resolve(it || file))
    if (!payload.sources.some((/** @type {string} */ it) => this.wanted.has(it))) return undefined
    const map = new SourceMap(payload)
    return (line, column) => {
      /** @type {any} */
      const entry = map.findEntry(line, column)
      const isMapped = entry.generatedLine === line && entry.originalSource
      return isMapped ? { file: entry.originalSource, line: entry.originalLine + 1 } : undefined
    }
  }

  /**
   * @param {string} file
   * @param {string} source
   * @returns {Tracer | undefined}
   */
  directTracer(file, source) {
    const lines = this.wanted.get(file)
    // A runner wraps a file in a function, which adds a few lines at its end.
    const added = lines ? source.split('\n').length - lines.length : -1
    if (added >= 0 && added <= 3) return (line) => ({ file, line: line + 1 })
    this.add({ untraced: path.relative(this.root, file) })
    return undefined
  }

  /**
   * Each line is a unit. So is each function that a line names, or one on a single line would count
   * as run when it is only defined.
   * @param {Script} script
   * @param {string} source
   * @param {Tracer} trace
   */
  addScript(script, source, trace) {
    const run = charactersRun(script, source.length)
    const functions = new Map(script.functions.map((it) => [it.ranges[0].startOffset, it]))
    /** @type {Map<string, { file: string, units: Record<string, number[]>, run: string[] }>} */
    const records = new Map()
    /** @type {(origin: Origin, unit: string, hasRun: boolean) => void} */
    const note = ({ file, line }, unit, hasRun) => {
      const record = records.get(file) ?? { file: path.relative(this.root, file), units: {}, run: [] }
      records.set(file, record)
      record.units[unit] = [line]
      if (hasRun && record.run[record.run.length - 1] !== unit) record.run.push(unit)
    }
    let offset = 0
    source.split('\n').forEach((text, line) => {
      for (const { index = 0 } of text.matchAll(/[\w$]+|\(/g)) {
        const origin = trace(line, index)
        const original = origin && this.wanted.get(origin.file)?.[origin.line - 1]
        if (!origin || !original) continue
        note(origin, `${origin.line}`, run[offset + index] === 1)
        const begins = functions.get(offset + index)
        if (begins?.functionName && original.split(/[^\w$]+/).includes(begins.functionName)) {
          note(origin, `${origin.line} ${begins.functionName}`, begins.ranges[0].count > 0)
        }
      }
      offset += text.length + 1
    })
    for (const record of records.values()) this.add(record)
  }
}

/** @param {string} folder */
exports.start = (folder) => {
  /** @type {Recorder} */
  let recorder
  try {
    recorder = new Recorder(folder)
  } catch {
    // The process that only starts the files of `node --test` has no inspector.
    return
  }
  const write = () => {
    try {
      recorder.write()
    } catch (error) {
      // The lines then count as not run.
      console.error('paircode could not record the lines that ran:', error)
    }
  }
  process.on('exit', write)
  if (!isMainThread || !process.send) return
  // Runners end their workers with this signal. Other processes must die of it even while busy.
  process.once('SIGTERM', () => {
    if (process.listenerCount('SIGTERM') > 0) return
    write()
    process.kill(process.pid, 'SIGTERM')
  })
}
