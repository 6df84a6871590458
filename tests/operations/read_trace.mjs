// Chrome DevTools' trace engine reads the trace that diagnosed.cpp writes.
// node read_trace.mjs ENGINE_FOLDER TRACE

import assert from 'node:assert/strict';
import {pathToFileURL} from 'node:url';

const [engine, file] = process.argv.slice(2);
const {analyzeTrace} = await import(pathToFileURL(`${engine}/analyze-trace.mjs`));
const {Meta, Renderer} = (await analyzeTrace(file)).parsedTrace.data;
assert(Meta.traceIsGeneric);

// The spans of each thread, as the trees that the Performance panel draws.
const threads = [...Renderer.processes.values()].flatMap(({threads}) => [...threads.values()]);
const roots = name => [...threads.find(thread => thread.name === name).tree.roots];
const names = nodes => nodes.map(node => node.entry.name);

const request = roots('diagnosed').find(node => node.entry.name === 'GET "/\uFFFD"');
assert(names(request.children).includes('compact wait'));

const cycles = roots('tandem-collect').filter(node => node.entry.args.cause === 'call');
assert.equal(cycles[0].entry.name, 'full cycle');
assert.deepEqual(names(cycles[0].children), ['begin', 'roots', 'mark', 'end marking', 'sweep', 'move']);
assert(names(cycles[0].children[0].children).includes('grace period'));
const copy = cycles[0].children[5].children.find(node => node.entry.name === 'large copy');
assert.equal(copy.entry.args.bytes, 8 << 20);
console.log(`DevTools read ${threads.length} threads, with their spans nested as they should be.`);
