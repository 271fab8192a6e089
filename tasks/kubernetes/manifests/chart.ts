import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { checkOptions, EarlyValues, TrueupError } from '../../../src/index.js';
import { checkName } from '../client/names.js';
import { isRecord } from '../client/plain-data.js';
import type { KubernetesTask } from '../kinds/kubernetes-task.js';
import { maskError } from './chart-secrets.js';
import { describeChart, localPath, withChart, type LocalChart } from './helm.js';
import { checkPatches, type ChartPatch } from './patches.js';
import { loadFailed } from './program.js';
import { releaseTasks } from './release.js';
import { ChartRenderer } from './render-chart.js';

/** The options of `chart`. */
export interface ChartOptions {
  /** The name of the release. The default is the chart's. */
  readonly release?: string;
  /** Without it the objects go to the connection's, and a chart that has to know it is refused. */
  readonly namespace?: string;
  /** These may hold secrets and resources, but no outputs of tasks. They win over `valuesFiles`. */
  readonly values?: object;
  /** Files of values. A later one wins. */
  readonly valuesFiles?: readonly string[];
  /** A version or a range. The default is the repository's newest. */
  readonly version?: string;
  /** The URL of the repository that has a chart of this name. It spares `helm repo add`. */
  readonly repo?: string;
  /** For `.Capabilities.KubeVersion`. The default is the one that helm was built for. */
  readonly kubeVersion?: string;
  /** What `.Capabilities.APIVersions` has besides helm's own list. */
  readonly apiVersions?: readonly string[];
  /** Sets `.Release.IsUpgrade` in place of `.Release.IsInstall`. */
  readonly isUpgrade?: boolean;
  /** Changes to the rendered objects, in order. */
  readonly patches?: readonly ChartPatch[];
}

const TEXT_OPTIONS = ['release', 'namespace', 'version', 'repo', 'kubeVersion'];
const OTHER_OPTIONS = ['values', 'valuesFiles', 'apiVersions', 'isUpgrade', 'patches'];

const invalid = (detail: string, hint?: string): TrueupError =>
  new TrueupError('INVALID_OPTION', detail, { hint });

function checkChartOptions(options: ChartOptions): void {
  checkOptions('chart', options, TEXT_OPTIONS, OTHER_OPTIONS);
  if (options.namespace !== undefined) checkName('namespace', options.namespace);
  for (const name of ['valuesFiles', 'apiVersions'] as const) {
    const list: unknown = options[name] ?? [];
    if (!Array.isArray(list) || !list.every((item) => typeof item === 'string' && item !== ''))
      throw invalid(`The ${name} of chart must be a list of text.`);
  }
  if (typeof (options.isUpgrade ?? false) !== 'boolean')
    throw invalid('The isUpgrade of chart must be true or false.');
  checkPatches(options.patches ?? []);
}

/** Helm ignores the version of a chart that it does not look up, and so would install another. */
function checkVersion(chart: LocalChart, wanted: string | undefined): void {
  const bare = (version: string): string => version.replace(/^v|\+.*/g, '');
  if (wanted === undefined || !/^\d+\.\d+\.\d+(-\S+)?$/.test(bare(wanted))) return;
  const { version } = describeChart(chart);
  if (bare(version) === bare(wanted)) return;
  throw loadFailed(
    `The version of ${chart.label} is ${version}, not ${wanted}.`,
    'Name a chart of that version, or leave version out.',
  );
}

/**
 * The tasks for a Helm chart, as the `helm` on PATH renders it without a cluster. `ref` is a folder,
 * a `.tgz` file, `repo/name`, a URL or an `oci://` reference.
 */
export function chart(ref: string | URL, options: ChartOptions = {}): KubernetesTask[] {
  const isFile = ref instanceof URL && ref.protocol === 'file:';
  const text = isFile ? fileURLToPath(ref) : ref instanceof URL ? ref.href : ref;
  return chartIn(text, options, { folder: '.' });
}

/** What a stack file knows besides a chart's options. */
interface Surroundings {
  /** Where a relative path starts. */
  readonly folder: string;
  /** Told each local input. */
  readonly onRead?: (path: string) => void;
  /** The namespace of the tasks' connection. */
  readonly defaultNamespace?: string | undefined;
  /** The stack is only checked, without something that the chart may need. */
  readonly mayLackInput?: boolean;
}

export function chartIn(
  ref: string,
  options: ChartOptions,
  { folder, onRead, defaultNamespace, mayLackInput }: Surroundings,
): KubernetesTask[] {
  if (typeof ref !== 'string' || ref === '')
    throw loadFailed('chart() was given no chart.', 'Pass a path, repo/name or a URL.');
  checkChartOptions(options);
  const { namespace, version, repo, patches = [] } = options;
  const values = new EarlyValues(options.values ?? {}, 'values');
  if (!isRecord(values.data)) throw invalid('The values of chart must be a map.');
  const origin = { ref, version, repo, folder };
  const valuesFiles = options.valuesFiles?.map((file) => resolve(folder, file)) ?? [];
  for (const path of [localPath(origin) ?? [], valuesFiles].flat()) onRead?.(path);
  return withChart(origin, (local) => {
    checkVersion(local, version);
    const release = options.release ?? describeChart(local).name;
    const settings = {
      ...options,
      release,
      namespace,
      defaultNamespace,
      values,
      valuesFiles,
      patches,
    };
    const renderer = new ChartRenderer(local, settings);
    // A chart may refuse a stand-in for a secret or for the cluster, and take the real thing.
    if ((mayLackInput || !values.isComplete) && !renderer.succeeds()) return [];
    try {
      return releaseTasks(renderer.objects(), { name: release, namespace });
    } catch (error) {
      throw maskError(error, values);
    }
  });
}
