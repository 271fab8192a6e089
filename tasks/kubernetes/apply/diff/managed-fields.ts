import {
  listAt,
  merge,
  omit,
  textAt,
  valueAt,
  type Json,
  type Path,
} from '../../client/plain-data.js';
import { containsPath, isAtomic, restrict, subtract, union, type FieldSet } from './field-set.js';

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** Helm 3 updates under this name, and Helm 4 applies. */
export const HELM = 'helm';

/** Each stack is a manager of its own, so two can set different fields of one object. */
export const managerOfStack = (stack: string): string => `trueup/${stack}`;

const entriesOf = (live: Json): Json[] => listAt(live, 'metadata', 'managedFields') as Json[];

const isBy = (entry: Json, manager: string): boolean =>
  entry.manager === manager && !entry.subresource;

const isApplyBy = (entry: Json, manager: string): boolean =>
  isBy(entry, manager) && entry.operation === 'Apply';

/** `kubectl create --save-config` counts too. It is recognised by its last-applied annotation. */
const isKubectlApply = (entry: Json): boolean =>
  isApplyBy(entry, 'kubectl') ||
  entry.manager === 'kubectl-client-side-apply' ||
  (String(entry.manager).startsWith('kubectl') &&
    valueAt(entry, 'fieldsV1', 'f:metadata', 'f:annotations', `f:${LAST_APPLIED}`) !== undefined);

export const isManagedBy = (live: Json, manager: string): boolean =>
  entriesOf(live).some((entry) => isBy(entry, manager));

/** An entry of `managedFields`: who wrote, and through which subresource, such as `scale`. */
export interface FieldManager {
  readonly name: string | undefined;
  readonly subresource: string | undefined;
}

/** What a manager takes from others before it applies. It then removes what it does not declare. */
export interface Takeover {
  /** All that these have set. A first apply takes over from `kubectl apply` in any case. */
  readonly managers?: readonly string[];
  /** These values, whoever has set them. */
  readonly fields?: FieldSet;
}

/** Who has set which parts of a live object, as one manager sees it. */
export class ManagedFields {
  /** What this manager has applied, or is about to take over. */
  readonly own: FieldSet;
  /** What anyone has set. It tells how each list is merged. */
  readonly all: FieldSet;
  readonly #mine: Json | undefined;
  /** The entries that become this manager's. */
  readonly #inherited: readonly Json[];
  #others: FieldSet | undefined;

  constructor(
    private readonly live: Json,
    private readonly manager: string,
    private readonly takeover: Takeover = {},
  ) {
    const entries = entriesOf(live);
    const mine = (this.#mine = entries.find((entry) => isApplyBy(entry, manager)));
    this.#inherited = entries.filter(
      (entry) =>
        (!mine && isKubectlApply(entry)) || takeover.managers?.some((name) => isBy(entry, name)),
    );
    this.all = union(entries.map((entry) => entry.fieldsV1));
    const held = union([mine?.fieldsV1, ...this.#inherited.map((one) => this.#declaredBy(one))]);
    const { fields } = takeover;
    this.own = fields ? union([subtract(held, fields), fields]) : held;
  }

  /** What other managers still hold after the takeover. An apply removes none of it. */
  get others(): FieldSet {
    return (this.#others ??= union(this.#otherEntries().map((entry) => entry.fieldsV1)));
  }

  /** The managers whose fields this one has yet to take over. */
  get previousManagers(): string[] {
    return [...new Set(this.#inherited.map((entry) => String(entry.manager)))];
  }

  /** Whether `managedFields` has to be rewritten before an apply. */
  get takesOver(): boolean {
    return this.#inherited.length > 0 || this.takesFields;
  }

  /** Whether it takes single values, and not only all that a manager has set. */
  get takesFields(): boolean {
    return this.takeover.fields !== undefined;
  }

  /** The same, with these fields taken over too. */
  taking(fields: readonly FieldSet[]): ManagedFields {
    if (fields.length === 0) return this;
    const takeover = { ...this.takeover, fields: union([this.takeover.fields, ...fields]) };
    return new ManagedFields(this.live, this.manager, takeover);
  }

  /** Whether the value at this path of `object` is taken over by itself, and not with a manager. */
  takes(object: Json, path: Path): boolean {
    return containsPath(this.takeover.fields, object, path);
  }

  /** The merge patch of `metadata` that takes over. kubectl's annotation may hold secrets. */
  takeoverPatch(apiVersion: string): Json {
    const earlier = this.#mine ?? this.#inherited[0] ?? { apiVersion, fieldsType: 'FieldsV1' };
    const mine = { ...earlier, manager: this.manager, operation: 'Apply', fieldsV1: this.own };
    return {
      managedFields: [...this.#otherEntries(), mine],
      ...(this.#inherited.some(isKubectlApply) && { annotations: { [LAST_APPLIED]: null } }),
    };
  }

  /** The other managers of the value at this path of `object`. None if this manager shares it. */
  changedBy(object: Json, path: Path): FieldManager[] {
    const holders = entriesOf(this.live).filter((entry) =>
      containsPath(entry.fieldsV1, object, path),
    );
    if (this.#mine && holders.includes(this.#mine)) return [];
    return holders
      .filter((entry) => !this.#inherited.includes(entry))
      .map((entry) => ({
        name: textAt(entry, 'manager'),
        subresource: textAt(entry, 'subresource'),
      }));
  }

  #otherEntries(): Json[] {
    const { fields } = this.takeover;
    return entriesOf(this.live)
      .filter((entry) => entry !== this.#mine && !this.#inherited.includes(entry))
      .flatMap((entry) => {
        const fieldsV1 = subtract((entry.fieldsV1 ?? {}) as FieldSet, fields);
        return isAtomic(fieldsV1) ? [] : { ...entry, fieldsV1 };
      });
  }

  /**
   * An update is also credited with the server's defaults. kubectl's annotation tells them apart.
   * Helm's are taken over with the rest, and when an apply removes them the server puts them back.
   */
  #declaredBy(entry: Json): unknown {
    const fields = (entry.fieldsV1 ?? {}) as FieldSet;
    // A Secret's stringData is stored as data.
    if (entry.operation === 'Apply' && 'f:stringData' in fields)
      return union([omit(fields, 'f:stringData'), { 'f:data': fields['f:stringData'] }]);
    if (entry.operation === 'Apply' || !isKubectlApply(entry)) return fields;
    let declared: unknown;
    try {
      declared = JSON.parse(textAt(this.live, 'metadata', 'annotations', LAST_APPLIED) ?? '');
    } catch {
      return {};
    }
    const data = merge(valueAt(declared, 'data'), valueAt(declared, 'stringData'));
    return restrict(fields, merge(declared, { data }));
  }
}
