import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { basename, dirname, join, resolve } from 'node:path';
import { TrueupError } from '../../../src/index.js';
import type { KubernetesTask } from '../kinds/kubernetes-task.js';
import { checkSize, readLimited, ValueCount } from './limits.js';
import { KUSTOMIZE_HINT } from './manifest.js';
import { releaseTasks, type SourceObject } from './release.js';
import { parseObjects } from './yaml.js';

/** The options of `manifests`. */
export interface ManifestOptions {
  /** What errors call text that is given directly. */
  readonly source?: string;
  /** The release that Helm hooks among the objects belong to. By default their labels say. */
  readonly release?: string;
}

const CHART_HINT = 'Name it with chart in a stack file, or pipe helm template to -f -.';

const failed = (detail: string, hint: string): TrueupError =>
  new TrueupError('LOAD_FAILED', detail, { hint });

/**
 * The tasks for all objects in a file, in a folder at any depth, or in text. A string is text if it
 * has a line break or starts with `{`. Finding no object is an error, since a prune would then
 * delete them all.
 */
export function manifests(
  pathOrText: string | URL | Uint8Array,
  { source = '<text>', release }: ManifestOptions = {},
): KubernetesTask[] {
  return releaseTasks(manifestObjects(pathOrText, source), release ? { name: release } : undefined);
}

/** The objects that `manifests` makes tasks of. */
export function manifestObjects(
  pathOrText: string | URL | Uint8Array,
  source: string,
): SourceObject[] {
  const given = pathOrText instanceof URL ? fileURLToPath(pathOrText) : pathOrText;
  if (typeof given !== 'string' && !(given instanceof Uint8Array))
    throw failed(
      'manifests() was given no path or text.',
      'Pass a path, a file URL, text or bytes.',
    );
  const isPath = typeof given === 'string' && !/^\s*(\{|$)|[\r\n]/.test(given);
  const objects = isPath ? readPath(given) : read(Buffer.from(given), source, new ValueCount());
  if (objects.length > 0) return objects;
  throw failed(
    `There are no objects in ${isPath ? given : source}.`,
    isPath
      ? 'In a folder, only files that end in .yaml, .yml or .json are read.'
      : 'Check the command that produced it.',
  );
}

function readPath(path: string): SourceObject[] {
  const count = new ValueCount();
  try {
    return filesAt(resolve(path), new Set(), true).flatMap((file) =>
      read(readLimited(file), file, count),
    );
  } catch (error) {
    if (error instanceof TrueupError || !(error as NodeJS.ErrnoException).syscall) throw error;
    throw failed(`Cannot read manifests: ${(error as Error).message}.`, 'Check the path.');
  }
}

/** Links are followed, each target once. Hidden files and folders are skipped. */
function filesAt(path: string, seen: Set<string>, named: boolean): string[] {
  if (!named && (basename(path).startsWith('.') || basename(path) === 'node_modules')) return [];
  if (!statSync(path).isDirectory()) {
    if (/^kustomization(\.ya?ml)?$/i.test(basename(path)))
      throw failed(`${path} is input for Kustomize.`, KUSTOMIZE_HINT);
    if (!named && basename(path) === 'Chart.yaml' && existsSync(join(dirname(path), 'templates')))
      throw failed(`${dirname(path)} is a Helm chart.`, CHART_HINT);
    return named || /\.(ya?ml|json)$/i.test(path) ? [path] : [];
  }
  if (seen.has(realpathSync(path))) return [];
  seen.add(realpathSync(path));
  return readdirSync(path)
    .sort()
    .flatMap((name) => filesAt(join(path, name), seen, false));
}

function read(bytes: Buffer, file: string, count: ValueCount): SourceObject[] {
  checkSize(bytes.length, file);
  return parseObjects(bytes, file, count).map(({ object, line }) => ({
    object,
    site: { file, line },
  }));
}
