import { delimiter, join } from 'node:path';
import { scratch } from '../../support/scratch.js';
import { condaPrograms } from '../../support/servers.js';
import { folder } from '../../stackfile/support.js';
import { KUBERNETES_PACKAGES } from '../control-plane.js';

/** Sets environment variables, and returns the function that puts them back. */
export function setEnv(values: Record<string, string>) {
  const before = Object.keys(values).map((name) => [name, process.env[name]] as const);
  Object.assign(process.env, values);
  return () => {
    for (const [name, value] of before) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  };
}

function usePrograms(...packages: string[]) {
  let restore = () => {};
  before(function () {
    const PATH = condaPrograms(this, ...packages) + delimiter + process.env.PATH;
    const home = scratch();
    const homes = ['CACHE', 'CONFIG', 'DATA'].map((one) => [`HELM_${one}_HOME`, join(home, one)]);
    restore = setEnv({ PATH, ...Object.fromEntries(homes) });
  });
  after(() => restore());
}

/** Puts helm on PATH for a suite, with no repositories. */
export const useHelm = (version = '3.19') => usePrograms(`kubernetes-helm=${version}`);

export const useKubectl = () => usePrograms(...KUBERNETES_PACKAGES);

/** A template for one object. `rest` follows its name. */
export const yaml = (kind: string, name: string, rest = '', apiVersion = 'v1') =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${name}\n${rest}\n`;

/** A template for a ConfigMap whose values are these expressions. */
export const dataOf = (data: Record<string, string>, kind = 'ConfigMap', name = 'c') =>
  yaml(
    kind,
    name,
    `data:\n${Object.entries(data)
      .map(([key, expression]) => `  ${key}: {{ ${expression} | quote }}\n`)
      .join('')}`,
  );

/** The files of the chart `demo`, under `prefix`. A name without a slash is a template's. */
export const chartFiles = (files: Record<string, string>, prefix = '', version = '1.0.0') => ({
  [`${prefix}Chart.yaml`]: `apiVersion: v2\nname: demo\nversion: ${version}\n`,
  ...Object.fromEntries(
    Object.entries(files).map(([name, text]) => [
      prefix + (name.includes('/') ? name : `templates/${name}`),
      text,
    ]),
  ),
});

export const chartOf = (files: Record<string, string>) => folder(chartFiles(files));
