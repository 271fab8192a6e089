import { TrueupError, type EarlyValues } from '../../../src/index.js';
import { textAt, type Path } from '../client/plain-data.js';
import {
  decoyFor,
  findSecrets,
  markSecrets,
  maskComplaint,
  nearDecoyFor,
} from './chart-secrets.js';
import { counterparts, differences, formatPath } from './compare-renders.js';
import { findGenerated, keepGenerated } from './generated-values.js';
import {
  parseRendered,
  reasonIn,
  template,
  type LocalChart,
  type TemplateOptions,
} from './helm.js';
import { applyPatches, type ChartPatch } from './patches.js';
import { loadFailed, shortened } from './program.js';
import { placeInNamespace } from './release-namespace.js';
import type { SourceObject } from './release.js';

export interface RenderOptions extends Omit<TemplateOptions, 'namespace'> {
  readonly namespace: string | undefined;
  /** The connection's, if that is known. The objects do not name it, so their keys do not vary. */
  readonly defaultNamespace: string | undefined;
  readonly values: EarlyValues;
  readonly patches: readonly ChartPatch[];
}

/** For a release without a namespace. Nothing that is made from either of these is applied. */
const STAND_INS = ['unnamed-namespace', 'other-namespace'] as const;

const TEMPLATE_HINT =
  'Correct the values or the template. For a chart that tests the cluster, set kubeVersion and apiVersions.';

/** Tests never run, and their names are often random. */
const isTest = ({ object }: SourceObject): boolean =>
  textAt(object, 'metadata', 'annotations', 'helm.sh/hook')
    ?.split(',')
    .every((event) => /^test(-success|-failure)?$/i.test(event.trim())) ?? false;

/** Renders one chart, as often as it takes to tell where its output comes from. */
export class ChartRenderer {
  readonly #chart: LocalChart;
  readonly #options: RenderOptions;
  readonly #namespace: string;

  constructor(chart: LocalChart, options: RenderOptions) {
    [this.#chart, this.#options] = [chart, options];
    this.#namespace = options.namespace ?? options.defaultNamespace ?? STAND_INS[0];
  }

  succeeds(): boolean {
    const options = { ...this.#options, namespace: this.#namespace };
    return template(this.#chart, options, options.values.data).output !== undefined;
  }

  /** The chart's objects, with secrets marked, and with generated values set to be written once. */
  objects(): readonly SourceObject[] {
    const { values, namespace = this.#options.defaultNamespace } = this.#options;
    const objects = this.#render();
    if (objects.length === 0) {
      const hint = 'Check that the values enable it, and that it is no library chart.';
      throw loadFailed(`There are no objects in ${this.#chart.label}.`, hint);
    }
    const generated = findGenerated(objects, this.#render());
    const secrets = values.secrets.length > 0 ? this.#findSecrets(objects) : [];
    if (namespace === undefined) this.#checkNeedsNoNamespace(objects, generated);
    objects.forEach((one, index) => {
      const { paths, other } = generated[index]!;
      keepGenerated(one, other, paths);
      // A generated value is likely a password, and a saved plan must not be bound to it.
      markSecrets(one.object, [...paths, ...(secrets[index] ?? [])], values.secrets);
    });
    return objects;
  }

  #render(namespace = this.#namespace): readonly SourceObject[] {
    const { values } = this.#options;
    const options = { ...this.#options, namespace };
    const { output, complaint } = template(this.#chart, options, values.data);
    if (output) return this.#parse(output, namespace, true);
    let reason = reasonIn(complaint);
    if (values.secrets.length > 0) {
      const withDecoys = template(this.#chart, options, values.withSecretsAs(decoyFor));
      reason = maskComplaint(reason, withDecoys.complaint, values);
    }
    const detail = `helm cannot render ${this.#chart.label}: ${shortened(reason)}`;
    throw loadFailed(detail, TEMPLATE_HINT);
  }

  #findSecrets(objects: readonly SourceObject[]): Path[][] {
    const usual = this.#renderDecoys(decoyFor);
    const withDecoys = usual ?? this.#renderDecoys(nearDecoyFor);
    return findSecrets(objects, withDecoys, usual !== undefined, this.#options.values);
  }

  /** Undefined if the chart checks a secret too closely to take this decoy for it. */
  #renderDecoys(decoy: typeof decoyFor): readonly SourceObject[] | undefined {
    const options = { ...this.#options, namespace: this.#namespace };
    const { output } = template(this.#chart, options, options.values.withSecretsAs(decoy));
    try {
      return output && this.#parse(output, this.#namespace, false);
    } catch (error) {
      if (error instanceof TrueupError) return undefined;
      throw error;
    }
  }

  #parse(output: Buffer, namespace: string, mustMatch: boolean): readonly SourceObject[] {
    const rendered = parseRendered(output, this.#chart).filter((one) => !isTest(one));
    const objects = applyPatches(rendered, this.#options.patches, mustMatch);
    placeInNamespace(objects, namespace, this.#options.namespace === undefined);
    return objects;
  }

  /** The connection's namespace is not known yet, so it can only be where the objects go. */
  #checkNeedsNoNamespace(
    objects: readonly SourceObject[],
    generated: readonly { readonly paths: Path[] }[],
  ): void {
    counterparts(objects, this.#render(STAND_INS[1])).forEach((other, index) => {
      const { object, site } = objects[index]!;
      const random = new Set(generated[index]!.paths.map(formatPath));
      const paths = other ? differences(object, other).map(formatPath) : ['metadata.name'];
      const path = paths.find((one) => !random.has(one));
      if (path === undefined) return;
      throw new TrueupError(
        'INVALID_OPTION',
        `The chart writes its namespace into ${path} of this ${textAt(object, 'kind')}, and has been given none.`,
        { site, hint: 'Set the option namespace.' },
      );
    });
  }
}
