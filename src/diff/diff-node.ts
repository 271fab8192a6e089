import type { ContainerType, Field } from '../core/field-types.js';
import { isNil } from '../core/objects.js';
import { ANY, joinPath, type PathTree, type Segment } from '../core/paths.js';
import { holdsItems, keyField } from '../values/containers.js';

/** The paths that steer one comparison. */
export interface PathRules {
  /** The `ignore` option: not compared, except inside something that is being created. */
  readonly ignore?: PathTree | undefined;
  /** Dropped by `checkChanges`: never compared. */
  readonly dropped?: PathTree | undefined;
  /** The managed paths: the keys of merged maps and lists that the stack set earlier. */
  readonly managed?: PathTree | undefined;
  readonly secret?: PathTree | undefined;
  /** Write-only members that are sent although their sibling is unchanged. */
  readonly resent?: PathTree | undefined;
}

/** A position in the two values being compared, with all that it inherits from above. */
export class DiffNode implements PathRules {
  readonly ignore: PathTree | undefined;
  readonly dropped: PathTree | undefined;
  readonly managed: PathTree | undefined;
  readonly secret: PathTree | undefined;
  readonly resent: PathTree | undefined;
  /** Whether the node lies in an object, item or map value that does not exist yet. */
  readonly isNew: boolean;
  /**
   * Whether the actual value is kept whatever is expected: it is ignored, dropped or `createOnly`.
   */
  readonly keepsActual: boolean;
  readonly immutable: boolean;
  readonly masked: boolean;
  /**
   * The outermost node, at or above this one, whose keys are secret too. Changes are reported
   * there.
   */
  readonly secretRoot: DiffNode | undefined;
  #path: string | undefined;

  constructor(
    readonly field: Field,
    readonly actual: unknown,
    readonly expected: unknown,
    pathRules: PathRules,
    readonly parent?: DiffNode,
    readonly container?: Pick<ContainerType, 'kind'>,
    readonly key: Segment = '',
  ) {
    this.ignore = parent ? pathRules.ignore?.child(key) : pathRules.ignore;
    this.dropped = parent ? pathRules.dropped?.child(key) : pathRules.dropped;
    this.managed = parent ? pathRules.managed?.child(key) : pathRules.managed;
    this.secret = parent ? pathRules.secret?.child(key) : pathRules.secret;
    this.resent = parent ? pathRules.resent?.child(key) : pathRules.resent;
    this.isNew = parent?.isNew || (container?.kind !== 'object' && isNil(actual));
    this.keepsActual =
      this.dropped?.marked === true ||
      (this.ignore?.marked === true && !parent?.isNew) ||
      (field.createOnly === true && !this.isNew);
    this.immutable = parent?.immutable || (field.immutable === true && !this.isNew);
    const marked = this.secret?.marked === true;
    this.masked = parent?.masked || marked || field.secret === true;
    this.secretRoot =
      parent?.secretRoot ?? (marked || hidesKeys(field, this.masked) ? this : undefined);
  }

  child(
    container: Pick<ContainerType, 'kind'>,
    key: Segment,
    field: Field,
    actual: unknown,
    expected: unknown,
  ): DiffNode {
    return new DiffNode(field, actual, expected, this, this, container, key);
  }

  /** A member of a set has no key, so it has the path of its set. */
  get path(): string {
    const { parent, container, key } = this;
    if (!parent || !container) return '';
    if (key === ANY) return parent.path;
    return (this.#path ??= joinPath(parent.path, key, holdsItems(container)));
  }
}

/** Whether the keys below a field are secret. Those of a `t.map` or `t.object` are only names. */
function hidesKeys({ type }: Field, masked: boolean): boolean {
  if (masked) return type.kind !== 'map' && type.kind !== 'object';
  return type.kind === 'keyed' && type.key.some((name) => keyField(type, name).secret);
}
