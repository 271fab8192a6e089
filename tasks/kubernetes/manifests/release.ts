import { declaredAt, type Site } from '../../../src/index.js';
import type { Json } from '../client/plain-data.js';
import type { KubernetesTask } from '../kinds/kubernetes-task.js';
import { manifest } from './manifest.js';

/** One object as a source gives it. Secrets may stand for its values. */
export interface SourceObject {
  readonly object: unknown;
  readonly site: Site;
}

/** What is known of a release whose chart trueup rendered. */
export interface Release {
  readonly name: string;
  readonly namespace?: string | undefined;
}

/** The tasks for objects that are installed together. */
export function releaseTasks(
  objects: readonly SourceObject[],
  release?: Release,
): KubernetesTask[] {
  void release;
  return objects.map(({ object, site }) => declaredAt(site, () => manifest(object as Json)));
}
