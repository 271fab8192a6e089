// Mocha's root hooks. A worker runs many test files, and loads a module only for the first of them, so
// a hook that a support module declared itself would miss the others.
import { chmodSync } from 'node:fs';
import { scratch } from './scratch.js';

// Tests reach only loopback, and loading these would triple the start of each Node that they run.
delete process.env.NODE_EXTRA_CA_CERTS;

/** The `stop` of each thing that must end with the current test. */
export const running = new Set<() => Promise<void>>();

const stops: (() => unknown)[] = [];

/** Stops something that test files share, so that a serial run can end. A worker simply exits. */
export const afterAll = (stop: () => unknown) => void stops.push(stop);

export const mochaHooks = {
  afterEach: () => Promise.all([...running].map((stop) => stop())),
};

/** A worker has one second to exit, which is too little to remove its folders, so the main process does. */
export function mochaGlobalSetup() {
  process.env.TRUEUP_TEST_SCRATCH = scratch();
  // Some tests run a program as another user.
  chmodSync(process.env.TRUEUP_TEST_SCRATCH, 0o755);
}

export async function mochaGlobalTeardown() {
  for (const stop of stops.reverse()) await stop();
}
