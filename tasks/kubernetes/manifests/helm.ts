import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { TrueupError } from '../../../src/index.js';
import { textAt } from '../client/plain-data.js';
import { ValueCount } from './limits.js';
import {
  loadFailed,
  runProgram,
  shortened,
  withoutCredentials,
  type ProgramResult,
} from './program.js';
import type { SourceObject } from './release.js';
import { parseObjects } from './yaml.js';

/** A chart on this machine: a folder or an archive. */
export interface LocalChart {
  readonly path: string;
  /** What errors call it, such as `the chart repo/name`. */
  readonly label: string;
}

/** Where a chart comes from. */
export interface ChartOrigin {
  readonly ref: string;
  readonly version?: string | undefined;
  readonly repo?: string | undefined;
  /** Where a relative path starts. */
  readonly folder: string;
}

/** What `helm template` is told, apart from the values on its input. */
export interface TemplateOptions {
  readonly release: string;
  readonly namespace: string;
  readonly valuesFiles?: readonly string[] | undefined;
  readonly kubeVersion?: string | undefined;
  readonly apiVersions?: readonly string[] | undefined;
  readonly isUpgrade?: boolean | undefined;
}

const flag = (name: string, value: string | undefined): string[] =>
  value === undefined ? [] : [`--${name}=${value}`];

/** Helm reads the value of a list flag as a line of CSV. */
const listFlag = (name: string, values: readonly string[] = []): string[] =>
  values.map((value) => `--${name}="${value.replaceAll('"', '""')}"`);

/** Helm's error, without the warnings before it and the advice about its own flags. */
export const reasonIn = (complaint: string): string =>
  withoutCredentials(complaint)
    .replace(/^[^]*?^Error: /m, '')
    .replace(/\s*Use --debug flag.*$/, '');

/** The path that a reference names. As for Helm, what exists here wins over a repository. */
export function localPath({ ref, repo, folder }: ChartOrigin): string | undefined {
  const path = resolve(folder, ref);
  const isPath = isAbsolute(ref) || ref.startsWith('.') || !ref.includes('/') || existsSync(path);
  return isPath && repo === undefined ? path : undefined;
}

/** Calls `use` with the chart. A remote one is downloaded once, however often it is rendered. */
export function withChart<T>(origin: ChartOrigin, use: (chart: LocalChart) => T): T {
  const { ref, version, repo } = origin;
  const [path, label] = [localPath(origin), `the chart ${withoutCredentials(ref)}`];
  if (path !== undefined) {
    if (existsSync(path)) return use({ path, label });
    throw loadFailed(
      `There is no chart at ${path}.`,
      'Give a folder, a .tgz file, repo/name, a URL or an oci:// reference.',
    );
  }
  const scratch = mkdtempSync(join(tmpdir(), 'trueup-chart-'));
  try {
    const flags = [flag('destination', scratch), flag('version', version), flag('repo', repo)];
    const { complaint } = runProgram('helm', ['pull', ...flags.flat(), '--', ref], label);
    if (complaint === undefined)
      return use({ path: join(scratch, readdirSync(scratch)[0] ?? ''), label });
    throw loadFailed(
      `helm cannot fetch ${label}${version ? `, version ${version}` : ''}: ${shortened(reasonIn(complaint))}`,
      'Check the name and the version. A repository needs helm repo add and helm repo update, or the option repo. Start a path with ./.',
    );
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** The name and the version in a chart's Chart.yaml. */
export function describeChart({ path, label }: LocalChart): { name: string; version: string } {
  const { output, complaint } = runProgram('helm', ['show', 'chart', '--', path], label);
  if (!output) {
    const hint = 'Give a folder with a Chart.yaml, or a packaged chart.';
    throw loadFailed(`helm cannot read ${label}: ${shortened(reasonIn(complaint))}`, hint);
  }
  const metadata = parseObjects(output, label)[0]?.object;
  return { name: textAt(metadata, 'name') ?? '', version: textAt(metadata, 'version') ?? '' };
}

/** JSON that is the same as YAML, which refuses or folds some characters unless they are escaped. */
const asYaml = (values: unknown): string =>
  JSON.stringify(values).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

/** Runs `helm template`, with hooks and `crds/`. The values go on its input, and nowhere else. */
export function template(
  chart: LocalChart,
  options: TemplateOptions,
  values: unknown,
): ProgramResult {
  const flags = [
    flag('namespace', options.namespace),
    flag('kube-version', options.kubeVersion),
    listFlag('api-versions', options.apiVersions),
    options.isUpgrade ? ['--is-upgrade'] : [],
    listFlag('values', [...(options.valuesFiles ?? []), '-']),
  ];
  const args = ['template', '--include-crds', ...flags.flat(), '--', options.release, chart.path];
  return runProgram('helm', args, chart.label, asYaml(values));
}

/** `NAME/templates/a.yaml` is Helm's name for a template. In a folder, its real path serves better. */
function fileOf(source: string, { path }: LocalChart): string {
  const file = join(path, source.slice(source.indexOf('/') + 1));
  return existsSync(file) ? file : source;
}

/** The objects that Helm printed, each at its template. Lines of output are not a template's lines. */
export function parseRendered(output: Buffer, chart: LocalChart): SourceObject[] {
  const count = new ValueCount();
  return output
    .toString()
    .split(/(?<=^|\n)---\n(?=# Source: )/)
    .flatMap((text) => {
      const source = /^# Source: (.*)/.exec(text)?.[1];
      const site = { file: source ? fileOf(source, chart) : chart.path, line: 1 };
      try {
        return parseObjects(Buffer.from(text), site.file, count, { lastKeyWins: true }).map(
          ({ object }) => ({
            object,
            site,
          }),
        );
      } catch (error) {
        if (!(error instanceof TrueupError)) throw error;
        const { code, detail, hint, site: at } = error.errors[0] ?? error;
        const place = at ? `In line ${at.line - 1} of what it renders: ` : '';
        throw new TrueupError(code, place + detail, { hint, site });
      }
    });
}
