// Node runs the module of a URL only once, so a module that must run again gets `?version=N`.
// `tsImport` of tsx does the same, but to packages too: each reload would keep another copy of
// trueup and of any SDK in memory.
import { readFileSync, realpathSync } from 'node:fs';
import { createRequire, register } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { MessagePort } from 'node:worker_threads';
import { isUserFile, LIBRARY_URLS } from './files.js';
import type { HookData } from './reload-hooks.js';

const { cache } = createRequire(import.meta.url);
/** The highest version so far. It is shared with the thread of the hooks. */
const latest = new Int32Array(new SharedArrayBuffer(4));
/** For each module that has been loaded, its text and its URL at that time. */
const loaded = new Map<string, { text: string; url: string }>();
let resolvedUrls: MessagePort | undefined;

const nextVersion = (): number => Atomics.add(latest, 0, 1) + 1;

/** The URL to import a module by. If its text has changed, or with `again`, it will run anew. */
export function currentUrl(file: string, again: boolean): string {
  const text = readFileSync(file, 'utf8');
  const before = loaded.get(file);
  if (before?.text === text && !again) return before.url;
  if (before) delete cache[realpathSync(file)];
  const url = pathToFileURL(file).href + (before ? `?version=${nextVersion()}` : '');
  loaded.set(file, { text, url });
  return url;
}

/**
 * Runs `load` so that every module of the user's which it imports is read and run anew. `onRead`
 * gets their paths, also if it fails. Calls must not overlap.
 */
export async function withFreshModules<T>(
  load: () => Promise<T>,
  onRead: (path: string) => void,
): Promise<T> {
  const { MessageChannel, receiveMessageOnPort } = await import('node:worker_threads');
  if (!resolvedUrls) {
    const { port1, port2: port } = new MessageChannel();
    const data: HookData = { latest, port, library: LIBRARY_URLS };
    register('./reload-hooks.js', import.meta.url, { data, transferList: [port] });
    resolvedUrls = port1;
    port1.unref();
  }
  const requiredFiles = (): string[] => Object.keys(cache).filter(isUserFile);
  for (const file of requiredFiles()) delete cache[file];
  for (const file of [...loaded.keys()].filter(isUserFile)) loaded.delete(file);
  nextVersion();
  try {
    return await load();
  } finally {
    for (let report; (report = receiveMessageOnPort(resolvedUrls));)
      onRead(fileURLToPath(report.message as string));
    requiredFiles().forEach(onRead);
  }
}
