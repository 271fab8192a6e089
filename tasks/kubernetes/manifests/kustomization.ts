import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { TrueupError } from '../../../src/index.js';
import { listAt, textAt } from '../client/plain-data.js';
import type { KubernetesTask } from '../kinds/kubernetes-task.js';
import { loadFailed, runProgram, shortened, withoutCredentials } from './program.js';
import { releaseTasks, type SourceObject } from './release.js';
import { parseObjects } from './yaml.js';

const FILE_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/** The keys of a kustomization that may name a folder, or a file, outside its own. */
const REFERENCES = ['resources', 'bases', 'components', 'generators', 'transformers', 'validators'];

const fileIn = (folder: string): string | undefined =>
  FILE_NAMES.map((name) => join(folder, name)).find((file) => existsSync(file));

/** The tasks for what `kubectl kustomize` builds from a folder, or from the URL of a repository. */
export function kustomization(dir: string | URL): KubernetesTask[] {
  const isFile = dir instanceof URL && dir.protocol === 'file:';
  const given = isFile ? fileURLToPath(dir) : dir instanceof URL ? dir.href : dir;
  return releaseTasks(kustomizationObjects('.', given));
}

/** A relative `dir` starts at `folder`. `onRead` is told each local folder that it is built from. */
export function kustomizationObjects(
  folder: string,
  dir: string,
  onRead?: (path: string) => void,
): SourceObject[] {
  // An empty path, as from an unset variable, must not resolve to the working directory.
  if (typeof dir !== 'string' || dir === '')
    throw loadFailed('No kustomization is named.', 'Give the folder of a kustomization.yaml.');
  const isRemote = /^([a-z][a-z+]*:\/\/|git@|github\.com\/)/.test(dir);
  const target = isRemote ? dir : resolve(folder, dir);
  if (!isRemote && onRead) reportFolders(target, onRead, new Set());
  const file = isRemote ? withoutCredentials(dir) : fileIn(target);
  if (file === undefined) {
    const hint = 'Give the folder that has that file. Plain YAML is read by -f or manifests.';
    throw loadFailed(`There is no kustomization.yaml in ${target}.`, hint);
  }
  const [label, site] = [`the kustomization ${withoutCredentials(target)}`, { file, line: 1 }];
  const { output, complaint } = runProgram('kubectl', ['kustomize', '--', target], label);
  if (!output) {
    const reason = withoutCredentials(complaint)
      .replace(/^[^]*?^error: /im, '')
      // A generator's literals may be secrets, and kubectl quotes them all.
      .replace(
        /literal sources \[[^]*/,
        'a literal of a generator is not KEY=VALUE, or repeats a key',
      );
    const hint = 'Correct it, until kubectl kustomize builds it.';
    throw loadFailed(`kubectl cannot build ${label}: ${shortened(reason)}`, hint);
  }
  let objects;
  try {
    objects = parseObjects(output, file);
  } catch (error) {
    if (!(error instanceof TrueupError)) throw error;
    const { code, detail, hint, site: at } = error.errors[0] ?? error;
    const place = at ? `In line ${at.line} of what it builds: ` : '';
    throw new TrueupError(code, place + detail, { hint, site });
  }
  if (objects.length > 0) return objects.map(({ object }) => ({ object, site }));
  throw loadFailed(`There are no objects in ${label}.`, 'List them under resources.');
}

/** Kustomize reads no file outside a kustomization's folder, but its bases may be anywhere. */
function reportFolders(path: string, onRead: (path: string) => void, seen: Set<string>): void {
  onRead(path);
  const file = fileIn(path);
  if (!file || seen.has(realpathSync(file)) || !statSync(file).isFile()) return;
  seen.add(realpathSync(file));
  let content: unknown;
  try {
    content = parseObjects(readFileSync(file), file)[0]?.object;
  } catch {
    // kubectl reports what is wrong with it.
    return;
  }
  for (const entry of REFERENCES.flatMap((key) => listAt(content, key))) {
    const name = textAt(entry);
    if (name && !/[:\n]/.test(name)) reportFolders(resolve(path, name), onRead, seen);
  }
}
