// Watches real files through 11,000 passes, and prints what the last 10,000 did to them and to the heap.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { LocalInventory, secret, Stack, watch } from '../../src/index.js';
import { Directory, File, Host } from '../../tasks/host/index.js';
import { scratch, tree } from '../support/scratch.js';

const root = scratch();
const inventory = new LocalInventory(join(root, 'inventory'));
const stack = new Stack('quiet', { connections: [new Host({ root })], inventory });
stack.add(Directory, '/etc', { mode: '0755' });
stack.add(File, '/etc/key', { contents: secret('not for the log') });

const stamps = () =>
  tree(root)
    .filter((path) => !path.includes('.lock'))
    .map((path) => `${path} ${statSync(join(root, path)).ctimeMs}`);
const heap = () => (gc!(), gc!(), process.memoryUsage().heapUsed);

const drain = new AbortController();
let [passes, lines, growth, before] = [0, 0, 0, [] as string[]];
const count = () => passes > 0 && lines++;
await watch(stack, {
  interval: 0.01,
  drain: drain.signal,
  logger: { debug() {}, info: count, warn: count, error: count },
  onEvent({ type }) {
    if (type !== 'pass') return;
    if (++passes === 1) before = stamps();
    if (passes === 1000) growth = -heap();
    if (passes < 11_000) return;
    growth += heap();
    drain.abort();
  },
});
const touched = stamps().filter((stamp) => !before.includes(stamp));
console.log(JSON.stringify({ passes, lines, touched, growth }));
